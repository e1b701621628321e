//! The report as data, which is also its JSON. Times are nanoseconds; what is unknown is `None`.
//!
//! Every key has a default and unknown keys are ignored, so saved reports open in other versions.

mod blame;
mod excerpt;
mod findings;
mod rank;

use serde::{Deserialize, Serialize};

use crate::Across;
pub use blame::{Cause, CriticalPath, Grade, Link, LinkWait, Loss, PathShare, StartSkew, Verdict};
pub use excerpt::{Excerpt, ExcerptRow, Stretch};
pub use findings::{
    Answer, Detail, Doubt, DoubtReason, Finding, FindingCause, OneCard, PathStep, Pattern, Share,
    Speedup, Step, Suggestion, Traffic,
};
pub use rank::{Clock, Kernel, Rank, RankId, Rows};

/// Changes only when a key is removed or changes its meaning.
pub const SCHEMA_VERSION: u32 = 1;

/// Everything that one command found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// [`SCHEMA_VERSION`] when it was written.
    pub schema_version: u32,
    /// The dispatches, merged or not.
    pub dispatches: Vec<Dispatch>,
    /// What the dispatches show together, if at least two were merged.
    #[serde(default)]
    pub across: Option<Across>,
    /// Files that looked like input and were not used.
    #[serde(default)]
    pub unused: Vec<Unused>,
}

impl Report {
    /// The report on `dispatches`, for which the `unused` files were passed over.
    pub fn new(dispatches: Vec<Dispatch>, unused: Vec<Unused>) -> Self {
        Self { schema_version: SCHEMA_VERSION, across: Across::of(&dispatches), dispatches, unused }
    }
}

/// A file that was passed over.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unused {
    /// The file.
    pub path: String,
    /// Why.
    pub reason: String,
}

/// One dispatch. It is small, however large its captures were.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dispatch {
    /// Such as `d3`.
    pub name: String,
    /// What became of it.
    pub status: Status,
    /// Whether it is a profiler's window on a longer job, and not one submitted task graph.
    pub is_window: bool,
    /// The run's folder.
    pub run: Option<String>,
    /// `RUN_ID:TASK_SLOT`, for a dispatch that was submitted as a group.
    pub id: Option<String>,
    /// The hash of the program that ran, or failing that its name, where either was recorded.
    pub program: Option<String>,
    /// The trace that was written.
    pub output: Option<String>,
    /// How many slices that trace has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slices: Option<u64>,
    /// How many arrows that trace has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flows: Option<u64>,
    /// Why it was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,

    /// Whether some ranks held the others up. A report that was saved without one has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
    /// Why that is undecided, if the dispatch was merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// The kernels that may be waits, the likeliest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suspected_waits: Vec<String>,
    /// Flags to add to the same command, which were seen to merge or to decide the dispatch.
    pub suggested_flags: Vec<String>,
    /// What they find.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Suggestion>,
    /// What could be mended, the greatest saving first.
    pub findings: Vec<Finding>,
    /// The makespan with an even start and every rank at the usual pace.
    pub balanced_ns: Option<i64>,
    /// The steps that every rank recorded.
    pub steps: Vec<Step>,

    /// The timeline's clock: `host_monotonic`, `wall` or `device`.
    pub time_base: Option<String>,
    /// When the first kernel started, on that clock.
    pub start_ns: Option<i64>,
    /// The same in UTC, if that clock is the wall clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
    /// From the first kernel's start to the last one's end, over all ranks.
    pub makespan_ns: Option<i64>,
    /// The shortest span of any rank: the step without its launch skew. It needs no alignment.
    pub fastest_rank_ns: Option<i64>,
    /// How far two ranks can be misplaced against each other.
    pub uncertainty_ns: Uncertainty,
    /// What was taken as true without proof.
    pub assumptions: Vec<Note>,
    /// What was wrong with the inputs.
    pub warnings: Vec<Note>,

    /// The costliest rank of the first finding that blames ranks, or else the costliest of all.
    pub late_rank: Option<u32>,
    /// That rank's node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late_node: Option<u32>,
    /// Where, by how much and why.
    pub verdict: Option<Verdict>,
    /// How far apart the ranks began.
    pub start_skew: Option<StartSkew>,
    /// The ranks in order. Those of a refused dispatch have only what needs no alignment.
    pub ranks: Vec<Rank>,
    /// Whether the captures are only logs of calls, so that all lengths are upper bounds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub calls_only: bool,
    /// How many more ranks are known or thought to have taken part.
    pub absent_ranks: usize,
    /// Those of them whose numbers are known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<RankId>,
    /// How many ranks of a very large job were compared with the others, but not replayed. They
    /// count as absent too, unless they cost little.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreplayed_ranks: Option<usize>,
    /// One entry for each link name, in order of first occurrence.
    pub links: Vec<Link>,
    /// The collectives of each group, the slowest first.
    pub communication: Vec<Traffic>,
    /// The chain of work that decided when the dispatch ended, if the clocks show it.
    pub critical_path: Option<CriticalPath>,
    /// What limits the dispatch, if it has one rank.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub one_card: Option<OneCard>,
    /// Its costliest step as a small timeline, if the clocks show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Excerpt>,
}

