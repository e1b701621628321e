//! The synchronization graph.
//!
//! A *point* is a reading that some statement mentions; each clock's points form a chain. A *hub*
//! is an instant that comes after all its starts and before all its ends, so a link of n members
//! costs 2n edges instead of n².

use std::ops::Range;

use crate::anchors::Corridor;
use crate::evidence::{Claim, Clock, Reading, Start};
use crate::finder::Finder;
use crate::fine::{Drift, Fine, Scale};
use crate::lists::Lists;
use crate::parallel::both;
use crate::paths::Side;

/// A clock, in the solver's units.
#[derive(Clone, Debug)]
pub(crate) struct Chain {
    pub(crate) scale: Scale,
    pub(crate) drift: Drift,
    pub(crate) start: Start,
    pub(crate) extent: [Fine; 2],
    /// The anchors that read this clock.
    pub(crate) corridors: Vec<Corridor>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hub {
    /// The claim that it stands for, or for a part of.
    pub(crate) claim: usize,
    pub(crate) is_link: bool,
}

/// A point, with the clock that it is on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub(crate) clock: usize,
    pub(crate) point: usize,
}

/// An edge between a point and a hub.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spoke {
    pub(crate) point: usize,
    pub(crate) hub: usize,
}

/// The edges between hubs and their starts, or their ends, indexed both ways.
#[derive(Clone, Debug)]
pub(crate) struct Edges {
    pub(crate) of_hub: Lists<Member>,
    pub(crate) of_point: Lists<Spoke>,
}

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub(crate) chains: Vec<Chain>,
    pub(crate) reference: Option<usize>,
    /// Each clock's points as ascending nominal times. A point is an index into all the items.
    pub(crate) nominal: Lists<Fine>,
    /// For each clock's points.
    finders: Vec<Finder>,
    pub(crate) hubs: Vec<Hub>,
    pub(crate) starts: Edges,
    pub(crate) ends: Edges,
    /// Sets of readings that are expected to be simultaneous.
    pub(crate) leaves: Lists<Reading>,
}

impl Graph {
    pub(crate) fn new(clocks: &[Clock], claims: &[&Claim]) -> Self {
        let reference = clocks.iter().position(|clock| clock.start == Start::Reference);
        let chains = clocks.iter().enumerate().map(|(i, c)| Chain::new(c, reference == Some(i)));
        let mut builder = Builder {
            chains: chains.collect(),
            mentions: vec![Vec::new(); clocks.len()],
            hubs: Vec::new(),
            starts: Lists::new(),
            ends: Lists::new(),
            leaves: Lists::new(),
        };
        for (index, claim) in claims.iter().enumerate() {
            builder.add(index, claim);
        }
        builder.finish(reference)
    }

    pub(crate) fn clocks(&self) -> Range<usize> {
        0..self.chains.len()
    }

    pub(crate) fn points(&self, clock: usize) -> Range<usize> {
        self.nominal.range(clock)
    }

    pub(crate) fn point_count(&self) -> usize {
        self.nominal.items().len()
    }

    pub(crate) fn drifts(&self) -> Vec<Drift> {
        self.chains.iter().map(|chain| chain.drift).collect()
    }

    /// The edges by which a limit on `side` passes from points into hubs, and out again.
    pub(crate) fn edges(&self, side: Side) -> (&Edges, &Edges) {
        match side {
            Side::Latest => (&self.ends, &self.starts),
            Side::Earliest => (&self.starts, &self.ends),
        }
    }

    /// Where the nominal time `at` falls among the points of `clock`.
    pub(crate) fn locate(&self, clock: usize, at: Fine) -> Spot {
        let points = self.points(clock);
        let next = points.start + self.finders[clock].passed(&self.nominal[clock], at, |&at| at);
        Spot { clock, at, near: next.saturating_sub(1).max(points.start)..points.end.min(next + 1) }
    }
}

/// Any instant on a clock.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spot {
    pub(crate) clock: usize,
    pub(crate) at: Fine,
    /// The points on either side, where there are any. Every path to it leads through one.
    pub(crate) near: Range<usize>,
}

