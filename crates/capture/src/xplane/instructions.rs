//! Which instruction each op ran, and so what part it has in a collective.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use swimlane_model::{Strings, Sym};

use super::devices::Engine;
use super::hlo::{Collective, InstructionRole, Programs, instruction_name, is_named_as_collective};
use super::metadata::{EventType, KnownStats};
use crate::collective_kernels::is_collective_kernel;

/// How the names of a GPU's copies and fills begin. A collective's instruction can run these too.
const COPIES: [&str; 3] = ["Memcpy", "Memset", "__amd_rocclr_"];

/// A collective instruction, as every process knows it. Program ids differ between processes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CollectiveOp {
    pub(super) module: Arc<str>,
    pub(super) name: String,
    pub(super) collective: Arc<Collective>,
}

/// An [`InstructionRole`] in this file's terms. The numbers are those of [`Instructions::collectives`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OpRole {
    Plain,
    /// A GPU's copy or fill.
    Copy,
    /// It may be a collective, for all that the file says.
    Unidentified,
    Control,
    Whole(usize),
    /// A kernel of XLA's own that runs a collective, or helps a library's kernel to.
    OwnKernel(usize),
    Start(usize, Sym),
    Done(Sym),
}

/// What decides an [`OpRole`]: the program, the module, the op and the event's full name.
type RoleKey = (Option<u64>, Option<Sym>, Option<Sym>, Sym);

#[derive(Default)]
pub(super) struct Instructions {
    pub(super) programs: Programs,
    /// The collectives that some op ran, numbered as they were met.
    pub(super) collectives: BTreeMap<CollectiveOp, usize>,
    roles: FxHashMap<RoleKey, OpRole>,
}

impl Instructions {
    pub(super) fn new(programs: Programs) -> Self {
        Self { programs, ..Self::default() }
    }

    pub(super) fn role(
        &mut self,
        event_type: &EventType,
        stats: &KnownStats,
        engine: Engine,
        strings: &mut Strings,
    ) -> OpRole {
        let key = (stats.program, stats.hlo_module, stats.hlo_op, event_type.long_name);
        if let Some(&role) = self.roles.get(&key) {
            return role;
        }
        let mut role = self.look_up(event_type, stats, strings);
        if let Engine::Stream(_) = engine {
            let op = stats.hlo_op.map_or("", |op| &strings[op]);
            role = role_of_kernel(&strings[event_type.long_name], op, role);
        }
        self.roles.insert(key, role);
        role
    }

    fn look_up(
        &mut self,
        event_type: &EventType,
        stats: &KnownStats,
        strings: &mut Strings,
    ) -> OpRole {
        let title = &strings[event_type.long_name];
        let op =
            instruction_name(title).unwrap_or(&strings[stats.hlo_op.unwrap_or(event_type.name)]);
        let role = self.programs.role(stats.program, op, title);
        let op = op.to_owned();
        let mut number = |collective| {
            let named = stats.hlo_module.map(|module| &strings[module]);
            let module = match named.or_else(|| self.programs.name(stats.program?)) {
                Some(name) => name.into(),
                None => stats.program.unwrap_or_default().to_string().into(),
            };
            let next = self.collectives.len();
            *self
                .collectives
                .entry(CollectiveOp { module, name: op.clone(), collective })
                .or_insert(next)
        };
        match role {
            Some(InstructionRole::Plain) => OpRole::Plain,
            Some(InstructionRole::Control) => OpRole::Control,
            Some(InstructionRole::Whole(collective)) => OpRole::Whole(number(collective)),
            Some(InstructionRole::Start(collective)) => {
                OpRole::Start(number(collective), strings.intern(&op))
            }
            Some(InstructionRole::Done(start)) => OpRole::Done(strings.intern(&start)),
            None if op.split('.').next() == Some("while") => OpRole::Control,
            None => OpRole::Unidentified,
        }
    }
}

/// The role of the GPU kernel `name`, which ran for the instruction `op` of role `of_op`.
fn role_of_kernel(name: &str, op: &str, of_op: OpRole) -> OpRole {
    match of_op {
        _ if COPIES.iter().any(|start| name.starts_with(start)) => OpRole::Copy,
        // The kernel of an asynchronous collective is all of it.
        OpRole::Whole(number) | OpRole::Start(number, _) if is_collective_kernel(name) => {
            OpRole::Whole(number)
        }
        OpRole::Whole(number) | OpRole::Start(number, _) => OpRole::OwnKernel(number),
        // In a command buffer the kernels name no instruction, and a file can lack the program.
        _ if is_collective_kernel(name) || is_named_as_collective(name) => OpRole::Unidentified,
        OpRole::Unidentified if is_named_as_collective(op) => OpRole::Unidentified,
        _ => OpRole::Plain,
    }
}
