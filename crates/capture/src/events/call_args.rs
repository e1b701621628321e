//! What an event's name and arguments say about a communication call.

use swimlane_model::{Operation, RankList, Shares, Totals};

use crate::call_names::operation;

/// The operator that holds a call's arguments.
pub(crate) const PARAM_COMMS: &str = "record_param_comms";

/// The arguments that matter, each where the event has it.
#[derive(Clone, Debug, Default)]
pub(crate) struct CallArgs {
    pub(crate) operation: Option<Operation>,
    /// Whether it launches the calls that were collected just before it.
    pub(crate) is_batch: bool,
    /// Whether NCCL itself recorded the call, and not the framework above it.
    pub(crate) is_from_nccl: bool,
    pub(crate) group: Option<String>,
    /// Unless the profiler cut the list short.
    pub(crate) group_ranks: Option<RankList>,
    pub(crate) group_size: Option<u64>,
    pub(crate) seq: Option<u64>,
    pub(crate) elements: Option<u64>,
    pub(crate) bytes: Option<u64>,
    pub(crate) shares: Shares,
    pub(crate) totals: Option<Totals>,
    /// The other end of a send or a receive, as a global rank.
    pub(crate) global_peer: Option<u32>,
    /// The root or the other end, as a position in the group.
    pub(crate) root: Option<u32>,
    /// `Rank`, a position in the group: the root, the other end, or else the caller's own.
    pub(crate) named_position: Option<u32>,
    pub(crate) tag: Option<u32>,
    /// Whether the profiler stopped before the call ended, so that its end means nothing.
    pub(crate) unfinished: bool,
}

/// The barrier that a kernel such as `ncclDevKernel_AllReduce_Sum_f32_RING_LL` runs. Other names
/// prove nothing: some builds run every operation as `SendRecv` or `Generic`.
pub(crate) fn operation_of_kernel(name: &str) -> Option<Operation> {
    use Operation::{AllGather, AllReduce, ReduceScatter};
    let word = name.split_once("Kernel_")?.1.split(['_', '(']).next()?;
    operation(word).filter(|operation| matches!(operation, AllReduce | AllGather | ReduceScatter))
}

/// Whether a call of this name launches a batch, in PyTorch's classic backend or its rewritten one.
pub(crate) fn is_batch(name: &str) -> bool {
    matches!(name, "coalesced" | "batch_op_issue")
}

/// The size of `count` elements of a type, in the spelling of ATen, of C++ or of HCCL.
pub(crate) fn bytes(count: u64, element_type: &str) -> Option<u64> {
    let each = match element_type.trim_start_matches("c10::").to_ascii_lowercase().as_str() {
        "bool" | "byte" | "char" | "signed char" | "unsigned char" | "int8" | "uint8" => 1,
        "half" | "bfloat16" | "short" | "short int" | "fp16" | "bfp16" | "int16" => 2,
        "float" | "int" | "fp32" | "int32" | "uint32" => 4,
        "double" | "long" | "long int" | "complexfloat" | "fp64" | "int64" | "uint64" => 8,
        other if other.starts_with("float8") => 1,
        _ => return None,
    };
    count.checked_mul(each)
}
