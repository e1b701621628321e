//! Lanes, slices, arrows and counters.

use std::collections::BTreeMap;

use swimlane_model::{
    Capture, Counter, Domain, Flow, FlowKind, Lane, Slice, Strings, Subject, Sym, View,
};

use super::Analysed;
use crate::FlowDetail;
use crate::events::trace::{Layer, RawId, ThreadLayer, Trace};

/// Slice `n` shows record `n`.
pub(super) fn draw(of: &Analysed<'_>, flows: FlowDetail, capture: &mut Capture) {
    let Analysed { trace, tasks, arrows, .. } = of;
    let mut rows: Vec<_> = trace.rows.entries().collect();
    rows.sort_by_key(|&(_, row)| row);
    let mut lanes = BTreeMap::new();
    for ((id, &row), order) in rows.into_iter().zip(0..) {
        lanes.insert(id, capture.drawing.lanes.push(lane(trace, row, order, &mut capture.strings)));
    }
    let lanes: Vec<_> = lanes.into_values().collect();
    capture.drawing.slices.reserve(trace.records.len());
    let mut slices = Vec::with_capacity(trace.records.len());
    for ((id, record), shown) in trace.records.entries().zip(&trace.shown) {
        let kernel = tasks.run(id).map(|run| &capture.kernels[capture.executions[run].kernel]);
        let slice = capture.drawing.slices.push(Slice {
            span: record.span,
            lane: lanes[record.row.index()],
            name: kernel.map_or(record.name, |kernel| kernel.name),
            category: shown.category,
            args: shown.args,
            subject: tasks.run(id).map_or(Subject::None, Subject::Execution),
        });
        if let Some(task) = tasks.task(id) {
            capture.tasks[task].slice.get_or_insert(slice);
        }
        slices.push(slice);
    }
    if flows != FlowDetail::None {
        capture.drawing.flows.extend(arrows.pairs.iter().map(|&(from, to)| Flow {
            from: slices[from.index()],
            to: slices[to.index()],
            kind: FlowKind::Launch,
        }));
    }
    capture.drawing.counters = counters(trace, &mut capture.strings);
}

fn lane(trace: &Trace, row: ThreadLayer, order: u32, strings: &mut Strings) -> Lane {
    let ThreadLayer { thread, layer } = row;
    let (view, group) = place(trace, thread.pid, layer, strings);
    let name = trace.names.threads.get(&thread).cloned().unwrap_or_else(|| match thread.tid {
        RawId::Number(tid) if view == View::Worker => format!("stream {tid}"),
        RawId::Number(tid) => format!("thread {tid}"),
        RawId::Text(_) => trace.show(thread.tid),
    });
    let suffix = match layer {
        Layer::Python => " Python",
        Layer::Transfers => " transfers",
        Layer::DeviceAnnotations => " annotations",
        Layer::Host | Layer::Device | Layer::Unknown => "",
    };
    Lane { view, group, name: strings.intern(&(name + suffix)), order, domain: Domain::Own }
}

/// The view and the group for what the process `pid` holds in `layer`.
fn place(trace: &Trace, pid: RawId, layer: Layer, strings: &mut Strings) -> (View, Option<Sym>) {
    let (process, device) = (trace.process_name(pid), trace.names.devices.get(&pid));
    let (view, group) = match (layer, device) {
        (Layer::Host | Layer::Python | Layer::Transfers, _) => (View::Host, String::new()),
        // Ascend gives all of a device's processes one label, and JAX gives none.
        (Layer::Unknown, Some(label)) if label.starts_with("NPU") && !process.is_empty() => {
            (View::Worker, format!("{label}: {process}"))
        }
        (_, Some(label)) => (View::Worker, label.clone()),
        (Layer::Device | Layer::DeviceAnnotations, None) => {
            (View::Worker, format!("GPU {}", trace.show(pid)))
        }
        (Layer::Unknown, None) => match process.strip_prefix("/device:") {
            Some(device) => (View::Worker, device.replace(':', " ")),
            None if process == "Ascend Hardware" => (View::Worker, process.to_owned()),
            None => (View::Host, process.to_owned()),
        },
    };
    (view, (!group.is_empty()).then(|| strings.intern(&group)))
}

fn counters(trace: &Trace, strings: &mut Strings) -> Vec<Counter> {
    let sorted: BTreeMap<_, _> = trace.counters.iter().collect();
    let mut counters = Vec::new();
    for (key, samples) in sorted {
        let (view, group) = place(trace, key.pid, Layer::Unknown, strings);
        let mut samples = samples.clone();
        samples.sort_by_key(|&(at, _)| at);
        let (name, series) = (key.name, Some(key.series));
        counters.push(Counter { view, group, name, series, domain: Domain::Own, samples });
    }
    counters
}
