//! Internal to `swimlane-merge`: time types and the clock solver.

mod time;

pub use time::{Anchor, Rate, Span, Ticks, Time};
