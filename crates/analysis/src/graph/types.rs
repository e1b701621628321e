//! What the graph is made of. Times are those of [`Job::time`].

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::FxBuildHasher;
use swimlane_clock::Ticks;
use swimlane_model::{Capture, HostEventId, HostEventKind, Sym, TaskId};

use crate::job::Job;
use crate::thresholds::MAX_STEPS;

/// A stretch of one rank's own time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) rank: usize,
    pub(crate) end: f64,
    /// From when the last of its edges let it go until its end.
    pub(crate) length: f64,
    /// A hash of its name and its callers' names. It is equal at the same place on every rank.
    pub(crate) place: u64,
    pub(crate) task: Option<TaskId>,
    pub(crate) event: Option<HostEventId>,
}

impl Node {
    /// When its task started, if this node shows that, and otherwise a later time.
    pub(crate) fn start_of_task(&self) -> f64 {
        if self.kind == Kind::Work { self.end - self.length } else { self.end }
    }
}

/// What the time of a [`Node`] was spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// From the first rank's start to this one's.
    Start,
    /// A kernel, or an operator of a job that has no device.
    Work,
    /// From when a task could have started until it did.
    Gap,
    /// Anything else that the host did.
    Host,
    /// What is left of the host's wait for the device once that is done.
    Synchronize,
    /// A linked call, from when all whom it needs had come.
    Transfer,
    /// A call with no link, or lost records, so that nothing says how much of it is waiting.
    Unlinked,
    /// The instant at which the last member of a link had come.
    Hub,
}

/// That `to` could not begin before `from` let it go.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) kind: EdgeKind,
    pub(crate) from: usize,
    pub(crate) to: usize,
    /// When that was. It is the end of `from`, or earlier if `to` needed only a part of it.
    pub(crate) at: f64,
}

/// Why an [`Edge`] is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EdgeKind {
    /// The task graph, a launch, a sync record, or the order on a stream or thread says so.
    Recorded,
    /// `to` ran on a core that `from` had been using.
    Core,
    /// A link says so.
    Link,
    /// `to` was idle until `from` ended on the same rank.
    Guessed,
    /// `to` was idle until the same place in the program was reached on another rank.
    Unrecorded,
}

/// The nodes of one task.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TaskNodes {
    /// The one that ends as the task starts.
    pub(crate) start: usize,
    /// The one in which it works or waits.
    pub(crate) body: usize,
}

/// Where one rank is in the graph.
#[derive(Debug, Default)]
pub(crate) struct RankNodes {
    /// All its nodes. The first is its [`Kind::Start`].
    pub(crate) nodes: Range<usize>,
    /// Those of its host, in time order.
    pub(crate) host: Range<usize>,
    pub(crate) tasks: Vec<Option<TaskNodes>>,
    /// For each host event, the innermost one that it lies in.
    pub(crate) callers: Vec<Option<HostEventId>>,
}

impl RankNodes {
    /// The innermost operator that is `event` or has it inside.
    pub(super) fn operator(
        &self,
        event: Option<HostEventId>,
        capture: &Capture,
    ) -> Option<HostEventId> {
        let outward = std::iter::successors(event, |event| self.callers[event.index()]);
        outward.take(MAX_STEPS).find(|&it| capture.host_events[it].kind == HostEventKind::Operator)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    pub(crate) nodes: Vec<Node>,
    /// Sorted by `to`, once the graph is settled.
    pub(crate) edges: Vec<Edge>,
    pub(super) first_edges: Vec<usize>,
    /// Every node, after all that it has edges from.
    pub(crate) order: Vec<usize>,
    pub(crate) ranks: Vec<RankNodes>,
}

impl Graph {
    pub(crate) fn edges_to(&self, node: usize) -> &[Edge] {
        &self.edges[self.first_edges[node]..self.first_edges[node + 1]]
    }

    pub(crate) fn task(&self, rank: usize, task: TaskId) -> Option<TaskNodes> {
        self.ranks[rank].tasks[task.index()]
    }

    pub(super) fn push(&mut self, kind: Kind, rank: usize, end: f64) -> usize {
        let node = Node { kind, rank, end, length: 0.0, place: 0, task: None, event: None };
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Makes `to` follow the end of `from`.
    pub(crate) fn connect(&mut self, kind: EdgeKind, from: usize, to: usize) {
        self.connect_at(kind, from, to, f64::INFINITY);
    }

    /// Makes `to` follow the part of `from` that was over `at` that time.
    pub(super) fn connect_at(&mut self, kind: EdgeKind, from: usize, to: usize, at: f64) {
        let at = at.min(self.nodes[from].end).min(self.nodes[to].end);
        self.edges.push(Edge { kind, from, to, at });
    }
}

/// One rank's part of the graph, while it is being built.
pub(super) struct RankGraph<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) rank: usize,
    pub(super) capture: &'a Capture,
    pub(super) graph: Graph,
    pub(super) own: RankNodes,
    /// When the rank's recording begins.
    pub(super) origin: Ticks,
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
        graph.push(Kind::Start, rank, origin.map_or(0.0, |origin| job.time(rank, origin)));
        let own = RankNodes { tasks: vec![None; capture.tasks.len()], ..RankNodes::default() };
        Self { job, rank, capture, graph, own, origin: origin.unwrap_or_default() }
    }

    pub(super) fn time(&self, ticks: Ticks) -> f64 {
        self.job.time(self.rank, ticks)
    }

    /// The [`Node::place`] of `name` within `context`.
    pub(super) fn place(&self, name: Sym, context: impl Hash) -> u64 {
        FxBuildHasher.hash_one((&self.capture.strings[name], context))
    }

    /// The first node of the host that ends at `time` or after it.
    pub(super) fn host_at(&self, time: f64) -> Option<usize> {
        let host = &self.own.host;
        let earlier = self.graph.nodes[host.clone()].partition_point(|node| node.end < time);
        Some(host.start + earlier).filter(|node| host.contains(node))
    }

    pub(super) fn append_to(self, whole: &mut Graph) {
        let (base, Self { graph, mut own, .. }) = (whole.nodes.len(), self);
        let moved = |edge: Edge| Edge { from: base + edge.from, to: base + edge.to, ..edge };
        if base == 0 {
            // A lone rank can be very large, and needs no copy.
            *whole = graph;
        } else {
            whole.edges.extend(graph.edges.into_iter().map(moved));
            whole.nodes.extend(graph.nodes);
        }
        for task in own.tasks.iter_mut().flatten() {
            *task = TaskNodes { start: base + task.start, body: base + task.body };
        }
        let host = base + own.host.start..base + own.host.end;
        whole.ranks.push(RankNodes { nodes: base..whole.nodes.len(), host, ..own });
    }
}
