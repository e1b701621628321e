//! A rank's header row: compute, wait and idle.

use swimlane_clock::Span;
use swimlane_timeline::{Activity, Timeline};

use super::SUMMARY;
use super::colours::{GREEN, PALE_BLUE, RED};
use crate::Options;
use crate::options::ns;
use crate::sheet::{Fact, Sheet, TrackId};

/// A header row with more bars than this is drawn coarsely: a screen could not show them anyway.
const MAX_BARS: usize = 4000;
/// With many ranks the limit for each falls, so that all rows stay near this.
const MAX_BARS_OF_ALL_RANKS: usize = 256_000;
const MIN_BARS: usize = 250;

/// For each activity: its name, the argument with its share, and its colour.
const STYLES: [(&str, &str, u64); 3] =
    [("compute", "compute_ns", GREEN), ("wait", "wait_ns", RED), ("idle", "idle_ns", PALE_BLUE)];

/// A stretch of a header row, and the time that each activity takes in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stretch {
    span: Span<i64>,
    shares: [i64; 3],
}

impl Stretch {
    fn new(activity: Activity, span: Span<i64>) -> Self {
        let is = |other| if activity == other { span.end.saturating_sub(span.start) } else { 0 };
        Self { span, shares: [Activity::Compute, Activity::Wait, Activity::Idle].map(is) }
    }

    fn length(&self) -> i64 {
        self.span.end.saturating_sub(self.span.start)
    }

    /// The index of the activity with the greatest share.
    fn main(&self) -> usize {
        (0..STYLES.len()).max_by_key(|&index| self.shares[index]).unwrap_or(0)
    }

    fn absorb(&mut self, next: &Self) {
        self.span = self.span.hull(next.span);
        for (share, more) in self.shares.iter_mut().zip(next.shares) {
            *share = share.saturating_add(more);
        }
    }
}

/// Draws on `group` what the rank at index `capture` was doing.
pub(super) fn draw(
    sheet: &mut Sheet<'_>,
    group: TrackId,
    timeline: &Timeline,
    capture: usize,
    options: &Options,
) {
    let Some(activity) = timeline.analysis.activity.get(capture) else { return };
    let stretches = activity.iter().map(|&(activity, span)| Stretch::new(activity, ns(span)));
    let mut stretches: Vec<_> = stretches
        .filter(|stretch| stretch.length() > 0 && options.overlaps(stretch.span))
        .collect();
    coarsen(
        &mut stretches,
        (MAX_BARS_OF_ALL_RANKS / timeline.captures.len()).clamp(MIN_BARS, MAX_BARS),
    );
    for stretch in stretches {
        let (name, _, colour) = STYLES[stretch.main()];
        let mixed = stretch.shares.iter().filter(|&&share| share > 0).count() > 1;
        let name = if mixed { &format!("mostly {name}") } else { name };
        let shares = STYLES.iter().zip(stretch.shares).filter(|&(_, share)| share > 0);
        let facts = shares.map(|(&(_, key, _), share)| (key, Fact::Int(share)));
        let content = sheet.mark(name, SUMMARY, Some(colour), facts);
        sheet.bar(group, stretch.span, content);
    }
}

/// Joins short neighbours until about `limit` stretches are left. Long ones stay exact, and so
/// does the sum of each activity's shares.
fn coarsen(stretches: &mut Vec<Stretch>, limit: usize) {
    if stretches.len() <= limit {
        return;
    }
    let total = stretches.iter().fold(0, |total: i64, next| total.saturating_add(next.length()));
    // At worst every other stretch stays short.
    let grain = total / i64::try_from(limit / 2).unwrap_or(i64::MAX).max(1) + 1;
    stretches.dedup_by(|next, joined| {
        let both_short = joined.length() < grain && next.length() < grain;
        if both_short {
            joined.absorb(next);
        }
        both_short
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 10,000 times 9 ns of compute and 1 ns of idling, with one long wait in the middle.
    fn busy_row() -> Vec<Stretch> {
        let mut lengths = [(Activity::Compute, 9), (Activity::Idle, 1)].repeat(10_000);
        lengths.insert(10_001, (Activity::Wait, 5000));
        let mut now = 0;
        let stretch = |(activity, length)| {
            now += length;
            Stretch::new(activity, Span::new(now - length, now))
        };
        lengths.into_iter().map(stretch).collect()
    }

    #[test]
    fn a_coarse_row_keeps_its_long_stretches_and_its_sums() {
        let mut row = busy_row();
        coarsen(&mut row, 100);
        assert!(row.len() <= 100, "{} stretches", row.len());
        assert!(row.contains(&Stretch::new(Activity::Wait, Span::new(50_009, 55_009))));
        let sums = [0, 1, 2].map(|index| row.iter().map(|part| part.shares[index]).sum::<i64>());
        assert_eq!(sums, [90_000, 5000, 10_000]);
        assert!(row.array_windows().all(|[a, b]| a.span.end == b.span.start));
    }

    #[test]
    fn a_row_within_the_limit_is_exact() {
        let mut row = busy_row();
        coarsen(&mut row, 20_001);
        assert_eq!(row, busy_row());
    }
}
