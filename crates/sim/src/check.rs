//! Rejecting a job that cannot be simulated.

use std::fmt::Display;
use std::io;
use std::ops::RangeInclusive;

/// The longest single duration or offset that a job may state: about 17 minutes.
pub(crate) const MAX_NS: i64 = 1_000_000_000_000;

pub(crate) fn require(holds: bool, problem: impl Display) -> io::Result<()> {
    if holds {
        Ok(())
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, problem.to_string()))
    }
}

pub(crate) fn within<T>(field: &str, value: T, range: RangeInclusive<T>) -> io::Result<()>
where
    T: PartialOrd + Display,
{
    let (min, max) = (range.start(), range.end());
    require(range.contains(&value), format_args!("{field} is {value}; use {min} to {max}"))
}

pub(crate) fn all_within(
    field: &str,
    values: &[i64],
    range: RangeInclusive<i64>,
) -> io::Result<()> {
    values.iter().try_for_each(|&value| within(field, value, range.clone()))
}
