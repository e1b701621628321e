//! The solver's fixed-point time. Its unit is so small that rounding at each of a million readings
//! adds up to less than a nanosecond.

use crate::time::{NS_PER_SECOND, Rate, Ticks, saturate};

/// A time or a length in units of 2^-20 ns.
pub(crate) type FixedNs = i128;

const FRACTION_BITS: u32 = 20;

/// One nanosecond.
pub(crate) const NS: FixedNs = 1 << FRACTION_BITS;

/// The value of a limit that does not exist. Sums of a few still fit, and no path comes near it.
pub(crate) const UNBOUNDED: FixedNs = 1 << 122;

/// Nominal times saturate where nanoseconds leave an `i64`, 292 years from the origin.
const FARTHEST: FixedNs = 1 << (63 + FRACTION_BITS);

/// `value`, unless it is [`UNBOUNDED`] in either direction, give or take some real lengths.
pub(crate) fn finite(value: FixedNs) -> Option<FixedNs> {
    (value.abs() < UNBOUNDED / 2).then_some(value)
}

#[inline]
pub(crate) fn floor_ns(value: FixedNs) -> i64 {
    saturate(value >> FRACTION_BITS)
}

pub(crate) fn ceil_ns(value: FixedNs) -> i64 {
    floor_ns(value + NS - 1)
}

/// A width in nanoseconds, rounded up, and zero if it is negative.
pub(crate) fn width_ns(value: FixedNs) -> u64 {
    u64::try_from((value.max(0) + NS - 1) >> FRACTION_BITS).unwrap_or(u64::MAX)
}

/// The share `part / whole` of `value`, rounded down. `part` lies in `0..=whole`.
pub(crate) fn share(value: FixedNs, part: FixedNs, whole: FixedNs) -> FixedNs {
    if value == 0 || part == 0 {
        return 0;
    }
    match value.checked_mul(part) {
        Some(product) => product.div_euclid(whole),
        None => long_share(value, part, whole),
    }
}

/// Long multiplication, reduced at each bit, for products beyond 128 bits.
#[cold]
fn long_share(value: FixedNs, part: FixedNs, whole: FixedNs) -> FixedNs {
    let (wholes, rest) = (value.div_euclid(whole), value.rem_euclid(whole));
    let (mut quotient, mut remainder) = (0, 0);
    for bit in (0..FixedNs::BITS - 1).rev() {
        remainder = 2 * remainder + rest * ((part >> bit) & 1);
        quotient = 2 * quotient + remainder / whole;
        remainder %= whole;
    }
    wholes * part + quotient
}

/// Turns a clock's readings into nominal time: what they would mean if it never drifted and had
/// started with the timeline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TickScale {
    /// The length of a tick.
    whole: i64,
    /// The rest of that length, in units of 2^-64. A division for each reading would be slow.
    fraction: u64,
}

impl TickScale {
    #[expect(clippy::cast_possible_truncation, reason = "a remainder is less than its divisor")]
    pub(crate) fn new(rate: Rate) -> Self {
        let (second, hz) = (NS_PER_SECOND << FRACTION_BITS, rate.hz());
        let fraction = ((u128::from(second % hz) << 64) + u128::from(hz / 2)) / u128::from(hz);
        Self { whole: (second / hz).cast_signed(), fraction: fraction as u64 }
    }

    /// Less than one unit off, and exact wherever the answer is a whole number of units.
    #[inline]
    pub(crate) fn nominal(self, ticks: Ticks) -> FixedNs {
        let ticks = FixedNs::from(ticks.0);
        let rest = (ticks * FixedNs::from(self.fraction) + (1 << 63)) >> 64;
        (ticks * FixedNs::from(self.whole) + rest).clamp(-FARTHEST, FARTHEST)
    }

