//! Sorting the ranks' calls into channels.

use std::collections::BTreeMap;

use swimlane_model::Members;

use super::call::{Call, Group, Library, Peer, RankCalls};
use super::routes::Routes;
use super::sides::Side;

/// Calls that are matched with each other and with no others.
pub(super) struct Channel<'a> {
    pub(super) title: String,
    pub(super) members: Members,
    pub(super) on_device: bool,
    /// Whether the trace names no group, so that the whole job is taken for one.
    pub(super) assumes_one_group: bool,
    pub(super) numbering: Numbering,
    pub(super) sides: Vec<Side<'a>>,
}

/// What equal numbers on the calls of a [`Channel`] mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Numbering {
    /// The same call.
    OfGroup,
    /// The same call only if the ranks began together: HCCL counts from the start of a recording.
    OfRecording,
    /// Nothing, or some call has none.
    None,
}

pub(super) fn of_collectives(ranks: &[RankCalls]) -> Vec<Channel<'_>> {
    let mut groups: BTreeMap<&Group, Vec<Side<'_>>> = BTreeMap::new();
    for (at, rank) in ranks.iter().enumerate() {
        for (group, calls) in &rank.collectives {
            let side = Side { at, place: group.place(rank.rank), calls: calls.iter().collect() };
            groups.entry(group).or_default().push(side);
        }
    }
    let channels = groups.into_iter().map(|(group, sides)| {
        let seen = || sides.iter().map(|side| ranks[side.at].rank).collect();
        let numbered = sides.iter().flat_map(|side| &side.calls).all(|call| call.number.is_some());
        Channel {
            title: group.title(),
            members: Members::Ranks(group.ranks.clone().unwrap_or_else(seen)),
            on_device: group.library != Library::Gloo,
            assumes_one_group: group.name.is_none(),
            numbering: match group.library {
                _ if !numbered => Numbering::None,
                Library::Hccl => Numbering::OfRecording,
                Library::Nccl | Library::Gloo => Numbering::OfGroup,
            },
            sides,
        }
    });
    channels.collect()
}

/// The channels of sends, and how many sends and receives have no known other end.
pub(super) fn of_transfers<'a>(ranks: &'a [RankCalls]) -> (Vec<Channel<'a>>, usize) {
    let routes = Routes::new(ranks);
    let side = |at, calls: &'a [Call]| Side { at, place: None, calls: calls.iter().collect() };
    let (mut channels, mut loose) = (Vec::new(), 0);
    for (at, rank) in ranks.iter().enumerate() {
        for (route, calls) in &rank.transfers {
            let Some((other, back)) = routes.partner(at, route) else {
                loose += calls.len();
                continue;
            };
            if route.sends {
                let (from, to) = (rank.rank, ranks[other].rank);
                channels.push(Channel {
                    title: format!("sends from rank {from} to rank {to} ({})", route.label),
                    members: Members::Ranks([from.min(to), from.max(to)].into()),
                    on_device: matches!(route.peer, Peer::Rank(_)),
                    assumes_one_group: false,
                    // A send's and a receive's own numbers need not agree.
                    numbering: Numbering::None,
                    sides: vec![side(at, calls), side(other, &ranks[other].transfers[&back])],
                });
            }
        }
    }
    (channels, loose)
}
