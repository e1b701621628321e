//! What some of a rank's worker threads ran, and whether another rank's can have run it with them.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_clock::{Ticks, lower_median};
use swimlane_model::{Capture, CommCall, Operation, Peers, WaitEnd};

use super::offset_range::OffsetRange;
use crate::matching::DRIFT_DIVISOR;
use crate::matching::channel::common_size;
use crate::matching::roles::lacks_shares;

/// Times are plainly steadier than others if they scatter this many times less.
pub(super) const STEADIER: i64 = 2;

/// The calls of the threads that one group is supposed to own.
#[derive(Default)]
pub(super) struct ThreadWork {
    /// How often each operation ran, with its size where all members must pass the same.
    tally: BTreeMap<(Option<Operation>, Option<u64>), usize>,
    /// The sizes that the calls show their group to have.
    group_sizes: BTreeSet<u64>,
    /// The starts and the ends of the barriers, each in time order. The n-th end on one member
    /// follows the n-th start on any other, even if two threads ran calls out of order.
    starts: Vec<Ticks>,
    ends: Vec<Ticks>,
    imprecision: i64,
}

impl ThreadWork {
    pub(super) fn new<'a>(calls: impl Iterator<Item = &'a CommCall>, capture: &Capture) -> Self {
        let mut work = Self { imprecision: capture.clock.imprecision, ..Self::default() };
        for call in calls {
            *work.tally.entry((call.operation, common_size(call))).or_default() += 1;
            if let Peers::OfWorkerThread { group_size, .. } = call.peers {
                work.group_sizes.extend(group_size);
            }
            let is_barrier = call.role(None).is_some() && !lacks_shares(call);
            let task = call.waits.filter(|_| is_barrier && call.unlinkable.is_none());
            if let Some(span) = task.and_then(|task| capture.tasks[task].span) {
                work.starts.push(span.start);
                work.ends.extend((call.wait_end != WaitEnd::Unrecorded).then_some(span.end));
            }
        }
        work.starts.sort_unstable();
        work.ends.sort_unstable();
        work
    }

    pub(super) fn calls(&self) -> usize {
        self.tally.values().sum()
    }

    /// Whether a group of `size` can have made these calls.
    pub(super) fn suits_size(&self, size: u32) -> bool {
        self.group_sizes.iter().all(|&shown| shown == u64::from(size))
    }

    /// Whether `later`, of a later rank, can be the same calls under one of the `offsets`.
    pub(super) fn fits(&self, later: &Self, offsets: OffsetRange) -> bool {
        if self.tally != later.tally {
            return false;
        }
        let Some((&first, &last)) = self.starts.first().zip(self.ends.last()) else { return true };
        let by_barriers = OffsetRange {
            least: differences(&later.starts, &self.ends).max().unwrap_or(i64::MIN),
            most: differences(&later.ends, &self.starts).min().unwrap_or(i64::MAX),
        };
        let slack = 2 * (self.imprecision + later.imprecision) + (last - first) / DRIFT_DIVISOR;
        self.starts.len() != later.starts.len() || by_barriers.and(offsets).is_possible(slack)
    }

    /// Whether the two come to their barriers apart and leave them together.
    pub(super) fn leaves_with(&self, other: &Self) -> bool {
        self.end_scatter(other) < scatter(&self.starts, &other.starts) / STEADIER
    }

    /// How unevenly the two leave their barriers, whatever the offset between their clocks.
    pub(super) fn end_scatter(&self, other: &Self) -> i64 {
        scatter(&self.ends, &other.ends)
    }
}

/// The sum of the distances of the differences from their median.
fn scatter(a: &[Ticks], b: &[Ticks]) -> i64 {
    let middle = lower_median(differences(a, b)).unwrap_or(0);
    let distances = differences(a, b).map(|it| it.saturating_sub(middle).saturating_abs());
    distances.fold(0, i64::saturating_add)
}

fn differences<'a>(a: &'a [Ticks], b: &'a [Ticks]) -> impl Iterator<Item = i64> + 'a {
    a.iter().zip(b).map(|(&a, &b)| a - b)
}
