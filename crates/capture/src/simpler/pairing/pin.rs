//! `--rank-pid`: the user's word on which process, and perhaps which invocation, ran a rank.

use std::collections::BTreeMap;
use std::path::Path;

use crate::simpler::member::MemberFiles;
use crate::{Pin, ReadError};

/// Checks the pins against each other and against `run`, all the captures of `hosts` hosts. An
/// error names the file at `path`.
pub(in crate::simpler) fn check_pins(
    pins: &[Pin],
    run: &[MemberFiles],
    hosts: usize,
    path: &Path,
) -> Result<(), ReadError> {
    let (mut ranks, mut pids) = (BTreeMap::new(), BTreeMap::new());
    for pin in pins {
        let why = if hosts > 1 {
            "the run spans several nodes, so give one node's folder"
        } else if ranks.insert(pin.rank, pin).is_some_and(|other| other != pin) {
            "that rank is pinned twice"
        } else if pids.insert(pin.pid, pin.rank).is_some_and(|other| other != pin.rank) {
            "that process is pinned to two ranks"
        } else if !run.iter().any(|member| member.number() == pin.rank) {
            "the run has no such rank"
        } else {
            continue;
        };
        return Err(bad_pin(path, pin, why));
    }
    Ok(())
}

pub(super) fn bad_pin(path: &Path, pin: &Pin, why: &str) -> ReadError {
    let invocation = pin.invocation.map(|inv| format!(":{inv}")).unwrap_or_default();
    let cause = format!("--rank-pid {}={}{invocation} cannot be right: {why}", pin.rank, pin.pid);
    ReadError::new(path, cause, "Take the pid and inv from a chip.run line of this rank's host log")
}
