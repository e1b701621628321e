//! What the schedulers did: their phases, the tasks that they retired unrun, and their lifecycle.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Domain, LaneId, SliceId, Subject, Sym, Value, View};

use super::{AFTER_CORES, Canvas, subject, uint};
use crate::simpler::content::records::{Depths, Phase, Records, Scheduler};
use crate::simpler::content::tasks::{Marker, Work};

/// How many of a core's dispatches are asked which scheduler made them.
const VOTERS: usize = 16;

/// The schedulers' phases, for finding the one in which something happened.
pub(super) struct Threads {
    /// Runs parallel to the records' schedulers.
    threads: Vec<Thread>,
    /// Which of them served each core.
    by_core: FxHashMap<u32, usize>,
    /// The slice of each phase of each of them.
    slices: Vec<Vec<SliceId>>,
}

/// Some of a scheduler's phases, as (span, position among its phases), by their start.
#[derive(Default)]
struct Thread {
    outer: Vec<(Span, usize)>,
    completes: Vec<(Span, usize)>,
}

impl Threads {
    /// The phase in which the scheduler of `core` was at the time `dispatch`.
    pub(super) fn dispatching(&self, core: u32, dispatch: Ticks) -> Option<SliceId> {
        let &thread = self.by_core.get(&core)?;
        Some(self.slices[thread][holding(&self.threads[thread].outer, dispatch)?])
    }

    /// The `complete` phase that saw `core` finish at the time `finish`.
    pub(super) fn completing(&self, core: u32, finish: Ticks) -> Option<SliceId> {
        self.find_complete(core, finish).map(|(thread, phase)| self.slices[thread][phase])
    }

    /// A finish can be stamped just before the phase that handles it begins.
    fn find_complete(&self, core: u32, finish: Ticks) -> Option<(usize, usize)> {
        let &thread = self.by_core.get(&core)?;
        let phases = &self.threads[thread].completes;
        let next = || phases.get(phases.partition_point(|(span, _)| span.start <= finish));
        Some((thread, holding(phases, finish).or_else(|| Some(next()?.1))?))
    }

    fn new(capture: &Capture, records: &Records, work: &Work) -> Self {
        let threads: Vec<_> = records.schedulers.iter().map(|s| Thread::new(capture, s)).collect();
        let on_aicpu = records.schedulers.iter().enumerate().filter(|(_, s)| s.on_core.is_none());
        let by_id: FxHashMap<_, _> = on_aicpu.map(|(index, s)| (s.id, index)).collect();
        let recorded = (0..).zip(&records.core_to_thread);
        let mut by_core: FxHashMap<u32, usize> =
            recorded.filter_map(|(core, id)| Some((core, *by_id.get(id.as_ref()?)?))).collect();
        if by_core.is_empty() {
            by_core = vote(capture, work, &threads);
        }
        Self { threads, by_core, slices: Vec::new() }
    }
}

impl Thread {
    fn new(capture: &Capture, scheduler: &Scheduler) -> Self {
        let mut thread = Self::default();
        for (index, phase) in scheduler.phases.iter().enumerate() {
            let kind = &capture.strings[phase.kind];
            let nested = matches!(kind, "resolve" | "drain_prepare" | "drain_publish")
                || kind.starts_with("scalar_");
            if kind == "complete" {
                thread.completes.push((phase.span, index));
            }
            if !nested && Marker::of(kind).is_none() {
                thread.outer.push((phase.span, index));
            }
        }
        thread.outer.sort_unstable();
        thread.completes.sort_unstable();
        thread
    }
}

/// The last of `phases` to start by the time `at`, if it had not ended by then.
fn holding(phases: &[(Span, usize)], at: Ticks) -> Option<usize> {
    let started = &phases[..phases.partition_point(|(span, _)| span.start <= at)];
    started.last().filter(|(span, _)| at <= span.end).map(|&(_, index)| index)
}

/// Gives each core the scheduler that was busy at more of its dispatches than any other.
fn vote(capture: &Capture, work: &Work, threads: &[Thread]) -> FxHashMap<u32, usize> {
    let mut dispatches = FxHashMap::<u32, Vec<Ticks>>::default();
    for (run, &core) in capture.executions.iter().zip(&work.cores) {
        dispatches.entry(core).or_default().extend(run.scheduled.map(|seen| seen.start));
    }
    let winners = dispatches.into_iter().filter_map(|(core, times)| {
        let voters = times.iter().step_by(times.len().div_ceil(VOTERS).max(1));
        let votes = |thread: &Thread| {
            voters.clone().filter(|&&at| holding(&thread.outer, at).is_some()).count()
        };
        let mut ranking: Vec<_> = threads.iter().map(votes).zip(0..).collect();
        ranking.sort_unstable();
        let (most, winner) = ranking.pop()?;
        (most > ranking.pop().map_or(0, |(votes, _)| votes)).then_some((core, winner))
    });
    winners.collect()
}

