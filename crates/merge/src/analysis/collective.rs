//! Links whose members also do work, and how much of their time that is.

use rustc_hash::FxHashSet;
use swimlane_model::{LinkKind, TaskId};

use super::Inputs;
use crate::Link;

/// Whether those that wait run the very operation that the senders run, and so also do work.
pub(super) fn is_collective<'a>(link: &Link, name: impl Fn(usize, TaskId) -> &'a str) -> bool {
    let mut names = tasks(link).map(|(rank, task)| name(rank, task));
    link.kind == LinkKind::Barrier || names.next().is_some_and(|one| names.all(|name| name == one))
}

/// For each rank, the nanoseconds of work in each of its waits that is a collective.
pub(super) fn link_work(inputs: &Inputs<'_>) -> Vec<Vec<(TaskId, i64)>> {
    let capture = |rank: usize| &inputs.ranks[rank].capture;
    let name = |rank, task| capture(rank).task_name(task);
    let length_ns = |(rank, task): (usize, TaskId)| {
        Some(capture(rank).clock.rate.ns(capture(rank).tasks[task].span?.length()))
    };
    let mut work = vec![Vec::new(); inputs.ranks.len()];
    let mut sent = work.clone();
    for link in inputs.links.iter().filter(|link| is_collective(link, name)) {
        let least = tasks(link).filter_map(length_ns).min().unwrap_or_default();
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

fn tasks(link: &Link) -> impl Iterator<Item = (usize, TaskId)> {
    link.members.iter().flat_map(|member| {
        member.sends.into_iter().chain(member.waits).map(|task| (member.capture, task))
    })
}
