//! Takes the records that cannot be true out of a trace, before anything is made of them.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_clock::{Span, Ticks};
use swimlane_model::Cursor;

use crate::device_check::{DeviceRecord, HostCalls, IMPOSSIBLE_TIME, Launch, check};
use crate::events::communication::is_communication;
use crate::events::trace::{Class, Correlation, Layer, RecordId, Trace};

/// Mends `trace`, and returns the stretches in which its device's work is not known.
pub(super) fn remove(trace: &mut Trace) -> Vec<Span> {
    let mut cursor = Cursor::default();
    let is_checked = |&id: &RecordId| {
        // Ascend shows a collective on a lane of its own, and does not call it a task.
        trace.records[id].class == Class::DeviceWork
            || trace.row(id).layer == Layer::Unknown && is_communication(trace, id)
    };
    let ids: Vec<_> = trace.records.ids().filter(is_checked).collect();
    let describe = |&id: &RecordId| {
        let record = &trace.records[id];
        let launch = record.correlation.and_then(|id| trace.runtime_call(id, &mut cursor));
        DeviceRecord {
            name: trace.name(id),
            span: record.span,
            stream: record.row.index(),
            is_collective: is_communication(trace, id),
            correlation: record.correlation.map(Correlation::id),
            launched: launch.map(|launch| trace.start(launch)),
        }
    };
    let records = ids.iter().map(describe).collect();
    let corrections = check(records, &host_calls(trace));
    if !corrections.impossible.is_empty() {
        let impossible: FxHashSet<_> = corrections.impossible.iter().map(|&at| ids[at]).collect();
        trace.leave_out(IMPOSSIBLE_TIME, |id, _| impossible.contains(&id));
    }
    if corrections.shift_ns != 0 {
        shift_device(trace, corrections.shift_ns);
    }
    trace.notes.extend(corrections.notes);
    corrections.unrecorded
}

fn host_calls(trace: &Trace) -> HostCalls {
    let mut calls: Vec<_> = trace.records.iter().filter(|it| it.class == Class::Runtime).collect();
    calls.sort_by_key(|call| call.span);
    // A synchronization waits for one device, and the trace does not say which.
    let streams = trace.rows.iter().filter(|row| row.layer == Layer::Device);
    let has_one_device = streams.map(|row| row.thread.pid).all_equal();

    let (mut host, mut graphs_being_captured) = (HostCalls::default(), 0_usize);
    let mut effects = FxHashMap::default();
    for call in calls {
        match effects.entry(call.name).or_insert_with(|| effect(&trace.strings[call.name])) {
            Some(Effect::Launches) if graphs_being_captured == 0 => {
                let launch = |it: Correlation| Launch { at: call.span.start, id: it.id() };
                host.launches.extend(call.correlation.map(launch));
            }
            // Until the capture ends, a launch only adds a node to a graph.
            Some(Effect::BeginsCapture) => graphs_being_captured += 1,
            Some(Effect::EndsCapture) => {
                graphs_being_captured = graphs_being_captured.saturating_sub(1)
            }
            Some(Effect::Synchronizes) if has_one_device => host.synchronizations.push(call.span),
            _ => {}
        }
    }
    host
}

/// What a call of the runtime does to the device.
enum Effect {
    Launches,
    BeginsCapture,
    EndsCapture,
    Synchronizes,
}

/// CUDA's and HIP's calls have the same names but for their prefixes.
fn effect(name: &str) -> Option<Effect> {
    if name.contains("Launch") && name.contains("Kernel") || name.contains("GraphLaunch") {
        Some(Effect::Launches)
    } else if name.contains("StreamBeginCapture") {
        Some(Effect::BeginsCapture)
    } else if name.contains("StreamEndCapture") {
        Some(Effect::EndsCapture)
    } else {
        name.ends_with("DeviceSynchronize").then_some(Effect::Synchronizes)
    }
}

/// Moves all that is shown on the device's streams.
fn shift_device(trace: &mut Trace, by_ns: i64) {
    let shifted = |time: Ticks| time.plus(by_ns).clamp(Ticks(0), Ticks::MAX);
    let is_device = |layer| matches!(layer, Layer::Device | Layer::DeviceAnnotations);
    for record in trace.records.iter_mut().filter(|it| is_device(trace.rows[it.row].layer)) {
        record.span = Span::new(shifted(record.span.start), shifted(record.span.end));
    }
    let streams: FxHashSet<_> =
        trace.rows.iter().filter(|row| is_device(row.layer)).map(|row| row.thread).collect();
    let is_on_stream = |thread| streams.contains(&trace.flow_threads[thread]);
    for end in trace.flow_ends.iter_mut().filter(|it| it.is_finish && is_on_stream(it.thread)) {
        end.at = shifted(end.at);
    }
}
