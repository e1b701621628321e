//! Clocks, their readings, and statements about the order of readings.

use crate::time::{Anchor, Rate, Span, Ticks};

/// Names a clock of the [`Evidence`](crate::Evidence) that gave it out, and of that evidence's clones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClockId(pub(crate) usize);

impl ClockId {
    /// The instant at which this clock reached `ticks`.
    pub fn at(self, ticks: Ticks) -> Reading {
        Reading { clock: self, ticks }
    }
}

/// The instant at which a clock reached a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reading {
    /// The clock that was read.
    pub clock: ClockId,
    /// What it showed.
    pub ticks: Ticks,
}

/// A counter that runs at nearly a known rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    /// Its nominal frequency.
    pub rate: Rate,
    /// The most by which a true length differs from the nominal one. Capped at a million.
    pub max_drift_ppm: u32,
    /// The readings that will be drawn. Bounds hold over all of them.
    pub extent: Span,
    /// What is known of its origin.
    pub origin: Origin,
}

/// What is known of a clock's origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Its readings are the timeline, so it does not drift. There is at most one: any further clock
    /// with this origin counts as [`Origin::Wall`].
    Reference,
    /// Nothing is known, as for a device's counter or another host's monotonic clock.
    Unknown,
    /// It is a wall clock. Its nominal time is where it is first tried, but proves nothing.
    Wall,
}

/// One statement, as it was given to [`Evidence`](crate::Evidence). Its lists are sorted, so that
/// equal statements compare equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Statement {
    Anchors { host: ClockId, device: ClockId, opening: Vec<Anchor>, closing: Vec<Anchor> },
    Order { earlier: Reading, later: Reading },
    Link { starts: Vec<Reading>, ends: Vec<Reading>, exits: Vec<Reading> },
}
