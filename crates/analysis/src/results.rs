//! What the analysis finds. Durations are nanoseconds, and a `capture` is an index of a rank.

use swimlane_clock::{Gap, Span, Time};
use swimlane_model::{Rank, Sym, TaskId};

/// What held one dispatch up.
#[derive(Debug, Default)]
pub struct Analysis {
    /// Whether some ranks held the others up.
    pub answer: Answer,
    /// What could be mended, the greatest saving first.
    pub findings: Vec<Finding>,
    /// The length with an even start and every rank at the usual pace, unless that is undecided.
    pub balanced_ns: Option<i64>,
    /// The steps that every rank recorded.
    pub steps: Vec<StepTime>,
    /// The collectives of each group, the slowest first.
    pub traffic: Vec<GroupTraffic>,
    /// For each rank, what it was doing, from its first kernel to its last.
    pub activity: Vec<Vec<(Activity, Span<Time>)>>,
    /// For each rank, where its time went.
    pub ranks: Vec<RankTime>,
    /// For each link, how it went.
    pub outcomes: Vec<Outcome>,
    /// The chain of work that decided when the dispatch ended, in time order.
    pub critical_path: Vec<PathStep>,
    /// What limits the dispatch, if it ran on one card.
    pub limits: Option<Limits>,
    /// How far apart the ranks began, if at least two ran a kernel.
    pub start: Option<StartSkew>,
    /// The costliest rank of the first finding that blames ranks, or else the costliest of all.
    pub late_rank: Option<usize>,
    /// The case against that rank.
    pub verdict: Option<Verdict>,
}

/// Whether some ranks held the others up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Answer {
    /// They did.
    Slowed,
    /// They did not, although something may slow every rank.
    #[default]
    Balanced,
    /// Some never joined a call.
    Hung,
    /// The captures do not say.
    Undecided(Doubt),
}

/// Why the captures do not say whether some ranks held the others up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// No communication between the ranks is known.
    NoLinks,
    /// A kernel may be a wait or slow compute.
    SuspectedWait,
    /// Some rank spent this long in calls that have no link.
    UnlinkedCalls(i64),
    /// The job would be this much shorter without the calls in which absent ranks may have kept it.
    AbsentRanks(i64),
    /// Some rank's records of this much of the job are lost.
    LostRecords(i64),
    /// This rank's host stalled for so long after the job's last task, where no call shows the cost.
    LateFinish(Rank, i64),
    /// The clocks' bound is wider than what the suspects would cost.
    Clocks,
    /// The captures are logs of calls, which show no hang and none of the work between the calls.
    CallsOnly,
}

/// One thing that could be mended.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What sort of thing it is.
    pub cause: Cause,
    /// The ranks that it is on, in order.
    pub ranks: Vec<Rank>,
    /// The host, stage or group that those ranks are, if they are one.
    pub set: Option<String>,
    /// Whether its ranks have different causes that hide each other's cost. It is of the greatest.
    pub is_mixed: bool,
    /// Kernels, operators, frames or groups, the greatest first.
    pub names: Vec<String>,
    /// How many of the names after the first are nested in it, each in the one before.
    pub nested: usize,
    /// How much longer than usual the first name takes a late rank, in a step if there are steps.
    pub longer_ns: Option<i64>,
    /// The steps in which it cost, if the capture has steps.
    pub steps: Option<Vec<u64>>,
    /// How it is spread over those.
    pub pattern: Option<Pattern>,
    /// How much shorter the dispatch would be if this alone were mended.
    pub saves_ns: i64,
    /// How far the clocks, the guessed edges and the ranks' scatter leave that open.
    pub saves_range_ns: [i64; 2],
}

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// The ranks' kernels take longer than their peers'.
    Compute,
    /// An all-to-all gives them more than their share of the work.
    UnevenShares,
    /// They spend longer on the host.
    Host,
    /// They do so in code that left no event.
    Untraced,
    /// They run nothing for longer before some kernels, and no host event says why.
    Idle,
    /// They stay in links for longer, although all have come.
    Lingering,
    /// They started late.
    LaunchSkew,
    /// They never joined a call.
    Missing,
    /// They are still in a call that their peers have ended.
    Stalled,
    /// They made another call than their peers, or passed other data.
    Mismatch,
    /// All others wait, and these have no capture.
    Uncaptured,
    /// Transfers that no work overlaps.
    Communication,
    /// One group's transfers take longer than those of the groups that are like it.
    SlowGroup,
    /// The stages of a pipeline wait for it to fill and to drain.
    Bubble,
    /// Every rank runs nothing for a part of the time.
    Gaps,
}

