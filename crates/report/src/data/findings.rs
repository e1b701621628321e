//! What the report says could be mended, and what that would save.

use serde::{Deserialize, Serialize};

use super::RankId;

/// Whether some ranks held the others up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// They did.
    Slowed,
    /// They did not, although something may slow every rank.
    Balanced,
    /// Some never joined a call.
    Hung,
    /// The captures do not say, or the dispatch was not merged.
    #[default]
    #[serde(other)]
    Undecided,
}

/// Why a merged dispatch is undecided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Doubt {
    /// What is unknown.
    pub reason: DoubtReason,
    /// How much of the makespan it leaves open, where that can be said.
    pub open_ns: Option<i64>,
    /// The rank that it is about, if it is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<RankId>,
}

/// What is unknown about an undecided dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DoubtReason {
    /// Whether a kernel is a wait or slow compute.
    SuspectedWait,
    /// Whom the calls with no link waited for.
    UnlinkedCalls,
    /// What the ranks with no capture did.
    AbsentRanks,
    /// What a rank did while its records were lost.
    LostRecords,
    /// Whether the others would have waited for a rank that stalled after the last kernel.
    LateFinish,
    /// Where the ranks lie against each other.
    Clocks,
    /// What the ranks did between their calls.
    CallsOnly,
    /// How the ranks communicate.
    #[default]
    #[serde(other)]
    NoLinks,
}

/// One thing that could be mended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    /// The ranks that it is on.
    pub ranks: Vec<u32>,
    /// The node of each, in a job that has nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<u32>,
    /// The host, stage or group that those ranks are, if they are one.
    pub set: Option<String>,
    /// What sort of thing it is.
    pub cause: FindingCause,
    /// Which sort of that cause, where there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    /// Whether its ranks have different causes that hide each other's cost. It is of the greatest.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mixed: bool,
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
    /// How much shorter the makespan would be if this alone were mended.
    pub saves_ns: i64,
    /// How far the clocks, the guessed edges and the ranks' scatter leave that open.
    pub saves_range_ns: [i64; 2],
}

impl Finding {
    /// Whether it is about some ranks holding others up.
    pub fn blames_ranks(&self) -> bool {
        !matches!(self.cause, FindingCause::Communication | FindingCause::Scheduling)
    }

    /// Its ranks with their nodes.
    pub fn ids(&self) -> impl Iterator<Item = RankId> {
        let nodes = self.nodes.iter().copied().map(Some).chain(std::iter::repeat(None));
        self.ranks.iter().zip(nodes).map(|(&rank, node)| RankId { node, rank })
    }
}

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingCause {
    /// The ranks' kernels take longer than their peers'.
    Compute,
    /// They spend longer on the host, or between kernels.
    Host,
    /// They started late.
    LaunchSkew,
    /// They never joined a call.
    Missing,
    /// Transfers that no work overlaps.
    Communication,
    /// Time in which nothing runs, even with every rank at the usual pace.
    #[default]
    #[serde(other)]
    Scheduling,
}

/// A sort of one [`FindingCause`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// One group's transfers take longer than those of the groups that are like it.
    SlowGroup,
    /// The stages of a pipeline wait for it to fill and to drain.
    Bubble,
    /// An all-to-all gives the ranks more than their share of the work.
    UnevenShares,
    /// The host's time is lost in code that left no event.
    Untraced,
    /// The ranks stay in links for longer than their peers, although all have come.
    Lingering,
    /// The ranks are still in a call that their peers have ended.
    Stalled,
    /// They made another call than their peers, or passed other data.
    Mismatch,
    /// All others wait, and these have no capture.
    Uncaptured,
    /// The gaps between kernels.
    #[serde(other)]
    Gaps,
}

/// How a cause is spread over the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    /// It is on the same ranks in most steps.
    Steady,
    /// It is in most steps, but not on the same ranks.
    Moving,
    /// Most steps are free of it.
    #[serde(other)]
    Occasional,
}

/// One step of the program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// The profiler's number for it.
    pub number: u64,
    /// From the end of the step before to its own.
    pub span_ns: i64,
    /// The ranks that a finding has as late in it.
    pub late_ranks: Vec<u32>,
}

/// All calls of one operation in one group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traffic {
    /// The group, if the captures name one.
    pub group: Option<String>,
    /// The operation or kernel.
    pub name: String,
    /// The members that were captured.
    pub ranks: Vec<u32>,
    /// How many calls there are.
    pub count: u64,
    /// The sum of their sizes, if all are recorded.
    pub bytes: Option<u64>,
    /// The sum of their transfer times, which hold no waiting.
    pub transfer_ns: i64,
    /// The first over the second.
    pub bytes_per_second: Option<u64>,
    /// Who gets most in an all-to-all whose shares are recorded and uneven.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub greatest_share: Option<Share>,
}

/// One rank's share of all that is sent in a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Share {
    /// The rank that receives it.
    pub rank: u32,
    /// The share, in percent.
    pub percent: f64,
}

/// What limits a dispatch that ran on one card.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OneCard {
    /// The makespan with unlimited cores and no gaps, if the task graph is recorded.
    pub floor_ns: Option<i64>,
    /// The gaps on the critical path that follow a task whose data were needed.
    pub data_wait_ns: i64,
    /// Those that follow a task whose core was needed.
    pub core_wait_ns: i64,
    /// What making each kernel twice as fast would save, the most first.
    pub speedups: Vec<Speedup>,
    /// The critical path in order. Of a very long one, it has the longest steps.
    pub path: Vec<PathStep>,
}

/// What making one kernel twice as fast would save.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Speedup {
    /// The kernel.
    pub name: String,
    /// How much shorter the makespan would be.
    pub saves_ns: i64,
}

/// One step of a card's critical path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathStep {
    /// Its kernel, or what the host did.
    pub name: String,
    /// When it starts, after the first kernel.
    pub at_ns: i64,
    /// How long it lies on the path.
    pub length_ns: i64,
    /// The time since the step before.
    pub gap_ns: i64,
    /// `data_wait` or `core_wait`, if the gap is either.
    pub gap: Option<String>,
}

/// What the suggested flags were seen to find.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suggestion {
    /// The whole command, with those flags.
    pub command: String,
    /// What it finds, in sentences.
    pub finds: String,
}
