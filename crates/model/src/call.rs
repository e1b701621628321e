//! One rank's part in communication. The merge matches these across ranks into links.

use std::sync::Arc;

use swimlane_clock::Ticks;

use crate::group::Group;
use crate::operation::{Operation, Role};
use crate::strings::Sym;
use crate::tasks::TaskId;

/// One rank's call of a collective, a send or a receive, as its own capture shows it.
///
/// The calls that prove to be the same one on all members make a link, which says one thing: **no
/// member's `waits` task ends before every member's `sends` task has started.** The member's
/// [`Role`] says which of its two tasks count: in a broadcast only the root sends.
#[derive(Clone, Debug, Default)]
pub struct CommCall {
    /// The link's name in reports, equal on all members: the wait kernel or the operation.
    pub name: Sym,
    /// What it does. A call with none, such as a wait for a signal, sends and waits as given.
    pub operation: Option<Operation>,
    /// Whom it communicates with.
    pub peers: Peers,
    /// Which of the calls among those peers it is.
    pub turn: SequenceKey,
    /// The task in which it begins.
    pub sends: Option<TaskId>,
    /// The task in which it ends. That task is no compute, whether or not a link is found.
    pub waits: Option<TaskId>,
    /// Where the wait is known to be over.
    pub wait_end: WaitEnd,
    /// The start of the host's operator or launch that made the call. A stream or a worker thread
    /// carries it out later.
    pub issued: Option<Ticks>,
    /// The root's position in the group, if the operation has one and this member records it.
    pub root: Option<u32>,
    /// How many elements it passes. Where the members pass shares, this is the smaller of what it
    /// gives and what it gets.
    pub elements: Option<u64>,
    /// The size of the larger of its input and its output.
    pub bytes: Option<u64>,
    /// How an all-to-all divides its data among the members.
    pub shares: Shares,
    /// How much an all-to-all moves in all. That is recorded even where its shares are not.
    pub totals: Option<Totals>,
    /// Whether its tasks may be those of the call before or after it. Two threads that take calls
    /// from one queue can begin them in either order.
    pub may_be_swapped: bool,
    /// Why it cannot be linked, as a clause for the user. If its peers are known it still takes
    /// its turn, so that the calls after it are counted right.
    pub unlinkable: Option<&'static str>,
}

impl CommCall {
    /// Whether it is a barrier or a signal, if all members' calls are like it.
    pub fn kind(&self) -> LinkKind {
        let in_one_task =
            self.sends == self.waits && self.operation.is_none_or(Operation::is_barrier);
        if in_one_task { LinkKind::Barrier } else { LinkKind::Signal }
    }

    /// Whether it moves no data, and so returns without hearing from anyone.
    pub fn is_empty(&self) -> bool {
        self.elements == Some(0) && self.operation != Some(Operation::Barrier)
    }

    /// The role of a caller at `position` in the group. `None` if no guarantee is known.
    pub fn role(&self, position: Option<u32>) -> Option<Role> {
        self.role_under(self.root, position)
    }

    /// That role, with a `root` that another member may have recorded.
    pub fn role_under(&self, root: Option<u32>, position: Option<u32>) -> Option<Role> {
        let Some(operation) = self.operation else {
            return Some(Role { sends: true, waits: true });
        };
        let is_root = root.zip(position).map(|(root, position)| root == position);
        operation.role(is_root).filter(|_| !self.is_empty() && !self.is_sparse())
    }

    /// Whether it is an all-to-all in which the caller skips some member, and so no barrier.
    pub fn is_sparse(&self) -> bool {
        self.operation == Some(Operation::AllToAll) && matches!(self.shares, Shares::Sparse(_))
    }
}

