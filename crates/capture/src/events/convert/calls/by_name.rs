//! Kernels that are known only by their names, such as a serving library's own all-reduce or those
//! that a CUDA graph replays. They are proposed as waits, for the times to confirm.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use swimlane_model::{Capture, CommCall, Operation, Peers, Shares, WaitCandidate};

use super::shared::unlinked;
use crate::collective_kernels::{Guarantee, guarantee, is_nccl_kernel};
use crate::events::convert::Analysed;
use crate::events::trace::Class;

const UNKNOWN_MEMBERS: &str =
    "neither their names nor their times show which ranks waited for each other";

/// NCCL's calls must have been added.
pub(super) fn add_calls(of: &Analysed<'_>, capture: &mut Capture) {
    let says_too_little = |call: &&CommCall| {
        call.peers == Peers::Unknown
            || (call.operation == Some(Operation::AllToAll) && call.shares == Shares::Unknown)
    };
    let open: BTreeSet<_> =
        capture.calls.iter().filter(says_too_little).map(|it| it.waits).collect();
    let mut guarantees = FxHashMap::default();
    for &record in of.tasks.records() {
        let (kernel, name) = (&of.trace.records[record], of.trace.name(record));
        let known = *guarantees.entry(kernel.name).or_insert_with(|| guarantee(name));
        let known = known.filter(|_| kernel.class == Class::DeviceWork);
        let Some((guarantee, task)) = known.zip(of.tasks.task(record)) else { continue };
        if is_nccl_kernel(name) {
            if !open.contains(&Some(task)) {
                continue;
            }
        } else if guarantee != Guarantee::MayWait {
            let issued = of.arrows.launch(record).map(|launch| of.trace.start(launch));
            capture.calls.push(unlinked(task, issued, Some(UNKNOWN_MEMBERS)));
        }
        let is_barrier = guarantee == Guarantee::Barrier;
        capture.candidates.push(WaitCandidate {
            sends: task,
            waits: task,
            ranks: None,
            is_barrier,
        });
    }
    if !capture.candidates.is_empty() {
        let listed = of.trace.distributed.groups.iter().filter_map(|group| group.ranks.clone());
        capture.candidate_groups = listed.sorted().dedup().collect();
    }
}
