//! Which rank is at the other end of a send or a receive.
//!
//! NCCL records the peer's rank. gloo records only its position in a group, and not which group.
//! Each of the caller's groups then gives one reading, and a reading is possible if that rank made
//! the opposite calls. Two ends are joined only if each is the other's one possible reading.
//!
//! For example, rank 0 is in the groups `[0, 1]` and `[0, 2]` and sends to position 1, so to rank 1
//! or 2. Rank 2 receives from position 0 and rank 1 receives nothing, so the peer is rank 2.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use swimlane_model::{Capture, CommCall, Group, Operation, Peers};

use crate::matching::channel::{Channel, MemberCalls};
use crate::matching::unlinked::{Cause, Unlinked};

/// What a rank's sends, or its receives, have in common when they are matched in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Route<'a> {
    sends: bool,
    peer: Peer<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Peer<'a> {
    Rank(&'a Arc<Group>, u32),
    Position { tag: u32, position: u32 },
}

/// The other end of a route.
struct OtherEnd<'a> {
    capture: usize,
    route: Route<'a>,
    group: &'a Arc<Group>,
}

struct Routes<'a> {
    ranks: &'a [Capture],
    /// Each rank's calls on each of its routes.
    calls: Vec<BTreeMap<Route<'a>, Vec<&'a CommCall>>>,
    capture_of_rank: BTreeMap<u32, usize>,
}

/// One channel for each route of sends. Calls with no known other end are added to `unlinked`.
pub(super) fn channels<'a>(ranks: &'a [Capture], unlinked: &mut Unlinked) -> Vec<Channel<'a>> {
    let routes = Routes {
        ranks,
        calls: ranks.iter().map(calls_by_route).collect(),
        capture_of_rank: ranks.iter().enumerate().map(|(at, it)| (number(it), at)).collect(),
    };
    let member = |capture: usize, route: &Route<'a>| MemberCalls {
        capture,
        device: 0,
        position: None,
        calls: routes.calls[capture][route].clone(),
    };
    let mut channels = Vec::new();
    for (at, own) in routes.calls.iter().enumerate() {
        for (route, calls) in own {
            let leads_back = |other: &OtherEnd<'a>| {
                let back = routes.only_other_end(other.capture, other.route);
                back.is_some_and(|back| back.capture == at && back.route == *route)
            };
            match routes.only_other_end(at, *route).filter(leads_back) {
                None => calls.iter().for_each(|call| unlinked.add(Cause::NoOtherEnd, at, call)),
                Some(other) if route.sends => {
                    let (from, to) = (number(&ranks[at]), number(&ranks[other.capture]));
                    let within = match route.peer {
                        Peer::Rank(group, _) => group.name.clone(),
                        Peer::Position { tag, .. } => format!("{}, tag {tag}", other.group.name),
                    };
                    let members = vec![member(at, route), member(other.capture, &other.route)];
                    channels.push(Channel {
                        title: format!("sends from rank {from} to rank {to} ({within})"),
                        ..Channel::new(other.group, members)
                    });
                }
                Some(_) => {}
            }
        }
    }
    channels
}

fn calls_by_route(capture: &Capture) -> BTreeMap<Route<'_>, Vec<&CommCall>> {
    let mut routes = BTreeMap::<_, Vec<_>>::new();
    for call in &capture.calls {
        let peer = match call.peers {
            Peers::Rank(ref group, rank) => Peer::Rank(group, rank),
            Peers::Position { position, tag } => Peer::Position { tag, position },
            _ => continue,
        };
        let sends = call.operation == Some(Operation::Send);
        routes.entry(Route { sends, peer }).or_default().push(call);
    }
    routes
}

fn number(capture: &Capture) -> u32 {
    capture.rank.unwrap_or_default().number
}

impl<'a> Routes<'a> {
    /// Where `route` of capture `at` leads, if there is just one possible reading of it.
    fn only_other_end(&self, at: usize, route: Route<'a>) -> Option<OtherEnd<'a>> {
        let own = number(&self.ranks[at]);
        // By the peer's rank and what it would call this rank, the group that reads so.
        let readings: BTreeMap<_, _> = match route.peer {
            Peer::Rank(group, rank) => [((rank, Peer::Rank(group, own)), group)].into(),
            Peer::Position { tag, position } => (self.ranks[at].worker_groups.iter())
                .filter_map(|group| {
                    let back = Peer::Position { tag, position: group.position(own)? };
                    Some(((group.rank(position)?, back), group))
                })
                .collect(),
        };
        let possible = readings.into_iter().filter_map(|((rank, peer), group)| {
            let back = Route { sends: !route.sends, peer };
            // A rank that was not captured cannot be ruled out.
            let other = self.capture_of_rank.get(&rank).copied();
            let answers = other.is_none_or(|other| self.calls[other].contains_key(&back));
            (rank != own && answers).then_some((other, back, group))
        });
        let (capture, route, group) = possible.exactly_one().ok()?;
        Some(OtherEnd { capture: capture?, route, group })
    }
}
