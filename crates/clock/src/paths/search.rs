//! Bellman-Ford over the hubs, arranged for a graph that is nearly all chains.
//!
//! In each round, a clock *gathers* the limits of the hubs that have become tighter, and *offers*
//! what follows from them to its other hubs. One round carries a limit along a whole chain, so the
//! search takes about as many rounds as a shortest path changes clocks. That is seldom more than a
//! few: from the host to rank 0, and through a barrier to rank 1, is two.
//!
//! In a ring a path can change clocks at every link. So when the rounds drag on, a *sweep* visits
//! the hubs in the order of time, which follows such a path in one pass.

use std::mem::swap;

use super::WeightedGraph;
use super::hubs::{Cycle, HubLimits};
use super::limit::{self, PointLimit, SourcedLimit};
use crate::fixed::{FixedNs, UNBOUNDED};
use crate::graph::{ClockPoint, HubEdge};
use crate::side::Side;

/// Cycles are looked for after each of the first rounds, while they are short.
const EARLY_ROUNDS: usize = 8;

/// A sweep is due when the rounds have gone over all the points this many times.
const PASSES_PER_SWEEP: usize = 4;

/// How far a limit may travel in one round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Propagation {
    /// As far as it can.
    Unlimited,
    /// Across one hub, so that short cycles close before long ones.
    OneHub,
}

pub(super) struct Search<'a> {
    weighted: WeightedGraph<'a>,
    side: Side,
    pub(super) hubs: HubLimits,
    /// For each clock, in the order of its points.
    entries: Vec<Vec<SourcedLimit>>,
    /// For each clock, the [stamp](HubLimits::next_stamp) at which it last gathered.
    gathered_at: Vec<u64>,
    spare: Vec<SourcedLimit>,
}

impl<'a> Search<'a> {
    pub(super) fn new(weighted: WeightedGraph<'a>, side: Side) -> Self {
        let graph = weighted.graph;
        Self {
            weighted,
            side,
            hubs: HubLimits::new(graph.hubs.len()),
            entries: vec![Vec::new(); graph.chains.len()],
            gathered_at: vec![HubLimits::FIRST_STAMP; graph.chains.len()],
            spare: Vec::new(),
        }
    }

    /// Limits the hubs of `clock` by a `limit` for each point, which no other point's tightens.
    pub(super) fn seed(&mut self, clock: usize, limit: impl Fn(usize) -> FixedNs) {
        let graph = self.weighted.graph;
        for &HubEdge { point, hub } in
            graph.edges(self.side).0.of_point.items_of(graph.points(clock))
        {
            if self.weighted.uses(clock, hub) {
                self.hubs.seed(hub, limit(point));
            }
        }
    }

    /// For each clock, the entries that give all the limits that its hubs put on it.
    pub(super) fn run(mut self, propagation: Propagation) -> Result<Vec<Vec<SourcedLimit>>, Cycle> {
        let graph = self.weighted.graph;
        let mut work = 0;
        for round in 0.. {
            let mut clocks = self.clocks_to_visit();
            if clocks.is_empty() {
                break;
            }
            // A path that runs down the clocks then gets as far in a round as one that runs up.
            if round % 2 == 1 {
                clocks.reverse();
            }
            let is_early = round < EARLY_ROUNDS;
            let is_held_back = is_early && propagation == Propagation::OneHub;
            for batch in clocks.chunks(if is_held_back { clocks.len() } else { 1 }) {
                batch.iter().for_each(|&clock| self.gather(clock));
                batch.iter().for_each(|&clock| self.offer(clock));
            }
            work += clocks.iter().map(|&clock| graph.points(clock).len()).sum::<usize>();
            let is_due = !is_early && work >= PASSES_PER_SWEEP * graph.point_count();
            if (is_early || is_due)
                && let Some(cycle) = self.hubs.shortest_cycle()
            {
                return Err(cycle);
            }
            if is_due {
                self.sweep_in_time_order();
                work = 0;
            }
        }
        Ok(self.entries)
    }

