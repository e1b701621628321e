//! Whether two dispatches may stand in one trace.

use swimlane_model::text::plain;

use crate::{Refusal, RefusalCode, TimeBase, Timeline};

/// Refuses `next` unless it is on the same clock as `first`.
pub fn combinable(first: &Timeline, next: &Timeline) -> Result<(), Refusal> {
    let host = |timeline: &Timeline| {
        let (rank, aligned) = timeline.ranks().next()?;
        Some((rank.node, aligned.capture.host.clone()?))
    };
    let (code, cause) = if first.base != next.base || next.base == TimeBase::Device {
        let cause =
            format!("it is on {} and {} on {}", next.base.name(), first.name, first.base.name());
        (RefusalCode::UncalibratedRank, cause + ", which nothing ties together")
    } else if host(first).zip(host(next)).is_some_and(|(first, next)| first != next) {
        (RefusalCode::MixedHosts, format!("it is on another host's clock than {}", first.name))
    } else {
        return Ok(());
    };
    let file =
        next.ranks().next().map(|(rank, p)| format!(" ({rank}: {})", p.capture.path.display()));
    let problem = format!("{}{} cannot be combined: {cause}", next.name, file.unwrap_or_default());
    let message =
        format!("{}.\nLeave out `--combine` to give it a trace of its own.", plain(&problem));
    Err(Refusal::new(code, next.ranks().map(|(rank, _)| rank), message))
}
