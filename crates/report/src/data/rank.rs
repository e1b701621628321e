//! What the report says of each rank.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Which rank. Numbers restart on each node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct RankId {
    /// Its node, in a job that has nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<u32>,
    /// Its number.
    pub rank: u32,
}

impl From<swimlane_model::Rank> for RankId {
    fn from(rank: swimlane_model::Rank) -> Self {
        Self { node: rank.node, rank: rank.number }
    }
}

impl From<RankId> for swimlane_model::Rank {
    fn from(id: RankId) -> Self {
        Self { node: id.node, number: id.rank }
    }
}

impl fmt::Display for RankId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        swimlane_model::Rank::from(*self).fmt(f)
    }
}

/// One rank of a dispatch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rank {
    /// Which rank.
    #[serde(flatten)]
    pub id: RankId,
    /// The file that holds its records.
    pub file: String,
    /// Its host's name or boot id, where that was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// Its stage, counted from 0, if the job is a pipeline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<usize>,
    /// How to get more out of its capture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Where the true host time can be, by recorded evidence. None with no host clock.
    pub clock: Option<Clock>,
    /// The kinds of evidence that placed it.
    pub evidence: Vec<String>,
    /// How far the links moved it from its recorded wall clock.
    pub correction_ns: Option<i64>,
    /// The account of its kernel rows.
    pub kernel_rows: Rows,
    /// The account of all its records, kernel rows included.
    pub records: Rows,

    /// When its first kernel started, on the timeline.
    pub start_ns: Option<i64>,
    /// From its first kernel's start to its last one's end. Compute, wait and idle add up to this.
    pub span_ns: Option<i64>,
    /// How long some kernel was at work.
    pub compute_ns: Option<i64>,
    /// The part of `compute_ns` in which only collectives were at work.
    pub collective_ns: Option<i64>,
    /// How long it did nothing but wait for other ranks.
    pub exposed_wait_ns: Option<i64>,
    /// How long nothing ran.
    pub idle_ns: Option<i64>,
    /// For how long its device's records are lost.
    pub unrecorded_ns: i64,
    /// The sum of all its waits, those hidden behind compute included.
    pub wait_ns: i64,
    /// How many of its tasks are known to be waits.
    pub waits: u64,
    /// How long it held the others up. None with no links.
    pub cost_ns: Option<i64>,
    /// How much longer than usual it took in each step, or in the whole of a dispatch without
    /// steps. It is empty unless the answer is `slowed` or `balanced`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub excess_ns: Vec<i64>,
    /// Its kernels, the one with the most time first.
    pub kernels: Vec<Kernel>,
}

impl Rank {
    /// The part of `compute_ns` that is not `collective_ns`.
    pub(crate) fn compute_alone_ns(&self) -> Option<i64> {
        Some(self.compute_ns?.saturating_sub(self.collective_ns.unwrap_or(0)))
    }
}

/// The true host time is within `[drawn - earlier_ns, drawn + later_ns]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Clock {
    /// How much earlier it can be.
    pub earlier_ns: u64,
    /// How much later it can be.
    pub later_ns: u64,
}

/// An account in which `read` = `drawn` + all that is `left_out`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rows {
    /// How many the files hold.
    pub read: u64,
    /// How many are used.
    pub drawn: u64,
    /// How many are not, by reason.
    pub left_out: BTreeMap<String, u64>,
}

impl Rows {
    /// Moves up to `count` rows from those drawn to those left out for `reason`.
    pub fn leave_out(&mut self, reason: &str, count: u64) {
        let count = count.min(self.drawn);
        if count > 0 {
            self.drawn -= count;
            *self.left_out.entry(reason.to_owned()).or_default() += count;
        }
    }
}

/// The executions of one kernel on one rank, each from its start to its end on one core.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    /// Its name.
    pub name: String,
    /// How many there were.
    pub count: u64,
    /// Their mean duration.
    pub mean_exec_ns: i64,
    /// The population standard deviation of their durations.
    pub stddev_exec_ns: i64,
    /// The shortest.
    pub min_exec_ns: i64,
    /// The longest.
    pub max_exec_ns: i64,
    /// Their sum, which counts every core.
    pub total_exec_ns: i64,
    /// Whether it waits for other ranks, so that its duration depends on theirs.
    pub waits: bool,
}
