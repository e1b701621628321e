//! Places linked clocks against each other, so that they exit their links together.
//!
//! Members of a barrier exit at nearly the same instant. A walk starts from the best known clock,
//! and gives each clock that it reaches the median of the offsets that would make its exits agree
//! with those before it. If B's exits are 1,000, 1,002 and 1,090 behind A's, B is shifted by 1,002.
//! If no constant shifts are legal, the median is taken over short stretches of time instead, which
//! follows the drift.

use std::collections::VecDeque;

use super::draft::Draft;
use crate::components::Components;
use crate::curve::{Curve, Knot};
use crate::fixed::{FixedNs, share};
use crate::graph::Graph;
use crate::lists::Lists;
use crate::median::lower_median;
use crate::statement::Origin;
use crate::time::Ticks;

/// How closely a clock follows the times at which it should exit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    /// By one shift, which keeps its durations.
    Shift,
    /// By a curve, for clocks that drift too far for any shift to be legal.
    Follow,
}

/// Makes the links inside each component hold. Where a component lies as a whole is left open.
pub(super) fn align(draft: &mut Draft, components: &Components) {
    let graph = draft.graph;
    let is_loose =
        |component: &[usize]| component.len() > 1 && component.iter().any(|&c| !draft.is_fixed[c]);
    if !components.clocks.iter().any(is_loose) {
        return;
    }
    let sets = graph.exits.iter().enumerate();
    let exits = sets.flat_map(|(set, list)| list.iter().map(move |r| (r.clock.0, (set, r.ticks))));
    let exits = Lists::grouped(graph.chains.len(), exits);
    estimate(draft, components, &exits, Fit::Shift);
    if !draft.project_rigidly(Some(components)) {
        estimate(draft, components, &exits, Fit::Follow);
        draft.project(Some(components));
    }
}

fn estimate(draft: &mut Draft, components: &Components, exits: &Lists<(usize, Ticks)>, fit: Fit) {
    let graph = draft.graph;
    let mut walk = Walk {
        graph,
        components,
        exits,
        is_reached: vec![false; graph.chains.len()],
        instants: vec![None; graph.exits.len()],
    };
    let mut is_unplaced = vec![false; graph.chains.len()];
    for component in components.clocks.iter().filter(|component| component.len() > 1) {
        let roots = roots(draft, component, exits);
        let mut curves = walk.curves_from(draft, &roots, fit);
        if fit == Fit::Follow && !roots.iter().any(|&root| has_own_slope(draft, root)) {
            remove_common_drift(graph, &mut curves);
        }
        for (clock, curve) in curves {
            draft.set(clock, &curve.limited(graph.drifts[clock]));
        }
        // A wall clock's own position is a better guess than the middle of a lopsided interval.
        for &clock in component {
            is_unplaced[clock] =
                !walk.is_reached[clock] && graph.chains[clock].origin == Origin::Unknown;
        }
    }
    if is_unplaced.contains(&true) {
        draft.centre(components, &is_unplaced);
    }
}

fn has_own_slope(draft: &Draft, clock: usize) -> bool {
    draft.is_fixed[clock] || !draft.graph.chains[clock].corridors.is_empty()
}

/// The clocks that the others are placed against: the fixed ones, or else the best known.
fn roots(draft: &Draft, component: &[usize], exits: &Lists<(usize, Ticks)>) -> Vec<usize> {
    let fixed: Vec<_> = component.iter().copied().filter(|&clock| draft.is_fixed[clock]).collect();
    if !fixed.is_empty() {
        return fixed;
    }
    let suitability = |&c: &usize| (!exits[c].is_empty(), has_own_slope(draft, c), exits[c].len());
    component.iter().copied().rev().max_by_key(suitability).into_iter().collect()
}

/// A breadth-first walk over clocks that exit links together.
struct Walk<'a> {
    graph: &'a Graph,
    components: &'a Components,
    /// Each clock's exits, with the set of simultaneous exits that each belongs to.
    exits: &'a Lists<(usize, Ticks)>,
    is_reached: Vec<bool>,
    /// For each set of exits, the first component to reach it, and when it happens there.
    instants: Vec<Option<(usize, FixedNs)>>,
}

