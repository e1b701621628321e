//! A placement while it is being worked out.

use crate::curve::Curve;
use crate::fixed::FixedNs;
use crate::graph::Graph;
use crate::statement::Origin;

/// A time for every point, which the steps of placing improve in turn.
pub(super) struct Draft<'a> {
    pub(super) graph: &'a Graph,
    /// A time for each point.
    pub(super) times: Vec<FixedNs>,
    /// The clocks that stay at their nominal times.
    pub(super) is_fixed: Vec<bool>,
}

impl<'a> Draft<'a> {
    /// Every clock at its nominal time. Those whose origin is known are fixed there.
    pub(super) fn new(graph: &'a Graph) -> Self {
        let is_fixed = graph.chains.iter().map(|chain| chain.origin != Origin::Unknown).collect();
        Self { graph, times: graph.nominal.items().to_vec(), is_fixed }
    }

    /// Where `clock` would be by its anchors alone, with their host at its nominal time.
    pub(super) fn own_curve(&self, clock: usize) -> Curve {
        let (chain, drift) = (&self.graph.chains[clock], self.graph.drifts[clock]);
        let Some(first) = chain.corridors.first().filter(|_| !self.is_fixed[clock]) else {
            return Curve::default();
        };
        let corridors = chain.corridors.iter().filter(|corridor| corridor.host == first.host);
        let knots = corridors.flat_map(|corridor| corridor.middle(drift));
        Curve::through(knots.collect()).limited(drift)
    }

    pub(super) fn set(&mut self, clock: usize, curve: &Curve) {
        let times = &mut self.times[self.graph.points(clock)];
        for (time, &at) in times.iter_mut().zip(&self.graph.nominal[clock]) {
            *time = curve.image(at);
        }
    }

    pub(super) fn shift(&mut self, clock: usize, by: FixedNs) {
        self.times[self.graph.points(clock)].iter_mut().for_each(|time| *time += by);
    }

    /// How far the middle point of `clock` is from its nominal time.
    pub(super) fn offset(&self, clock: usize) -> Option<FixedNs> {
        let points = self.graph.points(clock);
        let middle = points.clone().nth(points.len() / 2)?;
        Some(self.times[middle] - self.graph.nominal.items()[middle])
    }
}
