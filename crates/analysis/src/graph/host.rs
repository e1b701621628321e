//! The host's time as one chain of nodes, each of which belongs to the innermost event.
//!
//! The threads that launch work, such as the main one and autograd's, take turns, so one chain
//! stands for them all.

use std::iter::Peekable;

use swimlane_clock::Ticks;
use swimlane_model::{Cursor, HostEventId, HostEventKind, RunsOn, Sym};

use super::rank_graph::RankGraph;
use super::types::{Kind, TaskNodes};
use crate::thresholds::MAX_STEPS;

pub(super) fn add(rank: &mut RankGraph<'_>) {
    let capture = rank.capture;
    let on_host = || {
        let tasks = capture.tasks.entries().filter(|(_, task)| task.runs_on.is_calling_thread());
        tasks.filter_map(|(id, task)| Some((id, task.runs_on, task.span?)))
    };
    if capture.host_events.is_empty() && on_host().next().is_none() {
        return;
    }
    let spans = on_host().map(|(.., span)| span).chain(capture.steps.values().copied());
    let mut cuts = Vec::from_iter(spans.flat_map(|span| [span.start, span.end]));
    cuts.sort_unstable();
    let ends = capture.host_events.iter().map(|event| event.span.end);
    let last = ends.chain(cuts.last().copied()).max().unwrap_or_default();

    let (now, cuts) = (rank.host_ends[RankGraph::START], cuts.into_iter().peekable());
    let mut sweep = Sweep { rank, now, cuts, open: Vec::new() };
    for (id, event) in capture.host_events.entries() {
        sweep.advance(event.span.start);
        sweep.enter(id);
    }
    sweep.advance(last);
    rank.own.host = RankGraph::START + 1..rank.graph.nodes.len();

    let mut cursor = Cursor::default();
    for (task, runs_on, span) in on_host() {
        let [first, last] =
            [span.start, span.end].map(|it| rank.host_at(rank.time(it), &mut cursor));
        let Some((start, last)) = first.zip(last) else { continue };
        let nodes = &mut rank.graph.nodes;
        let inside = (start + 1).min(last)..=last;
        let length = |node: usize| nodes[node].end - nodes[node - 1].end;
        let longest = inside.clone().max_by(|&a, &b| length(a).total_cmp(&length(b)));
        // A request is over when the host's wait for it is, whatever the host did in between.
        let is_request = runs_on == RunsOn::UntilAwaited;
        let body = longest.filter(|_| !is_request).unwrap_or(last);
        for node in &mut nodes[if is_request { last..=last } else { inside }] {
            (node.kind, node.task) = (Kind::Work, Some(task));
        }
        rank.own.set_task(task, TaskNodes { start, body });
    }
}

/// A walk through the host's events in time order.
struct Sweep<'g, 'a> {
    rank: &'g mut RankGraph<'a>,
    now: Ticks,
    /// The further times at which a node must end.
    cuts: Peekable<std::vec::IntoIter<Ticks>>,
    /// The events that have begun, the innermost last, each with its place.
    open: Vec<(HostEventId, u64)>,
}

impl Sweep<'_, '_> {
    fn enter(&mut self, event: HostEventId) {
        let rank = &mut *self.rank;
        let events = &rank.capture.host_events;
        // An annotation begins inside the frame that opens it, and outlasts that.
        let open = self.open.iter().rev().take(MAX_STEPS).map(|&(caller, _)| caller);
        let mut callers = open.filter(|&caller| events[caller].span.end >= events[event].span.end);
        let callers = [callers.next(), callers.next()];
        rank.own.callers.push(callers[0]);
        let place = rank.place(events[event].name, callers.map(|it| Some(events[it?].name)));
        self.open.push((event, place));
    }

    fn advance(&mut self, to: Ticks) {
        let events = &self.rank.capture.host_events;
        while let Some(&(top, _)) = self.open.last().filter(|it| events[it.0].span.end <= to) {
            self.cover(events[top].span.end);
            self.open.pop();
        }
        self.cover(to);
    }

    /// Gives the time from now until `to` to the innermost open event.
    fn cover(&mut self, to: Ticks) {
        while let Some(cut) = self.cuts.next_if(|&cut| cut <= to) {
            if self.now < cut && cut < to {
                self.push(cut);
            }
        }
        // A node of no length keeps the count of nodes equal to that on the other ranks.
        if self.now <= to {
            self.push(to);
        }
    }

    fn push(&mut self, end: Ticks) {
        let rank = &mut *self.rank;
        let (event, place) = self.open.last().copied().unzip();
        let kind = match event.map(|event| rank.capture.host_events[event].kind) {
            Some(HostEventKind::Synchronize) => Kind::Synchronize,
            _ => Kind::Host,
        };
        let place = place.unwrap_or_else(|| rank.place(Sym::default(), [None; 2]));
        let node = rank.push(kind, rank.time(end), place);
        (node.event, node.follows_previous) = (event, true);
        rank.host_ends.push(end);
        self.now = end;
    }
}
