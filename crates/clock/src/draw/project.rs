//! Moving a sketch to legal times nearby.
//!
//! The latest legal times at or before the sketch, and the earliest at or after it, are one search
//! each. Legal times are a convex set, so their mean is legal too, and shares out the correction.

use std::iter::zip;

use super::Sketch;
use crate::fine::{Drift, Fine, finite};
use crate::groups::Groups;
use crate::parallel::both;
use crate::paths::{Limits, Network, Side};

impl Sketch<'_> {
    /// Makes every statement hold, by shifting whole clocks if that is enough.
    pub(super) fn project(&mut self, within: Option<&Groups>) {
        if !self.project_rigidly(within) {
            self.project_with_drift(within);
        }
    }

    /// Makes every statement hold without changing any clock's shape, if that can be done.
    pub(super) fn project_rigidly(&mut self, within: Option<&Groups>) -> bool {
        let drifts = &vec![Drift::NONE; self.graph.chains.len()];
        let network = Network { graph: self.graph, positions: &self.times, drifts, within };
        if self.holds(network) {
            return true;
        }
        // In a long job this mostly fails, and the check costs far less than the attempt.
        let times = network.is_feasible().then(|| self.projection(network)).flatten();
        times.map(|times| self.times = times).is_some()
    }

    fn project_with_drift(&mut self, within: Option<&Groups>) {
        let (positions, drifts) = (self.graph.nominal.items(), &self.graph.drifts());
        // This cannot fail: the graph was solved, and the fixed clocks were checked.
        if let Some(times) =
            self.projection(Network { graph: self.graph, positions, drifts, within })
        {
            self.times = times;
        }
    }

    /// Whether every statement can hold with the fixed clocks at their nominal times.
    pub(super) fn can_keep_fixed(&self) -> bool {
        let (positions, drifts) = (self.graph.nominal.items(), &self.graph.drifts());
        let network = Network { graph: self.graph, positions, drifts, within: None };
        self.limits_from_fixed(network, Side::Latest).is_some()
    }

    fn holds(&self, network: Network) -> bool {
        (0..self.graph.hubs.len()).all(|hub| {
            let [starts, ends] = [&self.graph.starts, &self.graph.ends].map(|edges| {
                let members = edges.of_hub[hub].iter().filter(move |m| network.uses(m.clock, hub));
                members.map(|member| self.times[member.point])
            });
            starts.max().zip(ends.min()).is_none_or(|(start, end)| start <= end)
        })
    }

    fn projection(&self, network: Network) -> Option<Vec<Fine>> {
        // Times within the limits that the fixed clocks set cannot push those clocks.
        let mut times = self.times.clone();
        let is_tied = |clock| network.within.is_none_or(|groups| groups.peers(clock).len() > 1);
        if self.graph.clocks().any(|clock| self.is_fixed[clock] && is_tied(clock)) {
            let limits =
                both(Side::BOTH, times.len(), |side| self.limits_from_fixed(network, side));
            for (side, limits) in zip(Side::BOTH, limits) {
                for (time, limit) in zip(&mut times, limits?) {
                    *time = side.signed(side.signed(*time).min(limit));
                }
            }
        }
        let [before, after] =
            both(Side::BOTH, times.len(), |side| network.tighten(side, &times).ok());
        // Rounding every mean the same way keeps each difference within its limit.
        for (time, (before, after)) in zip(&mut times, zip(before?, after?)) {
            *time = (before + Side::Earliest.signed(after)) >> 1;
        }
        Some(times)
    }

    /// `None` if the fixed clocks cannot all stay where they are.
    fn limits_from_fixed(&self, network: Network, side: Side) -> Option<Limits> {
        let fixed = self.graph.clocks().filter(|&clock| self.is_fixed[clock]);
        let limits = network.limits_from(side, fixed.clone()).ok()?;
        let mut points = fixed.flat_map(|clock| self.graph.points(clock));
        points.all(|point| limits[point] == side.signed(self.times[point])).then_some(limits)
    }

    /// Shifts each of the `lost` clocks to the middle of what the others in its group allow.
    pub(super) fn centre(&mut self, groups: &Groups, lost: &[bool]) {
        let graph = self.graph;
        let drifts = &graph.drifts();
        let network = Network { graph, positions: &self.times, drifts, within: Some(groups) };
        let [Ok(latest), Ok(earliest)] =
            Side::BOTH.map(|side| network.limits_from(side, graph.clocks().filter(|&c| !lost[c])))
        else {
            return;
        };
        for clock in graph.clocks().filter(|&clock| lost[clock]) {
            let room = |side: Side, limits: &Limits| {
                let room = graph.points(clock).map(|p| limits[p] - side.signed(self.times[p]));
                room.min().and_then(finite)
            };
            if let (Some(later), Some(earlier)) =
                (room(Side::Latest, &latest), room(Side::Earliest, &earliest))
            {
                self.shift(clock, later.midpoint(-earlier));
            }
        }
    }
}
