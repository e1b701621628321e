//! Worker View and Scheduler View: a bar in each for every kernel that ran.

use std::fmt::Write;
use std::iter::zip;

use swimlane_model::{
    Args, ArgsId, Capture, Domain, ExecutionId, KernelExecution, LaneId, Slice, SliceId, Strings,
    Subject, Table, Task, TaskId, Value, View,
};

use super::{Canvas, uint};
use crate::simpler::content::by_task::ByTask;
use crate::simpler::content::records::{Engine, Records};
use crate::simpler::content::tasks::Work;

/// A task can have thousands of neighbours, and every one of its bars shows the list.
const MOST_NEIGHBOURS: usize = 32;

/// The slices of one run.
#[derive(Clone, Copy)]
pub(super) struct Bars {
    pub(super) worker: SliceId,
    pub(super) scheduler: Option<SliceId>,
}

/// Draws the runs, and gives their slices in the same order.
pub(super) fn draw(canvas: &mut Canvas<'_>, records: &Records, work: &Work) -> Vec<Bars> {
    let category = canvas.symbol("event");
    let lanes = lanes(canvas, records, work);
    let Capture { drawing, executions: runs, kernels, tasks, edges, strings, args, .. } =
        &mut *canvas.capture;
    let slices = &mut drawing.slices;
    let mut bars_of = |(id, run): (ExecutionId, &KernelExecution), core: u32| {
        let (name, args, subject) =
            (kernels[run.kernel].name, ArgsId::default(), Subject::Execution(id));
        let mut bar = |span, lane| slices.push(Slice { span, lane, name, category, args, subject });
        let (worker, scheduler) = lanes[core as usize]?;
        Some(Bars {
            worker: bar(run.on_core(), worker),
            scheduler: run.scheduled.zip(scheduler).map(|(span, lane)| bar(span, lane)),
        })
    };
    let mut bars = Vec::with_capacity(runs.len());
    rayon::join(
        || bars.extend(runs.entries().zip(&work.cores).filter_map(|(run, &c)| bars_of(run, c))),
        || describe_tasks(tasks, edges, work, strings, args),
    );
    for (run, &Bars { worker, .. }) in runs.iter().zip(&bars) {
        let first = &mut tasks[run.task].slice;
        if first.is_none_or(|first| slices[worker].span.start < slices[first].span.start) {
            *first = Some(worker);
        }
    }
    bars
}

/// By the number of each core that ran something, its lanes in Worker View and Scheduler View.
fn lanes(
    canvas: &mut Canvas<'_>,
    records: &Records,
    work: &Work,
) -> Vec<Option<(LaneId, Option<LaneId>)>> {
    let mut scheduled = vec![None; work.cores.iter().max().map_or(0, |&last| last as usize + 1)];
    for (run, &core) in canvas.capture.executions.iter().zip(&work.cores) {
        *scheduled[core as usize].get_or_insert(false) |= run.scheduled.is_some();
    }
    let of_core = |(core, scheduled): (u32, Option<bool>)| {
        let kind = if records.engine(core) == Engine::Matrix { "AIC" } else { "AIV" };
        let mut lane = |view| canvas.lane(view, Domain::Own, core, format_args!("{kind}_{core}"));
        scheduled.map(|seen| (lane(View::Worker), seen.then(|| lane(View::SchedulerView))))
    };
    (0..).zip(scheduled).map(of_core).collect()
}

/// Gives each task the arguments that all of its bars share.
fn describe_tasks(
    tasks: &mut Table<Task>,
    edges: &[(TaskId, TaskId)],
    work: &Work,
    strings: &mut Strings,
    args: &mut Args,
) {
    let successors = ByTask::new(tasks.len(), edges.iter().copied());
    let predecessors =
        ByTask::new(tasks.len(), edges.iter().map(|&(before, after)| (after, before)));
    strings.reserve(2 * tasks.len());
    let names = ["task_id", "block_num", "fan_in", "fan_out"].map(|name| strings.intern(name));
    let mut list = String::new();
    for (task, details) in tasks.ids().zip(&work.tasks) {
        let [fan_in, fan_out] = [&predecessors[task], &successors[task]].map(|neighbours| {
            (!neighbours.is_empty()).then(|| {
                write_list(&mut list, neighbours.iter().map(|&it| &strings[tasks[it].label]));
                Value::Text(strings.intern(&list))
            })
        });
        let values = [uint(details.id), details.spmd_blocks().and_then(uint), fan_in, fan_out];
        tasks[task].args = args.add(zip(names, values).filter_map(|(name, it)| Some((name, it?))));
    }
}

/// Makes `list` one such as `2: [r2t12, r2t13]`.
fn write_list<'a>(list: &mut String, labels: impl ExactSizeIterator<Item = &'a str>) {
    let count = labels.len();
    list.clear();
    let _infallible = write!(list, "{count}: [");
    for (index, label) in labels.take(MOST_NEIGHBOURS).enumerate() {
        list.push_str(if index == 0 { "" } else { ", " });
        list.push_str(label);
    }
    if count > MOST_NEIGHBOURS {
        let _infallible = write!(list, ", and {} more", count - MOST_NEIGHBOURS);
    }
    list.push(']');
}
