//! Waits for other ranks that left no record, such as a barrier that the profiler did not see.
//!
//! Say that three ranks sit idle for 20 s before their optimizer, and a fourth for 1 ms, and that
//! all four then start it together. The three waited for the fourth. To take those gaps as their
//! own time would blame them, and would hide what the fourth costs.

use crate::graph::{Edge, EdgeKind, Graph, Kind};
use crate::numbers::most;
use crate::pace::Series;
use crate::thresholds::{LONG_GAP, OVERLAP};

pub(crate) fn add(graph: &mut Graph, series: &[Series], job_length: f64) {
    let is_gap = |kind| matches!(kind, Kind::Gap | Kind::Host);
    for series in series.iter().filter(|it| is_gap(it.kind) && it.longest > LONG_GAP * job_length) {
        let shared = series.by_rank.iter().map(Vec::len).min().unwrap_or(0);
        for nth in 0..shared {
            let nodes = series.by_rank.iter().map(|nodes| nodes[nth].get());
            let longest = most(nodes.clone().map(|node| graph.nodes[node].length));
            if longest > LONG_GAP * job_length {
                connect_those_that_end_together(graph, nodes.collect(), OVERLAP * longest);
            }
        }
    }
    if graph.has_edges(EdgeKind::Unrecorded) {
        graph.settle();
    }
}

/// `nodes` are the gaps of all ranks at one place in the program.
fn connect_those_that_end_together(graph: &mut Graph, nodes: Vec<usize>, within: f64) {
    let mut by_end = Vec::from_iter(nodes.into_iter().map(|id| (id, graph.nodes[id])));
    let mut by_arrival = Vec::from_iter(by_end.iter().map(|&(id, it)| (id, it.end - it.length)));
    by_end.sort_by(|a, b| a.1.end.total_cmp(&b.1.end));
    by_arrival.sort_by(|a, b| a.1.total_cmp(&b.1));
    for together in by_end.chunk_by(|a, b| b.1.end - a.1.end <= within) {
        let shortest = together.iter().min_by(|a, b| a.1.length.total_cmp(&b.1.length));
        let Some(&(shortest_id, shortest)) = shortest.filter(|_| together.len() > 1) else {
            continue;
        };
        for &(id, node) in together {
            let is_near = |time: f64| (node.end - time).abs() <= 2.0 * OVERLAP * node.length;
            let come = &by_arrival[..by_arrival.partition_point(|&(_, time)| time <= node.end)];
            if node.length > 2.0 * shortest.length && is_near(shortest.end) {
                graph.connect(EdgeKind::Unrecorded, shortest_id, id);
            } else if let Some(&(last, _)) = come.last().filter(|it| it.0 != id && is_near(it.1)) {
                // The rank that let these go as it came may then have had a wait of its own.
                for Edge { from, at, .. } in Vec::from_iter(graph.edges_to(last)) {
                    graph.connect_at(EdgeKind::Unrecorded, from, id, at);
                }
            }
        }
    }
}
