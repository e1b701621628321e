//! Takes a GPU's kernels that cannot be true out of its work. They stay in the trace as slices.

use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_model::Capture;

use super::devices::Engine;
use super::instructions::OpRole;
use super::ops::Op;
use crate::device_check::{DeviceRecord, HostCalls, IMPOSSIBLE_TIME, check};

/// The kernels are checked against each other, and not against the host's calls.
pub(super) fn remove(ops: &mut Vec<Op>, capture: &mut Capture) {
    let on_stream = |&at: &usize| matches!(ops[at].engine, Engine::Stream(_));
    let kernels = Vec::from_iter((0..ops.len()).filter(on_stream));
    let mut streams = FxHashMap::default();
    let describe = |&at: &usize| {
        let (op, next) = (&ops[at], streams.len());
        DeviceRecord {
            name: &capture.strings[op.name],
            span: op.span,
            stream: *streams.entry((op.device, op.engine)).or_insert(next),
            is_collective: matches!(op.role, OpRole::Whole(_) | OpRole::OwnKernel(_)),
            correlation: op.correlation,
            launched: None,
        }
    };
    let corrections = check(kernels.iter().map(describe).collect(), &HostCalls::default());
    let impossible: FxHashSet<_> = corrections.impossible.iter().map(|&at| kernels[at]).collect();
    let mut positions = 0..;
    ops.retain(|_| positions.next().is_some_and(|at| !impossible.contains(&at)));
    capture.kernel_rows.leave_out(IMPOSSIBLE_TIME, impossible.len() as u64);
    capture.notes.extend(corrections.notes);
    capture.unrecorded.extend(corrections.unrecorded);
}
