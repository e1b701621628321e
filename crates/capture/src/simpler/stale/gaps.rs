//! The idle gaps among a file's rows, and the signs that a new run begins after one.
//!
//! For example, core 0 ran task A as its 1st task and B as its 2nd. After 8 s in which no core ran
//! anything, it runs A as its 1st task again, and then B. The core's count restarts and every task
//! repeats, so the first two rows are an earlier run's. Had the count gone on with 3, the later rows
//! would be further blocks of the same tasks.

use std::ops::Range;

use rustc_hash::FxHashMap;
use swimlane_clock::{Rate, Span, Ticks};

use crate::simpler::content::CoreRow;

/// The host takes longer than this to drain one run and launch the next.
const MIN_GAP_NS: i64 = 100_000;
/// With nothing else to go by, a gap must be this many times as long as the work after it.
const LONG_GAP_FACTOR: i64 = 100;
/// A chip that stands wholly idle for this long is unlikely to be between two blocks of one task.
const VERY_LONG_GAP_NS: i64 = 1_000_000_000;

/// An idle gap, and the signs that a new run begins after it.
#[derive(Clone, Copy, Debug)]
pub(super) struct IdleGap {
    pub(super) gap: Span,
    /// How many cores count their tasks afresh after it, and how many go on counting.
    restarts: i64,
    continuations: i64,
    /// How many of the tasks before it run again after it, and how many do not.
    repeated: i64,
    finished: i64,
    /// Whether one of the former ran since the previous gap.
    recent_repeat: bool,
}

impl IdleGap {
    /// Whether some core counts its tasks afresh after it, and none goes on counting.
    pub(super) fn restarts(&self) -> bool {
        self.restarts > 0 && !self.continues()
    }

    /// Whether some core's count goes on across it.
    pub(super) fn continues(&self) -> bool {
        self.continuations > 0
    }
}

/// A file's idle gaps, in time order.
pub(super) struct IdleGaps {
    cuts: Vec<IdleGap>,
    end: Ticks,
    rate: Rate,
}

impl IdleGaps {
    pub(super) fn new(rows: &[CoreRow], rate: Rate) -> Self {
        let mut order: Vec<&CoreRow> = rows.iter().collect();
        order.sort_unstable_by_key(|row| (row.span, row.core, row.reg_task_id, row.task));
        let min_gap = rate.ticks(MIN_GAP_NS).max(1);
        let (mut gaps, mut end) = (Vec::new(), order.first().map_or(Ticks(0), |row| row.span.end));
        for row in &order {
            if row.span.start - end >= min_gap {
                gaps.push(Span::new(end, row.span.start));
            }
            end = end.max(row.span.end);
        }
        Self {
            cuts: if gaps.is_empty() { Vec::new() } else { count_signs(&gaps, &order) },
            end,
            rate,
        }
    }

    /// Whether the cores all count afresh after some gap.
    pub(super) fn has_restart(&self) -> bool {
        self.cuts.iter().any(IdleGap::restarts)
    }

    /// The very long gaps after which some earlier task runs again.
    pub(super) fn distant_repeats(&self) -> impl Iterator<Item = &IdleGap> {
        self.cuts.iter().filter(|cut| self.is_very_long(cut) && cut.repeated > 0)
    }

    fn is_very_long(&self, cut: &IdleGap) -> bool {
        self.rate.ns(cut.gap.length()) >= VERY_LONG_GAP_NS
    }

    /// The gap that `reading` lies in.
    pub(super) fn around(&self, reading: Ticks) -> Option<IdleGap> {
        self.cuts.iter().copied().find(|cut| cut.gap.start < reading && reading <= cut.gap.end)
    }

    /// The gap before this run, if no kernel of the run began before `earliest`. `surplus` says
    /// whether a task has more rows than its graph allows: its blocks can also lie far apart.
    pub(super) fn shown(
        &self,
        earliest: Ticks,
        surplus: impl Fn() -> Option<bool>,
    ) -> Option<IdleGap> {
        let cut = *self.cuts.iter().find(|cut| cut.gap.end >= earliest)?;
        let far = cut.gap.length() > self.end - earliest;
        let repeats = || cut.continuations == 0 && surplus() != Some(false);
        let shown = (cut.recent_repeat || far && cut.repeated > 0)
            && (cut.restarts > cut.continuations || repeats());
        shown.then_some(cut)
    }

    /// The gap before this run, by the rows alone.
    pub(super) fn inferred(&self, surplus: impl Fn() -> Option<bool>) -> Option<IdleGap> {
        // No pause inside a run is taken for its start if a longer one follows.
        let mut longest = 0;
        // One repeat of one task may be its late block. A task that keeps coming back is not.
        let recurs = self.distant_repeats().count() > 1;
        self.cuts.iter().copied().rfind(|cut| {
            longest = longest.max(cut.gap.length());
            let very_long = self.is_very_long(cut);
            let long = very_long || cut.gap.length() / LONG_GAP_FACTOR >= self.end - cut.gap.end;
            let repeats = || surplus().unwrap_or(long && cut.repeated > 1 || very_long && recurs);
            (cut.finished, cut.continuations, cut.gap.length()) == (0, 0, longest)
                && (cut.restarts > 0 || repeats())
        })
    }
}

/// The signs at each gap between the rows, which are in time order.
fn count_signs(gaps: &[Span], rows: &[&CoreRow]) -> Vec<IdleGap> {
    // One scheduler puts the task's id where the others count.
    let counts = rows.iter().any(|row| row.reg_task_id != row.task & u64::from(u32::MAX));
    let [mut restarts, mut continuations, mut repeated, mut finished] =
        std::array::from_fn(|_| CountByGap(vec![0; gaps.len() + 1]));
    let mut recent_repeat = vec![false; gaps.len()];
    let (mut cores, mut tasks) = (FxHashMap::default(), FxHashMap::default());
    // Burst n is the rows just before gap n.
    let mut burst = 0;
    for row in rows {
        burst += usize::from(gaps.get(burst).is_some_and(|gap| gap.end <= row.span.start));
        if let Some((earlier, count)) = cores.insert(row.core, (burst, row.reg_task_id))
            && counts
        {
            let sign = if row.reg_task_id > count { &mut continuations } else { &mut restarts };
            sign.add(earlier..burst);
        }
        if let Some(earlier) = tasks.insert(row.task, burst).filter(|&earlier| earlier < burst) {
            repeated.add(earlier..burst);
            recent_repeat[earlier] = true;
        }
    }
    tasks.into_values().for_each(|last| finished.add(last..gaps.len()));

    let [restarts, continuations, repeated, finished] =
        [restarts, continuations, repeated, finished].map(CountByGap::counts);
    let cut = |at: usize| IdleGap {
        gap: gaps[at],
        restarts: restarts[at],
        continuations: continuations[at],
        repeated: repeated[at],
        finished: finished[at],
        recent_repeat: recent_repeat[at],
    };
    (0..gaps.len()).map(cut).collect()
}

/// A count for each gap, kept as its change from the gap before, so that a range is two steps.
struct CountByGap(Vec<i64>);

impl CountByGap {
    fn add(&mut self, gaps: Range<usize>) {
        self.0[gaps.start] += 1;
        self.0[gaps.end] -= 1;
    }

    fn counts(mut self) -> Vec<i64> {
        for at in 1..self.0.len() {
            self.0[at] += self.0[at - 1];
        }
        self.0
    }
}
