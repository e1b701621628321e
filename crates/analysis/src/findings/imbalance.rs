//! The findings that blame ranks: a late start, and ranks that are slower than their peers.

use std::collections::BTreeSet;

use swimlane_model::Member;

use super::late::{self, Suspect, cause_of};
use super::names;
use super::pricing::{Mended, Pricing};
use crate::graph::Kind;
use crate::job::Job;
use crate::numbers::{most, ns, sums};
use crate::replay::Replay;
use crate::results::{Cause, Finding, Outcome, Pattern};
use crate::thresholds::{ALL_IN_TURN, SHARE_OF_WORST};

/// A finding, with the suspects that it is about.
pub(super) struct Blame {
    pub(super) finding: Finding,
    pub(super) suspects: Vec<Suspect>,
}

impl Blame {
    /// The same, where every rank has its turn, so that none takes longer than the others.
    pub(super) fn in_turn(mut self) -> Self {
        (self.finding.pattern, self.finding.longer_ns) = (Some(Pattern::Moving), None);
        self
    }
}

/// The findings, and all that they would mend.
pub(super) fn blames(pricing: &Pricing<'_>, outcomes: &[Outcome]) -> (Vec<Blame>, Mended) {
    let (mut sets, lags) =
        (late::sets(pricing.replay), believable_lags(pricing.replay.job, outcomes));
    for set in &mut sets {
        set.retain(|it| it.cause != Cause::LaunchSkew || lags(it.rank, it.excess));
    }
    let sets = costly_sets(pricing, sets);
    let mut mended = mend(pricing, sets.iter().flatten());
    let with_sets = if sets.is_empty() { pricing.recorded } else { pricing.length(&mended) };
    let scatter = (with_sets - pricing.balanced).max(0.0);
    let price = |set: Vec<_>| at_usual_pace(pricing, &mend(pricing, &set), set, scatter);
    let mut blames = Vec::from_iter(sets.into_iter().map(price));
    // Where every rank strays far, none stands out, and yet each step waits for its slowest.
    if scatter > ALL_IN_TURN * pricing.recorded {
        let with_all = mended.with(own_work(pricing));
        let saving = with_sets - pricing.length(&with_all);
        if saving > ALL_IN_TURN * pricing.recorded {
            let cause = costliest_cause(pricing);
            let few = blames.is_empty().then(|| late::over_all_steps(pricing.replay, cause));
            let few = few.flatten().map(price).filter(|it| it.finding.saves_ns > ns(saving / 2.0));
            blames.push(few.unwrap_or_else(|| all_in_turn(pricing, cause)));
            mended = with_all;
        }
    }
    blames.retain(|blame| pricing.matters(blame.finding.saves_ns as f64));
    (blames, mended)
}

/// Tells whether a rank really started late by some lag, and is not merely drawn so.
fn believable_lags(job: &Job<'_>, outcomes: &[Outcome]) -> impl Fn(usize, f64) -> bool + use<> {
    let mut cost_at_first_link = vec![0; job.ranks.len()];
    for (link, outcome) in job.links.iter().zip(outcomes).rev() {
        for Member { capture: rank, .. } in link.members.iter().filter(|it| it.sends.is_some()) {
            cost_at_first_link[*rank] = if outcome.last == *rank { outcome.cost_ns } else { 0 };
        }
    }
    let bound = job.bound_ns.filter(|_| !job.has_mutual_links).unwrap_or(0) as f64;
    move |rank, lag| lag > bound || cost_at_first_link[rank] as f64 > lag / 2.0
}

/// The nodes whose length is the program's doing. How soon a device takes up a task that has been
/// launched, or leaves a call, is the device's, and scatters widely if it is shared.
fn own_work(pricing: &Pricing<'_>) -> impl Iterator<Item = usize> {
    let graph = pricing.replay.graph;
    (0..graph.nodes.len()).filter(|&id| match graph.nodes[id].kind {
        Kind::Gap => graph.ranks[graph.nodes[id].rank()].host.is_empty(),
        kind => matches!(kind, Kind::Work | Kind::Host),
    })
}

/// To mend one late start is to make all starts even.
fn mend<'a>(pricing: &Pricing<'_>, suspects: impl IntoIterator<Item = &'a Suspect>) -> Mended {
    let (replay, suspects) = (pricing.replay, Vec::from_iter(suspects));
    let is_skewed = suspects.iter().any(|suspect| suspect.cause == Cause::LaunchSkew);
    let starts = replay.graph.ranks.iter().filter(|_| is_skewed).map(|rank| rank.nodes.start);
    pricing.nothing.with(suspects.iter().flat_map(|suspect| suspect.nodes(replay)).chain(starts))
}

