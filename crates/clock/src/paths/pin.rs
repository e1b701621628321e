//! A clock's limits, told by the few that do not follow from another.

use std::ops::Range;

use super::Side;
use crate::fine::{Drift, Fine};

/// A [signed](Side::signed) limit on one instant of a clock, which limits all its other instants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pin {
    pub(crate) at: Fine,
    pub(crate) limit: Fine,
}

impl Pin {
    #[inline]
    pub(crate) fn limit_at(self, side: Side, drift: Drift, at: Fine) -> Fine {
        self.limit + side.step(drift, self.at, at)
    }

    /// Whether `other` is nowhere tighter.
    #[inline]
    pub(super) fn implies(self, side: Side, drift: Drift, other: Self) -> bool {
        self.limit_at(side, drift, other.at) <= other.limit
    }
}

/// The pin that a hub puts on one of its points.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) pin: Pin,
    pub(super) point: usize,
    pub(super) hub: usize,
    /// Whether it has yet to be passed on to other hubs.
    pub(super) is_fresh: bool,
}

/// Adds the next entry along a clock, and keeps only those that no other implies. At any instant
/// the tightest is then one of the two next to it.
#[inline]
pub(super) fn push(entries: &mut Vec<Entry>, side: Side, drift: Drift, entry: Entry) {
    if !entries.last().is_some_and(|last| last.pin.implies(side, drift, entry.pin)) {
        while entries.pop_if(|last| entry.pin.implies(side, drift, last.pin)).is_some() {}
        entries.push(entry);
    }
}

/// Each of a clock's `entries`, with those of its `points` at which it may be the tightest.
pub(super) fn reaches(
    entries: &[Entry],
    points: Range<usize>,
) -> impl Iterator<Item = (&Entry, Range<usize>)> {
    entries.iter().enumerate().map(move |(index, entry)| {
        let start = entries[..index].last().map_or(points.start, |before| before.point + 1);
        (entry, start..entries.get(index + 1).map_or(points.end, |after| after.point))
    })
}
