//! The overlap of the members' recordings: the part of each one's calls that all of them have.

use std::collections::BTreeSet;

use itertools::Itertools;
use swimlane_model::{CommCall, Operation};

use crate::matching::channel::{MemberCalls, agrees, in_order};

/// Whether all members leave the call at about the same time.
pub(super) fn is_barrier(call: &CommCall) -> bool {
    call.operation.is_some_and(Operation::is_barrier)
}

/// Whether the members can have made the same calls, one by one.
pub(super) fn correspond(members: &[MemberCalls<'_>]) -> bool {
    members.first().is_some_and(|first| !first.calls.is_empty())
        && members.iter().map(|member| member.calls.len()).all_equal()
        && in_order(members).all(|matched| agrees(&matched))
}

/// The calls whose numbers all members have.
pub(super) fn with_shared_numbers<'a>(members: &[MemberCalls<'a>]) -> Vec<MemberCalls<'a>> {
    let numbers = |member: &MemberCalls<'_>| {
        BTreeSet::from_iter(member.calls.iter().map(|call| call.turn.number()))
    };
    let holders = members.iter().flat_map(numbers).counts();
    let mut overlap = members.to_vec();
    for member in &mut overlap {
        member.calls.retain(|call| holders.get(&call.turn.number()) == Some(&members.len()));
    }
    overlap
}

/// The calls that all members have, if the first member's call n is each one's call n + its shift.
pub(super) fn shifted<'a>(
    members: &[MemberCalls<'a>],
    shifts: &[isize],
) -> Option<Vec<MemberCalls<'a>>> {
    let least = shifts.iter().min()?;
    let starts = || members.iter().zip(shifts.iter().map(|shift| shift.abs_diff(*least)));
    let length = starts().map(|(member, start)| member.calls.len().saturating_sub(start)).min()?;
    let overlap = starts().map(|(member, start)| {
        Some(MemberCalls { calls: member.calls.get(start..start + length)?.to_vec(), ..*member })
    });
    overlap.collect::<Option<Vec<_>>>().filter(|overlap| correspond(overlap))
}

/// All the calls of those `members` that have some in `overlap`.
pub(super) fn wholes<'a>(
    members: &[MemberCalls<'a>],
    overlap: &[MemberCalls<'_>],
) -> Vec<MemberCalls<'a>> {
    let mut kept = overlap.iter().map(|member| (member.capture, member.device)).peekable();
    members
        .iter()
        .filter(|member| kept.next_if_eq(&(member.capture, member.device)).is_some())
        .cloned()
        .collect()
}

/// How many of the calls of `whole` come before those of `overlap`.
pub(super) fn start(whole: &MemberCalls<'_>, overlap: &MemberCalls<'_>) -> isize {
    let is_first =
        |call: &CommCall| overlap.calls.first().is_some_and(|&first| std::ptr::eq(first, call));
    whole.calls.iter().take_while(|call| !is_first(call)).fold(0, |count, _| count + 1)
}

/// Whether two overlaps of a channel pair its calls alike, as far as both go.
pub(super) fn start_alike(a: &[MemberCalls<'_>], b: &[MemberCalls<'_>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).map(|(a, b)| start(a, b)).all_equal()
}
