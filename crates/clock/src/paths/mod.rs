//! Shortest paths: how limits on some points limit all the others.
//!
//! For example, A's reading 100 is known to be at true time 100 at the latest, and a statement says
//! that B's reading 40 came no later than it. Then B's reading 40 is at 100 at the latest, and its
//! reading 1,040 at 1,100 plus the drift over 1,000. Times that break no statement and no drift
//! limit are called *legal*. Where there are none, a search gives `None`.

mod hubs;
mod limit;
mod search;

use hubs::Cycle;
pub(crate) use hubs::Leg;
pub(crate) use limit::PointLimit;
use search::{Propagation, Search};

use crate::components::Components;
use crate::fixed::{Drift, FixedNs, UNBOUNDED};
use crate::graph::Graph;
use crate::side::Side;

/// A limit for each point, [signed](Side::signed), or [`UNBOUNDED`].
pub(crate) type Limits = Vec<FixedNs>;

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

    /// The limits that follow if the `known` clocks are at their positions.
    pub(crate) fn limits_from(
        &self,
        side: Side,
        known: impl Iterator<Item = usize> + Clone,
    ) -> Option<Limits> {
        let search = self.search_from(side, known.clone());
        let mut limits = vec![UNBOUNDED; self.positions.len()];
        for point in known.flat_map(|clock| self.graph.points(clock)) {
            limits[point] = side.signed(self.positions[point]);
        }
        self.lowered(side, limits, search)
    }

    /// For each clock, the point limits that its hubs put on it if the `known` ones are at their positions.
    pub(crate) fn point_limits_from(
        &self,
        side: Side,
        known: &[usize],
    ) -> Option<Vec<Vec<PointLimit>>> {
        let search = self.search_from(side, known.iter().copied());
        let entries = search.run(Propagation::Unlimited).ok()?.into_iter();
        Some(entries.map(|list| list.iter().map(|entry| entry.point_limit).collect()).collect())
    }

    /// The limits that follow if `hub` is at time zero.
    pub(crate) fn limits_from_hub(&self, side: Side, hub: usize) -> Option<Limits> {
        let mut search = Search::new(*self, side);
        search.hubs.seed(hub, 0);
        self.lowered(side, vec![UNBOUNDED; self.positions.len()], search)
    }

    /// The legal times that are nearest to `times` without passing them toward `side`.
    pub(crate) fn tighten(&self, side: Side, times: &[FixedNs]) -> Option<Limits> {
        let mut limits: Limits = times.iter().map(|&time| side.signed(time)).collect();
        let mut search = Search::new(*self, side);
        for clock in self.graph.clocks() {
            let mut pass = |from: usize, to: usize| {
                let step = side.step(self.drifts[clock], self.positions[from], self.positions[to]);
                limits[to] = limits[to].min(limits[from] + step);
            };
            let points = self.graph.points(clock);
            let later = points.start + 1..points.end;
            later.clone().for_each(|point| pass(point - 1, point));
            later.rev().for_each(|point| pass(point, point - 1));
            search.seed(clock, |point| limits[point]);
        }
        self.lowered(side, limits, search)
    }

    /// Whether there are any legal times.
    pub(crate) fn is_feasible(&self) -> bool {
        self.search_from(Side::Latest, self.graph.clocks()).run(Propagation::Unlimited).is_ok()
    }

    /// A short cycle of negative length, if there is any.
    pub(crate) fn negative_cycle(&self) -> Option<Cycle> {
        if self.is_feasible() {
            return None;
        }
        self.search_from(Side::Latest, self.graph.clocks()).run(Propagation::OneHub).err()
    }

    fn search_from(&self, side: Side, known: impl Iterator<Item = usize>) -> Search<'_> {
        let mut search = Search::new(*self, side);
        known.for_each(|clock| search.seed(clock, |point| side.signed(self.positions[point])));
        search
    }

    /// `limits`, tightened by what `search` finds.
    fn lowered(&self, side: Side, mut limits: Limits, search: Search<'_>) -> Option<Limits> {
        for (clock, entries) in search.run(Propagation::Unlimited).ok()?.iter().enumerate() {
            for (entry, points) in limit::reaches(entries, self.graph.points(clock)) {
                for (limit, &at) in limits[points.clone()].iter_mut().zip(&self.positions[points]) {
                    *limit = entry.point_limit.limit_at(side, self.drifts[clock], at).min(*limit);
                }
            }
        }
        Some(limits)
    }
}
