//! One process's calls: for each device and collective instruction, its replica group.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use swimlane_model::{
    Capture, CommCall, Group, Members, Operation, Peers, Runner, SequenceKey, Shares,
};

use super::hlo::{Collective, GroupPosition, Groups};
use super::ops::{CollectiveOp, Collectives};
use super::places::Place;

/// JAX 0.8 starts a program's run ids at a hash of the program, so they agree between processes.
/// An id nearer to zero than this may be a count of one process's runs, which need not.
const LEAST_HASHED_RUN_ID: u64 = 1 << 24;

const UNREADABLE_GROUPS: &str = "the replica groups are in a form that this version cannot read";
const UNKNOWN_PLACE: &str = "the files do not say which device is in which replica group";

pub(super) fn add_calls(collectives: &Collectives, capture: &mut Capture) {
    let devices = collectives.ops.iter().flat_map(|(_, by_device)| by_device.keys());
    let devices: BTreeSet<_> = devices.map(|&(device, _)| device).collect();
    for (op, by_device) in &collectives.ops {
        let collective = &op.collective;
        let takes_part = |&&(_, place): &&(_, Option<Place>)| {
            let id = place.and_then(|place| logical_id(collective, place));
            id.is_none_or(|id| !collective.groups.positions(id).is_empty())
        };
        // A process that holds all the devices that take part needs no other.
        let own = by_device.keys().filter(takes_part).count() as u64;
        if collective.is_empty || collective.groups.ids() == Some(own) {
            continue;
        }
        let name = capture.strings.intern(&op.name);
        for (&(device, place), executions) in by_device {
            let device = devices.range(..device).count().try_into().unwrap_or(u32::MAX);
            for template in calls_of_device(op, device, place) {
                capture.calls.extend(executions.iter().map(|execution| CommCall {
                    name,
                    turn: execution.run.map_or(SequenceKey::InOrder, sequence_key),
                    sends: Some(execution.start),
                    waits: execution.done,
                    ..template.clone()
                }));
            }
        }
    }
    let kernels = collectives.unidentified_kernels.iter();
    capture
        .calls
        .extend(kernels.map(|&task| CommCall { waits: Some(task), ..CommCall::default() }));
}

/// What each execution of `op` on one device is. In a permute it can be a send and a receive.
fn calls_of_device(op: &CollectiveOp, device: u32, place: Option<Place>) -> Vec<CommCall> {
    let Collective { operation, groups, .. } = &*op.collective;
    let call = |number: u64, size, position: Option<u32>| {
        let group = Arc::new(Group {
            name: format!("{}/{}, group {number}", op.module, op.name),
            members: Members::Devices(size),
            runner: Runner::Program {
                name: op.module.clone(),
                variant: FxBuildHasher.hash_one(&op.collective),
            },
        });
        // The first of a group is the root of a broadcast, or the source of a permute.
        let receives = *operation == Operation::Send && position != Some(0);
        CommCall {
            operation: Some(if receives { Operation::Receive } else { *operation }),
            peers: Peers::Devices { group, device, position },
            root: (*operation == Operation::Broadcast).then_some(0),
            shares: Shares::Even,
            ..CommCall::default()
        }
    };
    let unlinkable = |why| vec![CommCall { unlinkable: Some(why), ..call(0, None, None) }];
    let at = |it: GroupPosition| call(it.group, Some(it.group_size), it.position.try_into().ok());
    match place.and_then(|place| logical_id(&op.collective, place)) {
        _ if *groups == Groups::Unknown => unlinkable(UNREADABLE_GROUPS),
        _ if operation.is_barrier() && groups.is_single() => vec![call(0, groups.ids(), None)],
        Some(id) => groups.positions(id).into_iter().map(at).collect(),
        None => unlinkable(UNKNOWN_PLACE),
    }
}

/// The id by which the groups know a device. JAX spreads a program over partitions (`jit`) or over
/// replicas (`pmap`); with both, the ids would depend on counts that no file records.
fn logical_id(collective: &Collective, place: Place) -> Option<u64> {
    match (place.replica, place.partition) {
        (replica, Some(0)) => Some(replica),
        (0, Some(partition)) if collective.has_channel => Some(partition),
        // A TPU records no partition, and a collective with a channel may span them.
        (replica, None) if !collective.has_channel => Some(replica),
        _ => None,
    }
}

fn sequence_key(run: u64) -> SequenceKey {
    let is_hashed = run.cast_signed().unsigned_abs() >= LEAST_HASHED_RUN_ID;
    if is_hashed { SequenceKey::Inferred(run) } else { SequenceKey::OwnCount(run) }
}
