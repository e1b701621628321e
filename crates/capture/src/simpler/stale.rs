//! Rows that an earlier run left in a recycled buffer.
//!
//! New files mark each record with its run's epoch. Otherwise a stale row looks like any other,
//! so it takes two signs together: it lies before an idle gap, and what ran before that gap runs
//! again after it. Where a log or anchors say how early the run can have begun, rows must also lie
//! before that. A gap alone is never enough.

use std::cell::LazyCell;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use swimlane_clock::words::precisely;
use swimlane_clock::{Rate, Span, Ticks};

use super::content::{CoreRow, Graph, Records};
use crate::Note;

/// The host takes longer than this to drain one run and launch the next.
const MIN_GAP_NS: i64 = 100_000;
/// With nothing else to go by, a gap must be this many times as long as the work after it.
const LONG_GAP_FACTOR: i64 = 100;

/// Leaves out the records of other epochs than `stated`, or than the newest if the file states
/// none, and gives the run's epoch.
pub(super) fn leave_out_old_epochs(
    records: &mut Records,
    stated: Option<u64>,
    notes: &mut Vec<Note>,
) -> Option<u64> {
    let epoch = stated.or_else(|| records.rows.iter().filter_map(|row| row.epoch).max())?;
    let before = records.rows.len();
    records.leave_out_stale(|_, other| other.is_some_and(|other| other != epoch));
    let count = before - records.rows.len();
    if count > 0 {
        let message = format!("left out {} from other runs than epoch {epoch}", rows(count));
        notes.push(Note::warning("stale_rows", message));
    }
    Some(epoch)
}

/// Leaves out earlier repeats of the run's tasks. No kernel of the run began before `earliest`.
pub(super) fn leave_out_repeats(
    records: &mut Records,
    earliest: Option<Ticks>,
    graph: Option<&Path>,
    notes: &mut Vec<Note>,
) {
    let all_fit = |earliest| records.rows.iter().all(|row| row.span.start >= earliest);
    if earliest.is_some_and(all_fit) {
        return;
    }
    let history = History::new(&records.rows, records.rate);
    let surplus = LazyCell::new(|| graph.and_then(|path| exceeds_graph(&records.rows, path)));
    let Some((cut, shown)) = history.find_cut(earliest, || *surplus) else {
        if history.cuts.iter().any(Cut::restarts_counters) {
            let message = "the cores' task counters restart after a pause, so the file may hold \
                           rows of another run; nothing shows which, so all are drawn";
            notes.push(Note::warning("mixed_runs", message));
        }
        return;
    };
    // A run's other records begin well before its first kernel and end soon after its last.
    let fresh_from = cut.gap.start.plus(cut.gap.length() / 4).plus(1);
    let before = records.rows.len();
    records.leave_out_stale(|span, _| span.start < fresh_from);
    let basis = if shown {
        "they repeat its tasks and cannot lie in its time on the host"
    } else {
        "this is inferred from their repeating its tasks, with no log or anchors to confirm it"
    };
    let (count, gap) = (before - records.rows.len(), precisely(records.rate.ns(cut.gap.length())));
    let message = format!("left out {} that ended {gap} before this run: {basis}", rows(count));
    notes.push(Note::warning("stale_rows", message));
}

fn rows(count: usize) -> String {
    format!("{count} stale row{}", if count == 1 { "" } else { "s" })
}

/// An idle gap, and the signs that a new run begins after it.
#[derive(Clone, Copy, Debug)]
struct Cut {
    gap: Span,
    /// How many cores count their tasks afresh after it, and how many go on counting.
    restarts: i64,
    continuations: i64,
    /// How many of the tasks before it run again after it, and how many do not.
    repeated: i64,
    finished: i64,
    /// Whether one of the former ran since the previous gap.
    recent_repeat: bool,
}

impl Cut {
    fn restarts_counters(&self) -> bool {
        self.restarts > 0 && self.continuations == 0
    }
}

/// A file's idle gaps, in time order.
struct History {
    cuts: Vec<Cut>,
    end: Ticks,
}

