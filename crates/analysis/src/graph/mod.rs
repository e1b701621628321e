//! The job as a graph: each stretch of time, and what had to be over before it could begin.
//!
//! A node has the time at which it ended, and edges from what it waited for. Its *length* is what
//! is left once those were over, so waiting is in no node. Say that an all-reduce runs from 10 to
//! 75 ms on rank 0, and that rank 1 joins it at 70 ms. Rank 0's node ends at 75, has an edge from
//! rank 1's start, and is 5 ms long. If rank 1 comes sooner in a replay, rank 0 is done sooner.

mod host;
mod host_waits;
mod links;
mod order;
mod rank_graph;
mod tasks;
mod types;

use std::ops::Range;

use rayon::prelude::*;

use self::rank_graph::RankGraph;
pub(crate) use self::types::{Edge, EdgeKind, Graph, Kind, Node};
use crate::job::Job;

impl Graph {
    pub(crate) fn new(job: &Job<'_>) -> Self {
        let of_rank = |rank| {
            let mut own = RankGraph::new(job, rank);
            host::add(&mut own);
            let placed = tasks::add(&mut own);
            host_waits::add(&mut own, placed);
            // While they are cached. Settling then has only the links' edges to sort in.
            own.graph.edges.sort_by_key(|edge| edge.to);
            own
        };
        let (mut graph, mut built) = (Self::default(), Vec::<RankGraph<'_>>::new());
        // A few ranks are built while the last few are appended, so that their memory is used again.
        let ranks = Vec::from_iter(0..job.ranks.len());
        for few in ranks.chunks(rayon::current_num_threads()).chain([&[][..]]) {
            let append = || built.into_iter().for_each(|own| own.append_to(&mut graph));
            built = rayon::join(append, || few.par_iter().copied().map(of_rank).collect()).1;
        }
        links::add(job, &mut graph);
        graph.settle();
        if !job.lost.is_empty() {
            graph.mark_lost_gaps(job);
        }
        graph
    }

    /// A gap that holds lost records is not idle time.
    fn mark_lost_gaps(&mut self, job: &Job<'_>) {
        for node in self.nodes.iter_mut().filter(|node| node.kind == Kind::Gap) {
            let is_own = || !job.ranks[node.rank()].capture.unrecorded.is_empty();
            if job.is_lost(node.end - node.length / 2.0) && is_own() {
                node.kind = Kind::Unlinked;
            }
        }
    }

    /// The nodes of `rank`.
    pub(crate) fn of_rank(&self, rank: usize) -> Range<usize> {
        self.ranks[rank].nodes.clone()
    }

    /// The kernel, operator or frame of a node. A gap is called after the task that follows it, and
    /// work after its operator, whichever frame did it.
    pub(crate) fn name<'a>(&self, job: &Job<'a>, node: usize) -> &'a str {
        let Node { kind, task, event, .. } = self.nodes[node];
        let rank = self.nodes[node].rank();
        let capture = job.ranks[rank].capture;
        let operator = || self.ranks[rank].operator(event.filter(|_| kind == Kind::Work), capture);
        let name = operator().or(event).map(|event| capture.host_events[event].name);
        &capture.strings[name.or(task.map(|task| capture.tasks[task].name)).unwrap_or_default()]
    }
}
