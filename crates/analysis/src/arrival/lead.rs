//! By how much one rank came after all the others, and how sure that is.

use std::cmp::Reverse;

use swimlane_clock::{Gap, Reading, Solution, Ticks, Time};
use swimlane_model::Link;

use crate::inputs::{Inputs, RankInput};
use crate::results::{Grade, Lead, StartSkew};

/// A reading of one rank's clock, and where it is drawn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub(super) rank: usize,
    reading: Reading,
    pub(super) time: Time,
}

impl Moment {
    pub(super) fn new(ranks: &[RankInput<'_>], rank: usize, ticks: Ticks) -> Self {
        Self { rank, reading: ranks[rank].clock.at(ticks), time: ranks[rank].mapping.time(ticks) }
    }
}

/// The one that is drawn last; of several, the lowest rank.
pub(super) fn latest(moments: impl IntoIterator<Item = Moment>) -> Option<Moment> {
    moments.into_iter().max_by_key(|moment| (moment.time, Reverse(moment.rank)))
}

/// All of `moments` but those of `rank`.
pub(super) fn besides(rank: usize, moments: &[Moment]) -> impl Iterator<Item = Moment> {
    moments.iter().copied().filter(move |moment| moment.rank != rank)
}

/// Bounds on `last` less the latest of the other ranks' moments.
///
/// That is the least of its leads over each of them, so both ends are minima: the rank that is
/// drawn second-last need not be the one that truly was.
pub(super) fn bounds(last: Moment, all: &[Moment], solution: &Solution) -> Gap {
    let pairs: Vec<_> =
        besides(last.rank, all).map(|other| (other.reading, last.reading)).collect();
    let gaps = solution.gaps(&pairs);
    Gap {
        min_ns: gaps.iter().map(|gap| gap.min_ns).min().flatten(),
        max_ns: gaps.iter().filter_map(|gap| gap.max_ns).min(),
    }
}

/// The grade of a lead. A margin is small if it is within the estimate, or within `allowed_ns`.
pub(super) fn grade(bounds: Gap, estimate_ns: i64, allowed_ns: i64) -> Grade {
    match bounds.min_ns {
        Some(least) if least > 0 => Grade::Certain,
        Some(least) if estimate_ns > 0 && least >= -estimate_ns.max(allowed_ns) => Grade::Likely,
        _ => Grade::Undecided,
    }
}

pub(crate) fn start_skew(inputs: &Inputs<'_>) -> Option<StartSkew> {
    let ranks = inputs.ranks;
    let start = |rank: usize| Some(Moment::new(ranks, rank, ranks[rank].span()?.start));
    let starts: Vec<_> = (0..ranks.len()).filter_map(start).collect();
    let first = starts.iter().map(|start| start.time).min()?;
    let last = latest(starts.iter().copied())?;
    let lead = Lead {
        estimate_ns: last.time - latest(besides(last.rank, &starts))?.time,
        bounds: bounds(last, &starts, inputs.solution),
    };
    // Unless ranks leave some link together, their places within the bounds are no estimate.
    let grade = match grade(lead.bounds, lead.estimate_ns, 0) {
        Grade::Likely if !inputs.links.iter().any(Link::is_mutual) => Grade::Undecided,
        grade => grade,
    };
    Some(StartSkew { skew_ns: last.time - first, last: last.rank, lead, grade })
}
