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

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use swimlane_clock::words::duration;
use swimlane_clock::{Span, Ticks};
use swimlane_model::text::first_few;
use swimlane_model::{Code, Note};

/// No signal reaches another device and returns in less than this.
const SHORTEST_COLLECTIVE_NS: i64 = 100;
/// A kernel may let the next one start early, but does not then outlast it by this much.
const LONGEST_OVERRUN_NS: i64 = 100_000;
/// The profiler aligns the device's clock with the host's to about this. An idle device also starts
/// a kernel within this time of its launch.
const HOST_DEVICE_SLACK_NS: i64 = 50_000;

/// The reason under which false records are counted as left out.
pub(crate) const IMPOSSIBLE_TIME: &str = "impossible_time";

/// A kernel, a copy or a fill. All times here are nanoseconds.
pub(crate) struct DeviceRecord<'a> {
    pub(crate) name: &'a str,
    pub(crate) span: Span,
    /// Equal for the records of one stream.
    pub(crate) stream: usize,
    pub(crate) is_collective: bool,
    /// The id of the call that launched it. The kernels of a CUDA graph share one.
    pub(crate) correlation: Option<u64>,
    /// When that call began, if it was recorded.
    pub(crate) launched: Option<Ticks>,
}

impl DeviceRecord<'_> {
    fn launch(&self) -> Option<Launch> {
        Some(Launch { at: self.launched?, id: self.correlation? })
    }
}

/// A call with which the host queued work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Launch {
    pub(crate) at: Ticks,
    pub(crate) id: u64,
}

/// What the host's threads recorded of their dealings with the device.
#[derive(Default)]
pub(crate) struct HostCalls {
    /// The launches that must have run a kernel, in time order.
    pub(crate) launches: Vec<Launch>,
    /// The calls that waited for all the work launched before them, in time order.
    pub(crate) synchronizations: Vec<Span>,
}

/// What is wrong with a device's records.
#[derive(Default)]
pub(crate) struct Findings {
    /// The positions of the false records, which are to be left out.
    pub(crate) impossible: Vec<usize>,
    /// What to add to every time of the device, if its clock is off against the host's.
    pub(crate) shift_ns: i64,
    /// Where work is known to be missing, once both of those are done. Sorted and disjoint.
    pub(crate) unrecorded: Vec<Span>,
    pub(crate) notes: Vec<Note>,
}

/// Why a record cannot be true.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    NoLength,
    BeforeLaunch,
    Overrun,
}

