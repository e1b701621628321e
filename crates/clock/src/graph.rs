//! The synchronization graph.
//!
//! A *point* is a reading that some statement mentions. Each clock's points, in order, form its
//! *chain*, and the drift limit says how much true time can pass between two of them. A *hub* is an
//! unknown instant that comes after all its *starts* and before all its *ends*, which are points.
//!
//! For example, a barrier of three ranks is one hub. Its starts are the three entries and its ends
//! the three exits. That takes 6 edges, where joining each entry to each exit would take 9; for n
//! ranks it is 2n against n².
//!
//! A point's *nominal time* is its reading in nanoseconds, as if its clock never drifted.

use std::ops::Range;

use crate::anchors::Corridor;
use crate::fixed::{Drift, FixedNs, TickScale};
use crate::lists::Lists;
use crate::parallel::both;
use crate::side::Side;
use crate::statement::{Clock, Origin, Reading, Statement};
use crate::time_index::TimeIndex;

/// A clock, in the solver's units. Its points are in [`Graph::nominal`].
#[derive(Clone, Debug)]
pub(crate) struct Chain {
    pub(crate) scale: TickScale,
    pub(crate) origin: Origin,
    pub(crate) extent: [FixedNs; 2],
    /// The anchors that read this clock.
    pub(crate) corridors: Vec<Corridor>,
}

/// An instant that comes after all its starts and before all its ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hub {
    /// The statement that it stands for, or for a part of.
    pub(crate) statement: usize,
    pub(crate) is_link: bool,
}

/// A point, with the clock that it is on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClockPoint {
    pub(crate) clock: usize,
    pub(crate) point: usize,
}

/// An edge between a point and a hub.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HubEdge {
    pub(crate) point: usize,
    pub(crate) hub: usize,
}

/// The edges between hubs and their starts, or their ends, indexed both ways.
#[derive(Clone, Debug)]
pub(crate) struct EdgeIndex {
    pub(crate) of_hub: Lists<ClockPoint>,
    pub(crate) of_point: Lists<HubEdge>,
}

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub(crate) chains: Vec<Chain>,
    /// Each clock's drift limit.
    pub(crate) drifts: Vec<Drift>,
    pub(crate) reference: Option<usize>,
    /// Each clock's points as ascending nominal times. A point is an index into all the items.
    pub(crate) nominal: Lists<FixedNs>,
    /// Finds a time among each clock's points.
    time_indexes: Vec<TimeIndex>,
    pub(crate) hubs: Vec<Hub>,
    pub(crate) starts: EdgeIndex,
    pub(crate) ends: EdgeIndex,
    /// Sets of readings that are expected to be simultaneous.
    pub(crate) exits: Lists<Reading>,
}

impl Graph {
    pub(crate) fn new(clocks: &[Clock], statements: &[&Statement]) -> Self {
        let reference = clocks.iter().position(|clock| clock.origin == Origin::Reference);
        let chains = clocks.iter().enumerate().map(|(i, c)| Chain::new(c, reference == Some(i)));
        let mentions = vec![Vec::new(); clocks.len()];
        let mut builder = Builder { chains: chains.collect(), mentions, ..Builder::default() };
        for (index, statement) in statements.iter().enumerate() {
            builder.add(index, statement);
        }
        let drift = |(clock, chain): (&Clock, &Chain)| match chain.origin {
            Origin::Reference => Drift::NONE,
            Origin::Unknown | Origin::Wall => Drift::from_ppm(clock.max_drift_ppm),
        };
        let drifts = clocks.iter().zip(&builder.chains).map(drift).collect();
        builder.finish(reference, drifts)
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

    /// The edges by which a limit on `side` passes from points into hubs, and out again.
    pub(crate) fn edges(&self, side: Side) -> (&EdgeIndex, &EdgeIndex) {
        match side {
            Side::Latest => (&self.ends, &self.starts),
            Side::Earliest => (&self.starts, &self.ends),
        }
    }

    /// Where the nominal time `at` falls among the points of `clock`.
    pub(crate) fn locate(&self, clock: usize, at: FixedNs) -> ClockPosition {
        let points = self.points(clock);
        let next =
            points.start + self.time_indexes[clock].count_until(&self.nominal[clock], at, |&at| at);
        ClockPosition {
            clock,
            at,
            near: next.saturating_sub(1).max(points.start)..points.end.min(next + 1),
        }
    }
}

/// Any instant on a clock.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClockPosition {
    pub(crate) clock: usize,
    pub(crate) at: FixedNs,
    /// The points on either side, where there are any. Every path to it leads through one.
    pub(crate) near: Range<usize>,
}

impl Chain {
    fn new(clock: &Clock, is_reference: bool) -> Self {
        let scale = TickScale::new(clock.rate);
        let mut extent = [clock.extent.start, clock.extent.end].map(|ticks| scale.nominal(ticks));
        extent.sort_unstable();
        let origin = match clock.origin {
            Origin::Reference if !is_reference => Origin::Wall,
            origin => origin,
        };
        Self { scale, origin, extent, corridors: Vec::new() }
    }
}

/// Builds a [`Graph`]. Until it finishes, each `point` is an index into its clock's `mentions`,
/// which are unsorted and may repeat.
#[derive(Default)]
struct Builder {
    chains: Vec<Chain>,
    mentions: Vec<Vec<FixedNs>>,
    hubs: Vec<Hub>,
    starts: Lists<ClockPoint>,
    ends: Lists<ClockPoint>,
    exits: Lists<Reading>,
}

impl Builder {
    fn add(&mut self, index: usize, statement: &Statement) {
        let hub = Hub { statement: index, is_link: matches!(statement, Statement::Link { .. }) };
        match statement {
            Statement::Order { earlier, later } => self.add_readings(hub, &[*earlier], &[*later]),
            Statement::Link { starts, ends, exits } => {
                self.add_readings(hub, starts, ends);
                if exits.len() > 1 {
                    self.exits.push(exits.iter().copied());
                }
            }
            Statement::Anchors { host, device, opening, closing } => {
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
            for limit in corridor.boundary(side).limits() {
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

    fn finish(self, reference: Option<usize>, drifts: Vec<Drift>) -> Graph {
        let mut nominal = Lists::default();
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
        let Self { chains, hubs, mut starts, mut ends, exits, .. } = self;
        for member in starts.items_mut().iter_mut().chain(ends.items_mut()) {
            member.point = point_of[member.clock][member.point];
        }
        let count = nominal.items().len();
        let [of_start, of_end] = both([&starts, &ends], count, |of_hub| hub_edges(of_hub, count));
        let starts = EdgeIndex { of_hub: starts, of_point: of_start };
        let ends = EdgeIndex { of_hub: ends, of_point: of_end };
        let time_indexes =
            nominal.iter().map(|points| TimeIndex::new(points, 4, |&at| at)).collect();
        Graph { chains, drifts, reference, nominal, time_indexes, hubs, starts, ends, exits }
    }
}

/// The edges of each of `count` points.
fn hub_edges(of_hub: &Lists<ClockPoint>, count: usize) -> Lists<HubEdge> {
    let pairs = of_hub.iter().enumerate().flat_map(|(hub, members)| {
        members.iter().map(move |&ClockPoint { point, .. }| (point, HubEdge { point, hub }))
    });
    Lists::grouped(count, pairs)
}

fn mention(mentions: &mut [Vec<FixedNs>], clock: usize, at: FixedNs) -> ClockPoint {
    mentions[clock].push(at);
    ClockPoint { clock, point: mentions[clock].len() - 1 }
}
