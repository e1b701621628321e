//! How much of a rank's time in a collective is work, and not waiting.

use rustc_hash::FxHashSet;
use swimlane_model::{Capture, Link, TaskId};

/// For each rank, the nanoseconds of work in each of its waits that is a collective.
pub(crate) fn link_work(ranks: &[Capture], links: &[Link]) -> Vec<Vec<(TaskId, i64)>> {
    let length_ns = |(rank, task): (usize, TaskId)| {
        Some(ranks[rank].clock.rate.ns(ranks[rank].tasks[task].span?.length()))
    };
    let mut work = vec![Vec::new(); ranks.len()];
    let mut sent = work.clone();
    for link in links.iter().filter(|link| link.is_collective(|rank| &ranks[rank])) {
        let least = link.tasks().filter_map(length_ns).min().unwrap_or_default();
        for member in &link.members {
            work[member.capture].extend(member.waits.map(|task| (task, least)));
            sent[member.capture].extend(member.sends.map(|task| (task, least)));
        }
    }
    // One that only sends can be kept waiting too, until its receivers take the data.
    for (work, sent) in work.iter_mut().zip(sent) {
        let waits: FxHashSet<_> = work.iter().map(|&(task, _)| task).collect();
        work.extend(sent.into_iter().filter(|(task, _)| !waits.contains(task)));
    }
    work
}
