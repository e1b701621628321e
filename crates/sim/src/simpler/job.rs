//! The description of a simpler job.

use std::io;

use serde::{Deserialize, Serialize};

use crate::check::{MAX_NS, all_within, require, within};
use crate::{LinkKind, Straggler};

/// A job on Ascend cards, as captured by the simpler runtime.
///
/// The default is a healthy 4-rank job of about 1 ms with every kind of clock evidence. A list that
/// is set by rank may be shorter than the number of ranks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Job {
    /// Decides all noise, and whatever else the job leaves open.
    pub seed: u64,
    /// Ranks on all hosts together, 1 to 1,024.
    pub ranks: usize,
    /// Hosts, each with an equal share of the ranks, its own boot id and its own monotonic clock.
    /// With several, the files go under `node<id>/`, and rank folders count from 0 in each.
    pub hosts: usize,
    /// How often the program runs: `d0`, `d1` and so on.
    pub dispatches: usize,
    /// The capture level, 1 to 4.
    pub level: u8,
    /// Cores on a card, a multiple of 3: one matrix core to two vector cores.
    pub cores: usize,

    /// What one step of the program does.
    pub model: Model,
    /// Steps in a dispatch.
    pub steps: usize,
    /// Blocks in a task. A wait or a collective always has one.
    pub blocks: usize,
    /// How long a block of a typical kernel runs. A transformer step takes about ten times this
    /// if there is a matrix core for every block.
    pub task_ns: i64,
    /// How the ranks communicate.
    pub comm: Comm,
    /// A wait only registers, so its row is short and the waiting shows as a gap after it.
    pub deferred_waits: bool,
    /// Adds local work to the transformer that looks like communication: `down_proj_reduce`;
    /// `kv_cache_wait`, which reads an INT32 table; and `expert_count_wait`, which reads an INT32
    /// tensor that has a signal's shape but that a task created.
    pub decoys: bool,

    /// The most by which noise alone, launch noise included, makes the members of a link differ in
    /// their arrival at it, give or take a tick. Launch skew, turns and a straggler come on top.
    pub jitter_ns: i64,
    /// By rank, how late it starts every dispatch. Others start on time.
    pub launch_skew_ns: Vec<i64>,
    /// If positive, the ranks take turns at reaching a link this late, so each is sometimes last.
    pub take_turns_ns: i64,
    /// A rank that is late on purpose.
    pub straggler: Option<Straggler>,
    /// A kernel that is slower on every rank.
    pub regression: Option<Regression>,

    /// By rank, how far its counter is ahead of true time. Others are drawn within ±20 s.
    pub counter_offset_ns: Vec<i64>,
    /// By rank, how much too fast its counter runs. Others are drawn within ±`max_drift_ppm`.
    pub drift_ppm: Vec<i64>,
    /// The limit for drift that is drawn.
    pub max_drift_ppm: i64,
    /// How long `runner_run` goes on after the device is done, give or take a twentieth.
    pub teardown_ns: i64,

    /// What ties the counters to the host's clock.
    pub evidence: Evidence,
    /// Records name their host's boot id.
    pub host_id: bool,
    /// Sidecars name their process.
    pub host_pid: bool,
    /// Logs have the `aicpu_launch` marker.
    pub launch_marker: bool,
    /// `device_wall` spans have `dev_start_cycle` and `dev_end_cycle`.
    pub device_cycles: bool,
    /// The generation of the records file.
    pub schema: Schema,
    /// How the parent submits a dispatch.
    pub submission: Submission,
    /// Records also hold core rows of a run 13 to 27 s before the job, with the same task ids.
    pub stale_rows: bool,
    /// Captures have a name map.
    pub kernel_names: bool,
    /// Graphs list the data that tasks pass on. Without it they list INT32 tensors alone.
    pub data_tensors: bool,
}

/// What one step of the program does. After the last step comes `residual_add`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    /// A tensor-parallel layer with two links, `attn_allreduce_wait` and `mlp_allreduce_wait`,
    /// whose senders end in `_push`. A delay in `o_proj` reaches the first in full, and one in
    /// `gate_up_proj` or `down_proj` the second.
    Transformer,
    /// Fourteen tasks with three edges each: `stage_0` to `stage_11`, `stage_push`, `stage_wait`.
    Uniform,
}

