//! Launches whose work has no record.
//!
//! If launches 10 to 30 have no kernel, the device's time from the end of kernel 9 to the start of
//! kernel 31 is unknown. At the end of a trace nothing follows, and the work may not have begun. It
//! counts as lost only if the host waited for it, or went on launching for longer than work queues.

use rustc_hash::FxHashSet;
use swimlane_clock::Span;
use swimlane_clock::words::duration;
use swimlane_model::{Code, Note};

use super::records::{DeviceRecord, HOST_DEVICE_SLACK_NS, HostCalls};

/// The stretches in which the work of some launches is missing, and the warning. Of all `records`,
/// only the `kept` ones have times that can be believed.
pub(super) fn find(
    records: &[DeviceRecord<'_>],
    kept: &[&DeviceRecord<'_>],
    host: &HostCalls,
) -> Option<(Vec<Span>, Note)> {
    let recorded: FxHashSet<_> = records.iter().filter_map(DeviceRecord::launch).collect();
    if host.launches.iter().all(|launch| recorded.contains(launch)) {
        return None;
    }
    let longest_delay = kept.iter().filter_map(|it| it.delay_ns()).max().unwrap_or(0);
    let mut work: Vec<_> = kept.iter().filter_map(|it| Some((it.launch()?, it.span))).collect();
    work.sort_unstable();
    let last_synchronization = host.synchronizations.last();
    let (mut count, mut stretches) = (0, Vec::new());
    for series in host.launches.chunk_by(|a, b| recorded.contains(a) == recorded.contains(b)) {
        let (first, last) = (series[0], series[series.len() - 1]);
        let next = work.get(work.partition_point(|&(launch, _)| launch < last));
        let waited_for = last_synchronization.filter(|call| first.at < call.start);
        // The last launches may still have been queued when the profiler stopped.
        let was_due = next.is_some()
            || waited_for.is_some()
            || last.at - first.at > longest_delay.saturating_mul(2).max(HOST_DEVICE_SLACK_NS);
        if recorded.contains(&first) || !was_due {
            continue;
        }
        let before = work[..work.partition_point(|&(launch, _)| launch < first)].last();
        let start = before.map_or(first.at, |(_, span)| span.end.max(first.at));
        let end = next.map(|(_, span)| span.start).or(waited_for.map(|call| call.end));
        let end = end.unwrap_or(last.at).max(last.at);
        stretches.push(Span::new(start.min(end), start.max(end)));
        count += series.len();
    }
    let (first, origin) = (stretches.first()?, host.launches.first()?);
    let total_ns = stretches.iter().map(|it| i128::from(it.length())).sum::<i128>();
    let message = format!(
        "the profiler lost the device's records of {count} of {} launches, the first of them {} \
         into the trace. That leaves {} unknown, and costs cover only the rest. Profile fewer \
         steps, so that its buffers do not fill",
        host.launches.len(),
        duration(first.start - origin.at),
        duration(total_ns),
    );
    Some((stretches, Note::warning(Code::LostRecords, message)))
}
