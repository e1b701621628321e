//! Finds a time in a long sorted list, in about one step.

use std::ops::Range;

use crate::fixed::FixedNs;

/// Up to this many items, a linear search is the quickest.
const FEW: usize = 8;

/// Cuts the range of some ascending times into equal buckets, and knows where each one begins.
/// However the times bunch up, it is no slower than a binary search.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeIndex {
    first: FixedNs,
    /// The base-2 logarithm of a bucket's length.
    shift: u32,
    /// How many times come before each bucket, and before the end of the last.
    before: Vec<usize>,
}

impl TimeIndex {
    /// For `items` in the order of their `time`, with about `per_bucket` in each bucket.
    pub(crate) fn new<T>(items: &[T], per_bucket: usize, time: impl Fn(&T) -> FixedNs) -> Self {
        let [first, .., last] = items else { return Self::default() };
        let (first, last) = (time(first), time(last));
        let length = (last - first) / items.len().div_ceil(per_bucket) as FixedNs;
        let shift = FixedNs::BITS - length.leading_zeros();
        let mut before = Vec::new();
        for (index, item) in items.iter().enumerate() {
            while (before.len() as FixedNs) <= (time(item) - first) >> shift {
                before.push(index);
            }
        }
        before.push(items.len());
        Self { first, shift, before }
    }

    /// How many of the same `items` are at or before `at`.
    #[inline]
    pub(crate) fn count_until<T>(
        &self,
        items: &[T],
        at: FixedNs,
        time: impl Fn(&T) -> FixedNs,
    ) -> usize {
        let near = if items.len() > FEW { self.bucket(at) } else { None };
        let near = near.unwrap_or(0..items.len());
        let is_passed = |item: &T| time(item) <= at;
        near.start
            + match &items[near] {
                few if few.len() <= FEW => few.iter().take_while(|item| is_passed(item)).count(),
                many => many.partition_point(is_passed),
            }
    }

    /// The items that share a bucket with `at`, unless that is beyond them all.
    #[inline]
    fn bucket(&self, at: FixedNs) -> Option<Range<usize>> {
        let bucket = usize::try_from((at - self.first) >> self.shift).ok()?;
        Some(*self.before.get(bucket)?..*self.before.get(bucket + 1)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_counting() {
        let times = [-90, -90, -3, 0, 1, 2, 2, 3, 64, 65, 66, 128, 300, 500, 1 << 80];
        for items in (0..=times.len()).map(|count| &times[..count]) {
            for time_index in
                [1, 4].map(|per_bucket| TimeIndex::new(items, per_bucket, |&time| time))
            {
                for at in (-100..600).chain([-1 << 90, 1 << 80, 1 << 90]) {
                    let count = items.iter().filter(|&&time| time <= at).count();
                    assert_eq!(time_index.count_until(items, at, |&time| time), count);
                }
            }
        }
    }
}
