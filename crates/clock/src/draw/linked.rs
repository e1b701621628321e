//! Placing linked clocks against each other, so that they leave their links together.

use std::collections::VecDeque;

use super::Sketch;
use crate::curve::{Curve, Knot};
use crate::evidence::Start;
use crate::fine::{Fine, share};
use crate::graph::Graph;
use crate::groups::Groups;
use crate::lists::Lists;
use crate::median::lower_median;
use crate::time::Ticks;

/// How closely a clock follows the times at which it should have left.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    /// By one shift, which keeps its durations.
    Shift,
    /// By a curve, for clocks that drift too far for any shift to be legal.
    Follow,
}

/// Makes the links inside each group hold. Where a group lies as a whole is left open.
pub(super) fn align(sketch: &mut Sketch, groups: &Groups) {
    let graph = sketch.graph;
    let is_loose = |group: &[usize]| group.len() > 1 && group.iter().any(|&c| !sketch.is_fixed[c]);
    if !groups.clocks.iter().any(is_loose) {
        return;
    }
    let sets = graph.leaves.iter().enumerate();
    let leaves = sets.flat_map(|(set, list)| list.iter().map(move |r| (r.clock.0, (set, r.ticks))));
    let leaves = Lists::grouped(graph.chains.len(), leaves);
    estimate(sketch, groups, &leaves, Fit::Shift);
    if !sketch.project_rigidly(Some(groups)) {
        estimate(sketch, groups, &leaves, Fit::Follow);
        sketch.project(Some(groups));
    }
}

fn estimate(sketch: &mut Sketch, groups: &Groups, leaves: &Lists<(usize, Ticks)>, fit: Fit) {
    let graph = sketch.graph;
    let mut walk = Walk {
        graph,
        groups,
        leaves,
        is_reached: vec![false; graph.chains.len()],
        instants: vec![None; graph.leaves.len()],
    };
    let mut lost = vec![false; graph.chains.len()];
    for group in groups.clocks.iter().filter(|group| group.len() > 1) {
        let roots = roots(sketch, group, leaves);
        let mut curves = walk.curves_from(sketch, &roots, fit);
        if fit == Fit::Follow && !roots.iter().any(|&root| has_own_slope(sketch, root)) {
            level(graph, &mut curves);
        }
        for (clock, curve) in curves {
            sketch.set(clock, &curve.limited(graph.chains[clock].drift));
        }
        // A wall clock's own position is a better guess than the middle of a lopsided interval.
        for &clock in group {
            lost[clock] = !walk.is_reached[clock] && graph.chains[clock].start == Start::Free;
        }
    }
    if lost.contains(&true) {
        sketch.centre(groups, &lost);
    }
}

fn has_own_slope(sketch: &Sketch, clock: usize) -> bool {
    sketch.is_fixed[clock] || !sketch.graph.chains[clock].corridors.is_empty()
}

/// The clocks that the others are placed against: the fixed ones, or else the best known.
fn roots(sketch: &Sketch, group: &[usize], leaves: &Lists<(usize, Ticks)>) -> Vec<usize> {
    let fixed: Vec<_> = group.iter().copied().filter(|&clock| sketch.is_fixed[clock]).collect();
    if !fixed.is_empty() {
        return fixed;
    }
    let merit = |&c: &usize| (!leaves[c].is_empty(), has_own_slope(sketch, c), leaves[c].len());
    group.iter().copied().rev().max_by_key(merit).into_iter().collect()
}

/// A breadth-first walk over clocks that leave together.
struct Walk<'a> {
    graph: &'a Graph,
    groups: &'a Groups,
    /// Each clock's leaves, with the set that each belongs to.
    leaves: &'a Lists<(usize, Ticks)>,
    is_reached: Vec<bool>,
    /// For each set, the first group to reach it, and when that one leaves.
    instants: Vec<Option<(usize, Fine)>>,
}

