//! What the devices ran: the task tables, and each device's calls of each collective.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{
    Capture, Kernel, KernelExecution, SliceId, Strings, Subject, Sym, Task, TaskId,
};

use super::catalog::{Kind, Tags};
use super::flows::FlowKey;
use super::hlo::{Collective, Programs, Role, instruction_name};
use super::places::{Device, Place, Places};
use crate::collective_kernels::is_collective_kernel;

/// What ran an op.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Engine {
    /// A GPU stream, by the id of its line. An HLO op can be several kernels.
    Stream(i64),
    /// A TPU core, which runs one HLO op at a time.
    Core,
    /// The threads of the CPU backend, which may run a device's ops side by side.
    Threads,
}

/// A collective instruction, as every process knows it. Program ids differ between processes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CollectiveOp {
    pub(super) module: Arc<str>,
    pub(super) name: String,
    pub(super) collective: Arc<Collective>,
}

/// One device's execution of a [`CollectiveOp`].
#[derive(Clone, Copy)]
pub(super) struct Execution {
    /// The run of the program, on the CPU backend. A TPU's run ids differ between devices.
    pub(super) run: Option<u64>,
    pub(super) start: TaskId,
    /// The task that waits for the result, unless the capture ended first.
    pub(super) done: Option<TaskId>,
}

/// Each device's executions of one instruction, in time order.
pub(super) type Executions = BTreeMap<(Device, Option<Place>), Vec<Execution>>;

/// One file's part in collectives.
#[derive(Default)]
pub(super) struct Collectives {
    pub(super) ops: Vec<(CollectiveOp, Executions)>,
    /// How many ops could be collectives, for all that the file says of them.
    pub(super) unidentified: u64,
    /// Those among them that are a collective library's kernels.
    pub(super) unidentified_kernels: Vec<TaskId>,
}

/// A [`Role`] in this file's terms. The numbers index [`Collectives::ops`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Plain,
    Unidentified,
    Control,
    Whole(usize),
    Start(usize, Sym),
    Done(Sym),
}

pub(super) struct Op {
    pub(super) name: Sym,
    pub(super) span: Span,
    pub(super) slice: Option<SliceId>,
    pub(super) device: Device,
    pub(super) engine: Engine,
    pub(super) step: Step,
    pub(super) program: Option<u64>,
    pub(super) run: Option<u64>,
    /// On the CPU backend, the key of the marker of its end.
    pub(super) end_marker: Option<FlowKey>,
}

/// What decides a [`Step`]: the program, the module, the op and the event's full name.
type StepKey = (Option<u64>, Option<Sym>, Option<Sym>, Sym);

#[derive(Default)]
pub(super) struct Ops {
    pub(super) programs: Programs,
    pub(super) places: Places,
    pub(super) all: Vec<Op>,
    /// When the `end: <op>` markers came. An op that hands its work on ends only there.
    pub(super) end_markers: FxHashMap<FlowKey, Ticks>,
    steps: FxHashMap<StepKey, Step>,
    collective_ops: BTreeMap<CollectiveOp, usize>,
}

impl Ops {
    pub(super) fn new(programs: Programs) -> Self {
        Self { programs, ..Self::default() }
    }

    pub(super) fn step(
        &mut self,
        kind: &Kind,
        tags: &Tags,
        on: Engine,
        strings: &mut Strings,
    ) -> Step {
        let on_stream = matches!(on, Engine::Stream(_));
        let title = &strings[kind.long_name];
        if on_stream && !is_collective_kernel(title) {
            return Step::Plain;
        }
        let key = (tags.program, tags.hlo_module, tags.hlo_op, kind.long_name);
        let step =
            self.steps.get(&key).copied().unwrap_or_else(|| self.look_up(kind, tags, strings));
        self.steps.insert(key, step);
        match step {
            _ if !on_stream => step,
            // The kernel of an asynchronous collective is all of it.
            Step::Whole(collective_op) | Step::Start(collective_op, _) => {
                Step::Whole(collective_op)
            }
            _ => Step::Unidentified,
        }
    }

