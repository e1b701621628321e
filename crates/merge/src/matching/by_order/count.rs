//! Pairing calls by their numbers or their order, with no notice of their times.

use std::ops::RangeInclusive;

use itertools::Itertools;
use swimlane_model::Capture;

use super::choose::Support;
use super::overlap::with_shared_numbers;
use crate::matching::channel::{Channel, MemberCalls, Numbering};
use crate::matching::steps::{made_in, shared_steps, step_numbers};

/// How a channel's calls are paired.
pub(in crate::matching) struct Pairing<'a> {
    pub(in crate::matching) method: Method,
    /// The calls that are paired, each member's n-th with the others' n-th.
    pub(in crate::matching) overlap: Vec<MemberCalls<'a>>,
    pub(super) support: Support,
}

/// What a [`Pairing`] rests on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::matching) enum Method {
    /// Numbers that are known to mean the same call.
    Number,
    /// Counting from the start of the recording, or of the steps that all ranks recorded.
    Order,
    /// The times, which show that some ranks began at a later call.
    Time,
    /// Counting cannot be relied on, and the times show nothing.
    None,
}

impl Pairing<'_> {
    /// Whether the calls may as well be paired in another way.
    pub(in crate::matching) fn is_contested(&self) -> bool {
        self.support == Support::Contested
    }
}

/// Makes each channel's first pairing, which the times may then overturn.
pub(super) struct Counter<'r> {
    ranks: &'r [Capture],
    /// Whether every rank has step numbers.
    pub(super) has_steps: bool,
    shared_steps: Option<RangeInclusive<u64>>,
}

impl<'r> Counter<'r> {
    pub(super) fn new(ranks: &'r [Capture]) -> Self {
        let has_steps = ranks.iter().all(|rank| !rank.steps.is_empty());
        Self { ranks, has_steps, shared_steps: shared_steps(ranks) }
    }

    pub(super) fn count<'a>(&self, channel: &Channel<'a>) -> Pairing<'a> {
        let by_order = || self.in_steps(&channel.members, self.shared_steps.as_ref());
        let (method, overlap) = match channel.numbering() {
            Numbering::Shared => (Method::Number, channel.members.clone()),
            _ if channel.began_apart => (Method::None, Vec::new()),
            Numbering::SinceRecordingBegan if channel.members.len() == 1 => {
                (Method::Number, channel.members.clone())
            }
            // These numbers say no more than the order does, unless a record was dropped.
            Numbering::SinceRecordingBegan if self.shared_steps.is_none() => {
                (Method::Order, by_own_numbers(&channel.members).unwrap_or_else(by_order))
            }
            Numbering::SinceRecordingBegan | Numbering::None => (Method::Order, by_order()),
        };
        Pairing { method, overlap, support: Support::Presumed }
    }

    /// Whether `overlap` pairs equal numbers, which the same steps on all ranks make a recorded fact.
    pub(super) fn has_recorded_numbers(
        &self,
        channel: &Channel<'_>,
        overlap: &[MemberCalls<'_>],
    ) -> bool {
        let numbers = |member: &MemberCalls<'_>| {
            Vec::from_iter(member.calls.iter().map(|call| call.turn.number()))
        };
        channel.numbering() == Numbering::SinceRecordingBegan
            && self.has_steps
            && self.shared_steps.is_none()
            && overlap.iter().map(numbers).all_equal()
    }

    /// Whether a channel's recorded numbers show that counting its calls would have gone wrong.
    pub(super) fn starts_at_different_numbers(&self, channel: &Channel<'_>) -> bool {
        let own_steps = || step_numbers(self.ranks.first()?).filter(|_| self.has_steps);
        let steps = self.shared_steps.clone().or_else(own_steps);
        let counted = self.in_steps(&channel.members, steps.as_ref());
        let firsts = counted.iter().filter_map(|member| member.calls.first());
        !firsts.map(|call| call.turn.number()).all_equal()
    }

    fn in_steps<'a>(
        &self,
        members: &[MemberCalls<'a>],
        steps: Option<&RangeInclusive<u64>>,
    ) -> Vec<MemberCalls<'a>> {
        let mut members = members.to_vec();
        if let Some(steps) = steps {
            for member in &mut members {
                let rank = &self.ranks[member.capture];
                member.calls.retain(|call| !steps.is_empty() && made_in(rank, call, steps));
            }
            members.retain(|member| !member.calls.is_empty());
        }
        members
    }
}

/// The calls whose numbers all members have, if most are such. Otherwise the numbers also count calls
/// that only some ranks make, such as sends.
fn by_own_numbers<'a>(members: &[MemberCalls<'a>]) -> Option<Vec<MemberCalls<'a>>> {
    let fewest = |members: &[MemberCalls<'_>]| {
        members.iter().map(|member| member.calls.len()).min().unwrap_or(0)
    };
    Some(with_shared_numbers(members)).filter(|overlap| 2 * fewest(overlap) > fewest(members))
}
