//! By how much one rank's clock can be ahead of another's, if some calls of theirs are the same.

use std::collections::BTreeMap;

use swimlane_model::Capture;

use crate::matching::channel::{Channel, in_order};

/// The least and the most nanoseconds by which the later rank's clock can be ahead.
#[derive(Clone, Copy, Debug)]
pub(super) struct OffsetRange {
    pub(super) least: i64,
    pub(super) most: i64,
}

impl OffsetRange {
    pub(super) const ANY: Self = Self { least: i64::MIN, most: i64::MAX };
    pub(super) const ZERO: Self = Self { least: 0, most: 0 };

    /// The offsets that both ranges allow.
    pub(super) fn and(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.min(other.most) }
    }

    /// Whether some offset is left, if the ends may be `slack` further apart.
    pub(super) fn is_possible(self, slack: i64) -> bool {
        self.least <= self.most.saturating_add(slack)
    }

    /// Whether it is limited on both sides.
    pub(super) fn is_bounded(self) -> bool {
        self.least > i64::MIN && self.most < i64::MAX
    }
}

/// What `transfers` show of each pair of captures, the earlier first: no receive ends before its
/// send has started.
pub(super) fn of_transfers(
    transfers: &[Channel<'_>],
    ranks: &[Capture],
) -> BTreeMap<(usize, usize), OffsetRange> {
    let mut ranges = BTreeMap::new();
    for channel in transfers {
        let [from, to] = &channel.members[..] else { continue };
        let latencies = in_order(&channel.members).filter_map(|ends| {
            let sent = ranks[from.capture].tasks[ends[0].1.sends?].span?.start;
            Some(ranks[to.capture].tasks[ends[1].1.waits?].span?.end - sent)
        });
        let Some(least) = latencies.min().filter(|_| from.calls.len() == to.calls.len()) else {
            continue;
        };
        let (pair, range) = if from.capture < to.capture {
            ((from.capture, to.capture), OffsetRange { most: least, ..OffsetRange::ANY })
        } else {
            let least = least.saturating_neg();
            ((to.capture, from.capture), OffsetRange { least, ..OffsetRange::ANY })
        };
        let known = ranges.entry(pair).or_insert(OffsetRange::ANY);
        *known = known.and(range);
    }
    ranges
}
