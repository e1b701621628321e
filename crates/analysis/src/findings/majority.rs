//! Jobs in which most ranks are slow.
//!
//! The usual pace is then a slow rank's, and nobody is late against it. But the quickest rank runs
//! the same program, and shows what the others could do.

use rustc_hash::FxHashMap;

use super::imbalance::{Blame, describe};
use super::late::{Suspect, cause_of};
use super::pricing::Pricing;
use crate::graph::Node;
use crate::numbers::sums;
use crate::results::Cause;
use crate::thresholds::ALL_IN_TURN;

/// The finding on the ranks that are far slower than the quickest, if there are such.
pub(super) fn find(pricing: &Pricing<'_>) -> Option<Blame> {
    let (replay, job, graph) = (pricing.replay, pricing.replay.job, pricing.replay.graph);
    let is_work =
        |&id: &usize| matches!(cause_of(&graph.nodes[id]), Some(Cause::Compute | Cause::Host));
    let work = |rank| graph.of_rank(rank).filter(is_work);
    let excess = Vec::from_iter(
        (0..job.ranks.len()).map(|it| work(it).map(|id| replay.excess(id)).sum::<f64>()),
    );
    let quickest = (0..excess.len()).min_by(|&a, &b| excess[a].total_cmp(&excess[b]))?;
    // A stage of a pipeline may simply have less to do.
    if job.has_stages || -excess[quickest] < ALL_IN_TURN * pricing.recorded {
        return None;
    }
    let by_place = |time: &dyn Fn(usize) -> f64| {
        FxHashMap::from_iter(sums(work(quickest).map(|id| (graph.place(id), time(id)))))
    };
    let (gained, usual) = (by_place(&|id| -replay.excess(id)), by_place(&|id| replay.usual(id)));
    let is_slow = |rank: usize| excess[rank] > excess[quickest] / 2.0;
    let saved = |id: usize, node: &Node| {
        let share = gained
            .get(&graph.place(id))
            .zip(usual.get(&graph.place(id)))
            .map(|(a, b)| a / b.max(1.0));
        let share = share.filter(|_| is_work(&id) && is_slow(node.rank()));
        share.map_or(0.0, |share| replay.excess(id) + share * replay.usual(id))
    };
    let saving = pricing.recorded - replay.length(saved);
    if saving < ALL_IN_TURN * pricing.recorded {
        return None;
    }
    let ranks = (0..excess.len()).filter(|&rank| is_slow(rank));
    let lost = |id: usize| saved(id, &graph.nodes[id]);
    let losses = ranks.clone().flat_map(work).map(|id| (cause_of(&graph.nodes[id]), lost(id)));
    let cause = sums(losses).first()?.0?;
    let suspect = |rank: usize| Suspect {
        rank,
        cause,
        periods: vec![true; replay.pace.periods.count],
        excess: excess[rank] - excess[quickest],
    };
    Some(describe(replay, ranks.map(suspect).collect(), lost, |it| pricing.roughly(it, saving)))
}
