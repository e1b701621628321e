//! Internal to `swimlane-merge`: time types and the clock solver.
//!
//! All [`Evidence`] is one kind of statement: this reading of one clock came no later than that
//! reading of another. A rate bound ties together each clock's own readings. Shortest paths in the
//! resulting graph are the tightest bounds that the evidence allows, and a negative cycle is a
//! [`Contradiction`] (Patt-Shamir and Rajsbaum, 1994).
//!
//! A [`Solution`] proposes a [`Placement`], and says how far from the truth any drawing can be.

mod anchors;
mod bounds;
mod contradiction;
mod curve;
mod draw;
mod evidence;
mod finder;
mod fine;
mod graph;
mod groups;
mod lists;
mod mapping;
mod median;
mod parallel;
mod paths;
mod solution;
mod time;
pub mod words;

pub use contradiction::Contradiction;
pub use evidence::{Clock, ClockId, Evidence, Reading, Start};
pub use mapping::{Mapping, Placement};
pub use median::lower_median;
pub use solution::{Bound, Gap, Solution};
pub use time::{Anchor, Rate, Span, Ticks, Time};
