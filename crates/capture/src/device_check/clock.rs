//! Whether the profiler misplaced the device's clock against the host's, and by how much.
//!
//! Say that kernels start 2,992, 2,940 and 400 µs before their launches. The first found the device
//! idle, and the others were queued for a while. So the clock is at least 2,992 µs early.

use swimlane_clock::Span;
use swimlane_clock::words::duration;
use swimlane_model::{Code, Note};

use super::records::{DeviceRecord, HOST_DEVICE_SLACK_NS, HostCalls};

/// By how much the device's clock is early. It is 0 if the records that start before their launches
/// are each wrong alone: work that starts promptly after its launch then outnumbers them.
pub(super) fn earliness(records: &[DeviceRecord<'_>]) -> i64 {
    let delays = records.iter().filter_map(DeviceRecord::delay_ns);
    let prompt = delays.clone().filter(|ns| ns.abs() <= HOST_DEVICE_SLACK_NS).count();
    let mut early = Vec::from_iter(delays.filter(|&ns| ns < -HOST_DEVICE_SLACK_NS));
    if early.len() <= prompt.max(1) {
        return 0;
    }
    // A record that is twice as early as any other is wrong in its own right.
    early.sort_unstable();
    let supported = early.windows(2).find(|pair| pair[0] / 2 >= pair[1]);
    supported.map_or(0, |pair| pair[0].saturating_neg())
}

/// By how much the device's clock is late, if most synchronizations return before the work that
/// they wait for has ended. It is never so much that work would then start before its launch.
pub(super) fn lateness<'a>(
    records: impl Iterator<Item = &'a DeviceRecord<'a>>,
    host: &HostCalls,
) -> i64 {
    let mut launched: Vec<_> = records.filter_map(|it| Some((it.launched?, it.span))).collect();
    launched.sort_unstable();
    let least_delay = launched.iter().map(|&(at, span)| span.start - at).min().unwrap_or(0);
    let (mut queue, mut last_end) = (launched.iter().peekable(), None);
    let overhang = |synchronization: &Span| {
        while let Some((_, span)) = queue.next_if(|(at, _)| *at < synchronization.start) {
            last_end = last_end.max(Some(span.end));
        }
        Some(last_end? - synchronization.end).filter(|&ns| ns > HOST_DEVICE_SLACK_NS)
    };
    let overhangs: Vec<_> = host.synchronizations.iter().filter_map(overhang).collect();
    let is_usual = 2 * overhangs.len() > host.synchronizations.len();
    let late_ns = overhangs.into_iter().max().unwrap_or(0).min(least_delay);
    if is_usual && late_ns > HOST_DEVICE_SLACK_NS { late_ns } else { 0 }
}

pub(super) fn note(shift_ns: i64, early_kernel: Option<&str>) -> Option<Note> {
    let (symptom, direction) = match early_kernel {
        _ if shift_ns == 0 => return None,
        Some(name) if shift_ns > 0 => {
            (format!("kernels such as {name} start before their launches"), "later")
        }
        _ => ("kernels end after the host has waited for them".to_owned(), "earlier"),
    };
    let message = format!(
        "{symptom}, so the profiler misplaced the device's clock. All the device's records are \
         moved {} {direction}, which is the least that the host's calls allow",
        duration(shift_ns.unsigned_abs()),
    );
    Some(Note::warning(Code::DeviceClockMoved, message))
}
