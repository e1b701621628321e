//! Who waited for whom.

use swimlane_capture::TaskId;
use swimlane_clock::{ClockId, Solution, Span, Time};

use crate::links::Wait;
use crate::{Lead, Link, Placed};

/// What [`analyse`] works from.
pub(crate) struct Inputs<'a> {
    /// The ranks, without the parents.
    pub(crate) ranks: &'a [Placed],
    /// Each rank's own clock in `solution`.
    pub(crate) clocks: &'a [ClockId],
    /// Each rank's waits, whether or not they became part of a link.
    pub(crate) waits: &'a [Vec<Wait>],
    pub(crate) links: &'a [Link],
    /// All the evidence, the links included.
    pub(crate) solution: &'a Solution,
}

/// Who waited for whom in one dispatch.
#[derive(Debug, Default)]
pub struct Analysis {
    /// For each rank, what it was doing, from its first kernel to its last.
    pub activity: Vec<Vec<(Activity, Span<Time>)>>,
    /// For each of the timeline's links, how it went.
    pub outcomes: Vec<Outcome>,
    /// The chain of tasks that decided when the dispatch ended, in time order.
    pub critical_path: Vec<Step>,
    /// The capture index of the rank that held the others up, unless that is undecided.
    pub late_rank: Option<usize>,
}

/// What a rank as a whole was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Some kernel other than a wait was running.
    Compute,
    /// Nothing was running but a wait for other ranks.
    Wait,
    /// Nothing was running.
    Idle,
}

/// How one link went.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// From the first arrival to the release.
    pub span: Span<Time>,
    /// The capture index of the sender that is drawn last.
    pub last: usize,
    /// How far it was behind the second-last arrival.
    pub lead: Lead,
    /// How sure it is that it came last.
    pub grade: Grade,
}

/// How sure a verdict is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// The evidence does not say.
    Undecided,
    /// Last on the estimate, and nobody can have come more than a small margin later.
    Likely,
    /// Last wherever the truth lies within the bounds.
    Certain,
}

impl Grade {
    /// Its name in reports and traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::Undecided => "undecided",
            Self::Likely => "likely",
            Self::Certain => "certain",
        }
    }
}

/// One task on the critical path.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The capture index of its rank.
    pub capture: usize,
    /// The task.
    pub task: TaskId,
    /// The part of it that lies on the path.
    pub span: Span<Time>,
}

pub(crate) fn analyse(_inputs: &Inputs<'_>) -> Analysis {
    Analysis::default()
}
