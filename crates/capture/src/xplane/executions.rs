//! Each device's executions of each collective instruction.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_model::TaskId;

use super::devices::{Device, Engine, LogicalDevice};
use super::instructions::OpRole;
use super::ops::Op;

/// One device's execution of a collective.
#[derive(Clone, Copy)]
pub(super) struct Execution<'a> {
    /// The op in which it began.
    pub(super) op: &'a Op,
    pub(super) start: TaskId,
    /// The task that waits for the result, unless the capture ended first.
    pub(super) done: Option<TaskId>,
}

/// Each device's executions of one instruction, in time order.
pub(super) type DeviceExecutions<'a> =
    BTreeMap<(Device, Option<LogicalDevice>), Vec<Execution<'a>>>;

/// One file's part in collectives.
#[derive(Default)]
pub(super) struct Executions<'a> {
    /// By the number of the instruction.
    pub(super) of_collectives: BTreeMap<usize, DeviceExecutions<'a>>,
    /// The kernels that may wait for other devices, but are no execution's `done`.
    pub(super) other_waits: Vec<TaskId>,
}

impl<'a> Executions<'a> {
    /// `ops` are in time order, and `logical` gives the share of its program that an op's device ran.
    pub(super) fn of(
        ops: &'a [(Op, TaskId)],
        mut logical: impl FnMut(&Op) -> Option<LogicalDevice>,
    ) -> Self {
        let whole = |(op, _): &(Op, _)| {
            if let OpRole::Whole(number) = op.role { Some(number) } else { None }
        };
        let run_by_library: FxHashSet<_> = ops.iter().filter_map(whole).collect();
        let Self { mut of_collectives, mut other_waits } = Self::default();
        // The asynchronous collectives that have started, by their instructions' names.
        let mut in_flight = FxHashMap::default();
        // XLA may run one collective as several kernels of its own, with copies between them. This
        // is each stream's first such kernel, until other work follows or that kernel comes again.
        let mut first_kernels = FxHashMap::<_, Option<&Op>>::default();
        for &(ref op, task) in ops {
            let first = first_kernels.entry((op.device, op.engine)).or_default();
            let goes_on = first.is_some_and(|first| first.role == op.role && first.name != op.name);
            if !goes_on && op.role != OpRole::Copy {
                *first = None;
            }
            // The collective, whether the op begins an execution of it, and whether it ends one.
            let (number, begins, ends) = match op.role {
                OpRole::Whole(number) => (number, true, true),
                OpRole::OwnKernel(number) if !run_by_library.contains(&number) => {
                    first.get_or_insert(op);
                    (number, !goes_on, true)
                }
                OpRole::Start(number, name) => {
                    in_flight.insert((op.device, op.program, name), number);
                    (number, true, false)
                }
                OpRole::Done(start) => match in_flight.remove(&(op.device, op.program, start)) {
                    Some(number) => (number, false, true),
                    None => continue,
                },
                OpRole::Unidentified if matches!(op.engine, Engine::Stream(_)) => {
                    other_waits.push(task);
                    continue;
                }
                _ => continue,
            };
            let own = of_collectives
                .entry(number)
                .or_default()
                .entry((op.device, logical(op)))
                .or_default();
            own.extend(begins.then_some(Execution { op, start: task, done: None }));
            if let Some(latest) = own.last_mut().filter(|_| ends) {
                other_waits.extend(latest.done.replace(task));
            }
        }
        Self { of_collectives, other_waits }
    }
}
