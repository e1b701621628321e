//! NCCL and RCCL calls.
//!
//! On the CPU, `c10d::<op>` holds `record_param_comms`, which holds `nccl:<op>`, which holds the
//! launch. Only the kernel's interval is evidence: the CPU side ends when the work is queued.

use std::collections::{BTreeMap, HashMap};

use super::args::{CallArgs, PARAM_COMMS, is_nccl_kernel};
use super::call::{Call, Group, Library, Peer, RankCalls, Route};
use crate::collective::Operation;
use crate::kineto::convert::Analysed;
use crate::kineto::trace::{Class, Layer, RecordId};

/// The `nccl:<op>` annotations on the CPU. Those on a stream only repeat them.
pub(super) fn annotations<'a>(of: &'a Analysed<'_>) -> impl Iterator<Item = RecordId> + 'a {
    of.trace.call_args.keys().copied().filter(|&record| is_annotation(of, record))
}

fn is_annotation(of: &Analysed<'_>, record: RecordId) -> bool {
    of.trace.name(record).starts_with("nccl:") && of.trace.row(record).layer == Layer::Host
}

pub(super) fn add_calls(of: &Analysed<'_>, calls: &mut RankCalls) {
    let trace = of.trace;
    // A call with no kernel still has its turn: it was empty, or the profiler stopped too soon.
    let start = |record: RecordId| trace.records[record].span.start;
    let mut kernels_of: BTreeMap<_, Vec<_>> =
        annotations(of).map(|origin| ((start(origin), origin), Vec::new())).collect();
    let is_kernel = |&&record: &&RecordId| {
        trace.records[record].class == Class::DeviceWork && is_nccl_kernel(trace.name(record))
    };
    for &kernel in of.tasks.records().iter().filter(is_kernel) {
        let launch = of.arrows.launch(kernel);
        let around = launch.and_then(|it| of.nesting.outward(it).find(|&it| is_annotation(of, it)));
        let key = (start(around.or(launch).unwrap_or(kernel)), around.unwrap_or(kernel));
        kernels_of.entry(key).or_default().push(kernel);
    }
    let groups = Groups::new(of);
    for ((issued, origin), kernels) in kernels_of {
        let args = gather_args(of, origin, kernels.first().copied());
        let tasks = kernels.iter().filter_map(|&kernel| of.tasks.task(kernel));
        calls.waits.extend(tasks.clone());
        let task = tasks.clone().next().filter(|_| kernels.len() == 1);
        let Some((operation, group)) = args.operation.zip(groups.of(&args)) else {
            tasks.for_each(|_| calls.give_up("the trace does not give their operation or group"));
            continue;
        };
        let CallArgs { seq: number, elements, splits, root, .. } = args;
        let call = Call { operation, task, issued, number, elements, splits, root };
        if !matches!(operation, Operation::Send | Operation::Receive) {
            calls.collectives.entry(group).or_default().push(call);
        } else if let Some(peer) = args.global_peer.or_else(|| group.member(root?)) {
            let label = if group.name.is_some() { group.title() } else { "NCCL".to_owned() };
            let route =
                Route { sends: operation == Operation::Send, label, peer: Peer::Rank(peer) };
            calls.transfers.entry(route).or_default().push(call);
        } else {
            calls.give_up(super::NO_PEER);
        }
    }
}

/// What the kernel, the annotation and the operators around it say, the innermost first.
fn gather_args(of: &Analysed<'_>, origin: RecordId, kernel: Option<RecordId>) -> CallArgs {
    let trace = of.trace;
    let around = |wanted: fn(&str) -> bool| {
        of.nesting.outward(origin).find(|&record| wanted(trace.name(record)))
    };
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
    args.operation = args.operation.or(annotation.operation);
    args.elements = args.elements.or(annotation.elements);
    args.root = annotation.root;
    // An operator can be carried out by others, as an uneven all-gather is by broadcasts.
    if let Some(c10d) = c10d.filter(|c10d| c10d.operation == args.operation) {
        args.root = args.root.or(c10d.root);
        if args.splits == super::args::Splits::Unknown {
            args.splits = c10d.splits;
        }
    }
    args
}

/// This rank's process groups.
struct Groups {
    by_name: HashMap<String, Group>,
    /// Whether some group is known to hold only a part of the job.
    has_subgroups: bool,
}

impl Groups {
    fn new(of: &Analysed<'_>) -> Self {
        let info = &of.trace.distributed;
        let configured = info.groups.iter().map(|config| config.ranks.as_ref());
        let used = of.trace.call_args.values().map(|args| args.group_ranks.as_ref());
        let mut sizes = configured.chain(used).flatten().map(|ranks| ranks.len());
        Self {
            by_name: (info.groups.iter())
                .map(|config| (config.name.clone(), Group::named(Library::Nccl, config)))
                .collect(),
            has_subgroups: info.world_size.is_some_and(|world| sizes.any(|n| n < world as usize)),
        }
    }

    fn of(&self, args: &CallArgs) -> Option<Group> {
        let Some(name) = &args.group else {
            return (!self.has_subgroups).then(|| Group::whole_job(Library::Nccl));
        };
        let configured = self.by_name.get(name).and_then(|group| group.ranks.clone());
        let ranks = args.group_ranks.clone().or(configured);
        Some(Group { library: Library::Nccl, name: Some(name.clone()), ranks })
    }
}
