//! NCCL and RCCL calls.
//!
//! On the CPU, `c10d::<op>` holds `record_param_comms`, which holds `nccl:<op>`, which holds the
//! launch. Only the kernel's interval is evidence: the CPU side ends when the work is queued.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use swimlane_clock::Ticks;
use swimlane_model::{Capture, CommCall, Group, Peers, RankList, Runner, SequenceKey, Shares};

use super::shared::{NO_PEER, call, group};
use crate::collective_kernels::is_collective_kernel;
use crate::kineto::call_args::{CallArgs, PARAM_COMMS, operation_of_kernel};
use crate::kineto::convert::analysed::Analysed;
use crate::kineto::trace::{Class, Layer, RecordId};

/// The `nccl:<op>` annotations on the CPU. Those on a stream only repeat them.
pub(super) fn annotations<'a>(of: &'a Analysed<'_>) -> impl Iterator<Item = RecordId> + 'a {
    of.trace.call_args.keys().copied().filter(|&record| is_annotation(of, record))
}

fn is_annotation(of: &Analysed<'_>, record: RecordId) -> bool {
    of.trace.name(record).starts_with("nccl:") && of.trace.row(record).layer == Layer::Host
}

pub(super) fn add_calls(of: &Analysed<'_>, capture: &mut Capture) {
    let mut groups = Groups::new(of);
    let stream = |kernels: &[RecordId]| kernels.first().map(|&kernel| of.trace.row(kernel).thread);
    let found = kernels_by_origin(of).into_iter().map(|(origin, kernels)| {
        (origin.issued, gather_args(of, origin.record, kernels.first().copied()), kernels)
    });
    let found: Vec<_> = found.collect();
    // Where groups have no names, each runs on a stream of its own, so one call speaks for all there.
    let sizes: HashMap<_, _> = (found.iter())
        .filter(|(_, args, _)| args.group.is_none())
        .filter_map(|(_, args, kernels)| stream(kernels).zip(args.group_size))
        .collect();
    for (issued, mut args, kernels) in found {
        args.group_size = args.group_size.or_else(|| sizes.get(&stream(&kernels)?).copied());
        let tasks = kernels.iter().filter_map(|&kernel| of.tasks.task(kernel));
        let unlinked = |why, task| CommCall {
            waits: Some(task),
            issued: Some(issued),
            unlinkable: why,
            ..CommCall::default()
        };
        let Some((operation, group)) = args.operation.zip(groups.of(&args)) else {
            let why = Some("the trace does not give their operation or group");
            capture.calls.extend(tasks.map(|task| unlinked(why, task)));
            continue;
        };
        let mut call = call(operation, tasks.clone().next(), issued, &mut capture.strings);
        (call.elements, call.bytes, call.shares) = (args.elements, args.bytes, args.shares);
        if !operation.is_transfer() {
            call.turn = args.seq.map_or(SequenceKey::InOrder, SequenceKey::Recorded);
            (call.peers, call.root) = (Peers::Group(group), args.root);
        } else if let Some(peer) = args.global_peer.or_else(|| group.rank(args.root?)) {
            // A send's and a receive's own numbers need not agree, so they go by order.
            call.peers = Peers::Rank(group, peer);
        } else {
            call.unlinkable = Some(NO_PEER);
        }
        // A call of several kernels begins with the first and ends with the last.
        let mut tasks = tasks;
        call.waits = tasks.next_back();
        capture.calls.push(call);
        capture.calls.extend(tasks.map(|task| unlinked(None, task)));
    }
}

/// A call's annotation, or its kernel if it has none. These sort in program order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Origin {
    issued: Ticks,
    /// Orders the kernels of a CUDA graph, which share one launch.
    start: Ticks,
    record: RecordId,
}

fn kernels_by_origin(of: &Analysed<'_>) -> BTreeMap<Origin, Vec<RecordId>> {
    let trace = of.trace;
    let start = |record: RecordId| trace.records[record].span.start;
    let origin = |issuer, record| Origin { issued: start(issuer), start: start(record), record };
    // A call with no kernel still has its turn: it was empty, or the profiler stopped too soon.
    let mut kernels: BTreeMap<_, Vec<_>> =
        annotations(of).map(|annotation| (origin(annotation, annotation), Vec::new())).collect();
    let is_kernel = |&&record: &&RecordId| {
        trace.records[record].class == Class::DeviceWork && is_collective_kernel(trace.name(record))
    };
    for &kernel in of.tasks.records().iter().filter(is_kernel) {
        let launch = of.arrows.launch(kernel);
        let around = launch.and_then(|it| of.nesting.outward(it).find(|&it| is_annotation(of, it)));
        let key = origin(around.or(launch).unwrap_or(kernel), around.unwrap_or(kernel));
        kernels.entry(key).or_default().push(kernel);
    }
    kernels
}

