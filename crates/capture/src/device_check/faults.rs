//! Single records whose times cannot be true.

use std::collections::BTreeMap;

use swimlane_clock::{Span, Ticks};
use swimlane_model::text::first_few;
use swimlane_model::{Code, Note};

use super::records::{DeviceRecord, HOST_DEVICE_SLACK_NS};

/// No signal reaches another device and returns in less than this.
const SHORTEST_COLLECTIVE_NS: i64 = 100;
/// A kernel may let the next one start early, but does not then outlast it by this much.
const LONGEST_OVERRUN_NS: i64 = 100_000;

/// Why a record cannot be true.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    NoLength,
    BeforeLaunch,
    Overrun,
}

/// The false ones of `records`, by position. `by_stream` has all positions, by stream and by time.
pub(super) fn find(records: &[DeviceRecord<'_>], by_stream: &[usize]) -> BTreeMap<usize, Fault> {
    let fault = |record: &DeviceRecord<'_>| {
        if record.is_collective && record.span.length() < SHORTEST_COLLECTIVE_NS {
            return Some(Fault::NoLength);
        }
        (record.delay_ns()? < -HOST_DEVICE_SLACK_NS).then_some(Fault::BeforeLaunch)
    };
    let found = records.iter().enumerate().filter_map(|(at, record)| Some((at, fault(record)?)));
    let mut faults = BTreeMap::from_iter(found);
    for stream in by_stream.chunk_by(|&a, &b| records[a].stream == records[b].stream) {
        let mut kept = stream.to_vec();
        kept.retain(|at| !faults.contains_key(at));
        faults.extend(overrunning(records, &kept).into_iter().map(|at| (at, Fault::Overrun)));
    }
    faults
}

/// The records of one `stream` that go on long after a later one has ended. The kernels of one
/// graph can run side by side, and are reported on one stream, so they do not count as later.
fn overrunning(records: &[DeviceRecord<'_>], stream: &[usize]) -> Vec<usize> {
    let mut found = Vec::new();
    // The nearest record that follows, and the nearest of another launch than that one's.
    let (mut next, mut other): (Option<&DeviceRecord<'_>>, _) = (None, None);
    for &at in stream.iter().rev() {
        let record = &records[at];
        let same_launch =
            next.is_some_and(|it| it.correlation.is_some() && it.correlation == record.correlation);
        let later = if same_launch { other } else { next };
        if later.is_some_and(|later| record.span.end - later.span.end > LONGEST_OVERRUN_NS) {
            found.push(at);
        } else {
            (next, other) = (Some(record), later);
        }
    }
    found
}

/// The time in which a false `record` really ran: up to the next record of its stream, or if there
/// is none, to the `last_end` of the device's work. `kept` is sorted by stream and by time.
pub(super) fn true_place(
    record: &DeviceRecord<'_>,
    kept: &[&DeviceRecord<'_>],
    last_end: Ticks,
) -> Option<Span> {
    let start = record.launched.map_or(record.span.start, |at| at.max(record.span.start));
    let next =
        kept.get(kept.partition_point(|it| (it.stream, it.span.start) <= (record.stream, start)));
    let end = next.filter(|next| next.stream == record.stream).map_or(last_end, |it| it.span.start);
    (start < end).then(|| Span::new(start, end))
}

pub(super) fn notes(records: &[DeviceRecord<'_>], faults: &BTreeMap<usize, Fault>) -> Vec<Note> {
    let mut names = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for (&at, &fault) in faults {
        *names.entry(fault).or_default().entry(records[at].name).or_default() += 1;
    }
    let note = |(fault, names): (Fault, BTreeMap<&str, usize>)| {
        let why = match fault {
            Fault::NoLength => "a collective cannot take no time",
            Fault::BeforeLaunch => "work cannot start before its launch",
            Fault::Overrun => "a kernel cannot run over later ones on its stream",
        };
        let counted = names.iter().map(|(name, count)| format!("{count} of {name}"));
        let message = format!("{why}, so records are left out: {}", first_few(counted, 4, ", "));
        Note::warning(Code::ImpossibleRecords, message)
    };
    names.into_iter().map(note).collect()
}
