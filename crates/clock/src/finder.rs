//! Finding a time in a long sorted list, in about one step.

use crate::fine::Fine;

/// Cuts the range of some ascending times into equal buckets, and knows where each one begins.
/// However the times bunch up, it is no slower than a binary search.
#[derive(Clone, Debug, Default)]
pub(crate) struct Finder {
    first: Fine,
    /// The base-2 logarithm of a bucket's length.
    shift: u32,
    /// How many times come before each bucket, and before the end of the last.
    before: Vec<usize>,
}

impl Finder {
    /// For `items` in the order of their `time`, with about `per_bucket` in each bucket.
    pub(crate) fn new<T>(items: &[T], per_bucket: usize, time: impl Fn(&T) -> Fine) -> Self {
        let [first, .., last] = items else { return Self::default() };
        let (first, last) = (time(first), time(last));
        let length = (last - first) / items.len().div_ceil(per_bucket) as Fine;
        let shift = Fine::BITS - length.leading_zeros();
        let mut before = Vec::new();
        for (index, item) in items.iter().enumerate() {
            while (before.len() as Fine) <= (time(item) - first) >> shift {
                before.push(index);
            }
        }
        before.push(items.len());
        Self { first, shift, before }
    }

    /// How many of the same `items` are at or before `at`.
    #[inline]
    pub(crate) fn passed<T>(&self, items: &[T], at: Fine, time: impl Fn(&T) -> Fine) -> usize {
        let bucket = usize::try_from((at - self.first) >> self.shift).ok();
        let (start, end) = match bucket.and_then(|bucket| self.before.get(bucket..)) {
            Some(&[start, end, ..]) => (start, end),
            _ => (0, items.len()),
        };
        start + items[start..end].partition_point(|item| time(item) <= at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_counting() {
        let times = [-90, -90, -3, 0, 1, 2, 2, 3, 64, 65, 500, 1 << 80];
        for items in (0..=times.len()).map(|count| &times[..count]) {
            for finder in [1, 4].map(|per_bucket| Finder::new(items, per_bucket, |&time| time)) {
                for at in (-100..600).chain([-1 << 90, 1 << 80, 1 << 90]) {
                    let count = items.iter().filter(|&&time| time <= at).count();
                    assert_eq!(finder.passed(items, at, |&time| time), count);
                }
            }
        }
    }
}
