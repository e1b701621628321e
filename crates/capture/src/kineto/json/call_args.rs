//! Reading the arguments of communication calls.

use serde_json::Value;
use swimlane_model::{Operation, RankList, Shares, Totals};

use super::raw::{RawJson, TraceEvent};
use crate::call_names::operation;
use crate::collective_kernels::is_nccl_kernel;
use crate::events::call_args::{CallArgs, PARAM_COMMS, bytes, is_batch};
use crate::events::trace::Class;

impl CallArgs {
    /// `None` for the great majority of events, which have nothing to do with communication.
    pub(super) fn of(name: &str, class: Class, event: &TraceEvent<'_>) -> Option<Self> {
        let args = if class == Class::DeviceWork {
            is_nccl_kernel(name).then(|| Self::of_param_comms(event))?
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
                is_batch: is_batch(function),
                elements: elements(event, 0),
                bytes: input_bytes(event, 0),
                root,
                ..Self::default()
            }
        } else if name.starts_with("hcom_") {
            let elements = event.arg("count").and_then(RawJson::integer);
            let bytes = event.arg("data_type").and_then(|kind| bytes(elements?, kind.bare()));
            Self { elements, bytes, ..Self::default() }
        } else {
            return None;
        };
        let unfinished = event.arg("finished").is_some_and(|finished| finished.bare() == "false");
        Some(Self { unfinished, ..args })
    }

    /// Kineto copies these arguments from the operator to its kernel.
    fn of_param_comms(event: &TraceEvent<'_>) -> Self {
        let name = event.arg("Collective name").map_or("", RawJson::bare);
        let operation = operation(name);
        let count = |name| event.arg(name).and_then(RawJson::integer::<u64>);
        let peer = if operation == Some(Operation::Send) { "Dst Rank" } else { "Src Rank" };
        let ranks = event.arg("Process Group Ranks").and_then(json::<Vec<u32>>);
        let is_whole = |ranks: &Vec<u32>| {
            !ranks.is_empty() && count("Group size").is_none_or(|size| size == ranks.len() as u64)
        };
        let sizes = ["In msg nelems", "Out msg nelems"].map(count).into_iter().flatten();
        let list = |name| event.arg(name).map_or("", RawJson::bare);
        Self {
            operation,
            is_batch: is_batch(name),
            group: event.arg("Process Group Name").map(|name| name.text().into_owned()),
            group_ranks: ranks.filter(is_whole).map(|ranks| RankList::from(&*ranks)),
            group_size: count("Group size"),
            seq: count("Seq"),
            bytes: event.arg("dtype").and_then(|kind| bytes(sizes.clone().max()?, kind.bare())),
            // In uneven shares, a member with nothing to give or to get holds nobody or is not held.
            elements: if operation.is_some_and(has_shares) { sizes.min() } else { sizes.max() },
            // PyTorch's rewritten backend lists the size of each tensor here, which is no share
            // where one tensor is split.
            shares: match name {
                "allToAllSingleImpl" => Shares::Even,
                "all_to_all_v_single" => Shares::Unknown,
                _ => shares(list("In split size"), list("Out split size")),
            },
            totals: Totals::of(count("In msg nelems"), count("Out msg nelems"))
                .filter(|_| operation == Some(Operation::AllToAll)),
            named_position: event.arg("Rank").and_then(RawJson::integer),
            global_peer: event.arg(peer).and_then(RawJson::integer),
            ..Self::default()
        }
    }

    /// The positions are those of the operators' schemas. They are recorded with `record_shapes`.
    fn of_c10d(function: &str, event: &TraceEvent<'_>) -> Self {
        use Operation::*;
        let operation = operation(function);
        let inputs: Vec<String> = event.arg("Concrete Inputs").and_then(json).unwrap_or_default();
        let number = |at: usize| inputs.get(at)?.parse().ok();
        let list = |at: usize| inputs.get(at).map_or("", String::as_str);
        let mut args = Self { operation, ..Self::default() };
        match operation {
            Some(Broadcast) => args.root = number(2),
            Some(Send | Receive) => (args.root, args.tag) = (number(2), number(3)),
            Some(Reduce | Gather | Scatter) => args.root = number(3),
            Some(AllToAll) => args.shares = shares(list(4), list(3)),
            _ => {}
        }
        if function == "alltoall_base_" {
            args.totals = Totals::of(elements(event, 1), elements(event, 0));
        }
        // These take a whole and one member's share of it.
        let members = |whole, share| elements(event, whole)?.checked_div(elements(event, share)?);
        args.group_size = match function {
            "_allgather_base_" => members(0, 1),
            "_reduce_scatter_base_" => members(1, 0),
            _ => None,
        };
        let output_first = operation.is_some_and(|it| has_shares(it) || it == Gather);
        let bytes = input_bytes(event, 0).max(input_bytes(event, 1));
        Self { elements: elements(event, output_first.into()), bytes, ..args }
    }
}

fn has_shares(operation: Operation) -> bool {
    matches!(operation, Operation::AllGather | Operation::ReduceScatter | Operation::AllToAll)
}

/// A list, whether or not it was written inside a string.
fn json<T: serde::de::DeserializeOwned>(raw: RawJson<'_>) -> Option<T> {
    serde_json::from_str(&raw.text()).ok()
}

/// An all-to-all's shares, from the lists of what it sends and receives. An empty list stands for
/// equal shares, and a long one is cut short with `...`.
fn shares(sent: &str, received: &str) -> Shares {
    let has_zero = |list: &str| list.trim_matches(['[', ']']).split(',').any(|it| it.trim() == "0");
    match [sent, received].map(|list| serde_json::from_str::<Vec<u64>>(list).ok()) {
        [list, _] if has_zero(sent) || has_zero(received) => {
            Shares::Sparse(list.filter(|list| !list.is_empty()).map(Into::into))
        }
        [Some(sent), Some(_)] if sent.is_empty() => Shares::Even,
        [Some(sent), Some(_)] => Shares::Sent(sent.into()),
        _ => Shares::Unknown,
    }
}

fn input_bytes(event: &TraceEvent<'_>, at: usize) -> Option<u64> {
    let types: Vec<String> = json(event.arg("Input type")?)?;
    bytes(elements(event, at)?, types.get(at)?)
}

/// The size of input `at`, or of its first tensor if it is a list. `[]` is a scalar or no record.
fn elements(event: &TraceEvent<'_>, at: usize) -> Option<u64> {
    let inputs: Vec<Vec<Value>> = json(event.arg("Input Dims")?)?;
    let input = inputs.get(at)?;
    let shape = input.first()?.as_array().unwrap_or(input);
    shape.iter().try_fold(1, |product: u64, length| product.checked_mul(length.as_u64()?))
}
