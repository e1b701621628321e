//! Matching calls by the numbers that the library gave them.
//!
//! Calls with equal numbers are the same call, wherever each rank began to record. Several calls
//! may share a number, as the tensors of one coalesced call or the turns of a loop in one run do.
//! They are then matched in order, provided that every member has equally many.
//!
//! For example, rank 0 has the numbers 7, 8, 8, 9 and rank 1 has 8, 8, 9, 10. That gives three
//! matched calls, two for 8 and one for 9. Calls 7 and 10 are left over.

use std::collections::BTreeMap;

use super::channel::{MatchedCall, MemberCalls};

/// The calls that every member has, in the first member's order.
pub(super) fn matched_calls<'a>(members: &'a [MemberCalls<'a>]) -> Vec<MatchedCall<'a>> {
    let mut by_number = BTreeMap::<_, MatchedCall<'_>>::new();
    for member in members {
        // A call with no task may only be an item of a batch, which has the batch's number.
        for &call in member.calls.iter().filter(|call| call.sends.or(call.waits).is_some()) {
            by_number.entry(call.turn.number()).or_default().push((member, call));
        }
    }
    let mut matched = Vec::<MatchedCall<'_>>::new();
    for calls in by_number.values() {
        let by_member = Vec::from_iter(calls.chunk_by(|a, b| std::ptr::eq(a.0, b.0)));
        let count = by_member[0].len();
        // A member that lacks the call may have come last, and another would then be blamed.
        if by_member.len() == members.len() && by_member.iter().all(|own| own.len() == count) {
            matched.extend((0..count).map(|nth| by_member.iter().map(|own| own[nth]).collect()));
        }
    }
    // Run ids wrap round, so the numbers need not ascend with time.
    matched.sort_by_key(|calls| calls[0].1.sends);
    matched
}
