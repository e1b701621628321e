//! Working out whom each call communicates with, and sorting the calls into channels.

mod offset_range;
mod thread_work;
mod transfers;
mod worker_threads;

use std::collections::BTreeMap;
use std::sync::Arc;

use swimlane_model::{Capture, CommCall, Group, Peers};

use super::channel::{Channel, MemberCalls};
use super::unlinked::{Cause, Unlinked};

/// The channels of all groups and then of all transfers. Calls in none are added to `unlinked`.
pub(super) fn channels<'a>(ranks: &'a [Capture], unlinked: &mut Unlinked) -> Vec<Channel<'a>> {
    let transfers = transfers::channels(ranks, unlinked);
    let owners = worker_threads::owners(ranks, &transfers);
    let mut groups = BTreeMap::<&Arc<Group>, Vec<MemberCalls<'_>>>::new();
    for (at, capture) in ranks.iter().enumerate() {
        let rank = capture.rank.unwrap_or_default().number;
        let mut own = BTreeMap::<_, Vec<&CommCall>>::new();
        for call in &capture.calls {
            let (group, device, position) = match &call.peers {
                Peers::Group(group) => (group, 0, None),
                Peers::Devices { group, device, position } => (group, *device, *position),
                Peers::OfWorkerThread { thread, .. } => match owners.by_thread[at][*thread] {
                    Some(group) => (group, 0, None),
                    None => {
                        unlinked.add(Cause::UnknownThreadGroup, at, call);
                        continue;
                    }
                },
                Peers::Rank(..) | Peers::Position { .. } => continue,
                Peers::Unknown => {
                    if let Some(why) = call.unlinkable {
                        unlinked.add(Cause::Stated(why), at, call);
                    }
                    continue;
                }
            };
            own.entry((group, device, position)).or_default().push(call);
        }
        for ((group, device, position), calls) in own {
            let position = position.or_else(|| group.position(rank));
            let member = MemberCalls { capture: at, device, position, calls };
            groups.entry(group).or_default().push(member);
        }
    }
    let of_groups = groups.into_iter().map(|(group, mut members)| {
        members.sort_by_key(|member| (member.capture, member.device, member.position));
        Channel { is_presumed: owners.presumed.contains(group), ..Channel::new(group, members) }
    });
    of_groups.chain(transfers).collect()
}