impl Chain {
    fn new(clock: &Clock, is_reference: bool) -> Self {
        let scale = Scale::new(clock.rate);
        let mut extent = [clock.extent.start, clock.extent.end].map(|ticks| scale.nominal(ticks));
        extent.sort_unstable();
        let (start, drift) = match clock.start {
            _ if is_reference => (Start::Reference, Drift::NONE),
            Start::Free => (Start::Free, Drift::from_ppm(clock.max_drift_ppm)),
            _ => (Start::Nominal, Drift::from_ppm(clock.max_drift_ppm)),
        };
        Self { scale, drift, start, extent, corridors: Vec::new() }
    }
}

/// Until it finishes, a member's `point` is an index into its clock's `mentions`.
struct Builder {
    chains: Vec<Chain>,
    mentions: Vec<Vec<Fine>>,
    hubs: Vec<Hub>,
    starts: Lists<Member>,
    ends: Lists<Member>,
    leaves: Lists<Reading>,
}

impl Builder {
    fn add(&mut self, index: usize, claim: &Claim) {
        let hub = Hub { claim: index, is_link: matches!(claim, Claim::Link { .. }) };
        match claim {
            Claim::Order { earlier, later } => self.add_readings(hub, &[*earlier], &[*later]),
            Claim::Link { starts, ends, leaves } => {
                self.add_readings(hub, starts, ends);
                if leaves.len() > 1 {
                    self.leaves.push(leaves.iter().copied());
                }
            }
            Claim::Anchors { host, device, opening, closing } => {
                let [host, device] = [host, device].map(|id| (id.0, self.chains[id.0].scale));
                if let Some(corridor) = Corridor::new(host, device, [opening, closing]) {
                    self.add_corridor(hub, corridor);
                }
            }
        }
    }

    fn add_readings(&mut self, hub: Hub, starts: &[Reading], ends: &[Reading]) {
        for (members, readings) in [(&mut self.starts, starts), (&mut self.ends, ends)] {
            members.push(readings.iter().map(|&Reading { clock, ticks }| {
                mention(&mut self.mentions, clock.0, self.chains[clock.0].scale.nominal(ticks))
            }));
        }
        self.hubs.push(hub);
    }

    fn add_corridor(&mut self, hub: Hub, corridor: Corridor) {
        for side in Side::BOTH {
            for limit in corridor.rail(side).limits() {
                let device = mention(&mut self.mentions, corridor.device, limit.at);
                let host = mention(&mut self.mentions, corridor.host, limit.image());
                let (start, end) =
                    if side == Side::Latest { (device, host) } else { (host, device) };
                self.starts.push([start]);
                self.ends.push([end]);
                self.hubs.push(hub);
            }
        }
        self.chains[corridor.device].corridors.push(corridor);
    }

    fn finish(self, reference: Option<usize>) -> Graph {
        let mut nominal = Lists::new();
        let mut point_of = Vec::new();
        for mentions in self.mentions {
            let first = nominal.items().len();
            let mut order: Vec<_> = (0..mentions.len()).collect();
            order.sort_by_key(|&mention| mentions[mention]);
            let mut points = vec![0; mentions.len()];
            let equals = order.chunk_by(|&a, &b| mentions[a] == mentions[b]).enumerate();
            nominal.push(equals.map(|(rank, equal)| {
                equal.iter().for_each(|&mention| points[mention] = first + rank);
                mentions[equal[0]]
            }));
            point_of.push(points);
        }
        let Self { chains, hubs, mut starts, mut ends, leaves, .. } = self;
        for member in starts.items_mut().iter_mut().chain(ends.items_mut()) {
            member.point = point_of[member.clock][member.point];
        }
        let count = nominal.items().len();
        let [of_start, of_end] = both([&starts, &ends], count, |of_hub| spokes(of_hub, count));
        let starts = Edges { of_hub: starts, of_point: of_start };
        let ends = Edges { of_hub: ends, of_point: of_end };
        let finders = nominal.iter().map(|points| Finder::new(points, 4, |&at| at)).collect();
        Graph { chains, reference, nominal, finders, hubs, starts, ends, leaves }
    }
}

/// The edges of each of `count` points.
fn spokes(of_hub: &Lists<Member>, count: usize) -> Lists<Spoke> {
    let pairs = of_hub.iter().enumerate().flat_map(|(hub, members)| {
        members.iter().map(move |&Member { point, .. }| (point, Spoke { point, hub }))
    });
    Lists::grouped(count, pairs)
}

fn mention(mentions: &mut [Vec<Fine>], clock: usize, at: Fine) -> Member {
    mentions[clock].push(at);
    Member { clock, point: mentions[clock].len() - 1 }
}
