//! A JSON value as it stands in the file, converted only when and as it is needed.

use std::borrow::Cow;

use swimlane_model::{Strings, Value};

use super::repair::repair;

/// One event. It borrows from the file, and its list of arguments is used again for the next.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct TraceEvent<'a> {
    pub(super) phase: RawJson<'a>,
    pub(super) category: RawJson<'a>,
    pub(super) name: RawJson<'a>,
    pub(super) pid: RawJson<'a>,
    pub(super) tid: RawJson<'a>,
    pub(super) ts: RawJson<'a>,
    pub(super) dur: RawJson<'a>,
    pub(super) id: RawJson<'a>,
    pub(super) args: Vec<(RawJson<'a>, RawJson<'a>)>,
}

/// A key of an event, other than `args`.
#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Field {
    #[strum(serialize = "ph")]
    Phase,
    #[strum(serialize = "cat")]
    Category,
    Name,
    Pid,
    Tid,
    Ts,
    Dur,
    Id,
    Other,
}

impl<'a> TraceEvent<'a> {
    #[inline(always)]
    pub(super) fn set(&mut self, field: Field, value: RawJson<'a>) {
        match field {
            Field::Phase => self.phase = value,
            Field::Category => self.category = value,
            Field::Name => self.name = value,
            Field::Pid => self.pid = value,
            Field::Tid => self.tid = value,
            Field::Ts => self.ts = value,
            Field::Dur => self.dur = value,
            Field::Id => self.id = value,
            Field::Other => {}
        }
    }

    pub(super) fn clear(&mut self) {
        let Self { phase, category, name, pid, tid, ts, dur, id, args } = self;
        for field in [phase, category, name, pid, tid, ts, dur, id] {
            *field = RawJson::default();
        }
        args.clear();
    }

    #[inline]
    pub(super) fn arg(&self, name: &str) -> Option<RawJson<'a>> {
        let found = self.args.iter().find(|(key, _)| key.bare == name);
        found.map(|&(_, value)| value).filter(|value| !value.is_missing())
    }
}

/// One JSON value, or nothing for a field that is absent or `null`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::kineto) struct RawJson<'a> {
    bare: &'a str,
    form: Form,
}

/// It is a whole word, since the processor stalls on copying a byte with its padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(usize)]
enum Form {
    #[default]
    Missing,
    PlainString,
    StringWithEscapes,
    Other,
}

impl<'a> RawJson<'a> {
    /// A string, given what is between its quotes.
    pub(super) fn string(bare: &'a str, has_escapes: bool) -> Self {
        Self { bare, form: if has_escapes { Form::StringWithEscapes } else { Form::PlainString } }
    }

    /// Any value but a string or `null`.
    pub(super) fn other(bare: &'a str) -> Self {
        Self { bare, form: Form::Other }
    }

    pub(in crate::kineto) fn is_missing(self) -> bool {
        self.form == Form::Missing
    }

