//! Internal to `swimlane-merge`: time types and the clock solver.
//!
//! All [`Evidence`] is made of one kind of *statement*: this reading of one clock came no later
//! than that reading of another. A limit on each clock's drift ties its own readings together.
//! Shortest paths in the resulting graph are the tightest bounds that the evidence allows, and a
//! negative cycle is a [`Contradiction`] (Patt-Shamir and Rajsbaum, 1994).
//!
//! A [`Solution`] proposes a [`Placement`], which maps every clock to one timeline, and says how
//! far from the truth any placement can be.
//!
//! For example, clocks A and B pass one barrier. A enters at 1,000 and exits at 2,004, and B enters
//! at 500 and exits at 504. Neither exits before both have entered, so what must be added to B's
//! readings lies between 1,000 - 504 = 496 and 2,004 - 500 = 1,504. The placement adds 1,500, which
//! makes the two exit together. B is then at most 4 later, and 1,004 earlier, than it is drawn.
//!
//! To follow the work, read `statement`, `graph`, `paths`, `place` and `bounds`, in that order.

mod anchors;
mod bounds;
mod components;
mod contradiction;
mod curve;
mod evidence;
mod fixed;
mod graph;
mod lists;
mod mapping;
mod median;
mod parallel;
mod paths;
mod place;
mod side;
mod solution;
mod statement;
mod time;
mod time_index;
pub mod words;

pub use bounds::Gap;
pub use contradiction::Contradiction;
pub use evidence::Evidence;
pub use mapping::{Mapping, Placement};
pub use median::lower_median;
pub use solution::{Bound, Solution};
pub use statement::{Clock, ClockId, Origin, Reading};
pub use time::{Anchor, Rate, Span, Ticks, Time};
