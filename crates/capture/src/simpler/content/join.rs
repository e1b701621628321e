//! Pairs each core row with the scheduler's row of the same execution.
//!
//! The key is (core, epoch, `reg_task_id`), never the task id: one task has a row for each block,
//! and can run twice on one core.

use std::mem::take;

use rayon::prelude::*;
use swimlane_clock::Span;

use super::records::{CoreRow, Records, SchedulerRow};

/// The two rows are stamped by different processors, and may disagree by a little.
const TOLERANCE_NS: i64 = 100_000;
const FETCHED_AT_ONCE: usize = 1024;

/// The core rows, core by core, and what the scheduler saw of each.
pub(super) struct Joined {
    pub(super) rows: Vec<CoreRow>,
    /// Runs parallel to `rows`.
    scheduled: Vec<Option<Span>>,
}

impl Joined {
    /// The pairs by their start. In this order neighbours share a task, so that every later pass
    /// over the runs finds what it needs in the cache.
    pub(super) fn in_time_order(&self) -> impl Iterator<Item = (CoreRow, Option<Span>)> {
        let mut order: Vec<_> = self.rows.iter().map(|row| row.span.start).zip(0..).collect();
        // The stable sort makes use of each core's rows being in order already.
        order.par_sort_by_key(|&(start, _): &(_, usize)| start);
        // Fetching many in one loop lets their cache misses overlap.
        (0..order.len()).step_by(FETCHED_AT_ONCE).flat_map(move |first| {
            let some = order[first..].iter().take(FETCHED_AT_ONCE);
            some.map(|&(_, at)| (self.rows[at], self.scheduled[at])).collect::<Vec<_>>()
        })
    }
}

/// Takes both kinds of row out of `records`, and counts those that cannot be drawn.
pub(super) fn join(records: &mut Records) -> Joined {
    let (mut rows, mut seen) = (take(&mut records.rows), take(&mut records.scheduler_rows));
    let row_key = |row: &CoreRow| (row.core, row.epoch, row.reg_task_id);
    let seen_key = |row: &SchedulerRow| (row.core, row.epoch, row.reg_task_id);
    let whole = |row: &CoreRow| (row_key(row), row.span, row.task, row.received);
    rayon::join(
        || rows.sort_unstable_by_key(whole),
        || seen.sort_unstable_by_key(|row| (seen_key(row), row.span)),
    );
    let read = rows.len();
    rows.dedup_by_key(|row| whole(row));
    records.kernel_rows.leave_out("duplicate", (read - rows.len()) as u64);

    let tolerance = records.rate.ticks(TOLERANCE_NS);
    let mut scheduled = Vec::with_capacity(rows.len());
    let mut groups = seen.chunk_by(|a, b| seen_key(a) == seen_key(b)).peekable();
    for group in rows.chunk_by(|a, b| row_key(a) == row_key(b)) {
        let key = row_key(&group[0]);
        while groups.next_if(|seen| seen_key(&seen[0]) < key).is_some() {}
        let seen = groups.next_if(|seen| seen_key(&seen[0]) == key).unwrap_or_default();
        pair_by_time(group, seen, tolerance, &mut scheduled);
    }
    let unmatched = seen.len() - scheduled.iter().flatten().count();
    records.others.leave_out("no_core_row", unmatched as u64);
    Joined { rows, scheduled }
}

/// Pairs rows that share a key; both lists are in time order. There is usually one of each.
fn pair_by_time(
    rows: &[CoreRow],
    seen: &[SchedulerRow],
    tolerance: i64,
    scheduled: &mut Vec<Option<Span>>,
) {
    let near = |(row, seen): (&CoreRow, &SchedulerRow)| {
        seen.span.start - row.span.end <= tolerance && row.span.start - seen.span.end <= tolerance
    };
    if rows.len() == seen.len() && rows.iter().zip(seen).all(near) {
        scheduled.extend(seen.iter().map(|seen| Some(seen.span)));
        return;
    }
    // Some row is missing, so order says nothing and only enclosure will do.
    let mut seen = seen.iter().map(|seen| seen.span).peekable();
    for row in rows {
        while seen.next_if(|seen| seen.end < row.span.end).is_some() {}
        scheduled.push(seen.next_if(|seen| seen.contains(row.span)));
    }
}