pub(super) fn draw(canvas: &mut Canvas<'_>, records: &Records, work: &Work) -> Threads {
    let mut threads = Threads::new(canvas.capture, records, work);
    let mut finishes: Vec<_> = records.schedulers.iter().map(|s| vec![0; s.phases.len()]).collect();
    let runs = canvas.capture.executions.par_iter().zip(&work.cores);
    let found = runs.filter_map(|(run, &core)| threads.find_complete(core, run.scheduled?.end));
    for (thread, phase) in found.collect_vec_list().into_iter().flatten() {
        finishes[thread][phase] += 1;
    }
    let mut depths = FxHashMap::default();
    for (scheduler, finishes) in records.schedulers.iter().zip(finishes) {
        let slices =
            scheduler.phases.iter().zip(finishes).map(|(phase, finishes)| {
                match Marker::of(&canvas.capture.strings[phase.kind]) {
                    Some(marker) => draw_marker(canvas, work, scheduler.id, phase, marker),
                    None => draw_phase(canvas, work, scheduler, phase, finishes, &mut depths),
                }
            });
        threads.slices.push(slices.collect());
    }
    draw_lifecycle(canvas, records);
    threads
}

fn lane(canvas: &mut Canvas<'_>, scheduler: &Scheduler) -> LaneId {
    let (view, id) = (View::Scheduler, scheduler.id);
    match scheduler.on_core {
        None => canvas.lane(view, Domain::Own, id, format_args!("Sched_{id}")),
        Some(worker) => {
            canvas.lane(view, Domain::Own, AFTER_CORES + worker, format_args!("Scheduler_{worker}"))
        }
    }
}

fn draw_phase(
    canvas: &mut Canvas<'_>,
    work: &Work,
    scheduler: &Scheduler,
    phase: &Phase,
    finishes: u64,
    written: &mut FxHashMap<Depths, Sym>,
) -> SliceId {
    let mut depths = |depths: Option<Depths>| {
        let [aic, aiv, mix] = depths?;
        let write = || canvas.symbol(&format!("[{aic}, {aiv}, {mix}]"));
        Some(Value::Text(*written.entry([aic, aiv, mix]).or_insert_with(write)))
    };
    let (at_start, at_end) = (depths(phase.shared_at_start), depths(phase.shared_at_end));
    let is_complete = &canvas.capture.strings[phase.kind] == "complete";
    let args = canvas.args([
        ("loop_iter", uint(phase.loop_iter)),
        ("tasks_processed", uint(phase.tasks_processed)),
        ("finish_rows_attributed", uint(finishes).filter(|_| is_complete)),
        ("pop_hit", phase.pop_hit.and_then(uint)),
        ("pop_miss", phase.pop_miss.and_then(uint)),
        ("shared_at_start (aic,aiv,mix)", at_start),
        ("shared_at_end (aic,aiv,mix)", at_end),
    ]);
    let (lane, category) = (lane(canvas, scheduler), canvas.symbol("scheduler"));
    canvas.slice((lane, phase.span), (phase.kind, category), args, subject(work, phase.task))
}

fn draw_marker(
    canvas: &mut Canvas<'_>,
    work: &Work,
    thread: u32,
    phase: &Phase,
    marker: Marker,
) -> SliceId {
    let subject = subject(work, phase.task);
    let name = match (marker, subject) {
        (Marker::Skipped, Subject::Task(task)) => canvas.capture.tasks[task].name,
        (Marker::Skipped, _) => canvas.symbol("task"),
        (Marker::Dummy, _) => canvas.symbol("dummy"),
    };
    let args = canvas.args([
        ("loop_iter", uint(phase.loop_iter)),
        ("predicated_pass", (marker == Marker::Skipped).then_some(Value::Bool(false))),
    ]);
    let (lane, category) = (canvas.aicpu_lane(Domain::Own, thread), canvas.symbol("event"));
    canvas.slice((lane, phase.span), (name, category), args, subject)
}

fn draw_lifecycle(canvas: &mut Canvas<'_>, records: &Records) {
    for stage in &records.lifecycle {
        let thread = stage.thread;
        let lane = canvas.lane(
            View::Lifecycle,
            Domain::Own,
            thread,
            format_args!("AICPU Thread {thread}"),
        );
        let args = canvas
            .args([("aicpu_thread_id", uint(thread)), ("worker_id", stage.worker.and_then(uint))]);
        let title = (canvas.symbol(stage.name), canvas.symbol("aicpu_lifecycle"));
        canvas.slice((lane, stage.span), title, args, Subject::None);
    }
}
