//! The arrows inside one chip.

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Drawing, ExecutionId, Flow, FlowKind, SliceId, TaskId};

use super::scheduler::Threads;
use super::workers::Bars;
use crate::simpler::content::by_task::ByTask;
use crate::simpler::content::tasks::Work;

/// A cluster has three cores, so a task with more runs than this has run its kernels repeatedly.
const CLUSTER_CORES: usize = 3;

/// One arrow for each edge whose two ends are drawn.
pub(super) fn logical(capture: &Capture) -> Vec<Flow> {
    let slice = |task| capture.tasks[task].slice;
    let arrow = |&(before, after): &(TaskId, TaskId)| {
        Some(dependency(capture, slice(before)?, slice(after)?))
    };
    let mut flows = Vec::with_capacity(capture.edges.len());
    flows.extend(capture.edges.iter().filter_map(arrow));
    flows
}

/// The arrow of an edge, which says whether its producer was still running.
fn dependency(capture: &Capture, from: SliceId, to: SliceId) -> Flow {
    let Drawing { lanes, slices, .. } = &capture.drawing;
    let (producer, consumer) = (&slices[from], &slices[to]);
    let overlaps = lanes[producer.lane].domain == lanes[consumer.lane].domain
        && producer.span.end > consumer.span.start;
    Flow {
        from,
        to,
        kind: if overlaps { FlowKind::OverlappedDependency } else { FlowKind::Dependency },
    }
}

/// How many edges have no arrow, because a task at one end left no record.
pub(super) fn without_slice(capture: &Capture) -> u64 {
    let is_drawn = |task: TaskId| capture.tasks[task].slice.is_some();
    capture.edges.iter().filter(|&&(from, to)| !is_drawn(from) || !is_drawn(to)).count() as u64
}

/// The edges in both views of the kernels, and the scheduler's part in each run.
pub(super) fn all(
    capture: &Capture,
    work: &Work,
    bars: &[Bars],
    threads: &Threads,
    submits: &[Option<SliceId>],
) -> Vec<Flow> {
    let runs = capture.executions.entries().map(|(id, run)| (run.task, id));
    let runs = ByTask::new(capture.tasks.len(), runs);
    let mut arrows = Arrows { capture, work, threads, runs, flows: Vec::new() };
    let completions: Vec<_> = capture.tasks.ids().map(|task| arrows.completion(task)).collect();
    let in_worker_view = arrows.anchors(|run| Some(bars[run.index()].worker), true);
    let in_scheduler_view = arrows.anchors(|run| bars[run.index()].scheduler, false);
    for anchors in [in_worker_view, in_scheduler_view] {
        arrows.add_dependencies(&anchors);
        for (task, &completion) in capture.tasks.ids().zip(&completions) {
            for &anchor in &anchors[task] {
                arrows.add(Some(anchor), completion, FlowKind::Complete);
            }
        }
    }
    arrows.add_releases(&completions);
    for (task, &submit) in capture.tasks.ids().zip(submits) {
        arrows.add_dispatches(task, submit, bars);
    }
    arrows.flows
}

struct Arrows<'a> {
    capture: &'a Capture,
    work: &'a Work,
    threads: &'a Threads,
    runs: ByTask<ExecutionId>,
    flows: Vec<Flow>,
}

impl Arrows<'_> {
    fn add(&mut self, from: Option<SliceId>, to: Option<SliceId>, kind: FlowKind) {
        self.flows.extend(from.zip(to).map(|(from, to)| Flow { from, to, kind }));
    }

    fn span(&self, slice: SliceId) -> Span {
        self.capture.drawing.slices[slice].span
    }

    /// The (dispatch to finish, core, run) of each of the task's runs that the scheduler recorded.
    fn scheduled(&self, task: TaskId) -> impl Iterator<Item = (Span, u32, ExecutionId)> {
        self.runs[task].iter().filter_map(|&run| {
            Some((self.capture.executions[run].scheduled?, self.work.cores[run.index()], run))
        })
    }

    /// The slices on which each task's arrows begin and end in one view. Of several blocks only
    /// the earliest of each kernel is taken, or two such tasks would have an arrow for every pair.
    fn anchors(
        &self,
        bar: impl Fn(ExecutionId) -> Option<SliceId>,
        markers: bool,
    ) -> ByTask<SliceId> {
        let (mut anchors, mut bars) = (Vec::new(), Vec::new());
        for (task, entry) in self.capture.tasks.entries() {
            let runs = &self.runs[task];
            bars.clear();
            bars.extend(runs.iter().filter_map(|&run| {
                bar(run).map(|bar| (self.capture.executions[run].kernel, self.span(bar).start, bar))
            }));
            if runs.len() > CLUSTER_CORES || self.work.tasks[task.index()].spmd_blocks().is_some() {
                bars.sort_unstable();
                bars.dedup_by_key(|&mut (kernel, ..)| kernel);
                bars.truncate(CLUSTER_CORES);
            }
            let marker = entry.slice.filter(|_| markers && runs.is_empty());
            anchors.extend(bars.iter().map(|&(.., bar)| bar).chain(marker).map(|bar| (task, bar)));
        }
        ByTask::new(self.capture.tasks.len(), anchors.into_iter())
    }

    fn add_dependencies(&mut self, anchors: &ByTask<SliceId>) {
        for &(before, after) in &self.capture.edges {
            for &from in &anchors[before] {
                for &to in &anchors[after] {
                    self.flows.push(dependency(self.capture, from, to));
                }
            }
        }
    }

    /// The phase that saw the task's last run finish.
    fn completion(&self, task: TaskId) -> Option<SliceId> {
        let (seen, core, _) = self.scheduled(task).max_by_key(|(seen, ..)| seen.end)?;
        self.threads.completing(core, seen.end)
    }

    /// From the phase that retired a task's last producer to the one that first dispatched it.
    fn add_releases(&mut self, completions: &[Option<SliceId>]) {
        let edges = self.capture.edges.iter().map(|&(before, after)| (after, before));
        let producers = ByTask::new(self.capture.tasks.len(), edges);
        for task in self.capture.tasks.ids() {
            let retired = producers[task].iter().map(|producer| completions[producer.index()]);
            // A producer with no record may have been the last.
            let end =
                |phase: &Option<SliceId>| phase.map_or(Ticks::MAX, |phase| self.span(phase).end);
            if let Some(Some(last)) = retired.max_by_key(end)
                && let Some((seen, core, _)) = self.scheduled(task).min_by_key(|(s, ..)| s.start)
                && self.span(last).end <= seen.start
            {
                let dispatch = self.threads.dispatching(core, seen.start).filter(|&to| to != last);
                self.add(Some(last), dispatch, FlowKind::Ready);
            }
        }
    }

    /// From the task's submission to each phase that dispatched it, and from there to its bars.
    fn add_dispatches(&mut self, task: TaskId, submit: Option<SliceId>, bars: &[Bars]) {
        let dispatch = |(seen, core, run): (Span, u32, ExecutionId)| {
            Some((self.threads.dispatching(core, seen.start)?, run))
        };
        let mut dispatches: Vec<_> = self.scheduled(task).filter_map(dispatch).collect();
        dispatches.sort_unstable();
        for together in dispatches.chunk_by(|a, b| a.0 == b.0) {
            self.add(submit, Some(together[0].0), FlowKind::Submit);
            for &(phase, run) in together {
                let Bars { worker, scheduler } = bars[run.index()];
                self.add(Some(phase), Some(worker), FlowKind::Dispatch);
                self.add(Some(phase), scheduler, FlowKind::Dispatch);
            }
        }
    }
}
