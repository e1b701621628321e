//! What the devices ran, as the capture's tasks.

use rustc_hash::FxHashMap;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{
    Capture, Kernel, KernelExecution, RunsOn, SliceId, Subject, Sym, Task, TaskId,
};

use super::devices::{Device, Engine};
use super::flows::FlowKey;
use super::instructions::OpRole;

pub(super) struct Op {
    pub(super) name: Sym,
    pub(super) span: Span,
    pub(super) slice: Option<SliceId>,
    pub(super) device: Device,
    pub(super) engine: Engine,
    pub(super) role: OpRole,
    pub(super) program: Option<u64>,
    /// On a GPU, the id of the call that launched it.
    pub(super) correlation: Option<u64>,
    /// The run of the program, on the CPU backend. A TPU's run ids differ between devices.
    pub(super) run: Option<u64>,
    /// On the CPU backend, the key of the marker of its end.
    pub(super) end_marker: Option<FlowKey>,
}

#[derive(Default)]
pub(super) struct Ops {
    pub(super) all: Vec<Op>,
    /// When the `end: <op>` markers came. An op that hands its work on ends only there.
    pub(super) end_markers: FxHashMap<FlowKey, Ticks>,
}

impl Ops {
    /// Fills in the capture's task tables, and gives the ops in time order, each with its task.
    pub(super) fn finish(mut self, capture: &mut Capture) -> Vec<(Op, TaskId)> {
        for op in &mut self.all {
            let marked = op.end_marker.and_then(|key| self.end_markers.get(&key));
            op.span.end = op.span.end.max(marked.copied().unwrap_or_default());
        }
        self.all.sort_by_key(|op| op.span);
        let tasks = add_tasks(&self.all, capture);
        self.all.into_iter().zip(tasks).collect()
    }
}

/// Makes each op a task with one run. Each engine of each device is a stream.
fn add_tasks(ops: &[Op], capture: &mut Capture) -> Vec<TaskId> {
    let mut kernels = FxHashMap::default();
    let mut streams = FxHashMap::default();
    let add = |op: &Op| {
        let Op { name, span, slice, .. } = *op;
        let new_kernel = || capture.kernels.push(Kernel { name, func_id: None });
        let kernel = *kernels.entry(name).or_insert_with(new_kernel);
        let next = streams.len();
        let runs_on = RunsOn::Stream(*streams.entry((op.device, op.engine)).or_insert(next));
        let task =
            capture.tasks.push(Task { name, span: Some(span), runs_on, slice, ..Task::default() });
        let run = capture.executions.push(KernelExecution::new(task, kernel, span));
        if let Some(slice) = slice {
            capture.drawing.slices[slice].subject = Subject::Execution(run);
        }
        task
    };
    ops.iter().map(add).collect()
}
