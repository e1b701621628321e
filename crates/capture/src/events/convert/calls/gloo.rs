//! gloo calls.
//!
//! `c10d::<op>` only queues a collective. One of its group's two threads then runs it as
//! `gloo:<op>`, and no id joins the two. Sends and receives stay on the caller's thread.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, CommCall, Operation, Peers, Runner, Strings, WaitEnd};

use super::launches;
use super::shared::{NO_PEER, UNFINISHED, call, group};
use crate::events::call_args::CallArgs;
use crate::events::convert::Analysed;
use crate::events::trace::{Layer, RecordId, Thread, ThreadLayer};

/// A `c10d::` operator or a `gloo:` annotation.
#[derive(Clone, Copy)]
struct Event<'t> {
    record: RecordId,
    thread: Thread,
    span: Span,
    operation: Operation,
    args: &'t CallArgs,
    /// For a collective on one of gloo's threads, when that thread had finished the one before.
    thread_free: Option<Ticks>,
}

pub(super) fn add_calls(of: &Analysed<'_>, capture: &mut Capture) {
    let run = events(of, "gloo:");
    if run.is_empty() {
        return;
    }
    let configured = of.trace.distributed.groups.iter().filter(|config| config.uses_gloo);
    let group = |name, ranks| group("gloo", Runner::HostThreads, name, ranks);
    capture.worker_groups = configured.map(|it| group(Some(&it.name), it.ranks.clone())).collect();
    if capture.worker_groups.is_empty() {
        capture.worker_groups.push(group(None, None));
    }
    let for_nccl: HashSet<_> =
        launches::call_records(of).into_iter().flat_map(|it| of.nesting.outward(it)).collect();
    let mut queued = events(of, "c10d::");
    queued.retain(|event| !for_nccl.contains(&event.record));

    let (transfers, collectives): (Vec<_>, Vec<_>) =
        run.into_iter().partition(|event| event.operation.is_transfer());
    add_transfers(of, &transfers, capture);
    let mut calls = collective_calls(of, &collectives, &queued, &mut capture.strings);
    calls.sort_by_key(|call| call.issued);
    capture.calls.extend(calls);
}

/// The records on the CPU whose names start with `prefix`, in time order.
fn events<'t>(of: &Analysed<'t>, prefix: &str) -> Vec<Event<'t>> {
    let trace = of.trace;
    let event = |(&record, args): (&RecordId, &'t CallArgs)| {
        let (ThreadLayer { thread, layer }, span) = (trace.row(record), trace.records[record].span);
        let wanted = layer != Layer::DeviceAnnotations && trace.name(record).starts_with(prefix);
        let operation = args.operation.filter(|_| wanted)?;
        Some(Event { record, thread, span, operation, args, thread_free: None })
    };
    let mut events: Vec<_> = trace.call_args.iter().filter_map(event).collect();
    events.sort_by_key(|event| (event.span.start, event.record));
    events
}

fn add_transfers(of: &Analysed<'_>, transfers: &[Event<'_>], capture: &mut Capture) {
    for event in transfers {
        let row = of.trace.find_row(ThreadLayer { thread: event.thread, layer: Layer::Host });
        let inner =
            row.and_then(|row| of.nesting.at(row, event.span.start, None, &mut Default::default()));
        let operator = inner.into_iter().flat_map(|it| of.nesting.outward(it)).find_map(|record| {
            let args = of.trace.call_args.get(&record)?;
            Some((record, args, args.root.filter(|_| args.operation == Some(event.operation))?))
        });
        let sends = event.operation == Operation::Send;
        let task = of.tasks.task(event.record);
        let mut call = call(event.operation, task, event.span.start, &mut capture.strings);
        (call.elements, call.bytes) = (event.args.elements, event.args.bytes);
        call.unlinkable = Some(NO_PEER);
        if let Some((operator, args, position)) = operator {
            call.peers = Peers::Position { position, tag: args.tag.unwrap_or(0) };
            call.issued = Some(of.trace.start(operator));
            call.unlinkable = (event.args.unfinished && !sends).then_some(UNFINISHED);
            // `gloo:send` begins after the data has left, and so can begin after the receive ends.
            call.sends = if sends { of.tasks.task(operator) } else { task };
        }
        capture.calls.push(call);
    }
}

