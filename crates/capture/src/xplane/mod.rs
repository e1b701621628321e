//! XSpace files (`*.xplane.pb`) from JAX, TensorFlow and XProf.
//!
//! A file is one process, and so one rank. It has a plane for the host and one for each device; a
//! plane has a line for each thread or stream. `probe` finds a file's host and profiling window,
//! and `convert` turns it into a capture. On the way, `instructions` says which of the devices' `ops`
//! are collectives, `executions` sorts those by device, and `calls` gives each its replica group.

mod calls;
mod clock;
mod convert;
mod counters;
mod devices;
mod dropped;
mod executions;
mod flows;
mod hlo;
mod impossible;
mod instructions;
mod launches;
mod lines;
mod metadata;
mod notes;
mod ops;
mod probe;
#[cfg(test)]
mod tests;
mod wire;

use std::path::Path;

use swimlane_model::{Capture, Source};

use crate::discover::identity::{Identity, Probe};
use crate::discover::walk::Search;
use crate::format::Format;
use crate::{ReadError, ReadOptions};

pub(crate) struct Xplane;

impl Format for Xplane {
    fn probe(&self, path: &Path, search: &Search<'_>) -> Probe {
        probe::probe(path, search)
    }

    fn rank_from_records(&self, file: &Identity) -> Option<u32> {
        probe::cpu_process(&file.path)
    }

    fn read(&self, source: &Source, options: &ReadOptions) -> Result<Capture, ReadError> {
        let mut capture = convert::convert(&source.path, options)?;
        capture.rank = Some(source.rank.unwrap_or_default());
        capture.host = source.host.clone();
        capture.facts.extend(source.rank_from.map(|basis| ("rank from", basis.to_owned())));
        Ok(capture)
    }
}
