//! What is known of a run's captures before any records are parsed.

use std::path::PathBuf;

use crate::{Note, Rank};

/// What it means when a rank has no capture of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The producer captures every rank, so something went wrong.
    EveryRank,
    /// People profile a few ranks on purpose.
    AnySubset,
    /// The user named some of the run's captures, and wants no others.
    Chosen,
}

/// The identity of one capture.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The file that holds the records, or where it was expected.
    pub path: PathBuf,
    /// Which of the file's captures it is, in a format that keeps several in one.
    pub part: Option<u64>,
    /// Why there are no records, if there are none: a clause that calls `path` "it".
    pub missing: Option<String>,
    /// The rank. A capture without one is converted alone.
    pub rank: Option<Rank>,
    /// The `K` of its `dK` folder, or the number of its profiling window.
    pub index: Option<u32>,
    /// What its profiling window is called, if the files' names say: `DECODE`, or `DP-1`.
    pub window_name: Option<String>,
    /// How the parent process submitted it, where that was recorded.
    pub submission: Option<Submission>,
    /// What identifies the program that ran: a hash, or failing that a name.
    pub program: Option<String>,
    /// How many ranks the job had, where the capture or the folders around it say.
    pub world_size: Option<u32>,
    /// The name of its host, where the start of the file or its path gives one.
    pub host: Option<String>,
    /// What the rank rests on, in a format that records none.
    pub rank_from: Option<&'static str>,
    /// What the user should know about how it was grouped with the other captures.
    pub notes: Vec<Note>,
}

/// The parent's identity of one submitted task.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Submission {
    /// Tells apart parents whose counters collide.
    pub owner: Option<String>,
    /// The parent's run counter.
    pub run_id: u64,
    /// The node of the parent's task graph.
    pub task_slot: u64,
    /// This capture's place in its group.
    pub group_index: u64,
    /// The size of its group; 1 for a rank submitted alone.
    pub group_size: u64,
    /// Counts this rank's captures, in the order in which they ran.
    pub capture_index: u64,
}
