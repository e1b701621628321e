//! Viewers drop slices that cross on one thread, so a lane may need several.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use swimlane_clock::Span;

/// The rows that are searched in order. Later ones are found through a heap, to stay n log n.
const NEAR_ROWS: usize = 10;

/// Spreads one lane's slices over rows. They must come by start, and the longer first.
#[derive(Default)]
pub(super) struct Packing {
    /// The ends of the slices that are open on each row, the innermost last.
    near: [Vec<i64>; NEAR_ROWS],
    /// The (end, number) of each further row.
    far: BinaryHeap<Reverse<(i64, usize)>>,
}

impl Packing {
    /// The first row from `first_row` that is free or, if `may_nest`, has a slice around `span`.
    pub(super) fn place(&mut self, span: Span<i64>, first_row: usize, may_nest: bool) -> usize {
        for (row, open) in self.near.iter_mut().enumerate().skip(first_row) {
            while open.pop_if(|end| *end <= span.start).is_some() {}
            if open.last().is_none_or(|&end| may_nest && span.end <= end) {
                open.push(span.end);
                return row;
            }
        }
        let is_free = self.far.peek().is_some_and(|&Reverse((end, _))| end <= span.start);
        let freed = if is_free { self.far.pop() } else { None };
        let row = freed.map_or(NEAR_ROWS + self.far.len(), |Reverse((_, row))| row);
        self.far.push(Reverse((span.end, row)));
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(spans: impl IntoIterator<Item = (i64, i64)>, may_nest: bool) -> Vec<usize> {
        let mut packing = Packing::default();
        spans
            .into_iter()
            .map(|(start, end)| packing.place(Span::new(start, end), 0, may_nest))
            .collect()
    }

    #[test]
    fn only_slices_that_cross_leave_the_first_row() {
        let spans = [(0, 10), (2, 5), (8, 12), (10, 11)];
        assert_eq!(rows(spans, true), [0, 0, 1, 0]);
        assert_eq!(rows(spans, false), [0, 1, 1, 0]);
    }

    #[test]
    fn far_rows_are_used_again() {
        let rows = rows((0..100).map(|start| (start, start + 15)), true);
        assert_eq!(rows, (0..100).map(|slice| slice % 15).collect::<Vec<_>>());
    }
}
