//! What both ways of bounding a pair of clocks need.

use crate::fixed::FixedNs;
use crate::graph::Graph;
use crate::mapping::Placement;

/// The greatest sum of one clock's error toward later and another's toward earlier.
pub(crate) fn widest_pair(errors: &[[FixedNs; 2]]) -> Option<FixedNs> {
    let (&[mut later, mut earlier], rest) = errors.split_first()?;
    let with_those_before = |error: &[FixedNs; 2]| {
        let widest = (error[0] + earlier).max(later + error[1]);
        (later, earlier) = (later.max(error[0]), earlier.max(error[1]));
        widest
    };
    rest.iter().map(with_those_before).max()
}

/// The stretch of the timeline on which any of `clocks` is drawn.
pub(super) fn drawn_hull(
    graph: &Graph,
    placement: &Placement,
    clocks: &[usize],
) -> Option<[FixedNs; 2]> {
    let drawn = |&c: &usize| graph.chains[c].extent.map(|at| placement.mappings[c].curve.image(at));
    clocks.iter().map(drawn).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}
