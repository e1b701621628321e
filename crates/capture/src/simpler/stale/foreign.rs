//! Stale rows of another program, whose tasks do not run again.
//!
//! That rows cannot lie in the run's time on the host is not enough, since the log or the anchors
//! may be the ones at fault. The file or the fit must bear them out.

use rustc_hash::FxHashSet;
use swimlane_clock::Span;

use super::gaps::IdleGap;
use crate::simpler::content::{CoreRow, Graph};

/// What else shows that the rows before `cut`, which are too early for the run, are another's.
/// `fills` says whether kernels over a span fill an invocation that has the capture's identity.
pub(super) fn sign(
    cut: IdleGap,
    rows: &[CoreRow],
    graph: Option<&Graph>,
    fills: impl Fn(Span) -> bool,
) -> Option<&'static str> {
    let (before, after): (Vec<&CoreRow>, Vec<_>) =
        rows.iter().partition(|row| row.span.start < cut.gap.end);
    let fresh: FxHashSet<_> = after.iter().map(|row| row.task).collect();
    let known: FxHashSet<_> =
        graph.iter().flat_map(|graph| &graph.tasks).map(|task| task.task_id.0).collect();
    // A task of the graph that ran only before the gap is work that the run would lack.
    if before.iter().any(|row| known.contains(&row.task) && !fresh.contains(&row.task)) {
        return None;
    }
    if fresh.is_subset(&known) && before.iter().any(|row| !known.contains(&row.task)) {
        return Some("its graph lacks their tasks");
    }
    // The late blocks of one task can look like a repeat, so repeats have stricter rules.
    if cut.continues() || before.iter().all(|row| fresh.contains(&row.task)) {
        return None;
    }
    if cut.restarts() {
        return Some("the cores count their tasks afresh after them");
    }
    let rest = after.iter().map(|row| row.span).reduce(Span::hull)?;
    fills(rest).then_some("the other rows fill its invocation")
}
