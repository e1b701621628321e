//! Paths through a single hub close to both ends, which a detour by a pivot would lose.

use crate::fine::{Fine, UNBOUNDED};
use crate::graph::{Graph, Spot};
use crate::paths::Side;

/// Points to look at beyond the nearest, each way: a link's own, and those of two more.
const REACH: usize = 4;

/// Hubs to look at for each point. Only odd input has many.
const MAX_HUBS: usize = 4;

/// The most time that can have passed from one instant to another, by the hubs near both.
pub(crate) fn nearby_limit(graph: &Graph, from: &Spot, to: &Spot) -> Fine {
    let nominal = graph.nominal.items();
    let step = |spot: &Spot, a, b| Side::Latest.step(graph.chains[spot.clock].drift, a, b);
    let mut limit = UNBOUNDED;
    for end in around(graph, from) {
        for hub in graph.ends.of_point[end].iter().take(MAX_HUBS) {
            // A point's hubs are in ascending order.
            let starts_it =
                |&start: &usize| graph.starts.of_point[start].binary_search(hub).is_ok();
            if let Some(start) = around(graph, to).rfind(starts_it) {
                let path = step(from, from.at, nominal[end]) + step(to, nominal[start], to.at);
                limit = limit.min(path);
            }
        }
    }
    limit
}

fn around(graph: &Graph, spot: &Spot) -> std::ops::Range<usize> {
    let points = graph.points(spot.clock);
    spot.near.start.saturating_sub(REACH).max(points.start)..points.end.min(spot.near.end + REACH)
}
