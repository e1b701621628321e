//! One rank's part in communication. The merge matches these across ranks into links.

use std::sync::Arc;

use super::{Sym, TaskId};

/// One rank's part in one communication.
///
/// The exchanges that share a channel and a turn make a link, which says one thing: **no member's
/// `waits` task ends before every member's `sends` task has started.** In a barrier each member
/// has both; in a broadcast only the root sends; in a gather only the root waits.
#[derive(Clone, Debug)]
pub struct CommCall {
    /// The link's name in reports, equal on all members: the wait kernel or the operation.
    pub name: Sym,
    /// Whether every member both sends and waits in one task.
    pub kind: LinkKind,
    /// Readable text that is equal on all members and on nobody else, such as a process group.
    /// If an inferred link proves false, its whole channel is dropped.
    pub channel: Sym,
    /// Which use of the channel this is.
    pub turn: SequenceKey,
    /// Who takes part.
    pub members: Members,
    /// The task whose start the other members need.
    pub sends: Option<TaskId>,
    /// The task that needs the other members.
    pub waits: Option<TaskId>,
    /// Where that need is known to have been met.
    pub wait_end: WaitEnd,
}

/// The shape of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LinkKind {
    /// No member ends before every member has started.
    Barrier,
    /// The receivers end after the senders start.
    Signal,
}

impl LinkKind {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Barrier => "barrier",
            Self::Signal => "signal",
        }
    }
}

/// How the members' exchanges on one channel are matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceKey {
    /// By a number that the profiler recorded. The link is then a recorded fact.
    Recorded(u64),
    /// By a number that the reader worked out.
    Inferred(u64),
    /// The n-th with the n-th, provided that every member has the same names in the same order.
    InOrder,
}

/// Who takes part in an exchange.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Members {
    /// Every rank of the dispatch.
    Everyone,
    /// The ranks with these numbers. Some may not have been captured.
    Ranks(Arc<[u32]>),
    /// This many ranks, with no record of which. It makes a link only if that is all of them.
    Count(u32),
}

/// Where a wait is known to be over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitEnd {
    /// At the end of its task.
    OwnEnd,
    /// At the first start of a successor. A deferred wait's bar ends when the wait is registered,
    /// and looks just like a blocking wait that was satisfied at once.
    FirstSuccessor,
}
