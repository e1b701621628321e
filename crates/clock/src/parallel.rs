//! Doing two halves of a job at once.
//!
//! This takes a thread of its own, not one from a pool: a pool's worker that waits here could pick
//! up a caller's task, and that task could wait for the very result being computed.

use std::panic::resume_unwind;
use std::thread::{Builder, scope};

/// Below this many points or pairs, starting a thread costs more than it saves.
const WORTH_A_THREAD: usize = 20_000;

pub(crate) fn both<T: Copy + Send, R: Send>(
    [first, second]: [T; 2],
    size: usize,
    work: impl Fn(T) -> R + Sync,
) -> [R; 2] {
    let work = &work;
    scope(|scope| {
        let spawn = || Builder::new().spawn_scoped(scope, move || work(second)).ok();
        let helper = (size >= WORTH_A_THREAD).then(spawn).flatten();
        let first = work(first);
        match helper {
            Some(helper) => [first, helper.join().unwrap_or_else(|panic| resume_unwind(panic))],
            None => [first, work(second)],
        }
    })
}
