//! Where each clock's readings are drawn.

use crate::curve::Curve;
use crate::evidence::ClockId;
use crate::fine::{Fine, NS, Scale, floor_ns};
use crate::time::{Span, Ticks, Time};

/// A place on the timeline for every clock.
#[derive(Clone, Debug)]
pub struct Drawing {
    pub(crate) mappings: Vec<Mapping>,
}

impl Drawing {
    /// Where the readings of `clock` are drawn.
    pub fn mapping(&self, clock: ClockId) -> &Mapping {
        &self.mappings[clock.0]
    }
}

/// Takes one clock's readings to the timeline. It is monotone and piecewise linear, and saturates.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub(crate) scale: Scale,
    pub(crate) curve: Curve,
}

impl Mapping {
    /// Where `ticks` is drawn.
    #[inline]
    pub fn time(&self, ticks: Ticks) -> Time {
        Time(floor_ns(self.curve.image(self.scale.nominal(ticks))))
    }

    /// Where `span` is drawn.
    #[inline]
    pub fn span(&self, span: Span) -> Span<Time> {
        Span { start: self.time(span.start), end: self.time(span.end) }
    }

    /// The most that is lost by drawing at whole nanoseconds.
    pub(crate) fn rounding(&self) -> Fine {
        let is_level = self.curve.corners().is_empty();
        if is_level && self.scale.is_whole() && self.curve.offset(0) % NS == 0 { 0 } else { NS }
    }
}