    /// Without its quotes, if it has any. Escapes stay as they are.
    pub(in crate::kineto) fn bare(self) -> &'a str {
        self.bare
    }

    /// The content of a string, or the JSON of anything else.
    #[inline(always)]
    pub(in crate::kineto) fn text(self) -> Cow<'a, str> {
        if self.form == Form::StringWithEscapes {
            self.unescaped()
        } else {
            Cow::Borrowed(self.bare)
        }
    }

    #[cold]
    fn unescaped(self) -> Cow<'a, str> {
        let decoded = serde_json::from_str(&repair(&format!("\"{}\"", self.bare)));
        decoded.map_or(Cow::Borrowed(self.bare), Cow::Owned)
    }

    /// A whole number, even if it is quoted or another tool has saved it as `7.0`.
    #[inline]
    pub(in crate::kineto) fn integer<T: TryFrom<i128>>(self) -> Option<T> {
        let number = match plain_digits(self.bare.as_bytes()) {
            Some(number) => number.into(),
            None => self.bare.strip_suffix(".0").unwrap_or(self.bare).parse::<i128>().ok()?,
        };
        number.try_into().ok()
    }

    pub(super) fn real(self) -> Option<f64> {
        self.bare().parse().ok().filter(|real: &f64| real.is_finite())
    }

    /// Microseconds as nanoseconds.
    pub(in crate::kineto) fn nanoseconds(self) -> Option<i64> {
        // Profilers write whole microseconds, or three decimals.
        let (whole, fraction) = match self.bare.as_bytes() {
            [whole @ .., b'.', a, b, c] => (whole, plain_digits(&[*a, *b, *c])),
            whole => (whole, Some(0)),
        };
        match plain_digits(whole).zip(fraction) {
            Some((whole, fraction)) => whole.checked_mul(1000)?.checked_add(fraction),
            None => scaled(self.bare, 3),
        }
    }

    /// A whole number in any notation.
    pub(in crate::kineto) fn whole(self) -> Option<i64> {
        scaled(self.bare(), 0)
    }

    /// As an argument. `null` is none.
    pub(super) fn value(self, strings: &mut Strings) -> Option<Value> {
        let number = match (self.form, self.bare.as_bytes().first()) {
            (Form::Missing, _) => return None,
            (Form::Other, Some(first @ (b't' | b'f'))) => return Some(Value::Bool(*first == b't')),
            (Form::Other, Some(b'-' | b'0'..=b'9')) => (self.bare.parse().ok().map(Value::Int))
                .or_else(|| self.bare.parse().ok().map(Value::Uint))
                .or_else(|| self.real().map(Value::Real)),
            _ => None,
        };
        Some(number.unwrap_or_else(|| Value::Text(strings.intern(&self.text()))))
    }
}

/// The number that `digits` spell, if they are nothing else and too few to overflow.
#[inline]
fn plain_digits(digits: &[u8]) -> Option<i64> {
    let append =
        |sum, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
    digits.iter().try_fold(matches!(digits.len(), 1..=18).then_some(0)?, append)
}

/// `decimal` times ten to the power `places`, rounded towards zero. It works on the digits, since
/// an `f64` that holds microseconds since the epoch has steps of 250 ns.
fn scaled(decimal: &str, places: i32) -> Option<i64> {
    let (sign, decimal) = decimal.strip_prefix('-').map_or((1, decimal), |rest| (-1, rest));
    let (whole, rest) = split_digits(decimal);
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let exponent: i8 =
        if rest.is_empty() { 0 } else { rest.strip_prefix(['e', 'E'])?.parse().ok()? };
    if whole.is_empty() {
        return None;
    }
    let kept = whole.len().saturating_add_signed((places + i32::from(exponent)) as isize);
    let whole = &whole[..kept.min(whole.len())];
    let fraction = &fraction[..(kept - whole.len()).min(fraction.len())];
    let zeros = u32::try_from(kept - whole.len() - fraction.len()).ok()?;
    let append = |sum: i64, digit: u8| sum.checked_mul(10)?.checked_add(i64::from(digit - b'0'));
    let digits = fraction.bytes().try_fold(whole.bytes().try_fold(0, append)?, append)?;
    (0..zeros).try_fold(sign * digits, |sum, _| sum.checked_mul(10))
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_exact_in_every_notation() {
        for (json, expected) in [
            ("1694128201435418", Some(1_694_128_201_435_418_000)),
            ("1712195495519689.047", Some(1_712_195_495_519_689_047)),
            ("\"1736412474714258.99\"", Some(1_736_412_474_714_258_990)),
            ("30669.0", Some(30_669_000)),
            ("72994.4384375", Some(72_994_438)),
            ("1.694128201435418e+15", Some(1_694_128_201_435_418_000)),
            ("5e-05", Some(0)),
            ("-1.5", Some(-1500)),
            ("1e30", None),
            ("\"soon\"", None),
            ("null", None),
            ("", None),
        ] {
            let value = RawJson::other(json.trim_matches('"'));
            assert_eq!(value.nanoseconds(), expected, "{json}");
        }
    }

    #[test]
    fn a_64_bit_id_is_not_read_as_a_float() {
        let value = RawJson::other("18446744073709551615").value(&mut Strings::default());
        assert_eq!(value, Some(Value::Uint(u64::MAX)));
    }
}
