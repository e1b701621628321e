//! The parts of the job within which ranks are compared: its steps, if it has any.
//!
//! Without steps the whole job is one period. But a profiler's window need not be the same on every
//! rank, so whatever lies outside the links is set apart where the windows may differ.

use std::collections::BTreeSet;

use rayon::prelude::*;
use swimlane_model::{Cursor, Link};

use crate::graph::{Graph, Kind, Node};
use crate::job::Job;
use crate::numbers::{Index, ns};
use crate::results::StepTime;

pub(crate) struct Periods {
    of_node: Vec<Option<Index>>,
    /// For each period, the number of its step. It is empty if there are no steps.
    pub(crate) numbers: Vec<u64>,
    pub(crate) count: usize,
    /// The periods that have lost some nodes to a stretch of unknown records.
    cut: BTreeSet<usize>,
}

/// The period of a job without steps that every rank recorded whole.
const MIDDLE: usize = 0;
/// The period that holds what is before and after it.
const EDGES: usize = 1;

impl Periods {
    pub(crate) fn new(job: &Job<'_>, graph: &Graph) -> Self {
        let numbers = job.ranks.iter().map(|rank| BTreeSet::from_iter(rank.capture.steps.keys()));
        let shared = numbers.reduce(|all, own| &all & &own).unwrap_or_default();
        let numbers = Vec::from_iter(shared.into_iter().copied());
        let windows = numbers.is_empty().then(|| windows(job, graph));
        let mut of_node = vec![None; graph.nodes.len()];
        let mut rest = of_node.as_mut_slice();
        let parts = graph.ranks.iter().filter_map(|rank| rest.split_off_mut(..rank.nodes.len()));
        Vec::from_iter(parts).into_par_iter().enumerate().for_each(|(rank, own)| match &windows {
            Some(windows) => by_window(&graph.nodes[graph.of_rank(rank)], windows[rank], own),
            None => by_step(job, graph, rank, &numbers, own),
        });
        let nodes = of_node.iter_mut().zip(&graph.nodes);
        let lost = nodes.filter(|(_, node)| !job.lost.is_empty() && job.is_lost(node.end));
        let cut = lost.filter_map(|(period, _)| Some(period.take()?.get())).collect();
        Self { of_node, count: if numbers.is_empty() { 2 } else { numbers.len() }, numbers, cut }
    }

    /// The period of `node`, if the other ranks recorded that too.
    pub(crate) fn of(&self, node: usize) -> Option<usize> {
        self.of_node[node].map(Index::get)
    }

    /// Whether a rank that lacks something in `period` did not run it, and not merely missed it.
    pub(crate) fn is_whole(&self, period: usize) -> bool {
        if self.numbers.is_empty() { period == MIDDLE } else { !self.cut.contains(&period) }
    }

    /// How long each step took: from the last task of the step before to its own last task.
    pub(crate) fn steps(&self, graph: &Graph) -> Vec<StepTime> {
        let (mut now, mut ends) = (f64::INFINITY, vec![f64::NEG_INFINITY; self.numbers.len()]);
        for (node, period) in graph.nodes.iter().zip(&self.of_node) {
            if let Some(end) =
                period.and_then(|it| ends.get_mut(it.get())).filter(|_| node.task.is_some())
            {
                (now, *end) = (now.min(node.start_of_task()), end.max(node.end));
            }
        }
        let step = |(&number, end): (&u64, f64)| {
            let (start_ns, span_ns) = (ns(now), ns((end - now).max(0.0)));
            now = now.max(end);
            StepTime { number, start_ns, span_ns, late_ranks: Vec::new() }
        };
        self.numbers.iter().zip(ends).map(step).collect()
    }
}

fn by_window(nodes: &[Node], [first, last]: [f64; 2], out: &mut [Option<Index>]) {
    for (Node { end, .. }, period) in nodes.iter().zip(out) {
        *period = Some(Index::new(if first < *end && *end <= last { MIDDLE } else { EDGES }));
    }
}

/// Gives each node of `rank` the step in which the host ran it or launched it.
fn by_step(job: &Job<'_>, graph: &Graph, rank: usize, numbers: &[u64], out: &mut [Option<Index>]) {
    let steps = &job.ranks[rank].capture.steps;
    let period = |number| numbers.binary_search(number).ok().map(Index::new);
    let starts = Vec::from_iter(steps.iter().map(|(n, it)| (job.time(rank, it.start), period(n))));
    let last_end = steps.values().last().map_or(0.0, |span| job.time(rank, span.end));
    let mut cursor = Cursor::default();
    for (node, out) in graph.of_rank(rank).zip(out) {
        let Node { task, end, .. } = graph.nodes[node];
        let begun = match task.filter(|_| !graph.ranks[rank].host.contains(&node)) {
            Some(task) => {
                let asked = job.launched(rank, task).unwrap_or(job.ranks[rank].bar(task).start);
                let asked = job.time(rank, asked);
                cursor.partition_point(&starts, |&(start, _)| start <= asked)
            }
            None if end > last_end => 0,
            None => cursor.partition_point(&starts, |&(start, _)| start < end),
        };
        *out = starts[..begun].last().and_then(|&(_, period)| period);
    }
}

/// For each rank of a job without steps, the time that the other ranks surely recorded too.
fn windows(job: &Job<'_>, graph: &Graph) -> Vec<[f64; 2]> {
    const ALL: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
    let has_everyone = |link: &Link| link.members.len() == job.ranks.len() && link.is_mutual();
    let any_has_everyone = job.links.iter().any(has_everyone);
    let mut linked = vec![[f64::INFINITY, f64::NEG_INFINITY]; job.ranks.len()];
    for link in job.links.iter().filter(|link| !any_has_everyone || has_everyone(link)) {
        for member in &link.members {
            let task = member.waits.or(member.sends).and_then(|it| graph.task(member.capture, it));
            let Some(end) = task.map(|task| graph.nodes[task.body].end) else { continue };
            let [first, last] = &mut linked[member.capture];
            (*first, *last) = (first.min(end), last.max(end));
        }
    }
    let unlinked = || graph.nodes.iter().filter(|node| node.kind == Kind::Unlinked);
    let began_apart = unlinked().any(|node| node.end < linked[node.rank()][0]);
    // The stages of a pipeline all have work left after their last calls, and not the same work.
    let ended_apart = !job.has_stages || unlinked().any(|node| node.end > linked[node.rank()][1]);
    let window = |[first, last]: [f64; 2]| match first <= last && !job.is_whole {
        true => [if began_apart { first } else { ALL[0] }, if ended_apart { last } else { ALL[1] }],
        false => ALL,
    };
    linked.into_iter().map(window).collect()
}
