//! Bellman-Ford over the hubs, arranged for a graph that is nearly all chains.
//!
//! In a round, each clock gathers pins from the hubs whose limits fell, and offers them to its
//! other hubs. That settles in about as many rounds as a shortest path changes clocks, which is
//! seldom more than a few. For paths that change at every link, a relay now and then takes the hubs
//! in the order of time.

use std::mem::swap;

use super::hubs::Hubs;
use super::pin::{self, Entry, Pin};
use super::{Cycle, Network, Side};
use crate::fine::{Fine, UNBOUNDED};
use crate::graph::{Member, Spoke};

/// Cycles are looked for after each of the first rounds, while they are short.
const EARLY_ROUNDS: usize = 8;

/// A relay is due when the rounds have gone over all the points this many times.
const PASSES_PER_RELAY: usize = 4;

/// How far a limit may travel in one round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    /// As far as it can.
    Fast,
    /// Across one hub, so that short cycles close before long ones.
    Steady,
}

pub(super) struct Search<'a> {
    network: Network<'a>,
    side: Side,
    pub(super) hubs: Hubs,
    /// For each clock, in the order of its points.
    entries: Vec<Vec<Entry>>,
    /// For each clock, the [mark](Hubs::mark) at which it last gathered.
    gathered_at: Vec<u64>,
    spare: Vec<Entry>,
}

impl<'a> Search<'a> {
    pub(super) fn new(network: Network<'a>, side: Side) -> Self {
        let graph = network.graph;
        Self {
            network,
            side,
            hubs: Hubs::new(graph.hubs.len()),
            entries: vec![Vec::new(); graph.chains.len()],
            gathered_at: vec![Hubs::FIRST_MARK; graph.chains.len()],
            spare: Vec::new(),
        }
    }

    /// Limits the hubs of `clock` by a `limit` for each point, which no other point's tightens.
    pub(super) fn seed(&mut self, clock: usize, limit: impl Fn(usize) -> Fine) {
        let graph = self.network.graph;
        for &Spoke { point, hub } in graph.edges(self.side).0.of_point.run(graph.points(clock)) {
            if self.network.uses(clock, hub) {
                self.hubs.seed(hub, limit(point));
            }
        }
    }

    /// For each clock, the entries that give all the limits that its hubs put on it.
    pub(super) fn run(mut self, pace: Pace) -> Result<Vec<Vec<Entry>>, Cycle> {
        let graph = self.network.graph;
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
            let is_held_back = is_early && pace == Pace::Steady;
            for batch in clocks.chunks(if is_held_back { clocks.len() } else { 1 }) {
                batch.iter().for_each(|&clock| self.gather(clock));
                batch.iter().for_each(|&clock| self.offer(clock));
            }
            work += clocks.iter().map(|&clock| graph.points(clock).len()).sum::<usize>();
            let is_due = !is_early && work >= PASSES_PER_RELAY * graph.point_count();
            if (is_early || is_due)
                && let Some(cycle) = self.hubs.shortest_cycle()
            {
                return Err(cycle);
            }
            if is_due {
                self.relay();
                work = 0;
            }
        }
        Ok(self.entries)
    }

    /// Ascending, and at least those that have something to gather.
    fn clocks_to_visit(&mut self) -> Vec<usize> {
        let graph = self.network.graph;
        let members = &graph.edges(self.side).1.of_hub;
        let fallen = self.hubs.take_fallen();
        // Past this, sorting out the clocks costs more than visiting them all.
        if fallen.iter().map(|&hub| members[hub].len()).sum::<usize>() > graph.point_count() / 16 {
            return graph.clocks().collect();
        }
        let mut clocks = Vec::new();
        for hub in fallen {
            let is_news = |&clock: &usize| {
                self.hubs.fell_since(hub, self.gathered_at[clock]) && self.network.uses(clock, hub)
            };
            clocks.extend(members[hub].iter().map(|member| member.clock).filter(is_news));
        }
        clocks.sort_unstable();
        clocks.dedup();
        clocks
    }

    /// Merges the limits that fell since the last time into the entries of `clock`.
    fn gather(&mut self, clock: usize) {
        let Self { network, side, hubs, spare: merged, .. } = self;
        let (graph, side, drift) = (network.graph, *side, network.drifts[clock]);
        let since = std::mem::replace(&mut self.gathered_at[clock], hubs.mark());
        let mut old = self.entries[clock].iter().peekable();
        merged.clear();
        for &Spoke { point, hub } in graph.edges(side).1.of_point.run(graph.points(clock)) {
            if hubs.fell_since(hub, since) && network.uses(clock, hub) {
                while let Some(&entry) = old.next_if(|entry| entry.point <= point) {
                    pin::push(merged, side, drift, entry);
                }
                let pin = Pin { at: network.positions[point], limit: hubs.limits[hub] };
                pin::push(merged, side, drift, Entry { pin, point, hub, is_fresh: true });
            }
        }
        old.for_each(|&entry| pin::push(merged, side, drift, entry));
        swap(merged, &mut self.entries[clock]);
    }

    /// Passes the fresh entries of `clock` on to its hubs.
    fn offer(&mut self, clock: usize) {
        let Self { network, side, hubs, .. } = self;
        let (graph, side, drift) = (network.graph, *side, network.drifts[clock]);
        let reaches = pin::reaches(&self.entries[clock], graph.points(clock));
        for (entry, points) in reaches.filter(|(entry, _)| entry.is_fresh) {
            for &Spoke { point, hub } in graph.edges(side).0.of_point.run(points) {
                if network.uses(clock, hub) {
                    let limit = entry.pin.limit_at(side, drift, network.positions[point]);
                    hubs.offer(hub, limit, clock, entry, point);
                }
            }
        }
        self.entries[clock].iter_mut().for_each(|entry| entry.is_fresh = false);
    }

    /// Crosses the hubs forward and backward in time, as far as their limits tell it. This only
    /// follows real paths, so a poor order costs rounds and nothing else.
    fn relay(&mut self) {
        let limits = &self.hubs.limits;
        let mut order: Vec<_> = (0..limits.len()).filter(|&hub| limits[hub] < UNBOUNDED).collect();
        order.sort_by_key(|&hub| limits[hub]);
        self.carry(&order);
        order.reverse();
        self.carry(&order);
    }

    /// Takes `hubs` in turn, while each clock carries its latest entry from one to the next.
    fn carry(&mut self, hubs: &[usize]) {
        let (network @ Network { graph, positions, drifts, .. }, side) = (self.network, self.side);
        let (into, out) = graph.edges(side);
        let mut carried: Vec<Option<Entry>> = vec![None; graph.chains.len()];
        for &hub in hubs {
            let is_used = |member: &&Member| network.uses(member.clock, hub);
            for &Member { clock, point } in into.of_hub[hub].iter().filter(is_used) {
                if let Some(entry) = &carried[clock] {
                    let limit = entry.pin.limit_at(side, drifts[clock], positions[point]);
                    self.hubs.offer(hub, limit, clock, entry, point);
                }
            }
            for &Member { clock, point } in out.of_hub[hub].iter().filter(is_used) {
                let pin = Pin { at: positions[point], limit: self.hubs.limits[hub] };
                if !carried[clock].is_some_and(|last| last.pin.implies(side, drifts[clock], pin)) {
                    carried[clock] = Some(Entry { pin, point, hub, is_fresh: true });
                }
            }
        }
    }
}
