//! What the analysis finds. Durations are nanoseconds.

use swimlane_clock::{Span, Time};
use swimlane_model::TaskId;

use crate::Lead;

/// Who waited for whom in one dispatch.
#[derive(Debug, Default)]
pub struct Analysis {
    /// For each rank, what it was doing, from its first kernel to its last.
    pub activity: Vec<Vec<(Activity, Span<Time>)>>,
    /// For each rank, where its time went.
    pub ranks: Vec<RankTime>,
    /// For each of the timeline's links, how it went.
    pub outcomes: Vec<Outcome>,
    /// The chain of tasks that decided when the dispatch ended, in time order.
    pub critical_path: Vec<Step>,
    /// How far apart the ranks began, if at least two ran a kernel.
    pub start: Option<StartSkew>,
    /// The capture index of the rank that held the others up, unless that is undecided.
    pub late_rank: Option<usize>,
    /// The case against that rank.
    pub verdict: Option<Verdict>,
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

/// Where one rank's time went, by its own clock.
#[derive(Clone, Debug, Default)]
pub struct RankTime {
    /// From its first kernel's start to its last one's end, as drawn.
    pub span: Option<Span<Time>>,
    /// Its time in [`Activity::Compute`].
    pub compute_ns: i64,
    /// The part of that in which only collectives were at work.
    pub collective_ns: i64,
    /// Its time in [`Activity::Wait`].
    pub exposed_wait_ns: i64,
    /// Its time in [`Activity::Idle`].
    pub idle_ns: i64,
    /// How long it waited in each task that needs other ranks, in task order.
    pub waits: Vec<(TaskId, i64)>,
    /// How long it held the others up, on the estimate. No delay is charged twice.
    pub cost_ns: i64,
}

impl RankTime {
    /// How long it waited in `task`, if that is a wait.
    pub fn waited_ns(&self, task: TaskId) -> Option<i64> {
        let found = self.waits.binary_search_by_key(&task, |&(task, _)| task);
        found.ok().map(|index| self.waits[index].1)
    }
}

/// How one link went.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// From the first arrival to the release.
    pub span: Span<Time>,
    /// The capture index of the sender that is drawn last.
    pub sender: usize,
    /// That of the member that came last: `sender`, unless others waited for a later receiver.
    pub last: usize,
    /// How far it was behind the second-last arrival.
    pub lead: Lead,
    /// How sure it is that it came last. Undecided if nobody waited for it.
    pub grade: Grade,
    /// The part of the estimated lead during which another rank waited.
    pub cost_ns: i64,
    /// Whether `last` is last by the end of a slow sender. The bounds of `lead` then hold both for
    /// the senders' starts and for their ends, since nothing records when in between they signal.
    pub slow_sender: bool,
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

/// How far apart the ranks' first kernels started.
#[derive(Clone, Copy, Debug)]
pub struct StartSkew {
    /// From the first rank to the last, as drawn.
    pub skew_ns: i64,
    /// The capture index of the rank that is drawn last.
    pub last: usize,
    /// How far it was behind the second-last.
    pub lead: Lead,
    /// How sure it is that it started last.
    pub grade: Grade,
}

/// The case against a dispatch's late rank.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// Of the links at which it was certainly or likely last, the costliest of the costliest name.
    pub link: usize,
    /// Whether it cost too little of the dispatch to be a straggler.
    pub minor: bool,
    /// The greatest part of its cost.
    pub cause: Cause,
    /// Where it lost its time.
    pub losses: Losses,
}

/// Why a rank was late.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It started late.
    LaunchSkew,
    /// Its kernels took longer.
    Compute,
    /// It ran nothing for longer.
    Idle,
    /// It left the link before later than its peers, although all had come.
    Upstream,
    /// None of those accounts for much of its cost.
    Unknown,
}

/// The late rank's time less the second-last rank's, on the way to the links that it held up.
#[derive(Clone, Debug, Default)]
pub struct Losses {
    /// From starting late.
    pub launch_ns: i64,
    /// In [`Activity::Compute`].
    pub compute_ns: i64,
    /// In [`Activity::Idle`].
    pub idle_ns: i64,
    /// From leaving the previous link later.
    pub upstream_ns: i64,
    /// The kernels that took longer, the worst first.
    pub kernels: Vec<Loss>,
}

/// One kernel's wall time on the way to those links.
#[derive(Clone, Debug)]
pub struct Loss {
    /// The kernel.
    pub name: String,
    /// On the late rank.
    pub late_ns: i64,
    /// On the second-last.
    pub peer_ns: i64,
}
