//! A limit on one point limits its whole clock, so only a few limits need to be kept for each.
//!
//! For example, with a drift of 1%, "reading 0 is at 50 at the latest" implies "reading 100 is at
//! 151 at the latest". A limit of 160 on reading 100 adds nothing and is dropped. One of 150 is
//! kept.

use std::ops::Range;

use crate::fixed::{Drift, FixedNs};
use crate::side::Side;

/// A [signed](Side::signed) limit on one instant of a clock, which limits all its other instants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PointLimit {
    pub(crate) at: FixedNs,
    pub(crate) limit: FixedNs,
}

impl PointLimit {
    #[inline]
    pub(crate) fn limit_at(self, side: Side, drift: Drift, at: FixedNs) -> FixedNs {
        self.limit + side.step(drift, self.at, at)
    }

    /// Whether `other` follows from this limit, and so adds nothing.
    #[inline]
    pub(super) fn implies(self, side: Side, drift: Drift, other: Self) -> bool {
        self.limit_at(side, drift, other.at) <= other.limit
    }
}

/// The limit that a hub puts on one of its points, with where it came from.
#[derive(Clone, Copy)]
pub(super) struct SourcedLimit {
    pub(super) point_limit: PointLimit,
    pub(super) point: usize,
    pub(super) hub: usize,
    /// Whether it has yet to be passed on to other hubs.
    pub(super) is_fresh: bool,
}

/// Adds the next entry along a clock, and keeps only those that no other implies. At any instant
/// the tightest is then one of the two next to it.
#[inline]
pub(super) fn push(entries: &mut Vec<SourcedLimit>, side: Side, drift: Drift, entry: SourcedLimit) {
    let implies = |a: PointLimit, b| a.implies(side, drift, b);
    if !entries.last().is_some_and(|last| implies(last.point_limit, entry.point_limit)) {
        while entries.pop_if(|last| implies(entry.point_limit, last.point_limit)).is_some() {}
        entries.push(entry);
    }
}

/// Each of a clock's `entries`, with those of its `points` at which it may be the tightest.
pub(super) fn reaches(
    entries: &[SourcedLimit],
    points: Range<usize>,
) -> impl Iterator<Item = (&SourcedLimit, Range<usize>)> {
    entries.iter().enumerate().map(move |(index, entry)| {
        let start = entries[..index].last().map_or(points.start, |before| before.point + 1);
        (entry, start..entries.get(index + 1).map_or(points.end, |after| after.point))
    })
}
