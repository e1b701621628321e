//! Every clock's limits relative to one chosen clock.
//!
//! Statements only order instants, so they stay true if time is measured on a clock that drifts.
//! That clock then has no drift, and each other clock has its own and that one's. Two searches, one
//! for each side, give the limits on what the chosen clock shows at every point.
//!
//! For example, A and B may each drift by 100 ppm, and B's reading 0 is between A's 4 µs and 6 µs.
//! Relative to A, B drifts by 200 ppm, so its reading 10 ms is between A's 10.002 and 10.008 ms.

use super::peak::{CellLine, cell_ends, max_with_peak};
use crate::anchors::Boundary;
use crate::components::Components;
use crate::curve::Curve;
use crate::fixed::{Drift, FixedNs, UNBOUNDED, finite};
use crate::graph::Graph;
use crate::parallel::both;
use crate::paths::{PointLimit, WeightedGraph};
use crate::side::Side;
use crate::time_index::TimeIndex;

#[derive(Debug)]
pub(crate) struct RelativeLimits {
    /// For each [`Side`] and clock.
    of_clocks: [Vec<ClockLimits>; 2],
    drifts: Vec<Drift>,
    /// The timeline's reference clock, if the limits are relative to it. The boundaries of its
    /// anchors then hold between points too.
    host: Option<usize>,
}

/// The limits on a clock that do not follow from each other. They give the rest.
#[derive(Debug)]
struct ClockLimits {
    limits: Vec<PointLimit>,
    time_index: TimeIndex,
}

impl ClockLimits {
    fn new(limits: Vec<PointLimit>) -> Self {
        Self { time_index: TimeIndex::new(&limits, 1, |limit| limit.at), limits }
    }

    /// The point limits in `window`, and the next one on either side.
    #[inline]
    fn around(&self, window: [FixedNs; 2]) -> &[PointLimit] {
        let Self { limits, time_index } = self;
        let passed = time_index.count_until(limits, window[0], |limit| limit.at);
        let inside = limits[passed..].iter().take_while(|limit| limit.at <= window[1]).count();
        &limits[passed.saturating_sub(1)..limits.len().min(passed + inside + 1)]
    }
}

impl RelativeLimits {
    pub(crate) fn of_reference(graph: &Graph) -> Option<Self> {
        let relative = Self::new(graph, &[graph.reference?], graph.drifts.clone(), None)?;
        Some(Self { host: graph.reference, ..relative })
    }

    /// Limits relative to `reference_clocks`, of which each component has at most one. The `drifts`
    /// are relative to them too.
    pub(super) fn new(
        graph: &Graph,
        reference_clocks: &[usize],
        drifts: Vec<Drift>,
        within: Option<&Components>,
    ) -> Option<Self> {
        let weighted = WeightedGraph { drifts: &drifts, within, ..WeightedGraph::nominal(graph) };
        let [latest, earliest] = both(Side::BOTH, graph.point_count(), |side| {
            let mut point_limits = weighted.point_limits_from(side, reference_clocks)?;
            // A reference clock has no drift, so one point limit holds all of it in place.
            for &reference in reference_clocks {
                point_limits[reference] = vec![PointLimit { at: 0, limit: 0 }];
            }
            Some(point_limits.into_iter().map(ClockLimits::new).collect())
        });
        Some(Self { of_clocks: [latest?, earliest?], drifts, host: None })
    }

    /// The signed limits on what the reference clock shows at the nominal time `at` of `clock`.
    pub(crate) fn limits(&self, graph: &Graph, clock: usize, at: FixedNs) -> [FixedNs; 2] {
        Side::BOTH.map(|side| {
            let near = self.of_clocks[side as usize][clock].around([at, at]);
            let by_points = near.iter().map(|limit| limit.limit_at(side, self.drifts[clock], at));
            let boundaries = self.boundaries(graph, side, clock).filter(|it| it.covers(at));
            let by_anchors = boundaries.map(|boundary| side.signed(boundary.curve.image(at)));
            by_points.chain(by_anchors).fold(UNBOUNDED, FixedNs::min)
        })
    }

    /// How much later, and how much earlier, than `drawn` says `clock` can be within `window`.
    pub(crate) fn errors(
        &self,
        graph: &Graph,
        clock: usize,
        drawn: &Curve,
        window: [FixedNs; 2],
    ) -> Option<[FixedNs; 2]> {
        let [later, earlier] =
            Side::BOTH.map(|side| finite(self.error(graph, side, clock, drawn, window)));
        Some([later?, earlier?])
    }

    fn error(
        &self,
        graph: &Graph,
        side: Side,
        clock: usize,
        drawn: &Curve,
        window: [FixedNs; 2],
    ) -> FixedNs {
        let point_limits = &self.of_clocks[side as usize][clock];
        let boundaries = || self.boundaries(graph, side, clock);
        let cuts = point_limits.around(window).iter().map(|limit| limit.at);
        let cuts = cuts.chain(boundaries().flat_map(Boundary::corners));
        let cuts = cuts.chain(drawn.corners_in(window).iter().map(|knot| knot.at));
        let mut worst = -UNBOUNDED;
        let mut lines: Vec<CellLine> = Vec::new();
        let mut drawn_at = [0, side.signed(drawn.image(window[0]))];
        for cell in cell_ends(window, cuts).windows(2) {
            let cell = [cell[0], cell[1]];
            drawn_at = [drawn_at[1], side.signed(drawn.image(cell[1]))];
            let line = |limits: CellLine| [limits[0] - drawn_at[0], limits[1] - drawn_at[1]];
            lines.clear();
            for point_limit in point_limits.around([cell[0]; 2]) {
                lines.push(line(cell.map(|at| point_limit.limit_at(side, self.drifts[clock], at))));
            }
            for boundary in boundaries().filter(|it| it.covers(cell[0]) && it.covers(cell[1])) {
                lines.push(line(cell.map(|at| side.signed(boundary.curve.image(at)))));
            }
            worst = max_with_peak(worst, &lines);
        }
        worst
    }

    fn boundaries<'a>(
        &self,
        graph: &'a Graph,
        side: Side,
        clock: usize,
    ) -> impl Iterator<Item = &'a Boundary> {
        let corridors = graph.chains[clock].corridors.iter();
        corridors.filter(|corridor| Some(corridor.host) == self.host).map(move |c| c.boundary(side))
    }
}