impl Walk<'_> {
    /// A curve for each clock that can be reached from `roots`.
    fn curves_from(&mut self, draft: &Draft, roots: &[usize], fit: Fit) -> Vec<(usize, Curve)> {
        roots.iter().for_each(|&root| self.is_reached[root] = true);
        let mut queue: VecDeque<_> = roots.iter().copied().collect();
        let mut curves = Vec::new();
        while let Some(clock) = queue.pop_front() {
            let own = draft.own_curve(clock);
            let curve = match fit {
                _ if curves.len() < roots.len() => own,
                Fit::Shift => shifted(&own, &self.samples(clock)),
                Fit::Follow => following(&own, self.samples(clock)),
            };
            self.propagate(clock, &curve, &mut queue);
            curves.push((clock, curve));
        }
        curves
    }

    /// The offsets at which `clock` would exit together with the clocks that are already placed.
    fn samples(&self, clock: usize) -> Vec<Knot> {
        let sample = |&(set, ticks): &(usize, Ticks)| {
            let (component, instant) = self.instants[set]?;
            let at = self.graph.chains[clock].scale.nominal(ticks);
            (component == self.components.of_clock[clock])
                .then_some(Knot { at, offset: instant - at })
        };
        self.exits[clock].iter().filter_map(sample).collect()
    }

    /// Gives a time by `clock` to each of its sets of exits that has none yet, and queues the other
    /// clocks in them.
    fn propagate(&mut self, clock: usize, curve: &Curve, queue: &mut VecDeque<usize>) {
        for &(set, ticks) in &self.exits[clock] {
            if self.instants[set].is_some() {
                continue;
            }
            let instant = curve.image(self.graph.chains[clock].scale.nominal(ticks));
            self.instants[set] = Some((self.components.of_clock[clock], instant));
            for peer in self.graph.exits[set].iter().map(|exit| exit.clock.0) {
                if self.components.together(clock, peer) && !self.is_reached[peer] {
                    self.is_reached[peer] = true;
                    queue.push_back(peer);
                }
            }
        }
    }
}

fn shifted(own: &Curve, samples: &[Knot]) -> Curve {
    let shift = lower_median(samples.iter().map(|sample| sample.offset - own.offset(sample.at)));
    own.plus(|_| shift.unwrap_or(0))
}

/// A curve through the medians of successive batches of samples, extended to the first and the last
/// sample.
fn following(own: &Curve, mut samples: Vec<Knot>) -> Curve {
    samples.sort();
    // With more samples there are both more batches and more samples in each.
    let batches = (samples.len().isqrt() / 2).max(2);
    let batch = |index: usize| {
        let batch =
            &samples[index * samples.len() / batches..(index + 1) * samples.len() / batches];
        let at = lower_median(batch.iter().map(|sample| sample.at))?;
        Some(Knot { at, offset: lower_median(batch.iter().map(|sample| sample.offset))? })
    };
    let medians = Curve::through((0..batches).filter_map(batch).collect());
    let knots = medians.corners();
    let ([first, second, ..], [.., last_but_one, last], [start, .., end]) =
        (knots, knots, samples.as_slice())
    else {
        return shifted(own, &samples);
    };
    let beyond = |inner: &Knot, outer: &Knot, at: FixedNs| {
        let whole = (outer.at - inner.at).abs();
        let rise = share(outer.offset - inner.offset, (at - outer.at).abs().min(whole), whole);
        Knot { at, offset: outer.offset + rise }
    };
    let ends = [beyond(second, first, start.at), beyond(last_but_one, last, end.at)];
    Curve::through([knots, &ends].concat())
}

/// Takes the root's own drift out of `curves`, so that the median clock keeps its nominal rate, or
/// as near to it as lets every clock stay within its drift bound.
fn remove_common_drift(graph: &Graph, curves: &mut [(usize, Curve)]) {
    let ends = |(clock, curve): &(usize, Curve)| {
        let points = &graph.nominal[*clock];
        Some([*points.first()?, *points.last()?].map(|at| curve.image(at)))
    };
    let hull = curves.iter().filter_map(ends).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    let Some([start, end]) = hull.filter(|hull| hull[0] < hull[1]) else { return };
    let (mut rises, mut least, mut most) = (Vec::new(), FixedNs::MIN, FixedNs::MAX);
    for (clock, curve) in curves.iter() {
        let rise = match curve.corners() {
            [first, .., last] => last.offset - first.offset,
            _ => 0,
        };
        let room = graph.drifts[*clock].over(end - start);
        (least, most) = (least.max(rise - room), most.min(rise + room));
        rises.push(rise);
    }
    let tilt = match lower_median(rises) {
        Some(rise) if least <= most => rise.clamp(least, most),
        _ => least.midpoint(most),
    };
    let common =
        Curve::through(vec![Knot { at: start, offset: 0 }, Knot { at: end, offset: tilt }]);
    for (clock, curve) in curves {
        let points = &graph.nominal[*clock];
        let corners = curve.corners().iter().map(|knot| &knot.at);
        let knots = corners.chain(points.first()).chain(points.last());
        let levelled =
            |&at: &FixedNs| Knot { at, offset: curve.offset(at) - common.offset(curve.image(at)) };
        *curve = Curve::through(knots.map(levelled).collect());
    }
}
