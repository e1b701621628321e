//! The tasks in which a rank waits for others.

use swimlane_clock::Ticks;
use swimlane_model::{Capture, TaskId};

/// A task in which a rank needs other ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wait {
    /// The task. It left a record.
    pub(crate) task: TaskId,
    /// For a wait that may be deferred, the first start of a successor: it was over by then.
    pub(crate) over_by: Option<Ticks>,
}

/// For each task, the first start of anything that had to wait for it.
pub(super) fn first_successors(capture: &Capture) -> Vec<Option<Ticks>> {
    let mut first = vec![None; capture.tasks.len()];
    let mut edges = capture.edges.clone();
    // Later tasks first, so that a successor with no record passes on the start of its own.
    edges.sort_unstable_by(|a, b| b.cmp(a));
    for (before, after) in edges {
        let start = capture.tasks[after].span.map(|span| span.start).or(first[after.index()]);
        // One that started before the task's own bar ended did not wait for it.
        let ended = capture.tasks[before].span.map(|span| span.end);
        let start = start.filter(|&start| Some(start) >= ended);
        first[before.index()] = first[before.index()].into_iter().chain(start).min();
    }
    first
}
