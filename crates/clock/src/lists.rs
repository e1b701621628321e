//! Many short lists in one flat array.

use std::ops::{Index, Range};

#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    /// Where each list begins, and where the last one ends.
    offsets: Vec<usize>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { offsets: vec![0], items: Vec::new() }
    }
}

impl<T> Lists<T> {
    pub(crate) fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.offsets.push(self.items.len());
    }

    /// The number of lists.
    pub(crate) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where a list lies in [`Self::items`].
    pub(crate) fn range(&self, list: usize) -> Range<usize> {
        self.offsets[list]..self.offsets[list + 1]
    }

    /// The items of some successive lists.
    pub(crate) fn items_of(&self, lists: Range<usize>) -> &[T] {
        &self.items[self.offsets[lists.start]..self.offsets[lists.end]]
    }

    pub(crate) fn items(&self) -> &[T] {
        &self.items
    }

    pub(crate) fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[T]> + Clone {
        (0..self.len()).map(|list| &self[list])
    }
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts `(list, item)` pairs into `count` lists, keeping their order.
    pub(crate) fn grouped(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        // Shifted by one, so that filling list `i` moves its cursor to where `i + 1` begins.
        let mut offsets = vec![0; count + 2];
        pairs.clone().for_each(|(list, _)| offsets[list + 2] += 1);
        for list in 2..offsets.len() {
            offsets[list] += offsets[list - 1];
        }
        let mut items = vec![T::default(); offsets[count + 1]];
        pairs.for_each(|(list, item)| {
            items[offsets[list + 1]] = item;
            offsets[list + 1] += 1;
        });
        offsets.pop();
        Self { offsets, items }
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    fn index(&self, list: usize) -> &[T] {
        &self.items[self.range(list)]
    }
}
