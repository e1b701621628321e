//! What a format has to provide. Everything else about finding and reading is shared.

use std::path::Path;

use swimlane_model::{Capture, Source};

use crate::discover::identity::{Identity, Probe};
use crate::discover::walk::Search;
use crate::{ReadError, ReadOptions};

/// A profiler that writes one file for each rank and profiling window, as most do.
pub(crate) trait Format: Sync {
    /// Says what the file at `path` is, from its name and its first bytes.
    fn probe(&self, path: &Path, search: &Search<'_>) -> Probe;

    /// Reads one rank's capture, with no other rank in sight.
    fn read(&self, source: &Source, options: &ReadOptions) -> Result<Capture, ReadError>;

    /// Completes the times and steps of `file` from the whole of it. This is asked only when the
    /// probes leave open which files were recorded together.
    fn scan(&self, _file: &mut Identity) {}

    /// The rank that the records of `file` imply. This is asked only when no path gives the ranks.
    fn rank_from_records(&self, _file: &Identity) -> Option<u32> {
        None
    }
}
