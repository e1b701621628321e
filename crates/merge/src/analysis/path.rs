//! The critical path: from the last task to end, back through whatever let each task start.
//!
//! At a wait that had to wait, the path passes to the sender that came last, so spinning is never
//! on it. Where the graph does not explain a start, or there is no graph, it goes on with the task
//! of that rank that ended last before.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use swimlane_clock::{Span, Ticks};
use swimlane_model::TaskId;

use super::{NOTICEABLE_NS, Outcome, Rank, Step};
use crate::waiting::gates;
use crate::{Link, Member};

/// A task of some rank.
type Place = (usize, TaskId);

pub(super) fn walk(ranks: &[Rank<'_>], links: &[Link], outcomes: &[Outcome]) -> Vec<Step> {
    let last_task = |(index, rank): (usize, &Rank<'_>)| {
        let ends =
            rank.placed.capture.tasks.entries().filter_map(|(id, t)| Some((t.span?.end, id)));
        ends.max().map(|(end, task)| (rank.own().time(end), Reverse(index), task))
    };
    let Some((mut now, Reverse(index), task)) =
        ranks.iter().enumerate().filter_map(last_task).max()
    else {
        return Vec::new();
    };
    let releasers = releasers(ranks, links, outcomes);
    let mut trails: Vec<Option<Trail>> = ranks.iter().map(|_| None).collect();
    let mut steps = Vec::new();
    let mut next = Some((index, task));
    while let Some((capture, task)) = next {
        let rank = &ranks[capture];
        trails[capture].get_or_insert_with(|| Trail::new(rank)).visited[task.index()] = true;
        let bar = rank.bar(task);
        let work_start = rank.waiting.stay(task).map_or(bar.start, |stay| stay.waited.end);
        let span = Span::new(rank.own().time(work_start), rank.own().time(bar.end).min(now));
        if span.start < span.end {
            steps.push(Step { capture, task, span });
        }
        now = now.min(span.start);

        // Each task is visited once, so a cycle in the graph or among the links ends the walk.
        let is_new = |&(rank, task): &Place| {
            trails[rank].as_ref().is_none_or(|trail| !trail.visited[task.index()])
        };
        let before = trails[capture].iter().flat_map(|trail| trail.before(rank, task));
        let releaser = releasers.get(&(capture, task)).copied();
        next = releaser.into_iter().chain(before.map(|task| (capture, task))).find(is_new);
    }
    steps.reverse();
    steps
}

/// For each wait that another rank held up, the sender that released it.
fn releasers(ranks: &[Rank<'_>], links: &[Link], outcomes: &[Outcome]) -> FxHashMap<Place, Place> {
    let mut latest = FxHashMap::default();
    for (link, outcome) in links.iter().zip(outcomes) {
        let is_last = |member: &&Member| member.capture == outcome.last;
        let Some(sender) =
            link.members.iter().find(is_last).and_then(|last| last.sends.or(last.waits))
        else {
            continue;
        };
        let sent = ranks[outcome.last].own().span(ranks[outcome.last].bar(sender));
        for member in link.members.iter().filter(|member| !is_last(member)) {
            let rank = &ranks[member.capture];
            let Some(stay) = member.waits.and_then(|task| rank.waiting.stay(task)) else {
                continue;
            };
            let began = rank.own().time(stay.waited.start);
            if rank.ns(stay.waited) > NOTICEABLE_NS && sent.end > began {
                let this = (sent.start, (outcome.last, sender));
                let known = latest.entry((member.capture, stay.task)).or_insert(this);
                *known = this.max(*known);
            }
        }
    }
    latest.into_iter().map(|(wait, (_, sender))| (wait, sender)).collect()
}

/// What the walk needs of a rank that it has reached.
struct Trail {
    gates: Vec<Option<(Ticks, TaskId)>>,
    by_end: Vec<(Ticks, TaskId)>,
    visited: Vec<bool>,
}

impl Trail {
    fn new(rank: &Rank<'_>) -> Self {
        let tasks = &rank.placed.capture.tasks;
        let end_of = |task| match rank.waiting.stay(task) {
            Some(stay) => Some(stay.release),
            None => tasks[task].span.map(|span| span.end),
        };
        let mut by_end: Vec<_> = tasks.ids().filter_map(|id| Some((end_of(id)?, id))).collect();
        by_end.sort_unstable();
        let gates = gates(&rank.placed.capture, end_of);
        Self { gates, by_end, visited: vec![false; tasks.len()] }
    }

    /// The tasks that may have let `task` start, the better explanation first.
    fn before(&self, rank: &Rank<'_>, task: TaskId) -> impl Iterator<Item = TaskId> + use<> {
        let bar = rank.bar(task);
        let gate = self.gates[task.index()].filter(|&(end, before)| {
            bar.start - end <= rank.waiting.latency.prompt && rank.bar(before).start <= bar.start
        });
        // The second test puts tasks of no length, which end as they start, in a strict order.
        let earlier =
            |&(end, other): &(Ticks, TaskId)| end <= bar.start && (end, other) < (bar.end, task);
        let previous = self.by_end[..self.by_end.partition_point(earlier)].last().copied();
        gate.into_iter().chain(previous).map(|(_, task)| task)
    }
}
