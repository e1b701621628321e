//! Finds statements that cannot all hold, and cuts them down to a few that a person can read.
//!
//! For example, one link says that B's reading 0 came after A's reading 100, and another that A's
//! reading 150 came after B's reading 80. Then 80 passed on B while at most 50 passed on A. Unless
//! drift can explain the other 30, the two links form a cycle of negative length.

use itertools::Itertools;

use crate::fixed::{FixedNs, width_ns};
use crate::graph::Graph;
use crate::paths::{Leg, WeightedGraph};
use crate::side::Side;
use crate::statement::{Clock, ClockId, Statement};

/// Shortening solves once for each statement, so it is kept for cycles that someone might read.
const MAX_TO_SHORTEN: usize = 64;

/// A cycle of statements by which some instant would have come before itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contradiction<L> {
    /// The statements, in the order in which they lead from earlier to later.
    pub labels: Vec<L>,
    /// The clocks that the cycle passes through, each once, in the same order.
    pub clocks: Vec<ClockId>,
    /// By how much the cycle fails, even with every clock at the limit of its drift.
    pub by_ns: u64,
}

impl<L> Contradiction<L> {
    pub(crate) fn relabel<M>(self, label: impl FnMut(L) -> M) -> Contradiction<M> {
        let Self { labels, clocks, by_ns } = self;
        Contradiction { labels: labels.into_iter().map(label).collect(), clocks, by_ns }
    }
}

/// A contradiction, if there is any, labelled with the indices of its statements.
pub(crate) fn find(graph: &Graph) -> Option<Contradiction<usize>> {
    let mut cycle = WeightedGraph::nominal(graph).negative_cycle()?;
    let first = (0..cycle.len()).min_by_key(|&leg| cycle[leg].hub)?;
    cycle.rotate_left(first);

    let (positions, drifts) = (graph.nominal.items(), &graph.drifts);
    let length =
        |leg: &Leg| Side::Latest.step(drifts[leg.clock], positions[leg.from], positions[leg.to]);
    let statements = cycle.iter().map(|leg| graph.hubs[leg.hub].statement);
    // A leg lies on the later side of its hub, so the last one is where the first hub starts.
    let clocks = cycle.last().into_iter().chain(&cycle).map(|leg| leg.clock);
    Some(Contradiction {
        labels: statements.unique().collect(),
        clocks: clocks.unique().map(ClockId).collect(),
        by_ns: width_ns(-cycle.iter().map(length).sum::<FixedNs>()),
    })
}

/// Drops statements for as long as the rest still contradict each other.
pub(crate) fn shorten(
    clocks: &[Clock],
    statements: &[&Statement],
    mut found: Contradiction<usize>,
) -> Contradiction<usize> {
    if found.labels.len() > MAX_TO_SHORTEN {
        return found;
    }
    for dropped in found.labels.clone() {
        let kept = found.labels.iter().copied().filter(|&it| it != dropped).sorted().collect_vec();
        let fewer: Vec<_> = kept.iter().map(|&statement| statements[statement]).collect();
        if kept.len() < found.labels.len()
            && let Some(shorter) = find(&Graph::new(clocks, &fewer))
        {
            found = shorter.relabel(|statement| kept[statement]);
        }
    }
    found
}
