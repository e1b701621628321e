//! Bellman-Ford, arranged for a graph that is nearly all chains. A round sweeps each
//! changed chain once in each direction, then crosses the hubs. So the number of rounds is the
//! number of times that a shortest path changes clocks, which is seldom more than a few.

use std::mem::{replace, take};

use super::{Cycle, Leg, Limits, Network, Side};
use crate::fine::{Fine, UNBOUNDED};
use crate::graph::Member;

/// The hub and point by which a limit came onto a clock. A seed has no hub.
#[derive(Clone, Copy)]
struct Entry {
    hub: Option<usize>,
    point: usize,
}

/// The leg that gave a hub its limit, and the hub before that.
type Parent = (Leg, Option<usize>);

pub(super) struct Search<'a> {
    network: Network<'a>,
    side: Side,
    pub(super) wants_short_cycles: bool,
    limits: Limits,
    hub_limits: Vec<Fine>,
    parents: Vec<Option<Parent>>,
    is_queued: Vec<bool>,
    /// For each clock, the points that were tightened since its last sweep.
    entries: Vec<Vec<Entry>>,
    queued_clocks: Vec<usize>,
    queued_hubs: Vec<usize>,
}

impl<'a> Search<'a> {
    /// Cycles are looked for in each early round, while they are short, then ever less often.
    const EARLY_ROUNDS: u64 = 8;

    /// About how many points can be read in order for the price of one that is not.
    const SCAN_ADVANTAGE: usize = 6;

    pub(super) fn new(network: Network<'a>, side: Side) -> Self {
        let graph = network.graph;
        Self {
            network,
            side,
            wants_short_cycles: false,
            limits: vec![UNBOUNDED; graph.point_count()],
            hub_limits: vec![UNBOUNDED; graph.hubs.len()],
            parents: vec![None; graph.hubs.len()],
            is_queued: vec![false; graph.hubs.len()],
            entries: vec![Vec::new(); graph.chains.len()],
            queued_clocks: Vec::new(),
            queued_hubs: Vec::new(),
        }
    }

    /// Limits each point of `clock` to its time.
    pub(super) fn seed(&mut self, clock: usize, times: &[Fine]) {
        for point in self.network.graph.points(clock) {
            self.enter(Member { clock, point }, self.side.signed(times[point]), None);
        }
        self.sweep(clock);
    }

    #[inline]
    pub(super) fn enter(
        &mut self,
        Member { clock, point }: Member,
        limit: Fine,
        hub: Option<usize>,
    ) {
        if limit >= self.limits[point] {
            return;
        }
        if let Some(last) = self.entries[clock].last() {
            // Most entries would be passed over by the one before. A sweep rounds up at each point.
            let Network { positions, drifts, .. } = self.network;
            let step = self.side.step(drifts[clock], positions[last.point], positions[point]);
            if self.limits[last.point] + step + last.point.abs_diff(point) as Fine <= limit {
                return;
            }
        } else {
            self.queued_clocks.push(clock);
        }
        self.limits[point] = limit;
        self.entries[clock].push(Entry { hub, point });
    }

    pub(super) fn run(mut self) -> Result<Limits, Cycle> {
        let mut round: u64 = 0;
        while !(self.queued_clocks.is_empty() && self.queued_hubs.is_empty()) {
            for clock in take(&mut self.queued_clocks) {
                self.sweep(clock);
            }
            round += 1;
            if (round <= Self::EARLY_ROUNDS || round.is_power_of_two())
                && let Some(cycle) = self.shortest_cycle()
            {
                return Err(cycle);
            }
            self.cross_hubs();
        }
        Ok(self.limits)
    }