/// The calls that gloo's threads carried out, each joined to the operator that queued it.
fn collective_calls(
    of: &Analysed<'_>,
    collectives: &[Event<'_>],
    queued: &[Event<'_>],
    strings: &mut Strings,
) -> Vec<CommCall> {
    let mut by_operation: BTreeMap<_, (Vec<_>, Vec<_>)> = BTreeMap::new();
    let mut last_end = BTreeMap::new();
    for &event in collectives {
        let thread_free = last_end.insert(event.thread, event.span.end);
        by_operation.entry(event.operation).or_default().0.push(Event { thread_free, ..event });
    }
    for event in queued {
        // gloo runs a reduce-scatter as an all-reduce.
        let scatters = event.operation == Operation::ReduceScatter
            && !by_operation.contains_key(&Operation::ReduceScatter);
        let operation = if scatters { Operation::AllReduce } else { event.operation };
        by_operation.entry(operation).or_default().1.push(event);
    }
    let threads =
        collectives.iter().map(|event| start_order(event.thread)).sorted().dedup().collect_vec();
    let mut calls = Vec::new();
    for (works, queued) in by_operation.values().flat_map(|(works, queued)| alike(works, queued)) {
        for (nth, work) in works.iter().enumerate() {
            let Event { record, thread, span, operation, args, .. } = **work;
            let operator = queued.get(nth).copied().unwrap_or(work);
            let swapped = |first| may_have_swapped(&works, &queued, first);
            let issued = operator.span.start.min(span.start);
            let thread = threads.partition_point(|&other| other < start_order(thread));
            calls.push(CommCall {
                peers: Peers::OfWorkerThread { thread, group_size: operator.args.group_size },
                root: operator.args.root,
                elements: args.elements.or(operator.args.elements),
                bytes: args.bytes.max(operator.args.bytes),
                shares: operator.args.shares.clone(),
                totals: operator.args.totals,
                may_be_swapped: swapped(nth) || nth.checked_sub(1).is_some_and(swapped),
                wait_end: if args.unfinished { WaitEnd::Unrecorded } else { WaitEnd::OwnEnd },
                ..call(operation, of.tasks.task(record), issued, strings)
            });
        }
    }
    calls
}

/// Sorts threads by when they were started. Linux counts ids up from the process's own, and begins
/// again with low ones when they run out, which is at 32,768 on many hosts.
fn start_order(thread: Thread) -> (bool, Thread) {
    (thread.tid < thread.pid, thread)
}

type Alike<'a, 't> = (Vec<&'a Event<'t>>, Vec<&'a Event<'t>>);

/// Splits one operation's work, and the operators that queued it, into lists that nothing tells
/// apart but their order. The operators are left out unless they go one to one with the work.
fn alike<'a, 't>(works: &'a [Event<'t>], queued: &[&'a Event<'t>]) -> Vec<Alike<'a, 't>> {
    let fits = |(works, queued): &Alike<'_, '_>| {
        works.len() == queued.len()
            && works.iter().zip(queued).all(|(work, call)| call.span.start <= work.span.start)
    };
    let mut by_size: BTreeMap<_, Alike<'_, '_>> = BTreeMap::new();
    works.iter().for_each(|work| by_size.entry(work.args.elements).or_default().0.push(work));
    queued.iter().for_each(|call| by_size.entry(call.args.elements).or_default().1.push(call));
    let all = (works.iter().collect(), queued.to_vec());
    if by_size.values().all(fits) {
        by_size.into_values().collect()
    } else if fits(&all) {
        vec![all]
    } else {
        by_size.into_values().map(|(works, _)| (works, Vec::new())).collect()
    }
}

/// Whether works `first` and `first + 1` may have been queued the other way round. Two threads that
/// take work from one queue at once can begin it in either order.
fn may_have_swapped(works: &[&Event<'_>], queued: &[&Event<'_>], first: usize) -> bool {
    let (Some(a), Some(b)) = (works.get(first), works.get(first + 1)) else { return false };
    let both_queued = match queued.get(first + 1) {
        Some(second) => second.span.start <= a.span.start,
        None => b.span.start < a.span.end,
    };
    let both_free = b.thread_free.is_none_or(|free| free <= a.span.start);
    a.thread != b.thread && both_queued && both_free
}