/// What the kernel, the annotation and the operators around it say, the innermost first.
fn gather_args(of: &Analysed<'_>, origin: RecordId, kernel: Option<RecordId>) -> CallArgs {
    let trace = of.trace;
    let around = |wanted: fn(&str) -> bool| {
        of.nesting.outward(origin).find(|&record| wanted(trace.name(record)))
    };
    // A kernel that was launched before the profiler started has no place in the order.
    let is_bare = kernel == Some(origin) && of.arrows.launch(origin).is_some();
    let by_name = is_bare.then(|| operation_of_kernel(trace.name(origin))).flatten();
    let [kernel, comms, annotation, c10d] = [
        kernel,
        around(|name| name == PARAM_COMMS),
        Some(origin),
        around(|name| name.starts_with("c10d::")),
    ]
    .map(|record| trace.call_args.get(&record?));
    let mut args = kernel
        .filter(|args| args.group.is_some() || args.operation.is_some())
        .or(comms)
        .cloned()
        .unwrap_or_default();
    let annotation = annotation.cloned().unwrap_or_default();
    args.operation = args.operation.or(annotation.operation).or(by_name);
    args.elements = args.elements.or(annotation.elements);
    args.bytes = args.bytes.or(annotation.bytes);
    args.root = annotation.root;
    // An operator can be carried out by others, as an uneven all-gather is by broadcasts.
    if let Some(c10d) = c10d.filter(|c10d| c10d.operation == args.operation) {
        args.root = args.root.or(c10d.root);
        args.group_size = args.group_size.or(c10d.group_size);
        if args.shares == Shares::Unknown {
            args.shares = c10d.shares.clone();
        }
    }
    args
}

/// This rank's process groups.
struct Groups {
    /// The members of those that `pg_config` lists, by name.
    configured: HashMap<String, Option<RankList>>,
    /// Those in use, by name and members.
    interned: BTreeMap<(Option<String>, Option<RankList>), Arc<Group>>,
    world_size: u64,
    /// Whether the trace lists an NCCL group that holds only a part of the job.
    has_subgroups: bool,
}

impl Groups {
    fn new(of: &Analysed<'_>) -> Self {
        let info = &of.trace.distributed;
        let world_size = info.world_size.map_or(0, u64::from);
        let configured = info.groups.iter().filter(|config| config.may_use_nccl);
        let used = of.trace.call_args.values().filter_map(|args| args.group_ranks.as_ref());
        let mut sizes = (configured.filter_map(|config| config.size).map(u64::from))
            .chain(used.map(|ranks| ranks.count().into()));
        Self {
            configured: info.groups.iter().map(|it| (it.name.clone(), it.ranks.clone())).collect(),
            interned: BTreeMap::new(),
            world_size,
            // A group of one runs no kernel.
            has_subgroups: sizes.any(|size| (2..world_size).contains(&size)),
        }
    }

    /// Each era of PyTorch records more: nothing, the size, the ranks, the name.
    fn of(&mut self, args: &CallArgs) -> Option<Arc<Group>> {
        let key = match (&args.group, args.group_ranks.clone()) {
            (Some(name), listed) => {
                (Some(name.clone()), listed.or_else(|| self.configured.get(name)?.clone()))
            }
            (None, Some(ranks)) => {
                (Some(format!("{:?}", Vec::from_iter(ranks.iter()))), Some(ranks))
            }
            (None, None) => {
                let is_whole =
                    args.group_size.map_or(!self.has_subgroups, |size| size >= self.world_size);
                is_whole.then_some((None, None))?
            }
        };
        let new = |(name, ranks): &(Option<String>, Option<RankList>)| {
            group("NCCL", Runner::Stream, name.as_deref(), ranks.clone())
        };
        Some(Arc::clone(self.interned.entry(key).or_insert_with_key(new)))
    }
}
