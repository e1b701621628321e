//! Integers, however the JSON spells them.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};
use swimlane_clock::Ticks;

/// Up to here a double holds every integer.
const EXACT_REALS: f64 = 9_007_199_254_740_992.0;

/// A 64-bit integer, written as a number or as a string. A negative one is taken modulo 2^64, as
/// the runtime does with its ids, and so is too large to pass for a time or a count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Number(pub(crate) u64);

impl Number {
    /// The time, unless it was not stamped or cannot be one.
    pub(crate) fn stamp(self) -> Option<Ticks> {
        Ticks::checked(self.0).filter(|ticks| ticks.0 > 0)
    }

    /// The value, unless it is negative or large.
    pub(super) fn small(self) -> Option<u32> {
        u32::try_from(self.0).ok()
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumberVisitor).map(Self)
    }
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an exact 64-bit integer")
    }

    fn visit_u64<E>(self, value: u64) -> Result<u64, E> {
        Ok(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<u64, E> {
        Ok(value.cast_unsigned())
    }

    #[expect(clippy::cast_possible_truncation, reason = "the value is whole and in range")]
    fn visit_f64<E: de::Error>(self, value: f64) -> Result<u64, E> {
        if value.fract() == 0.0 && value.abs() < EXACT_REALS {
            self.visit_i64(value as i64)
        } else {
            Err(E::invalid_value(Unexpected::Float(value), &self))
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<u64, E> {
        let other_spelling = || match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => text.parse().map(i64::cast_unsigned),
        };
        let value = text.parse().or_else(|_| other_spelling());
        value.map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_integer() {
        let read = |text| serde_json::from_str::<Number>(text).ok().map(|number| number.0);
        for text in ["26", "26.0", r#""26""#, r#""0x1a""#] {
            assert_eq!(read(text), Some(26), "{text}");
        }
        for text in ["-1", r#""-1""#, "18446744073709551615"] {
            assert_eq!(read(text), Some(u64::MAX), "{text}");
        }
        for text in ["1.5", "1e17", r#""r1t1""#, "true"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
