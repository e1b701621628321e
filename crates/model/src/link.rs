//! One call, matched on all the ranks that take part in it.

use std::sync::Arc;

use swimlane_clock::Span;

use crate::{Capture, Group, LinkKind, Operation, TaskId};

/// One communication between ranks: no member's wait ends before every sender has started.
#[derive(Clone, Debug)]
pub struct Link {
    /// The wait kernel or the operation. A link that recurs has the same name each time.
    pub name: String,
    /// Its shape.
    pub kind: LinkKind,
    /// Why it is believed.
    pub basis: Basis,
    /// At least two members, in rank order.
    pub members: Vec<Member>,
    /// What it does, where its calls say. Both ends of a transfer make one [`Operation::Send`].
    pub operation: Option<Operation>,
    /// The size of the largest input or output of any member, where that is recorded.
    pub bytes: Option<u64>,
    /// The group in which its calls were made. A rule's link has none.
    pub group: Option<Arc<Group>>,
}

impl Link {
    /// Whether every member both sends and waits, so that they leave at about the same time.
    pub fn is_mutual(&self) -> bool {
        self.members.iter().all(|member| member.sends.and(member.waits).is_some())
    }

    /// The tasks of all members, each with its member's `capture`.
    pub fn tasks(&self) -> impl Iterator<Item = (usize, TaskId)> {
        self.members.iter().flat_map(|member| {
            member.sends.into_iter().chain(member.waits).map(|task| (member.capture, task))
        })
    }

    /// Whether those that wait take part in the very operation that the senders do, and so also
    /// move data. Otherwise they only wait for a signal.
    pub fn is_collective<'a>(&self, capture: impl Fn(usize) -> &'a Capture) -> bool {
        let mut names = self.tasks().map(|(at, task)| capture(at).task_name(task));
        self.operation.is_some()
            || self.kind == LinkKind::Barrier
            || names.next().is_some_and(|one| names.all(|name| name == one))
    }
}

/// Why a link is believed, from the strongest reason to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Basis {
    /// The profiler numbered it.
    Recorded,
    /// A rule of the user's says so.
    Declared,
    /// It follows from the graph's structure, a built-in name, the order of collectives or the times.
    Inferred,
}

impl Basis {
    /// Its name in reports and traces.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One rank's part in a [`Link`]. Its tasks left records, and it has at least one of the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    /// The index of its capture among those of the dispatch.
    pub capture: usize,
    /// The task whose start the others need.
    pub sends: Option<TaskId>,
    /// The task that needs the others.
    pub waits: Option<TaskId>,
}

impl Member {
    /// The span of its sending task.
    pub fn sending(&self, capture: &Capture) -> Option<Span> {
        capture.tasks[self.sends?].span
    }

    /// The span of its waiting task.
    pub fn waiting(&self, capture: &Capture) -> Option<Span> {
        capture.tasks[self.waits?].span
    }
}
