//! What the report says of ranks against each other.

use serde::{Deserialize, Serialize};

use super::RankId;

/// How sure it is that a rank came last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Grade {
    /// It did, wherever the truth lies within the bounds.
    Certain,
    /// It did on the estimate, and nobody came more than a stated margin later.
    Likely,
    /// The evidence does not say, or nobody waited.
    #[default]
    #[serde(other)]
    Undecided,
}

/// The case against a dispatch's late rank.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    /// Its share of what the findings would save.
    pub cost_ns: i64,
    /// Whether no finding blames it.
    pub minor: bool,
    /// The link at which it cost most. The next four are those of that one occurrence.
    pub link: String,
    /// How sure it is that it came last there.
    pub grade: Grade,
    /// The least and the most by which it trailed the second-last arrival.
    pub late_by_ns: Option<[i64; 2]>,
    /// The most by which another rank can have come after it.
    pub margin_ns: i64,
    /// Whether it is the end of its sender that was late, and not the start.
    pub slow_sender: bool,
    /// The greatest part of the cost.
    pub cause: Cause,
    /// The part of the cost that is due to starting late.
    pub launch_ns: i64,
    /// How much longer than its peers it had a kernel at work.
    pub compute_ns: i64,
    /// How much longer than its peers it ran nothing.
    pub idle_ns: i64,
    /// How much later than its peers it left the link before.
    pub upstream_ns: i64,
    /// The kernels that took longer than on its peers by at least 1% of the cost, the worst first.
    pub kernels: Vec<Loss>,
}

/// Why a rank was late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// It started late.
    LaunchSkew,
    /// Its kernels took longer.
    Compute,
    /// It ran nothing for longer.
    Idle,
    /// It left the link before later than its peers, although all had come.
    Upstream,
    /// The capture does not show.
    #[default]
    #[serde(other)]
    Unknown,
}

/// A kernel's wall time over the dispatch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Loss {
    /// The kernel.
    pub name: String,
    /// On the late rank.
    pub late_ns: i64,
    /// At the usual pace.
    pub peer_ns: i64,
    /// The difference.
    pub lost_ns: i64,
}

/// How far apart the ranks' first kernels started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StartSkew {
    /// From the first rank to the last, as drawn.
    pub skew_ns: i64,
    /// The rank that started last, unless that is undecided.
    pub last: Option<RankId>,
    /// How sure that is.
    pub grade: Grade,
    /// The least and the most by which it trailed the second-last.
    pub late_by_ns: Option<[i64; 2]>,
}

/// All occurrences of one link name. The verdict is that of the costliest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    /// The wait kernel or the operation.
    pub name: String,
    /// `barrier` or `signal`.
    pub kind: String,
    /// `recorded`, `declared` or `inferred`: the weakest among its occurrences.
    pub basis: String,
    /// How many occurrences there are.
    pub count: u64,
    /// The rank that came last, unless that is undecided or nobody waited for it.
    pub late_rank: Option<u32>,
    /// That rank's node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late_node: Option<u32>,
    /// How sure that is.
    pub grade: Grade,
    /// The least and the most by which the rank drawn last trailed the second-last.
    pub late_by_ns: Option<[i64; 2]>,
    /// How long the last arrivals held the others up, over all occurrences, as drawn.
    pub cost_ns: i64,
    /// Its members.
    pub ranks: Vec<LinkWait>,
}

impl Link {
    /// The late rank with its node.
    pub fn late(&self) -> Option<RankId> {
        self.late_rank.map(|rank| RankId { node: self.late_node, rank })
    }
}

/// One rank's part in all occurrences of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LinkWait {
    /// Which rank.
    #[serde(flatten)]
    pub id: RankId,
    /// How long it waited.
    pub wait_ns: i64,
    /// How often it was certainly or likely last.
    pub times_last: u64,
}

/// The chain of tasks that decided when the dispatch ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CriticalPath {
    /// From its first task's start to its last one's end.
    pub length_ns: i64,
    /// The part in which its tasks were at work. The rest is scheduling, signalling and idling.
    pub compute_ns: i64,
    /// The part that is the host's time.
    pub host_ns: i64,
    /// How many tasks it has.
    pub tasks: u64,
    /// How often it passes from one rank to another.
    pub crossings: u64,
    /// Whether every rank on it has a task graph. Without one it follows the order of tasks.
    pub from_graph: bool,
    /// Its work by rank and kernel, the greatest first.
    pub kernels: Vec<PathShare>,
}

/// One rank's one kernel on the critical path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathShare {
    /// Which rank.
    #[serde(flatten)]
    pub id: RankId,
    /// The kernel.
    pub name: String,
    /// How many of its tasks lie on the path.
    pub tasks: u64,
    /// For how long.
    pub total_ns: i64,
}
