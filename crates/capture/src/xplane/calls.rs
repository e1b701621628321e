//! One process's calls: for each device and collective instruction, its replica group.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use swimlane_model::{
    Capture, CommCall, Group, Members, Operation, Peers, Runner, SequenceKey, Shares,
};

use super::devices::LogicalDevice;
use super::dropped::Dropped;
use super::executions::Executions;
use super::hlo::{Collective, GroupPosition, ReplicaGroups};
use super::instructions::CollectiveOp;

/// JAX 0.8 starts a program's run ids at a hash of the program, so they agree between processes.
/// An id nearer to zero than this may be a count of one process's runs, which need not.
const LEAST_HASHED_RUN_ID: u64 = 1 << 24;

const UNREADABLE_GROUPS: &str = "the replica groups are in a form that this version cannot read";
const UNKNOWN_DEVICE: &str = "the files do not say which device is in which replica group";
const DYNAMIC_ROOT: &str = "its root is chosen as the program runs, and is not recorded";
const AFTER_DROP: &str = "the profiler dropped events before them, so they cannot be counted";

/// Adds a call for each of `executions`, whose instructions `collectives` numbers.
pub(super) fn add_calls(
    collectives: &BTreeMap<CollectiveOp, usize>,
    executions: &Executions<'_>,
    dropped: &Dropped,
    capture: &mut Capture,
) {
    let devices = executions.of_collectives.values().flat_map(BTreeMap::keys);
    let devices: BTreeSet<_> = devices.map(|&(device, _)| device).collect();
    for (op, number) in collectives {
        let Some(by_device) = executions.of_collectives.get(number) else { continue };
        let collective = &op.collective;
        let takes_part = |&&(_, logical): &&(_, Option<LogicalDevice>)| {
            let id = logical.and_then(|logical| id_in_groups(collective, logical));
            id.is_none_or(|id| !collective.groups.positions(id).is_empty())
        };
        // A process that holds all the devices that take part needs no other.
        let own = by_device.keys().filter(takes_part).count() as u64;
        if collective.is_empty || collective.groups.ids() == Some(own) {
            continue;
        }
        let name = capture.strings.intern(&op.name);
        for (&(device, logical), executions) in by_device {
            let position = devices.range(..device).count().try_into().unwrap_or(u32::MAX);
            for template in calls_of_device(op, position, logical) {
                capture.calls.extend(executions.iter().map(|execution| {
                    let call = CommCall {
                        name,
                        turn: execution.op.run.map_or(SequenceKey::InOrder, sequence_key),
                        sends: Some(execution.start),
                        waits: execution.done,
                        ..template.clone()
                    };
                    if dropped.is_before(device, execution.op.span.start) {
                        CommCall { peers: Peers::Unknown, unlinkable: Some(AFTER_DROP), ..call }
                    } else {
                        call
                    }
                }));
            }
        }
    }
    let waits = executions.other_waits.iter();
    capture.calls.extend(waits.map(|&task| CommCall { waits: Some(task), ..CommCall::default() }));
}

/// What each execution of `op` on one device is. In a permute it can be a send and a receive.
fn calls_of_device(
    op: &CollectiveOp,
    device: u32,
    logical: Option<LogicalDevice>,
) -> Vec<CommCall> {
    let Collective { operation, groups, has_dynamic_root, .. } = &*op.collective;
    let call = |number: u64, size, position: Option<u32>| {
        let group = Arc::new(Group {
            name: format!("{}/{}, group {number}", op.module, op.name),
            members: Members::Devices(size),
            runner: Runner::Program {
                name: op.module.clone(),
                variant: FxBuildHasher.hash_one(&op.collective),
            },
        });
        // The first of a group is the root of a broadcast or a reduce, or the source of a permute.
        let receives = *operation == Operation::Send && position != Some(0);
        CommCall {
            operation: Some(if receives { Operation::Receive } else { *operation }),
            peers: Peers::Devices { group, device, position },
            root: matches!(operation, Operation::Broadcast | Operation::Reduce).then_some(0),
            shares: Shares::Even,
            ..CommCall::default()
        }
    };
    let unlinkable = |why| vec![CommCall { unlinkable: Some(why), ..call(0, None, None) }];
    let at = |it: GroupPosition| call(it.group, Some(it.group_size), it.position.try_into().ok());
    match logical.and_then(|logical| id_in_groups(&op.collective, logical)) {
        _ if *has_dynamic_root => unlinkable(DYNAMIC_ROOT),
        _ if *groups == ReplicaGroups::Unknown => unlinkable(UNREADABLE_GROUPS),
        _ if operation.is_barrier() && groups.is_single() => vec![call(0, groups.ids(), None)],
        Some(id) => groups.positions(id).into_iter().map(at).collect(),
        None => unlinkable(UNKNOWN_DEVICE),
    }
}

/// The id by which the groups know a device. JAX spreads a program over partitions (`jit`) or over
/// replicas (`pmap`); with both, the ids would depend on the collective's mode, which is not read.
fn id_in_groups(collective: &Collective, logical: LogicalDevice) -> Option<u64> {
    match (logical.replica, logical.partition) {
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
