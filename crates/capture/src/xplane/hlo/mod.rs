//! What an XLA op is. Its name is no guide: an all-reduce may be called `psum_invariant.7`.
//!
//! The instruction comes as [`text`] in a TPU's events, and otherwise from the [`proto`] of one of
//! the file's [`programs`]. Either gives its [`role`] and its [`replica_groups`].

mod mesh;
mod programs;
pub(super) mod proto;
mod replica_groups;
mod role;
mod text;

pub(super) use programs::Programs;
pub(super) use replica_groups::{GroupPosition, ReplicaGroups};
pub(super) use role::{Collective, InstructionRole, is_named_as_collective};
pub(super) use text::instruction_name;
