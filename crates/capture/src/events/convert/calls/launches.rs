//! Which call on the CPU launched each collective kernel.
//!
//! `c10d::<op>` holds `record_param_comms`, which holds the annotation `nccl:<op>`, which holds the
//! launch. PyTorch 2.15 leaves out the annotation's prefix. The items of a batch, such as those of
//! `batch_isend_irecv`, launch nothing: one more call just after them launches the kernel for all.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_clock::Ticks;

use crate::collective_kernels::is_nccl_kernel;
use crate::events::call_args::{CallArgs, PARAM_COMMS};
use crate::events::convert::Analysed;
use crate::events::trace::{Class, Layer, RecordId};

/// One call, and the kernels that carried it out.
pub(super) struct Launch {
    /// The innermost record of the call on the CPU, or its kernel if it has none.
    pub(super) record: RecordId,
    pub(super) issued: Ticks,
    /// None if it was empty, or if the profiler stopped too soon. It still has its turn.
    pub(super) kernels: Vec<RecordId>,
    /// If it launches a batch, the records of the calls in that.
    pub(super) items: Vec<RecordId>,
}

/// The innermost record of each NCCL call on the CPU.
pub(super) fn call_records(of: &Analysed<'_>) -> BTreeSet<RecordId> {
    let is_call = |&(record, args): &(RecordId, &CallArgs)| {
        let name = of.trace.name(record);
        name.starts_with("nccl:")
            || args.is_from_nccl
            || (name == PARAM_COMMS && (args.operation.is_some() || args.is_batch))
    };
    innermost(of, on_host(of).filter(is_call).map(|(record, _)| record).collect())
}

/// The records on the CPU that have to do with communication. Those on a stream only repeat them.
fn on_host<'t>(of: &Analysed<'t>) -> impl Iterator<Item = (RecordId, &'t CallArgs)> {
    let all = of.trace.call_args.iter().map(|(&record, args)| (record, args));
    all.filter(|&(record, _)| of.trace.row(record).layer == Layer::Host)
}

/// Those of `records` that hold none of the others.
fn innermost(of: &Analysed<'_>, mut records: BTreeSet<RecordId>) -> BTreeSet<RecordId> {
    let outer: FxHashSet<_> =
        records.iter().flat_map(|&it| of.nesting.outward(it).skip(1)).collect();
    records.retain(|record| !outer.contains(record));
    records
}

/// Every call, in program order.
pub(super) fn in_order(of: &Analysed<'_>) -> Vec<Launch> {
    let trace = of.trace;
    let is_kernel = |&&record: &&RecordId| {
        trace.records[record].class == Class::DeviceWork && is_nccl_kernel(trace.name(record))
    };
    let kernels = Vec::from_iter(of.tasks.records().iter().filter(is_kernel).copied());
    let mut calls = call_records(of);
    // Other backends write `record_param_comms` too.
    calls.retain(|&call| !kernels.is_empty() || trace.name(call) != PARAM_COMMS);
    if !trace.has_gloo_transfers && calls.iter().any(|&call| is_batch_record(of, call)) {
        // In the rewritten backend an item has only its operator.
        let is_item = |&it: &RecordId| matches!(trace.name(it), "c10d::send" | "c10d::recv_");
        calls.extend(on_host(of).map(|(record, _)| record).filter(is_item));
        calls = innermost(of, calls);
    }

    // The kernels of a CUDA graph share one launch, so their own starts order them.
    let key = |issuer, record| (trace.start(issuer), trace.start(record), record);
    let mut by_call: BTreeMap<_, _> = calls.iter().map(|&it| (key(it, it), Vec::new())).collect();
    for kernel in kernels {
        let launch = of.arrows.launch(kernel);
        let call = launch.and_then(|it| of.nesting.outward(it).find(|it| calls.contains(it)));
        let key = key(call.or(launch).unwrap_or(kernel), call.unwrap_or(kernel));
        by_call.entry(key).or_default().push(kernel);
    }
    let launch =
        |((issued, _, record), kernels)| Launch { record, issued, kernels, items: Vec::new() };
    gather_batches(of, by_call.into_iter().map(launch).collect())
}

/// Moves into each batch the calls just before it on its thread that launched nothing.
fn gather_batches(of: &Analysed<'_>, mut launches: Vec<Launch>) -> Vec<Launch> {
    let trace = of.trace;
    let closes_batch = |launch: &Launch| is_batch_record(of, launch.record);
    if !launches.iter().any(closes_batch) {
        return launches;
    }
    // A call whose kernel was lost still shows its launch, and is no item.
    let is_launch = |&id: &RecordId| {
        trace.records[id].class == Class::Runtime && trace.name(id).contains("Launch")
    };
    let launching: FxHashSet<_> =
        trace.records.ids().filter(is_launch).flat_map(|it| of.nesting.outward(it)).collect();
    let mut pending = FxHashMap::<_, Vec<RecordId>>::default();
    for launch in &mut launches {
        let pending = pending.entry(trace.records[launch.record].row).or_default();
        if closes_batch(launch) {
            launch.items = std::mem::take(pending);
        } else if launch.kernels.is_empty() && !launching.contains(&launch.record) {
            pending.push(launch.record);
        } else {
            pending.clear();
        }
    }
    let items: FxHashSet<_> = launches.iter().flat_map(|it| &it.items).copied().collect();
    launches.retain(|launch| !items.contains(&launch.record));
    launches
}

fn is_batch_record(of: &Analysed<'_>, record: RecordId) -> bool {
    of.trace.call_args.get(&record).is_some_and(|args| args.is_batch)
}
