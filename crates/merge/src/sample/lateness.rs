//! How late each rank came to its calls, with no common clock.
//!
//! The members of a call leave it together. So if most stayed for 50 ms and one for 8 ms, that one
//! came 42 ms after the others.

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::sketch::{CallKey, Sketch};

pub(super) struct Lateness {
    /// For each rank, the sum of how much later it came than each call's middle member. Time of
    /// which its records are lost counts too.
    pub(super) by_rank: Vec<i64>,
    /// The same less how much earlier it came to other calls.
    pub(super) net: Vec<i64>,
    /// The median of `by_rank`, which is noise.
    usual: i64,
    /// For each call, the stay of the member that came last.
    shortest: FxHashMap<CallKey, i64>,
}

impl Lateness {
    pub(super) fn of(sketches: &[Sketch]) -> Self {
        let stays = sketches.iter().flat_map(|sketch| &sketch.stays).copied();
        let mut stays = stays.into_group_map_with_hasher(FxBuildHasher);
        let middle: FxHashMap<_, _> =
            stays.iter_mut().map(|(&call, stays)| (call, upper_median(stays))).collect();
        let mut in_group = FxHashMap::<_, i64>::default();
        for (call, &stay) in &middle {
            let total = in_group.entry(call.group).or_default();
            *total = total.saturating_add(stay.max(0));
        }
        let late_by = |sketch: &Sketch| {
            let late = sketch.stays.iter().map(|(call, stay)| middle[call].saturating_sub(*stay));
            // A rank that never joined a call was late by all the time that the others stayed.
            let joined = sum(sketch.stays.iter().map(|(call, _)| middle[call]));
            let missed = sum(sketch.groups.iter().map(|group| in_group[group])) - joined;
            sum(late.chain([sketch.lost_ns, missed]))
        };
        let by_rank = Vec::from_iter(sketches.iter().map(late_by));
        let net = sketches.iter().zip(&by_rank).map(|(sketch, late)| {
            late - sum(sketch.stays.iter().map(|(call, stay)| stay.saturating_sub(middle[call])))
        });
        let net = net.collect();
        let shortest = stays.into_iter().filter_map(|(call, it)| Some((call, *it.iter().min()?)));
        Self {
            usual: upper_median(&mut by_rank.clone()),
            by_rank,
            net,
            shortest: shortest.collect(),
        }
    }

    pub(super) fn beyond_usual(&self, rank: usize) -> i64 {
        self.by_rank[rank] - self.usual
    }

    /// How much the ranks that are not kept can have cost. A replay of the others would take the
    /// wait for them for transfer. And one that is as late as a kept rank would undo its mending.
    pub(super) fn left_open(&self, sketches: &[Sketch], is_kept: &[bool]) -> i64 {
        let kept = || sketches.iter().zip(is_kept).filter(|it| *it.1).map(|it| it.0);
        let stays = kept().flat_map(|sketch| &sketch.stays).copied();
        let shortest_kept = stays.into_grouping_map_with_hasher(FxBuildHasher).min();
        let unseen =
            |(call, _): &(CallKey, i64)| shortest_kept[call].saturating_sub(self.shortest[call]);
        let waited = kept().map(|sketch| sum(sketch.stays.iter().map(unseen)));
        let left_out = (0..sketches.len()).filter(|&rank| !is_kept[rank]);
        waited.chain(left_out.map(|rank| self.beyond_usual(rank))).fold(0, i64::max)
    }
}

/// The sum of those of `times` that are positive.
fn sum(times: impl Iterator<Item = i64>) -> i64 {
    times.map(|time| time.max(0)).fold(0, i64::saturating_add)
}

/// Of two members, the one that stayed longer is on time.
fn upper_median(values: &mut [i64]) -> i64 {
    *values.select_nth_unstable(values.len() / 2).1
}
