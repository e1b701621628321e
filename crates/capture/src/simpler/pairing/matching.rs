//! Giving each rank of a dispatch its own process, where there is only one way to do that.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::Candidate;
use super::shortlist::{TIGHT_NS, is_tight};
use crate::simpler::log::HostLog;

/// The next best must leave this many times as much unused, and `TIGHT_NS` more.
const MARGIN_FACTOR: i64 = 4;

/// Keeps the candidates whose run id every rank has. Gives false if there is no such run.
pub(super) fn share_a_run(lists: &mut [&mut Vec<Candidate>], log: &HostLog) -> bool {
    let run = |it: &Candidate| log.invocations[it.invocation].identity.map(|it| it.run_id);
    let numbered =
        lists.iter().filter_map(|list| list.iter().map(run).collect::<Option<BTreeSet<_>>>());
    let Some(common) = numbered.filter(|runs| !runs.is_empty()).reduce(|a, b| &a & &b) else {
        return true;
    };
    if common.is_empty() {
        return false;
    }
    for list in lists {
        list.retain(|it| run(it).is_none_or(|run| common.contains(&run)));
    }
    true
}

/// Takes each process that is some rank's only choice away from the other ranks, until nothing
/// changes. If every rank then has one candidate the matching is unique, and otherwise it is not.
/// Gives false if two ranks need the same process.
pub(super) fn eliminate(lists: &mut [Vec<Candidate>], log: &HostLog) -> bool {
    let pid = |it: &Candidate| log.invocations[it.invocation].pid();
    let mut choices: Vec<FxHashSet<u64>> =
        lists.iter().map(|it| it.iter().map(pid).collect()).collect();
    let mut wanted_by = FxHashMap::<u64, Vec<usize>>::default();
    for (rank, pids) in choices.iter().enumerate() {
        pids.iter().for_each(|&pid| wanted_by.entry(pid).or_default().push(rank));
    }
    let mut settled: Vec<_> = (0..lists.len()).filter(|&rank| choices[rank].len() == 1).collect();
    while let Some(rank) = settled.pop() {
        let Some(&taken) = choices[rank].iter().next() else { return false };
        for other in wanted_by.remove(&taken).into_iter().flatten().filter(|&other| other != rank) {
            choices[other].remove(&taken);
            if choices[other].len() <= 1 {
                settled.push(other);
            }
        }
    }
    for (list, pids) in lists.iter_mut().zip(&choices) {
        list.retain(|it| pids.contains(&pid(it)));
    }
    true
}

/// The candidate that the records fill, if they clearly fill no other.
pub(super) fn tightest(list: &[Candidate]) -> Option<Candidate> {
    let best = *list.iter().min_by_key(|it| it.fit.spare)?;
    let others = list.iter().filter(|it| it.invocation != best.invocation);
    let (spare, next) = (best.fit.spare, others.map(|it| it.fit.spare).min().unwrap_or(i64::MAX));
    let clear = next >= spare.saturating_mul(MARGIN_FACTOR).max(spare.saturating_add(TIGHT_NS));
    (is_tight(best.fit.room, spare) && clear).then_some(best)
}
