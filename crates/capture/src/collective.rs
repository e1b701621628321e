//! What each collective operation guarantees, whichever library ran it.
//!
//! A guarantee must follow from data dependence, not from how a library happens to behave: a rank
//! cannot finish before the ranks whose data it needs have started.

use std::collections::HashSet;

use swimlane_model::{Capture, CommCall, LinkKind, Members, SequenceKey, TaskId, WaitEnd};

/// The channel of the waits that are in no link.
pub(crate) const UNLINKED: &str = "unmatched calls";

/// A kind of communication.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Operation {
    AllReduce,
    /// With a share from every member.
    AllGather,
    /// With a share for every member.
    ReduceScatter,
    /// With data from every member to every member.
    AllToAll,
    Barrier,
    Broadcast,
    Scatter,
    Gather,
    Reduce,
    Send,
    Receive,
}

/// What is known of one rank's call of an [`Operation`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Call {
    /// Whether this rank is the root, if the operation has one and it is known.
    pub(crate) is_root: Option<bool>,
    /// Whether it moves no data, and so returns without hearing from anyone.
    pub(crate) is_empty: bool,
}

/// One rank's part in a link: nobody who waits ends before all who send have started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub(crate) kind: LinkKind,
    sends: bool,
    waits: bool,
}

impl Operation {
    /// The caller's part, or `None` if the call guarantees nothing that is known.
    pub(crate) fn part(self, call: Call) -> Option<Part> {
        let signal = |sends: bool| Part { kind: LinkKind::Signal, sends, waits: !sends };
        let barrier = Part { kind: LinkKind::Barrier, sends: true, waits: true };
        match self {
            Self::Barrier => Some(barrier),
            _ if call.is_empty => None,
            Self::AllReduce | Self::AllGather | Self::ReduceScatter | Self::AllToAll => {
                Some(barrier)
            }
            Self::Broadcast | Self::Scatter => call.is_root.map(signal),
            Self::Gather | Self::Reduce => call.is_root.map(|is_root| signal(!is_root)),
            Self::Send => Some(signal(true)),
            Self::Receive => Some(signal(false)),
        }
    }

    /// The name of its links, which is the same at both ends of a send.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::AllReduce => "all_reduce",
            Self::AllGather => "all_gather",
            Self::ReduceScatter => "reduce_scatter",
            Self::AllToAll => "all_to_all",
            Self::Barrier => "barrier",
            Self::Broadcast => "broadcast",
            Self::Scatter => "scatter",
            Self::Gather => "gather",
            Self::Reduce => "reduce",
            Self::Send | Self::Receive => "send_recv",
        }
    }
}

impl Part {
    /// `task`, if the others need its start: the value of [`CommCall::sends`](swimlane_model::CommCall).
    pub(crate) fn sends(self, task: TaskId) -> Option<TaskId> {
        self.sends.then_some(task)
    }

    /// `task`, if it needs the others: the value of [`CommCall::waits`](swimlane_model::CommCall).
    pub(crate) fn waits(self, task: TaskId) -> Option<TaskId> {
        self.waits.then_some(task)
    }
}

/// Whether a GPU kernel is one of NCCL's or RCCL's.
pub(crate) fn is_collective_kernel(name: &str) -> bool {
    let name = name.strip_prefix("void ").unwrap_or(name);
    ["nccl", "rccl", "msccl"].iter().any(|library| name.starts_with(library))
}

/// Makes a wait of each of `tasks` that no link has made one. A call with no known partner, or one
/// that only sends, still spends its time on other ranks and not in computing.
pub(crate) fn add_unlinked_waits(capture: &mut Capture, tasks: &[TaskId]) {
    let mut known: HashSet<_> = capture.calls.iter().filter_map(|it| it.waits).collect();
    let channel = capture.strings.intern(UNLINKED);
    let members = Members::Ranks([capture.rank.unwrap_or_default().number].into());
    for &task in tasks.iter().filter(|&&task| known.insert(task)) {
        capture.calls.push(CommCall {
            name: capture.tasks[task].name,
            kind: LinkKind::Signal,
            channel,
            turn: SequenceKey::InOrder,
            members: members.clone(),
            sends: None,
            waits: Some(task),
            wait_end: WaitEnd::OwnEnd,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::Operation::*;
    use super::*;

    fn roles(operation: Operation, is_root: Option<bool>, is_empty: bool) -> Option<(bool, bool)> {
        operation.part(Call { is_root, is_empty }).map(|part| (part.sends, part.waits))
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
