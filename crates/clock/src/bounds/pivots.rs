//! Bounds in a large graph: from one clock to a pivot, and from the pivot to the other.
//!
//! Each half is a pair bound itself, so the sum is about twice the exact bound at worst.

use std::array::from_fn;
use std::iter::zip;

use super::frame::Frame;
use super::{drawn_hull, widest_pair};
use crate::fine::{Drift, Fine, UNBOUNDED, finite, share};
use crate::graph::Graph;
use crate::groups::Groups;
use crate::mapping::Placement;
use crate::parallel::both;

/// Each costs two searches, and more than two seldom help.
pub(super) const PIVOTS: usize = 2;

/// Errors are paired up within windows of time that hold about this many of a clock's points.
const POINTS_PER_WINDOW: usize = 64;

#[derive(Debug)]
pub(crate) struct Pivots {
    /// Clocks that are tied without the reference, which has a frame of its own.
    groups: Groups,
    views: Vec<View>,
}

#[derive(Debug)]
struct View {
    /// For each group, its pivot if it has one.
    pivots: Vec<Option<usize>>,
    frame: Frame,
}

impl Pivots {
    pub(crate) fn new(graph: &Graph) -> Self {
        let groups = Groups::new(graph, |_| true, graph.reference);
        let candidates: Vec<_> = groups.clocks.iter().map(|group| ranked(graph, group)).collect();
        let views = (0..PIVOTS).filter_map(|choice| {
            View::new(graph, &groups, candidates.iter().map(|c| c.get(choice).copied()).collect())
        });
        Self { views: views.collect(), groups }
    }

    pub(crate) fn pair_bound(
        &self,
        graph: &Graph,
        drawing: &Placement,
        clocks: &[usize],
    ) -> Option<Fine> {
        let first = *clocks.first()?;
        if !clocks.iter().all(|&clock| self.groups.together(first, clock)) {
            return None;
        }
        let [start, end] = drawn_hull(graph, drawing, clocks)?;
        // Clocks are at their worst at different times, and so is each pivot.
        let points: usize = clocks.iter().map(|&clock| graph.points(clock).len()).sum();
        let count = (points / clocks.len() / POINTS_PER_WINDOW + 1) as Fine;
        let cuts: Vec<_> = (0..=count).map(|cut| start + share(end - start, cut, count)).collect();
        let group = self.groups.of_clock[first];
        let bounds =
            |view: usize| self.views.get(view)?.pair_bounds(graph, drawing, group, clocks, &cuts);
        let views =
            both(from_fn::<_, PIVOTS, _>(|view| view), points, bounds).into_iter().flatten();
        views.reduce(|a, b| zip(a, b).map(|(a, b)| a.min(b)).collect())?.into_iter().max()
    }

    /// The signed limits on what each pivot shows at the nominal time `at` of `clock`.
    pub(super) fn limits(&self, graph: &Graph, clock: usize, at: Fine) -> [[Fine; 2]; PIVOTS] {
        from_fn(|i| self.views.get(i).map_or([UNBOUNDED; 2], |v| v.frame.limits(graph, clock, at)))
    }

    /// The tightest limit in true time, of `lengths` between two `clocks` as each pivot tells them.
    pub(super) fn shortest(
        &self,
        graph: &Graph,
        clocks: [usize; 2],
        lengths: [Fine; PIVOTS],
    ) -> Fine {
        let [group, other] = clocks.map(|clock| self.groups.of_clock[clock]);
        let in_true_time = |(view, length): (&View, Fine)| {
            let pivot = view.pivots[group].filter(|_| group == other)?;
            Some(true_length(graph, pivot, finite(length)?))
        };
        zip(&self.views, lengths).filter_map(in_true_time).fold(UNBOUNDED, Fine::min)
    }
}

impl View {
    fn new(graph: &Graph, groups: &Groups, pivots: Vec<Option<usize>>) -> Option<Self> {
        let tellers: Vec<_> = pivots.iter().flatten().copied().collect();
        if tellers.is_empty() {
            return None;
        }
        let drift = |clock: usize| match pivots[groups.of_clock[clock]] {
            Some(pivot) if pivot != clock => {
                graph.chains[clock].drift.against(graph.chains[pivot].drift)
            }
            _ => Some(Drift::NONE),
        };
        let drifts = graph.clocks().map(drift).collect::<Option<_>>()?;
        Some(Self { frame: Frame::new(graph, &tellers, drifts, Some(groups))?, pivots })
    }

    /// The pair bound of `clocks`, all of `group`, in each window between `cuts` of the timeline.
    fn pair_bounds(
        &self,
        graph: &Graph,
        drawing: &Placement,
        group: usize,
        clocks: &[usize],
        cuts: &[Fine],
    ) -> Option<Vec<Fine>> {
        let pivot = self.pivots[group]?;
        let mut errors = vec![Vec::with_capacity(clocks.len()); cuts.len() - 1];
        for &clock in clocks {
            let drawn = &drawing.mappings[clock].curve;
            let on_pivot = drawn.onto(&drawing.mappings[pivot].curve);
            for (errors, window) in zip(&mut errors, cuts.windows(2)) {
                let window = [window[0], window[1]].map(|time| drawn.preimage(time));
                errors.push(self.frame.errors(graph, clock, &on_pivot, window)?);
            }
        }
        errors.iter().map(|errors| Some(true_length(graph, pivot, widest_pair(errors)?))).collect()
    }
}

/// The clocks of a group that can be its pivot, the most promising first.
fn ranked(graph: &Graph, group: &[usize]) -> Vec<usize> {
    let is_steady = |&clock: &usize| Drift::NONE.against(graph.chains[clock].drift).is_some();
    let mut clocks: Vec<_> = group.iter().copied().filter(is_steady).collect();
    clocks.sort_by_key(|&clock| std::cmp::Reverse(graph.points(clock).len()));
    if group.len() > 1 { clocks } else { Vec::new() }
}

/// The most that `length` on the pivot's clock can truly be.
fn true_length(graph: &Graph, pivot: usize, length: Fine) -> Fine {
    length + graph.chains[pivot].drift.over(length)
}
