//! What the graph is made of. Times are those of [`Job::time`](crate::job::Job::time).

use std::ops::Range;

use swimlane_clock::Span;
use swimlane_model::{Capture, HostEventId, HostEventKind, TaskId};

use crate::numbers::{Index, earlier, later};
use crate::thresholds::MAX_STEPS;

/// A stretch of one rank's own time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    /// Whether it has a recorded edge from the node before it. Most do, so those are not stored.
    pub(super) follows_previous: bool,
    pub(super) rank: Index,
    pub(crate) end: f64,
    /// From when the last of its edges let it go until its end.
    pub(crate) length: f64,
    pub(crate) task: Option<TaskId>,
    pub(crate) event: Option<HostEventId>,
}

impl Node {
    pub(crate) fn rank(&self) -> usize {
        self.rank.get()
    }

    /// The same node, had it ended at `end` after `length`.
    pub(crate) fn moved(&self, end: f64, length: f64) -> Self {
        Self { end, length, ..*self }
    }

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

/// An [`Edge`] as it is kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct StoredEdge {
    pub(super) kind: EdgeKind,
    pub(super) from: Index,
    pub(super) to: Index,
    pub(super) at: f64,
}

impl StoredEdge {
    pub(super) fn get(&self) -> Edge {
        Edge { kind: self.kind, from: self.from.get(), to: self.to.get(), at: self.at }
    }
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
    /// For each task, its start and its body, counted from the rank's first node.
    pub(super) tasks: Vec<Option<[Index; 2]>>,
    /// The stretches of its operators in which they only waited for a worker thread.
    pub(crate) blocked: Vec<Span>,
    /// For each host event, the innermost one that it lies in.
    pub(crate) callers: Vec<Option<HostEventId>>,
}

impl RankNodes {
    pub(super) fn task(&self, task: TaskId) -> Option<TaskNodes> {
        let [start, body] = self.tasks[task.index()]?.map(|node| self.nodes.start + node.get());
        Some(TaskNodes { start, body })
    }

    pub(super) fn set_task(&mut self, task: TaskId, TaskNodes { start, body }: TaskNodes) {
        self.tasks[task.index()] = Some([start, body].map(Index::new));
    }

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
    /// For each node of a rank, unless that is the only one and so has nobody to be compared with.
    pub(super) places: Vec<u64>,
    /// Sorted by `to`, once the graph is settled.
    pub(super) edges: Vec<StoredEdge>,
    pub(super) first_edges: Vec<u32>,
    /// Every node, after all that it has edges from.
    pub(crate) order: Vec<Index>,
    pub(crate) ranks: Vec<RankNodes>,
}

impl Graph {
    pub(crate) fn edges_to(&self, to: usize) -> impl Iterator<Item = Edge> {
        self.edge_from_previous(to).into_iter().chain(self.stored_edges(to))
    }

    /// The latest of the times that `when` gives for the edges to a node, or `otherwise` if that
    /// is later. A replay spends its time here.
    #[inline(always)]
    pub(crate) fn latest(&self, to: usize, otherwise: f64, when: impl Fn(Edge) -> f64) -> f64 {
        let mut latest =
            self.edge_from_previous(to).map_or(otherwise, |it| later(otherwise, when(it)));
        for edge in self.stored_edges(to) {
            latest = later(latest, when(edge));
        }
        latest
    }

    #[inline(always)]
    fn edge_from_previous(&self, to: usize) -> Option<Edge> {
        self.nodes[to].follows_previous.then(|| {
            let at = earlier(self.nodes[to - 1].end, self.nodes[to].end);
            Edge { kind: EdgeKind::Recorded, from: to - 1, to, at }
        })
    }

    #[inline(always)]
    fn stored_edges(&self, to: usize) -> impl Iterator<Item = Edge> {
        let own = self.first_edges[to] as usize..self.first_edges[to + 1] as usize;
        self.edges[own].iter().map(StoredEdge::get)
    }

    /// A hash of a node's name and its callers' names. It is equal at the same place in the program
    /// on every rank.
    pub(crate) fn place(&self, node: usize) -> u64 {
        self.places.get(node).copied().unwrap_or(0)
    }

    pub(crate) fn has_edges(&self, kind: EdgeKind) -> bool {
        self.edges.iter().any(|edge| edge.kind == kind)
    }

    pub(crate) fn task(&self, rank: usize, task: TaskId) -> Option<TaskNodes> {
        self.ranks[rank].task(task)
    }

    /// Adds a node that has no edges yet.
    pub(super) fn push(&mut self, kind: Kind, rank: usize, end: f64) -> &mut Node {
        let (rank, task, event, last) = (Index::new(rank), None, None, self.nodes.len());
        let follows_previous = false;
        self.nodes.push(Node { kind, follows_previous, rank, end, length: 0.0, task, event });
        &mut self.nodes[last]
    }

    /// Makes `to` follow the end of `from`.
    pub(crate) fn connect(&mut self, kind: EdgeKind, from: usize, to: usize) {
        self.connect_at(kind, from, to, f64::INFINITY);
    }

    /// Makes `to` follow the part of `from` that was over `at` that time.
    pub(crate) fn connect_at(&mut self, kind: EdgeKind, from: usize, to: usize, at: f64) {
        let at = at.min(self.nodes[from].end).min(self.nodes[to].end);
        self.edges.push(StoredEdge { kind, from: Index::new(from), to: Index::new(to), at });
    }
}
