//! Who needs whom in one call that is matched on all members.
//!
//! Most calls make one link, in which each member sends, waits or does both. An all-to-all with
//! empty shares is no barrier, since a member waits only for those that give it something. It makes
//! one link for each set of members that somebody hears from.
//!
//! For example, ranks 0 and 2 send only to ranks 1 and 3, and get as much back. In one link 1 and 3
//! wait for 0 and 2, and in another 0 and 2 wait for 1 and 3. Nothing makes 0 wait for 2.

use std::collections::BTreeMap;

use swimlane_model::{CommCall, Operation, Role, Shares, WaitEnd};

use super::channel::MatchedCall;
use super::unlinked::Cause;
use crate::Basis;

/// Each member's role in one link, in the order of the [`MatchedCall`].
pub(super) type Roles = Vec<Role>;

/// The links that `calls` make, or why they make none. What holds back one member holds back all.
pub(super) fn of(calls: &MatchedCall<'_>, basis: Basis) -> Result<Vec<Roles>, Cause> {
    let each = || calls.iter().map(|&(_, call)| call);
    // An empty call guarantees nothing, so nothing is lost with it.
    if each().all(CommCall::is_empty) && !each().any(CommCall::is_sparse) {
        return Ok(Vec::new());
    }
    if let Some(why) = each().filter(|call| !call.is_empty()).find_map(|call| call.unlinkable) {
        return Err(Cause::Stated(why));
    }
    if each().all(|call| call.wait_end == WaitEnd::Unrecorded) {
        return Err(Cause::Unfinished);
    }
    if each().any(CommCall::is_sparse) {
        return of_sparse_all_to_all(calls).ok_or(Cause::UnknownShares);
    }
    if each().any(CommCall::is_empty) {
        return Err(Cause::EmptyShare);
    }
    // A recorded link is a fact, so it may not rest on the guess that no share is empty.
    if basis == Basis::Recorded && each().any(lacks_shares) {
        return Err(Cause::UnknownShares);
    }
    let root = each().find_map(|call| call.root);
    let roles = calls.iter().map(|(member, call)| call.role_under(root, member.position));
    Ok(vec![roles.collect::<Option<_>>().ok_or(Cause::UnknownRoot)?])
}

/// Whether `call` is an all-to-all that does not say whom it sends to.
pub(super) fn lacks_shares(call: &CommCall) -> bool {
    call.operation == Some(Operation::AllToAll) && call.shares == Shares::Unknown
}

fn of_sparse_all_to_all(calls: &MatchedCall<'_>) -> Option<Vec<Roles>> {
    let mut by_senders = BTreeMap::<Vec<bool>, Roles>::new();
    for (nth, (receiver, _)) in calls.iter().enumerate() {
        let senders = calls.iter().map(|(_, call)| sends_to(call, receiver.position?));
        let only_send = |senders: &Vec<bool>| {
            senders.iter().map(|&sends| Role { sends, waits: false }).collect()
        };
        let roles = by_senders.entry(senders.collect::<Option<_>>()?).or_insert_with_key(only_send);
        roles[nth].waits = true;
    }
    Some(by_senders.into_values().collect())
}

/// Whether the caller gives anything to the member at `position`, if that is recorded.
fn sends_to(call: &CommCall, position: u32) -> Option<bool> {
    match &call.shares {
        Shares::Even => Some(!call.is_empty()),
        Shares::Sent(list) | Shares::Sparse(Some(list)) => Some(*list.get(position as usize)? > 0),
        Shares::Unknown | Shares::Sparse(None) => None,
    }
}