    fn look_up(&mut self, kind: &Kind, tags: &Tags, strings: &mut Strings) -> Step {
        let title = &strings[kind.long_name];
        let op = instruction_name(title).unwrap_or(&strings[tags.hlo_op.unwrap_or(kind.name)]);
        let role = self.programs.role(tags.program, op, title);
        let op = op.to_owned();
        let mut collective_op = |collective| {
            let named = tags.hlo_module.map(|module| &strings[module]);
            let module = match named.or_else(|| self.programs.name(tags.program?)) {
                Some(name) => name.into(),
                None => tags.program.unwrap_or_default().to_string().into(),
            };
            let next = self.collective_ops.len();
            *self
                .collective_ops
                .entry(CollectiveOp { module, name: op.clone(), collective })
                .or_insert(next)
        };
        match role {
            Some(Role::Plain) => Step::Plain,
            Some(Role::Control) => Step::Control,
            Some(Role::Whole(collective)) => Step::Whole(collective_op(collective)),
            Some(Role::Start(collective)) => {
                Step::Start(collective_op(collective), strings.intern(&op))
            }
            Some(Role::Done(start)) => Step::Done(strings.intern(&start)),
            None if op.split('.').next() == Some("while") => Step::Control,
            None => Step::Unidentified,
        }
    }

    /// Fills in the capture's task tables.
    pub(super) fn finish(mut self, capture: &mut Capture) -> Collectives {
        self.places.settle();
        for op in &mut self.all {
            let marked = op.end_marker.and_then(|key| self.end_markers.get(&key));
            op.span.end = op.span.end.max(marked.copied().unwrap_or_default());
        }
        self.all.sort_by_key(|op| op.span);
        let tasks = add_tasks(&self.all, capture);

        let mut executions = vec![Executions::new(); self.collective_ops.len()];
        let mut in_flight = FxHashMap::default();
        let (mut unidentified, mut unidentified_kernels) = (0, Vec::new());
        for (op, task) in self.all.iter().zip(tasks) {
            let device = || (op.device, self.places.of((op.device, op.program)));
            let mut begin = |collective_op: usize, done| {
                let own = executions[collective_op].entry(device()).or_default();
                own.push(Execution { run: op.run, start: task, done });
            };
            match op.step {
                Step::Whole(collective_op) => begin(collective_op, Some(task)),
                Step::Start(collective_op, name) => {
                    begin(collective_op, None);
                    in_flight.insert((op.device, op.program, name), collective_op);
                }
                Step::Done(start) => {
                    let collective_op = in_flight.remove(&(op.device, op.program, start));
                    let own = collective_op
                        .and_then(|collective_op| executions[collective_op].get_mut(&device()));
                    if let Some(latest) = own.and_then(|own| own.last_mut()) {
                        latest.done = Some(task);
                    }
                }
                Step::Unidentified => {
                    unidentified += 1;
                    if matches!(op.engine, Engine::Stream(_)) {
                        unidentified_kernels.push(task);
                    }
                }
                Step::Plain | Step::Control => {}
            }
        }
        let collective_ops = self.collective_ops.into_iter();
        let collective_ops = collective_ops
            .map(|(collective_op, index)| (collective_op, std::mem::take(&mut executions[index])));
        Collectives { ops: collective_ops.collect(), unidentified, unidentified_kernels }
    }
}

/// Makes each op a task with one run, which follows the op before it on its engine.
fn add_tasks(ops: &[Op], capture: &mut Capture) -> Vec<TaskId> {
    let mut kernels = FxHashMap::default();
    let mut latest = FxHashMap::<_, (TaskId, Ticks)>::default();
    let add = |op: &Op| {
        let Op { name, span, slice, .. } = *op;
        let new_kernel = || capture.kernels.push(Kernel { name, func_id: None });
        let kernel = *kernels.entry(name).or_insert_with(new_kernel);
        let task = capture.tasks.push(Task { name, span: Some(span), slice, ..Task::default() });
        let run = capture.executions.push(KernelExecution {
            task,
            kernel,
            span,
            received: None,
            scheduled: None,
        });
        if let Some(slice) = slice {
            capture.drawing.slices[slice].subject = Subject::Execution(run);
        }
        if let Some((before, end)) = latest.insert((op.device, op.engine), (task, span.end))
            && (op.engine != Engine::Threads || end <= span.start)
        {
            capture.edges.push((before, task));
        }
        task
    };
    ops.iter().map(add).collect()
}
