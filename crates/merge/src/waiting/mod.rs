//! How long a rank waited in each of its waits, by its own clock.
//!
//! - A blocking wait counts its bar.
//! - A deferred wait only registers, so its bar is short. It lasts until just before its first
//!   successor, if the gap is too long for scheduling and no other predecessor fills it. A kernel
//!   that is seen to block on any rank is never taken for one.
//! - A collective also does work. The member that spent least time in it shows how much, and
//!   the others waited for the rest.

mod collective;
mod schedule;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use swimlane_analysis::Stay;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, TaskId};

pub(crate) use self::collective::link_work;
use self::schedule::{Latency, gates};
use crate::matching::Wait;

/// Registering a wait takes about a microsecond. A bar of this length was spinning.
const SPINNING_NS: i64 = 20_000;

/// One rank's waits.
pub(crate) struct Waiting {
    /// In task order.
    pub(crate) stays: Vec<Stay>,
    pub(crate) latency: Latency,
    /// By task, its place in `stays`. Every run of every kernel is looked up here.
    places: Vec<Option<u32>>,
}

impl Waiting {
    /// Those of each of `ranks`, from its `waits`.
    pub(crate) fn of_ranks(ranks: &[Capture], waits: &[BTreeMap<TaskId, Wait>]) -> Vec<Self> {
        let blocking: FxHashSet<_> =
            ranks.iter().zip(waits).flat_map(|(rank, waits)| seen_to_block(rank, waits)).collect();
        ranks.par_iter().zip(waits).map(|(rank, waits)| Self::new(rank, waits, &blocking)).collect()
    }

    fn new(capture: &Capture, waits: &BTreeMap<TaskId, Wait>, blocking: &FxHashSet<&str>) -> Self {
        let stay = |&Wait { task, over_by }: &Wait| {
            let bar = capture.tasks[task].span?;
            Some(Stay { task, waited: bar, release: bar.end, is_open: over_by.is_none() })
        };
        let stays: Vec<_> = waits.values().filter_map(stay).collect();
        let mut places = vec![None; capture.tasks.len()];
        for (place, stay) in (0..).zip(&stays) {
            places[stay.task.index()] = Some(place);
        }

        let gates = gates(capture);
        let gaps = capture.tasks.iter().zip(&gates).filter_map(|(task, &gate)| {
            let (ready, _) = gate.filter(|(_, before)| places[before.index()].is_none())?;
            Some(task.span?.start - ready)
        });
        let latency = Latency::of(capture, gaps.collect());
        let mut waiting = Self { stays, latency, places };
        let may_defer =
            waits.values().filter(|wait| !blocking.contains(capture.task_name(wait.task)));
        waiting.extend_deferred(capture, may_defer, &gates);
        waiting
    }

    pub(crate) fn stay(&self, task: TaskId) -> Option<&Stay> {
        self.places[task.index()].map(|place| &self.stays[place as usize])
    }

    fn stay_mut(&mut self, task: TaskId) -> Option<&mut Stay> {
        self.places[task.index()].map(|place| &mut self.stays[place as usize])
    }

    fn extend_deferred<'a>(
        &mut self,
        capture: &Capture,
        waits: impl Iterator<Item = &'a Wait>,
        gates: &[Option<(Ticks, TaskId)>],
    ) {
        // For each wait: its first successor's start, and when all else that this needs had ended.
        let mut successors: Vec<Option<(Ticks, Ticks)>> = vec![None; self.stays.len()];
        for &(before, after) in &capture.edges {
            let (span, gate) = (capture.tasks[after].span, gates[after.index()]);
            if let (Some(place), Some(span), Some((ready, _))) =
                (self.places[before.index()], span, gate)
            {
                let (first, this) = (&mut successors[place as usize], (span.start, ready));
                *first = Some(first.map_or(this, |first| first.min(this)));
            }
        }
        let Latency { typical, ordinary, .. } = self.latency;
        for wait in waits {
            let (Some(over_by), Some(place)) = (wait.over_by, self.places[wait.task.index()])
            else {
                continue;
            };
            let stay = &mut self.stays[place as usize];
            let first = successors[place as usize].filter(|&(start, _)| start <= over_by);
            let ready = first.map_or(stay.release, |(_, ready)| ready);
            // A long bar shows that the wait blocks, so a gap after it is something else.
            if stay.waited.length() <= ordinary && over_by - ready > ordinary {
                stay.release = over_by.plus(-typical);
                stay.waited.end = stay.release;
            }
        }
    }

    /// `work` has the nanoseconds of work in each task that is a collective.
    pub(crate) fn take_out_work(&mut self, capture: &Capture, mut work: Vec<(TaskId, i64)>) {
        // A task in several links did no more work than the least that they show.
        work.sort_unstable();
        work.dedup_by_key(|(task, _)| *task);
        let rate = capture.clock.rate;
        for (task, work_ns) in work {
            if let (Some(bar), Some(stay)) = (capture.tasks[task].span, self.stay_mut(task)) {
                let waited = rate.ticks(rate.ns(bar.length()).saturating_sub(work_ns));
                stay.waited = Span::new(bar.start, bar.start.plus(waited.min(bar.length()).max(0)));
                stay.release = bar.end;
            }
        }
    }
}

/// The kernels of those `waits` whose bars are too long to be deferred.
fn seen_to_block<'a>(
    capture: &'a Capture,
    waits: &BTreeMap<TaskId, Wait>,
) -> impl Iterator<Item = &'a str> {
    let least = capture.clock.rate.ticks(SPINNING_NS);
    let spun =
        move |task: &&TaskId| capture.tasks[**task].span.is_some_and(|it| it.length() > least);
    waits.keys().filter(spun).map(|&task| capture.task_name(task))
}
