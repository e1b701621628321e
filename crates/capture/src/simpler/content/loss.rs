//! The counts of records, and a warning for each sign that records are missing or do not belong together.

use std::mem::take;

use swimlane_model::{Capture, Code, Note, Task};

use super::program::Program;
use super::records::Records;
use super::tasks::{Details, Work};
use crate::events::trace::INVALID_TIME;

/// From this capture level on, a task that its predicate skipped leaves a marker.
const MARKER_LEVEL: u8 = 3;

pub(super) fn account(
    capture: &mut Capture,
    records: &mut Records,
    work: &Work,
    program: &Program,
) {
    capture.kernel_rows = take(&mut records.kernel_rows);
    capture.records = take(&mut records.others);
    capture.kernel_rows.drawn = capture.executions.len() as u64;
    capture.records.drawn = others_drawn(capture, records) as u64;
    capture.records.add(&capture.kernel_rows);

    let mut notes = take(&mut records.notes);
    let mut warn =
        |code, text: Option<String>| notes.extend(text.map(|it| Note::warning(code, it)));
    warn(
        Code::InvalidRecords,
        left_out(capture, INVALID_TIME, "a time is missing or out of order"),
    );
    warn(Code::InvalidRecords, left_out(capture, "duplicate", "they repeat a kernel row exactly"));
    warn(
        Code::UnmatchedRows,
        left_out(capture, "no_core_row", "no core recorded those dispatches"),
    );
    warn(Code::UnmatchedRows, unscheduled_rows(capture));
    warn(
        Code::NoKernelRows,
        capture.executions.is_empty().then(|| "no kernel was recorded".into()),
    );
    warn(Code::MissingRows, missing_rows(capture, work));
    if program.graph.is_some() {
        warn(Code::GraphMismatch, tasks_missing_from_graph(capture, records, work));
    }
    capture.notes.extend(notes);
    if program.graph.is_none() && records.func_ids.is_empty() {
        let remedy = "none, so no kernel names or arrows; capture with --enable-dep-gen";
        capture.facts.push(("task graph", remedy.to_owned()));
    }
}

/// How many records other than kernel rows get a slice.
fn others_drawn(capture: &Capture, records: &Records) -> usize {
    let scheduled = capture.executions.iter().filter(|it| it.scheduled.is_some()).count();
    let phases = records.phases().count();
    let Records { submits, host_submits, uploads, lifecycle, .. } = records;
    scheduled + phases + submits.len() + host_submits.len() + uploads.len() + lifecycle.len()
}

fn left_out(capture: &Capture, reason: &str, cause: &str) -> Option<String> {
    let count = capture.records.left_out.get(reason)?;
    Some(format!("{count} of {} records are left out, because {cause}", capture.records.read))
}

fn unscheduled_rows(capture: &Capture) -> Option<String> {
    let count = capture.executions.iter().filter(|run| run.scheduled.is_none()).count();
    (count > 0 && capture.level > Some(1)).then(|| {
        format!(
            "{count} of {} kernel rows have no scheduler row, and are drawn in Worker View only",
            capture.executions.len()
        )
    })
}

/// The runtime keeps no count of the rows that it drops, so only the graph can show them.
fn missing_rows(capture: &Capture, work: &Work) -> Option<String> {
    let skips_show = capture.level >= Some(MARKER_LEVEL);
    let lacking =
        |task: &Task, _: &Details| task.lacks_executions && (skips_show || task.span.is_some());
    let tasks = some_tasks(capture, work, lacking)?;
    Some(format!("the graph promises more kernel rows than were recorded for {tasks}"))
}

/// Tasks that ran though the graph lacks them. It need not hold the nodes of a nested graph.
fn tasks_missing_from_graph(capture: &Capture, records: &Records, work: &Work) -> Option<String> {
    let nests = records.runtime() == Some("host_build_graph")
        || work.tasks.iter().all(|task| task.kernels.is_none() || task.id >> 32 == 0);
    let has_kernel_ids = work.tasks.iter().any(|task| task.kernels.is_some());
    let is_missing = |task: &Task, details: &Details| {
        let nested = nests && work.layout.graph_node(details.id).is_some();
        has_kernel_ids && task.span.is_some() && details.first_kernel().is_none() && !nested
    };
    let tasks = some_tasks(capture, work, is_missing)?;
    Some(format!("the graph has no kernel for {tasks} that ran, and may be another program's"))
}

/// "3 tasks (r1t2 and others)", if `chosen` holds for any.
fn some_tasks(
    capture: &Capture,
    work: &Work,
    chosen: impl Fn(&Task, &Details) -> bool,
) -> Option<String> {
    let mut tasks = capture.tasks.iter().zip(&work.tasks).filter(|(task, more)| chosen(task, more));
    let first = &capture.strings[tasks.next()?.0.label];
    Some(match tasks.count() {
        0 => format!("1 task ({first})"),
        others => format!("{} tasks ({first} and others)", others + 1),
    })
}