/// How a cause is spread over the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// It is on the same ranks in most steps.
    Steady,
    /// Most steps are free of it.
    Occasional,
    /// It is in most steps, but not on the same ranks.
    Moving,
}

/// One step of the program.
#[derive(Clone, Debug)]
pub struct StepTime {
    /// The profiler's number for it.
    pub number: u64,
    /// When the step before ended, after the first kernel's start.
    pub start_ns: i64,
    /// From the end of the step before to its own.
    pub span_ns: i64,
    /// The ranks that a finding has as late in it.
    pub late_ranks: Vec<Rank>,
}

/// All calls of one operation in one group.
#[derive(Clone, Debug)]
pub struct GroupTraffic {
    /// The group, if the captures name one.
    pub group: Option<String>,
    /// The operation or kernel.
    pub name: String,
    /// The members that were captured.
    pub ranks: Vec<Rank>,
    /// How many calls there are.
    pub count: u64,
    /// The sum of their sizes, if all are recorded.
    pub bytes: Option<u64>,
    /// The sum of their transfer times, which hold no waiting.
    pub transfer_ns: i64,
    /// The rank that gets the greatest share of an uneven all-to-all, and that share.
    pub greatest_share: Option<(Rank, f64)>,
}

/// What limits one card.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The length with unlimited cores and no gaps, if the task graph is recorded.
    pub floor_ns: Option<i64>,
    /// Kernels, each with what making it twice as fast would save, the most first.
    pub speedups: Vec<(String, i64)>,
}

/// One task on the critical path, or a stretch of the host's time.
#[derive(Clone, Copy, Debug)]
pub struct PathStep {
    /// Its rank.
    pub capture: usize,
    /// The task. The host's time has none.
    pub task: Option<TaskId>,
    /// The task's name, or that of what the host spent at least half of the stretch on.
    pub name: Sym,
    /// The part of it that lies on the path.
    pub span: Span<Time>,
    /// What the time since the step before was spent on.
    pub gap_before: GapKind,
}

/// What a task on the critical path waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// A task whose data it needs, and then the scheduler.
    Data,
    /// A free core.
    Core,
    /// Its launch, its stream or another rank.
    Other,
}

/// How much later one thing happened than another: as drawn, and the bounds on the truth.
#[derive(Clone, Copy, Debug)]
pub struct Lead {
    /// As drawn.
    pub estimate_ns: i64,
    /// What the evidence allows, the links included.
    pub bounds: Gap,
}

/// The case against a dispatch's late rank.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// Of the links at which it came last, the costliest of the costliest name.
    pub link: usize,
    /// Whether no finding blames it.
    pub minor: bool,
    /// Why it was late, if that is known.
    pub cause: Option<Cause>,
    /// Where it lost its time.
    pub losses: Losses,
}

/// The late rank's time less that at the usual pace.
#[derive(Clone, Debug, Default)]
pub struct Losses {
    /// From starting late.
    pub launch_ns: i64,
    /// In kernels.
    pub compute_ns: i64,
    /// On the host and between kernels.
    pub idle_ns: i64,
    /// From staying in links after all had come.
    pub upstream_ns: i64,
    /// The kernels that took longer, the worst first.
    pub kernels: Vec<Loss>,
}

/// One kernel's wall time over the whole dispatch.
#[derive(Clone, Debug)]
pub struct Loss {
    /// The kernel.
    pub name: String,
    /// On the late rank.
    pub late_ns: i64,
    /// At the usual pace.
    pub peer_ns: i64,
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
    /// Its share of what the findings would save. With no finding, what it added to the critical path.
    pub cost_ns: i64,
    /// How much longer than usual it took in each step, or in the whole of a job without steps.
    /// It is empty unless the answer is that the job is slowed or balanced.
    pub excess_ns: Vec<i64>,
    /// Its stage, counted from 0, if the job is a pipeline.
    pub stage: Option<usize>,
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
