//! What really happened in a simulated job.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Clock, Straggler};

/// What really happened in a [`Job`](crate::Job).
///
/// True time is the first host's `CLOCK_MONOTONIC` in nanoseconds. A time that a file records is
/// given as the true time of that reading, so it equals [`Clock::true_ns`] of the file's number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Truth {
    /// `d0`, `d1` and so on.
    pub dispatches: Vec<DispatchTruth>,
}

/// One dispatch on all ranks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DispatchTruth {
    /// The name of its folders, such as `d3`.
    pub name: String,
    /// The parent's run counter.
    pub run_id: usize,
    /// By rank, counted over all hosts.
    pub ranks: Vec<RankTruth>,
    /// Every occurrence of every link in program order, with one entry for each group.
    pub links: Vec<Link>,
    /// The planted straggler, if it strikes in this dispatch.
    pub straggler: Option<Straggler>,
}

/// One rank's part in a dispatch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RankTruth {
    /// The capture's folder, relative to the job's.
    pub dir: PathBuf,
    /// The host that it ran on.
    pub host: usize,
    /// How far that host's `CLOCK_MONOTONIC` is ahead of true time. Zero on the first host.
    pub host_offset_ns: i64,
    /// The process that drove the card.
    pub pid: usize,
    /// The card's cycle counter.
    pub clock: Clock,
    /// When its first kernel started.
    pub start_ns: i64,
    /// When its last kernel ended.
    pub end_ns: i64,
    /// The kernel rows that this dispatch wrote.
    pub rows: usize,
    /// The kernel rows of an earlier run that the file holds as well.
    pub stale_rows: usize,
    /// The sum of [`Member::wait_ns`] over its links.
    pub wait_ns: i64,
}

impl RankTruth {
    /// The `CLOCK_MONOTONIC` of the rank's own host when its counter reached `cycles`.
    pub fn host_ns(&self, cycles: i64) -> i64 {
        self.clock.true_ns(cycles).saturating_add(self.host_offset_ns)
    }
}

/// What really happened in a [`TorchJob`](crate::TorchJob). True time is Unix time in nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TorchTruth {
    /// By rank.
    pub ranks: Vec<TorchRankTruth>,
    /// Every collective in program order, with one entry for each group.
    pub links: Vec<Link>,
    /// The planted straggler.
    pub straggler: Option<Straggler>,
}

/// One rank of a PyTorch job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TorchRankTruth {
    /// Its trace, relative to the job's folder.
    pub file: PathBuf,
    /// Its wall clock, which reads `baseTimeNanoseconds` + 1000 × `ts`.
    pub clock: Clock,
    /// The entries in `traceEvents`.
    pub events: usize,
    /// The GPU kernels among them, collectives included.
    pub kernels: usize,
    /// The sum of [`Member::wait_ns`] over its collectives.
    pub wait_ns: i64,
}

/// One occurrence of communication between ranks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    /// The kernel that waits.
    pub name: String,
    /// The kernel that sends. A barrier is its own sender.
    pub sender: String,
    /// Who waits for whom.
    pub kind: LinkKind,
    /// In rank order.
    pub members: Vec<Member>,
}

impl Link {
    /// The rank that arrived last.
    pub fn last_rank(&self) -> Option<usize> {
        self.members.iter().max_by_key(|member| member.sender_start_ns).map(|member| member.rank)
    }
}

/// Who waits for whom in a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkKind {
    /// Every wait ends after every member's sender has started.
    Signal,
    /// A wait ends after the sender of the member before it has started. The first member
    /// waits for the last.
    Ring,
    /// One kernel sends and waits, and ends after it has started on every member.
    Barrier,
}

/// One rank's part in a link, in true time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// The rank, counted over all hosts.
    pub rank: usize,
    /// Its arrival: when the first block of its sender started.
    pub sender_start_ns: i64,
    /// When its wait started.
    pub wait_start_ns: i64,
    /// When it was released. The row of a deferred wait ends earlier.
    pub wait_end_ns: i64,
}

impl Member {
    /// How long the rank spent in the wait.
    pub fn wait_ns(&self) -> i64 {
        self.wait_end_ns - self.wait_start_ns
    }
}

/// Each rank's total waiting.
pub(crate) fn waiting(links: &[Link], ranks: usize) -> Vec<i64> {
    let mut total = vec![0; ranks];
    for member in links.iter().flat_map(|link| &link.members) {
        total[member.rank] += member.wait_ns();
    }
    total
}
