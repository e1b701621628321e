//! From times as they were written to nanoseconds since the epoch.

use swimlane_clock::{Span, Ticks};

use crate::events::trace::{INVALID_TIME, Trace};

/// Start and length were each cut to a microsecond.
const WHOLE_MICROSECONDS_NS: i64 = 2_000;
/// The step of an `f64` that holds microseconds since the epoch. Tools that save a trace again
/// pass its times through one.
const EPOCH_DECIMALS_NS: i64 = 250;
/// Only a time that counts from the epoch is this large.
const EPOCH_SCALE: Ticks = Ticks(1_000_000_000_000_000_000);
/// A time of 0 this long before all others stands for one that the profiler did not get.
const LOST_TIME_GAP: Ticks = Ticks(60_000_000_000);

/// Adds `base` to every time, unless that would take one out of range.
pub(super) fn settle(trace: &mut Trace, base: i64) -> Option<()> {
    let starts = trace.records.iter().map(|record| record.span.start);
    let first = starts.filter(|&start| start > Ticks(0)).min().unwrap_or_default();
    if first > LOST_TIME_GAP && trace.records.iter().any(|it| it.span.start == Ticks(0)) {
        trace.leave_out(INVALID_TIME, |_, record| record.span.start == Ticks(0));
    }
    let whole = |span: Span| span.start.0 % 1000 == 0 && span.end.0 % 1000 == 0;
    if trace.records.iter().all(|record| whole(record.span)) {
        trace.imprecision = WHOLE_MICROSECONDS_NS;
    } else if first > EPOCH_SCALE {
        trace.imprecision = EPOCH_DECIMALS_NS;
    }
    let base = base_to_add(first, base);
    let spans = trace.records.iter_mut().map(|record| &mut record.span);
    let mut times = (spans.flat_map(|span| [&mut span.start, &mut span.end]))
        .chain(trace.flow_ends.iter_mut().map(|end| &mut end.at))
        .chain(trace.counters.values_mut().flatten().map(|(at, _)| at));
    times.try_for_each(|time| {
        *time = time.plus(base);
        (*time <= Ticks::MAX).then_some(())
    })
}

/// What to add to the times of a file that states `base`, and whose `first` time is this. A tool
/// that has made the times absolute may have left the base in place.
pub(in crate::kineto) fn base_to_add(first: Ticks, base: i64) -> i64 {
    if first > EPOCH_SCALE { 0 } else { base }
}
