//! Which rank held a dispatch up most.

use std::cmp::Reverse;

use swimlane_clock::{Span, Time};

use super::history::{Exit, History};
use super::outcome::Judged;
use super::{Analysis, Cause, Grade, Losses, Verdict, loss};

/// Some rank is always last. One that costs less than this share of the dispatch is no straggler.
const MINOR_PERCENT: i64 = 3;

/// What one link adds to the cost of its last sender.
#[derive(Clone, Copy)]
pub(super) struct Charge {
    pub(super) link: usize,
    pub(super) ns: i64,
    /// What was taken off because the sender had itself been held up, apart from the rank it kept waiting.
    pub(super) inherited_ns: i64,
}

/// Fills in each rank's cost, the late rank and the verdict.
pub(super) fn assign(analysis: &mut Analysis, history: &History<'_>) {
    let History { ranks, judged, .. } = history;
    let charges = charges(history);
    for (time, charges) in analysis.ranks.iter_mut().zip(&charges) {
        time.cost_ns = total(charges.iter());
    }
    let cost_of = |rank: usize| analysis.ranks[rank].cost_ns;
    let Some(late) = (0..ranks.len()).max_by_key(|&rank| (cost_of(rank), Reverse(rank))) else {
        return;
    };
    let (charges, cost_ns) = (&charges[late], cost_of(late));
    let decided = || charges.iter().filter(|c| judged[c.link].outcome.grade != Grade::Undecided);
    // Naming a rank on the strength of a sliver of its cost would pass a guess off as a finding.
    let Some(costliest) = decided().max_by_key(|charge| (charge.ns, Reverse(charge.link))) else {
        return;
    };
    if total(decided()) < cost_ns / 2 {
        return;
    }

    let whole = analysis.ranks.iter().filter_map(|rank| rank.span).reduce(Span::hull);
    let minor = cost_ns < whole.map_or(0, Span::length) / 100 * MINOR_PERCENT;
    let losses = loss::explain(charges, history, analysis);
    let cause = cause(&losses, cost_ns);
    analysis.late_rank = Some(late);
    analysis.verdict = Some(Verdict { link: costliest.link, minor, cause, losses });
}

fn total<'a>(charges: impl Iterator<Item = &'a Charge>) -> i64 {
    charges.map(|charge| charge.ns).fold(0, i64::saturating_add)
}

/// Each rank's charges in time order. A delay is charged once, where it began: not again at a second
/// link that it holds up, nor to the ranks that pass it on round a ring.
fn charges(history: &History<'_>) -> Vec<Vec<Charge>> {
    let judged = history.judged;
    let mut order: Vec<_> = (0..judged.len()).filter(|&i| judged[i].outcome.cost_ns > 0).collect();
    order.sort_by_key(|&link| (judged[link].last.time, Reverse(judged[link].outcome.cost_ns)));
    let mut charges = vec![Vec::new(); history.ranks.len()];
    let mut charged_until: Vec<Option<Time>> = vec![None; history.ranks.len()];
    for link in order {
        let Judged { outcome, last, runner_up, .. } = &judged[link];
        let fresh_ns = charged_until[last.rank].replace(last.time).map(|until| last.time - until);
        let apart = |exit: &Exit| history.member(exit.link, runner_up.rank).is_none();
        let inherited_ns = history.start_of(link).filter(apart).map_or(0, |exit| exit.waited_ns);
        let ns = (outcome.cost_ns - inherited_ns).min(fresh_ns.unwrap_or(i64::MAX));
        if ns > 0 {
            charges[last.rank].push(Charge { link, ns, inherited_ns });
        }
    }
    charges
}

/// The greatest part, if it is at least a third of the cost.
fn cause(losses: &Losses, cost_ns: i64) -> Cause {
    let parts = [
        (Cause::Upstream, losses.upstream_ns),
        (Cause::Idle, losses.idle_ns),
        (Cause::Compute, losses.compute_ns),
        (Cause::LaunchSkew, losses.launch_ns),
    ];
    let greatest = parts.into_iter().max_by_key(|&(_, ns)| ns);
    greatest.filter(|&(_, ns)| ns > cost_ns / 3).map_or(Cause::Unknown, |(cause, _)| cause)
}
