//! Graph Execution: a bar for each nested graph, from its preparation to its last node.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Domain, RowPacker, Value, View};

use super::{Canvas, subject, uint};
use crate::simpler::content::records::Records;
use crate::simpler::content::tasks::{Marker, Work};

#[derive(Default)]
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
    let mut lanes = RowPacker::default();
    for graph in executions(canvas.capture, records, work) {
        let Some(nodes) = graph.span else { continue };
        let span = Span::new(graph.prepare_start, nodes.end.max(graph.prepare_start));
        let row = lanes.place(Span::new(span.start.0, span.end.0), 0, false);
        let order = u32::try_from(row).unwrap_or(u32::MAX);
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
    let mut graphs = BTreeMap::new();
    for phase in records.phases().filter(|phase| &capture.strings[phase.kind] == "graph_prepare") {
        let Some(outer) = phase.task else { continue };
        let graph = graphs.entry(outer).or_insert_with(|| Execution {
            outer,
            prepare_start: phase.span.start,
            ..Execution::default()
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
    let dummies =
        records.phases().filter(|p| Marker::of(&capture.strings[p.kind]) == Some(Marker::Dummy));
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
