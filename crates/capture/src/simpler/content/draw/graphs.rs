//! Graph Execution: a bar for each nested graph, from its preparation to its last node.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Domain, Value, View};

use super::{Canvas, subject, uint};
use crate::simpler::content::records::Records;
use crate::simpler::content::tasks::{Marker, Work};

struct Execution {
    /// The id of the task that stands for the whole graph.
    outer: u64,
    prepare_start: Ticks,
    prepare_ticks: i64,
    prepare_slices: u64,
    /// The nodes that left a record, and the range of those records.
    nodes: BTreeSet<u64>,
    span: Option<Span>,
}

pub(super) fn draw(canvas: &mut Canvas<'_>, records: &Records, work: &Work) {
    let us = |ticks| Some(Value::Real(records.rate.ns(ticks) as f64 / 1000.0));
    let mut lanes = Packing::default();
    for graph in executions(canvas.capture, records, work) {
        let Some(nodes) = graph.span else { continue };
        let span = Span::new(graph.prepare_start, nodes.end.max(graph.prepare_start));
        let order = lanes.place(span);
        let lane =
            canvas.lane(View::GraphExecution, Domain::Own, order, format_args!("Graph_{order}"));
        let args = canvas.args([
            ("visible_node_count", uint(graph.nodes.len() as u64)),
            ("visible_node_index_min", graph.nodes.first().copied().and_then(uint)),
            ("visible_node_index_max", graph.nodes.last().copied().and_then(uint)),
            ("prepare_slice_count", uint(graph.prepare_slices)),
            ("prepare_duration_us", us(graph.prepare_ticks)),
            ("execution_duration_us", us(nodes.length())),
        ]);
        let title = (canvas.symbol("GraphExecution"), canvas.symbol("graph_execution"));
        canvas.slice((lane, span), title, args, subject(work, Some(graph.outer)));
    }
}

/// The graphs that a scheduler prepared, in the order in which it began to.
fn executions(capture: &Capture, records: &Records, work: &Work) -> Vec<Execution> {
    let phases = || records.schedulers.iter().flat_map(|scheduler| &scheduler.phases);
    let mut graphs = BTreeMap::new();
    for phase in phases().filter(|phase| &capture.strings[phase.kind] == "graph_prepare") {
        let Some(outer) = phase.task else { continue };
        let graph = graphs.entry(outer).or_insert_with(|| Execution {
            outer,
            prepare_start: phase.span.start,
            prepare_ticks: 0,
            prepare_slices: 0,
            nodes: BTreeSet::new(),
            span: None,
        });
        graph.prepare_start = graph.prepare_start.min(phase.span.start);
        graph.prepare_ticks = graph.prepare_ticks.saturating_add(phase.span.length());
        graph.prepare_slices += 1;
    }
    if graphs.is_empty() {
        return Vec::new();
    }
    let runs = capture.executions.iter();
    let ran =
        runs.map(|run| (work.tasks[run.task.index()].id, run.scheduled.unwrap_or(run.extent())));
    let dummies = phases().filter(|p| Marker::of(&capture.strings[p.kind]) == Some(Marker::Dummy));
    for (id, span) in ran.chain(dummies.filter_map(|phase| Some((phase.task?, phase.span)))) {
        if let Some((outer, node)) = work.layout.graph_node(id)
            && let Some(graph) = graphs.get_mut(&outer)
        {
            graph.nodes.insert(node);
            graph.span = Some(graph.span.map_or(span, |so_far| so_far.hull(span)));
        }
    }
    let mut graphs: Vec<_> = graphs.into_values().collect();
    graphs.sort_by_key(|graph| graph.prepare_start);
    graphs
}

/// Gives each of a series of spans, in order of their start, the lowest lane that is free.
#[derive(Default)]
struct Packing {
    busy: BinaryHeap<Reverse<(Ticks, u32)>>,
    free: BTreeSet<u32>,
    lanes: u32,
}

impl Packing {
    fn place(&mut self, span: Span) -> u32 {
        while let Some(&Reverse((end, lane))) = self.busy.peek()
            && end <= span.start
        {
            self.busy.pop();
            self.free.insert(lane);
        }
        let lane = self.free.pop_first().unwrap_or(self.lanes);
        self.lanes = self.lanes.max(lane + 1);
        self.busy.push(Reverse((span.end, lane)));
        lane
    }
}
