//! What let each task start, and how long a rank's scheduler ordinarily takes over that.

use swimlane_clock::Ticks;
use swimlane_model::{Capture, TaskId};

/// Real schedulers take a few microseconds, whatever a small capture happens to show.
const FLOOR_NS: i64 = 5_000;

/// For each task, the recorded predecessor that ended last, and that end.
pub(super) fn gates(capture: &Capture) -> Vec<Option<(Ticks, TaskId)>> {
    let mut gates = vec![None; capture.tasks.len()];
    for &(before, after) in capture.edges.iter().filter(|(before, after)| before != after) {
        let gate = &mut gates[after.index()];
        *gate = (*gate).max(capture.tasks[before].span.map(|span| (span.end, before)));
    }
    gates
}

/// The time from a task's last predecessor's end to its own start, in ticks.
///
/// Many tasks also queue for a core. On one real decode capture the quartiles are 18, 44 and 108 µs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Latency {
    /// What a task that finds a free core takes: the lower quartile.
    pub(crate) typical: i64,
    /// Beyond this, queueing for a core is no likely explanation.
    pub(crate) ordinary: i64,
}

impl Latency {
    pub(super) fn of(capture: &Capture, mut gaps: Vec<i64>) -> Self {
        let mut quartile = |quarters: usize| match gaps.len() {
            0 => 0,
            count => (*gaps.select_nth_unstable((count - 1) * quarters / 4).1).max(0),
        };
        let (typical, median) = (quartile(1), quartile(2));
        let floor = capture.clock.rate.ticks(FLOOR_NS);
        Self { typical, ordinary: median.saturating_mul(3).max(floor) }
    }
}
