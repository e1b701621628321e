//! How long a rank waited in each of its waits, by its own clock.
//!
//! - A blocking wait counts its bar.
//! - A deferred wait only registers, so its bar is short. It lasts until just before its first
//!   successor, if the gap is too long for scheduling and no other predecessor fills it.
//! - A collective also does work. The member that spent least time in it shows how much, and
//!   the others waited for the rest.

use rustc_hash::FxHashSet;
use swimlane_capture::{Capture, LinkKind, TaskId};
use swimlane_clock::{Span, Ticks};

use super::Inputs;
use super::schedule::{self, Latency};
use crate::Link;
use crate::links::Wait;

/// A rank's time in one task that needs other ranks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stay {
    pub(super) task: TaskId,
    /// The part that is waiting. Whatever of the task's bar comes after it is work.
    pub(super) waited: Span,
    /// When the rank could go on.
    pub(super) release: Ticks,
}

/// One rank's waits.
pub(super) struct Waiting {
    /// In task order.
    pub(super) stays: Vec<Stay>,
    pub(super) latency: Latency,
    /// By task, its place in `stays`. Every run of every kernel is looked up here.
    places: Vec<Option<u32>>,
}

impl Waiting {
    /// `work` has the nanoseconds of work in each task that is a collective.
    pub(super) fn new(capture: &Capture, waits: &[Wait], work: Vec<(TaskId, i64)>) -> Self {
        let mut tasks: Vec<_> = waits.iter().map(|wait| wait.task).collect();
        tasks.sort_unstable();
        tasks.dedup();
        let stay = |task| {
            let bar = capture.tasks[task].span?;
            Some(Stay { task, waited: bar, release: bar.end })
        };
        let stays: Vec<_> = tasks.into_iter().filter_map(stay).collect();
        let mut places = vec![None; capture.tasks.len()];
        for (place, stay) in (0..).zip(&stays) {
            places[stay.task.index()] = Some(place);
        }

        let gates = schedule::gates(capture, |task| Some(capture.tasks[task].span?.end));
        let gaps = capture.tasks.iter().zip(&gates).filter_map(|(task, &gate)| {
            let (ready, _) = gate.filter(|(_, before)| places[before.index()].is_none())?;
            Some(task.span?.start - ready)
        });
        let latency = Latency::of(capture, gaps.collect());
        let mut waiting = Self { stays, latency, places };
        waiting.extend_deferred(capture, waits, &gates);
        waiting.take_out_work(capture, work);
        waiting
    }

    pub(super) fn stay(&self, task: TaskId) -> Option<&Stay> {
        self.places[task.index()].map(|place| &self.stays[place as usize])
    }

    fn stay_mut(&mut self, task: TaskId) -> Option<&mut Stay> {
        self.places[task.index()].map(|place| &mut self.stays[place as usize])
    }

    fn extend_deferred(
        &mut self,
        capture: &Capture,
        waits: &[Wait],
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

    fn take_out_work(&mut self, capture: &Capture, mut work: Vec<(TaskId, i64)>) {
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

/// Whether those that wait run the very operation that the senders run, and so also do work.
pub(super) fn is_collective<'a>(link: &Link, name: impl Fn(usize, TaskId) -> &'a str) -> bool {
    let mut names = tasks(link).map(|(rank, task)| name(rank, task));
    link.kind == LinkKind::Barrier || names.next().is_some_and(|one| names.all(|name| name == one))
}

/// For each rank, the nanoseconds of work in each of its waits that is a collective.
pub(super) fn link_work(inputs: &Inputs<'_>) -> Vec<Vec<(TaskId, i64)>> {
    let capture = |rank: usize| &inputs.ranks[rank].capture;
    let name = |rank, task| &capture(rank).strings[capture(rank).tasks[task].name];
    let length_ns = |(rank, task): (usize, TaskId)| {
        Some(capture(rank).clock.rate.ns(capture(rank).tasks[task].span?.length()))
    };
    let mut work = vec![Vec::new(); inputs.ranks.len()];
    let mut sent = work.clone();
    for link in inputs.links.iter().filter(|link| is_collective(link, name)) {
        let least = tasks(link).filter_map(length_ns).min().unwrap_or_default();
        for member in &link.members {
            work[member.capture].extend(member.waits.map(|task| (task, least)));
            sent[member.capture].extend(member.sends.map(|task| (task, least)));
        }
    }
    // One that only sends can be kept waiting too, until its receivers take the data.
    for (work, sent) in work.iter_mut().zip(sent) {
        let waits: FxHashSet<_> = work.iter().map(|&(task, _)| task).collect();
        work.extend(sent.into_iter().filter(|(task, _)| !waits.contains(task)));
    }
    work
}

fn tasks(link: &Link) -> impl Iterator<Item = (usize, TaskId)> {
    link.members.iter().flat_map(|member| {
        member.sends.into_iter().chain(member.waits).map(|task| (member.capture, task))
    })
}
