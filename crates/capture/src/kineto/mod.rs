//! Chrome-style JSON from the PyTorch profiler (Kineto) and from Ascend's PyTorch profiler.
//!
//! [`find`] sorts files into jobs and profiling windows. To read a window, [`json`] turns each
//! file into a [`Trace`](trace::Trace), [`convert`] turns that into a capture, and [`links`] looks
//! at all ranks together to see which of their calls belong to one another.

mod convert;
mod distributed;
mod find;
mod json;
mod links;
mod paths;
#[cfg(test)]
mod tests;
mod trace;

use std::path::PathBuf;

use rayon::prelude::*;
use swimlane_model::Note;

pub(crate) use find::find;

use crate::run::Reader;
use crate::{DispatchCaptures, ReadError, ReadOptions};

/// Who wrote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Kineto,
    /// `trace_view.json`: a bare array, whose device events have no category.
    Ascend,
    /// The JSON that JAX writes beside an XSpace file. Its times count from the profiler's start.
    Jax,
}

/// One rank's trace of one profiling window.
#[derive(Clone, Debug)]
struct Input {
    path: PathBuf,
    dialect: Dialect,
    rank: Option<u32>,
    /// What the user should know about how it was grouped with the others.
    note: Option<Note>,
}

struct TraceReader {
    inputs: Vec<Input>,
    options: ReadOptions,
}

impl Reader for TraceReader {
    fn read(&self, members: &[usize]) -> Result<DispatchCaptures, ReadError> {
        let inputs: Vec<_> = members.iter().map(|&member| &self.inputs[member]).collect();
        let read_one = |input: &&Input| -> Result<_, ReadError> {
            let trace = json::read(&input.path, self.options.draw)?;
            Ok(convert::capture(trace, input, &self.options))
        };
        // Collected in two steps, so that the error does not depend on which thread failed first.
        let read: Vec<_> = inputs.par_iter().map(read_one).collect();
        let (captures, ranks): (Vec<_>, Vec<_>) = read.into_iter().collect::<Result<_, _>>()?;
        let mut notes: Vec<_> = inputs.iter().filter_map(|input| input.note.clone()).collect();
        notes.dedup();
        let mut loaded = DispatchCaptures { captures, notes, ..DispatchCaptures::default() };
        links::link(ranks, &mut loaded);
        Ok(loaded)
    }
}
