//! One rank's communication calls, in a form that is the same for every library.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use swimlane_clock::{Span, Ticks};
use swimlane_model::{LinkKind, TaskId};

use super::args::Splits;
use crate::collective::{self, Operation, Part};
use crate::kineto::distributed::ProcessGroup;

/// One call of a collective, a send or a receive.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub(super) operation: Operation,
    /// The task whose interval the operation's guarantee holds for, if one is known.
    pub(super) task: Option<TaskId>,
    /// When the program made the call.
    pub(super) issued: Ticks,
    /// The profiler's number for it in its group.
    pub(super) number: Option<u64>,
    pub(super) elements: Option<u64>,
    pub(super) splits: Splits,
    /// The root, as a rank of the group.
    pub(super) root: Option<u32>,
}

impl Call {
    pub(super) fn new(operation: Operation, task: Option<TaskId>, issued: Ticks) -> Self {
        let splits = Splits::Unknown;
        Self { operation, task, issued, number: None, elements: None, splits, root: None }
    }

    /// Whether it is of an operation that all members leave at about the same time.
    pub(super) fn is_barrier(&self) -> bool {
        let part = self.operation.part(collective::Call::default());
        part.is_some_and(|part| part.kind == LinkKind::Barrier)
    }

    /// The part of the rank that is number `place` in the group.
    pub(super) fn part(&self, place: Option<u32>) -> Option<Part> {
        let lacks_data = self.operation == Operation::AllToAll && self.splits == Splits::SomeEmpty;
        self.operation.part(collective::Call {
            is_root: self.root.zip(place).map(|(root, place)| root == place),
            is_empty: self.elements == Some(0) || lacks_data,
        })
    }
}

/// The ranks that make the same collective calls in the same order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Group {
    pub(super) library: Library,
    /// `None` where the trace names no group, and the whole job is assumed.
    pub(super) name: Option<String>,
    /// The global rank of each member, by its rank in the group.
    pub(super) ranks: Option<Arc<[u32]>>,
}

impl Group {
    pub(super) fn named(library: Library, config: &ProcessGroup) -> Self {
        Self { library, name: Some(config.name.clone()), ranks: config.ranks.clone() }
    }

    pub(super) fn whole_job(library: Library) -> Self {
        Self { library, name: None, ranks: None }
    }

    /// The rank in the group of the global rank `rank`.
    pub(super) fn place(&self, rank: u32) -> Option<u32> {
        match &self.ranks {
            // Most groups hold every rank, and a search in them would be long.
            Some(ranks) if ranks.get(rank as usize) == Some(&rank) => Some(rank),
            Some(ranks) => ranks.iter().position(|&member| member == rank)?.try_into().ok(),
            None => self.name.is_none().then_some(rank),
        }
    }

    /// The global rank of the member at `place`.
    pub(super) fn member(&self, place: u32) -> Option<u32> {
        match &self.ranks {
            Some(ranks) => ranks.get(place as usize).copied(),
            None => self.name.is_none().then_some(place),
        }
    }

    pub(super) fn title(&self) -> String {
        let library = self.library.name();
        match &self.name {
            Some(name) => format!("{library} group {name}"),
            None => format!("{library} collectives"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Library {
    /// Also RCCL, which the profiler does not tell apart.
    Nccl,
    Hccl,
    Gloo,
}

impl Library {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Nccl => "NCCL",
            Self::Hccl => "HCCL",
            Self::Gloo => "gloo",
        }
    }
}

/// What a rank's sends, or its receives, have in common when they are matched in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Route {
    pub(super) sends: bool,
    /// Text that is equal at both ends: the library, and the group or the tag.
    pub(super) label: String,
    pub(super) peer: Peer,
}

/// The other end of a [`Route`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Peer {
    Rank(u32),
    /// A rank of one of the caller's gloo groups, with no record of which.
    Place(u32),
}

/// All that one rank's trace says of its communication. Each list is in program order.
#[derive(Debug, Default)]
pub(in crate::kineto) struct RankCalls {
    pub(super) rank: u32,
    /// Each `ProfilerStep#N`, by its number.
    pub(super) steps: BTreeMap<u64, Span>,
    pub(super) collectives: BTreeMap<Group, Vec<Call>>,
    pub(super) transfers: BTreeMap<Route, Vec<Call>>,
    /// gloo's groups, in the order in which they were created.
    pub(super) gloo_groups: Vec<Group>,
    /// The collectives of each of gloo's threads, in the order of the threads' ids.
    pub(super) gloo_threads: Vec<Vec<Call>>,
    /// The tasks in which it may have waited for others, matched or not.
    pub(super) waits: Vec<TaskId>,
    /// How many calls cannot be matched, by why not.
    pub(super) unmatched: BTreeMap<&'static str, usize>,
}

impl RankCalls {
    pub(super) fn give_up(&mut self, why: &'static str) {
        *self.unmatched.entry(why).or_default() += 1;
    }

    pub(super) fn step_numbers(&self) -> Option<RangeInclusive<u64>> {
        Some(*self.steps.first_key_value()?.0..=*self.steps.last_key_value()?.0)
    }

    /// Whether `call` was made in one of the steps `numbers`.
    pub(super) fn made_in(&self, call: &Call, numbers: &RangeInclusive<u64>) -> bool {
        let ends = self.steps.get(numbers.start()).zip(self.steps.get(numbers.end()));
        ends.is_some_and(|(first, last)| (first.start..last.end).contains(&call.issued))
    }
}
