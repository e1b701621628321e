//! The names that libraries and profilers give to operations.

use swimlane_model::Operation;

/// The operation behind any of the spellings of c10d, NCCL, gloo and HCCL. Anything else, such as
/// `wait` or a `coalesced` batch of unknown content, guarantees nothing.
pub(crate) fn operation(name: &str) -> Option<Operation> {
    let name = name.replace('_', "").to_ascii_lowercase();
    let batch_of = name.strip_suffix("coalesced").filter(|name| *name != "broadcast");
    Some(match batch_of.or(name.strip_suffix("impl")).unwrap_or(&name) {
        "allreduce" => Operation::AllReduce,
        "allgather" | "allgatherbase" | "allgatherintotensor" | "allgathersingle" => {
            Operation::AllGather
        }
        "reducescatter" | "reducescatterbase" | "reducescattertensor" | "reducescattersingle" => {
            Operation::ReduceScatter
        }
        "alltoall" | "alltoallv" | "alltoallbase" | "alltoallsingle" | "alltoallvsingle" => {
            Operation::AllToAll
        }
        "barrier" | "allreducebarrier" => Operation::Barrier,
        "broadcast" => Operation::Broadcast,
        "scatter" => Operation::Scatter,
        "gather" | "gathersingle" | "gatherintotensor" => Operation::Gather,
        "reduce" => Operation::Reduce,
        "send" => Operation::Send,
        "recv" => Operation::Receive,
        _ => return None,
    })
}
