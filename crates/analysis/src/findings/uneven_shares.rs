//! Ranks that are late because all-to-alls give them more than their share of the work.

use super::imbalance::{Blame, describe};
use super::late::{Suspect, worst};
use super::pricing::Pricing;
use crate::graph::Kind;
use crate::results::Cause;
use crate::thresholds::{AS_BAD, SHARE_OF_WORST};

/// Adds the price of even shares to `blames`. A slow card and another rank's surplus can hide each
/// other's cost, and are then priced together too.
pub(super) fn add(pricing: &Pricing<'_>, blames: &mut Vec<Blame>) {
    let replay = pricing.replay;
    if replay.pace.surplus.is_empty() {
        return;
    }
    // A slow card takes longer for its surplus too, and for what it would get with even shares.
    let mut at_own_pace = vec![0.0; replay.graph.nodes.len()];
    for load in &replay.pace.loads.uneven {
        let excess = load.nodes.iter().map(|&id| replay.excess(id)).sum::<f64>();
        // A rank that received next to nothing does not show its pace.
        let slowness = 1.0 + excess / load.usual.max(-load.surplus).max(1.0);
        load.nodes.iter().for_each(|&id| at_own_pace[id] = slowness * replay.surplus(id));
    }
    blames.extend(find(pricing, |id| at_own_pace[id]));
    if !pricing.matters(pricing.balanced - pricing.evened) {
        return;
    }
    let is_work = |id: usize| replay.graph.nodes[id].kind == Kind::Work;
    let both = find(pricing, |id| if is_work(id) { replay.imbalance(id) } else { 0.0 });
    let apart = blames.iter().map(|blame| blame.finding.saves_ns as f64).sum::<f64>();
    if let Some(mut both) = both.filter(|it| it.finding.saves_ns as f64 > 2.0 * apart) {
        both.finding.is_mixed = true;
        blames.push(both);
    }
}

/// The finding that takes `saved` off each node. It is on all ranks in turn, unless a few lose
/// time on the whole and cost nearly all of it.
fn find(pricing: &Pricing<'_>, saved: impl Fn(usize) -> f64) -> Option<Blame> {
    let replay = pricing.replay;
    let saving = Some(pricing.recorded - replay.length(|id, _| saved(id)));
    let saving = saving.filter(|&saving| pricing.matters(saving))?;

    let ranks = 0..replay.job.ranks.len();
    let lost = |id| saved(id).max(0.0);
    let suspect =
        |rank, time: &dyn Fn(usize) -> f64| Suspect::losing(replay, rank, Cause::Compute, time);
    let mut few = Vec::from_iter(ranks.clone().map(|it| suspect(it, &saved)));
    let least = SHARE_OF_WORST * worst(&few);
    few.retain(|suspect| suspect.excess > least);
    let mut is_named = vec![false; ranks.len()];
    few.iter().for_each(|suspect| is_named[suspect.rank] = true);
    let evened = replay.length(|id, node| if is_named[node.rank()] { lost(id) } else { 0.0 });
    let price = |_| pricing.roughly(Cause::UnevenShares, saving);
    if pricing.recorded - evened >= AS_BAD * saving {
        return Some(describe(replay, few, lost, price));
    }
    Some(describe(replay, ranks.map(|rank| suspect(rank, &lost)).collect(), lost, price).in_turn())
}
