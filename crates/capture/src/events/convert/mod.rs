//! From one rank's [`Trace`] to its [`Capture`].

mod arrows;
mod calls;
mod drawing;
mod host_events;
mod impossible;
mod nesting;
mod stream_waits;
mod tasks;

use arrows::Arrows;
use nesting::Nesting;
use swimlane_clock::Span;
use swimlane_model::{Capture, ClockKind, OwnClock, Rank, RecordCounts, Source};
use tasks::Tasks;

use super::trace::Trace;
use crate::{FlowDetail, ReadOptions};

/// A trace, what lies inside what, which launch made which kernel, and which records are tasks.
struct Analysed<'t> {
    trace: &'t Trace,
    nesting: Nesting<'t>,
    arrows: Arrows,
    tasks: Tasks,
}

pub(crate) fn capture(
    mut trace: Trace,
    source: &Source,
    profiler: &str,
    clock_kind: ClockKind,
    options: &ReadOptions,
) -> Capture {
    trace.index_runtime_calls();
    let unrecorded = impossible::remove(&mut trace);
    let flow_ends = std::mem::take(&mut trace.flow_ends);
    let rank = source.rank.unwrap_or_default().number;
    let mut capture = Capture {
        rank: Some(Rank::new(rank)),
        path: source.path.clone(),
        host: trace.host.take(),
        clock: clock(&trace, clock_kind),
        // The trace's symbols stay valid, and new ones can be added while it is borrowed.
        strings: trace.strings.clone(),
        args: std::mem::take(&mut trace.args),
        records: std::mem::take(&mut trace.counts),
        facts: vec![("profiler", profiler.to_owned())],
        notes: std::mem::take(&mut trace.notes),
        unrecorded,
        ..Capture::default()
    };
    capture.facts.extend(trace.distributed.backend.take().map(|backend| ("backend", backend)));
    let nesting = Nesting::new(&trace);
    let arrows = Arrows::new(&trace, &nesting, flow_ends);
    let tasks = Tasks::new(&trace, &nesting, &arrows, &mut capture);
    let mut analysed = Analysed { trace: &trace, nesting, arrows, tasks };
    if options.draw {
        drawing::draw(&analysed, options.flows, &mut capture);
    }
    analysed.arrows.pairs = Vec::new();
    let Arrows { paired_ends, loose_ends, .. } = analysed.arrows;
    capture.records.leave_out("unpaired_flow", loose_ends);
    let slices = if options.draw { capture.drawing.slices.len() } else { trace.records.len() };
    capture.records.drawn += slices as u64 + paired_ends;
    if options.flows == FlowDetail::None {
        capture.records.undraw("flows_off", paired_ends);
    }
    let left_out = trace.lost_work.left_out.clone();
    let read = analysed.tasks.rows_read() + left_out.values().sum::<u64>();
    capture.kernel_rows = RecordCounts { read, drawn: capture.executions.len() as u64, left_out };
    calls::add(&analysed, &mut capture);
    host_events::add(&analysed, &mut capture);
    stream_waits::add(&analysed, &mut capture);
    capture
}

fn clock(trace: &Trace, kind: ClockKind) -> OwnClock {
    let samples = trace.counters.values().flatten().map(|&(at, _)| Span::new(at, at));
    OwnClock {
        kind,
        imprecision: trace.imprecision,
        extent: trace.records.iter().map(|record| record.span).chain(samples).reduce(Span::hull),
        ..OwnClock::default()
    }
}
