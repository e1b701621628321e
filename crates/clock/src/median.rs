//! The one median that all the crates use.

/// The middle value, or the lesser of the two in the middle, so that it is always one of `values`.
pub fn lower_median<T: Ord>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values: Vec<_> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)? / 2;
    values.select_nth_unstable(middle);
    Some(values.swap_remove(middle))
}
