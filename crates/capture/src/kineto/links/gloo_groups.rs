//! Which group each of gloo's threads serves.
//!
//! A group starts two threads when it is created, so thread ids ascend in the order of the groups.
//! But a thread that ran nothing is not in the trace. Where that leaves a choice, the other ranks
//! narrow it, since all members of a group run the same operations.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::call::{Call, Group, RankCalls};
use crate::collective::Operation;

const THREADS_PER_GROUP: usize = 2;
/// With more choices than this, none would be singled out.
const MAX_LAYOUTS: usize = 256;

/// For each of a rank's groups, its threads.
type Layout = Vec<Range<usize>>;
/// How often each operation ran.
type Tally = BTreeMap<Operation, usize>;

/// Moves each rank's calls from their threads to their groups, where the group is certain.
pub(super) fn assign(ranks: &mut [RankCalls]) {
    let mut choices: Vec<_> = ranks.iter().map(choices).collect();
    let mut possible: BTreeMap<Group, BTreeSet<Tally>> = BTreeMap::new();
    for (rank, choices) in ranks.iter().zip(&choices).filter(|(_, choices)| !choices.is_empty()) {
        for (at, group) in rank.gloo_groups.iter().enumerate() {
            let own: BTreeSet<_> = choices.iter().map(|(_, tallies)| tallies[at].clone()).collect();
            possible.entry(group.clone()).and_modify(|all| *all = &*all & &own).or_insert(own);
        }
    }
    for (rank, choices) in ranks.iter_mut().zip(&mut choices) {
        if choices.len() > 1 {
            choices.retain(|(_, tallies)| {
                rank.gloo_groups.iter().zip(tallies).all(|(group, it)| possible[group].contains(it))
            });
        }
        move_certain_calls(rank, choices);
    }
}

fn move_certain_calls(rank: &mut RankCalls, choices: &[(Layout, Vec<Tally>)]) {
    let mut threads = std::mem::take(&mut rank.gloo_threads);
    for (at, group) in rank.gloo_groups.iter().enumerate() {
        let mut options = choices.iter().map(|(layout, _)| &layout[at]);
        let Some(own) = options.next().filter(|first| options.all(|it| it == *first)) else {
            continue;
        };
        let mut calls: Vec<_> = threads[own.clone()].iter_mut().flat_map(std::mem::take).collect();
        calls.sort_by_key(|call| call.issued);
        if !calls.is_empty() {
            rank.collectives.insert(group.clone(), calls);
        }
    }
    for _ in threads.iter().flatten() {
        rank.give_up("gloo's threads do not show which process group they serve");
    }
}

fn choices(rank: &RankCalls) -> Vec<(Layout, Vec<Tally>)> {
    let of_thread: Vec<_> = rank.gloo_threads.iter().map(|calls| tally(calls)).collect();
    let sum = |threads: &Range<usize>| {
        let mut sum = Tally::new();
        for (&operation, count) in of_thread[threads.clone()].iter().flatten() {
            *sum.entry(operation).or_default() += count;
        }
        sum
    };
    let with_tallies = |layout: Layout| {
        let tallies = layout.iter().map(sum).collect();
        (layout, tallies)
    };
    layouts(rank.gloo_groups.len(), of_thread.len()).into_iter().map(with_tallies).collect()
}

fn tally(calls: &[Call]) -> Tally {
    let mut tally = Tally::new();
    calls.iter().for_each(|call| *tally.entry(call.operation).or_default() += 1);
    tally
}

/// Every way to deal `threads` out to `groups` in order, or none if there are too many.
fn layouts(groups: usize, threads: usize) -> Vec<Layout> {
    let mut layouts = vec![Layout::new()];
    for later in (0..groups).rev() {
        for mut layout in std::mem::take(&mut layouts) {
            let first = layout.last().map_or(0, |taken| taken.end);
            let least = first.max(threads.saturating_sub(later * THREADS_PER_GROUP));
            let most = threads.min(first + THREADS_PER_GROUP);
            let with = |end| layout.iter().cloned().chain(Some(first..end)).collect();
            layouts.extend((least..most).map(with));
            if least <= most {
                layout.push(first..most);
                layouts.push(layout);
            }
        }
        if layouts.len() > MAX_LAYOUTS {
            return Vec::new();
        }
    }
    layouts
}
