//! What the user can tell the readers.

use std::path::PathBuf;

/// Choices that change what is read. A format ignores those that mean nothing to it.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// Whether to build lanes, slices, counters and flows. A report needs only tasks and runs.
    pub draw: bool,
    /// Which arrows to draw inside a rank.
    pub flows: FlowDetail,
    /// Whether to add the scheduler-overhead counters.
    pub overhead: bool,
    /// How far a clock's rate may be from nominal, for judging what fits a host window.
    pub max_drift_ppm: u32,
    /// A name map to use instead of the one beside each capture.
    pub func_names: Option<PathBuf>,
    /// A `kernel_config.py` to take names from.
    pub kernel_config: Option<PathBuf>,
    /// A task graph to use instead of the one beside each capture.
    pub deps_json: Option<PathBuf>,
    /// Host logs to use instead of those found in the run's folder.
    pub host_logs: Vec<PathBuf>,
    /// Captures that the user has paired with a host process.
    pub pins: Vec<Pin>,
    /// Which records to take where a folder holds both forms.
    pub form: Option<Form>,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            draw: true,
            flows: FlowDetail::default(),
            overhead: false,
            max_drift_ppm: 100,
            func_names: None,
            kernel_config: None,
            deps_json: None,
            host_logs: Vec::new(),
            pins: Vec::new(),
            form: None,
        }
    }
}

/// How many arrows to draw inside a rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FlowDetail {
    /// No arrows.
    None,
    /// One arrow for each logical edge.
    #[default]
    Logical,
    /// Also the scheduler's arrows for each block.
    All,
}

/// The user's word on which host process, and perhaps which invocation, ran a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin {
    /// The rank's number.
    pub rank: u32,
    /// The process that ran it.
    pub pid: u64,
    /// The `inv` of its spans in the host log.
    pub invocation: Option<u64>,
}

/// The two forms in which a dispatch's records can be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The file with the fixed name.
    Fixed,
    /// The copy that a retained run published under its epoch.
    Retained,
}
