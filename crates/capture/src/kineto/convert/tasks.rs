//! The work that counts as a rank's tasks, and where each ran.

use rustc_hash::FxHashMap;
use swimlane_model::{Capture, ExecutionId, Kernel, KernelExecution, RunsOn, Sym, Task, TaskId};

use super::{Arrows, Nesting};
use crate::kineto::communication::{hccl_name, is_communication};
use crate::kineto::trace::{Class, Layer, RecordId, Trace};

/// The records that are tasks. Task `n` and run `n` are both the n-th of them.
pub(in crate::kineto) struct Tasks {
    records: Vec<RecordId>,
    /// By record.
    ids: Vec<Option<(TaskId, ExecutionId)>>,
}

impl Tasks {
    /// Adds the tasks and their runs to `capture`. Names are left as the trace's.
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
            let task = capture.tasks.push(Task {
                label,
                name,
                span: Some(span),
                runs_on: runs_on(trace, record),
                launched: launch(record).map(start),
                ..Task::default()
            });
            let run = capture.executions.push(KernelExecution {
                task,
                kernel,
                span,
                received: None,
                scheduled: None,
            });
            ids[record.index()] = Some((task, run));
        }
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

fn runs_on(trace: &Trace, record: RecordId) -> RunsOn {
    let row = trace.records[record].row.index();
    match trace.row(record).layer {
        Layer::Transfers => RunsOn::UntilAwaited,
        Layer::Host if trace.name(record).starts_with("gloo:") => RunsOn::WorkerThread(row),
        Layer::Host => RunsOn::CallingThread,
        _ => RunsOn::Stream(row),
    }
}
