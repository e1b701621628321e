//! What one chip recorded, and the program that it ran, as a [`Capture`].

mod builtin;
mod by_task;
mod draw;
mod exchanges;
mod ids;
mod join;
mod loss;
mod number;
mod pmu;
mod program;
mod records;
mod tasks;
#[cfg(test)]
mod tests;

use std::mem::take;
use std::path::{Path, PathBuf};

pub(crate) use number::Number;
pub(crate) use program::Graph;
pub(crate) use records::{CoreRow, Metadata, Records};

use swimlane_model::{Capture, MissingNames};

use self::program::Program;
use self::tasks::Work;
use crate::{ReadError, ReadOptions};

const NO_GRAPH: &str = "with no task graph, kernels have no names, arrows or inferred links; \
                        capture with `--enable-dep-gen`, or name a deps.json with `--deps-json`";

/// What is known of a capture from outside its records file.
#[derive(Clone, Debug, Default)]
pub(crate) struct ProgramFiles {
    /// The rank's number.
    pub(crate) rank: u32,
    /// The task graph.
    pub(crate) deps: Option<PathBuf>,
    /// The name maps beside the graph.
    pub(crate) name_maps: Vec<PathBuf>,
    /// The program's `kernel_config.py`.
    pub(crate) kernel_config: Option<PathBuf>,
}

/// Reads the records at `path` and their program side by side: each can be half of the input.
pub(crate) fn read(
    path: &Path,
    context: &ProgramFiles,
    options: &ReadOptions,
) -> Result<(Records, Program), ReadError> {
    let (records, program) =
        rayon::join(|| Records::read(path), || Program::read(context, options));
    Ok((records?, program?))
}

/// Fills everything but the capture's rank, node, path, host, calibration and Host view.
pub(crate) fn build(mut records: Records, mut program: Program, options: &ReadOptions) -> Capture {
    let mut capture = Capture { level: records.level, ..Capture::default() };
    capture.clock.rate = records.rate;
    capture.clock.extent = records.extent();

    let epoch = records.rows.iter().find_map(|row| row.epoch);
    let rows = join::join(&mut records);
    capture.strings = take(&mut records.strings);
    let work = Work::fill(&mut capture, &records, rows, &program);
    (capture.calls, capture.candidates) = exchanges::find(&capture, &work, &program);

    capture.facts.push(("format", "simpler".to_owned()));
    capture.facts.extend(records.runtime().map(|runtime| ("runtime", runtime.to_owned())));
    capture.facts.append(&mut program.facts);
    capture.notes.append(&mut program.notes);
    capture.missing_names = match program.graph {
        _ if capture.executions.is_empty() => None,
        None if records.func_ids.is_empty() => Some(MissingNames::Graph),
        _ => program.names.has_no_kernels().then_some(MissingNames::NameMap),
    };
    capture.hint = (capture.missing_names == Some(MissingNames::Graph)).then_some(NO_GRAPH);
    let counters = pmu::read(&records.path, &mut capture, &work, epoch);
    loss::account(&mut capture, &mut records, &work, &program);
    drop(program);
    if options.draw {
        draw::draw(&mut capture, &records, &work, &counters, options);
    }
    capture
}
