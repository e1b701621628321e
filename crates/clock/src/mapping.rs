//! Where each clock's readings are drawn.

use crate::curve::Curve;
use crate::fixed::{FixedNs, NS, TickScale, floor_ns};
use crate::statement::ClockId;
use crate::time::{Span, Ticks, Time};

/// A place on the timeline for every clock.
#[derive(Clone, Debug)]
pub struct Placement {
    pub(crate) mappings: Vec<Mapping>,
}

impl Placement {
    /// Where the readings of `clock` are drawn.
    pub fn mapping(&self, clock: ClockId) -> &Mapping {
        &self.mappings[clock.0]
    }
}

/// Takes one clock's readings to the timeline. It is monotone and piecewise linear, and saturates.
#[derive(Clone, Debug)]
pub struct Mapping {
    scale: TickScale,
    pub(crate) curve: Curve,
    /// The length of a tick and the offset, in nanoseconds, if that is all there is to it. This is
    /// the usual case, and needs no 128-bit arithmetic.
    plain: Option<(i64, i64)>,
}

impl Mapping {
    pub(crate) fn new(scale: TickScale, curve: Curve) -> Self {
        let offset = i64::try_from(curve.offset(0).div_euclid(NS)).ok();
        let plain = scale.whole_ns().zip(offset).filter(|_| curve.corners().is_empty());
        Self { scale, curve, plain }
    }

    /// Where `ticks` is drawn.
    #[inline]
    pub fn time(&self, ticks: Ticks) -> Time {
        let plain =
            self.plain.and_then(|(tick, offset)| ticks.0.checked_mul(tick)?.checked_add(offset));
        Time(plain.unwrap_or_else(|| self.by_curve(ticks)))
    }

    fn by_curve(&self, ticks: Ticks) -> i64 {
        floor_ns(self.curve.image(self.scale.nominal(ticks)))
    }

    /// Where `span` is drawn.
    #[inline]
    pub fn span(&self, span: Span) -> Span<Time> {
        Span { start: self.time(span.start), end: self.time(span.end) }
    }

    /// The most that is lost by placement at whole nanoseconds.
    pub(crate) fn rounding(&self) -> FixedNs {
        if self.plain.is_some() && self.curve.offset(0) % NS == 0 { 0 } else { NS }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::Rate;

    #[test]
    fn the_plain_way_agrees_with_the_curve() {
        for hz in [1, 50_000_000, 1_000_000_000] {
            for offset in [-(1 << 82), -NS - 1, -1, 0, NS - 1, 7 * NS, 1 << 82] {
                let scale = TickScale::new(Rate::from_hz(hz).unwrap());
                let mapping = Mapping::new(scale, Curve::level(offset));
                assert!(mapping.plain.is_some());
                for ticks in [i64::MIN, -(1 << 40), -1, 0, 3, 1 << 58, i64::MAX].map(Ticks) {
                    assert_eq!(mapping.time(ticks).ns(), mapping.by_curve(ticks));
                }
            }
        }
    }
}
