//! What let each task start, and how long a rank's scheduler ordinarily takes over that.

use swimlane_capture::{Capture, TaskId};
use swimlane_clock::Ticks;

/// A gap is ordinary up to this many times the upper quartile of a rank's gaps.
const ORDINARY_FACTOR: i64 = 3;
/// Real schedulers take a few microseconds, whatever a small capture happens to show.
const ORDINARY_FLOOR_NS: i64 = 5_000;

/// For each task, the recorded predecessor that ended last, and that end.
pub(super) fn gates(
    capture: &Capture,
    end_of: impl Fn(TaskId) -> Option<Ticks>,
) -> Vec<Option<(Ticks, TaskId)>> {
    let mut gates = vec![None; capture.tasks.len()];
    for &(before, after) in capture.edges.iter().filter(|(before, after)| before != after) {
        let gate = &mut gates[after.index()];
        *gate = (*gate).max(end_of(before).map(|end| (end, before)));
    }
    gates
}

/// The time from a task's last predecessor's end to its own start, in ticks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Latency {
    pub(super) median: i64,
    /// A longer gap needs an explanation.
    pub(super) ordinary: i64,
}

impl Latency {
    pub(super) fn of(capture: &Capture, mut gaps: Vec<i64>) -> Self {
        let mut quartile = |quarters: usize| match gaps.len() {
            0 => 0,
            count => (*gaps.select_nth_unstable((count - 1) * quarters / 4).1).max(0),
        };
        let floor = capture.clock.rate.ticks(ORDINARY_FLOOR_NS);
        Self {
            median: quartile(2),
            ordinary: quartile(3).saturating_mul(ORDINARY_FACTOR).max(floor),
        }
    }
}
