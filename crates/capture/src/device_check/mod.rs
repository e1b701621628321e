//! Checks a device's records against each other and against the host's calls.
//!
//! GPU profilers drop records when their buffers fill, and now and then give one a wrong time.
//! Taken at face value, a single such record can move a rank or blame the wrong one. Four things
//! always hold of real work, so a record that breaks one is false:
//!
//! - A collective takes some time.
//! - A stream runs its kernels one after another.
//! - Work starts after the call that launched it, and ends before the host has waited for it.
//! - Every launch leads to some work.

mod clock;
mod faults;
mod lost;
mod records;

use swimlane_clock::Span;
use swimlane_model::Note;

pub(crate) use self::records::{DeviceRecord, HostCalls, Launch};

/// The reason under which false records are counted as left out.
pub(crate) const IMPOSSIBLE_TIME: &str = "impossible_time";

/// What is wrong with a device's records.
pub(crate) struct Corrections {
    /// The positions of the false records, which are to be left out.
    pub(crate) impossible: Vec<usize>,
    /// What to add to every time of the device, if its clock is off against the host's.
    pub(crate) shift_ns: i64,
    /// Where work is known to be missing, once both of those are done. Sorted and disjoint.
    pub(crate) unrecorded: Vec<Span>,
    pub(crate) notes: Vec<Note>,
}

pub(crate) fn check(mut records: Vec<DeviceRecord<'_>>, host: &HostCalls) -> Corrections {
    let mut by_stream = Vec::from_iter(0..records.len());
    by_stream.sort_by_key(|&at| (records[at].stream, records[at].span));
    let earliest = records.iter().min_by_key(|it| it.delay_ns().unwrap_or(0)).map(|it| it.name);

    // An early clock would make sound records look false, and a false record a sound clock late.
    let mut shift_ns = clock::earliness(&records);
    shift(&mut records, shift_ns);
    let faults = faults::find(&records, &by_stream);
    by_stream.retain(|at| !faults.contains_key(at));
    if shift_ns == 0 {
        shift_ns = -clock::lateness(by_stream.iter().map(|&at| &records[at]), host);
        shift(&mut records, shift_ns);
    }

    let kept = Vec::from_iter(by_stream.iter().map(|&at| &records[at]));
    let last_end = kept.iter().map(|record| record.span.end).max().unwrap_or_default();
    let (lost, on_lost) = lost::find(&records, &kept, host).unzip();
    let mut unrecorded = lost.unwrap_or_default();
    unrecorded
        .extend(faults.keys().filter_map(|&at| faults::true_place(&records[at], &kept, last_end)));
    join(&mut unrecorded);
    let mut notes = faults::notes(&records, &faults);
    notes.extend(clock::note(shift_ns, earliest).into_iter().chain(on_lost));
    Corrections { impossible: faults.into_keys().collect(), shift_ns, unrecorded, notes }
}

fn shift(records: &mut [DeviceRecord<'_>], by_ns: i64) {
    for DeviceRecord { span, .. } in records {
        *span = Span::new(span.start.plus(by_ns), span.end.plus(by_ns));
    }
}

/// Sorts `spans`, and makes one of those that touch.
pub(crate) fn join(spans: &mut Vec<Span>) {
    spans.sort_unstable();
    spans.dedup_by(|next, joined| {
        let touches = next.start <= joined.end;
        if touches {
            *joined = joined.hull(*next);
        }
        touches
    });
}
