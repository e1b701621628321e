//! What is known of a run's captures before any records are parsed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use swimlane_model::{Capture, Note, Rank, SliceId};

use crate::ReadError;

/// Every slice may repeat its name and arguments in a trace. The longest real ones are HLO text.
const MAX_STRING_MIB: usize = 16;

/// One run's captures, all from one producer.
pub struct Job {
    /// The run's folder, where its traces go by default.
    pub root: PathBuf,
    /// The captures, in any order.
    pub sources: Vec<Source>,
    /// Rank folders that hold no capture at all.
    pub empty_ranks: Vec<(Rank, PathBuf)>,
    /// Whether a dispatch needs every rank.
    pub coverage: Coverage,
    pub(crate) reader: Box<dyn Reader>,
}

impl Job {
    /// Reads the captures of one dispatch. `members` index [`Job::sources`], and each has records.
    pub fn read(&self, members: &[usize]) -> Result<DispatchCaptures, ReadError> {
        let loaded = self.reader.read(members)?;
        match loaded.captures.iter().find(|it| it.strings.longest() > MAX_STRING_MIB << 20) {
            Some(capture) => Err(ReadError::new(
                &capture.path,
                format!("a name or an argument of its events is longer than {MAX_STRING_MIB} MiB"),
                "Check that the capture's files are as they were written",
            )),
            None => Ok(loaded),
        }
    }
}

/// A format's way to read one dispatch. It keeps what dispatches share, such as parsed host logs.
pub(crate) trait Reader: Send + Sync {
    fn read(&self, members: &[usize]) -> Result<DispatchCaptures, ReadError>;
}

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
    /// Why there are no records, if there are none: a clause that calls `path` "it".
    pub missing: Option<String>,
    /// The rank. A capture without one is converted alone.
    pub rank: Option<Rank>,
    /// The `K` of its `dK` folder, or the number of its profiling window.
    pub index: Option<u32>,
    /// How the parent process submitted it, where that was recorded.
    pub submission: Option<Submission>,
    /// What identifies the program that ran: a digest, or failing that a name.
    pub program: Option<String>,
    /// How many ranks the job had, where the capture or the folders around it say.
    pub world_size: Option<u32>,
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

/// The captures of one dispatch.
#[derive(Debug, Default)]
pub struct DispatchCaptures {
    /// One capture for each member, in the members' order; then the parents', which have no rank.
    pub captures: Vec<Capture>,
    /// Recorded arrows between captures.
    pub handoffs: Vec<CrossCaptureFlow>,
    /// Assumptions and warnings about the dispatch as a whole.
    pub notes: Vec<Note>,
    /// How many ranks ran, where more than the captures' identities bears on that.
    pub headcount: Option<RankCensus>,
    /// By code, the notes that matter only if a link is made on one of these channels.
    pub premises: BTreeMap<&'static str, BTreeSet<String>>,
}

/// The ranks that ran, or may have run, beside a dispatch's captures.
#[derive(Clone, Debug, Default)]
pub struct RankCensus {
    /// How many there are, with the captured ones.
    pub ranks: usize,
    /// Those without a capture here whose numbers are known, in order.
    pub absent: Vec<Rank>,
    /// Whether some have no folder at all, as opposed to one that the user did not name.
    pub some_lost: bool,
    /// What shows that there are more than were captured, as clauses.
    pub evidence: BTreeSet<&'static str>,
}

/// A recorded arrow from one capture to another, such as from a submit to the run that it began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CrossCaptureFlow {
    /// The cause.
    pub from: SliceRef,
    /// The effect.
    pub to: SliceRef,
}

/// A slice of one of a dispatch's captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SliceRef {
    /// An index into [`DispatchCaptures::captures`].
    pub capture: usize,
    /// The slice in that capture.
    pub slice: SliceId,
}
