//! Worker View and Scheduler View: a bar in each for every kernel that ran.

use std::fmt;

use swimlane_clock::Span;

use super::{Canvas, uint};
use crate::simpler::content::by_task::ByTask;
use crate::simpler::content::records::{Engine, Records};
use crate::simpler::content::tasks::Work;
use crate::{ArgsId, Domain, Run, SliceId, Subject, TaskId, Value, View};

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
    describe_tasks(canvas, work);
    let category = canvas.symbol("event");
    let runs = canvas.capture.runs.ids().zip(&work.cores);
    runs.map(|(id, &core)| {
        let Run { task, kernel, span, received, scheduled } = canvas.capture.runs[id];
        let name = canvas.capture.kernels[kernel].name;
        let kind = if records.engine(core) == Engine::Matrix { "AIC" } else { "AIV" };
        let mut bar = |view, span| {
            let lane = canvas.lane(view, Domain::Own, core, format_args!("{kind}_{core}"));
            canvas.slice((lane, span), (name, category), ArgsId::default(), Subject::Run(id))
        };
        let on_core = Span::new(received.unwrap_or(span.start), span.end);
        let worker = bar(View::Worker, on_core);
        let scheduler = scheduled.map(|span| bar(View::SchedulerView, span));
        let (slices, first) = (&canvas.capture.slices, &mut canvas.capture.tasks[task].slice);
        if first.is_none_or(|first| on_core.start < slices[first].span.start) {
            *first = Some(worker);
        }
        Bars { worker, scheduler }
    })
    .collect()
}

/// Gives each task the arguments that all of its bars share.
fn describe_tasks(canvas: &mut Canvas<'_>, work: &Work) {
    let (count, edges) = (canvas.capture.tasks.len(), &canvas.capture.edges);
    let successors = ByTask::new(count, edges.iter().copied());
    let predecessors = ByTask::new(count, edges.iter().map(|&(before, after)| (after, before)));
    for (task, details) in canvas.capture.tasks.ids().zip(&work.tasks) {
        let [fan_in, fan_out] = [&predecessors[task], &successors[task]].map(|tasks| {
            (!tasks.is_empty()).then(|| Value::Text(canvas.format(neighbours(work, tasks))))
        });
        canvas.capture.tasks[task].args = canvas.args([
            ("task_id", uint(details.id)),
            ("block_num", details.spmd_blocks().and_then(uint)),
            ("fan_in", fan_in),
            ("fan_out", fan_out),
        ]);
    }
}

/// A list such as `2: [r2t12, r2t13]`.
fn neighbours(work: &Work, tasks: &[TaskId]) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        write!(f, "{}: [", tasks.len())?;
        for (index, task) in tasks.iter().take(MOST_NEIGHBOURS).enumerate() {
            let comma = if index == 0 { "" } else { ", " };
            write!(f, "{comma}{}", work.layout.label(work.tasks[task.index()].id))?;
        }
        if tasks.len() > MOST_NEIGHBOURS {
            write!(f, ", and {} more", tasks.len() - MOST_NEIGHBOURS)?;
        }
        f.write_str("]")
    })
}