/// Whom a call communicates with, as far as the caller's own capture says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Peers {
    /// Nothing says, so the call makes no link.
    #[default]
    Unknown,
    /// The other members of this group.
    Group(Arc<Group>),
    /// The other devices of a group of devices.
    Devices {
        /// The group.
        group: Arc<Group>,
        /// Which of this rank's devices made the call.
        device: u32,
        /// That device's position in the group.
        position: Option<u32>,
    },
    /// The members of whichever of the rank's [`worker_groups`](crate::Capture::worker_groups)
    /// owns the thread that ran the call.
    OfWorkerThread {
        /// The threads are numbered from 0, oldest first.
        thread: usize,
        /// How many members there are, where the sizes of the call's tensors show it.
        group_size: Option<u64>,
    },
    /// The one rank at the other end of a transfer within this group.
    Rank(Arc<Group>, u32),
    /// The other end of a transfer within one of the rank's `worker_groups`.
    Position {
        /// The peer's position in that group.
        position: u32,
        /// A number that both ends give.
        tag: u32,
    },
}

/// What says which call of one member is which call of another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SequenceKey {
    /// Only their order: each member's n-th goes with the others' n-th.
    #[default]
    InOrder,
    /// The library's own number for the call. The link is then a recorded fact.
    Recorded(u64),
    /// A number that is known to agree between members, although it was not meant for this.
    Inferred(u64),
    /// A count from the start of this rank's recording. It agrees if the ranks began together.
    SinceRecordingBegan(u64),
    /// A count that each process keeps for itself. It can disprove an order, but not prove one.
    OwnCount(u64),
}

impl SequenceKey {
    /// The number, if there is one.
    pub fn number(self) -> Option<u64> {
        match self {
            Self::InOrder => None,
            Self::Recorded(number)
            | Self::Inferred(number)
            | Self::SinceRecordingBegan(number)
            | Self::OwnCount(number) => Some(number),
        }
    }
}

/// How an all-to-all divides one member's data among the members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Shares {
    /// It is not recorded.
    #[default]
    Unknown,
    /// Into equal parts.
    Even,
    /// This much goes to the member at each position, in proportion.
    Sent(Arc<[u64]>),
    /// The caller gives nothing to some member, or gets nothing from one. The list is that of
    /// `Sent`, if it was recorded whole.
    Sparse(Option<Arc<[u64]>>),
}

/// How much one member of an all-to-all gives and gets, in a unit that all members use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Totals {
    /// The size of its input.
    pub sent: u64,
    /// The size of its output.
    pub received: u64,
}

impl Totals {
    /// Both, if both are known.
    pub fn of(sent: Option<u64>, received: Option<u64>) -> Option<Self> {
        Some(Self { sent: sent?, received: received? })
    }
}

/// The shape of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum LinkKind {
    /// No member ends before every member has started.
    Barrier,
    /// The receivers end after the senders start.
    Signal,
}

impl LinkKind {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Where a wait is known to be over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WaitEnd {
    /// At the end of its task.
    #[default]
    OwnEnd,
    /// At the first start of a successor. A deferred wait's bar ends when the wait is registered,
    /// and looks just like a blocking wait that was satisfied at once.
    FirstSuccessor,
    /// Nowhere, as the profiler stopped first. The others may still have waited for its start.
    Unrecorded,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::Operation::*;

    fn roles(operation: Operation, is_root: Option<bool>, is_empty: bool) -> Option<(bool, bool)> {
        let (root, elements) = (is_root.map(u32::from), Some(u64::from(!is_empty)));
        let call = CommCall { operation: Some(operation), root, elements, ..CommCall::default() };
        call.role(Some(1)).map(|role| (role.sends, role.waits))
    }

    #[test]
    fn only_a_barrier_holds_anyone_without_data() {
        for operation in [AllReduce, AllGather, ReduceScatter, AllToAll] {
            assert_eq!(roles(operation, None, false), Some((true, true)));
            assert_eq!(roles(operation, None, true), None);
        }
        assert_eq!(roles(Barrier, None, true), Some((true, true)));
    }

    #[test]
    fn a_rooted_operation_follows_its_data() {
        for (outward, inward) in [(Broadcast, Reduce), (Scatter, Gather)] {
            assert_eq!(roles(outward, Some(true), false), Some((true, false)));
            assert_eq!(roles(outward, Some(false), false), Some((false, true)));
            assert_eq!(roles(inward, Some(true), false), Some((false, true)));
            assert_eq!(roles(inward, Some(false), false), Some((true, false)));
            assert_eq!((roles(outward, None, false), roles(inward, None, false)), (None, None));
        }
    }
}
