//! The graph that a search runs on.

use crate::components::Components;
use crate::fixed::{Drift, FixedNs};
use crate::graph::Graph;

/// The graph, with a length for each step along a chain.
#[derive(Clone, Copy)]
pub(crate) struct WeightedGraph<'a> {
    pub(crate) graph: &'a Graph,
    /// Where each point would be if its clock did not drift.
    pub(crate) positions: &'a [FixedNs],
    pub(crate) drifts: &'a [Drift],
    /// If given, only edges inside these components count.
    pub(crate) within: Option<&'a Components>,
}

impl<'a> WeightedGraph<'a> {
    /// All of `graph`, with its own nominal times and drift limits.
    pub(crate) fn nominal(graph: &'a Graph) -> Self {
        Self { graph, positions: graph.nominal.items(), drifts: &graph.drifts, within: None }
    }

    /// Whether the edge between `clock` and `hub` counts.
    #[inline]
    pub(crate) fn uses(&self, clock: usize, hub: usize) -> bool {
        self.within.is_none_or(|components| components.joins(clock, hub))
    }
}
