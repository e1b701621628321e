//! Bounds on a drawing, and on the time between two readings.
//!
//! A small graph gets a [`Table`] of all distances, which is exact. A large one is seen from a few
//! [`Pivots`]. The reference has a [`Frame`] either way.

mod frame;
mod gaps;
mod peak;
mod pivots;
mod table;

pub(crate) use frame::Frame;
pub(crate) use gaps::{Gauge, Routes};
pub(crate) use pivots::Pivots;
pub(crate) use table::Table;

use crate::fine::Fine;
use crate::graph::Graph;
use crate::mapping::Placement;

/// The greatest sum of one clock's error toward later and another's toward earlier.
pub(crate) fn widest_pair(errors: &[[Fine; 2]]) -> Option<Fine> {
    let (&[mut later, mut earlier], rest) = errors.split_first()?;
    let with_those_before = |error: &[Fine; 2]| {
        let widest = (error[0] + earlier).max(later + error[1]);
        (later, earlier) = (later.max(error[0]), earlier.max(error[1]));
        widest
    };
    rest.iter().map(with_those_before).max()
}

/// The stretch of the timeline on which any of `clocks` is drawn.
fn drawn_hull(graph: &Graph, drawing: &Placement, clocks: &[usize]) -> Option<[Fine; 2]> {
    let drawn = |&c: &usize| graph.chains[c].extent.map(|at| drawing.mappings[c].curve.image(at));
    clocks.iter().map(drawn).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}
