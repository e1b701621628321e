//! Where the host waited for a device or a worker thread.
//!
//! One missed wait pins the replay: the host keeps its recorded pace however much sooner the rest
//! is done, and a rank that only waited seems slow.

use swimlane_clock::Span;
use swimlane_model::{Cursor, HostEventId, HostEventKind, RunsOn};

use super::rank_graph::RankGraph;
use super::tasks::{Placed, in_order_of};
use super::types::EdgeKind;
use crate::thresholds::{BLOCKED_NS, MAX_STEPS, OVERLAP, PROMPT};

pub(super) fn add(rank: &mut RankGraph<'_>, mut tasks: Vec<Placed>) {
    if rank.own.host.is_empty() {
        return;
    }
    let mut cursor = Cursor::default();
    for task in tasks.extract_if(.., |task| matches!(task.runs_on, RunsOn::WorkerThread(_))) {
        if let Some(node) = node_that_awaited(rank, &task, &mut cursor) {
            rank.graph.connect(EdgeKind::Guessed, task.nodes.body, node);
            let call = rank.job.ranks[rank.rank].bar(task.task);
            let [start, end] = [node - 1, node].map(|node| rank.host_ends[node]);
            let blocked = Span::new(start.max(call.start), end.min(call.end));
            rank.own.blocked.extend(rank.graph.nodes[node].task.map(|_| blocked));
        }
    }
    let on_device = in_order_of(&tasks, |task| task.end);
    for node in rank.own.host.clone() {
        for task in tasks_awaited(rank, node, &on_device).into_iter().flatten() {
            rank.graph.connect(EdgeKind::Guessed, task.nodes.body, node);
        }
    }
}

fn start_and_end(rank: &RankGraph<'_>, node: usize) -> (f64, f64) {
    (rank.graph.nodes[node - 1].end, rank.graph.nodes[node].end)
}

fn kind_of(rank: &RankGraph<'_>, node: usize) -> Option<HostEventKind> {
    rank.graph.nodes[node].event.map(|event| rank.capture.host_events[event].kind)
}

/// The device's tasks that the host waited for in `node`, out of `by_end`.
fn tasks_awaited<'a>(
    rank: &RankGraph<'_>,
    node: usize,
    by_end: &[&'a Placed],
) -> [Option<&'a Placed>; 2] {
    let ((start, end), kind) = (start_and_end(rank, node), kind_of(rank, node));
    if end - start < BLOCKED_NS && kind != Some(HostEventKind::Synchronize) {
        return [None; 2];
    }
    let done_by = end + OVERLAP * (end - start);
    let (done, to_come) = by_end.split_at(by_end.partition_point(|task| task.end <= done_by));
    let was_launched = |task: &&Placed| task.launched.is_none_or(|launched| launched <= start);
    let mut done = done.iter().copied().rev().take(MAX_STEPS).filter(was_launched);
    let last = done.next();
    let if_prompt = last.filter(|task| end - task.end <= PROMPT * (end - start));
    match kind {
        // It would have waited even where it happened not to.
        Some(HostEventKind::Synchronize) => [last, done.find(|task| !task.communicates)],
        // A launch blocks while the device's queue is full.
        Some(HostEventKind::Runtime) => [if_prompt, None],
        // Not every profiler records the call that blocks, but the device then runs out of work.
        _ => [if_prompt.filter(|_| !to_come.first().is_some_and(was_launched)), None],
    }
}

/// The node in which the host waited for `task`, which ran on a worker thread.
fn node_that_awaited(rank: &RankGraph<'_>, task: &Placed, cursor: &mut Cursor) -> Option<usize> {
    let last = rank.host_at(task.end, cursor).unwrap_or(rank.own.host.end - 1);
    // The thread wakes the host before it closes its own record, so the host may be a little ahead.
    let time_spent = |node: usize| {
        let (start, end) = start_and_end(rank, node);
        let is_prompt = task.end - end <= PROMPT * (end - start);
        let spent = end.min(task.end) - start.max(task.launched.unwrap_or(task.start));
        (is_prompt && spent >= 0.0 && may_wait(rank, node, task)).then_some((node, spent))
    };
    let nodes = (rank.own.host.start..=last).rev().take(MAX_STEPS);
    nodes.filter_map(time_spent).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(node, _)| node)
}

/// An operator that merely runs while `task` ends is at work, unless it made that call itself.
fn may_wait(rank: &RankGraph<'_>, node: usize, task: &Placed) -> bool {
    let events = &rank.capture.host_events;
    let operator = rank.own.operator(rank.graph.nodes[node].event, rank.capture);
    let made_the_call = |operator: HostEventId| {
        task.launched.is_some_and(|launched| rank.time(events[operator].span.start) <= launched)
    };
    matches!(kind_of(rank, node), Some(HostEventKind::Synchronize | HostEventKind::Annotation))
        || operator.is_none_or(made_the_call)
}
