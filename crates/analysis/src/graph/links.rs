//! The edges between ranks. Each link goes through a hub, so that they stay linear in its members.

use swimlane_model::{Link, Member, RunsOn};

use super::types::{EdgeKind, Graph, Kind, TaskNodes};
use crate::job::Job;
use crate::thresholds::PROMPT;

pub(super) fn add(job: &Job<'_>, graph: &mut Graph) {
    for (rank, input) in job.ranks.iter().enumerate() {
        for stay in input.stays {
            if let Some(nodes) = graph.task(rank, stay.task) {
                graph.nodes[nodes.body].kind = Kind::Unlinked;
            }
        }
    }
    for link in job.links {
        if job.is_collective(link) {
            add_collective(job, link, graph);
        } else {
            add_signal(link, graph);
        }
    }
    // While a rank's records are lost, its peers may wait for it in any call.
    let nodes = if job.lost.is_empty() { &mut [] } else { &mut graph.nodes[..] };
    for node in nodes.iter_mut().filter(|it| it.kind == Kind::Transfer && job.is_lost(it.end)) {
        node.kind = Kind::Unlinked;
    }
}

/// A node that ends when the last of the nodes that `of_member` gives has.
fn hub(
    graph: &mut Graph,
    link: &Link,
    of_member: impl Fn(&Graph, &Member) -> Option<usize>,
) -> Option<usize> {
    let nodes = Vec::from_iter(link.members.iter().filter_map(|it| of_member(graph, it)));
    let last = *nodes.iter().map(|&it| &graph.nodes[it]).max_by(|a, b| a.end.total_cmp(&b.end))?;
    let hub = graph.nodes.len();
    graph.push(Kind::Hub, last.rank(), last.end);
    nodes.into_iter().for_each(|node| graph.connect(EdgeKind::Link, node, hub));
    Some(hub)
}

fn sender(graph: &Graph, member: &Member) -> Option<TaskNodes> {
    graph.task(member.capture, member.sends?)
}

fn transfer(graph: &mut Graph, hub: Option<usize>, body: usize) {
    graph.nodes[body].kind = Kind::Transfer;
    hub.into_iter().for_each(|hub| graph.connect(EdgeKind::Link, hub, body));
}

/// Nothing records when within its kernel a sender signals. A wait is tied to the senders' starts
/// or to their ends, whichever its release is nearer to.
fn add_signal(link: &Link, graph: &mut Graph) {
    let started = hub(graph, link, |graph, member| Some(sender(graph, member)?.start));
    let ended = hub(graph, link, |graph, member| Some(sender(graph, member)?.body));
    let Some((started, ended)) = started.zip(ended) else { return };
    let halfway = graph.nodes[started].end.midpoint(graph.nodes[ended].end);
    for member in &link.members {
        let Some(wait) = member.waits.and_then(|it| graph.task(member.capture, it)) else {
            continue;
        };
        let hub = if graph.nodes[wait.body].end < halfway { started } else { ended };
        transfer(graph, Some(hub), wait.body);
    }
}

/// A member that waits needs all that send. One that stayed until *every* member had come is taken
/// to have needed them all, as a send does whose data are too large to be buffered.
fn add_collective(job: &Job<'_>, link: &Link, graph: &mut Graph) {
    let senders = hub(graph, link, |graph, member| Some(sender(graph, member)?.start));
    let everyone = match link.members.iter().all(|member| member.sends.is_some()) {
        true => senders,
        false => hub(graph, link, |graph, member| {
            Some(graph.task(member.capture, member.sends.or(member.waits)?)?.start)
        }),
    };
    for &Member { capture: rank, sends, waits } in &link.members {
        let ends_in = waits.or_else(|| job.call(rank, sends?)?.waits);
        // An operator that only queues the call does not block.
        let tasks = &job.ranks[rank].capture.tasks;
        let blocks = |&task: &_| tasks[task].runs_on != RunsOn::CallingThread;
        let begins_in = sends.filter(blocks).filter(|_| sends != ends_in);
        for task in begins_in.into_iter().chain(ends_in) {
            let Some(nodes) = graph.task(rank, task) else { continue };
            let (start, end) = (graph.nodes[nodes.start].end, graph.nodes[nodes.body].end);
            let stayed_for = |&hub: &usize| graph.nodes[hub].end <= end + PROMPT * (end - start);
            let hub = everyone.filter(stayed_for).or(senders.filter(|_| Some(task) == waits));
            transfer(graph, hub, nodes.body);
        }
    }
}
