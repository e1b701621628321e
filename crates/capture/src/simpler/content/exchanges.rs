//! This rank's part in communication, as far as its task graph gives that away.
//!
//! The runtime records no notify, wait or peer. But ranks signal through an INT32 tensor of shape
//! [ranks, 1] that comes from outside the graph. A task that only reads, and reads such a tensor
//! after another task wrote it, has no purpose but to wait on it, and the writer is the one that
//! notifies the peers. That is a call.
//!
//! Programs also mark a signal as an input of its sender, or notify and wait in one task. Token
//! counts and the kernel that clears the signals look just the same, so any other task that takes
//! such a tensor is only a candidate, which the times must confirm.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_model::{
    Capture, CommCall, Group, Members, Peers, Runner, TaskId, WaitCandidate, WaitEnd,
};

use super::builtin::Builtin;
use super::program::{Graph, Node, Program};
use super::tasks::Work;

/// The calls and the candidates, in program order. Tasks that left no rows are among them, so that
/// the n-th on one rank is still the n-th on another.
pub(super) fn find(
    capture: &Capture,
    work: &Work,
    program: &Program,
) -> (Vec<CommCall>, Vec<WaitCandidate>) {
    let (mut calls, mut candidates) = (Vec::new(), Vec::new());
    let Some(graph) = &program.graph else { return (calls, candidates) };
    let signals = signals(graph);
    let mut last_writer = FxHashMap::<u64, TaskId>::default();
    // For each signal, the task that may have notified through it since it was last waited on.
    let mut last_sender = FxHashMap::<u64, TaskId>::default();
    for node in &graph.tasks {
        let Some(task) = work.task(node.task_id.0) else { continue };
        if work.tasks[task.index()].first_kernel().is_none() {
            continue;
        }
        let name = capture.tasks[task].name;
        if let Some(builtin) = Builtin::named(&capture.strings[name]) {
            calls.push(collective(builtin, node, task, capture, program.rank));
            continue;
        }
        let columns = node.args.integers.iter().filter_map(|arg| Some((arg, arg.column()?)));
        let used: Vec<_> = columns.filter(|(_, (tensor, _))| signals.contains(tensor)).collect();
        let Some(&(_, (first_signal, ranks))) = used.first() else { continue };
        // A wait on several signals needs them all, and the latest sender says the most.
        let writers = used.iter().filter_map(|(_, (id, n))| Some((*last_writer.get(id)?, *n)));
        let senders = used.iter().filter_map(|(_, (tensor, _))| last_sender.remove(tensor));
        let sender = senders.max().filter(|&sender| capture.tasks[sender].name != name);
        match writers.max().filter(|_| !node.args.writes) {
            Some((writer, ranks)) => calls.push(CommCall {
                name,
                peers: peers(&capture.strings[name], Members::Count(ranks)),
                sends: Some(writer),
                waits: Some(task),
                wait_end: WaitEnd::FirstSuccessor,
                ..CommCall::default()
            }),
            None => {
                let sends = sender.unwrap_or(task);
                candidates.push(WaitCandidate {
                    sends,
                    waits: task,
                    ranks: Some(ranks),
                    is_barrier: false,
                });
            }
        }
        let written = used.iter().filter(|(argument, _)| argument.is_written());
        last_writer.extend(written.map(|&(_, (tensor, _))| (tensor, task)));
        // A task that takes several signals at once is more likely to clear them than to notify.
        if sender.is_none() && used.len() == 1 {
            last_sender.insert(first_signal, task);
        }
    }
    (calls, candidates)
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
    // It may run on some of the ranks only. Its signal is its first INT32 argument, unless that is
    // its data and a later one has a signal's shape.
    let integers = &node.args.integers;
    let column = integers.iter().find(|it| builtin.rank_dimension == 0 && it.column().is_some());
    let signal = column.or(integers.first());
    let ranks = signal.and_then(|signal| signal.dimension(builtin.rank_dimension));
    CommCall {
        name,
        peers: peers(&capture.strings[name], ranks.map_or(Members::Everyone, Members::Count)),
        sends: builtin.root.is_none_or(|root| root == rank).then_some(task),
        waits: (builtin.root != Some(rank)).then_some(task),
        ..CommCall::default()
    }
}
