//! What follows from a capture's records lying inside one logged invocation.
//!
//! The log gives the device's phases as offsets from an *origin*, whose counter reading it does not
//! give. Records that must lie inside a phase confine the origin to an interval. The first phase
//! then began no later than the latest origin allows, the last ended no earlier than the earliest
//! allows, and both lie inside the host's window.

use swimlane_clock::words::precisely;
use swimlane_clock::{Rate, Span, Ticks};
use swimlane_model::{Order, Statement};

use super::{ticks_up, with_drift};
use crate::simpler::log::{Invocation, LoggedSpan, LoggedSpans};

/// The log cuts a phase's offset and its length to whole nanoseconds, each on its own.
const TRUNCATION_NS: i64 = 2;

/// Where a capture's fresh records lie on its counter.
#[derive(Clone, Copy, Debug)]
pub(in crate::simpler) struct RecordExtents {
    pub(in crate::simpler) rate: Rate,
    /// All of them.
    pub(in crate::simpler) extent: Span,
    /// The kernels and the scheduler's phases.
    pub(in crate::simpler) sched: Option<Span>,
    /// The orchestrator's phases.
    pub(in crate::simpler) orch: Option<Span>,
}

/// How records lie in an invocation that can hold them.
#[derive(Clone, Copy, Debug)]
pub(in crate::simpler) struct Fit {
    /// The readings at which the device's phases can have their origin.
    pub(in crate::simpler) origin: Span,
    /// The length in nanoseconds of the tightest span that holds the kernels.
    pub(in crate::simpler) room: i64,
    /// How much of that the records leave unused.
    pub(in crate::simpler) spare: i64,
}

/// Why an invocation cannot hold the records, as a clause that calls the invocation "it".
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(in crate::simpler) enum Misfit {
    /// They last `records` nanoseconds, which is more than the span called `name`.
    #[error("they last {} and its {name} {}", precisely(*records), precisely(*span))]
    TooLong { name: &'static str, span: i64, records: i64 },
    /// They are not between the counter readings that it logged.
    #[error("they lie outside its dev_start_cycle..dev_end_cycle")]
    OtherCycles,
    /// No one origin puts each kind of record inside its phase.
    #[error("they do not line up with its device phases")]
    Phases,
}

impl RecordExtents {
    /// How the records lie in `invocation`, if they can.
    pub(in crate::simpler) fn fit(&self, invocation: &Invocation, ppm: u32) -> Result<Fit, Misfit> {
        let Self { rate, extent, .. } = *self;
        let holds = |name, span: i64, longest: i64, range: Span| {
            let most = ticks_up(rate, longest.saturating_add(TRUNCATION_NS)).saturating_add(1);
            let too_long = Misfit::TooLong { name, span, records: rate.ns(range.length()) };
            if range.length() <= most { Ok(most) } else { Err(too_long) }
        };
        let window = invocation.active().length();
        let mut room = (window, extent);
        let mut longest = holds("runner_run", window, with_drift(window, ppm), extent)?;
        if let Some(wall) = invocation.wall.map(|wall| wall.span.length()) {
            // The simulator measures the wall on the host's clock.
            longest = longest.min(holds("device_wall", wall, with_drift(wall, ppm), extent)?);
            room = (wall, extent);
        }

        let whole = match self.cycles(invocation) {
            Some(cycles) if cycles.contains(extent) => cycles,
            Some(_) => return Err(Misfit::OtherCycles),
            None => Span::new(extent.end.plus(-longest), extent.start.plus(longest)),
        };
        let phases = invocation.phases.map_or(0, |phases| rate.ticks(phases.end.0));
        let mut origin = Span::new(whole.start.plus(-1), whole.end.plus(-phases).plus(1));
        let pairs = [("orch", invocation.orch, self.orch), ("sched", invocation.sched, self.sched)];
        for (name, phase, range) in pairs {
            let Some((phase, range)) = phase.zip(range) else { continue };
            holds(name, phase.length(), phase.length(), range)?;
            let end = ticks_up(rate, phase.end.0.saturating_add(TRUNCATION_NS));
            origin.start = origin.start.max(range.end.plus(-end).plus(-1));
            origin.end = origin.end.min(range.start.plus(-rate.ticks(phase.start.0)).plus(1));
            if name == "sched" {
                room = (phase.length(), range);
            }
        }
        let spare = room.0.saturating_sub(rate.ns(room.1.length())).max(0);
        let fit = Fit { origin, room: room.0, spare };
        if origin.start <= origin.end { Ok(fit) } else { Err(Misfit::Phases) }
    }

    /// The invocation's own readings of this counter.
    pub(in crate::simpler) fn cycles(&self, invocation: &Invocation) -> Option<Span> {
        let (cycles, hz) = invocation.cycles?;
        hz.is_none_or(|hz| hz == self.rate.hz()).then_some(cycles)
    }

    /// That the device began after the launch, and ended before the window did. Without a `fit`
    /// these speak of the records alone.
    pub(super) fn statements(
        &self,
        invocation: &Invocation,
        fit: Option<Fit>,
        log: &LoggedSpans,
    ) -> [Statement; 2] {
        let (mut first, mut last) = (self.extent.start, self.extent.end);
        if let Some((fit, phases)) = fit.zip(invocation.phases) {
            let start = ticks_up(self.rate, phases.start.0.saturating_add(TRUNCATION_NS));
            first = first.min(fit.origin.end.plus(start));
            last = last.max(fit.origin.start.plus(self.rate.ticks(phases.end.0)));
        }
        if let Some(cycles) = fit.and(self.cycles(invocation)) {
            (first, last) = (first.min(cycles.start), last.max(cycles.end));
        }
        let statement = |host: Ticks, own: Ticks, order, verb: &str, span: &LoggedSpan| Statement {
            host: host.min(Ticks::MAX),
            own: own.clamp(Ticks(-Ticks::MAX.0), Ticks::MAX),
            order,
            method: "host log",
            claim: format!(
                "the device's work {verb} {} of pid {} inv {} in {}",
                log.name(span),
                span.pid,
                span.inv,
                log.file(span).display()
            ),
        };
        // Readings are cut to whole ticks, so the later of two can be a tick short.
        let (window, active) = (&invocation.window, invocation.active());
        let launch = invocation.launch.as_ref().unwrap_or(window);
        [
            statement(
                active.start,
                first.plus(1),
                Order::HostFirst,
                "began after the start of",
                launch,
            ),
            statement(active.end.plus(1), last, Order::OwnFirst, "ended before the end of", window),
        ]
    }
}
