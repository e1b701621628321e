//! Bounds in a large graph: from one clock to a chosen clock, the *pivot*, and from there to the
//! other.
//!
//! For example, if A can be 3 µs later than drawn against the pivot, and B 4 µs earlier, then A can
//! be 7 µs later than drawn against B. Each half is the bound of a pair itself, so the sum is about
//! twice the exact bound at worst.

use std::array::from_fn;
use std::iter::zip;

use super::pairs::{drawn_hull, widest_pair};
use super::relative::RelativeLimits;
use crate::components::Components;
use crate::fixed::{Drift, FixedNs, UNBOUNDED, finite, share};
use crate::graph::Graph;
use crate::mapping::Placement;
use crate::parallel::both;

/// How many pivots are tried. Each costs two searches, and more than two seldom help.
pub(super) const PIVOTS: usize = 2;

/// Errors are paired up within windows of time that hold about this many of a clock's points.
const POINTS_PER_WINDOW: usize = 64;

#[derive(Debug)]
pub(crate) struct Pivots {
    /// The clocks that are tied without the reference, whose limits are worked out separately.
    components: Components,
    choices: Vec<PivotLimits>,
}

/// Every clock's limits under one choice of pivots.
#[derive(Debug)]
struct PivotLimits {
    /// For each component, its pivot if it has one.
    pivots: Vec<Option<usize>>,
    relative: RelativeLimits,
}

impl Pivots {
    pub(crate) fn new(graph: &Graph) -> Self {
        let components = Components::new(graph, |_| true, graph.reference);
        let candidates: Vec<_> =
            components.clocks.iter().map(|component| ranked(graph, component)).collect();
        let choices = (0..PIVOTS).filter_map(|choice| {
            let pivots = candidates.iter().map(|ranked| ranked.get(choice).copied()).collect();
            PivotLimits::new(graph, &components, pivots)
        });
        Self { choices: choices.collect(), components }
    }

    pub(crate) fn pair_bound(
        &self,
        graph: &Graph,
        placement: &Placement,
        clocks: &[usize],
    ) -> Option<FixedNs> {
        let first = *clocks.first()?;
        if !clocks.iter().all(|&clock| self.components.together(first, clock)) {
            return None;
        }
        let [start, end] = drawn_hull(graph, placement, clocks)?;
        // Clocks have their greatest errors at different times, so each window of time is bounded
        // alone, with the pivot that does best there.
        let points: usize = clocks.iter().map(|&clock| graph.points(clock).len()).sum();
        let count = (points / clocks.len() / POINTS_PER_WINDOW + 1) as FixedNs;
        let cuts: Vec<_> = (0..=count).map(|cut| start + share(end - start, cut, count)).collect();
        let component = self.components.of_clock[first];
        let bounds = |choice: usize| {
            self.choices.get(choice)?.pair_bounds(graph, placement, component, clocks, &cuts)
        };
        let choices =
            both(from_fn::<_, PIVOTS, _>(|choice| choice), points, bounds).into_iter().flatten();
        choices.reduce(|a, b| zip(a, b).map(|(a, b)| a.min(b)).collect())?.into_iter().max()
    }

    /// The signed limits on what each pivot shows at the nominal time `at` of `clock`.
    pub(super) fn limits(
        &self,
        graph: &Graph,
        clock: usize,
        at: FixedNs,
    ) -> [[FixedNs; 2]; PIVOTS] {
        from_fn(|i| {
            self.choices.get(i).map_or([UNBOUNDED; 2], |v| v.relative.limits(graph, clock, at))
        })
    }

    /// The shortest in true time of `lengths`, which are paths between two `clocks` as measured on
    /// each pivot.
    pub(super) fn shortest(
        &self,
        graph: &Graph,
        clocks: [usize; 2],
        lengths: [FixedNs; PIVOTS],
    ) -> FixedNs {
        let [component, other] = clocks.map(|clock| self.components.of_clock[clock]);
        let in_true_time = |(choice, length): (&PivotLimits, FixedNs)| {
            let pivot = choice.pivots[component].filter(|_| component == other)?;
            Some(true_length(graph, pivot, finite(length)?))
        };
        zip(&self.choices, lengths).filter_map(in_true_time).fold(UNBOUNDED, FixedNs::min)
    }
}

impl PivotLimits {
    fn new(graph: &Graph, components: &Components, pivots: Vec<Option<usize>>) -> Option<Self> {
        let reference_clocks: Vec<_> = pivots.iter().flatten().copied().collect();
        if reference_clocks.is_empty() {
            return None;
        }
        let drift = |clock: usize| match pivots[components.of_clock[clock]] {
            Some(pivot) if pivot != clock => graph.drifts[clock].against(graph.drifts[pivot]),
            _ => Some(Drift::NONE),
        };
        let drifts = graph.clocks().map(drift).collect::<Option<_>>()?;
        let relative = RelativeLimits::new(graph, &reference_clocks, drifts, Some(components))?;
        Some(Self { pivots, relative })
    }

    /// The pair bound of `clocks`, all of `component`, in each window between `cuts` of the timeline.
    fn pair_bounds(
        &self,
        graph: &Graph,
        placement: &Placement,
        component: usize,
        clocks: &[usize],
        cuts: &[FixedNs],
    ) -> Option<Vec<FixedNs>> {
        let pivot = self.pivots[component]?;
        let mut errors = vec![Vec::with_capacity(clocks.len()); cuts.len() - 1];
        for &clock in clocks {
            let drawn = &placement.mappings[clock].curve;
            let on_pivot = drawn.onto(&placement.mappings[pivot].curve);
            for (errors, window) in zip(&mut errors, cuts.windows(2)) {
                let window = [window[0], window[1]].map(|time| drawn.preimage(time));
                errors.push(self.relative.errors(graph, clock, &on_pivot, window)?);
            }
        }
        errors.iter().map(|errors| Some(true_length(graph, pivot, widest_pair(errors)?))).collect()
    }
}

/// The clocks of a component that can be its pivot, the most promising first.
fn ranked(graph: &Graph, component: &[usize]) -> Vec<usize> {
    let is_steady = |&clock: &usize| Drift::NONE.against(graph.drifts[clock]).is_some();
    let mut clocks: Vec<_> = component.iter().copied().filter(is_steady).collect();
    clocks.sort_by_key(|&clock| std::cmp::Reverse(graph.points(clock).len()));
    if component.len() > 1 { clocks } else { Vec::new() }
}

/// The most that `length` on the pivot's clock can truly be.
fn true_length(graph: &Graph, pivot: usize, length: FixedNs) -> FixedNs {
    length + graph.drifts[pivot].over(length)
}
