//! The database of Ascend's PyTorch profiler, `ascend_pytorch_profiler_<rank>.db`.
//!
//! It holds what `trace_view.json` does. [`tables`] turns its rows into the same events.

mod tables;

use std::path::Path;

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, ClockKind, Source};

use crate::discover::identity::{Identity, Probe, Process};
use crate::discover::path_hints::{self, file_name, run_folder};
use crate::discover::walk::Search;
use crate::format::Format;
use crate::sqlite::{Database, is_database, text};
use crate::{ReadError, ReadOptions, events};

const PREFIX: &str = "ascend_pytorch_profiler";
const REMEDY: &str = "Copy it again, or have `torch_npu.profiler.profiler.analyse` write it anew";

pub(crate) struct AscendDatabase;

impl Format for AscendDatabase {
    fn probe(&self, path: &Path, search: &Search<'_>) -> Probe {
        let name = file_name(path).to_ascii_lowercase();
        let Some(stem) = name.strip_suffix(".db") else { return Probe::Other };
        let has_tasks = || {
            let is_ours = |it: Database<'_>| it.has("STRING_IDS") && it.has("TASK");
            search.is_given(path)
                && is_database(path)
                && Database::open(path, REMEDY).is_ok_and(is_ours)
        };
        if !stem.starts_with(PREFIX) && !has_tasks() {
            return Probe::Other;
        }
        let folder = path.parent().unwrap_or(path);
        if search.files_in(folder, "trace_view.json").next().is_some() {
            return Probe::Unusable(
                "it repeats the trace_view.json beside it, which is read instead",
            );
        }
        let mut file = Identity::new(path, run_folder(path, |name| name.ends_with("_ascend_pt")));
        // A damaged file keeps the rank of its name, and fails when it is read.
        let stated = if search.is_glance { None } else { describe(&mut file).ok().flatten() };
        let named = stem.strip_prefix(PREFIX).and_then(|it| it.strip_prefix('_')?.parse().ok());
        let rank = stated.or(named).or_else(|| path_hints::rank(path));
        file.process = rank.map_or(Process::Unknown, Process::Rank);
        Probe::Captures(vec![file])
    }

    fn read(&self, source: &Source, options: &ReadOptions) -> Result<Capture, ReadError> {
        let database = Database::open(&source.path, REMEDY)?;
        database.require_schema(("META_DATA", "SCHEMA_VERSION"), 1)?;
        let mut trace = tables::read(&database)?;
        trace.host = host(&database)?;
        Ok(events::capture(trace, source, "Ascend PyTorch profiler", ClockKind::Wall, options))
    }
}

/// Fills in what the small tables say of `file`, and returns its rank.
fn describe(file: &mut Identity) -> Result<Option<u32>, ReadError> {
    let database = Database::open(&file.path, REMEDY)?;
    let times = database.first("SESSION_TIME_INFO", "startTimeNs, endTimeNs", |row| {
        let [start, end] = [row.get(0)?, row.get(1)?].map(|it: Option<u64>| Ticks::checked(it?));
        Ok(start.zip(end).filter(|(start, end)| start <= end))
    })?;
    let steps = database.collect::<i64, Vec<_>>("STEP_TIME", "id", |row| row.get(0))?;
    // A job that is not distributed has the rank -1.
    let rank = database.first("RANK_DEVICE_MAP", "rankId", |row| Ok(row.get(0).ok()))?;
    file.host = host(&database)?;
    file.times = times.map(|(start, end)| Span::new(start, end));
    file.steps = steps.iter().min().zip(steps.iter().max()).map(|(&first, &last)| first..=last);
    file.has_device_work = true;
    Ok(rank)
}

/// Many hosts keep the name that their system came with, so the profiler's id for it is added.
fn host(database: &Database<'_>) -> Result<Option<String>, ReadError> {
    database.first("HOST_INFO", "hostName, hostUid", |row| {
        Ok(text(row, 0)?.zip(text(row, 1)?).map(|(name, id)| format!("{name} ({id})")))
    })
}