/// How the ranks communicate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comm {
    /// Not at all.
    None,
    /// Each rank waits for a signal from every other. The signal's shape is `[ranks, 1]`.
    AllPeers,
    /// The same within each run of this many ranks. The signal's shape is `[size, 1]`.
    Groups(usize),
    /// Each rank waits for the one before it, with a graph just like that of `AllPeers`.
    Ring,
    /// All ranks run pypto's `builtin_tensor_allreduce__sum__fp32_kernel`, with no signal tensor.
    Collective,
}

/// What ties the counters to the host's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Nothing.
    None,
    /// Clock anchors, which as in the runtime are written at level 4 only.
    Anchors,
    /// Host logs.
    Logs,
    /// Anchors and logs.
    Both,
}

/// The generation of the records file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schema {
    /// `aicpu_tasks` and `aicpu_scheduler_phases`.
    Old,
    /// `scheduler_tasks`, `scheduler_records` and run epochs.
    New,
}

/// How the parent submits a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Submission {
    /// All of a host's ranks as one group.
    Group,
    /// Each rank alone, as pypto does.
    OneByOne,
}

/// A kernel that is slower on every rank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Regression {
    /// The kernel's name.
    pub kernel: String,
    /// The new duration as a share of the usual one: 130 is 30% slower.
    pub percent: i64,
}

impl Default for Job {
    fn default() -> Self {
        Self {
            seed: 1,
            ranks: 4,
            hosts: 1,
            dispatches: 1,
            level: 4,
            cores: 12,
            model: Model::Transformer,
            steps: 2,
            blocks: 4,
            task_ns: 40_000,
            comm: Comm::AllPeers,
            deferred_waits: false,
            decoys: false,
            jitter_ns: 20_000,
            launch_skew_ns: Vec::new(),
            take_turns_ns: 0,
            straggler: None,
            regression: None,
            counter_offset_ns: Vec::new(),
            drift_ppm: Vec::new(),
            max_drift_ppm: 20,
            teardown_ns: 115_000_000,
            evidence: Evidence::Both,
            host_id: true,
            host_pid: true,
            launch_marker: true,
            device_cycles: false,
            schema: Schema::Old,
            submission: Submission::Group,
            stale_rows: false,
            kernel_names: true,
            data_tensors: true,
        }
    }
}

impl Job {
    pub(super) fn check(&self) -> io::Result<()> {
        within("ranks", self.ranks, 1..=1024)?;
        within("hosts", self.hosts, 1..=self.ranks)?;
        require(self.ranks.is_multiple_of(self.hosts), "hosts must divide ranks")?;
        require(self.ranks.is_multiple_of(self.group_size()), "a group's size must divide ranks")?;
        within("dispatches", self.dispatches, 1..=100_000)?;
        within("level", self.level, 1..=4)?;
        within("cores", self.cores, 3..=108)?;
        require(self.cores.is_multiple_of(3), "cores must be a multiple of 3")?;
        within("steps", self.steps, 1..=1_000_000)?;
        within("blocks", self.blocks, 1..=1024)?;
        within("task_ns", self.task_ns, 1_000..=10_000_000_000)?;
        within("jitter_ns", self.jitter_ns, 0..=MAX_NS)?;
        within("take_turns_ns", self.take_turns_ns, 0..=MAX_NS)?;
        within("teardown_ns", self.teardown_ns, 0..=MAX_NS)?;
        within("max_drift_ppm", self.max_drift_ppm, 0..=10_000)?;
        all_within("launch_skew_ns", &self.launch_skew_ns, 0..=MAX_NS)?;
        all_within("counter_offset_ns", &self.counter_offset_ns, -MAX_NS..=MAX_NS)?;
        all_within("drift_ppm", &self.drift_ppm, -10_000..=10_000)
    }

    pub(super) fn ranks_per_host(&self) -> usize {
        self.ranks / self.hosts
    }

    /// The number of members in a link.
    pub(super) fn group_size(&self) -> usize {
        if let Comm::Groups(size) = self.comm { size } else { self.ranks }
    }

    pub(super) fn link_kind(&self) -> Option<LinkKind> {
        match self.comm {
            Comm::None => None,
            Comm::AllPeers | Comm::Groups(_) => Some(LinkKind::Signal),
            Comm::Ring => Some(LinkKind::Ring),
            Comm::Collective => Some(LinkKind::Barrier),
        }
    }

    pub(super) fn has_anchors(&self) -> bool {
        self.level == 4 && matches!(self.evidence, Evidence::Anchors | Evidence::Both)
    }

    pub(super) fn has_logs(&self) -> bool {
        matches!(self.evidence, Evidence::Logs | Evidence::Both)
    }
}