impl Dispatch {
    /// The shortest span of any of `ranks`.
    pub(crate) fn fastest_of(ranks: &[Rank]) -> Option<i64> {
        ranks.iter().filter_map(|rank| rank.span_ns).min()
    }

    pub(crate) fn is_merged(&self) -> bool {
        self.status == Status::Merged
    }

    /// Whether its late rank cost enough to be blamed.
    pub(crate) fn has_straggler(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| !verdict.minor)
    }

    /// The first finding that blames ranks.
    pub fn blame(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.blames_ranks())
    }

    /// The clocks' bound, if it is too wide for times on different ranks to be compared.
    pub fn too_wide_bound(&self) -> Option<u64> {
        /// A bound of more than the makespan over this could change the order of most things.
        const PARTS: u64 = 4;
        let bound = self.uncertainty_ns.with_links.or(self.uncertainty_ns.proven)?;
        (bound > self.makespan_ns?.unsigned_abs() / PARTS).then_some(bound)
    }

    /// How long after the first kernel `rank` began, if the clocks show that.
    pub(crate) fn start_of(&self, rank: &Rank) -> Option<i64> {
        let start = rank.start_ns?.saturating_sub(self.start_ns?);
        self.too_wide_bound().is_none().then_some(start)
    }

    /// Whether all ranks ran on one host, and are drawn by its wall clock as it was recorded.
    pub(crate) fn is_on_one_clock(&self) -> bool {
        let host = self.ranks.first().and_then(|rank| rank.host.as_ref());
        let is_as_recorded = |rank: &Rank| rank.correction_ns == Some(0);
        host.is_some() && self.ranks.iter().all(|it| it.host.as_ref() == host && is_as_recorded(it))
    }

    /// The late rank with its node.
    pub fn late(&self) -> Option<RankId> {
        self.late_rank.map(|rank| RankId { node: self.late_node, rank })
    }
}

/// What became of a dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Its ranks are on one clock.
    Merged,
    /// They could not be put there truthfully.
    Refused,
    /// An input or the output could not be read or written.
    #[default]
    #[serde(other)]
    Failed,
}

/// Why a dispatch was refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Refusal {
    /// The kind of cause, such as `uncalibrated_rank`.
    pub code: String,
    /// The ranks at fault.
    pub ranks: Vec<u32>,
    /// The node of each, in a job that has nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<u32>,
    /// The files, the cause and the remedy.
    pub message: String,
}

/// The most by which two ranks can be misplaced against each other at one instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Uncertainty {
    /// By recorded evidence alone.
    pub proven: Option<u64>,
    /// If the declared and inferred links are true.
    pub with_links: Option<u64>,
}

/// An assumption or a warning.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    /// Its stable name.
    pub code: String,
    /// What it means.
    pub message: String,
}
