//! What an instruction means for communication, by its opcode.

use std::sync::Arc;

use swimlane_model::Operation;

use super::replica_groups::ReplicaGroups;

/// The part that an instruction plays.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum InstructionRole {
    /// Work of its own, with no guarantee about other devices.
    Plain,
    /// A loop, branch or call, whose time is that of the ops inside it.
    Control,
    /// A collective from beginning to end.
    Whole(Arc<Collective>),
    /// The start of an asynchronous collective.
    Start(Arc<Collective>),
    /// The wait for the asynchronous instruction with this name.
    Done(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Collective {
    /// [`Operation::Send`] stands for a permute.
    pub(crate) operation: Operation,
    pub(crate) groups: ReplicaGroups,
    /// Without a channel id, the groups list replicas and never partitions.
    pub(crate) has_channel: bool,
    pub(crate) is_empty: bool,
    /// Whether an operand chooses the root as the program runs. Otherwise it is a group's first.
    pub(crate) has_dynamic_root: bool,
}

impl InstructionRole {
    /// The role of `opcode`. `describe` fills in a collective, and `operand` names the first operand.
    pub(super) fn of(
        opcode: &str,
        describe: impl FnOnce(Operation) -> Collective,
        operand: impl FnOnce() -> Option<String>,
    ) -> Self {
        let base = opcode.strip_suffix("-start");
        let operation = match operation(base.unwrap_or(opcode)) {
            Some(operation) => operation,
            None if matches!(opcode, "while" | "conditional" | "call") => return Self::Control,
            None if opcode.ends_with("-done") => return operand().map_or(Self::Plain, Self::Done),
            None => return Self::Plain,
        };
        let collective = Arc::new(describe(operation));
        if base.is_some() { Self::Start(collective) } else { Self::Whole(collective) }
    }
}

/// Whether `name` is the one that XLA gives a collective by default, or the kernel that it compiles
/// from one: `all-reduce-start.3`, `all_reduce_start_3`.
pub(crate) fn is_named_as_collective(name: &str) -> bool {
    let opcode = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic()).replace('_', "-");
    operation(opcode.strip_suffix("-start").unwrap_or(&opcode)).is_some()
}

fn operation(opcode: &str) -> Option<Operation> {
    Some(match opcode {
        "all-reduce" => Operation::AllReduce,
        "all-gather" => Operation::AllGather,
        "reduce-scatter" => Operation::ReduceScatter,
        // Not `ragged-all-to-all`, in which a pair may exchange nothing.
        "all-to-all" => Operation::AllToAll,
        "collective-broadcast" => Operation::Broadcast,
        "collective-reduce" => Operation::Reduce,
        "collective-permute" => Operation::Send,
        _ => return None,
    })
}
