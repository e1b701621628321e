//! Which records lie inside which.

use std::cmp::Reverse;

use swimlane_clock::Ticks;
use swimlane_model::Cursor;

use crate::events::trace::{Correlation, RecordId, ThreadLayerId, Trace};

/// How many records one search may look at. What is sought is always close by, and a limit keeps
/// the whole linear.
const MAX_STEPS: usize = 64;

/// The records of each row in time order, and the one that each began in.
pub(super) struct Nesting<'t> {
    trace: &'t Trace,
    by_row: Vec<Vec<RecordId>>,
    parents: Vec<Option<RecordId>>,
}

impl<'t> Nesting<'t> {
    pub(super) fn new(trace: &'t Trace) -> Self {
        let span = |id: RecordId| trace.records[id].span;
        let mut by_row = vec![Vec::new(); trace.rows.len()];
        for (id, record) in trace.records.entries() {
            by_row[record.row.index()].push(id);
        }
        let mut parents = vec![None; trace.records.len()];
        for row in &mut by_row {
            row.sort_by_key(|&id| (span(id).start, Reverse(span(id).end)));
            let mut open: Vec<RecordId> = Vec::new();
            for &id in row.iter() {
                let is_over = |top: &mut RecordId| {
                    span(*top).end <= span(id).start && !span(*top).contains(span(id))
                };
                while open.pop_if(is_over).is_some() {}
                parents[id.index()] = open.last().copied();
                open.push(id);
            }
        }
        Self { trace, by_row, parents }
    }

    /// Every record, row by row, with each after those that it lies in.
    pub(super) fn in_order(&self) -> impl Iterator<Item = RecordId> {
        self.by_row.iter().flatten().copied()
    }

    pub(super) fn parent(&self, record: RecordId) -> Option<RecordId> {
        self.parents[record.index()]
    }

    /// `record` and those that it lies in, innermost first.
    pub(super) fn outward(&self, record: RecordId) -> impl Iterator<Item = RecordId> {
        std::iter::successors(Some(record), |&inner| self.parent(inner)).take(MAX_STEPS)
    }

    /// The innermost record of `row` at the time `at`. Whole microseconds make ties, which
    /// `correlation` settles.
    pub(super) fn at(
        &self,
        row: ThreadLayerId,
        at: Ticks,
        correlation: Option<Correlation>,
        cursor: &mut Cursor,
    ) -> Option<RecordId> {
        let (records, row) = (&self.trace.records, &self.by_row[row.index()]);
        let begun = &row[..cursor.partition_point(row, |&id| records[id].span.start <= at)];
        let tied =
            begun.iter().rev().take(MAX_STEPS).take_while(|&&id| records[id].span.start == at);
        let exact = tied
            .copied()
            .find(|&id| correlation.is_some() && records[id].correlation == correlation);
        exact.or_else(|| self.outward(*begun.last()?).find(|&id| at <= records[id].span.end))
    }
}
