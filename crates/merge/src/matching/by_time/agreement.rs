//! How well a kernel brings the ranks together, and how unlikely that is to be chance.
//!
//! A wait finds the ranks apart and leaves them together. To see that takes a *reference*: a moment
//! that is the same on all ranks, such as the end of another wait. Say that three ranks start a
//! kernel 10, 50 and 310 µs after such a moment, and end it 340, 341 and 343 µs after. They stood
//! 40 and 260 µs from the middle one, and now stand 1 and 2 µs from it. If the kernel's length had
//! nothing to do with the other ranks, the odds against that would be 40/1 x 260/2 = 5,200. Slow
//! compute does the opposite, and gets odds under 1. A kernel of equal lengths gets exactly 1.
//!
//! Slow compute can still end with its peers by coincidence, if they start late by just what it
//! loses, and a job repeats that in every step. But its length stays the same when the starts move,
//! whereas a wait's length follows them.

use itertools::Itertools;
use swimlane_clock::lower_median;

use super::series::{Occurrence, Series, spread};
use super::thresholds::{CLOSER, NOTICEABLE_NS};

/// One instant, as each rank's own clock read it.
#[derive(Clone, Debug)]
pub(super) struct Moment {
    pub(super) times: Vec<i64>,
    /// The rank that came last. It had nobody to wait for, so it may have left at its own pace.
    pub(super) last: Option<usize>,
    /// When each rank began the task that ended at this moment, if that is not known to be a wait.
    pub(super) unproven_starts: Option<Vec<i64>>,
}

impl Moment {
    /// The ends of the tasks at one place.
    pub(super) fn ending(place: &[Occurrence], is_proven: bool) -> Self {
        Self {
            times: place.iter().map(|task| task.end).collect(),
            last: place.iter().map(Occurrence::length).position_min(),
            unproven_starts: (!is_proven).then(|| place.iter().map(|task| task.start).collect()),
        }
    }
}

/// Moments that the ranks of a group share, in time order.
#[derive(Clone, Debug)]
pub(super) struct Reference {
    pub(super) moments: Vec<Moment>,
    /// How exactly they are shared.
    pub(super) resolution_ns: i64,
}

impl Reference {
    /// The moment nearest to the end of `place`, other than that end itself.
    fn nearest(&self, place: &[Occurrence]) -> Option<&Moment> {
        let end = place.first()?.end;
        let before = self.moments.partition_point(|moment| moment.times[0] < end);
        let after = self.moments.partition_point(|moment| moment.times[0] <= end);
        // A later kernel inherits this one's delays, so its ends agree with this one's whether or
        // not anyone waited. They are evidence only once they are known to be shared.
        let later = self.moments.get(after).filter(|moment| moment.unproven_starts.is_none());
        let neighbours = self.moments[..before].last().into_iter().chain(later);
        neighbours.min_by_key(|moment| moment.times[0].abs_diff(end))
    }

    /// The natural logarithm of the odds that `series` is a wait, if it behaves like one at all.
    pub(super) fn log_odds(&self, series: &Series<'_>) -> Option<f64> {
        let with_all = self.measure(series, false).log_odds();
        with_all.into_iter().chain(self.measure(series, true).log_odds()).reduce(f64::max)
    }

    /// Whether the ranks were all in `series` at once, every time. A barrier's members must be.
    pub(super) fn shows_a_meeting(&self, series: &Series<'_>) -> bool {
        let agreement = self.measure(series, false);
        agreement.places > 0 && agreement.left_early_ns <= NOTICEABLE_NS
    }

    /// Whether the rank that spent longest in `series` kept ending it with some rank that came
    /// later. That is so of a wait even if only some of the ranks take part in it together.
    pub(super) fn shows_a_partner(&self, series: &Series<'_>) -> bool {
        let totals = series.totals();
        let Some(longest) = totals.iter().position_max() else { return false };
        let mut sums = vec![(0_i64, 0_i64); totals.len()];
        for place in &series.places {
            let Some(moment) = self.nearest(place) else { continue };
            let end = |rank: usize| place[rank].end.saturating_sub(moment.times[rank]);
            for (rank, (shorter_ns, apart_ns)) in sums.iter_mut().enumerate() {
                let by = place[longest].length().saturating_sub(place[rank].length());
                *shorter_ns = shorter_ns.saturating_add(by.saturating_abs());
                *apart_ns = apart_ns.saturating_add(distance(end(rank), end(longest)));
            }
        }
        let places = i64::try_from(series.places.len()).unwrap_or(i64::MAX);
        let is_partner = |&(shorter_ns, apart_ns): &(i64, i64)| {
            let apart_ns = apart_ns.max(self.resolution_ns.saturating_mul(places));
            shorter_ns > series.unevenness_ns / CLOSER && apart_ns < shorter_ns / CLOSER
        };
        sums.iter().positions(is_partner).any(|rank| series.lengths_follow_starts([longest, rank]))
    }

