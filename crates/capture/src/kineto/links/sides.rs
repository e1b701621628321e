//! The ranks' calls on one channel, and ways to cut them to the same calls.

use std::collections::{BTreeMap, BTreeSet};

use super::call::Call;
use crate::collective::Operation;

/// One rank's calls on a channel.
#[derive(Clone)]
pub(super) struct Side<'a> {
    /// Its index among the captures.
    pub(super) at: usize,
    /// Its rank in the group.
    pub(super) place: Option<u32>,
    pub(super) calls: Vec<&'a Call>,
}

/// One call of each side, taken to be the same operation.
pub(super) type Round<'a> = Vec<(&'a Side<'a>, &'a Call)>;

/// Each side's n-th call with the others' n-th, if all made the same operations.
pub(super) fn in_order<'a>(sides: &'a [Side<'a>]) -> Option<Vec<Round<'a>>> {
    let names = |side: &'a Side<'a>| side.calls.iter().map(|call| call.operation.name());
    let first = sides.first()?;
    let round = |nth: usize| sides.iter().map(|side| (side, side.calls[nth])).collect();
    let alike = sides.iter().all(|side| names(side).eq(names(first)));
    alike.then(|| (0..first.calls.len()).map(round).collect())
}

/// Whether the sides can be the same calls, one by one.
pub(super) fn correspond(sides: &[Side<'_>]) -> bool {
    in_order(sides).is_some_and(|rounds| !rounds.is_empty() && rounds.iter().all(agree))
}

/// The calls whose numbers all sides have.
pub(super) fn with_shared_numbers<'a>(sides: &[Side<'a>]) -> Vec<Side<'a>> {
    let mut holders = BTreeMap::<_, usize>::new();
    for side in sides {
        for number in side.calls.iter().map(|call| call.number).collect::<BTreeSet<_>>() {
            *holders.entry(number).or_default() += 1;
        }
    }
    let mut cut = sides.to_vec();
    for side in &mut cut {
        side.calls.retain(|call| holders.get(&call.number) == Some(&sides.len()));
    }
    cut
}

/// The calls that all sides have, if the first side's call n is each one's call n + its shift.
pub(super) fn shifted<'a>(sides: &[Side<'a>], shifts: &[isize]) -> Option<Vec<Side<'a>>> {
    let least = shifts.iter().min()?;
    let starts = || sides.iter().zip(shifts.iter().map(|shift| shift.abs_diff(*least)));
    let length = starts().map(|(side, start)| side.calls.len().saturating_sub(start)).min()?;
    let cut = starts().map(|(side, start)| {
        Some(Side { calls: side.calls.get(start..start + length)?.to_vec(), ..*side })
    });
    cut.collect::<Option<Vec<_>>>().filter(|cut| correspond(cut))
}

/// Those of `sides` that have a part in `cut`.
pub(super) fn wholes<'a>(sides: &[Side<'a>], cut: &[Side<'_>]) -> Vec<Side<'a>> {
    let mut kept = cut.iter().map(|side| side.at).peekable();
    sides.iter().filter(|side| kept.next_if_eq(&side.at).is_some()).cloned().collect()
}

/// How many of the calls of `whole` come before those of `cut`.
pub(super) fn start(whole: &Side<'_>, cut: &Side<'_>) -> isize {
    let is_first = |call: &Call| cut.calls.first().is_some_and(|&first| std::ptr::eq(first, call));
    whole.calls.iter().take_while(|call| !is_first(call)).fold(0, |count, _| count + 1)
}

/// Whether two cuts of a channel pair its calls alike, as far as both go.
pub(super) fn start_alike(a: &[Side<'_>], b: &[Side<'_>]) -> bool {
    a.len() == b.len() && all_equal(a.iter().zip(b).map(|(a, b)| start(a, b)))
}

/// Whether `round` can be one operation.
pub(super) fn agree(round: &Round<'_>) -> bool {
    can_be_one(round.iter().map(|&(_, call)| call))
}

/// Whether `calls` can be one operation. The members of some operations pass different sizes.
pub(super) fn can_be_one<'a>(calls: impl Iterator<Item = &'a Call> + Clone) -> bool {
    use Operation::{AllReduce, Broadcast, Receive, Reduce, Send};
    let sized = (calls.clone())
        .filter(|call| matches!(call.operation, AllReduce | Broadcast | Reduce | Send | Receive));
    let rooted = calls.clone().filter(|call| !matches!(call.operation, Send | Receive));
    all_equal(calls.map(|call| call.operation.name()))
        && all_equal(sized.filter_map(|call| call.elements))
        && all_equal(rooted.filter_map(|call| call.root))
}

pub(super) fn all_equal<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
    values.next().is_none_or(|first| values.all(|value| value == first))
}
