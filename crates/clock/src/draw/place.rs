//! Shifting each group of linked clocks, and each lone clock, as one body.
//!
//! Bodies are placed outward from the fixed clocks, each by its statements with those before it.

use std::collections::VecDeque;

use super::Sketch;
use crate::evidence::Start;
use crate::fine::{Fine, NS, UNBOUNDED, finite};
use crate::graph::Spoke;
use crate::groups::Groups;
use crate::median::lower_median;
use crate::paths::Side;

pub(super) fn shift_bodies(sketch: &mut Sketch, groups: &Groups) {
    let graph = sketch.graph;
    let mut is_host = vec![false; graph.chains.len()];
    graph.chains.iter().flat_map(|c| &c.corridors).for_each(|c| is_host[c.host] = true);
    let mut placer = Placer {
        sketch,
        groups,
        is_host,
        limits: vec![[UNBOUNDED; 2]; graph.hubs.len()],
        is_reached: vec![false; groups.clocks.len()],
        queue: VecDeque::new(),
    };
    // Bodies that know their place go first. Failing those, a host is what others are placed in.
    let mut roots: Vec<_> = (0..groups.clocks.len()).collect();
    roots.sort_by_cached_key(|&body| {
        let clocks = &groups.clocks[body];
        let any = |test: &dyn Fn(usize) -> bool| clocks.iter().any(|&clock| test(clock));
        let is_free = !any(&|clock| graph.chains[clock].start != Start::Free);
        (is_free, !any(&|clock| placer.is_host[clock] || placer.encloses(clock)))
    });
    let fixed = |&body: &usize| groups.clocks[body].iter().any(|&c| placer.sketch.is_fixed[c]);
    for body in roots.iter().copied().filter(fixed).collect::<Vec<_>>() {
        placer.reach(body);
    }
    placer.drain();
    for body in roots {
        placer.reach(body);
        placer.drain();
    }
}

struct Placer<'a, 'g> {
    sketch: &'a mut Sketch<'g>,
    groups: &'a Groups,
    /// Whether anchors were taken against each clock.
    is_host: Vec<bool>,
    /// For each hub and [`Side`], the signed limit that the placed clocks put on it.
    limits: Vec<[Fine; 2]>,
    is_reached: Vec<bool>,
    queue: VecDeque<usize>,
}

impl Placer<'_, '_> {
    fn reach(&mut self, body: usize) {
        if !std::mem::replace(&mut self.is_reached[body], true) {
            self.queue.push_back(body);
        }
    }

    fn drain(&mut self) {
        while let Some(body) = self.queue.pop_front() {
            let clocks = &self.groups.clocks[body];
            if clocks.iter().any(|&clock| self.sketch.is_fixed[clock]) {
                clocks.iter().for_each(|&clock| self.publish(clock));
            } else if self.anchors_disagree(clocks) {
                for &clock in clocks {
                    self.sketch.set(clock, &self.sketch.own_curve(clock));
                    self.place(&[clock]);
                }
            } else {
                self.place(clocks);
            }
        }
    }

    fn place(&mut self, clocks: &[usize]) {
        let shift = self.shift(clocks);
        for &clock in clocks {
            self.sketch.shift(clock, shift);
            self.publish(clock);
        }
    }

    fn shift(&self, clocks: &[usize]) -> Fine {
        let chains = &self.sketch.graph.chains;
        let is_anchored = |&c: &usize| self.is_host[c] || !chains[c].corridors.is_empty();
        let walls = clocks.iter().filter(|&&clock| chains[clock].start == Start::Nominal);
        let unmoved =
            lower_median(walls.filter_map(|&clock| self.sketch.offset(clock))).map(|by| -by);
        match (self.room(clocks), unmoved) {
            ([Some(latest), Some(earliest)], _) if clocks.iter().any(is_anchored) => {
                // A whole number of nanoseconds, so that a clock is not moved by mere rounding.
                latest.midpoint(earliest) / NS * NS
            }
            ([latest, earliest], Some(unmoved)) => {
                unmoved.min(latest.unwrap_or(UNBOUNDED)).max(earliest.unwrap_or(-UNBOUNDED))
            }
            // A host goes late so that what it encloses comes early in it.
            ([Some(latest), _], None) if matches!(*clocks, [clock] if self.encloses(clock)) => {
                latest
            }
            ([latest, earliest], None) => earliest.or(latest).unwrap_or(0),
        }
    }

    /// The greatest and the least shift that the placed clocks allow.
    fn room(&self, clocks: &[usize]) -> [Option<Fine>; 2] {
        let Sketch { graph, times, .. } = &*self.sketch;
        Side::BOTH.map(|side| {
            let spokes = &graph.edges(side).1.of_point;
            let mut room = UNBOUNDED;
            for &clock in clocks {
                for &Spoke { point, hub } in spokes.run(graph.points(clock)) {
                    room = room.min(self.limits[hub][side as usize] - side.signed(times[point]));
                }
            }
            finite(room).map(|room| side.signed(room))
        })
    }

    /// Whether the anchors show that these clocks did not leave their links together.
    fn anchors_disagree(&self, clocks: &[usize]) -> bool {
        let radius = |&clock: &usize| {
            self.sketch.graph.chains[clock].corridors.iter().map(|c| c.radius()).max()
        };
        let radii: Option<Vec<_>> = clocks.iter().map(radius).collect();
        match (radii.and_then(|radii| radii.into_iter().max()), self.room(clocks)) {
            (Some(radius), [Some(latest), Some(earliest)]) => earliest - latest > radius,
            _ => false,
        }
    }

    /// Whether `clock` only brackets other clocks: it opens before them and closes after them, and
    /// has no statement with a fixed one.
    fn encloses(&self, clock: usize) -> bool {
        let Sketch { graph, is_fixed, .. } = &*self.sketch;
        let mut points = graph.points(clock);
        let (Some(first), Some(last)) = (points.next(), points.next_back()) else { return false };
        let brackets = |side: Side, point: usize| {
            let (into, out) = graph.edges(side);
            let spokes = &into.of_point[point];
            let is_loose = |&Spoke { hub, .. }: &Spoke| {
                !graph.hubs[hub].is_link && out.of_hub[hub].iter().all(|m| !is_fixed[m.clock])
            };
            !spokes.is_empty() && spokes.iter().all(is_loose)
        };
        brackets(Side::Earliest, first) && brackets(Side::Latest, last)
    }

    /// Lets a placed clock limit its hubs, and queues the bodies beyond them.
    fn publish(&mut self, clock: usize) {
        let graph = self.sketch.graph;
        for side in Side::BOTH {
            let (into, out) = graph.edges(side);
            for &Spoke { point, hub } in into.of_point.run(graph.points(clock)) {
                let limit = &mut self.limits[hub][side as usize];
                let is_first = *limit == UNBOUNDED;
                *limit = side.signed(self.sketch.times[point]).min(*limit);
                if is_first {
                    out.of_hub[hub].iter().for_each(|m| self.reach(self.groups.of_clock[m.clock]));
                }
            }
        }
    }
}