impl History {
    fn new(rows: &[CoreRow], rate: Rate) -> Self {
        let mut order: Vec<&CoreRow> = rows.iter().collect();
        order.sort_unstable_by_key(|row| (row.span, row.core, row.reg_task_id, row.task));
        let mut history =
            Self { cuts: Vec::new(), end: order.first().map_or(Ticks(0), |row| row.span.end) };
        let min_gap = rate.ticks(MIN_GAP_NS).max(1);
        for row in &order {
            if row.span.start - history.end >= min_gap {
                history.cuts.push(Cut {
                    gap: Span::new(history.end, row.span.start),
                    restarts: 0,
                    continuations: 0,
                    repeated: 0,
                    finished: 0,
                    recent_repeat: false,
                });
            }
            history.end = history.end.max(row.span.end);
        }
        if !history.cuts.is_empty() {
            history.count_signs(&order);
        }
        history
    }

    /// Each sign holds for a range of gaps, so it is added at the first and taken off after the
    /// last, and one running sum then gives every gap's count.
    fn count_signs(&mut self, order: &[&CoreRow]) {
        // One scheduler puts the task's id where the others count.
        let counts = order.iter().any(|row| row.reg_task_id != row.task & u64::from(u32::MAX));
        let mut steps = vec![[0_i64; 4]; self.cuts.len() + 1];
        let mut add = |sign: usize, from: usize, to: usize| {
            steps[from][sign] += 1;
            steps[to][sign] -= 1;
        };
        let (mut cores, mut tasks) = (FxHashMap::default(), FxHashMap::default());
        let mut burst = 0;
        for row in order {
            burst +=
                usize::from(self.cuts.get(burst).is_some_and(|cut| cut.gap.end <= row.span.start));
            if let Some((earlier, count)) = cores.insert(row.core, (burst, row.reg_task_id))
                && counts
            {
                add(usize::from(row.reg_task_id > count), earlier, burst);
            }
            if let Some(earlier) = tasks.insert(row.task, burst).filter(|&earlier| earlier < burst)
            {
                add(2, earlier, burst);
                self.cuts[earlier].recent_repeat = true;
            }
        }
        tasks.into_values().for_each(|last| add(3, last, self.cuts.len()));
        let mut sums = [0; 4];
        for (cut, step) in self.cuts.iter_mut().zip(steps) {
            sums = std::array::from_fn(|sign| sums[sign] + step[sign]);
            [cut.restarts, cut.continuations, cut.repeated, cut.finished] = sums;
        }
    }

    /// The gap before this run, and whether `earliest` shows it. `surplus` says whether a task
    /// has more rows than its graph allows: the blocks of one task can also lie far apart.
    fn find_cut(
        &self,
        earliest: Option<Ticks>,
        surplus: impl Fn() -> Option<bool>,
    ) -> Option<(Cut, bool)> {
        if let Some(earliest) = earliest {
            let cut = self.cuts.iter().find(|cut| cut.gap.end >= earliest);
            let shown = cut.filter(|cut| {
                let far = cut.gap.length() > self.end - earliest;
                let repeats = || cut.continuations == 0 && surplus() != Some(false);
                (cut.recent_repeat || far && cut.repeated > 0)
                    && (cut.restarts > cut.continuations || repeats())
            });
            if let Some(cut) = shown {
                return Some((*cut, true));
            }
        }
        // No pause inside a run is taken for its start if a longer one follows.
        let mut longest = 0;
        let inferred = self.cuts.iter().rev().find(|cut| {
            longest = longest.max(cut.gap.length());
            let long = cut.gap.length() / LONG_GAP_FACTOR >= self.end - cut.gap.end;
            let repeats = || surplus().unwrap_or(long && cut.repeated > 1);
            (cut.finished, cut.continuations, cut.gap.length()) == (0, 0, longest)
                && (cut.restarts > 0 || repeats())
        });
        inferred.map(|cut| (*cut, false))
    }
}

/// Whether some task has more rows than its blocks account for; nothing if the graph cannot say.
fn exceeds_graph(rows: &[CoreRow], path: &Path) -> Option<bool> {
    let graph = Graph::read(path).ok()?;
    let mut counts = FxHashMap::<u64, u64>::default();
    rows.iter().for_each(|row| *counts.entry(row.task).or_default() += 1);
    let mut described = FxHashSet::default();
    for task in graph.tasks {
        let Some((blocks, kernels)) = task.blocks().zip(task.kernels()) else { continue };
        let allowed = u64::from(blocks) * kernels.iter().flatten().count() as u64;
        let Some(&count) = counts.get(&task.task_id.0).filter(|_| allowed > 0) else { continue };
        if count > allowed {
            return Some(true);
        }
        described.insert(task.task_id.0);
    }
    counts.iter().all(|(task, &count)| count == 1 || described.contains(task)).then_some(false)
}
