//! What the analysis works from.

use swimlane_clock::{ClockId, Mapping, Solution, Span, Ticks};
use swimlane_model::{Capture, Link, TaskId};

/// One dispatch, matched and placed on one clock.
pub struct Inputs<'a> {
    /// The ranks in order.
    pub ranks: &'a [RankInput<'a>],
    /// The links, in the order of first arrival.
    pub links: &'a [Link],
    /// All the evidence about the clocks, the links included.
    pub solution: &'a Solution,
    /// The most by which two ranks can be misplaced against each other, if anything bounds that.
    pub bound_ns: Option<u64>,
    /// How many ranks took part besides `ranks`.
    pub absent_ranks: usize,
    /// The most that those can have cost, if that is known.
    pub absent_could_cost_ns: Option<i64>,
    /// Whether some kernel may be a wait, although the times do not confirm that.
    pub has_suspected_waits: bool,
}

/// One rank.
pub struct RankInput<'a> {
    /// What it recorded.
    pub capture: &'a Capture,
    /// Its own clock in the [`Inputs::solution`].
    pub clock: ClockId,
    /// Where the readings of that clock are drawn.
    pub mapping: &'a Mapping,
    /// Its waits in task order, whether or not they are part of a link.
    pub stays: &'a [Stay],
}

/// A rank's time in one task that needs other ranks.
#[derive(Clone, Copy, Debug)]
pub struct Stay {
    /// The task.
    pub task: TaskId,
    /// The part that is waiting. Whatever of the task's bar comes after it is work.
    pub waited: Span,
    /// When the rank could go on.
    pub release: Ticks,
    /// Whether nothing follows it that would show that it went on after its bar.
    pub is_open: bool,
}

impl RankInput<'_> {
    pub(crate) fn stay(&self, task: TaskId) -> Option<&Stay> {
        self.stays.binary_search_by_key(&task, |stay| stay.task).ok().map(|at| &self.stays[at])
    }

    pub(crate) fn ns(&self, span: Span) -> i64 {
        self.capture.clock.rate.ns(span.length())
    }

    /// The bar of a task of a link, which always left a record.
    pub(crate) fn bar(&self, task: TaskId) -> Span {
        self.capture.tasks[task].span.unwrap_or(Span::new(Ticks(0), Ticks(0)))
    }

    /// From its first kernel's start to its last one's end.
    pub(crate) fn span(&self) -> Option<Span> {
        self.capture.span_of_tasks()
    }
}

impl Inputs<'_> {
    pub(crate) fn is_collective(&self, link: &Link) -> bool {
        link.is_collective(|rank| self.ranks[rank].capture)
    }
}
