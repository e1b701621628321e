//! This rank's part in communication, as far as its task graph gives that away.
//!
//! The runtime records no notify, wait or peer. But ranks signal through an INT32 tensor of shape
//! [ranks, 1] that comes from outside the graph. A task that only reads, and reads such a tensor,
//! has no purpose but to wait on it; the nearest earlier task that writes it is the one that
//! notifies the peers. Any looser rule takes block tables and token counts for signals.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_model::{Capture, CommCall, Group, Members, Peers, Runner, TaskId, WaitEnd};

use super::builtin::Builtin;
use super::program::{Graph, Node, Program};
use super::tasks::Work;

/// The exchanges in program order. Tasks that left no rows are among them, so that the n-th on one
/// rank is still the n-th on another.
pub(super) fn find(capture: &Capture, work: &Work, program: &Program) -> Vec<CommCall> {
    let Some(graph) = &program.graph else { return Vec::new() };
    let signals = signals(graph);
    let mut last_writer = FxHashMap::<u64, TaskId>::default();
    let mut exchanges = Vec::new();
    for node in &graph.tasks {
        let Some(task) = work.task(node.task_id.0) else { continue };
        if work.tasks[task.index()].first_kernel().is_none() {
            continue;
        }
        let name = capture.tasks[task].name;
        let columns = node.args.integers.iter().filter_map(|arg| Some((arg, arg.column()?)));
        let used = columns.filter(|(_, (tensor, _))| signals.contains(tensor));
        if let Some(builtin) = Builtin::named(&capture.strings[name]) {
            exchanges.push(collective(builtin, node, task, capture, program.rank));
        } else if !node.args.writes {
            // A wait on several signals needs them all, and the latest sender says the most.
            let senders = used.filter_map(|(_, (tensor, n))| Some((*last_writer.get(&tensor)?, n)));
            exchanges.extend(senders.max().map(|(sender, ranks)| CommCall {
                name,
                peers: peers(&capture.strings[name], Members::Count(ranks)),
                sends: Some(sender),
                waits: Some(task),
                wait_end: WaitEnd::FirstSuccessor,
                ..CommCall::default()
            }));
        } else {
            let written = used.filter(|(argument, _)| argument.is_written());
            last_writer.extend(written.map(|(_, (tensor, _))| (tensor, task)));
        }
    }
    exchanges
}

/// The ranks that run a kernel called `name` are one group.
fn peers(name: &str, members: Members) -> Peers {
    Peers::Group(Arc::new(Group { name: name.to_owned(), members, runner: Runner::TaskGraph }))
}

/// The tensors of a signal's type and shape that no task created.
fn signals(graph: &Graph) -> FxHashSet<u64> {
    let arguments = graph.tasks.iter().flat_map(|node| &node.args.integers);
    let mut signals: FxHashSet<_> = arguments.filter_map(|arg| Some(arg.column()?.0)).collect();
    for tensor in graph.created() {
        signals.remove(&tensor);
    }
    signals
}

fn collective(
    builtin: Builtin,
    node: &Node,
    task: TaskId,
    capture: &Capture,
    rank: u32,
) -> CommCall {
    let name = capture.tasks[task].name;
    // It may run on some of the ranks only. Its signal is its first INT32 argument.
    let signal = node.args.integers.first();
    let ranks = signal.and_then(|signal| signal.dimension(builtin.rank_dimension));
    CommCall {
        name,
        peers: peers(&capture.strings[name], ranks.map_or(Members::Everyone, Members::Count)),
        sends: builtin.root.is_none_or(|root| root == rank).then_some(task),
        waits: (builtin.root != Some(rank)).then_some(task),
        ..CommCall::default()
    }
}
