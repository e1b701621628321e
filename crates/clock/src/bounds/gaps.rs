//! The time between two readings: the shortest of the paths that are known between them.

use std::array::from_fn;

use super::pivots::PIVOTS;
use super::{Frame, Pivots, Table};
use crate::evidence::Reading;
use crate::fine::{Fine, UNBOUNDED, ceil_ns, finite, floor_ns};
use crate::graph::{Graph, Spoke, Spot};
use crate::paths::Side;
use crate::solution::Gap;

/// Points to look at beyond the nearest, each way: enough for the links before and after.
const REACH: usize = 3;

/// Hubs to look at for each point. Only odd input has many.
const MAX_HUBS: usize = 4;

/// The ways from one clock to another.
#[derive(Clone, Copy)]
pub(crate) enum Routes<'a> {
    All(&'a Table),
    /// Through a pivot, or through one hub that is near both ends.
    Some(&'a Pivots),
}

#[derive(Clone, Copy)]
pub(crate) struct Gauge<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) reference: Option<&'a Frame>,
    pub(crate) routes: Routes<'a>,
}

/// One end of a gap. Successive pairs mostly share one, so it is kept.
#[derive(Default)]
struct End {
    reading: Option<Reading>,
    spot: Spot,
    on_reference: [Fine; 2],
    on_pivots: [[Fine; 2]; PIVOTS],
    /// For each [`Side`], the hubs nearby, and the limit on this reading if one is at time zero.
    on_hubs: [Vec<(usize, Fine)>; 2],
}

impl End {
    /// The most time that can have passed from here to `other`, by their limits on the reference.
    fn until(&self, other: &Self) -> Fine {
        self.on_reference[Side::Earliest as usize] + other.on_reference[Side::Latest as usize]
    }
}

impl Gauge<'_> {
    pub(crate) fn gaps(&self, pairs: &[(Reading, Reading)]) -> Vec<Gap> {
        let (mut a, mut b) = (End::default(), End::default());
        let gap = |pair: &(Reading, Reading)| {
            self.move_to(&mut a, pair.0);
            self.move_to(&mut b, pair.1);
            let by_graph = [self.longest(&b, &a), self.longest(&a, &b)];
            let [back, forth] = [by_graph[0].min(b.until(&a)), by_graph[1].min(a.until(&b))];
            // The graph has the anchors' rails only at their steps. If they leave no room between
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

    fn move_to(&self, end: &mut End, reading: Reading) {
        if end.reading.replace(reading) == Some(reading) {
            return;
        }
        let (graph, clock) = (self.graph, reading.clock.0);
        let at = graph.chains[clock].scale.nominal(reading.ticks);
        end.spot = graph.locate(clock, at);
        end.on_reference = self.reference.map_or([UNBOUNDED; 2], |f| f.limits(graph, clock, at));
        let Routes::Some(pivots) = self.routes else { return };
        end.on_pivots = pivots.limits(graph, clock, at);
        let (points, near) = (graph.points(clock), &end.spot.near);
        let nearby =
            near.start.saturating_sub(REACH).max(points.start)..points.end.min(near.end + REACH);
        for side in Side::BOTH {
            let on_hubs = &mut end.on_hubs[side as usize];
            on_hubs.clear();
            for point in nearby.clone() {
                for &Spoke { hub, .. } in graph.edges(side).1.of_point[point].iter().take(MAX_HUBS)
                {
                    let from = graph.nominal.items()[point];
                    on_hubs.push((hub, side.step(graph.chains[clock].drift, from, at)));
                }
            }
        }
    }

    /// The most time that can have passed from one end to the other, by the other routes.
    fn longest(&self, from: &End, to: &End) -> Fine {
        const LATEST: usize = Side::Latest as usize;
        const EARLIEST: usize = Side::Earliest as usize;
        let (graph, clocks) = (self.graph, [from.spot.clock, to.spot.clock]);
        let mut longest = UNBOUNDED;
        if clocks[0] == clocks[1] {
            let drift = graph.chains[clocks[0]].drift;
            longest = longest.min(Side::Latest.step(drift, from.spot.at, to.spot.at));
        }
        match self.routes {
            Routes::All(table) => longest = longest.min(table.longest(graph, &from.spot, &to.spot)),
            Routes::Some(pivots) => {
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
