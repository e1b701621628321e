//! The critical path: from the last task to end, back along the edge that let each node go last.

use std::cmp::Reverse;

use swimlane_clock::Span;
use swimlane_model::{RunsOn, Sym};

use crate::graph::{Edge, EdgeKind, Graph, Kind, Node};
use crate::job::Job;
use crate::numbers::{Index, ns, sums};
use crate::replay::Replay;
use crate::results::{GapKind, Limits, PathStep};
use crate::thresholds::PRICED_SETS;

/// A node on the path.
pub(crate) struct OnPath {
    node: Index,
    /// The kind of the edge by which the path leaves it, and when.
    leaves_by: Option<EdgeKind>,
    until: f64,
}

impl OnPath {
    pub(crate) fn node(&self) -> usize {
        self.node.get()
    }
}

/// The nodes on the path, in time order.
pub(crate) fn nodes(job: &Job<'_>, graph: &Graph) -> Vec<OnPath> {
    let last_of = |rank| {
        let tasks = graph.of_rank(rank).filter(|&id| graph.nodes[id].task.is_some());
        tasks.rev().max_by(|&a, &b| graph.nodes[a].end.total_cmp(&graph.nodes[b].end))
    };
    let drawn = |&id: &usize| job.drawn(graph.nodes[id].rank(), graph.nodes[id].end);
    let last = (0..job.ranks.len()).rev().filter_map(last_of).max_by_key(drawn);
    let mut next = last.map(|id| (id, None, graph.nodes[id].end));
    let mut path = Vec::new();
    while let Some((node, leaves_by, until)) = next {
        // A task graph says what a task waited for, so a guess is needed only where it is silent.
        let has_task_graph =
            job.is_whole && !job.ranks[graph.nodes[node].rank()].capture.edges.is_empty();
        let standing = |edge: &Edge| match (graph.nodes[edge.from].kind, edge.kind) {
            (Kind::Start, _) => 0,
            (_, EdgeKind::Guessed) if has_task_graph => 1,
            _ => 2,
        };
        // A task that got its data and its core at once waited for the data.
        let key = |edge: &Edge| {
            let is_data = edge.kind != EdgeKind::Core;
            (standing(edge), ns(edge.at), is_data, Reverse((edge.from, edge.kind)))
        };
        let edge = graph.edges_to(node).max_by(|a, b| key(a).cmp(&key(b)));
        path.push(OnPath { node: Index::new(node), leaves_by, until });
        next = edge.map(|edge| (edge.from, Some(edge.kind), edge.at.min(until)));
    }
    path.reverse();
    path
}

/// The work on the path. Spinning is never part of it, and the host's time in a row is one step.
pub(crate) fn steps(job: &Job<'_>, graph: &Graph, path: &[OnPath]) -> Vec<PathStep> {
    let mut steps = Vec::<PathStep>::new();
    let (mut gap, mut longest) = (GapKind::Other, (0, Sym::default()));
    for (before, on_path) in [None].into_iter().chain(path.iter().map(Some)).zip(path) {
        let node @ Node { kind, task, event, .. } = graph.nodes[on_path.node()];
        let (rank, until) = (node.rank(), on_path.until);
        let (input, from) = (&job.ranks[rank], before.map_or(until, |before| before.until));
        let stay = task.and_then(|task| input.stay(task)).filter(|_| kind != Kind::Work);
        let only_waits = stay.is_some_and(|stay| stay.waited.end >= stay.release);
        if kind == Kind::Gap {
            gap = before.map_or(GapKind::Other, |before| gap_kind(job, graph, before));
        }
        let is_shown = !matches!(kind, Kind::Start | Kind::Gap | Kind::Hub) && !only_waits;
        let is_in_job = task.is_some() || !steps.is_empty() || until > 0.0;
        let Some((start, end)) = job.drawn(rank, from).zip(job.drawn(rank, until)) else { break };
        // Two ranks' clocks may be drawn a little apart, but the path does not run backwards.
        let start = steps.last().map_or(start, |step| step.span.end.max(start));
        if !is_shown || !is_in_job || start >= end {
            continue;
        }
        let name = task.map(|task| input.capture.tasks[task].name);
        let name = name.or(event.map(|it| input.capture.host_events[it].name)).unwrap_or_default();
        if steps.last().is_none_or(|step| (step.capture, step.task) != (rank, task)) {
            let (gap_before, span) =
                (std::mem::replace(&mut gap, GapKind::Other), Span::new(start, end));
            steps.push(PathStep { capture: rank, task, name, span, gap_before });
            longest = (0, name);
        }
        longest = longest.max((end - start, name));
        if let Some(step) = steps.last_mut() {
            step.span.end = end;
            let holds_half = task.is_some() || longest.0 >= step.span.length() / 2;
            step.name = if holds_half { longest.1 } else { Sym::default() };
        }
    }
    steps
}

fn gap_kind(job: &Job<'_>, graph: &Graph, before: &OnPath) -> GapKind {
    let node = &graph.nodes[before.node()];
    let tasks = &job.ranks[node.rank()].capture.tasks;
    let on_cores = node.task.is_some_and(|task| tasks[task].runs_on == RunsOn::Cores);
    match before.leaves_by {
        Some(EdgeKind::Recorded) if on_cores => GapKind::Data,
        Some(EdgeKind::Core) => GapKind::Core,
        _ => GapKind::Other,
    }
}

/// What limits a single card.
pub(crate) fn limits(replay: &Replay<'_>, path: &[OnPath]) -> Option<Limits> {
    let Replay { job, graph, .. } = *replay;
    let [rank] = job.ranks else { return None };
    // An edge to a task that began before the other had ended did not hold that task up.
    let is_dependency =
        |edge: &Edge| edge.kind == EdgeKind::Recorded && edge.at >= graph.nodes[edge.from].end;
    let without_gaps = |_, node: &Node| if node.kind == Kind::Gap { node.length } else { 0.0 };
    let floor_ns = (job.is_whole && !rank.capture.edges.is_empty())
        .then(|| ns(replay.length_with_edges(is_dependency, without_gaps)));

    let names = sums(path.windows(2).filter_map(|pair| {
        let node = Some(&graph.nodes[pair[1].node()]).filter(|node| node.kind == Kind::Work)?;
        Some((rank.capture.tasks[node.task?].name, pair[1].until - pair[0].until))
    }));
    let price = |&(name, _): &(_, f64)| {
        let is_it = |node: &Node| {
            node.kind == Kind::Work
                && node.task.is_some_and(|it| rank.capture.tasks[it].name == name)
        };
        let halved = replay.length(|_, node| if is_it(node) { node.length / 2.0 } else { 0.0 });
        (rank.capture.strings[name].to_owned(), ns(replay.recorded - halved))
    };
    let mut speedups: Vec<_> = names.iter().take(PRICED_SETS).map(price).collect();
    speedups.retain(|&(_, saves_ns)| saves_ns > 0);
    speedups.sort_by_key(|&(_, saves_ns)| Reverse(saves_ns));
    Some(Limits { floor_ns, speedups })
}
