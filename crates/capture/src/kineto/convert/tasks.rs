//! The work that counts as a rank's tasks, and the order among them that the trace supports.

use rustc_hash::FxHashMap;
use swimlane_clock::Span;
use swimlane_model::{Capture, ExecutionId, Kernel, KernelExecution, Sym, Task, TaskId};

use super::{Arrows, Nesting};
use crate::kineto::communication::{hccl_name, is_communication};
use crate::kineto::trace::{Class, RecordId, Thread, Trace};

/// The records that are tasks. Task `n` and run `n` are both the n-th of them.
pub(in crate::kineto) struct Tasks {
    records: Vec<RecordId>,
    /// By record.
    ids: Vec<Option<(TaskId, ExecutionId)>>,
}

impl Tasks {
    /// Adds the tasks, their runs and the edges to `capture`. Names are left as the trace's.
    pub(super) fn new(
        trace: &Trace,
        nesting: &Nesting<'_>,
        arrows: &Arrows,
        capture: &mut Capture,
    ) -> Self {
        let mut records = choose(trace, nesting);
        let start = |record: RecordId| trace.records[record].span.start;
        let launch = |record| arrows.launch(record).filter(|_| !is_operator(trace, record));
        records
            .sort_by_cached_key(|&record| (start(launch(record).unwrap_or(record)), start(record)));
        let mut ids = vec![None; trace.records.len()];
        let mut kernels = FxHashMap::default();
        let mut placed = Vec::with_capacity(records.len());
        for &record in &records {
            let (span, full_name) = (trace.records[record].span, trace.records[record].name);
            // HCCL numbers its names, which would give each collective a row of the kernel table.
            let (name, label) = match hccl_name(trace, record) {
                Some(parts) => (capture.strings.intern(parts.kernel), full_name),
                None => (full_name, Sym::default()),
            };
            let kernel = *kernels
                .entry(name)
                .or_insert_with(|| capture.kernels.push(Kernel { name, func_id: None }));
            let task =
                capture.tasks.push(Task { label, name, span: Some(span), ..Task::default() });
            let run = capture.executions.push(KernelExecution {
                task,
                kernel,
                span,
                received: None,
                scheduled: None,
            });
            ids[record.index()] = Some((task, run));
            let (thread, communicates) =
                (trace.row(record).thread, is_communication(trace, record));
            placed.push(Placed { task, span, thread, communicates });
        }
        capture.edges = edges(placed);
        Self { records, ids }
    }

    pub(in crate::kineto) fn task(&self, record: RecordId) -> Option<TaskId> {
        self.ids[record.index()].map(|(task, _)| task)
    }

    pub(super) fn run(&self, record: RecordId) -> Option<ExecutionId> {
        self.ids[record.index()].map(|(_, run)| run)
    }

    /// In the order in which they were submitted.
    pub(in crate::kineto) fn records(&self) -> &[RecordId] {
        &self.records
    }
}

fn is_operator(trace: &Trace, record: RecordId) -> bool {
    trace.records[record].class == Class::Operator
}

/// Communication, and the device's work or, if there is none, the outermost operators.
fn choose(trace: &Trace, nesting: &Nesting<'_>) -> Vec<RecordId> {
    let has_device = trace.records.iter().any(|record| record.class == Class::DeviceWork);
    let work = if has_device { Class::DeviceWork } else { Class::Operator };
    let mut covered = vec![false; trace.records.len()];
    let is_task = |&record: &RecordId| {
        let inside = !has_device && nesting.parent(record).is_some_and(|it| covered[it.index()]);
        let wanted =
            (trace.records[record].class == work && !inside) || is_communication(trace, record);
        covered[record.index()] = inside || wanted;
        wanted
    };
    nesting.in_order().filter(is_task).collect()
}

#[derive(Clone, Copy)]
struct Placed {
    task: TaskId,
    span: Span,
    thread: Thread,
    communicates: bool,
}

/// Each task follows the one before it on its stream or thread.
///
/// PyTorch also orders a collective after the work that was submitted before it, and later work
/// after the collective, but records neither. So a task that found its stream idle also follows
/// the last task of the other sort to finish before it began, if that was submitted earlier.
fn edges(mut tasks: Vec<Placed>) -> Vec<(TaskId, TaskId)> {
    let mut by_end = tasks.clone();
    by_end.sort_by_key(|placed| placed.span.end);
    let mut by_end = by_end.into_iter().peekable();
    tasks.sort_by_key(|placed| placed.span.start);
    let mut last_on_thread = FxHashMap::default();
    let mut last_finished: [Option<Placed>; 2] = [None; 2];
    let mut edges = Vec::with_capacity(tasks.len());
    for next in tasks {
        while let Some(done) = by_end.next_if(|done| done.span.end <= next.span.start) {
            last_finished[usize::from(done.communicates)] = Some(done);
        }
        let before = last_on_thread.insert(next.thread, next);
        let handover = last_finished[usize::from(!next.communicates)].filter(|other| {
            other.task < next.task && before.is_none_or(|before| before.span.end < other.span.end)
        });
        let other_thread = handover.filter(|other| other.thread != next.thread);
        edges.extend(before.into_iter().chain(other_thread).map(|from| (from.task, next.task)));
    }
    edges
}
