//! NCCL and RCCL calls.
//!
//! Only the kernel's interval is evidence: the CPU side ends when the work is queued.

use std::collections::HashMap;
use std::sync::Arc;

use swimlane_model::{Capture, CommCall, Group, Operation, Peers, SequenceKey, Shares};

use super::groups::Groups;
use super::launches::{self, Launch};
use super::shared::{NO_PEER, call, unlinked};
use crate::events::call_args::{CallArgs, PARAM_COMMS, operation_of_kernel};
use crate::events::convert::Analysed;
use crate::events::trace::RecordId;

const UNIDENTIFIED: &str = "the trace does not give their operation or group";

pub(super) fn add_calls(of: &Analysed<'_>, capture: &mut Capture) {
    let mut groups = Groups::new(of);
    let stream = |launch: &Launch| launch.kernels.first().map(|&it| of.trace.row(it).thread);
    let launches = launches::in_order(of);
    // Where groups have no names, each runs on a stream of its own, so one call speaks for all there.
    let has_unnamed =
        of.trace.call_args.values().any(|it| it.group.is_none() && it.group_size.is_some());
    let sizes: HashMap<_, _> = (launches.iter().filter(|_| has_unnamed))
        .flat_map(|launch| calls_in(of, launch).into_iter().map(move |args| (launch, args)))
        .filter(|(_, args)| args.group.is_none())
        .filter_map(|(launch, args)| stream(launch).zip(args.group_size))
        .collect();
    capture.calls.reserve(launches.len());
    for launch in &launches {
        let tasks = Vec::from_iter(launch.kernels.iter().filter_map(|&it| of.tasks.task(it)));
        let issued = Some(launch.issued);
        for mut args in calls_in(of, launch) {
            args.group_size = args.group_size.or_else(|| sizes.get(&stream(launch)?).copied());
            let Some((operation, group)) = args.operation.zip(groups.of(&args)) else {
                capture
                    .calls
                    .extend(tasks.iter().map(|&it| unlinked(it, issued, Some(UNIDENTIFIED))));
                continue;
            };
            let mut call =
                call(operation, tasks.first().copied(), launch.issued, &mut capture.strings);
            // A call on several streams begins with the first and ends with the last.
            call.waits = tasks.last().copied();
            add_peers(&mut call, &args, group, capture.rank.unwrap_or_default().number);
            (call.elements, call.bytes) = (args.elements, args.bytes);
            (call.shares, call.totals) = (args.shares, args.totals);
            capture.calls.push(call);
            capture.calls.extend(tasks.iter().rev().skip(1).map(|&it| unlinked(it, issued, None)));
        }
    }
}

fn add_peers(call: &mut CommCall, args: &CallArgs, group: Arc<Group>, own_rank: u32) {
    // Some versions name the caller where others name the root or the peer, so only another
    // member's position says anything. The root learns from the others that it is the root.
    let named =
        args.named_position.filter(|&it| group.position(own_rank).is_some_and(|own| own != it));
    let position = args.root.or(named);
    if !call.operation.is_some_and(Operation::is_transfer) {
        call.turn = args.seq.map_or(SequenceKey::InOrder, SequenceKey::Recorded);
        call.root = position.filter(|_| !call.operation.is_some_and(Operation::is_barrier));
        call.peers = Peers::Group(group);
    } else if let Some(peer) = args.global_peer.or_else(|| group.rank(position?)) {
        // A send's and a receive's own numbers need not agree, so they go by order.
        call.peers = Peers::Rank(group, peer);
    } else {
        call.unlinkable = Some(NO_PEER);
    }
}

/// The arguments of each call that `launch` carries out.
fn calls_in(of: &Analysed<'_>, launch: &Launch) -> Vec<CallArgs> {
    let kernel = launch.kernels.first().copied();
    let mut own = gather_args(of, launch.record, kernel);
    // One operator can be run as a batch, as an uneven all-gather is. It is still one call.
    if own.operation.is_none() && !launch.items.is_empty() {
        let of_item = |&item: &RecordId| {
            let mut args = gather_args(of, item, None);
            if args.group.is_none() {
                args.group.clone_from(&own.group);
            }
            args
        };
        return launch.items.iter().map(of_item).collect();
    }
    // A kernel that was launched before the profiler started has no place in the order.
    let launched = kernel.filter(|&kernel| of.arrows.launch(kernel).is_some());
    own.operation = own.operation.or_else(|| operation_of_kernel(of.trace.name(launched?)));
    vec![own]
}

/// What the kernel, the call's `record` and the operators around it say, the innermost first.
fn gather_args(of: &Analysed<'_>, record: RecordId, kernel: Option<RecordId>) -> CallArgs {
    let trace = of.trace;
    let around = |wanted: fn(&str) -> bool| {
        of.nesting.outward(record).find(|&record| wanted(trace.name(record)))
    };
    let [kernel, comms, own, c10d] = [
        kernel,
        around(|name| name == PARAM_COMMS),
        Some(record),
        around(|name| name.starts_with("c10d::")),
    ]
    .map(|record| trace.call_args.get(&record?));
    let mut args = kernel
        .filter(|args| args.group.is_some() || args.operation.is_some())
        .or(comms)
        .or(own.filter(|own| own.is_from_nccl))
        .cloned()
        .unwrap_or_default();
    let own = own.cloned().unwrap_or_default();
    args.operation = args.operation.or(own.operation);
    args.elements = args.elements.or(own.elements);
    args.bytes = args.bytes.or(own.bytes);
    args.root = own.root;
    // Kineto does not copy this one to the kernel.
    args.named_position = comms.and_then(|comms| comms.named_position);
    // An operator can be carried out by others, as an uneven all-gather is by broadcasts.
    if let Some(c10d) = c10d.filter(|c10d| c10d.operation == args.operation) {
        args.root = args.root.or(c10d.root);
        args.group_size = args.group_size.or(c10d.group_size);
        args.totals = args.totals.or(c10d.totals);
        if args.shares == Shares::Unknown {
            args.shares = c10d.shares.clone();
        }
    }
    args
}