impl Walk<'_> {
    /// A curve for each clock that can be reached from `roots`.
    fn curves_from(&mut self, sketch: &Sketch, roots: &[usize], fit: Fit) -> Vec<(usize, Curve)> {
        roots.iter().for_each(|&root| self.is_reached[root] = true);
        let mut queue: VecDeque<_> = roots.iter().copied().collect();
        let mut curves = Vec::new();
        while let Some(clock) = queue.pop_front() {
            let own = sketch.own_curve(clock);
            let curve = match fit {
                _ if curves.len() < roots.len() => own,
                Fit::Shift => shifted(&own, &self.samples(clock)),
                Fit::Follow => following(&own, self.samples(clock)),
            };
            self.publish(clock, &curve, &mut queue);
            curves.push((clock, curve));
        }
        curves
    }

    /// The offsets at which `clock` would leave with the clocks before it.
    fn samples(&self, clock: usize) -> Vec<Knot> {
        let sample = |&(set, ticks): &(usize, Ticks)| {
            let (group, instant) = self.instants[set]?;
            let at = self.graph.chains[clock].scale.nominal(ticks);
            (group == self.groups.of_clock[clock]).then_some(Knot { at, offset: instant - at })
        };
        self.leaves[clock].iter().filter_map(sample).collect()
    }

    /// Lets `clock` say when the sets that have no instant yet leave, and queues their members.
    fn publish(&mut self, clock: usize, curve: &Curve, queue: &mut VecDeque<usize>) {
        for &(set, ticks) in &self.leaves[clock] {
            if self.instants[set].is_some() {
                continue;
            }
            let instant = curve.image(self.graph.chains[clock].scale.nominal(ticks));
            self.instants[set] = Some((self.groups.of_clock[clock], instant));
            for peer in self.graph.leaves[set].iter().map(|leave| leave.clock.0) {
                if self.groups.together(clock, peer) && !self.is_reached[peer] {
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

/// A curve through the medians of runs of samples, carried on to the first and the last.
fn following(own: &Curve, mut samples: Vec<Knot>) -> Curve {
    samples.sort();
    // More samples buy both more runs and steadier medians.
    let runs = (samples.len().isqrt() / 2).max(2);
    let run = |index: usize| {
        let run = &samples[index * samples.len() / runs..(index + 1) * samples.len() / runs];
        let at = lower_median(run.iter().map(|sample| sample.at))?;
        Some(Knot { at, offset: lower_median(run.iter().map(|sample| sample.offset))? })
    };
    let medians = Curve::through((0..runs).filter_map(run).collect());
    let knots = medians.corners();
    let ([first, second, ..], [.., last_but_one, last], [start, .., end]) =
        (knots, knots, samples.as_slice())
    else {
        return shifted(own, &samples);
    };
    let beyond = |inner: &Knot, outer: &Knot, at: Fine| {
        let whole = (outer.at - inner.at).abs();
        let rise = share(outer.offset - inner.offset, (at - outer.at).abs().min(whole), whole);
        Knot { at, offset: outer.offset + rise }
    };
    let ends = [beyond(second, first, start.at), beyond(last_but_one, last, end.at)];
    Curve::through([knots, &ends].concat())
}

/// Takes the root's own drift out of `curves`, so that the median clock keeps its nominal rate, or
/// as near to it as lets every clock stay within its drift bound.
fn level(graph: &Graph, curves: &mut [(usize, Curve)]) {
    let ends = |(clock, curve): &(usize, Curve)| {
        let points = &graph.nominal[*clock];
        Some([*points.first()?, *points.last()?].map(|at| curve.image(at)))
    };
    let hull = curves.iter().filter_map(ends).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    let Some([start, end]) = hull.filter(|hull| hull[0] < hull[1]) else { return };
    let (mut rises, mut least, mut most) = (Vec::new(), Fine::MIN, Fine::MAX);
    for (clock, curve) in curves.iter() {
        let rise = match curve.corners() {
            [first, .., last] => last.offset - first.offset,
            _ => 0,
        };
        let room = graph.chains[*clock].drift.over(end - start);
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
            |&at: &Fine| Knot { at, offset: curve.offset(at) - common.offset(curve.image(at)) };
        *curve = Curve::through(knots.map(levelled).collect());
    }
}
