//! What the libraries' calls have in common.

use std::sync::Arc;

use swimlane_clock::Ticks;
use swimlane_model::{CommCall, Group, Members, Operation, RankList, Runner, Strings, TaskId};

pub(super) const NO_PEER: &str =
    "their other end is not recorded (in PyTorch's profiler, use record_shapes=True)";
pub(super) const UNFINISHED: &str = "on some rank their kernel or their end was not recorded";

/// A call of `operation` that runs as `task`, with peers that are not yet known.
pub(super) fn call(
    operation: Operation,
    task: Option<TaskId>,
    issued: Ticks,
    strings: &mut Strings,
) -> CommCall {
    CommCall {
        name: strings.intern(operation.name()),
        operation: Some(operation),
        sends: task,
        waits: task,
        issued: Some(issued),
        unlinkable: task.is_none().then_some(UNFINISHED),
        ..CommCall::default()
    }
}

/// A `task` that communicates, and so is no compute, but makes no link.
pub(super) fn unlinked(task: TaskId, issued: Option<Ticks>, why: Option<&'static str>) -> CommCall {
    CommCall { waits: Some(task), issued, unlinkable: why, ..CommCall::default() }
}

/// The group of `library` with this name. With no name, the whole job is taken for one.
pub(super) fn group(
    library: &str,
    runner: Runner,
    name: Option<&str>,
    ranks: Option<RankList>,
) -> Arc<Group> {
    let (name, members) = match name {
        Some(name) => {
            (format!("{library} group {name}"), ranks.map_or(Members::Unlisted, Members::Ranks))
        }
        None => (format!("{library} collectives"), Members::PresumablyEveryone),
    };
    Arc::new(Group { name, members, runner })
}
