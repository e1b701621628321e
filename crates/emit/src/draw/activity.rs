//! A rank's header row: compute, wait and idle.

use swimlane_clock::Span;
use swimlane_timeline::{Activity, Timeline};

use super::SUMMARY;
use super::colours::{GREEN, PALE_BLUE, RED};
use crate::TraceOptions;
use crate::options::ns;
use crate::section::{ArgValue, Section, TrackId};

/// A header row with more bars than this is drawn coarsely: a screen could not show them anyway.
const MAX_BARS: usize = 4000;
/// With many ranks the limit for each falls, so that all rows stay near this.
const MAX_BARS_OF_ALL_RANKS: usize = 256_000;
const MIN_BARS: usize = 250;

/// For each activity: its name, the argument with its time, and its colour.
const STYLES: [(&str, &str, u64); 3] =
    [("compute", "compute_ns", GREEN), ("wait", "wait_ns", RED), ("idle", "idle_ns", PALE_BLUE)];

/// A bar of a header row, and the time that each activity takes in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ActivityBar {
    span: Span<i64>,
    times: [i64; 3],
}

impl ActivityBar {
    fn new(activity: Activity, span: Span<i64>) -> Self {
        let is = |other| if activity == other { span.end.saturating_sub(span.start) } else { 0 };
        Self { span, times: [Activity::Compute, Activity::Wait, Activity::Idle].map(is) }
    }

    fn length(&self) -> i64 {
        self.span.end.saturating_sub(self.span.start)
    }

    /// The index of the activity with the greatest time.
    fn dominant(&self) -> usize {
        (0..STYLES.len()).max_by_key(|&index| self.times[index]).unwrap_or(0)
    }

    fn extend(&mut self, next: &Self) {
        self.span = self.span.hull(next.span);
        for (time, more) in self.times.iter_mut().zip(next.times) {
            *time = time.saturating_add(more);
        }
    }
}

/// Draws on `group` what the rank at index `capture` was doing.
pub(super) fn draw(
    section: &mut Section<'_>,
    group: TrackId,
    timeline: &Timeline,
    capture: usize,
    options: &TraceOptions,
) {
    let Some(activity) = timeline.analysis.activity.get(capture) else { return };
    let bars = activity.iter().map(|&(activity, span)| ActivityBar::new(activity, ns(span)));
    let mut bars: Vec<_> =
        bars.filter(|bar| bar.length() > 0 && options.overlaps(bar.span)).collect();
    coarsen(&mut bars, (MAX_BARS_OF_ALL_RANKS / timeline.captures.len()).clamp(MIN_BARS, MAX_BARS));
    for bar in bars {
        let (name, _, colour) = STYLES[bar.dominant()];
        let mixed = bar.times.iter().filter(|&&time| time > 0).count() > 1;
        let name = if mixed { &format!("mostly {name}") } else { name };
        let times = STYLES.iter().zip(bar.times).filter(|&(_, time)| time > 0);
        let args = times.map(|(&(_, key, _), time)| (key, ArgValue::Int(time)));
        let content = section.synthetic(name, SUMMARY, Some(colour), args);
        section.bar(group, bar.span, content);
    }
}

/// Joins short neighbours until about `limit` bars are left. Long ones stay exact, and so
/// does the sum of each activity's times.
fn coarsen(bars: &mut Vec<ActivityBar>, limit: usize) {
    if bars.len() <= limit {
        return;
    }
    let total = bars.iter().fold(0, |total: i64, next| total.saturating_add(next.length()));
    // A short bar between two long ones cannot be joined, so at worst every other bar stays short.
    let min_length = total / i64::try_from(limit / 2).unwrap_or(i64::MAX).max(1) + 1;
    bars.dedup_by(|next, joined| {
        let both_short = joined.length() < min_length && next.length() < min_length;
        if both_short {
            joined.extend(next);
        }
        both_short
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 10,000 times 9 ns of compute and 1 ns of idling, with one long wait in the middle.
    fn busy_row() -> Vec<ActivityBar> {
        let mut lengths = [(Activity::Compute, 9), (Activity::Idle, 1)].repeat(10_000);
        lengths.insert(10_001, (Activity::Wait, 5000));
        let mut now = 0;
        let bar = |(activity, length)| {
            now += length;
            ActivityBar::new(activity, Span::new(now - length, now))
        };
        lengths.into_iter().map(bar).collect()
    }

    #[test]
    fn a_coarse_row_keeps_its_long_bars_and_its_sums() {
        let mut row = busy_row();
        coarsen(&mut row, 100);
        assert!(row.len() <= 100, "{} bars", row.len());
        assert!(row.contains(&ActivityBar::new(Activity::Wait, Span::new(50_009, 55_009))));
        let sums = [0, 1, 2].map(|index| row.iter().map(|part| part.times[index]).sum::<i64>());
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
