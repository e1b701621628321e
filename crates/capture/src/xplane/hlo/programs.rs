//! The compiled programs that a file holds.

use std::collections::BTreeMap;

use prost::bytes::Bytes;

use super::proto::{self, Program};
use super::role::InstructionRole;
use super::text;
use crate::xplane::devices::LogicalDevice;
use crate::xplane::wire::{self, Space, StatValue, find_stat};

/// The programs that a file describes, by their ids.
#[derive(Default)]
pub(crate) struct Programs {
    names: BTreeMap<u64, String>,
    /// These can be most of a file, so each is decoded only when it is first asked about.
    encoded: BTreeMap<u64, Bytes>,
    decoded: BTreeMap<u64, Program>,
}

impl Programs {
    pub(crate) fn of(space: &Space) -> Self {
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
    pub(crate) fn learn_name(&mut self, title: &str) -> Option<u64> {
        let (name, id) = title.strip_suffix(')')?.rsplit_once('(')?;
        let id = id.parse().ok()?;
        self.names.entry(id).or_insert_with(|| name.to_owned());
        Some(id)
    }

    pub(crate) fn name(&self, program: u64) -> Option<&str> {
        self.names.get(&program).map(String::as_str)
    }

    /// The role of the op called `op`, from its instruction if `title` is that, or else from its
    /// program. `None` if the file holds neither.
    pub(crate) fn role(
        &mut self,
        program: Option<u64>,
        op: &str,
        title: &str,
    ) -> Option<InstructionRole> {
        text::role(title).or_else(|| {
            Some(self.decoded(program?)?.roles.get(op).cloned().unwrap_or(InstructionRole::Plain))
        })
    }

    /// The part that the device with `global_id` plays in `program`, by its device assignment.
    pub(crate) fn assigned(&mut self, program: u64, global_id: u64) -> Option<LogicalDevice> {
        self.decoded(program)?.assignment.get(&global_id).copied()
    }

    fn decoded(&mut self, id: u64) -> Option<&Program> {
        if let Some(program) = self.encoded.remove(&id).and_then(proto::decode) {
            self.decoded.insert(id, program);
        }
        self.decoded.get(&id)
    }
}
