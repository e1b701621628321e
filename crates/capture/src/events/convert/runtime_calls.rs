//! The calls into the device's runtime, by the ids that they share with the work that they launch.

use swimlane_clock::Ticks;
use swimlane_model::Cursor;

use crate::events::trace::{Class, Correlation, RecordId, Trace};

/// They are sorted by their ids. Those count up as the program runs, so that takes next to no time.
pub(super) struct RuntimeCalls(Vec<RecordId>);

impl RuntimeCalls {
    pub(super) fn of(trace: &Trace) -> Self {
        let calls = trace.records.entries().filter(|(_, record)| record.class == Class::Runtime);
        let mut calls = Vec::from_iter(calls.map(|(id, _)| id));
        calls.sort_by_key(|&call| trace.records[call].correlation);
        Self(calls)
    }

    /// The call that has `id`, or the last of several.
    pub(super) fn find(
        &self,
        trace: &Trace,
        id: Correlation,
        cursor: &mut Cursor,
    ) -> Option<RecordId> {
        let id_of = |call: &RecordId| trace.records[*call].correlation;
        let end = cursor.partition_point(&self.0, |call| id_of(call) <= Some(id));
        self.0[..end].last().copied().filter(|call| id_of(call) == Some(id))
    }

    /// When that call began.
    pub(super) fn start(
        &self,
        trace: &Trace,
        id: Correlation,
        cursor: &mut Cursor,
    ) -> Option<Ticks> {
        self.find(trace, id, cursor).map(|call| trace.records[call].span.start)
    }
}