pub(crate) fn check(mut records: Vec<DeviceRecord<'_>>, host: &HostCalls) -> Findings {
    let mut findings = Findings::default();
    let mut faults = BTreeMap::new();
    let mut by_stream = Vec::from_iter(0..records.len());
    by_stream.sort_by_key(|&at| (records[at].stream, records[at].span));

    let early = started_before_launch(&records);
    if is_whole_clock_early(&records, early.len()) {
        findings.shift_ns = early.iter().map(|&(_, by_ns)| by_ns).max().unwrap_or(0);
    } else {
        faults.extend(early.iter().map(|&(at, _)| (at, Fault::BeforeLaunch)));
    }
    for stream in by_stream.chunk_by(|&a, &b| records[a].stream == records[b].stream) {
        let mut kept = stream.to_vec();
        kept.retain(|at| !faults.contains_key(at));
        faults.extend(overrunning(&records, &kept).into_iter().map(|at| (at, Fault::Overrun)));
    }
    let has_no_length =
        |it: &DeviceRecord<'_>| it.is_collective && it.span.length() < SHORTEST_COLLECTIVE_NS;
    faults.extend(
        (0..records.len())
            .filter(|&at| has_no_length(&records[at]))
            .map(|at| (at, Fault::NoLength)),
    );
    if findings.shift_ns == 0 {
        let kept = records.iter().enumerate().filter(|(at, _)| !faults.contains_key(at));
        findings.shift_ns = -clock_lateness(kept.map(|(_, record)| record), host);
    }

    let shift_ns = findings.shift_ns;
    for DeviceRecord { span, .. } in &mut records {
        *span = Span::new(span.start.plus(shift_ns), span.end.plus(shift_ns));
    }
    findings.notes.extend(note_on_shift(shift_ns, early.first().map(|&(at, _)| records[at].name)));
    findings.notes.extend(notes_on_faults(&records, &faults));
    by_stream.retain(|at| !faults.contains_key(at));
    for &at in faults.keys() {
        findings.unrecorded.extend(true_place(&records, &by_stream, &records[at]));
    }
    find_lost(&records, &by_stream, host, &mut findings);
    join(&mut findings.unrecorded);
    findings.impossible = faults.into_keys().collect();
    findings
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

/// From the launch of `record` to its start.
fn delay_ns(record: &DeviceRecord<'_>) -> Option<i64> {
    Some(record.span.start - record.launched?)
}

/// The records that start before their launch, each with how long before.
fn started_before_launch(records: &[DeviceRecord<'_>]) -> Vec<(usize, i64)> {
    let early_by = |(at, record)| Some((at, delay_ns(record)?.saturating_neg()));
    let all = records.iter().enumerate().filter_map(early_by);
    all.filter(|&(_, by_ns)| by_ns > HOST_DEVICE_SLACK_NS).collect()
}

/// Whether the `early` records show a wrong clock, and are not each wrong alone. With a right
/// clock, work that finds the device idle starts just after its launch, and outnumbers them.
fn is_whole_clock_early(records: &[DeviceRecord<'_>], early: usize) -> bool {
    let prompt = records.iter().filter_map(delay_ns).filter(|ns| ns.abs() <= HOST_DEVICE_SLACK_NS);
    early > prompt.count().max(1)
}

/// By how much the device's clock is late, if most synchronizations return before the work that
/// they wait for has ended. It is never so much that work would then start before its launch.
fn clock_lateness<'a>(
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

/// The time in which a false `record` really ran: up to the next record of its stream.
fn true_place(
    records: &[DeviceRecord<'_>],
    kept: &[usize],
    record: &DeviceRecord<'_>,
) -> Option<Span> {
    let start = record.launched.map_or(record.span.start, |at| at.max(record.span.start));
    let key = |at: usize| (records[at].stream, records[at].span.start);
    let next = kept.get(kept.partition_point(|&at| key(at) <= (record.stream, start)));
    let next = next.map(|&at| &records[at]).filter(|next| next.stream == record.stream);
    // The last record of a stream may have run until the device's work was over.
    let last_end = || kept.iter().map(|&at| records[at].span.end).max();
    let end = next.map(|next| next.span.start).or_else(last_end)?;
    (start < end).then(|| Span::new(start, end))
}

/// Finds the series of launches that have no record of their work.
fn find_lost(
    records: &[DeviceRecord<'_>],
    kept: &[usize],
    host: &HostCalls,
    findings: &mut Findings,
) {
    let recorded: FxHashSet<_> = records.iter().filter_map(DeviceRecord::launch).collect();
    if host.launches.iter().all(|launch| recorded.contains(launch)) {
        return;
    }
    let kept = kept.iter().map(|&at| &records[at]);
    let longest_delay = kept.clone().filter_map(delay_ns).max().unwrap_or(0);
    let mut work: Vec<_> = kept.filter_map(|it| Some((it.launch()?, it.span))).collect();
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
    let (Some(first), Some(origin)) = (stretches.first(), host.launches.first()) else { return };
    let total_ns = stretches.iter().map(|it| i128::from(it.length())).sum::<i128>();
    let message = format!(
        "the profiler lost the device's records of {count} of {} launches, the first of them {} \
         into the trace. That leaves {} unknown, and costs cover only the rest. Profile fewer \
         steps, so that its buffers do not fill",
        host.launches.len(),
        duration(first.start - origin.at),
        duration(total_ns),
    );
    findings.notes.push(Note::warning(Code::LostRecords, message));
    findings.unrecorded.extend(stretches);
}

fn note_on_shift(shift_ns: i64, early_kernel: Option<&str>) -> Option<Note> {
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

fn notes_on_faults(records: &[DeviceRecord<'_>], faults: &BTreeMap<usize, Fault>) -> Vec<Note> {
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
