//! What a rank's process and its device did before the first kernel could start.

use std::collections::BTreeMap;

use swimlane_model::Capture;

use crate::simpler::log::{HostLog, Invocation, LoggedSpan};

/// Fills [`Capture::launch_phases`]. A phase counts only if the log shows that it was over in time:
/// on the host before the launch, and on the device before the scheduler began.
pub(in crate::simpler) fn add_launch_phases(
    capture: &mut Capture,
    invocation: &Invocation,
    log: &HostLog,
) {
    let spans = &log.spans;
    let is_over_in_time = |phase: &&LoggedSpan| {
        let in_wall = spans.name(phase).contains(".device_wall.");
        let limit = if spans.is_on_device(phase) {
            invocation.sched.filter(|_| in_wall)
        } else {
            Some(invocation.active())
        };
        phase.span.length() > 0 && limit.is_some_and(|limit| phase.span.end <= limit.start)
    };
    let mut lengths = BTreeMap::<_, i64>::new();
    for phase in invocation.spans.iter().filter(is_over_in_time) {
        let Some(name) = spans.below_root(phase) else { continue };
        let length = lengths.entry(name).or_default();
        *length = length.saturating_add(phase.span.length());
    }
    // Names sort so that a phase's parts, such as `.bind.args` of `.bind`, come right after it.
    let mut lengths = lengths.into_iter().peekable();
    while let Some((name, ns)) = lengths.next() {
        let is_part = |other: &str| other.strip_prefix(name).is_some_and(|it| it.starts_with('.'));
        if !lengths.peek().is_some_and(|(next, _)| is_part(next)) {
            let short = name.trim_start_matches(".runner_run").trim_start_matches('.');
            capture.launch_phases.push((capture.strings.intern(short), ns));
        }
    }
}
