//! Chrome-style JSON from the PyTorch profiler (Kineto) and from Ascend's PyTorch profiler.
//!
//! [`probe`] tells a trace by its first bytes, and finds its rank and host. To read one, [`json`]
//! parses it into a [`Trace`](trace::Trace), and [`convert`] turns that into a capture.

mod call_args;
mod communication;
mod convert;
mod distributed;
mod json;
mod names;
mod probe;
#[cfg(test)]
mod tests;
mod trace;

use std::path::Path;

use swimlane_model::{Capture, Source};

use crate::discover::identity::{Identity, Probe};
use crate::discover::walk::Search;
use crate::format::Format;
use crate::input::Text;
use crate::{ReadError, ReadOptions};

pub(crate) struct Kineto;

impl Format for Kineto {
    fn probe(path: &Path, search: &Search<'_>) -> Probe {
        probe::probe(path, search)
    }

    fn scan(file: &mut Identity) {
        probe::scan(file);
    }

    fn read(source: &Source, options: &ReadOptions) -> Result<Capture, ReadError> {
        let text = Text::read(&source.path)?;
        let dialect = probe::dialect(&text.content);
        let trace = json::read(&source.path, text, options.draw)?;
        Ok(convert::capture(trace, source, dialect, options))
    }
}
