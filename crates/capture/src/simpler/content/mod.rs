//! What one chip recorded, and the program that it ran, as a [`Capture`].

mod number;
mod records;

use std::path::PathBuf;

pub(crate) use records::{CoreRow, Metadata, Records};

use crate::{Capture, ReadError, ReadOptions};

/// What is known of a capture from outside its records file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Context {
    /// The rank's number.
    pub(crate) rank: u32,
    /// The task graph.
    pub(crate) deps: Option<PathBuf>,
    /// The name maps beside the graph.
    pub(crate) name_maps: Vec<PathBuf>,
    /// The program's `kernel_config.py`.
    pub(crate) kernel_config: Option<PathBuf>,
}

/// Fills everything but the capture's rank, node, path, host, calibration and Host view.
pub(crate) fn build(
    records: Records,
    _context: &Context,
    _options: &ReadOptions,
) -> Result<Capture, ReadError> {
    let mut capture = Capture { level: records.level, ..Capture::default() };
    capture.clock.rate = records.rate;
    capture.clock.extent = records.extent();
    Ok(capture)
}
