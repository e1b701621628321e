//! Bounds on a placement, and on the time between two readings.
//!
//! A small graph gets a [`DistanceTable`] of all shortest paths, which is exact. A large one is
//! bounded by way of a few clocks, the [`Pivots`]. Either way, [`RelativeLimits`] give each clock's
//! bounds against the reference clock.

mod gaps;
mod pairs;
mod peak;
mod pivots;
mod relative;
mod table;

pub use gaps::Gap;
pub(crate) use gaps::{GapQuery, Routes};
pub(crate) use pairs::widest_pair;
pub(crate) use pivots::Pivots;
pub(crate) use relative::RelativeLimits;
pub(crate) use table::DistanceTable;
