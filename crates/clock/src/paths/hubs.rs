//! The limit on each hub during a search, and the path that gave it.

use super::limit::SourcedLimit;
use crate::fixed::{FixedNs, UNBOUNDED};

/// A part of a path that stays on one clock, and the hub that it leads to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leg {
    pub(crate) clock: usize,
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) hub: usize,
}

/// A cycle of negative length: each leg leaves from the hub of the one after it.
pub(crate) type Cycle = Vec<Leg>;

/// The leg that gave a hub its limit, and the hub before that.
type Parent = (Leg, usize);

pub(super) struct HubLimits {
    pub(super) limits: Vec<FixedNs>,
    /// `None` for a limit that the search began with.
    parents: Vec<Option<Parent>>,
    /// When each limit last fell, on a counter that [`Self::next_stamp`] advances.
    fell_at: Vec<u64>,
    now: u64,
    /// The hubs whose limits fell since the stamp `listed_since`.
    fallen: Vec<usize>,
    listed_since: u64,
}

impl HubLimits {
    /// The stamp that stands for the beginning of the search.
    pub(super) const FIRST_STAMP: u64 = 1;

    pub(super) fn new(count: usize) -> Self {
        Self {
            limits: vec![UNBOUNDED; count],
            parents: vec![None; count],
            fell_at: vec![0; count],
            now: Self::FIRST_STAMP,
            fallen: Vec::new(),
            listed_since: Self::FIRST_STAMP,
        }
    }

    #[inline]
    pub(super) fn seed(&mut self, hub: usize, limit: FixedNs) {
        if limit < self.limits[hub] {
            self.lower(hub, limit, None);
        }
    }

    /// Offers `hub` the `limit` that `entry` puts on its point `to` of `clock`.
    #[inline]
    pub(super) fn offer(
        &mut self,
        hub: usize,
        limit: FixedNs,
        clock: usize,
        entry: &SourcedLimit,
        to: usize,
    ) {
        if limit < self.limits[hub] {
            self.lower(hub, limit, Some((Leg { clock, from: entry.point, to, hub }, entry.hub)));
        }
    }

    #[inline]
    fn lower(&mut self, hub: usize, limit: FixedNs, parent: Option<Parent>) {
        if !self.fell_since(hub, self.listed_since) {
            self.fallen.push(hub);
        }
        (self.limits[hub], self.parents[hub], self.fell_at[hub]) = (limit, parent, self.now);
    }

    /// A stamp that is later than every change so far.
    pub(super) fn next_stamp(&mut self) -> u64 {
        self.now += 1;
        self.now
    }

    #[inline]
    pub(super) fn fell_since(&self, hub: usize, stamp: u64) -> bool {
        self.fell_at[hub] >= stamp
    }

    /// The hubs whose limits fell since the last call.
    pub(super) fn take_fallen(&mut self) -> Vec<usize> {
        self.listed_since = self.next_stamp();
        std::mem::take(&mut self.fallen)
    }

    /// Any cycle among the hubs' parents has negative length.
    pub(super) fn shortest_cycle(&self) -> Option<Cycle> {
        let parent = |hub: usize| self.parents[hub];
        let mut first_seen_from = vec![None; self.parents.len()];
        let cycle_above = |start: usize| {
            let mut hub = start;
            while first_seen_from[hub].is_none() {
                first_seen_from[hub] = Some(start);
                hub = parent(hub)?.1;
            }
            (first_seen_from[hub] == Some(start)).then(|| {
                let before = |&(_, before): &Parent| parent(before).filter(|_| before != hub);
                std::iter::successors(parent(hub), before).map(|(leg, _)| leg).collect::<Cycle>()
            })
        };
        (0..self.parents.len()).filter_map(cycle_above).min_by_key(Vec::len)
    }
}
