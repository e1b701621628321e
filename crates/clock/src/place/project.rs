//! Moves a draft to legal times nearby.
//!
//! The latest legal times at or before the draft, and the earliest at or after it, take one search
//! each. Legal times are a convex set, so the mean of the two is legal too, and it shares out the
//! correction. If a send is at 110 and its receive ends at 100, one search moves the send back to
//! 100 and the other moves the receive on to 110. Their mean puts both at 105.

use std::iter::zip;

use super::draft::Draft;
use crate::components::Components;
use crate::fixed::{Drift, FixedNs, finite};
use crate::parallel::both;
use crate::paths::{Limits, WeightedGraph};
use crate::side::Side;

impl Draft<'_> {
    /// Makes every statement hold, by shifting whole clocks if that is enough.
    pub(super) fn project(&mut self, within: Option<&Components>) {
        if self.project_rigidly(within) {
            return;
        }
        let with_drift = WeightedGraph { within, ..WeightedGraph::nominal(self.graph) };
        // This cannot fail: the graph was solved, and the fixed clocks were checked.
        if let Some(times) = self.projection(with_drift) {
            self.times = times;
        }
    }

    /// Makes every statement hold without changing any clock's shape, if that can be done.
    pub(super) fn project_rigidly(&mut self, within: Option<&Components>) -> bool {
        let drifts = &vec![Drift::NONE; self.graph.chains.len()];
        let weighted = WeightedGraph { graph: self.graph, positions: &self.times, drifts, within };
        if self.holds(weighted) {
            return true;
        }
        // In a long job this mostly fails, and the check costs far less than the attempt.
        let times = weighted.is_feasible().then(|| self.projection(weighted)).flatten();
        times.map(|times| self.times = times).is_some()
    }

    /// Whether every statement can hold with the fixed clocks at their nominal times.
    pub(super) fn can_keep_fixed(&self) -> bool {
        self.limits_from_fixed(WeightedGraph::nominal(self.graph), Side::Latest).is_some()
    }

    fn holds(&self, weighted: WeightedGraph) -> bool {
        (0..self.graph.hubs.len()).all(|hub| {
            let [starts, ends] = [&self.graph.starts, &self.graph.ends].map(|edges| {
                let members = edges.of_hub[hub].iter().filter(move |m| weighted.uses(m.clock, hub));
                members.map(|member| self.times[member.point])
            });
            starts.max().zip(ends.min()).is_none_or(|(start, end)| start <= end)
        })
    }

    fn projection(&self, weighted: WeightedGraph) -> Option<Vec<FixedNs>> {
        // Times within the limits that the fixed clocks set cannot push those clocks.
        let mut times = self.times.clone();
        let is_tied =
            |clock| weighted.within.is_none_or(|components| components.peers(clock).len() > 1);
        if self.graph.clocks().any(|clock| self.is_fixed[clock] && is_tied(clock)) {
            let limits =
                both(Side::BOTH, times.len(), |side| self.limits_from_fixed(weighted, side));
            for (side, limits) in zip(Side::BOTH, limits) {
                for (time, limit) in zip(&mut times, limits?) {
                    *time = side.signed(side.signed(*time).min(limit));
                }
            }
        }
        let [before, after] = both(Side::BOTH, times.len(), |side| weighted.tighten(side, &times));
        // Rounding every mean the same way keeps each difference within its limit.
        for (time, (before, after)) in zip(&mut times, zip(before?, after?)) {
            *time = (before + Side::Earliest.signed(after)) >> 1;
        }
        Some(times)
    }

    /// `None` if the fixed clocks cannot all stay where they are.
    fn limits_from_fixed(&self, weighted: WeightedGraph, side: Side) -> Option<Limits> {
        let fixed = self.graph.clocks().filter(|&clock| self.is_fixed[clock]);
        let limits = weighted.limits_from(side, fixed.clone())?;
        let mut points = fixed.flat_map(|clock| self.graph.points(clock));
        points.all(|point| limits[point] == side.signed(self.times[point])).then_some(limits)
    }

    /// Shifts each of the `is_unplaced` clocks to the middle of what the others in its component allow.
    pub(super) fn centre(&mut self, components: &Components, is_unplaced: &[bool]) {
        let (graph, drifts) = (self.graph, &self.graph.drifts);
        let weighted =
            WeightedGraph { graph, positions: &self.times, drifts, within: Some(components) };
        let placed = graph.clocks().filter(|&clock| !is_unplaced[clock]);
        let limits = Side::BOTH.map(|side| weighted.limits_from(side, placed.clone()));
        let [Some(latest), Some(earliest)] = limits else { return };
        for clock in graph.clocks().filter(|&clock| is_unplaced[clock]) {
            let room = |side: Side, limits: &Limits| {
                let room = graph.points(clock).map(|p| limits[p] - side.signed(self.times[p]));
                room.min().and_then(finite)
            };
            let (later, earlier) = (room(Side::Latest, &latest), room(Side::Earliest, &earliest));
            if let Some((later, earlier)) = later.zip(earlier) {
                self.shift(clock, later.midpoint(-earlier));
            }
        }
    }
}