/// The sets whose mending would matter. Sets that hide each other's cost are joined.
fn costly_sets(pricing: &Pricing<'_>, mut sets: Vec<Vec<Suspect>>) -> Vec<Vec<Suspect>> {
    let saving = |sets: &[&Vec<Suspect>]| {
        let mended = mend(pricing, sets.iter().copied().flatten());
        let [as_recorded, if_waiting] = pricing.savings(&mended);
        as_recorded.min(if_waiting)
    };
    // A set cannot save more than its ranks lost.
    sets.retain(|set| pricing.matters(set.iter().map(|suspect| suspect.excess).sum()));
    let alone = Vec::from_iter(sets.iter().map(|set| saving(&[set])));
    let mut kept = Vec::from_iter(0..sets.len());
    let all_but = |kept: &[usize], left_out| {
        saving(&Vec::from_iter(
            kept.iter().filter(|&&it| Some(it) != left_out).map(|&it| &sets[it]),
        ))
    };
    // A set that saves nothing alone stays only if the others save much less without it.
    let mut together = if sets.len() > 1 { all_but(&kept, None) } else { most(alone.clone()) };
    for set in (0..sets.len()).rev().filter(|&set| !pricing.matters(alone[set])) {
        let without = all_but(&kept, Some(set));
        if !pricing.matters(together - without) || together - without < SHARE_OF_WORST * together {
            kept.retain(|&it| it != set);
            together = without;
        }
    }
    let (apart, hidden): (Vec<_>, Vec<_>) =
        kept.iter().partition(|&&it| pricing.matters(alone[it]));
    let mut costly = Vec::from_iter(apart.iter().map(|&set: &usize| sets[set].clone()));
    let hidden = Vec::from_iter(hidden.into_iter().flat_map(|set: usize| sets[set].clone()));
    if !hidden.is_empty() && pricing.matters(saving(&[&hidden])) {
        costly.push(hidden);
    } else if let Some(worst) = costly.first_mut() {
        worst.extend(hidden);
    }
    costly
}

/// What `node` is put down to, and how much longer than usual it took.
fn loss(replay: &Replay<'_>, node: usize) -> Option<(Cause, f64)> {
    Some((cause_of(&replay.graph.nodes[node])?, replay.excess(node).max(0.0)))
}

fn costliest_cause(pricing: &Pricing<'_>) -> Cause {
    let causes = sums(own_work(pricing).filter_map(|node| loss(pricing.replay, node)));
    causes.first().map_or(Cause::Compute, |&(cause, _)| cause)
}

fn all_in_turn(pricing: &Pricing<'_>, cause: Cause) -> Blame {
    let replay = pricing.replay;
    let lost = |node| loss(replay, node);
    let suspect = |rank| {
        let excess = replay.graph.of_rank(rank).filter_map(lost).map(|(_, time)| time).sum();
        Suspect { rank, cause, periods: vec![true; replay.pace.periods.count], excess }
    };
    let suspects = (0..replay.job.ranks.len()).map(suspect).collect();
    at_usual_pace(pricing, &pricing.nothing.with(own_work(pricing)), suspects, 0.0).in_turn()
}

fn at_usual_pace(pricing: &Pricing<'_>, mended: &Mended, set: Vec<Suspect>, scatter: f64) -> Blame {
    let replay = pricing.replay;
    describe(replay, set, |node| replay.excess(node), |it| pricing.priced(it, mended, scatter))
}

/// The finding on `suspects`, from the time `lost` in each node and the `price` of their cause.
pub(super) fn describe(
    replay: &Replay<'_>,
    suspects: Vec<Suspect>,
    lost: impl Fn(usize) -> f64,
    price: impl FnOnce(Cause) -> Finding,
) -> Blame {
    let numbers = &replay.pace.periods.numbers;
    let causes = sums(suspects.iter().map(|suspect| (suspect.cause, suspect.excess)));
    let cause = causes.first().map_or(Cause::Compute, |&(cause, _)| cause);
    let (main, mut others): (Vec<_>, Vec<_>) =
        suspects.iter().cloned().partition(|it| it.cause == cause);
    let losses = |suspects: &[Suspect]| {
        let nodes = suspects.iter().flat_map(|suspect| suspect.nodes(replay));
        Vec::from_iter(nodes.map(|node| (node, lost(node))))
    };
    let mut named = match cause {
        Cause::Host => names::down_to_the_leaf(replay, &losses(&main)),
        Cause::LaunchSkew => names::slower_phases(replay.job, &main),
        _ => names::greatest(replay, &losses(&main)),
    };
    others.retain(|suspect| suspect.cause != Cause::LaunchSkew);
    let other_names = names::greatest(replay, &losses(&others)).names.into_iter().take(1);
    let second = named.names.len().min(named.nested + 1);
    named.names.splice(second..second, other_names);
    let main_ranks = BTreeSet::from_iter(main.iter().map(|suspect| suspect.rank));
    let is_untraced =
        cause == Cause::Host && named.names.first().is_some_and(|it| it == names::UNTRACED);
    let cause = if is_untraced { Cause::Untraced } else { cause };
    let ranks = Vec::from_iter(BTreeSet::from_iter(suspects.iter().map(|suspect| suspect.rank)));
    let is_late_in = |&period: &usize| suspects.iter().any(|suspect| suspect.periods[period]);
    let steps = Vec::from_iter((0..numbers.len()).filter(is_late_in).map(|it| numbers[it]));
    let cells = main.iter().map(|it| it.periods.iter().filter(|&&is_late| is_late).count());
    let cells = if numbers.is_empty() { main_ranks.len() } else { cells.sum() };
    let longer =
        named.in_first / if cause == Cause::LaunchSkew { 1.0 } else { cells.max(1) as f64 };
    let pattern = match numbers.len() {
        0 => None,
        count if steps.len() * 2 <= count => Some(Pattern::Occasional),
        _ if cells * 2 <= steps.len() * main_ranks.len() => Some(Pattern::Moving),
        _ => Some(Pattern::Steady),
    };
    let finding = Finding {
        ranks: ranks.iter().map(|&rank| replay.job.id(rank)).collect(),
        set: names::of_set(replay.job, &ranks),
        is_mixed: main_ranks.len() < ranks.len(),
        names: named.names,
        nested: named.nested,
        longer_ns: (longer > 0.0).then(|| ns(longer)),
        steps: pattern.map(|_| steps),
        pattern,
        ..price(cause)
    };
    Blame { finding, suspects }
}
