//! The tasks that run on a device or a worker thread, and what each followed on its own rank.

use rustc_hash::FxHashMap;
use swimlane_model::{RunsOn, TaskId};

use super::types::{EdgeKind, Kind, RankGraph, TaskNodes};
use crate::thresholds::{IN_STEP_NS, NEIGHBOURS, OVERLAP};

/// A task that does not run on the host's calling thread.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub(super) task: TaskId,
    pub(super) nodes: TaskNodes,
    pub(super) runs_on: RunsOn,
    pub(super) launched: Option<f64>,
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) communicates: bool,
}

impl Placed {
    /// All such tasks of `rank`, in the order of their submission.
    pub(super) fn all(rank: &RankGraph<'_>) -> Vec<Self> {
        let place = |(task, entry): (TaskId, &swimlane_model::Task)| {
            let runs_on = Some(entry.runs_on).filter(|it| !it.is_calling_thread())?;
            let nodes = rank.own.tasks[task.index()]?;
            let launched = rank.job.launched(rank.rank, task).map(|ticks| rank.time(ticks));
            let [start, end] = [nodes.start, nodes.body].map(|node| rank.graph.nodes[node].end);
            let communicates = rank.job.ranks[rank.rank].stay(task).is_some();
            Some(Self { task, nodes, runs_on, launched, start, end, communicates })
        };
        rank.capture.tasks.entries().filter_map(place).collect()
    }

    /// Whether `self` can have waited for the end of `other`, as far as their times say.
    fn may_follow(&self, other: &Self) -> bool {
        let allowed = OVERLAP * (self.end - self.start).max(other.end - other.start);
        other.start < self.start && other.end <= self.start + allowed
    }
}

pub(super) fn add(rank: &mut RankGraph<'_>) {
    add_nodes(rank);
    let tasks = Placed::all(rank);
    let first_edge = rank.graph.edges.len();
    add_recorded_edges(rank, &tasks);
    let mut ready = vec![f64::NEG_INFINITY; rank.graph.nodes.len()];
    for edge in &rank.graph.edges[first_edge..] {
        ready[edge.to] = ready[edge.to].max(edge.at);
    }
    for task in &tasks {
        if ready[task.nodes.start] == f64::NEG_INFINITY {
            rank.graph.connect(EdgeKind::Recorded, RankGraph::START, task.nodes.start);
            ready[task.nodes.start] = rank.graph.nodes[RankGraph::START].end;
        }
    }
    guess_from_gaps(rank, &tasks, &ready);
    guess_what_calls_follow(rank, &tasks);
}

fn add_nodes(rank: &mut RankGraph<'_>) {
    for (id, task) in rank.capture.tasks.entries().filter(|it| !it.1.runs_on.is_calling_thread()) {
        let Some(span) = task.span else { continue };
        let end = rank.job.ranks[rank.rank].stay(id).map_or(span.end, |stay| stay.release);
        let place = rank.place(task.name, ());
        let [start, body] = [(Kind::Gap, span.start), (Kind::Work, end)].map(|(kind, end)| {
            let node = rank.graph.push(kind, rank.rank, rank.time(end));
            (rank.graph.nodes[node].task, rank.graph.nodes[node].place) = (Some(id), place);
            node
        });
        rank.graph.connect(EdgeKind::Recorded, start, body);
        rank.own.tasks[id.index()] = Some(TaskNodes { start, body });
    }
}

fn add_recorded_edges(rank: &mut RankGraph<'_>, tasks: &[Placed]) {
    let mut by_start = Vec::from_iter(tasks);
    by_start.sort_by(|a, b| a.start.total_cmp(&b.start));
    let mut last_in_line = FxHashMap::default();
    for task in by_start {
        let to = task.nodes.start;
        if let Some((launch, at)) = task.launched.and_then(|at| Some((rank.host_at(at)?, at))) {
            rank.graph.connect_at(EdgeKind::Recorded, launch, to, at);
        }
        if task.runs_on != RunsOn::Cores
            && let Some(before) = last_in_line.insert(task.runs_on, task.nodes.body)
        {
            rank.graph.connect(EdgeKind::Recorded, before, to);
        }
        if let Some((before, freed)) = rank.capture.tasks[task.task].core_freed
            && let Some(before) = rank.own.tasks[before.index()]
        {
            rank.graph.connect_at(EdgeKind::Core, before.body, to, rank.time(freed));
        }
    }
    for &(before, after) in &rank.capture.edges {
        if let [Some(before), Some(after)] = [before, after].map(|it| rank.own.tasks[it.index()]) {
            rank.graph.connect(EdgeKind::Recorded, before.body, after.start);
        }
    }
}

/// Profilers seldom record that one stream waits for another. So a task that sat idle, although
/// all that is recorded had let it go, is taken to have waited for the tasks that ended meanwhile.
fn guess_from_gaps(rank: &mut RankGraph<'_>, tasks: &[Placed], ready: &[f64]) {
    let mut by_end = Vec::from_iter(tasks);
    by_end.sort_by(|a, b| a.end.total_cmp(&b.end));
    for task in tasks {
        let ready = ready[task.nodes.start];
        let (ordinary_gap, count) = match task.runs_on {
            RunsOn::Stream(_) => (0.0, NEIGHBOURS),
            RunsOn::Cores if rank.capture.edges.is_empty() => (0.0, 1),
            RunsOn::Cores => (IN_STEP_NS as f64, 1),
            _ => continue,
        };
        if task.start - ready <= ordinary_gap {
            continue;
        }
        let (before, after) = by_end.split_at(by_end.partition_point(|it| it.end <= task.start));
        let in_gap = before.iter().rev().take(count).take_while(|other| other.end > ready);
        for other in in_gap.chain(after.iter().take(count - 1)) {
            let was_asked_for_later = task.launched.zip(other.launched).is_some_and(|(a, b)| a < b);
            if task.may_follow(other) && !was_asked_for_later {
                rank.graph.connect(EdgeKind::Guessed, other.nodes.body, task.nodes.start);
            }
        }
    }
}

/// A call on a stream of its own needs the work that was submitted before it. A call that queued
/// behind another has no gap to show that, but would have one if the other were quicker.
fn guess_what_calls_follow(rank: &mut RankGraph<'_>, tasks: &[Placed]) {
    let mut work = Vec::new();
    for task in tasks.iter().filter(|task| matches!(task.runs_on, RunsOn::Stream(_))) {
        if !task.communicates {
            work.push(task);
        } else if let Some(last) = work.iter().rev().take(NEIGHBOURS).find(|it| task.may_follow(it))
        {
            rank.graph.connect(EdgeKind::Guessed, last.nodes.body, task.nodes.start);
        }
    }
}
