//! Arithmetic on times. The graph keeps them as floats, which no input can make overflow, and
//! which are exact to the nanosecond for a hundred days.

use std::hash::Hash;
use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

/// An index in four bytes, even as an `Option`. Several are kept for each of millions of nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Index(NonZeroU32);

impl Index {
    /// Memory ends long before four billion nodes, so saturating loses nothing.
    pub(crate) fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index.try_into().unwrap_or(u32::MAX)))
    }

    pub(crate) fn get(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A time in whole nanoseconds.
#[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
pub(crate) fn ns(time: f64) -> i64 {
    time.round() as i64
}

/// As `f64::max`, in one instruction. No time is NaN.
pub(crate) fn later(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// As `f64::min`, likewise.
pub(crate) fn earlier(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The lower of the middle `values`, or zero if there are none. It leaves the lower ones first.
pub(crate) fn lower_median(values: &mut [f64]) -> f64 {
    match values.len() {
        0 => 0.0,
        count => *values.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1,
    }
}

/// The lower median of whatever `values` yields.
pub(crate) fn median_of(values: impl IntoIterator<Item = f64>) -> f64 {
    lower_median(&mut Vec::from_iter(values))
}

/// The greatest of `values`, or zero if that is greater.
pub(crate) fn most(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, f64::max)
}

/// The sum for each key, the greatest first.
pub(crate) fn sums<K: Hash + Ord>(values: impl IntoIterator<Item = (K, f64)>) -> Vec<(K, f64)> {
    let mut sums = FxHashMap::<K, f64>::default();
    for (key, value) in values {
        *sums.entry(key).or_default() += value;
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    sums
}
