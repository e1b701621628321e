//! What an event's name and arguments say about a communication call.

use swimlane_model::{Operation, RankList, Shares};

use crate::call_names::operation;

/// The operator that holds a call's arguments.
pub(super) const PARAM_COMMS: &str = "record_param_comms";

/// The arguments that matter, each where the event has it.
#[derive(Clone, Debug, Default)]
pub(super) struct CallArgs {
    pub(super) operation: Option<Operation>,
    /// Whether it launches the calls that were collected just before it.
    pub(super) is_batch: bool,
    pub(super) group: Option<String>,
    /// Unless the profiler cut the list short.
    pub(super) group_ranks: Option<RankList>,
    pub(super) group_size: Option<u64>,
    pub(super) seq: Option<u64>,
    pub(super) elements: Option<u64>,
    pub(super) bytes: Option<u64>,
    pub(super) shares: Shares,
    /// The other end of a send or a receive, as a global rank.
    pub(super) global_peer: Option<u32>,
    /// The root or the other end, as a position in the group.
    pub(super) root: Option<u32>,
    /// `Rank`, a position in the group: the root, the other end, or else the caller's own.
    pub(super) named_position: Option<u32>,
    pub(super) tag: Option<u32>,
    /// Whether the profiler stopped before the call ended, so that its end means nothing.
    pub(super) unfinished: bool,
}

/// The barrier that a kernel such as `ncclDevKernel_AllReduce_Sum_f32_RING_LL` runs. Other names
/// prove nothing: some builds run every operation as `SendRecv` or `Generic`.
pub(super) fn operation_of_kernel(name: &str) -> Option<Operation> {
    use Operation::{AllGather, AllReduce, ReduceScatter};
    let word = name.split_once("Kernel_")?.1.split(['_', '(']).next()?;
    operation(word).filter(|operation| matches!(operation, AllReduce | AllGather | ReduceScatter))
}

/// Whether a call of this name launches a batch, in PyTorch's classic backend or its rewritten one.
pub(super) fn is_batch(name: &str) -> bool {
    matches!(name, "coalesced" | "batch_op_issue")
}
