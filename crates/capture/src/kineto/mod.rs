//! Chrome-style JSON from the PyTorch profiler (Kineto) and from Ascend's PyTorch profiler.
//!
//! [`find`] sorts files into jobs and profiling windows. To read a window, [`json`] turns each
//! file into a [`Trace`](trace::Trace), and [`convert`] turns that into a capture.

mod call_args;
mod communication;
mod convert;
mod distributed;
mod find;
mod json;
mod paths;
#[cfg(test)]
mod tests;
mod trace;

use std::path::PathBuf;

use rayon::prelude::*;
use swimlane_model::{Capture, Code, Note};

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
        let captures: Vec<_> = read.into_iter().collect::<Result<_, _>>()?;
        let mut notes: Vec<_> = inputs.iter().filter_map(|input| input.note.clone()).collect();
        notes.dedup();
        notes.extend(apart(&captures));
        Ok(DispatchCaptures { captures, notes, ..DispatchCaptures::default() })
    }
}

/// Two runs of one program fit each other as well as two ranks of one run do.
fn apart(captures: &[Capture]) -> Option<Note> {
    let extents = || captures.iter().filter_map(|it| Some((it.clock.extent?, it.rank?)));
    let (first, early) = extents().min_by_key(|(span, _)| span.end)?;
    let (last, late) = extents().max_by_key(|(span, _)| span.start)?;
    let gap_ms = Some(last.start - first.end).filter(|&gap| gap > 0)? / 1_000_000;
    let message = format!(
        "by their wall clocks, {early}'s trace ended {gap_ms} ms before {late}'s began; either a \
         clock is that far off, or they are of different runs and must not be merged"
    );
    Some(Note::warning(Code::TracesApart, message))
}
