//! What the host's processes did during a dispatch, as lanes and arrows.

mod canvas;
mod chip;
mod launch;
mod parent;

pub(super) use chip::add_invocation;
pub(super) use launch::add_launch_phases;
pub(super) use parent::{Child, add_parents, find_parent_dispatch, require_one_parent};
