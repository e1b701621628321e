//! Chrome-style JSON from the PyTorch profiler (Kineto) and from Ascend's PyTorch profiler.
//!
//! [`probe`] tells a trace by its first bytes, and finds its rank and host. To read one, [`json`]
//! parses it into a [`Trace`](events::trace::Trace), and [`events`] turns that into a capture.

mod json;
mod names;
mod probe;
#[cfg(test)]
mod tests;

use std::path::Path;

use swimlane_model::{Capture, ClockKind, Source};

use self::probe::Dialect;
use crate::discover::identity::{Identity, Probe};
use crate::discover::walk::Search;
use crate::events::trace::RawId;
use crate::format::Format;
use crate::input::text_head;
use crate::{ReadError, ReadOptions, events};

pub(crate) struct Kineto;

impl Format for Kineto {
    fn probe(&self, path: &Path, search: &Search<'_>) -> Probe {
        probe::probe(path, search)
    }

    fn scan(&self, file: &mut Identity) {
        probe::scan(file);
    }

    fn read(&self, source: &Source, options: &ReadOptions) -> Result<Capture, ReadError> {
        let mut trace = json::read(&source.path, options.draw)?;
        let has_pid = |pid| trace.rows.iter().any(|row| row.thread.pid == RawId::Number(pid));
        trace.host = trace.host.clone().or_else(|| names::host(&source.path, has_pid));
        let (profiler, clock) = match probe::dialect(&text_head(&source.path)) {
            Dialect::Kineto => ("PyTorch profiler", ClockKind::Wall),
            Dialect::Ascend => ("Ascend PyTorch profiler", ClockKind::Wall),
            Dialect::Jax => ("JAX profiler", ClockKind::Counter),
        };
        Ok(events::capture(trace, source, profiler, clock, options))
    }
}
