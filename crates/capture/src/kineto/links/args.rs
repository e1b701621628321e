//! What an event's name and arguments say about a communication call.

use std::sync::Arc;

use serde_json::Value;

use crate::collective::{Operation, is_collective_kernel};
use crate::kineto::json::{Event, Raw};
use crate::kineto::trace::Class;

pub(super) const PARAM_COMMS: &str = "record_param_comms";

/// The arguments that matter, each where the event has it.
#[derive(Clone, Debug, Default)]
pub(in crate::kineto) struct CallArgs {
    pub(super) operation: Option<Operation>,
    pub(super) group: Option<String>,
    /// Unless the profiler cut the list short.
    pub(super) group_ranks: Option<Arc<[u32]>>,
    pub(super) group_size: Option<u64>,
    pub(super) seq: Option<u64>,
    pub(super) elements: Option<u64>,
    pub(super) splits: Splits,
    /// The other end of a send or a receive, as a global rank.
    pub(super) global_peer: Option<u32>,
    /// The root or the other end, as a rank of the group.
    pub(super) root: Option<u32>,
    pub(super) tag: Option<u32>,
    /// Whether the profiler stopped before the call ended, so that its end means nothing.
    pub(super) unfinished: bool,
}

/// Whether an all-to-all has data for every member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Splits {
    NoneEmpty,
    #[default]
    Unknown,
    SomeEmpty,
}

impl CallArgs {
    /// `None` for the great majority of events, which have nothing to do with communication.
    pub(in crate::kineto) fn of(name: &str, class: Class, event: &Event<'_>) -> Option<Self> {
        let args = if class == Class::DeviceWork {
            is_collective_kernel(name).then(|| Self::of_param_comms(event))?
        } else if name == PARAM_COMMS {
            Self::of_param_comms(event)
        } else if let Some(function) = name.strip_prefix("c10d::") {
            Self::of_c10d(function, event)
        } else if let Some(rest) = name.strip_prefix("nccl:").or(name.strip_prefix("gloo:")) {
            // A send is `nccl:send 0->1`, and its receive `nccl:recv 1<-0`.
            let (function, ends) = rest.split_once(' ').unwrap_or((rest, ""));
            let root = ends.rsplit(['>', '-']).next().and_then(|peer| peer.parse().ok());
            Self {
                operation: operation(function),
                elements: elements(event, 0),
                root,
                ..Self::default()
            }
        } else if name.starts_with("hcom_") {
            Self { elements: event.arg("count").and_then(Raw::integer), ..Self::default() }
        } else {
            return None;
        };
        let unfinished = event.arg("finished").is_some_and(|finished| finished.bare() == "false");
        Some(Self { unfinished, ..args })
    }

    /// Kineto copies these arguments from the operator to its kernel.
    fn of_param_comms(event: &Event<'_>) -> Self {
        let operation = event.arg("Collective name").and_then(|name| operation(name.bare()));
        let count = |name| event.arg(name).and_then(Raw::integer::<u64>);
        let peer = if operation == Some(Operation::Send) { "Dst Rank" } else { "Src Rank" };
        let ranks = event.arg("Process Group Ranks").and_then(json::<Vec<u32>>);
        let is_whole = |ranks: &Vec<u32>| {
            !ranks.is_empty() && count("Group size").is_none_or(|size| size == ranks.len() as u64)
        };
        let sizes = ["In msg nelems", "Out msg nelems"].map(count).into_iter().flatten();
        Self {
            operation,
            group: event.arg("Process Group Name").map(|name| name.text().into_owned()),
            group_ranks: ranks.filter(is_whole).map(Arc::from),
            group_size: count("Group size"),
            seq: count("Seq"),
            // In uneven shares, a member with nothing to give or to get holds nobody or is not held.
            elements: if operation.is_some_and(has_shares) { sizes.min() } else { sizes.max() },
            splits: splits(event.arg("In split size")).max(splits(event.arg("Out split size"))),
            global_peer: event.arg(peer).and_then(Raw::integer),
            ..Self::default()
        }
    }

