//! A rank's Host view: its process's spans, and the device phases that it logged.

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, SliceId};

use super::canvas::HostCanvas;
use crate::simpler::clock::{Fit, RecordExtents};
use crate::simpler::log::{HostLog, Invocation, LoggedSpan};

/// Adds `invocation` to `capture`, and gives the slice that stands for all of it.
pub(in crate::simpler) fn add_invocation(
    capture: &mut Capture,
    invocation: &Invocation,
    placed: Option<(RecordExtents, Fit)>,
    log: &HostLog,
    draw: bool,
) -> Option<SliceId> {
    let spans = &log.spans;
    let (device, host): (Vec<&LoggedSpan>, Vec<&LoggedSpan>) =
        invocation.spans.iter().partition(|it| spans.is_on_device(it));
    let (mut phases, mut lengths) = (Vec::new(), Vec::new());
    for logged in device {
        let name = spans.name(logged);
        match placed.filter(|_| name.contains(".device_wall")) {
            Some((records, fit)) => {
                let is_wall = name.ends_with(".device_wall");
                phases.push((logged, place(logged, is_wall, invocation, &records, fit)));
            }
            // A span with an origin of its own can only be given as a length.
            None => {
                let leaf = name.rsplit('.').next().unwrap_or(name);
                lengths.push((format!("{leaf}_ns"), logged.span.length()));
            }
        }
    }
    let host_phases = log.host_phases(invocation);
    capture.records.read += (invocation.spans.len() + host_phases.len()) as u64;
    capture.records.drawn += (host.len() + host_phases.len() + phases.len() + lengths.len()) as u64;
    if !draw {
        return None;
    }

    let lengths: Vec<_> = lengths.iter().map(|(name, ns)| (name.as_str(), *ns)).collect();
    let whole = invocation.root.unwrap_or(invocation.window);
    let same = |a: &LoggedSpan, b: &LoggedSpan| a.span == b.span && spans.name(a) == spans.name(b);
    let mut canvas = HostCanvas::new(capture, spans);
    let mut outermost = None;
    for logged in host.into_iter().chain(&host_phases) {
        let extra = if same(logged, &invocation.window) { &lengths[..] } else { &[] };
        let slice = canvas.on_thread(logged, extra);
        outermost = outermost.or(same(logged, &whole).then_some(slice));
    }
    for (logged, (span, doubt_ns)) in phases {
        canvas.on_device(logged, span, doubt_ns);
    }
    outermost
}

/// The latest position of a device span that the records allow, and by how many nanoseconds it
/// may be earlier.
fn place(
    logged: &LoggedSpan,
    is_wall: bool,
    invocation: &Invocation,
    records: &RecordExtents,
    fit: Fit,
) -> (Span, i64) {
    let rate = records.rate;
    // The log's nanoseconds were whole ticks before they were cut, so round to the nearest.
    let ticks = |ns: i64| rate.ticks(ns.saturating_add(rate.ns(1) / 2));
    let bounded = |start: Ticks, end: Ticks| {
        let [start, end] = [start, end].map(|it| it.clamp(Ticks(-Ticks::MAX.0), Ticks::MAX));
        Span::new(start, end)
    };
    // The interval of origins has a tick to spare at each end.
    let origin = fit.origin.end.plus(-1).max(fit.origin.start);
    let at = |offset: Ticks| origin.plus(ticks(offset.0));
    if !is_wall {
        return (
            bounded(at(logged.span.start), at(logged.span.end)),
            rate.ns(origin - fit.origin.start),
        );
    }
    if let Some(cycles) = records.cycles(invocation) {
        return (cycles, 0);
    }
    let phases = invocation.phases.map(|phases| Span::new(at(phases.start), at(phases.end)));
    let start = phases.map_or(records.extent, |phases| phases.hull(records.extent)).start;
    let end = start.plus(ticks(logged.span.length()));
    let last_phase = invocation.phases.map(|phases| fit.origin.start.plus(ticks(phases.end.0)));
    let earliest_end = last_phase.unwrap_or(records.extent.end).max(records.extent.end);
    (bounded(start, end), rate.ns(end - earliest_end).max(0))
}