    fn sweep(&mut self, clock: usize) {
        let mut entries = take(&mut self.entries[clock]);
        // Of several entries at a point the last is the tightest, and the sort is stable.
        entries.sort_by_key(|entry| entry.point);
        entries.dedup_by(|later, kept| {
            if later.point == kept.point {
                *kept = *later;
            }
            later.point == kept.point
        });
        let points = self.network.graph.points(clock);
        // An entry that a run passes over is beaten both ways, so it is dropped.
        let mut reached = points.start;
        entries.retain(|&entry| {
            let survives = entry.point >= reached;
            if survives {
                reached = entry.point + 1 + self.spread(clock, entry, entry.point + 1..points.end);
            }
            survives
        });
        reached = points.end;
        for &entry in entries.iter().rev() {
            if entry.point < reached {
                self.offer(clock, entry, entry.point);
                reached =
                    entry.point - self.spread(clock, entry, (points.start..entry.point).rev());
            }
        }
    }

    /// Carries an entry's limit along `points` for as long as it tightens them, and counts those.
    #[inline]
    fn spread(&mut self, clock: usize, entry: Entry, points: impl Iterator<Item = usize>) -> usize {
        let Network { positions, drifts, .. } = self.network;
        let (mut at, mut limit) = (positions[entry.point], self.limits[entry.point]);
        let mut count = 0;
        for point in points {
            limit += self.side.step(drifts[clock], at, positions[point]);
            if limit >= self.limits[point] {
                break;
            }
            self.limits[point] = limit;
            self.offer(clock, entry, point);
            at = positions[point];
            count += 1;
        }
        count
    }

    /// Passes a point's limit on to its hubs.
    #[inline]
    fn offer(&mut self, clock: usize, entry: Entry, point: usize) {
        let limit = self.limits[point];
        for &hub in &self.network.graph.edges(self.side).0.of_point[point] {
            if limit < self.hub_limits[hub] && self.network.uses(clock, hub) {
                if !replace(&mut self.is_queued[hub], true) {
                    self.queued_hubs.push(hub);
                }
                self.hub_limits[hub] = limit;
                self.parents[hub] =
                    Some((Leg { clock, from: entry.point, to: point, hub }, entry.hub));
            }
        }
    }

    fn cross_hubs(&mut self) {
        let mut hubs = take(&mut self.queued_hubs);
        hubs.sort_unstable();
        hubs.iter().for_each(|&hub| self.is_queued[hub] = false);
        let members = &self.network.graph.edges(self.side).1.of_hub;
        let edges: usize = hubs.iter().map(|&hub| members[hub].len()).sum();
        if edges > self.limits.len() / Self::SCAN_ADVANTAGE {
            return self.scan_clocks();
        }
        for hub in hubs {
            for &member in &members[hub] {
                if self.network.uses(member.clock, hub) {
                    self.enter(member, self.hub_limits[hub], Some(hub));
                }
            }
        }
    }

    /// Crosses every hub, a clock at a time.
    fn scan_clocks(&mut self) {
        let graph = self.network.graph;
        // Taking up a limit at once saves rounds, but lets a path cross many hubs in one.
        let held_back = self.wants_short_cycles.then(|| self.hub_limits.clone());
        for clock in graph.clocks() {
            for point in graph.points(clock) {
                for &hub in &graph.edges(self.side).1.of_point[point] {
                    let limit = held_back.as_ref().unwrap_or(&self.hub_limits)[hub];
                    if limit < self.limits[point] && self.network.uses(clock, hub) {
                        self.enter(Member { clock, point }, limit, Some(hub));
                    }
                }
            }
            self.sweep(clock);
        }
    }

    /// Any cycle among the hubs' parents has negative length.
    fn shortest_cycle(&self) -> Option<Cycle> {
        let parent = |hub: usize| self.parents[hub];
        let mut first_seen_from = vec![None; self.parents.len()];
        let cycle_above = |&start: &usize| {
            let mut hub = start;
            while first_seen_from[hub].is_none() {
                first_seen_from[hub] = Some(start);
                hub = parent(hub)?.1?;
            }
            (first_seen_from[hub] == Some(start)).then(|| {
                let before =
                    |&(_, before): &Parent| before.filter(|&before| before != hub).and_then(parent);
                std::iter::successors(parent(hub), before).map(|(leg, _)| leg).collect::<Cycle>()
            })
        };
        self.queued_hubs.iter().filter_map(cycle_above).min_by_key(Vec::len)
    }
}
