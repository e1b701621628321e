//! gloo calls.
//!
//! `c10d::<op>` only queues a collective. One of its group's two threads then runs it as
//! `gloo:<op>`, and no id joins the two. Sends and receives stay on the caller's thread.

use std::collections::{BTreeMap, HashSet};

use swimlane_clock::{Span, Ticks};

use super::args::CallArgs;
use super::call::{Call, Group, Library, Peer, RankCalls, Route};
use super::nccl;
use crate::collective::Operation;
use crate::kineto::convert::Analysed;
use crate::kineto::trace::{Layer, RecordId, Row, Thread};

/// A `c10d::` operator or a `gloo:` annotation.
#[derive(Clone, Copy)]
struct Step<'t> {
    record: RecordId,
    thread: Thread,
    span: Span,
    operation: Operation,
    args: &'t CallArgs,
}

/// A collective on one of gloo's threads.
struct Work<'t> {
    step: Step<'t>,
    /// When its thread had finished the one before.
    thread_free: Option<Ticks>,
}

pub(super) fn add_calls(of: &Analysed<'_>, calls: &mut RankCalls) {
    let run = steps(of, "gloo:");
    if run.is_empty() {
        return;
    }
    let configured = of.trace.distributed.groups.iter().filter(|config| config.uses_gloo);
    calls.gloo_groups = configured.map(|config| Group::named(Library::Gloo, config)).collect();
    if calls.gloo_groups.is_empty() {
        calls.gloo_groups.push(Group::whole_job(Library::Gloo));
    }
    let for_nccl: HashSet<_> =
        nccl::annotations(of).flat_map(|it| of.nesting.outward(it)).collect();
    let mut queued = steps(of, "c10d::");
    queued.retain(|step| !for_nccl.contains(&step.record));

    let (transfers, collectives): (Vec<_>, Vec<_>) = run
        .into_iter()
        .partition(|step| matches!(step.operation, Operation::Send | Operation::Receive));
    add_transfers(of, &transfers, calls);
    calls.waits.extend(collectives.iter().filter_map(|step| of.tasks.task(step.record)));
    calls.gloo_threads = by_thread(of, &collectives, &queued);
}

/// The records on the CPU whose names start with `prefix`, in time order.
fn steps<'t>(of: &Analysed<'t>, prefix: &str) -> Vec<Step<'t>> {
    let trace = of.trace;
    let step = |(&record, args): (&RecordId, &'t CallArgs)| {
        let (Row { thread, layer }, span) = (trace.row(record), trace.records[record].span);
        let wanted = layer != Layer::DeviceAnnotations && trace.name(record).starts_with(prefix);
        Some(Step { record, thread, span, operation: args.operation.filter(|_| wanted)?, args })
    };
    let mut steps: Vec<_> = trace.call_args.iter().filter_map(step).collect();
    steps.sort_by_key(|step| (step.span.start, step.record));
    steps
}

fn add_transfers(of: &Analysed<'_>, transfers: &[Step<'_>], calls: &mut RankCalls) {
    let on_host = of.trace.rows.entries().filter(|(_, row)| row.layer == Layer::Host);
    let rows: BTreeMap<_, _> = on_host.map(|(id, row)| (row.thread, id)).collect();
    for step in transfers {
        let inner =
            rows.get(&step.thread).and_then(|&row| of.nesting.at(row, step.span.start, None));
        let operator = inner.into_iter().flat_map(|it| of.nesting.outward(it)).find_map(|record| {
            let args = of.trace.call_args.get(&record)?;
            Some((record, args, args.root.filter(|_| args.operation == Some(step.operation))?))
        });
        let sends = step.operation == Operation::Send;
        calls.waits.extend(of.tasks.task(step.record).filter(|_| !sends));
        let Some((operator, args, peer)) = operator else {
            calls.give_up(super::NO_PEER);
            continue;
        };
        // `gloo:send` begins after the data has left, and so can begin after the receive has ended.
        let task = of.tasks.task(if sends { operator } else { step.record });
        let call =
            Call::new(step.operation, task.filter(|_| !step.args.unfinished), step.span.start);
        let label = format!("gloo tag {}", args.tag.unwrap_or(0));
        let route = Route { sends, label, peer: Peer::Place(peer) };
        calls
            .transfers
            .entry(route)
            .or_default()
            .push(Call { elements: step.args.elements, ..call });
    }
}

/// The calls that each thread carried out.
fn by_thread(of: &Analysed<'_>, collectives: &[Step<'_>], queued: &[Step<'_>]) -> Vec<Vec<Call>> {
    let mut by_operation: BTreeMap<_, (Vec<_>, Vec<_>)> = BTreeMap::new();
    let mut last_end = BTreeMap::new();
    for &step in collectives {
        let thread_free = last_end.insert(step.thread, step.span.end);
        by_operation.entry(step.operation).or_default().0.push(Work { step, thread_free });
    }
    for step in queued {
        // gloo runs a reduce-scatter as an all-reduce.
        let scatters = step.operation == Operation::ReduceScatter
            && !by_operation.contains_key(&Operation::ReduceScatter);
        let operation = if scatters { Operation::AllReduce } else { step.operation };
        by_operation.entry(operation).or_default().1.push(step);
    }
    let mut threads: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (works, queued) in by_operation.values() {
        for (works, queued) in alike(works, queued) {
            for (nth, work) in works.iter().enumerate() {
                threads.entry(work.step.thread).or_default().push(call(of, &works, &queued, nth));
            }
        }
    }
    threads.into_values().collect()
}

type Alike<'a, 't> = (Vec<&'a Work<'t>>, Vec<&'a Step<'t>>);

/// Splits one operation's work, and the operators that queued it, into lists that nothing tells
/// apart but their order. The operators are left out unless they go one to one with the work.
fn alike<'a, 't>(works: &'a [Work<'t>], queued: &[&'a Step<'t>]) -> Vec<Alike<'a, 't>> {
    let fits = |(works, queued): &Alike<'_, '_>| {
        works.len() == queued.len()
            && works.iter().zip(queued).all(|(work, call)| call.span.start <= work.step.span.start)
    };
    let mut by_size: BTreeMap<_, Alike<'_, '_>> = BTreeMap::new();
    works.iter().for_each(|work| by_size.entry(work.step.args.elements).or_default().0.push(work));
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

fn call(of: &Analysed<'_>, works: &[&Work<'_>], queued: &[&Step<'_>], nth: usize) -> Call {
    // Two threads that take work from one queue at once can begin it in either order.
    let may_have_swapped = |first: usize| {
        let (Some(a), Some(b)) = (works.get(first), works.get(first + 1)) else { return false };
        let both_queued = match queued.get(first + 1) {
            Some(second) => second.span.start <= a.step.span.start,
            None => b.step.span.start < a.step.span.end,
        };
        let both_free = b.thread_free.is_none_or(|free| free <= a.step.span.start);
        a.step.thread != b.step.thread && both_queued && both_free
    };
    let Step { record, span, operation, args, .. } = works[nth].step;
    let doubtful = may_have_swapped(nth) || nth.checked_sub(1).is_some_and(may_have_swapped);
    let task = of.tasks.task(record).filter(|_| !doubtful && !args.unfinished);
    match queued.get(nth) {
        Some(operator) => Call {
            elements: args.elements.or(operator.args.elements),
            splits: operator.args.splits,
            root: operator.args.root,
            ..Call::new(operation, task, operator.span.start)
        },
        None => Call { elements: args.elements, ..Call::new(operation, task, span.start) },
    }
}
