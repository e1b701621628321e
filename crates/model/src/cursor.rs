//! Searching a sorted list for one value after another.

/// Remembers where the last search ended. Events are mostly looked up in time order, so the next
/// one is then found in a step or two, and in memory that is still cached.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor(usize);

impl Cursor {
    /// The same as [`slice::partition_point`].
    #[inline]
    pub fn partition_point<T>(&mut self, items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
        let (mut low, mut step) = (self.0.min(items.len()), 1);
        let mut high = low;
        while low > 0 && !is_before(&items[low - 1]) {
            (high, low, step) = (low - 1, low.saturating_sub(step), step * 2);
        }
        while items.get(high).is_some_and(&is_before) {
            (low, high, step) = (high + 1, items.len().min(high + step), step * 2);
        }
        self.0 = low + items[low..high].partition_point(is_before);
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_same_place_from_anywhere() {
        let items = Vec::from_iter((0..40).map(|it| it / 3));
        for length in [0, 1, 2, 40] {
            for (start, wanted) in (0..45).flat_map(|start| (0..16).map(move |it| (start, it))) {
                let (items, is_before) = (&items[..length], |&it: &i32| it < wanted);
                let found = Cursor(start).partition_point(items, is_before);
                assert_eq!(found, items.partition_point(is_before));
            }
        }
    }
}
