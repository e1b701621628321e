//! Every clock's limits, with time told by one of them.
//!
//! Statements only order instants, so they stay true if time is told by a drifting clock. That
//! clock then has no drift, each other clock has the drift of both, and two searches give the
//! limits of every point against it at the same instant.

use super::peak::{Line, cell_ends, raise};
use crate::anchors::Rail;
use crate::curve::Curve;
use crate::fine::{Drift, Fine, UNBOUNDED, finite};
use crate::graph::{Graph, Spot};
use crate::groups::Groups;
use crate::paths::{Limits, Network, Side};

#[derive(Debug)]
pub(crate) struct Frame {
    latest: Limits,
    earliest: Limits,
    drifts: Vec<Drift>,
    /// The reference, if it tells the time. Its anchors' rails then hold between points too.
    host: Option<usize>,
}

impl Frame {
    pub(crate) fn of_reference(graph: &Graph) -> Option<Self> {
        let frame = Self::new(graph, &[graph.reference?], graph.drifts(), None)?;
        Some(Self { host: graph.reference, ..frame })
    }

    /// `tellers` tell the time, each for its own group, and `drifts` are against them.
    pub(super) fn new(
        graph: &Graph,
        tellers: &[usize],
        drifts: Vec<Drift>,
        within: Option<&Groups>,
    ) -> Option<Self> {
        let network = Network { graph, positions: graph.nominal.items(), drifts: &drifts, within };
        let limits = |side| network.limits_from(side, tellers.iter().copied()).ok();
        let (latest, earliest) = (limits(Side::Latest)?, limits(Side::Earliest)?);
        Some(Self { latest, earliest, drifts, host: None })
    }

    /// The most that the teller can advance from one instant to another.
    pub(crate) fn longest(&self, graph: &Graph, from: &Spot, to: &Spot) -> Fine {
        self.limit(graph, Side::Latest, to) + self.limit(graph, Side::Earliest, from)
    }

    /// How much later, and how much earlier, than `drawn` says `clock` can be within `window`.
    pub(crate) fn errors(
        &self,
        graph: &Graph,
        clock: usize,
        drawn: &Curve,
        window: [Fine; 2],
    ) -> Option<[Fine; 2]> {
        let points = inside(&graph.nominal[clock], window, |&at| at);
        let corners = inside(drawn.corners(), window, |knot| knot.at);
        let ends =
            cell_ends(window, points.iter().copied().chain(corners.iter().map(|knot| knot.at)));
        let images: Vec<_> = ends.iter().map(|&at| drawn.image(at)).collect();
        let [later, earlier] = Side::BOTH.map(|side| {
            let mut worst = -UNBOUNDED;
            let mut lines: Vec<Line> = Vec::new();
            let mut spot = graph.locate(clock, window[0]);
            for (cell, drawn) in ends.windows(2).zip(images.windows(2)) {
                graph.advance(&mut spot, cell[0]);
                let line = |limit: &dyn Fn(Fine) -> Fine| {
                    [0, 1].map(|end| limit(cell[end]) - side.signed(drawn[end]))
                };
                lines.clear();
                for point in spot.near.clone() {
                    lines.push(line(&|at| self.via(graph, side, clock, point, at)));
                }
                for rail in self.rails(graph, side, clock) {
                    if rail.covers(cell[0]) && rail.covers(cell[1]) {
                        lines.push(line(&|at| side.signed(rail.curve.image(at))));
                    }
                }
                worst = raise(worst, &lines);
            }
            finite(worst)
        });
        Some([later?, earlier?])
    }

    fn limit(&self, graph: &Graph, side: Side, &Spot { clock, at, ref near }: &Spot) -> Fine {
        if self.host == Some(clock) {
            return side.signed(at);
        }
        let points = near.clone().map(|point| self.via(graph, side, clock, point, at));
        let rails = self.rails(graph, side, clock).filter(|rail| rail.covers(at));
        points.chain(rails.map(|rail| side.signed(rail.curve.image(at)))).fold(UNBOUNDED, Fine::min)
    }

    /// The limit that `point` puts on the nominal time `at` of its clock.
    #[inline]
    fn via(&self, graph: &Graph, side: Side, clock: usize, point: usize, at: Fine) -> Fine {
        let limits = if side == Side::Latest { &self.latest } else { &self.earliest };
        limits[point] + side.step(self.drifts[clock], graph.nominal.items()[point], at)
    }

    fn rails<'a>(
        &self,
        graph: &'a Graph,
        side: Side,
        clock: usize,
    ) -> impl Iterator<Item = &'a Rail> {
        let corridors = graph.chains[clock].corridors.iter();
        corridors.filter(|corridor| Some(corridor.host) == self.host).map(move |c| c.rail(side))
    }
}

/// The part of `sorted` that lies in `window`.
fn inside<T>(sorted: &[T], window: [Fine; 2], at: impl Fn(&T) -> Fine) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| at(item) < window[0])..];
    &rest[..rest.partition_point(|item| at(item) < window[1])]
}
