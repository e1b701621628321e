//! Telling programs apart, so that dispatches that do different work are never averaged together.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::Dispatch;

/// As much of a hash as tells it from the others.
const SHOWN_DIGITS: usize = 8;

/// The dispatches of each program, in the order in which the programs first ran.
pub(crate) fn by_program<'a>(dispatches: &[&'a Dispatch]) -> Vec<Vec<&'a Dispatch>> {
    let mut groups = dispatches.iter().copied().into_group_map_by(|dispatch| &dispatch.program);
    dispatches.iter().filter_map(|dispatch| groups.remove(&dispatch.program)).collect()
}

/// A program as people read it: its name, or the start of its hash.
pub(crate) fn short_name(program: Option<&str>) -> &str {
    match program {
        None => "unknown",
        Some(hash) if hash.len() == 64 && hash.bytes().all(|it| it.is_ascii_hexdigit()) => {
            &hash[..SHOWN_DIGITS]
        }
        Some(name) => name,
    }
}

/// For each of the programs `before`, the place of its counterpart among those `after`.
///
/// Equal identities go together. A program's hash changes with its code, so those that remain go
/// together in order, provided that equally many remain on each side. `[a, b, c]` against
/// `[c, x, y]` gives a-x, b-y and c-c; against `[c, x]` it gives only c-c.
pub(crate) fn counterparts(before: &[Option<&str>], after: &[Option<&str>]) -> Vec<Option<usize>> {
    let mut unclaimed: BTreeMap<_, _> = after.iter().zip(0..).collect();
    let mut places: Vec<_> = before.iter().map(|program| unclaimed.remove(program)).collect();
    let unclaimed = unclaimed.into_values().sorted();
    let open: Vec<_> = places.iter_mut().filter(|place| place.is_none()).collect();
    if open.len() == unclaimed.len() {
        open.into_iter().zip(unclaimed).for_each(|(place, other)| *place = Some(other));
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rebuilt_programs_go_together_in_order_only_if_equally_many_remain() {
        let before = ["a", "b", "c"].map(Some);
        assert_eq!(counterparts(&before, &["c", "y", "x"].map(Some)), [1, 2, 0].map(Some));
        assert_eq!(counterparts(&before, &["c", "x"].map(Some)), [None, None, Some(0)]);
    }
}