    /// The clocks to visit in the next round, in ascending order. They include all that have
    /// something to gather.
    fn clocks_to_visit(&mut self) -> Vec<usize> {
        let graph = self.weighted.graph;
        let members = &graph.edges(self.side).1.of_hub;
        let fallen = self.hubs.take_fallen();
        // Past this, sorting out the clocks costs more than visiting them all.
        if fallen.iter().map(|&hub| members[hub].len()).sum::<usize>() > graph.point_count() / 16 {
            return graph.clocks().collect();
        }
        let mut clocks = Vec::new();
        for hub in fallen {
            let is_news = |&clock: &usize| {
                self.hubs.fell_since(hub, self.gathered_at[clock]) && self.weighted.uses(clock, hub)
            };
            clocks.extend(members[hub].iter().map(|member| member.clock).filter(is_news));
        }
        clocks.sort_unstable();
        clocks.dedup();
        clocks
    }

    /// Merges the limits that fell since the last time into the entries of `clock`.
    fn gather(&mut self, clock: usize) {
        let Self { weighted, side, hubs, spare: merged, .. } = self;
        let (graph, side, drift) = (weighted.graph, *side, weighted.drifts[clock]);
        let since = std::mem::replace(&mut self.gathered_at[clock], hubs.next_stamp());
        let mut old = self.entries[clock].iter().peekable();
        merged.clear();
        for &HubEdge { point, hub } in graph.edges(side).1.of_point.items_of(graph.points(clock)) {
            if hubs.fell_since(hub, since) && weighted.uses(clock, hub) {
                while let Some(&entry) = old.next_if(|entry| entry.point <= point) {
                    limit::push(merged, side, drift, entry);
                }
                let point_limit =
                    PointLimit { at: weighted.positions[point], limit: hubs.limits[hub] };
                let entry = SourcedLimit { point_limit, point, hub, is_fresh: true };
                limit::push(merged, side, drift, entry);
            }
        }
        old.for_each(|&entry| limit::push(merged, side, drift, entry));
        swap(merged, &mut self.entries[clock]);
    }

    /// Passes the fresh entries of `clock` on to its hubs.
    fn offer(&mut self, clock: usize) {
        let Self { weighted, side, hubs, .. } = self;
        let (graph, side, drift) = (weighted.graph, *side, weighted.drifts[clock]);
        let reaches = limit::reaches(&self.entries[clock], graph.points(clock));
        for (entry, points) in reaches.filter(|(entry, _)| entry.is_fresh) {
            for &HubEdge { point, hub } in graph.edges(side).0.of_point.items_of(points) {
                if weighted.uses(clock, hub) {
                    let limit = entry.point_limit.limit_at(side, drift, weighted.positions[point]);
                    hubs.offer(hub, limit, clock, entry, point);
                }
            }
        }
        self.entries[clock].iter_mut().for_each(|entry| entry.is_fresh = false);
    }

    /// Visits the hubs forward and then backward in time, which their limits give roughly. It
    /// follows only real paths, so a poor order costs more rounds but never a wrong limit.
    fn sweep_in_time_order(&mut self) {
        let limits = &self.hubs.limits;
        let mut order: Vec<_> = (0..limits.len()).filter(|&hub| limits[hub] < UNBOUNDED).collect();
        order.sort_by_key(|&hub| limits[hub]);
        self.carry(&order);
        order.reverse();
        self.carry(&order);
    }

    /// Takes `hubs` in turn, while each clock carries its latest entry from one to the next.
    fn carry(&mut self, hubs: &[usize]) {
        let (weighted @ WeightedGraph { graph, positions, drifts, .. }, side) =
            (self.weighted, self.side);
        let (into, out) = graph.edges(side);
        let mut carried: Vec<Option<SourcedLimit>> = vec![None; graph.chains.len()];
        for &hub in hubs {
            let is_used = |member: &&ClockPoint| weighted.uses(member.clock, hub);
            for &ClockPoint { clock, point } in into.of_hub[hub].iter().filter(is_used) {
                if let Some(entry) = &carried[clock] {
                    let limit = entry.point_limit.limit_at(side, drifts[clock], positions[point]);
                    self.hubs.offer(hub, limit, clock, entry, point);
                }
            }
            for &ClockPoint { clock, point } in out.of_hub[hub].iter().filter(is_used) {
                let point_limit = PointLimit { at: positions[point], limit: self.hubs.limits[hub] };
                if !carried[clock]
                    .is_some_and(|last| last.point_limit.implies(side, drifts[clock], point_limit))
                {
                    carried[clock] = Some(SourcedLimit { point_limit, point, hub, is_fresh: true });
                }
            }
        }
    }
}
