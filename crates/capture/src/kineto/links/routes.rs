//! Which rank is at the other end of a send or a receive.

use std::collections::{BTreeMap, BTreeSet};

use super::call::{Peer, RankCalls, Route};

/// The routes of all ranks.
pub(super) struct Routes<'a> {
    ranks: &'a [RankCalls],
    /// Where each rank is among them.
    index: BTreeMap<u32, usize>,
}

impl<'a> Routes<'a> {
    pub(super) fn new(ranks: &'a [RankCalls]) -> Self {
        Self { ranks, index: ranks.iter().enumerate().map(|(at, it)| (it.rank, at)).collect() }
    }

    /// The capture and the route that `route` of capture `at` leads to, if neither end has a choice.
    pub(super) fn partner(&self, at: usize, route: &Route) -> Option<(usize, Route)> {
        let (other, back) = self.only_end(at, route)?;
        let (own, there) = self.only_end(other, &back)?;
        (own == at && there == *route).then_some((other, back))
    }

    fn only_end(&self, at: usize, route: &Route) -> Option<(usize, Route)> {
        let own = &self.ranks[at];
        // Each as (the peer's rank, how the peer would name this rank).
        let readings: BTreeSet<_> = match route.peer {
            Peer::Rank(peer) => [(peer, Peer::Rank(own.rank))].into(),
            Peer::Place(place) => (own.gloo_groups.iter())
                .filter_map(|group| {
                    Some((group.member(place)?, Peer::Place(group.place(own.rank)?)))
                })
                .collect(),
        };
        let mut possible = readings.into_iter().filter_map(|(rank, peer)| {
            let back = Route { sends: !route.sends, label: route.label.clone(), peer };
            // A rank that was not captured cannot be ruled out.
            let other = self.index.get(&rank).copied();
            let answers = other.is_none_or(|other| self.ranks[other].transfers.contains_key(&back));
            (rank != own.rank && answers).then_some((other, back))
        });
        let (other, back) = possible.next().filter(|_| possible.next().is_none())?;
        Some((other?, back))
    }
}
