//! Which rank held a dispatch up most.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use swimlane_clock::Span;

use super::charge::{Charge, total};
use super::excess::Yardstick;
use super::{Cause, Grade, Losses, Verdict, loss};

/// Some rank is always last. One that costs less than this share of the dispatch is no straggler.
const MINOR_PERCENT: i64 = 3;

/// The late rank and the case against it, from each rank's `charges`.
pub(super) fn verdict(
    charges: &[Vec<Charge>],
    yardstick: &Yardstick<'_>,
) -> Option<(usize, Verdict)> {
    let history = yardstick.history;
    let late = (0..charges.len()).max_by_key(|&rank| (total(&charges[rank]), Reverse(rank)))?;
    let (charges, cost_ns) = (&charges[late], total(&charges[late]));
    let decided =
        || charges.iter().filter(|c| history.judged[c.link].outcome.grade != Grade::Undecided);
    let name = |charge: &Charge| history.links[charge.link].name.as_str();
    let mut by_name = FxHashMap::<_, i64>::default();
    for charge in decided() {
        let sum = by_name.entry(name(charge)).or_default();
        *sum = sum.saturating_add(charge.ns);
    }
    let costliest =
        decided().max_by_key(|charge| (by_name[name(charge)], charge.ns, Reverse(charge.link)))?;
    // Naming a rank on the strength of a sliver of its cost would pass a guess off as a finding.
    if total(decided()) < cost_ns / 2 {
        return None;
    }

    let whole = history.times.iter().filter_map(|rank| rank.span).reduce(Span::hull);
    let minor = cost_ns < whole.map_or(0, Span::length) / 100 * MINOR_PERCENT;
    let losses = loss::explain(late, charges, yardstick);
    let cause = cause(&losses, cost_ns);
    Some((late, Verdict { link: costliest.link, minor, cause, losses }))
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
