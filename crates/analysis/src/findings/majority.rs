//! Jobs in which most ranks are slow.
//!
//! The usual pace is then a slow rank's, and nobody is late against it. But the quickest rank runs
//! the same program, and its time in each place shows what the others could do.
//!
//! That pace is used only if the usual one shows nothing, since the quickest may have passed its
//! work to the others.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::imbalance::{Blame, describe};
use super::late::{Suspect, cause_of};
use super::pricing::Pricing;
use crate::graph::Kind;
use crate::numbers::{median_of, most, sums};
use crate::thresholds::ALL_IN_TURN;

/// The finding on the ranks that are far slower than the quickest. One rank may be the quickest at
/// its kernels, and another on its host.
pub(super) fn find(pricing: &Pricing<'_>) -> Option<Blame> {
    // Of two ranks, the quicker sets the usual pace already.
    if pricing.replay.job.ranks.len() < 3 {
        return None;
    }
    let (kernels, host) =
        rayon::join(|| slower_in(pricing, &[Kind::Work]), || slower_in(pricing, &[Kind::Host]));
    let costlier = kernels.into_iter().chain(host).max_by_key(|blame| blame.finding.saves_ns);
    costlier.or_else(|| slower_in(pricing, &[Kind::Work, Kind::Host]))
}

fn slower_in(pricing: &Pricing<'_>, kinds: &[Kind]) -> Option<Blame> {
    let (replay, graph, periods) =
        (pricing.replay, pricing.replay.graph, pricing.replay.pace.periods);
    let is_work = |&id: &usize| {
        kinds.contains(&graph.nodes[id].kind)
            && periods.of(id).is_some_and(|it| periods.is_whole(it))
    };
    let work = |rank| graph.of_rank(rank).filter(is_work);
    let time = |id: usize| graph.nodes[id].length - replay.surplus(id);
    let totals = Vec::from_iter((0..graph.ranks.len()).map(|it| work(it).map(time).sum::<f64>()));
    // Another stage of a pipeline may simply have less to do.
    let (stages, mut replicas) = (&replay.job.stages, BTreeMap::<_, Vec<_>>::new());
    for (rank, stage) in stages.iter().enumerate() {
        replicas.entry(stage).or_default().push(rank);
    }
    replicas.values_mut().for_each(|ranks| ranks.sort_by(|&a, &b| totals[a].total_cmp(&totals[b])));
    let behind = |rank: usize| totals[rank] - totals[replicas[&stages[rank]][0]];
    let lead = most(replicas.values().map(|ranks| median_of(ranks.iter().map(|&it| behind(it)))));
    if lead < ALL_IN_TURN * pricing.recorded {
        return None;
    }

    // A rank that only has fewer batches is no quicker at each.
    let means = |rank| {
        let mut sums = FxHashMap::<_, (f64, f64)>::default();
        for id in work(rank) {
            let (sum, count) = sums.entry(graph.place(id)).or_default();
            (*sum, *count) = (*sum + time(id), *count + 1.0);
        }
        FxHashMap::from_iter(sums.into_iter().map(|(place, (sum, count))| (place, sum / count)))
    };
    let quickest = BTreeMap::from_iter(replicas.iter().map(|(&stage, it)| (stage, means(it[0]))));
    let mut lost = vec![0.0; graph.nodes.len()];
    let slow = (0..totals.len()).filter(|&rank| behind(rank) > lead / 2.0);
    for rank in slow.clone() {
        let (own, quick) = (means(rank), &quickest[&stages[rank]]);
        // A rank that has another part to play, such as that of a server, sets no pace.
        if 2 * own.keys().filter(|place| quick.contains_key(place)).count() <= own.len() {
            return None;
        }
        for (id, place) in work(rank).map(|id| (id, graph.place(id))) {
            lost[id] = time(id) * (1.0 - quick.get(&place).unwrap_or(&0.0) / own[&place].max(1.0));
        }
    }
    let saving = pricing.recorded - replay.length(|id, _| lost[id]);
    if saving < ALL_IN_TURN * pricing.recorded {
        return None;
    }
    let losses = slow.clone().flat_map(work).map(|id| (cause_of(&graph.nodes[id]), lost[id]));
    let cause = sums(losses).first()?.0?;
    let suspects = slow.map(|rank| Suspect::losing(replay, rank, cause, |id| lost[id])).collect();
    Some(describe(replay, suspects, |id| lost[id], |it| pricing.roughly(it, saving)))
}
