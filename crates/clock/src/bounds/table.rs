//! Exact bounds in a small graph.
//!
//! Every path between two clocks crosses a hub, so the distances to and from each hub give all the
//! others. If a point is 5 before one hub and 9 before another, and those are 3 and -2 before a
//! second point, the shortest path between the points is the lesser of 5 + 3 and 9 - 2.

use std::iter::zip;

use super::pairs::drawn_hull;
use super::peak::{CellLine, cell_ends, max_with_peak};
use crate::curve::Curve;
use crate::fixed::{FixedNs, UNBOUNDED, finite};
use crate::graph::{ClockPosition, EdgeIndex, Graph};
use crate::mapping::Placement;
use crate::parallel::both;
use crate::paths::{Limits, WeightedGraph};
use crate::side::Side;

/// The most hubs times points: room for 8 clocks with 200 links, and their anchors.
const MAX_ENTRIES: usize = 1 << 20;

/// Each query looks at every hub.
const MAX_HUBS: usize = 256;

#[derive(Debug)]
pub(crate) struct DistanceTable {
    by_hub: Vec<HubDistances>,
}

/// The limits of every point against one hub, or against the reference.
#[derive(Debug)]
struct HubDistances {
    latest: Limits,
    earliest: Limits,
}

impl DistanceTable {
    /// The most clocks to compare pair by pair.
    pub(crate) const MAX_CLOCKS: usize = 16;

    /// `None` if the graph is too large.
    pub(crate) fn new(graph: &Graph) -> Option<Self> {
        // The reference does not drift, so it stands for all the hubs that only lead to or from it.
        let is_reference = |edges: &EdgeIndex, hub: usize| {
            edges.of_hub[hub].iter().all(|member| Some(member.clock) == graph.reference)
        };
        let is_needed =
            |&hub: &usize| !is_reference(&graph.starts, hub) && !is_reference(&graph.ends, hub);
        let hubs: Vec<_> = (0..graph.hubs.len()).filter(is_needed).collect();
        if hubs.len() > MAX_HUBS || (hubs.len() + 1) * graph.point_count() > MAX_ENTRIES {
            return None;
        }
        let weighted = WeightedGraph::nominal(graph);
        let [latest, earliest] = both(Side::BOTH, hubs.len() * graph.point_count(), |side| {
            let limits = hubs.iter().map(|&hub| weighted.limits_from_hub(side, hub));
            let reference = weighted.limits_from(side, graph.reference.into_iter());
            limits.chain([reference]).collect::<Option<Vec<_>>>()
        });
        let via = |(latest, earliest)| HubDistances { latest, earliest };
        Some(Self { by_hub: zip(latest?, earliest?).map(via).collect() })
    }

    /// The most time that can have passed from one instant to another, by way of any hub.
    pub(crate) fn longest(
        &self,
        graph: &Graph,
        from: &ClockPosition,
        to: &ClockPosition,
    ) -> FixedNs {
        let paths =
            ends(from, to).map(|(a, b)| self.distance(a, b).0 + approach(graph, from, a, b, to));
        paths.fold(UNBOUNDED, FixedNs::min)
    }

    pub(crate) fn pair_bound(
        &self,
        graph: &Graph,
        placement: &Placement,
        clocks: &[usize],
    ) -> Option<FixedNs> {
        let hull = drawn_hull(graph, placement, clocks)?;
        let mut worst = -UNBOUNDED;
        for (index, &a) in clocks.iter().enumerate() {
            for &b in &clocks[..index] {
                let pair = [a, b].map(|clock| (clock, &placement.mappings[clock].curve));
                let instants = simultaneous(graph, pair, hull);
                worst = self.worst_in_cells(graph, worst, &instants, [0, 1]);
                worst = self.worst_in_cells(graph, worst, &instants, [1, 0]);
            }
        }
        finite(worst)
    }

    /// The greater of `worst` and the longest time from one clock's instant to the other's.
    fn worst_in_cells(
        &self,
        graph: &Graph,
        mut worst: FixedNs,
        instants: &[[ClockPosition; 2]],
        [from, to]: [usize; 2],
    ) -> FixedNs {
        let mut last_used = 0;
        let mut lines: Vec<CellLine> = Vec::new();
        for cell in instants.windows(2) {
            let line = |a, b, distance: FixedNs| {
                [0, 1].map(|end| distance + approach(graph, &cell[end][from], a, b, &cell[end][to]))
            };
            let ends = ends(&cell[0][from], &cell[0][to]);
            // The hub that was best for the last cell usually suffices to show that this cell is no
            // worse.
            let via = &self.by_hub[last_used];
            let mut known = ends.clone().map(|(a, b)| line(a, b, via.distance(a, b)));
            if known.any(|line| line[0].max(line[1]) <= worst) {
                continue;
            }
            lines.clear();
            for (a, b) in ends {
                let (distance, via) = self.distance(a, b);
                lines.push(line(a, b, distance));
                last_used = via;
            }
            worst = max_with_peak(worst, &lines);
        }
        worst
    }

    /// The shortest path from one point to another across a hub, and the index of that hub.
    fn distance(&self, from: usize, to: usize) -> (FixedNs, usize) {
        let distances = self.by_hub.iter().map(|via| via.distance(from, to));
        distances.zip(0..).fold((UNBOUNDED, 0), Ord::min)
    }
}

impl HubDistances {
    fn distance(&self, from: usize, to: usize) -> FixedNs {
        self.earliest[from] + self.latest[to]
    }
}

/// The pairs of points by which a path can leave `from` and reach `to`.
fn ends(from: &ClockPosition, to: &ClockPosition) -> impl Iterator<Item = (usize, usize)> + Clone {
    from.near.clone().flat_map(|a| to.near.clone().map(move |b| (a, b)))
}

/// The length of the two stretches from `from` to point `a`, and from point `b` to `to`.
fn approach(
    graph: &Graph,
    from: &ClockPosition,
    a: usize,
    b: usize,
    to: &ClockPosition,
) -> FixedNs {
    let nominal = graph.nominal.items();
    Side::Latest.step(graph.drifts[from.clock], from.at, nominal[a])
        + Side::Latest.step(graph.drifts[to.clock], nominal[b], to.at)
}

/// What two clocks show at each time in `hull` at which either has a point or a corner.
fn simultaneous(
    graph: &Graph,
    pair: [(usize, &Curve); 2],
    hull: [FixedNs; 2],
) -> Vec<[ClockPosition; 2]> {
    let cuts = pair.into_iter().flat_map(|(clock, drawn)| {
        let points = graph.nominal[clock].iter().map(|&at| drawn.image(at));
        points.chain(drawn.corners().iter().map(|knot| knot.image()))
    });
    let positions_at = |time| {
        pair.map(|(clock, drawn)| {
            // Rounding can leave the preimage just short of the point that it came from.
            let at = drawn.preimage(time);
            ClockPosition { at, ..graph.locate(clock, at + 2) }
        })
    };
    cell_ends(hull, cuts).into_iter().map(positions_at).collect()
}
