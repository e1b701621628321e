//! Rows that an earlier run left in a recycled buffer.
//!
//! New files mark each record with its run's epoch. Otherwise a stale row looks like any other,
//! so it takes two signs together: it lies before an idle gap, and what ran before that gap runs
//! again after it. Where a log or anchors say how early the run can have begun, rows must also lie
//! before that, and then those of a `foreign` program can be told too. A gap alone is never enough.

mod foreign;
mod gaps;

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use swimlane_clock::words::precisely;
use swimlane_clock::{Rate, Span, Ticks};
use swimlane_model::{Code, Note};

use self::gaps::IdleGaps;
use super::content::{CoreRow, Graph, Records};

const TOO_EARLY: &str = "cannot lie in its time on the host";
const INFERRED: &str =
    "this is inferred from their repeating its tasks, with no log or anchors to confirm it";

/// Leaves out the records of other epochs than `stated`, or than the newest if the file states
/// none, and gives the run's epoch.
pub(super) fn leave_out_old_epochs(
    records: &mut Records,
    stated: Option<u64>,
    notes: &mut Vec<Note>,
) -> Option<u64> {
    let epoch = stated.or_else(|| records.rows.iter().filter_map(|row| row.epoch).max())?;
    let count = records.leave_out_stale(|_, other| other.is_some_and(|other| other != epoch));
    if count > 0 {
        let message = format!("left out {} from other runs than epoch {epoch}", rows(count));
        notes.push(Note::warning(Code::StaleRows, message));
    }
    Some(epoch)
}

/// Leaves out the rows of earlier runs. No kernel of this one began before `earliest`, and `fills`
/// says whether kernels over a span fill its invocation. Gives a clause on any rows that are too
/// early and still stay.
pub(super) fn leave_out_earlier_runs(
    records: &mut Records,
    earliest: Option<Ticks>,
    fills: impl Fn(Span) -> bool,
    graph: Option<&Graph>,
    notes: &mut Vec<Note>,
) -> Option<String> {
    let all_fit = |earliest| records.rows.iter().all(|row| row.span.start >= earliest);
    if earliest.is_some_and(all_fit) {
        return None;
    }
    let idle_gaps = IdleGaps::new(&records.rows, records.rate);
    let surplus = LazyCell::new(|| graph.and_then(|graph| exceeds_graph(&records.rows, graph)));
    let too_early = earliest.and_then(|earliest| idle_gaps.around(earliest));
    let repeats = earliest.and_then(|earliest| idle_gaps.shown(earliest, || *surplus));
    let repeats = repeats.map(|cut| (cut, format!("they repeat its tasks and {TOO_EARLY}")));
    let foreign = || {
        let sign = foreign::sign(too_early?, &records.rows, graph, fills)?;
        Some((too_early?, format!("they {TOO_EARLY}, and {sign}")))
    };
    let inferred = || Some((idle_gaps.inferred(|| *surplus)?, INFERRED.to_owned()));
    let Some((cut, basis)) = repeats.or_else(foreign).or_else(inferred) else {
        if idle_gaps.has_restart() {
            let message = "the cores' task counters restart after a pause, so the file may hold \
                           rows of another run; nothing shows which, so all are drawn";
            notes.push(Note::warning(Code::MixedRuns, message));
        } else {
            notes.extend(warn_of_repeats(&idle_gaps, Ticks(0), records.rate));
        }
        let gap = too_early?.gap;
        let early = records.rows.iter().filter(|row| row.span.start < gap.end).count();
        return Some(format!(
            "it may hold {} of an earlier run, before an idle gap of {}",
            rows(early as u64),
            precisely(records.rate.ns(gap.length()))
        ));
    };
    // A run's other records begin well before its first kernel and end soon after its last.
    let fresh_from = cut.gap.start.plus(cut.gap.length() / 4).plus(1);
    let count = records.leave_out_stale(|span, _| span.start < fresh_from);
    let gap = precisely(records.rate.ns(cut.gap.length()));
    let message = format!("left out {} that ended {gap} before this run: {basis}", rows(count));
    notes.push(Note::warning(Code::StaleRows, message));
    notes.extend(warn_of_repeats(&idle_gaps, cut.gap.end, records.rate));
    None
}

/// Warns if the rows that stay, which begin at `from`, repeat a task a second or more apart.
fn warn_of_repeats(idle_gaps: &IdleGaps, from: Ticks, rate: Rate) -> Option<Note> {
    let gaps = idle_gaps.distant_repeats().map(|cut| cut.gap).filter(|gap| gap.start >= from);
    let message = format!(
        "a task runs again after the whole chip stood idle for {}, so the file may hold rows of \
         an earlier run; all are drawn, and its times may be far too long. The run's host log \
         would tell them apart",
        precisely(rate.ns(gaps.map(Span::length).max()?))
    );
    Some(Note::warning(Code::MixedRuns, message))
}

fn rows(count: u64) -> String {
    format!("{count} stale row{}", if count == 1 { "" } else { "s" })
}

/// Whether some task has more rows than its blocks account for; nothing if the graph cannot say.
fn exceeds_graph(rows: &[CoreRow], graph: &Graph) -> Option<bool> {
    let mut counts = FxHashMap::<u64, u64>::default();
    rows.iter().for_each(|row| *counts.entry(row.task).or_default() += 1);
    let mut described = FxHashSet::default();
    for task in &graph.tasks {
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
