//! Sorting one group's uneven kernels into waits, suspected waits and compute.

use itertools::Itertools;

use super::agreement::{Moment, Reference};
use super::series::Series;
use super::thresholds::{
    CLOSER, ODDS_IF_PROPOSED, ODDS_IF_VARYING, ODDS_OTHERWISE, PAIRED_KERNELS, SUSPECTED_PERCENT,
};

/// The search among the ranks of one group.
pub(super) struct Search<'a> {
    /// The uneven kernels that are not confirmed, the most uneven first.
    open: Vec<Series<'a>>,
    /// How many there were to begin with. The more are tried, the more easily one fits by chance.
    tried: usize,
    references: Vec<Reference>,
    resolution_ns: i64,
    /// Whether some link shows when ranks were together. No other offset between them will then do.
    knows_a_wait: bool,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        open: Vec<Series<'a>>,
        references: Vec<Reference>,
        resolution_ns: i64,
        knows_a_wait: bool,
    ) -> Self {
        Self { tried: open.len(), open, references, resolution_ns, knows_a_wait }
    }

    /// Takes out a kernel that the times confirm. Its ends are a reference from then on.
    pub(super) fn next_confirmed(
        &mut self,
        can_link: impl Fn(&Series<'_>) -> bool,
    ) -> Option<Series<'a>> {
        let open = || self.open.iter().enumerate().filter(|(_, series)| can_link(series));
        let by_reference = open().find(|(_, series)| {
            self.references.iter().any(|reference| {
                self.confirms(reference, series, 1)
                    || (series.is_barrier && reference.shows_a_meeting(series))
            })
        });
        let (at, _) = by_reference.or_else(|| {
            if self.knows_a_wait {
                return None;
            }
            let proposed_first = open().sorted_by_key(|(_, series)| !series.is_proposed);
            let likeliest = Vec::from_iter(proposed_first.take(PAIRED_KERNELS));
            let others =
                likeliest.iter().map(|(_, it)| (it.unevenness_ns, self.ends_of(it, false)));
            let others = Vec::from_iter(others);
            // In a job that repeats itself, whatever follows slow compute also comes before it, and
            // ends just as late. So the other kernel must itself be uneven enough to be a wait.
            likeliest.into_iter().find(|(_, series)| {
                let mut uneven = others.iter().filter(|it| it.0 >= series.unevenness_ns / CLOSER);
                uneven.any(|(_, other)| self.confirms(other, series, others.len()))
            })
        })?;
        let series = self.open.remove(at);
        self.knows_a_wait = true;
        if self.references.len() < PAIRED_KERNELS {
            self.references.push(self.ends_of(&series, true));
        }
        Some(series)
    }

    /// Whether `reference`, which is one of `guesses` that are tried, confirms `series`.
    fn confirms(&self, reference: &Reference, series: &Series<'_>, guesses: usize) -> bool {
        let trials = (self.tried * guesses) as f64;
        let needed = match (series.varies_widely(), series.is_proposed) {
            (true, true) => ODDS_IF_PROPOSED,
            (true, false) => ODDS_IF_VARYING * trials,
            (false, _) => ODDS_OTHERWISE * trials,
        };
        reference.log_odds(series).is_some_and(|log_odds| log_odds > needed.ln())
            && series.lengths_follow_starts(0..series.places[0].len())
    }

    fn ends_of(&self, series: &Series<'_>, is_proven: bool) -> Reference {
        let mut moments: Vec<_> =
            series.places.iter().map(|place| Moment::ending(place, is_proven)).collect();
        moments.sort_by_key(|moment| moment.times[0]);
        Reference { moments, resolution_ns: self.resolution_ns }
    }

    /// The open kernels that may be waits and would change the answer, the likeliest first.
    pub(super) fn suspects(self, job_ns: i64, no_wait_is_known: bool) -> Vec<Series<'a>> {
        let Self { mut open, references, .. } = self;
        open.retain(|series| {
            let may_be_a_wait = if references.is_empty() {
                series.is_proposed || (no_wait_is_known && is_long_on_most_ranks(series))
            } else {
                references.iter().any(|reference| reference.shows_a_partner(series))
            };
            let matters = series.unevenness_ns > job_ns / 100 * SUSPECTED_PERCENT;
            may_be_a_wait && matters && series.varies_widely()
        });
        // The last rank to reach a wait is in it only briefly, which is not so of compute.
        let share_of_work = |it: &Series<'_>| it.least_ns().saturating_mul(100) / it.unevenness_ns;
        open.sort_by_key(|series| (!series.is_proposed, share_of_work(series)));
        open
    }
}

/// A late rank makes all the others wait, whereas slow compute is long on the slow rank alone.
fn is_long_on_most_ranks(series: &Series<'_>) -> bool {
    let mut totals = series.totals();
    totals.sort_unstable();
    totals[totals.len() / 2] / 2 > series.least_ns()
}
