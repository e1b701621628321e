//! The tasks that run on a device or a worker thread, and what each followed on its own rank.

use rustc_hash::FxHashMap;
use swimlane_model::{Cursor, RunsOn, TaskId};

use super::rank_graph::RankGraph;
use super::types::{EdgeKind, Kind, StoredEdge, TaskNodes};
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
    /// Whether `self` can have waited for the end of `other`, as far as their times say.
    fn may_follow(&self, other: &Self) -> bool {
        let allowed = OVERLAP * (self.end - self.start).max(other.end - other.start);
        other.start < self.start && other.end <= self.start + allowed
    }
}

pub(super) fn in_order_of(tasks: &[Placed], time: impl Fn(&Placed) -> f64) -> Vec<&Placed> {
    let mut sorted = Vec::from_iter(tasks);
    sorted.sort_by(|a, b| time(a).total_cmp(&time(b)));
    sorted
}

/// Adds the tasks, and gives them in the order of their submission.
pub(super) fn add(rank: &mut RankGraph<'_>) -> Vec<Placed> {
    let (first_node, first_edge) = (rank.graph.nodes.len(), rank.graph.edges.len());
    let tasks = add_nodes(rank);
    add_recorded_edges(rank, &tasks);
    // For each task, when the last of those let it go. A task has two nodes.
    let mut ready = vec![f64::NEG_INFINITY; tasks.len()];
    for edge in rank.graph.edges[first_edge..].iter().map(StoredEdge::get) {
        if let Some(nth) = edge.to.checked_sub(first_node).map(|node| node / 2) {
            ready[nth] = ready[nth].max(edge.at);
        }
    }
    for (task, ready) in tasks.iter().zip(&mut ready).filter(|it| *it.1 == f64::NEG_INFINITY) {
        rank.graph.connect(EdgeKind::Recorded, RankGraph::START, task.nodes.start);
        *ready = rank.graph.nodes[RankGraph::START].end;
    }
    guess_from_gaps(rank, &tasks, &ready);
    guess_what_calls_follow(rank, &tasks);
    tasks
}

fn add_nodes(rank: &mut RankGraph<'_>) -> Vec<Placed> {
    let mut placed = Vec::with_capacity(rank.capture.tasks.len());
    let mut stays = rank.job.ranks[rank.rank].stays.iter().peekable();
    for (task, entry) in rank.capture.tasks.entries() {
        let (stay, runs_on) = (stays.next_if(|stay| stay.task == task), entry.runs_on);
        let Some(span) = entry.span.filter(|_| !runs_on.is_calling_thread()) else { continue };
        let [start, end] =
            [span.start, stay.map_or(span.end, |it| it.release)].map(|it| rank.time(it));
        let nodes = TaskNodes { start: rank.graph.nodes.len(), body: rank.graph.nodes.len() + 1 };
        let place = rank.place(entry.name, [None; 2]);
        for (kind, end) in [(Kind::Gap, start), (Kind::Work, end)] {
            let node = rank.push(kind, end, place);
            (node.task, node.follows_previous) = (Some(task), kind == Kind::Work);
        }
        rank.own.set_task(task, nodes);
        let launched = rank.job.launched(rank.rank, task).map(|ticks| rank.time(ticks));
        let communicates = stay.is_some();
        placed.push(Placed { task, nodes, runs_on, launched, start, end, communicates });
    }
    placed
}

fn add_recorded_edges(rank: &mut RankGraph<'_>, tasks: &[Placed]) {
    let (mut last_in_line, mut cursor) = (FxHashMap::default(), Cursor::default());
    for task in in_order_of(tasks, |task| task.start) {
        let to = task.nodes.start;
        if let Some(at) = task.launched
            && let Some(launch) = rank.host_at(at, &mut cursor)
        {
            rank.graph.connect_at(EdgeKind::Recorded, launch, to, at);
        }
        if task.runs_on != RunsOn::Cores
            && let Some(before) = last_in_line.insert(task.runs_on, task.nodes.body)
        {
            rank.graph.connect(EdgeKind::Recorded, before, to);
        }
        if let Some((before, freed)) = rank.capture.tasks[task.task].core_freed
            && let Some(before) = rank.own.task(before)
        {
            rank.graph.connect_at(EdgeKind::Core, before.body, to, rank.time(freed));
        }
    }
    for &(before, after) in &rank.capture.edges {
        if let [Some(before), Some(after)] = [before, after].map(|it| rank.own.task(it)) {
            rank.graph.connect(EdgeKind::Recorded, before.body, after.start);
        }
    }
}

/// Profilers seldom record that one stream waits for another. So a task that sat idle, although
/// all that is recorded had let it go, is taken to have waited for the tasks that ended meanwhile.
fn guess_from_gaps(rank: &mut RankGraph<'_>, tasks: &[Placed], ready: &[f64]) {
    let (by_end, mut cursor) = (in_order_of(tasks, |task| task.end), Cursor::default());
    for (task, &ready) in tasks.iter().zip(ready) {
        let (ordinary_gap, count) = match task.runs_on {
            RunsOn::Stream(_) => (0.0, NEIGHBOURS),
            RunsOn::Cores if rank.capture.edges.is_empty() => (0.0, 1),
            RunsOn::Cores => (IN_STEP_NS as f64, 1),
            _ => continue,
        };
        if task.start - ready <= ordinary_gap {
            continue;
        }
        let (before, after) =
            by_end.split_at(cursor.partition_point(&by_end, |it| it.end <= task.start));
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
