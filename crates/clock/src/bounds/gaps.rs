//! Limits on the true time between two readings.
//!
//! The most time that can have passed from one reading to another is the shortest path between
//! them. The least is minus the shortest path back. If the paths are 12 µs and -9 µs long, the
//! second reading came 9 to 12 µs after the first. In a large graph only some paths are tried,
//! which can widen the limits but never makes them false.

use std::array::from_fn;

use super::pivots::{PIVOTS, Pivots};
use super::relative::RelativeLimits;
use super::table::DistanceTable;
use crate::fixed::{FixedNs, UNBOUNDED, ceil_ns, finite, floor_ns};
use crate::graph::{ClockPosition, Graph};
use crate::side::Side;
use crate::statement::Reading;

/// How many points beyond the nearest are searched for a hub, each way. It is enough for the links
/// before and after.
const REACH: usize = 3;

/// How many hubs are tried for each point. Only unusual input has more.
const MAX_HUBS: usize = 4;

/// Limits on the true time from one reading to another, where there are any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    /// The least it can be.
    pub min_ns: Option<i64>,
    /// The most it can be.
    pub max_ns: Option<i64>,
}

/// Which paths from one clock to another are tried.
#[derive(Clone, Copy)]
pub(crate) enum Routes<'a> {
    Exact(&'a DistanceTable),
    /// Through a pivot, or through one hub that is near both ends.
    ViaPivots(&'a Pivots),
}

/// Answers questions about gaps in one graph.
#[derive(Clone, Copy)]
pub(crate) struct GapQuery<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) reference: Option<&'a RelativeLimits>,
    pub(crate) routes: Routes<'a>,
}

/// One end of a gap, with its limits. Successive pairs mostly share an end, so it is reused.
#[derive(Default)]
struct GapEnd {
    reading: Option<Reading>,
    position: ClockPosition,
    on_reference: [FixedNs; 2],
    on_pivots: [[FixedNs; 2]; PIVOTS],
    /// For each [`Side`], the hubs nearby, and the limit on this reading if one is at time zero.
    on_hubs: [Vec<(usize, FixedNs)>; 2],
}

impl GapEnd {
    /// The most time that can have passed from here to `other`, by their limits on the reference.
    fn until(&self, other: &Self) -> FixedNs {
        self.on_reference[Side::Earliest as usize] + other.on_reference[Side::Latest as usize]
    }
}

impl GapQuery<'_> {
    pub(crate) fn gaps(&self, pairs: &[(Reading, Reading)]) -> Vec<Gap> {
        let (mut a, mut b) = (GapEnd::default(), GapEnd::default());
        let gap = |pair: &(Reading, Reading)| {
            self.move_to(&mut a, pair.0);
            self.move_to(&mut b, pair.1);
            let by_graph = [self.longest(&b, &a), self.longest(&a, &b)];
            let [back, forth] = [by_graph[0].min(b.until(&a)), by_graph[1].min(a.until(&b))];
            // The graph has the anchors' boundaries only at their steps. If they leave no room between
            // two of those, the rate was not steady there, and only the graph's own limits hold.
            let [back, forth] = if back + forth < 0 { by_graph } else { [back, forth] }.map(finite);
            // A limit that saturates is no limit.
            Gap {
                min_ns: back.map(|back| floor_ns(-back)).filter(|&ns| ns > i64::MIN),
                max_ns: forth.map(ceil_ns).filter(|&ns| ns < i64::MAX),
            }
        };
        pairs.iter().map(gap).collect()
    }

    fn move_to(&self, end: &mut GapEnd, reading: Reading) {
        if end.reading.replace(reading) == Some(reading) {
            return;
        }
        let (graph, clock) = (self.graph, reading.clock.0);
        let at = graph.chains[clock].scale.nominal(reading.ticks);
        end.position = graph.locate(clock, at);
        end.on_reference = self.reference.map_or([UNBOUNDED; 2], |f| f.limits(graph, clock, at));
        let Routes::ViaPivots(pivots) = self.routes else { return };
        end.on_pivots = pivots.limits(graph, clock, at);
        let (points, near) = (graph.points(clock), &end.position.near);
        let nearby =
            near.start.saturating_sub(REACH).max(points.start)..points.end.min(near.end + REACH);
        for side in Side::BOTH {
            let on_hubs = &mut end.on_hubs[side as usize];
            on_hubs.clear();
            let edges = &graph.edges(side).1.of_point;
            for edge in nearby.clone().flat_map(|point| edges[point].iter().take(MAX_HUBS)) {
                let from = graph.nominal.items()[edge.point];
                on_hubs.push((edge.hub, side.step(graph.drifts[clock], from, at)));
            }
        }
    }

    /// The most time that can have passed from one end to the other, by the other routes.
    fn longest(&self, from: &GapEnd, to: &GapEnd) -> FixedNs {
        const LATEST: usize = Side::Latest as usize;
        const EARLIEST: usize = Side::Earliest as usize;
        let (graph, clocks) = (self.graph, [from.position.clock, to.position.clock]);
        let mut longest = UNBOUNDED;
        if clocks[0] == clocks[1] {
            let drift = graph.drifts[clocks[0]];
            longest = longest.min(Side::Latest.step(drift, from.position.at, to.position.at));
        }
        match self.routes {
            Routes::Exact(table) => {
                longest = longest.min(table.longest(graph, &from.position, &to.position))
            }
            Routes::ViaPivots(pivots) => {
                let lengths = from_fn(|i| from.on_pivots[i][EARLIEST] + to.on_pivots[i][LATEST]);
                longest = longest.min(pivots.shortest(graph, clocks, lengths));
                for (hub, before) in &from.on_hubs[EARLIEST] {
                    for (_, after) in to.on_hubs[LATEST].iter().filter(|(other, _)| other == hub) {
                        longest = longest.min(before + after);
                    }
                }
            }
        }
        longest
    }
}
