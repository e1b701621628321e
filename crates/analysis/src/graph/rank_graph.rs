//! One rank's part of the graph, which is built alone and then appended to the whole.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use swimlane_clock::Ticks;
use swimlane_model::{Capture, Cursor, Sym};

use super::types::{Graph, Kind, Node, RankNodes, StoredEdge};
use crate::job::Job;
use crate::numbers::Index;

pub(super) struct RankGraph<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) rank: usize,
    pub(super) capture: &'a Capture,
    pub(super) graph: Graph,
    pub(super) own: RankNodes,
    /// When each node ends on the rank's own clock, for its start and its host's nodes.
    pub(super) host_ends: Vec<Ticks>,
    /// By symbol. Unlike the symbols, these are equal on all ranks.
    name_hashes: Vec<u64>,
}

impl<'a> RankGraph<'a> {
    /// The index of the rank's [`Kind::Start`].
    pub(super) const START: usize = 0;

    pub(super) fn new(job: &'a Job<'a>, rank: usize) -> Self {
        let capture = job.ranks[rank].capture;
        let first_event = capture.host_events.first().map(|event| event.span);
        let spans =
            capture.steps.values().copied().chain(first_event).chain(job.ranks[rank].span());
        let origin = spans.map(|span| span.start).min();
        let mut graph = Graph::default();
        graph.nodes.reserve(2 * (capture.tasks.len() + capture.host_events.len()));
        let own = RankNodes { tasks: vec![None; capture.tasks.len()], ..RankNodes::default() };
        let name_hashes = capture.strings.iter().map(|name| FxBuildHasher.hash_one(name)).collect();
        let start = origin.map_or(0.0, |origin| job.time(rank, origin));
        let host_ends = vec![origin.unwrap_or_default()];
        let mut new = Self { job, rank, capture, graph, own, host_ends, name_hashes };
        new.push(Kind::Start, start, 0);
        new
    }

    /// Adds a node that has no edges yet.
    pub(super) fn push(&mut self, kind: Kind, end: f64, place: u64) -> &mut Node {
        if self.job.ranks.len() > 1 {
            self.graph.places.push(place);
        }
        self.graph.push(kind, self.rank, end)
    }

    pub(super) fn time(&self, ticks: Ticks) -> f64 {
        self.job.time(self.rank, ticks)
    }

    /// The [`Graph::place`] of `name` within `callers`.
    pub(super) fn place(&self, name: Sym, callers: [Option<Sym>; 2]) -> u64 {
        let hash = |name: Sym| self.name_hashes[name.index()];
        FxBuildHasher.hash_one((hash(name), callers.map(|it| it.map(hash))))
    }

    /// The first node of the host that ends at `time` or after it.
    pub(super) fn host_at(&self, time: f64, cursor: &mut Cursor) -> Option<usize> {
        let host = &self.own.host;
        let earlier = cursor.partition_point(&self.graph.nodes[host.clone()], |it| it.end < time);
        Some(host.start + earlier).filter(|node| host.contains(node))
    }

    pub(super) fn append_to(self, whole: &mut Graph) {
        let (base, Self { graph, own, .. }) = (whole.nodes.len(), self);
        let shifted = |node: Index| Index::new(base + node.get());
        let moved =
            |it: StoredEdge| StoredEdge { from: shifted(it.from), to: shifted(it.to), ..it };
        if base == 0 {
            // A lone rank can be very large, and needs no copy.
            *whole = graph;
        } else {
            whole.edges.extend(graph.edges.into_iter().map(moved));
            whole.nodes.extend(graph.nodes);
            whole.places.extend(graph.places);
        }
        let host = base + own.host.start..base + own.host.end;
        whole.ranks.push(RankNodes { nodes: base..whole.nodes.len(), host, ..own });
    }
}
