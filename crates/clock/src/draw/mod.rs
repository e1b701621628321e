//! Choosing one legal place for every clock.
//!
//! 1. Anchors give a clock its slope.
//! 2. Clocks that links tie together are placed against each other ([`linked`]).
//! 3. Each such group, or lone clock, is shifted as one body ([`place`]).
//! 4. Whatever still breaks a statement is moved until it does not ([`project`]).

mod linked;
mod place;
mod project;
mod thin;

use crate::curve::Curve;
use crate::evidence::Start;
use crate::fine::Fine;
use crate::graph::Graph;
use crate::groups::Groups;
use crate::mapping::{Mapping, Placement};

/// A drawing in the making.
struct Sketch<'a> {
    graph: &'a Graph,
    /// A time for each point.
    times: Vec<Fine>,
    /// The clocks that stay at their nominal times.
    is_fixed: Vec<bool>,
}

pub(crate) fn draw(graph: &Graph) -> Placement {
    let mut sketch = Sketch::new(graph);
    let groups = Groups::new(graph, |hub| hub.is_link, None);
    linked::align(&mut sketch, &groups);
    place::shift_bodies(&mut sketch, &groups);
    sketch.project(None);
    let mapping = |clock: usize| {
        let curve = thin::curve(&graph.nominal[clock], &sketch.times[graph.points(clock)]);
        Mapping::new(graph.chains[clock].scale, curve)
    };
    Placement { mappings: graph.clocks().map(mapping).collect() }
}

impl<'a> Sketch<'a> {
    fn new(graph: &'a Graph) -> Self {
        let starts = || graph.chains.iter().map(|chain| chain.start);
        let is_fixed = starts().map(|start| start != Start::Free).collect();
        let mut sketch = Self { graph, times: graph.nominal.items().to_vec(), is_fixed };
        if starts().any(|start| start == Start::Nominal) && !sketch.can_keep_fixed() {
            sketch.is_fixed = starts().map(|start| start == Start::Reference).collect();
        }
        for clock in graph.clocks() {
            sketch.set(clock, &sketch.own_curve(clock));
        }
        sketch
    }

    /// Where `clock` would be by its anchors alone, with their host at its nominal time.
    fn own_curve(&self, clock: usize) -> Curve {
        let chain = &self.graph.chains[clock];
        let Some(first) = chain.corridors.first().filter(|_| !self.is_fixed[clock]) else {
            return Curve::default();
        };
        let corridors = chain.corridors.iter().filter(|corridor| corridor.host == first.host);
        let knots = corridors.flat_map(|corridor| corridor.middle(chain.drift));
        Curve::through(knots.collect()).limited(chain.drift)
    }

    fn set(&mut self, clock: usize, curve: &Curve) {
        let times = &mut self.times[self.graph.points(clock)];
        for (time, &at) in times.iter_mut().zip(&self.graph.nominal[clock]) {
            *time = curve.image(at);
        }
    }

    fn shift(&mut self, clock: usize, by: Fine) {
        self.times[self.graph.points(clock)].iter_mut().for_each(|time| *time += by);
    }

    /// How far the middle point of `clock` is from its nominal time.
    fn offset(&self, clock: usize) -> Option<Fine> {
        let points = self.graph.points(clock);
        let middle = points.clone().nth(points.len() / 2)?;
        Some(self.times[middle] - self.graph.nominal.items()[middle])
    }
}
