//! What the host did on the threads that run the program and launch its work.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use swimlane_clock::Span;
use swimlane_model::{Capture, HostEvent, HostEventKind, Strings, Sym};

use super::Analysed;
use crate::events::trace::{Class, Layer, RecordId, Thread, Trace};

/// What lies inside an event that is shorter than this counts as that event's own time. It is too
/// small to be a cause, and it is nine tenths of a trace with Python frames.
const DETAILED_NS: i64 = 100_000;

pub(super) fn add(of: &Analysed<'_>, capture: &mut Capture) {
    let trace = of.trace;
    let uses = threads_in_use(of, capture);
    let main = uses.iter().max_by_key(|&(&thread, &count)| (count, thread)).map(|(&it, _)| it);
    let (mut kinds, mut is_wanted) = (FxHashMap::default(), false);
    let (mut open, mut last_row) = (Vec::<Span>::new(), None);
    for record in of.nesting.in_order() {
        let (entry, row) = (&trace.records[record], trace.row(record));
        if last_row.replace(entry.row) != Some(entry.row) {
            open.clear();
            // Another thread's frames show it sleeping on its queue while the program runs.
            is_wanted = match row.layer {
                Layer::Host => uses.contains_key(&row.thread),
                Layer::Python => Some(row.thread) == main,
                _ => false,
            };
        }
        if !is_wanted || entry.span.length() == 0 {
            continue;
        }
        let describe = || describe(trace, record, &mut capture.strings);
        let Some((name, kind)) =
            *kinds.entry((entry.name, entry.class, row.layer)).or_insert_with(describe)
        else {
            continue;
        };
        while open.pop_if(|outer| outer.end <= entry.span.start).is_some() {}
        let is_detail = open.last().is_some_and(|outer| outer.length() < DETAILED_NS);
        // Some versions give a built-in function's frame the end of the whole recording.
        let end = open.last().map_or(entry.span.end, |outer| outer.end.min(entry.span.end));
        let span = Span::new(entry.span.start, end);
        open.push(span);
        if !is_detail || kind == HostEventKind::Synchronize {
            capture.host_events.push(HostEvent { name, span, kind });
        }
    }
    capture.host_events.sort_by_key(|event| (event.span.start, Reverse(event.span.end)));
}

/// For each thread, how many tasks it ran or launched. One that marks the steps counts as busiest.
fn threads_in_use(of: &Analysed<'_>, capture: &Capture) -> FxHashMap<Thread, usize> {
    let mut uses = FxHashMap::default();
    for (&record, task) in of.tasks.records().iter().zip(capture.tasks.iter()) {
        let on_host = Some(record).filter(|_| task.runs_on.is_calling_thread());
        if let Some(caller) = on_host.or(of.arrows.launch(record)) {
            *uses.entry(of.trace.row(caller).thread).or_default() += 1;
        }
    }
    let on_host = of.trace.records.ids().filter(|&it| of.trace.row(it).layer == Layer::Host);
    let step = on_host.into_iter().find(|&record| is_step(of.trace.name(record)));
    uses.extend(step.map(|step| (of.trace.row(step).thread, usize::MAX)));
    uses
}

fn is_step(name: &str) -> bool {
    name.starts_with("ProfilerStep#")
}

fn describe(
    trace: &Trace,
    record: RecordId,
    strings: &mut Strings,
) -> Option<(Sym, HostEventKind)> {
    let name = Some(trace.name(record)).filter(|name| !is_step(name))?;
    let kind = match (trace.records[record].class, trace.row(record).layer) {
        (Class::Runtime, _) if name.contains("Synchronize") => HostEventKind::Synchronize,
        (Class::Runtime, _) => HostEventKind::Runtime,
        _ if name.ends_with("wait_tensor") || name.starts_with("<built-in method wait ") => {
            HostEventKind::Synchronize
        }
        (Class::Operator, _) => HostEventKind::Operator,
        (_, Layer::Python) => HostEventKind::Frame,
        _ => HostEventKind::Annotation,
    };
    let name = match name.split_once(" at 0x") {
        Some((object, _)) => strings.intern(&format!("{object}>")),
        None => trace.records[record].name,
    };
    Some((name, kind))
}
