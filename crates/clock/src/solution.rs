//! What follows from evidence that holds together.

use std::sync::OnceLock;

use itertools::Itertools;

use crate::bounds::{DistanceTable, Gap, GapQuery, Pivots, RelativeLimits, Routes, widest_pair};
use crate::components::Components;
use crate::fixed::{FixedNs, width_ns};
use crate::graph::Graph;
use crate::mapping::Placement;
use crate::parallel::both;
use crate::place::place;
use crate::side::Side;
use crate::statement::{ClockId, Reading};

/// How far the truth can be from where a reading is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    /// It happened at most this long before.
    pub earlier_ns: u64,
    /// It happened at most this long after.
    pub later_ns: u64,
}

/// Evidence that holds together. Each kind of bound is worked out when it is first asked for.
///
/// Bounds are right for any [`Placement`] of the same clocks, also one made from other evidence.
#[derive(Debug)]
pub struct Solution {
    graph: Graph,
    tied: Components,
    reference: OnceLock<Option<RelativeLimits>>,
    table: OnceLock<Option<DistanceTable>>,
    pivots: OnceLock<Pivots>,
}

impl Solution {
    pub(crate) fn new(graph: Graph) -> Self {
        let tied = Components::new(&graph, |_| true, None);
        let (reference, table, pivots) = Default::default();
        Self { graph, tied, reference, table, pivots }
    }

    /// Places every clock so that every statement holds.
    pub fn place(&self) -> Placement {
        place(&self.graph)
    }

    /// Whether the two clocks are bounded against each other on both sides.
    pub fn tied(&self, a: ClockId, b: ClockId) -> bool {
        self.tied.together(a.0, b.0)
    }

    /// The bound on `clock` over its whole extent, if it is tied to the reference.
    pub fn bound(&self, placement: &Placement, clock: ClockId) -> Option<Bound> {
        let [later, earlier] = self.errors(placement, clock.0)?;
        let later = later + placement.mapping(clock).rounding();
        Some(Bound { earlier_ns: width_ns(earlier), later_ns: width_ns(later) })
    }

    /// The most by which two of `clocks` can be misplaced against each other: two readings that
    /// are drawn at one instant were truly at most this far apart. Where a clock's extent ends
    /// before another's, it is extended at its drift bound.
    ///
    /// `None` if there are fewer than two clocks, or if two are not [tied](Self::tied).
    pub fn pair_bound(&self, placement: &Placement, clocks: &[ClockId]) -> Option<u64> {
        let clocks = clocks.iter().map(|clock| clock.0).sorted_unstable().dedup().collect_vec();
        if clocks.len() < 2 || !clocks.iter().all(|&clock| self.tied.together(clocks[0], clock)) {
            return None;
        }
        let graph = &self.graph;
        let errors: Option<Vec<_>> = clocks.iter().map(|&c| self.errors(placement, c)).collect();
        let through_reference = errors.and_then(|errors| widest_pair(&errors));
        let table = if clocks.len() <= DistanceTable::MAX_CLOCKS { self.table() } else { None };
        let direct = match table {
            Some(table) => table.pair_bound(graph, placement, &clocks),
            None => self.pivots().pair_bound(graph, placement, &clocks),
        };
        let rounding = clocks.iter().map(|&clock| placement.mappings[clock].rounding()).max()?;
        Some(width_ns(through_reference.into_iter().chain(direct).min()? + rounding))
    }

    /// For each `(a, b)`, limits on the true time of `b` minus that of `a`.
    pub fn gaps(&self, pairs: &[(Reading, Reading)]) -> Vec<Gap> {
        let routes = self.table().map_or_else(|| Routes::ViaPivots(self.pivots()), Routes::Exact);
        let query = GapQuery { graph: &self.graph, reference: self.reference(), routes };
        let halves = pairs.split_at(pairs.len() / 2).into();
        let [mut gaps, rest] = both(halves, pairs.len(), |pairs| query.gaps(pairs));
        gaps.extend(rest);
        gaps
    }

    /// How much later, and how much earlier, than it is drawn `clock` can be on the reference.
    fn errors(&self, placement: &Placement, clock: usize) -> Option<[FixedNs; 2]> {
        let (drawn, extent) = (&placement.mappings[clock].curve, self.graph.chains[clock].extent);
        if self.graph.reference == Some(clock) {
            return Some(Side::BOTH.map(|side| -side.signed(drawn.offset(0))));
        }
        self.reference()?.errors(&self.graph, clock, drawn, extent)
    }

    fn reference(&self) -> Option<&RelativeLimits> {
        self.reference.get_or_init(|| RelativeLimits::of_reference(&self.graph)).as_ref()
    }

    fn table(&self) -> Option<&DistanceTable> {
        self.table.get_or_init(|| DistanceTable::new(&self.graph)).as_ref()
    }

    fn pivots(&self) -> &Pivots {
        self.pivots.get_or_init(|| Pivots::new(&self.graph))
    }
}
