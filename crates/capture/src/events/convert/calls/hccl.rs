//! HCCL collectives, from Ascend's profiler.

use rustc_hash::FxHashMap;
use swimlane_model::{Capture, CommCall, Peers, Runner, SequenceKey, Shares};

use super::shared::{call, group, unlinked};
use crate::call_names::operation;
use crate::events::communication::hccl_name;
use crate::events::convert::Analysed;

const NO_PEERS: &str = "the trace does not say who sent data to whom";

pub(super) fn add_calls(of: &Analysed<'_>, capture: &mut Capture) {
    let mut groups = FxHashMap::default();
    for &record in of.tasks.records() {
        let Some(name) = hccl_name(of.trace, record) else { continue };
        let task = of.tasks.task(record);
        let issued = of.trace.start(of.arrows.launch(record).unwrap_or(record));
        let function = name.kernel.split('_').nth(1).unwrap_or_default();
        // Neither roots, nor peers, nor the shares of an `alltoallv` are recorded.
        let known =
            operation(function).filter(|it| it.is_barrier() && !function.ends_with(['v', 'V']));
        let Some(operation) = known else {
            capture.calls.extend(task.map(|task| unlinked(task, Some(issued), Some(NO_PEERS))));
            continue;
        };
        let new_group = || group("HCCL", Runner::Stream, Some(name.group), None);
        let args = of.trace.call_args.get(&record);
        capture.calls.push(CommCall {
            peers: Peers::Group(groups.entry(name.group).or_insert_with(new_group).clone()),
            turn: SequenceKey::SinceRecordingBegan(name.number),
            elements: args.and_then(|args| args.elements),
            bytes: args.and_then(|args| args.bytes),
            shares: Shares::Even,
            ..call(operation, task, issued, &mut capture.strings)
        });
    }
}
