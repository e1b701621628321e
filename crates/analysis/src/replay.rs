//! Running the job again, with some of its nodes at other lengths.

use rustc_hash::FxHashMap;

use crate::graph::{Edge, Graph, Kind, Node};
use crate::job::Job;
use crate::numbers::{earlier, later, most};
use crate::pace::Pace;

pub(crate) struct Replay<'a> {
    pub(crate) job: &'a Job<'a>,
    pub(crate) graph: &'a Graph,
    pub(crate) pace: &'a Pace<'a>,
    /// The job's length as it was recorded.
    pub(crate) recorded: f64,
    /// For each rank, the node in which its last step ends.
    finishes: Vec<usize>,
    /// For each rank, the part of its late start that it carried over from before the recording.
    pub(crate) carried: Vec<f64>,
}

impl<'a> Replay<'a> {
    /// A profiler's window is cut from a longer job. A rank that ends the last step late began the
    /// first one late for the same reason, which is no launch skew. Nor is a pipeline's stagger.
    pub(crate) fn new(job: &'a Job<'a>, graph: &'a Graph, pace: &'a Pace<'a>) -> Self {
        let finish = |rank: usize| {
            let in_steps = graph.of_rank(rank).filter(|&it| pace.periods.of(it).is_some());
            let last = in_steps.max_by(|&a, &b| graph.nodes[a].end.total_cmp(&graph.nodes[b].end));
            last.unwrap_or(graph.of_rank(rank).start)
        };
        let (finishes, recorded) = rayon::join(
            || Vec::from_iter((0..job.ranks.len()).map(finish)),
            || graph.nodes.iter().fold(Extent::EMPTY, Extent::with).length(),
        );
        let is_window = !pace.periods.numbers.is_empty() || job.has_stages || !job.is_whole;
        let at_finish = lags(&finishes, |node| graph.nodes[node].end);
        let at_start = |rank: usize| graph.nodes[graph.of_rank(rank).start].length;
        // The replicas of a stage share its stagger, so the first of them shows how large that is.
        let (stages, mut first_in_stage) = (&job.stages, FxHashMap::<_, [f64; 2]>::default());
        for (rank, stage) in stages.iter().enumerate() {
            let [start, finish] = first_in_stage.entry(stage).or_insert([f64::INFINITY; 2]);
            (*start, *finish) = (start.min(at_start(rank)), finish.min(at_finish[rank]));
        }
        let carried = stages.iter().enumerate().map(|(rank, stage)| {
            let [start, finish] = first_in_stage[stage];
            let explained = at_finish[rank] - (finish - start).max(0.0);
            if is_window { at_start(rank).min(explained) } else { 0.0 }
        });
        Self { job, graph, pace, recorded, carried: carried.collect(), finishes }
    }

    /// How much later than the first rank `rank` was launched.
    pub(crate) fn launch_lag(&self, rank: usize) -> f64 {
        self.graph.nodes[self.graph.of_rank(rank).start].length - self.carried[rank]
    }

    pub(crate) fn usual(&self, id: usize) -> f64 {
        self.pace.usual(id, &self.graph.nodes[id])
    }

    /// How much longer than usual `node` took. A late start counts as far as it is launch skew.
    #[inline(always)]
    pub(crate) fn excess(&self, id: usize) -> f64 {
        let node = &self.graph.nodes[id];
        match node.kind {
            Kind::Start => self.launch_lag(node.rank()),
            _ => node.length - self.pace.usual(id, node),
        }
    }

    /// The part of its length that `node` has from an uneven share. Its usual length allows for it.
    pub(crate) fn surplus(&self, id: usize) -> f64 {
        self.pace.surplus.get(id).copied().unwrap_or(0.0)
    }

    /// How much longer `node` took than it would in a balanced job.
    pub(crate) fn imbalance(&self, id: usize) -> f64 {
        self.excess(id) + self.surplus(id)
    }

    /// The job's length if `saved` came off each node.
    pub(crate) fn length(&self, saved: impl Fn(usize, &Node) -> f64) -> f64 {
        let (ends, length) = self.run(|_| true, &saved);
        // A rank would carry in no more than it still lags by at the finish.
        let before = lags(&self.finishes, |node| self.graph.nodes[node].end);
        let after = lags(&self.finishes, |node| ends[node]);
        let sooner = (before.iter().zip(after).zip(&self.carried))
            .map(|((before, after), &carried)| (before.min(carried) - after).max(0.0));
        let sooner = Vec::from_iter(sooner);
        if most(sooner.iter().copied()) < self.job.length / 1000.0 {
            return length;
        }
        let at_start =
            |node: &Node| if node.kind == Kind::Start { sooner[node.rank()] } else { 0.0 };
        self.run(|_| true, |id, node| saved(id, node) + at_start(node)).1
    }

    /// The job's length if, besides, only the edges that `holds` accepts held anything up.
    pub(crate) fn length_with_edges(
        &self,
        holds: impl Fn(&Edge) -> bool,
        saved: impl Fn(usize, &Node) -> f64,
    ) -> f64 {
        self.run(holds, saved).1
    }

    /// One longest-path pass: when each node ends, and the time from the first task to the last.
    fn run(
        &self,
        holds: impl Fn(&Edge) -> bool,
        saved: impl Fn(usize, &Node) -> f64,
    ) -> (Vec<f64>, f64) {
        let nodes = &self.graph.nodes;
        let (mut ends, mut extent) = (vec![0.0; nodes.len()], Extent::EMPTY);
        for id in self.graph.order.iter().map(|id| id.get()) {
            let let_go = |edge: Edge| match holds(&edge) {
                true => ends[edge.from] - (nodes[edge.from].end - edge.at),
                false => 0.0,
            };
            let length = later(nodes[id].length - saved(id, &nodes[id]), 0.0);
            ends[id] = self.graph.latest(id, 0.0, let_go) + length;
            extent = extent.with(&nodes[id].moved(ends[id], length));
        }
        (ends, extent.length())
    }
}

/// From the first task's start to the last one's end.
struct Extent(f64, f64);

impl Extent {
    const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);

    fn with(self, node: &Node) -> Self {
        match node.task {
            Some(_) => Self(earlier(self.0, node.start_of_task()), later(self.1, node.end)),
            None => self,
        }
    }

    fn length(self) -> f64 {
        (self.1 - self.0).max(0.0)
    }
}

/// How much later than the first of them each of `nodes` ends.
fn lags(nodes: &[usize], end: impl Fn(usize) -> f64) -> Vec<f64> {
    let first = nodes.iter().map(|&node| end(node)).fold(f64::INFINITY, f64::min);
    nodes.iter().map(|&node| end(node) - first).collect()
}