    /// The positions are those of the operators' schemas. They are recorded with `record_shapes`.
    fn of_c10d(function: &str, event: &Event<'_>) -> Self {
        use Operation::*;
        let operation = operation(function);
        let inputs: Vec<String> = event.arg("Concrete Inputs").and_then(json).unwrap_or_default();
        let number = |at: usize| inputs.get(at)?.parse().ok();
        let sizes = |at: usize| inputs.get(at).map_or(Splits::Unknown, |list| splits_in(list));
        let mut args = Self { operation, ..Self::default() };
        match operation {
            Some(Broadcast) => args.root = number(2),
            Some(Send | Receive) => (args.root, args.tag) = (number(2), number(3)),
            Some(Reduce | Gather | Scatter) => args.root = number(3),
            Some(AllToAll) => args.splits = sizes(3).max(sizes(4)),
            _ => {}
        }
        // These take a whole and one member's share of it.
        let members = |whole, share| elements(event, whole)?.checked_div(elements(event, share)?);
        args.group_size = match function {
            "_allgather_base_" => members(0, 1),
            "_reduce_scatter_base_" => members(1, 0),
            _ => None,
        };
        let output_first = operation.is_some_and(|it| has_shares(it) || it == Gather);
        Self { elements: elements(event, output_first.into()), ..args }
    }
}

/// The barrier that a kernel such as `ncclDevKernel_AllReduce_Sum_f32_RING_LL` runs. Other names
/// prove nothing: some builds run every operation as `SendRecv` or `Generic`.
pub(super) fn operation_of_kernel(name: &str) -> Option<Operation> {
    use Operation::{AllGather, AllReduce, ReduceScatter};
    let word = name.split_once("Kernel_")?.1.split(['_', '(']).next()?;
    operation(word).filter(|operation| matches!(operation, AllReduce | AllGather | ReduceScatter))
}

/// The operation behind any of the spellings of c10d, NCCL, gloo and HCCL. Anything else, such as
/// `wait` or a `coalesced` batch of unknown content, guarantees nothing.
pub(super) fn operation(name: &str) -> Option<Operation> {
    let name = name.replace('_', "").to_ascii_lowercase();
    let batch_of = name.strip_suffix("coalesced").filter(|name| *name != "broadcast");
    Some(match batch_of.unwrap_or(&name) {
        "allreduce" => Operation::AllReduce,
        "allgather" | "allgatherbase" | "allgatherintotensor" => Operation::AllGather,
        "reducescatter" | "reducescatterbase" | "reducescattertensor" => Operation::ReduceScatter,
        "alltoall" | "alltoallv" | "alltoallbase" | "alltoallsingle" => Operation::AllToAll,
        "barrier" | "allreducebarrier" => Operation::Barrier,
        "broadcast" => Operation::Broadcast,
        "scatter" => Operation::Scatter,
        "gather" => Operation::Gather,
        "reduce" => Operation::Reduce,
        "send" => Operation::Send,
        "recv" => Operation::Receive,
        _ => return None,
    })
}

fn has_shares(operation: Operation) -> bool {
    matches!(operation, Operation::AllGather | Operation::ReduceScatter | Operation::AllToAll)
}

/// A list, whether or not it was written inside a string.
fn json<T: serde::de::DeserializeOwned>(raw: Raw<'_>) -> Option<T> {
    serde_json::from_str(&raw.text()).ok()
}

fn splits(list: Option<Raw<'_>>) -> Splits {
    list.map_or(Splits::Unknown, |list| splits_in(list.bare()))
}

/// An empty list stands for equal shares. A long one ends in `...`.
fn splits_in(list: &str) -> Splits {
    if list.trim_matches(['[', ']']).split(',').any(|size| size.trim() == "0") {
        Splits::SomeEmpty
    } else if list.starts_with('[') && !list.contains("...") {
        Splits::NoneEmpty
    } else {
        Splits::Unknown
    }
}

/// The size of input `at`, or of its first tensor if it is a list. `[]` is a scalar or no record.
fn elements(event: &Event<'_>, at: usize) -> Option<u64> {
    let inputs: Vec<Vec<Value>> = json(event.arg("Input Dims")?)?;
    let input = inputs.get(at)?;
    let shape = input.first()?.as_array().unwrap_or(input);
    shape.iter().try_fold(1, |product: u64, length| product.checked_mul(length.as_u64()?))
}
