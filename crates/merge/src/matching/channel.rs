//! The calls that can only be matched with each other.

use std::sync::Arc;

use itertools::Itertools;
use swimlane_model::{CommCall, Group, Operation, Runner, SequenceKey};

/// An inferred number counts up from a hash, which processes that compiled a program in different
/// ways do not share. No member begins to record this many calls after another.
const MAX_LEAD: u64 = 1 << 20;

/// All members' calls in one group, or the sends from one rank to another and their receives.
pub(super) struct Channel<'a> {
    /// Its name in messages.
    pub(super) title: String,
    pub(super) group: Arc<Group>,
    /// Those that were captured and made a call. A transfer's sender comes first.
    pub(super) members: Vec<MemberCalls<'a>>,
    /// Whether the members are already known to have begun recording at different calls.
    pub(super) began_apart: bool,
    /// Whether the calls may as well be another group's, for all that is proven.
    pub(super) is_presumed: bool,
}

/// One member's calls on a channel, in program order.
#[derive(Clone)]
pub(super) struct MemberCalls<'a> {
    /// The index of its rank among the captures.
    pub(super) capture: usize,
    /// Which of that rank's devices it is.
    pub(super) device: u32,
    /// Its position in the group.
    pub(super) position: Option<u32>,
    pub(super) calls: Vec<&'a CommCall>,
}

/// One call of each member, taken to be the same operation.
pub(super) type MatchedCall<'a> = Vec<(&'a MemberCalls<'a>, &'a CommCall)>;

/// What equal numbers on the calls of a [`Channel`] mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Numbering {
    /// They are the same call.
    Shared,
    /// They are the same call only if the ranks began recording together.
    SinceRecordingBegan,
    /// They mean nothing, or some call has no number.
    None,
}

impl<'a> Channel<'a> {
    pub(super) fn new(group: &Arc<Group>, members: Vec<MemberCalls<'a>>) -> Self {
        Self {
            title: group.name.clone(),
            group: Arc::clone(group),
            members,
            began_apart: false,
            is_presumed: false,
        }
    }

    /// Whether its calls are those of a communication library, each of which the user is told of
    /// if it gets no link.
    pub(super) fn is_of_a_library(&self) -> bool {
        matches!(self.group.runner, Runner::Stream | Runner::HostThreads)
    }

    /// Every call, with the index of its capture.
    pub(super) fn calls(&self) -> impl Iterator<Item = (usize, &'a CommCall)> {
        self.members.iter().flat_map(|it| it.calls.iter().map(|&call| (it.capture, call)))
    }

    pub(super) fn numbering(&self) -> Numbering {
        let firsts = self.members.iter().filter_map(|it| it.calls.first()?.turn.number());
        let seeds_differ = firsts.minmax().into_option().is_some_and(|(a, b)| b - a > MAX_LEAD);
        let mut each = self.calls().map(|(_, call)| match call.turn {
            SequenceKey::Inferred(_) if seeds_differ => Numbering::None,
            SequenceKey::Recorded(_) | SequenceKey::Inferred(_) => Numbering::Shared,
            SequenceKey::SinceRecordingBegan(_) => Numbering::SinceRecordingBegan,
            SequenceKey::InOrder | SequenceKey::OwnCount(_) => Numbering::None,
        });
        each.all_equal_value().unwrap_or(Numbering::None)
    }
}

/// Each member's n-th call with the others' n-th, as far as all have calls.
pub(super) fn in_order<'a>(
    members: &'a [MemberCalls<'a>],
) -> impl Iterator<Item = MatchedCall<'a>> {
    let count = members.iter().map(|member| member.calls.len()).min().unwrap_or(0);
    (0..count).map(|nth| members.iter().map(|member| (member, member.calls[nth])).collect())
}

/// Whether the calls that were matched can be one operation.
pub(super) fn agrees(matched: &MatchedCall<'_>) -> bool {
    can_be_one(matched.iter().map(|&(_, call)| call))
}

/// Whether `calls` can be one operation.
pub(super) fn can_be_one<'a>(calls: impl Iterator<Item = &'a CommCall> + Clone) -> bool {
    calls.clone().map(|call| call.operation.map(Operation::name)).all_equal()
        && calls.clone().filter_map(common_size).all_equal()
        && calls.filter_map(|call| call.root).all_equal()
}

/// The size of `call`, if its operation needs all members to pass the same.
pub(super) fn common_size(call: &CommCall) -> Option<u64> {
    use Operation::{AllReduce, Broadcast, Receive, Reduce, Send};
    let has_one = matches!(call.operation, Some(AllReduce | Broadcast | Reduce | Send | Receive));
    call.elements.filter(|_| has_one)
}
