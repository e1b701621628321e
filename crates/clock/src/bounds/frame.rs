//! Every clock's limits, with time told by one of them.
//!
//! Statements only order instants, so they stay true if time is told by a drifting clock. That
//! clock then has no drift, each other clock has the drift of both, and two searches give the
//! limits of every point against it at the same instant.

use super::peak::{Line, cell_ends, raise};
use crate::anchors::Rail;
use crate::curve::Curve;
use crate::finder::Finder;
use crate::fine::{Drift, Fine, UNBOUNDED, finite};
use crate::graph::Graph;
use crate::groups::Groups;
use crate::parallel::both;
use crate::paths::{Network, Pin, Side};

#[derive(Debug)]
pub(crate) struct Frame {
    /// For each [`Side`] and clock.
    pins: [Vec<Pins>; 2],
    drifts: Vec<Drift>,
    /// The reference, if it tells the time. Its anchors' rails then hold between points too.
    host: Option<usize>,
}

/// The limits on a clock that do not follow from each other. They give the rest.
#[derive(Debug)]
struct Pins {
    pins: Vec<Pin>,
    finder: Finder,
}

impl Pins {
    fn new(pins: Vec<Pin>) -> Self {
        Self { finder: Finder::new(&pins, 1, |pin| pin.at), pins }
    }

    /// The pins in `window`, and the next one on either side.
    #[inline]
    fn around(&self, window: [Fine; 2]) -> &[Pin] {
        let passed = self.finder.passed(&self.pins, window[0], |pin| pin.at);
        let inside = self.pins[passed..].iter().take_while(|pin| pin.at <= window[1]).count();
        &self.pins[passed.saturating_sub(1)..self.pins.len().min(passed + inside + 1)]
    }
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
        let [latest, earliest] = both(Side::BOTH, graph.point_count(), |side| {
            let mut pins = network.pins_from(side, tellers).ok()?;
            // A teller has no drift, so one pin holds all of it in place.
            tellers.iter().for_each(|&teller| pins[teller] = vec![Pin { at: 0, limit: 0 }]);
            Some(pins.into_iter().map(Pins::new).collect())
        });
        Some(Self { pins: [latest?, earliest?], drifts, host: None })
    }

    /// The signed limits on what the teller shows at the nominal time `at` of `clock`.
    pub(crate) fn limits(&self, graph: &Graph, clock: usize, at: Fine) -> [Fine; 2] {
        Side::BOTH.map(|side| {
            let pins = self.pins[side as usize][clock].around([at, at]).iter();
            let pins = pins.map(|pin| pin.limit_at(side, self.drifts[clock], at));
            let rails = self.rails(graph, side, clock).filter(|rail| rail.covers(at));
            let rails = rails.map(|rail| side.signed(rail.curve.image(at)));
            pins.chain(rails).fold(UNBOUNDED, Fine::min)
        })
    }

    /// How much later, and how much earlier, than `drawn` says `clock` can be within `window`.
    pub(crate) fn errors(
        &self,
        graph: &Graph,
        clock: usize,
        drawn: &Curve,
        window: [Fine; 2],
    ) -> Option<[Fine; 2]> {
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
        window: [Fine; 2],
    ) -> Fine {
        let pins = &self.pins[side as usize][clock];
        let rails = || self.rails(graph, side, clock);
        let cuts =
            pins.around(window).iter().map(|pin| pin.at).chain(rails().flat_map(Rail::corners));
        let cuts = cuts.chain(drawn.corners_in(window).iter().map(|knot| knot.at));
        let mut worst = -UNBOUNDED;
        let mut lines: Vec<Line> = Vec::new();
        let mut drawn_at = [0, side.signed(drawn.image(window[0]))];
        for cell in cell_ends(window, cuts).windows(2) {
            let cell = [cell[0], cell[1]];
            drawn_at = [drawn_at[1], side.signed(drawn.image(cell[1]))];
            let line = |limits: Line| [limits[0] - drawn_at[0], limits[1] - drawn_at[1]];
            lines.clear();
            for pin in pins.around([cell[0]; 2]) {
                lines.push(line(cell.map(|at| pin.limit_at(side, self.drifts[clock], at))));
            }
            for rail in rails().filter(|rail| cell.iter().all(|&at| rail.covers(at))) {
                lines.push(line(cell.map(|at| side.signed(rail.curve.image(at)))));
            }
            worst = raise(worst, &lines);
        }
        worst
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