    fn measure(&self, series: &Series<'_>, without_last: bool) -> Agreement {
        let mut agreement = Agreement::default();
        for place in &series.places {
            let Some(moment) = self.nearest(place) else { continue };
            let is_used = |&rank: &usize| !without_last || moment.last != Some(rank);
            let ranks: Vec<_> = (0..place.len()).filter(is_used).collect();
            let since = |time: fn(&Occurrence) -> i64, origins: &[i64]| -> Vec<_> {
                ranks.iter().map(|&rank| time(&place[rank]).saturating_sub(origins[rank])).collect()
            };
            let ends = since(|task| task.end, &moment.times);
            let mut before = from_middle(&since(|task| task.start, &moment.times));
            // In a job that repeats itself, any kernel's ends keep their distance from one step to
            // the next, and so do its starts. Only ends that do better than the starts count.
            if let Some(starts) = &moment.unproven_starts {
                let steady = from_middle(&since(|task| task.start, starts));
                before.iter_mut().zip(steady).for_each(|(ns, steady)| *ns = steady.min(*ns));
            }
            agreement.add(&before, &from_middle(&ends), self.resolution_ns);
            let unevenness_ns = spread(ranks.iter().map(|&rank| place[rank].length()));
            agreement.unevenness_ns = agreement.unevenness_ns.saturating_add(unevenness_ns);
            let last_sent = since(|task| task.sent, &moment.times).into_iter().max();
            let early = last_sent.zip(ends.into_iter().min());
            let early_ns = early.map_or(0, |(sent, end)| sent.saturating_sub(end));
            agreement.left_early_ns = agreement.left_early_ns.max(early_ns);
        }
        agreement
    }
}

/// What a kernel did to the ranks' distances from each other, summed over its places.
#[derive(Default)]
struct Agreement {
    places: i64,
    before_ns: i64,
    after_ns: i64,
    /// The sum of the greatest distance at each place, before the kernel.
    widest_ns: i64,
    /// The sum of the longest task less the shortest. In a wait, that is how far apart ranks came.
    unevenness_ns: i64,
    log_odds: f64,
    /// The most by which a rank ended it before another had started, which a wait cannot do.
    left_early_ns: i64,
}

impl Agreement {
    fn add(&mut self, before: &[i64], after: &[i64], resolution_ns: i64) {
        self.places += 1;
        self.widest_ns = self.widest_ns.saturating_add(before.iter().copied().max().unwrap_or(0));
        for (&before, &after) in before.iter().zip(after) {
            self.before_ns = self.before_ns.saturating_add(before);
            self.after_ns = self.after_ns.saturating_add(after);
            self.log_odds +=
                (before.max(resolution_ns) as f64 / after.max(resolution_ns) as f64).ln();
        }
    }

    fn log_odds(&self) -> Option<f64> {
        // The reference is itself an estimate, so a rank may seem to leave a little early.
        let allowed_ns = NOTICEABLE_NS + self.widest_ns / self.places.max(1) / CLOSER;
        let is_like_a_wait = self.after_ns < self.before_ns / CLOSER
            && self.widest_ns > self.unevenness_ns / CLOSER
            && self.left_early_ns <= allowed_ns;
        is_like_a_wait.then_some(self.log_odds)
    }
}

/// The distance of each of `times` from their lower median.
fn from_middle(times: &[i64]) -> Vec<i64> {
    let middle = lower_median(times.iter().copied()).unwrap_or(0);
    times.iter().map(|&time| distance(time, middle)).collect()
}

fn distance(a: i64, b: i64) -> i64 {
    a.saturating_sub(b).saturating_abs()
}
