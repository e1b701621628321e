//! Spreads spans over as few rows as it takes for none to cross another.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use swimlane_clock::Span;

/// Only this many rows are searched for a span to nest in, which keeps the work at n log n.
const NESTING_ROWS: usize = 10;

/// Gives each span the lowest row that has room. Spans must come by start, and the longer first.
///
/// Of 0-10, 2-5 and 8-12, the second can nest in the first, and the third crosses it. So they get
/// the rows 0, 0 and 1, or 0, 1 and 1 if they may not nest.
#[derive(Debug, Default)]
pub struct RowPacker {
    /// The ends of the spans that are open on each of the first rows, the innermost last.
    nesting: [Vec<i64>; NESTING_ROWS],
    /// The further rows that hold a span, as (its end, row).
    busy: BinaryHeap<Reverse<(i64, usize)>>,
    /// The further rows that have held one, and are empty again.
    free: BTreeSet<usize>,
}

impl RowPacker {
    /// The first row from `first_row` that is free or, if `may_nest`, has a span around `span`.
    pub fn place(&mut self, span: Span<i64>, first_row: usize, may_nest: bool) -> usize {
        for (row, open) in self.nesting.iter_mut().enumerate().skip(first_row) {
            while open.pop_if(|end| *end <= span.start).is_some() {}
            if open.last().is_none_or(|&end| may_nest && span.end <= end) {
                open.push(span.end);
                return row;
            }
        }
        while let Some(&Reverse((end, row))) = self.busy.peek()
            && end <= span.start
        {
            self.busy.pop();
            self.free.insert(row);
        }
        let row = self.free.pop_first().unwrap_or(NESTING_ROWS + self.busy.len());
        self.busy.push(Reverse((span.end, row)));
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(spans: impl IntoIterator<Item = (i64, i64)>, may_nest: bool) -> Vec<usize> {
        let mut packer = RowPacker::default();
        spans
            .into_iter()
            .map(|(start, end)| packer.place(Span::new(start, end), 0, may_nest))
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
