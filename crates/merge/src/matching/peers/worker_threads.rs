//! Which group each of a rank's worker threads serves, as gloo does not record it.
//!
//! A group starts two threads when it is created, so threads and groups come in the same order.
//! But a thread that ran nothing is not in the capture. Where that leaves a choice, the other ranks
//! narrow it, since all members of a group run the same operations.
//!
//! For example, rank 0 is in groups A and B, and shows three threads with one all-reduce each. A
//! has either one of them or two. Rank 2 is in A alone and ran two all-reduces, so A has two.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use swimlane_model::{Capture, Group, Operation, Peers};

const THREADS_PER_GROUP: usize = 2;
/// With more choices than this, none would be singled out.
const MAX_LAYOUTS: usize = 256;

/// For each of a rank's groups, its threads.
type Layout = Vec<Range<usize>>;
/// How often each operation ran.
type Tally = BTreeMap<Option<Operation>, usize>;

/// By rank and thread, the group that the thread serves, where that is certain.
pub(super) fn owners(ranks: &[Capture]) -> Vec<Vec<Option<&Arc<Group>>>> {
    let threads: Vec<_> = ranks.iter().map(tallies_of_threads).collect();
    let tally = |at: usize, own: &Range<usize>| {
        let mut sum = Tally::new();
        for (&operation, count) in threads[at][own.clone()].iter().flatten() {
            *sum.entry(operation).or_default() += count;
        }
        sum
    };
    let choices = |at: usize| layouts(ranks[at].worker_groups.len(), threads[at].len());
    let mut possible = BTreeMap::<&Group, BTreeSet<Tally>>::new();
    for (at, capture) in ranks.iter().enumerate() {
        let choices = choices(at);
        for (nth, group) in capture.worker_groups.iter().enumerate().filter(|_| !choices.is_empty())
        {
            let own: BTreeSet<_> = choices.iter().map(|layout| tally(at, &layout[nth])).collect();
            possible.entry(group).and_modify(|all| *all = &*all & &own).or_insert(own);
        }
    }
    let owners = ranks.iter().enumerate().map(|(at, capture)| {
        let (groups, mut choices) = (&capture.worker_groups, choices(at));
        if choices.len() > 1 {
            choices.retain(|layout| {
                groups
                    .iter()
                    .zip(layout)
                    .all(|(group, own)| possible[&**group].contains(&tally(at, own)))
            });
        }
        let mut owners = vec![None; threads[at].len()];
        for (nth, group) in groups.iter().enumerate() {
            let mut options = choices.iter().map(|layout| &layout[nth]);
            if let Some(own) = options.next().filter(|first| options.all(|it| it == *first)) {
                owners[own.clone()].fill(Some(group));
            }
        }
        owners
    });
    owners.collect()
}

fn tallies_of_threads(capture: &Capture) -> Vec<Tally> {
    let mut threads = Vec::new();
    for call in &capture.calls {
        if let Peers::OfWorkerThread(thread) = call.peers {
            threads.resize_with(threads.len().max(thread + 1), Tally::new);
            *threads[thread].entry(call.operation).or_default() += 1;
        }
    }
    threads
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
