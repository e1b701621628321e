//! The lanes, slices, counters and arrows of one chip.

mod counters;
mod flows;
mod graphs;
mod orchestrator;
mod scheduler;
mod workers;

use std::fmt;

use rustc_hash::FxHashMap;
use swimlane_clock::Span;
use swimlane_model::{
    ArgsId, Capture, Domain, ExecutionId, Lane, LaneId, Slice, SliceId, Subject, Sym, Value, View,
};

use super::records::Records;
use super::tasks::Work;
use crate::{FlowDetail, ReadOptions};

/// Lanes that are not cores are ordered from here, so that they follow the cores of their view.
const AFTER_CORES: u32 = 4096;

pub(super) fn draw(
    capture: &mut Capture,
    records: &Records,
    work: &Work,
    pmu: &FxHashMap<ExecutionId, ArgsId>,
    options: &ReadOptions,
) {
    // Each record that is drawn has a slice, and a submit may have a second.
    let drawn = usize::try_from(capture.records.drawn).unwrap_or(0);
    let submits = records.submits.len() + records.host_submits.len();
    capture.drawing.slices.reserve(drawn + submits + SPARE_SLICES);

    capture.drawing.has_converter_layout = true;
    let mut canvas = Canvas { capture, lanes: FxHashMap::default() };
    let bars = workers::draw(&mut canvas, records, work);
    for (execution, &args) in pmu {
        canvas.capture.drawing.slices[bars[execution.index()].worker].args = args;
    }
    let threads = scheduler::draw(&mut canvas, records, work);
    let submits = orchestrator::draw(&mut canvas, records, work);
    graphs::draw(&mut canvas, records, work);
    counters::draw_queues(capture, records);
    if options.overhead {
        counters::draw_overhead(capture, records, work);
    }
    if options.flows != FlowDetail::None {
        capture.drawing.flows_without_slice = flows::without_slice(capture);
    }
    capture.drawing.flows = match options.flows {
        FlowDetail::None => Vec::new(),
        FlowDetail::Logical => flows::logical(capture),
        FlowDetail::All => flows::all(capture, work, &bars, &threads, &submits),
    };
}

/// Room for the few slices of other views, so that adding them does not double the table.
const SPARE_SLICES: usize = 1024;

/// A capture being drawn on.
struct Canvas<'a> {
    capture: &'a mut Capture,
    lanes: FxHashMap<(View, Domain, u32), LaneId>,
}

impl Canvas<'_> {
    /// The lane at place `order` in `view`. It is made, and given `name`, on first use.
    fn lane(&mut self, view: View, domain: Domain, order: u32, name: fmt::Arguments<'_>) -> LaneId {
        *self.lanes.entry((view, domain, order)).or_insert_with(|| {
            let name = self.capture.strings.intern(&name.to_string());
            self.capture.drawing.lanes.push(Lane { view, group: None, name, order, domain })
        })
    }

    /// The Worker View lane for what an AICPU thread did in place of a kernel.
    fn aicpu_lane(&mut self, domain: Domain, thread: u32) -> LaneId {
        let order = AFTER_CORES.saturating_add(thread);
        self.lane(View::Worker, domain, order, format_args!("AICPU_{thread}"))
    }

    fn symbol(&mut self, text: &str) -> Sym {
        self.capture.strings.intern(text)
    }

    /// Stores the arguments that have a value.
    fn args<const N: usize>(&mut self, list: [(&str, Option<Value>); N]) -> ArgsId {
        let Capture { args, strings, .. } = self.capture;
        args.add(
            list.into_iter().filter_map(|(name, value)| value.map(|v| (strings.intern(name), v))),
        )
    }

    fn slice(
        &mut self,
        (lane, span): (LaneId, Span),
        (name, category): (Sym, Sym),
        args: ArgsId,
        subject: Subject,
    ) -> SliceId {
        let slice =
            self.capture.drawing.slices.push(Slice { span, lane, name, category, args, subject });
        // A task with no kernel has nothing but this for its arrows to hold on to.
        if let (Subject::Task(task), View::Worker) =
            (subject, self.capture.drawing.lanes[lane].view)
        {
            self.capture.tasks[task].slice.get_or_insert(slice);
        }
        slice
    }
}

fn uint(number: impl Into<u64>) -> Option<Value> {
    Some(Value::Uint(number.into()))
}

/// The subject of a record that may name a task.
fn subject(work: &Work, id: Option<u64>) -> Subject {
    id.and_then(|id| work.task(id)).map_or(Subject::None, Subject::Task)
}
