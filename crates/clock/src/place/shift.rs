//! Shifts each component of linked clocks, and each lone clock, as a whole.
//!
//! Components are placed outward from the fixed clocks, each within what its statements with those
//! before it allow. Say that is a shift of 10 to 50. A component with anchors takes the middle, 30.
//! Wall clocks move as little as they can. A device that is only known to lie inside a host's span
//! takes the earliest, 10, because nearly all of such a span's slack comes after the work.

use std::collections::VecDeque;

use super::draft::Draft;
use crate::components::Components;
use crate::fixed::{FixedNs, NS, UNBOUNDED, finite};
use crate::graph::HubEdge;
use crate::median::lower_median;
use crate::side::Side;
use crate::statement::Origin;

pub(super) fn shift_components(draft: &mut Draft, components: &Components) {
    let graph = draft.graph;
    let mut is_host = vec![false; graph.chains.len()];
    graph.chains.iter().flat_map(|c| &c.corridors).for_each(|c| is_host[c.host] = true);
    let mut placer = Placer {
        draft,
        components,
        is_host,
        limits: vec![[UNBOUNDED; 2]; graph.hubs.len()],
        is_reached: vec![false; components.clocks.len()],
        queue: VecDeque::new(),
    };
    // Components with a known origin go first, then hosts, since the others are placed inside
    // those.
    let mut roots: Vec<_> = (0..components.clocks.len()).collect();
    roots.sort_by_cached_key(|&component| {
        let clocks = &components.clocks[component];
        let any = |test: &dyn Fn(usize) -> bool| clocks.iter().any(|&clock| test(clock));
        let is_free = !any(&|clock| graph.chains[clock].origin != Origin::Unknown);
        (is_free, !any(&|clock| placer.is_host[clock] || placer.encloses(clock)))
    });
    let fixed =
        |&component: &usize| components.clocks[component].iter().any(|&c| placer.draft.is_fixed[c]);
    for component in roots.iter().copied().filter(fixed).collect::<Vec<_>>() {
        placer.reach(component);
    }
    placer.drain();
    for component in roots {
        placer.reach(component);
        placer.drain();
    }
}

struct Placer<'a, 'g> {
    draft: &'a mut Draft<'g>,
    components: &'a Components,
    /// Whether anchors were taken against each clock.
    is_host: Vec<bool>,
    /// For each hub and [`Side`], the signed limit that the placed clocks put on it.
    limits: Vec<[FixedNs; 2]>,
    is_reached: Vec<bool>,
    queue: VecDeque<usize>,
}

impl Placer<'_, '_> {
    fn reach(&mut self, component: usize) {
        if !std::mem::replace(&mut self.is_reached[component], true) {
            self.queue.push_back(component);
        }
    }

    fn drain(&mut self) {
        while let Some(component) = self.queue.pop_front() {
            let clocks = &self.components.clocks[component];
            if clocks.iter().any(|&clock| self.draft.is_fixed[clock]) {
                clocks.iter().for_each(|&clock| self.propagate(clock));
            } else if self.anchors_disagree(clocks) {
                for &clock in clocks {
                    self.draft.set(clock, &self.draft.own_curve(clock));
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
            self.draft.shift(clock, shift);
            self.propagate(clock);
        }
    }

    fn shift(&self, clocks: &[usize]) -> FixedNs {
        let chains = &self.draft.graph.chains;
        let is_anchored = |&c: &usize| self.is_host[c] || !chains[c].corridors.is_empty();
        let walls = clocks.iter().filter(|&&clock| chains[clock].origin == Origin::Wall);
        let unmoved =
            lower_median(walls.filter_map(|&clock| self.draft.offset(clock))).map(|by| -by);
        match (self.room(clocks), unmoved) {
            ([Some(latest), Some(earliest)], _) if clocks.iter().any(is_anchored) => {
                // A whole number of nanoseconds, so that a clock is not moved by mere rounding.
                latest.midpoint(earliest) / NS * NS
            }
            ([latest, earliest], Some(unmoved)) => {
                unmoved.min(latest.unwrap_or(UNBOUNDED)).max(earliest.unwrap_or(-UNBOUNDED))
            }
            // The host takes its latest time, so that the work that it encloses comes early in its
            // span.
            ([Some(latest), _], None) if matches!(*clocks, [clock] if self.encloses(clock)) => {
                latest
            }
            ([latest, earliest], None) => earliest.or(latest).unwrap_or(0),
        }
    }

    /// The greatest and the least shift that the placed clocks allow.
    fn room(&self, clocks: &[usize]) -> [Option<FixedNs>; 2] {
        let Draft { graph, times, .. } = &*self.draft;
        Side::BOTH.map(|side| {
            let hub_edges = &graph.edges(side).1.of_point;
            let mut room = UNBOUNDED;
            for &clock in clocks {
                for &HubEdge { point, hub } in hub_edges.items_of(graph.points(clock)) {
                    room = room.min(self.limits[hub][side as usize] - side.signed(times[point]));
                }
            }
            finite(room).map(|room| side.signed(room))
        })
    }

    /// Whether the anchors show that these clocks did not exit their links together.
    fn anchors_disagree(&self, clocks: &[usize]) -> bool {
        let radius = |&clock: &usize| {
            self.draft.graph.chains[clock].corridors.iter().map(|c| c.radius()).max()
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
        let Draft { graph, is_fixed, .. } = &*self.draft;
        let mut points = graph.points(clock);
        let (Some(first), Some(last)) = (points.next(), points.next_back()) else { return false };
        let brackets = |side: Side, point: usize| {
            let (into, out) = graph.edges(side);
            let hub_edges = &into.of_point[point];
            let is_loose = |&HubEdge { hub, .. }: &HubEdge| {
                !graph.hubs[hub].is_link && out.of_hub[hub].iter().all(|m| !is_fixed[m.clock])
            };
            !hub_edges.is_empty() && hub_edges.iter().all(is_loose)
        };
        brackets(Side::Earliest, first) && brackets(Side::Latest, last)
    }

    /// Passes the times of a placed clock on to its hubs, and queues the components beyond them.
    fn propagate(&mut self, clock: usize) {
        let graph = self.draft.graph;
        for side in Side::BOTH {
            let (into, out) = graph.edges(side);
            for &HubEdge { point, hub } in into.of_point.items_of(graph.points(clock)) {
                let limit = &mut self.limits[hub][side as usize];
                let is_first = *limit == UNBOUNDED;
                *limit = side.signed(self.draft.times[point]).min(*limit);
                if is_first {
                    for member in &out.of_hub[hub] {
                        self.reach(self.components.of_clock[member.clock]);
                    }
                }
            }
        }
    }
}