    /// The length of a tick in nanoseconds, if that is a whole number.
    pub(crate) fn whole_ns(self) -> Option<i64> {
        let is_whole = self.fraction == 0 && FixedNs::from(self.whole) % NS == 0;
        is_whole.then_some(self.whole >> FRACTION_BITS)
    }
}

/// The most by which a true length differs from the nominal one, as a fraction in units of 2^-40.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Drift(u64);

impl Drift {
    const BITS: u32 = 40;
    const ONE: u64 = 1 << Self::BITS;
    const MILLION: u64 = 1_000_000;

    pub(crate) const NONE: Self = Self(0);

    /// At most 100%: with more, time could run backwards.
    pub(crate) fn from_ppm(ppm: u32) -> Self {
        Self((u64::from(ppm).min(Self::MILLION) << Self::BITS).div_ceil(Self::MILLION))
    }

    /// The most that can build up over `length` in either direction, rounded up.
    #[inline]
    pub(crate) fn over(self, length: FixedNs) -> FixedNs {
        let (length, drift) = (length.unsigned_abs(), u128::from(self.0));
        // Lengths up to five hours take a single multiplication.
        match u64::try_from(length) {
            Ok(short) => (u128::from(short) * drift + u128::from(Self::ONE - 1)) >> Self::BITS,
            Err(_) => length.saturating_mul(drift).div_ceil(Self::ONE.into()),
        }
        .cast_signed()
    }

    /// The drift of this clock relative to `other`, unless `other` may drift by more than half.
    pub(crate) fn against(self, other: Self) -> Option<Self> {
        if other.0 > Self::ONE / 2 {
            return None;
        }
        let sum = u128::from(self.0 + other.0) << Self::BITS;
        u64::try_from(sum.div_ceil((Self::ONE - other.0).into())).ok().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_multiplication_agrees_with_short() {
        for value in [-1_000_003, -7, 1, 999_983] {
            for (part, whole) in [(1, 3), (5, 5), (12_345, 100_003)] {
                assert_eq!(long_share(value, part, whole), share(value, part, whole));
            }
        }
        assert_eq!(share(-(3 << 90), 1 << 80, 3 << 80), -(1 << 90));
    }

    #[test]
    fn whole_nanoseconds_are_exact_at_any_rate() {
        let scale = TickScale::new(Rate::from_hz(24_000_000).unwrap());
        for thirds in [-(1 << 55), -1, 1, 1_000_001, 1 << 55] {
            assert_eq!(scale.nominal(Ticks(3 * thirds)), FixedNs::from(thirds) * 125 * NS);
        }
    }

    #[test]
    fn only_some_rates_have_ticks_of_whole_nanoseconds() {
        let whole = |hz| TickScale::new(Rate::from_hz(hz).unwrap()).whole_ns();
        assert_eq!([50_000_000, 400_000_000, 24_000_000].map(whole), [Some(20), None, None]);
    }

    #[test]
    fn rounding_is_outward() {
        assert_eq!((floor_ns(-1), ceil_ns(-1), ceil_ns(1), width_ns(-NS)), (-1, 0, 1, 0));
        assert_eq!([0, NS, NS + 1].map(ceil_ns), [0, 1, 2]);
        assert_eq!([0, 1, NS, NS + 1].map(width_ns), [0, 1, 1, 2]);
        assert_eq!(
            [0, -1, 1 << 70].map(|length| Drift::from_ppm(500_000).over(length)),
            [0, 1, 1 << 69]
        );
        assert_eq!(Drift(1).over(1 << Drift::BITS), 1);
    }

    #[test]
    fn drift_against_an_unsteady_clock_is_more_than_the_sum() {
        let [quarter, half, more] = [250_000, 500_000, 500_001].map(Drift::from_ppm);
        assert_eq!(quarter.against(Drift::NONE), Some(quarter));
        // From 0.5 to 1.25 is 2.5 times as long.
        assert_eq!(quarter.against(half), Some(Drift(Drift::ONE * 3 / 2)));
        assert_eq!(quarter.against(more), None);
    }
}
