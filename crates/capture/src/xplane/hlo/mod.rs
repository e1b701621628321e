//! What an XLA op is. Its name is no guide: an all-reduce may be called `psum_invariant.7`.

mod groups;
pub(super) mod proto;
mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use prost::bytes::Bytes;

use super::wire::{self, Space, StatValue, find_stat};
pub(super) use groups::{GroupPosition, Groups};
use swimlane_model::Operation;
pub(super) use text::instruction_name;

/// The part that an instruction plays.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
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
pub(super) struct Collective {
    /// [`Operation::Send`] stands for a permute.
    pub(super) operation: Operation,
    pub(super) groups: Groups,
    /// Without a channel id, the groups list replicas and never partitions.
    pub(super) has_channel: bool,
    pub(super) is_empty: bool,
}

impl Role {
    /// The role of `opcode`. `describe` fills in a collective, and `operand` names the first operand.
    fn of(
        opcode: &str,
        describe: impl FnOnce(Operation) -> Collective,
        operand: impl FnOnce() -> Option<String>,
    ) -> Self {
        let base = opcode.strip_suffix("-start");
        let operation = match base.unwrap_or(opcode) {
            "all-reduce" => Operation::AllReduce,
            "all-gather" => Operation::AllGather,
            "reduce-scatter" => Operation::ReduceScatter,
            // Not `ragged-all-to-all`, in which a pair may exchange nothing.
            "all-to-all" => Operation::AllToAll,
            "collective-broadcast" => Operation::Broadcast,
            "collective-permute" => Operation::Send,
            "while" | "conditional" | "call" if base.is_none() => return Self::Control,
            _ if opcode.ends_with("-done") => return operand().map_or(Self::Plain, Self::Done),
            _ => return Self::Plain,
        };
        let collective = Arc::new(describe(operation));
        if base.is_some() { Self::Start(collective) } else { Self::Whole(collective) }
    }
}

/// The programs that a file describes, by their ids.
#[derive(Default)]
pub(super) struct Programs {
    names: BTreeMap<u64, String>,
    /// These can be most of a file, so each is decoded only when it is first asked about.
    encoded: BTreeMap<u64, Bytes>,
    decoded: BTreeMap<u64, BTreeMap<String, Role>>,
}

impl Programs {
    pub(super) fn of(space: &Space) -> Self {
        let mut programs = Self::default();
        for plane in space.planes.iter().filter(|plane| plane.name == "/host:metadata") {
            let hlo_proto = plane.stat_id("Hlo Proto");
            for entry in &plane.event_metadata {
                let id = programs.learn_name(&wire::text(&entry.value.name)).unwrap_or(entry.key);
                let stat = hlo_proto.and_then(|stat| find_stat(&entry.value.stats, stat));
                if let Some(StatValue::Blob(bytes)) = stat {
                    programs.encoded.insert(id, bytes.clone());
                }
            }
        }
        programs
    }

    /// Takes in a title such as `jit_step(15)`, and returns the id in it.
    pub(super) fn learn_name(&mut self, title: &str) -> Option<u64> {
        let (name, id) = title.strip_suffix(')')?.rsplit_once('(')?;
        let id = id.parse().ok()?;
        self.names.entry(id).or_insert_with(|| name.to_owned());
        Some(id)
    }

    pub(super) fn name(&self, program: u64) -> Option<&str> {
        self.names.get(&program).map(String::as_str)
    }

    /// The role of the op called `op`, from its instruction if `title` is that, or else from its
    /// program. `None` if the file holds neither.
    pub(super) fn role(&mut self, program: Option<u64>, op: &str, title: &str) -> Option<Role> {
        text::role(title).or_else(|| {
            let program = program?;
            if let Some(roles) = self.encoded.remove(&program).and_then(proto::roles) {
                self.decoded.insert(program, roles);
            }
            Some(self.decoded.get(&program)?.get(op).cloned().unwrap_or(Role::Plain))
        })
    }
}
