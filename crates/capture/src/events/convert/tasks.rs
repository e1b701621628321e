//! The work that counts as a rank's tasks, and where each ran.

use rustc_hash::FxHashMap;
use swimlane_model::{Capture, ExecutionId, Kernel, KernelExecution, RunsOn, Sym, Task, TaskId};

use super::arrows::Arrows;
use super::nesting::Nesting;
use crate::collective_kernels::is_nccl_kernel;
use crate::events::call_args::PARAM_COMMS;
use crate::events::communication::{hccl_name, is_communication};
use crate::events::trace::{Class, Layer, RecordId, Trace};

/// The records that are tasks. The kernels of one NCCL call are one task, since the call may wait
/// for its peers in any of them.
pub(super) struct Tasks {
    /// The first record of each task.
    records: Vec<RecordId>,
    /// By record.
    runs: Vec<Option<ExecutionId>>,
    /// By run.
    tasks: Vec<TaskId>,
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
        let start = |record| trace.start(record);
        let launch = |record| {
            arrows.launch(record).filter(|_| trace.records[record].class != Class::Operator)
        };
        records
            .sort_by_cached_key(|&record| (start(launch(record).unwrap_or(record)), start(record)));
        let (mut runs, mut tasks) = (vec![None; trace.records.len()], Vec::new());
        capture.tasks.reserve(records.len());
        capture.executions.reserve(records.len());
        let mut kernels = FxHashMap::default();
        let (mut firsts, mut calls) = (Vec::with_capacity(records.len()), FxHashMap::default());
        for record in records {
            let (span, full_name) = (trace.records[record].span, trace.records[record].name);
            // HCCL numbers its names, which would give each collective a row of the kernel table.
            let (name, label) = match hccl_name(trace, record) {
                Some(parts) => (capture.strings.intern(parts.kernel), full_name),
                None => (full_name, Sym::default()),
            };
            let kernel = *kernels
                .entry(name)
                .or_insert_with(|| capture.kernels.push(Kernel { name, func_id: None }));
            let mut new_task = || {
                firsts.push(record);
                capture.tasks.push(Task {
                    label,
                    name,
                    runs_on: runs_on(trace, record),
                    launched: launch(record).map(start),
                    ..Task::default()
                })
            };
            let task = match nccl_call(trace, nesting, record, launch(record)) {
                Some(call) => {
                    *calls.entry((call, trace.records[record].row)).or_insert_with(new_task)
                }
                None => new_task(),
            };
            let whole = &mut capture.tasks[task].span;
            *whole = Some(whole.map_or(span, |so_far| so_far.hull(span)));
            let run = capture.executions.push(KernelExecution::new(task, kernel, span));
            runs[record.index()] = Some(run);
            tasks.push(task);
        }
        Self { records: firsts, runs, tasks }
    }

    pub(super) fn task(&self, record: RecordId) -> Option<TaskId> {
        self.run(record).map(|run| self.tasks[run.index()])
    }

    pub(super) fn run(&self, record: RecordId) -> Option<ExecutionId> {
        self.runs[record.index()]
    }

    /// How many records are part of a task.
    pub(super) fn rows_read(&self) -> u64 {
        self.tasks.len() as u64
    }

    /// In the order in which they were submitted.
    pub(super) fn records(&self) -> &[RecordId] {
        &self.records
    }
}

/// The call on the CPU that made the `launch` of `kernel`, if that is one of NCCL's.
fn nccl_call(
    trace: &Trace,
    nesting: &Nesting<'_>,
    kernel: RecordId,
    launch: Option<RecordId>,
) -> Option<RecordId> {
    let is_call = |name: &str| name == PARAM_COMMS || name.starts_with("nccl:");
    let launch = launch.filter(|_| is_nccl_kernel(trace.name(kernel)))?;
    nesting.outward(launch).find(|&record| is_call(trace.name(record)))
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
