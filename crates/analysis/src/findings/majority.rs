//! Jobs in which most ranks are slow.
//!
//! The usual pace is then a slow rank's, and nobody is late against it. But the quickest rank runs
//! the same program, and its total in each place shows what the others could do.

use rustc_hash::FxHashMap;

use super::imbalance::{Blame, describe};
use super::late::{Suspect, cause_of};
use super::pricing::Pricing;
use crate::graph::Kind;
use crate::numbers::{median_of, sums};
use crate::thresholds::ALL_IN_TURN;

/// The finding on the ranks that are far slower than the quickest, if there are such.
pub(super) fn find(pricing: &Pricing<'_>) -> Option<Blame> {
    let (replay, job, graph) = (pricing.replay, pricing.replay.job, pricing.replay.graph);
    let periods = replay.pace.periods;
    let is_work = |&id: &usize| {
        matches!(graph.nodes[id].kind, Kind::Work | Kind::Host)
            && periods.of(id).is_some_and(|period| periods.is_whole(period))
    };
    let work = |rank| graph.of_rank(rank).filter(is_work);
    let time = |id: usize| graph.nodes[id].length - replay.surplus(id);
    let totals = Vec::from_iter((0..job.ranks.len()).map(|it| work(it).map(time).sum::<f64>()));
    let quickest = (0..totals.len()).min_by(|&a, &b| totals[a].total_cmp(&totals[b]))?;
    let lead = median_of(totals.iter().copied()) - totals[quickest];
    // A stage of a pipeline may simply have less to do.
    if job.has_stages || lead < ALL_IN_TURN * pricing.recorded {
        return None;
    }

    let by_place =
        |rank| FxHashMap::from_iter(sums(work(rank).map(|id| (graph.place(id), time(id)))));
    let (quick, mut lost, mut slow) =
        (by_place(quickest), vec![0.0; graph.nodes.len()], Vec::new());
    for rank in (0..totals.len()).filter(|&rank| totals[rank] - totals[quickest] > lead / 2.0) {
        let own = by_place(rank);
        // So may a rank that has another part to play, such as that of a server.
        if 2 * own.keys().filter(|place| quick.contains_key(place)).count() <= own.len() {
            return None;
        }
        for id in work(rank) {
            let place = graph.place(id);
            let own = own[&place].max(1.0);
            lost[id] = time(id) * (1.0 - quick.get(&place).unwrap_or(&0.0) / own);
        }
        slow.push(rank);
    }
    let saving = pricing.recorded - replay.length(|id, _| lost[id]);
    if saving < ALL_IN_TURN * pricing.recorded {
        return None;
    }
    let losses =
        slow.iter().flat_map(|&it| work(it)).map(|id| (cause_of(&graph.nodes[id]), lost[id]));
    let cause = sums(losses).first()?.0?;
    let suspect = |rank: usize| Suspect {
        rank,
        cause,
        periods: vec![true; periods.count],
        excess: totals[rank] - totals[quickest],
    };
    let suspects = slow.into_iter().map(suspect).collect();
    Some(describe(replay, suspects, |id| lost[id], |it| pricing.roughly(it, saving)))
}
