//! Readings of a clock and times on the merged timeline, as types that cannot be mixed up.

use std::num::NonZeroU64;
use std::ops::Sub;

pub(crate) const NS_PER_SECOND: u64 = 1_000_000_000;

/// A reading of some clock, in that clock's own unit and from its own origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticks(pub i64);

impl Ticks {
    /// The greatest reading that a reader may pass on. The sum of two still fits an `i64`.
    pub const MAX: Self = Self((1 << 62) - 1);

    /// The reading `value`, unless it is beyond [`Ticks::MAX`].
    pub fn checked(value: u64) -> Option<Self> {
        i64::try_from(value).ok().map(Self).filter(|ticks| *ticks <= Self::MAX)
    }

    /// The reading `ticks` later, or earlier if that is negative.
    #[must_use]
    pub fn plus(self, ticks: i64) -> Self {
        Self(self.0.saturating_add(ticks))
    }
}

impl Sub for Ticks {
    type Output = i64;

    fn sub(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// The nominal frequency of a clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate(NonZeroU64);

impl Rate {
    /// A clock that counts nanoseconds.
    pub const NANOSECONDS: Self = Self(NonZeroU64::new(NS_PER_SECOND).unwrap());

    /// A clock that ticks `hz` times a second, unless that is zero.
    pub fn from_hz(hz: u64) -> Option<Self> {
        NonZeroU64::new(hz).map(Self)
    }

    /// Ticks in a second.
    pub fn hz(self) -> u64 {
        self.0.get()
    }

    /// The nominal length of `ticks` in nanoseconds, rounded down.
    #[inline]
    pub fn ns(self, ticks: i64) -> i64 {
        if self == Self::NANOSECONDS { ticks } else { scale(ticks, NS_PER_SECOND, self.hz()) }
    }

    /// The ticks that nominally pass in `ns` nanoseconds, rounded down.
    pub fn ticks(self, ns: i64) -> i64 {
        scale(ns, self.hz(), NS_PER_SECOND)
    }
}

/// `value * numerator / denominator`, rounded down and saturating.
fn scale(value: i64, numerator: u64, denominator: u64) -> i64 {
    let product = i128::from(value) * i128::from(numerator);
    // 128-bit division is several times slower, and this runs once a slice.
    match (i64::try_from(product), i64::try_from(denominator)) {
        (Ok(product), Ok(denominator)) => product.div_euclid(denominator),
        _ => saturate(product.div_euclid(i128::from(denominator))),
    }
}

#[inline]
pub(crate) fn saturate(value: i128) -> i64 {
    i64::try_from(value).unwrap_or(if value < 0 { i64::MIN } else { i64::MAX })
}

/// An instant on the merged timeline, in nanoseconds.
///
/// Only a solved mapping makes one, so a skipped alignment does not compile:
///
/// ```compile_fail
/// let time = swimlane_clock::Time(5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub(crate) i64);

impl Time {
    /// Nanoseconds since the timeline's origin.
    pub fn ns(self) -> i64 {
        self.0
    }

    /// The instant `ns` later, or earlier if that is negative.
    #[must_use]
    pub fn plus(self, ns: i64) -> Self {
        Self(self.0.saturating_add(ns))
    }
}

impl Sub for Time {
    type Output = i64;

    fn sub(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// The stretch from `start` to `end`, in [`Ticks`] or in [`Time`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span<T = Ticks> {
    /// The first instant.
    pub start: T,
    /// The last instant.
    pub end: T,
}

impl<T: Copy + Ord + Sub<Output = i64>> Span<T> {
    /// The stretch from `start` to `end`.
    pub fn new(start: T, end: T) -> Self {
        Self { start, end }
    }

    /// The length, in the unit of `T`.
    pub fn length(self) -> i64 {
        self.end - self.start
    }

    /// The shortest span that covers both.
    #[must_use]
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// Whether `other` lies inside, ends included.
    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// A host time bracket around one reading of a device counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    /// The host clock just before and just after the device was read.
    pub host: Span,
    /// The counter was somewhere in this range then. It is wider than a point because a reading
    /// is cut to whole ticks, and on some hardware to whole microseconds.
    pub device: Span,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_leaves_room_for_a_sum_of_two() {
        assert_eq!(Ticks::checked((1 << 62) - 1), Some(Ticks::MAX));
        assert_eq!([1 << 62, u64::MAX].map(Ticks::checked), [None, None]);
        assert_eq!(
            (Ticks(5).plus(-7), Time(5).plus(-7), Time(5) - Time(7)),
            (Ticks(-2), Time(-2), -2)
        );
    }

    #[test]
    fn lengths_round_down_and_saturate() {
        let rate = Rate::from_hz(24_000_000).unwrap();
        assert_eq!([1, -1, 3 << 50].map(|ticks| rate.ns(ticks)), [41, -42, 125 << 50]);
        assert_eq!([i64::MIN, i64::MAX].map(|ticks| rate.ns(ticks)), [i64::MIN, i64::MAX]);
        assert_eq!([41, 42, 125 << 50].map(|ns| rate.ticks(ns)), [0, 1, 3 << 50]);
    }

    #[test]
    fn a_span_contains_what_touches_its_ends() {
        let span = |(start, end)| Span::new(Ticks(start), Ticks(end));
        let inside =
            [(2, 9), (3, 8), (1, 9), (2, 10)].map(|other| span((2, 9)).contains(span(other)));
        assert_eq!(inside, [true, true, false, false]);
        assert_eq!(span((2, 9)).hull(span((5, 12))), span((2, 12)));
    }
}
