//! The time base: Unix ns = `profile_start_time` + the line's `timestamp_ns` + `offset_ps` / 1000.

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Calibration, ClockKind, OwnClock, Uncalibrated};

use super::wire::{Event, Line, Plane, Space};

pub(super) const ENVIRONMENT_PLANE: &str = "Task Environment";
/// Three years. The schema says that a line's timestamp is Unix time, but today's writers count
/// from the start of the capture; its size tells which.
const LEAST_UNIX_NS: i64 = 100_000_000_000_000_000;
const PS_PER_NS: i128 = 1000;

/// When the profiler was on, in Unix ns, by the file's `environment` plane.
pub(super) fn profiling_window(environment: &Plane) -> Option<Span> {
    let time = |name| Some(Ticks(i64::try_from(environment.stat(name)?.id()?).unwrap_or(i64::MAX)));
    let start = time("profile_start_time").filter(|&start| start > Ticks(0))?;
    Some(Span::new(start, time("profile_stop_time").unwrap_or(start).max(start)))
}

/// What a file's times count from.
#[derive(Clone, Copy)]
pub(super) enum TimeBase {
    /// The start of the capture, which is at this Unix time.
    Start(i64),
    /// The Unix epoch, on the lines that can be placed at all.
    Epoch,
    /// An instant that was not recorded.
    Unknown,
}

impl TimeBase {
    pub(super) fn of(space: &Space) -> Self {
        let environment = space.planes.iter().find(|plane| plane.name == ENVIRONMENT_PLANE);
        let mut lines = space.planes.iter().flat_map(|plane| &plane.lines);
        match environment.and_then(profiling_window) {
            Some(window) => Self::Start(window.start.0),
            None if lines.any(|line| is_absolute(line) && !line.events.is_empty()) => Self::Epoch,
            None => Self::Unknown,
        }
    }

    /// The time of `event`, cut to whole ns, or the reason to leave it out.
    pub(super) fn span(self, line: &Line, event: &Event) -> Result<Span, &'static str> {
        if event.num_occurrences.is_some() {
            return Err("aggregate");
        }
        let origin = match self {
            _ if is_absolute(line) => 0,
            Self::Start(start) => start,
            Self::Epoch => return Err("no_time_base"),
            Self::Unknown => 0,
        };
        let line_start = i128::from(origin) + i128::from(line.timestamp_ns);
        let at = |ps: i128| {
            u64::try_from(line_start + ps.div_euclid(PS_PER_NS)).ok().and_then(Ticks::checked)
        };
        let offset = i128::from(event.offset_ps);
        match (at(offset), at(offset + i128::from(event.duration_ps))) {
            (Some(start), Some(end)) if event.duration_ps >= 0 => Ok(Span::new(start, end)),
            _ => Err("impossible_time"),
        }
    }

    pub(super) fn clock(self) -> OwnClock {
        let Self::Unknown = self else {
            return OwnClock { kind: ClockKind::Wall, ..OwnClock::default() };
        };
        let problem = Uncalibrated {
            cause: "it records no `profile_start_time`, so its times have no known origin".into(),
            remedy: "Capture with a newer JAX or TensorFlow, or convert each file alone".into(),
            alone_only: false,
        };
        let calibration = Calibration { problem: Some(problem), ..Calibration::default() };
        OwnClock { kind: ClockKind::Counter, calibration, ..OwnClock::default() }
    }
}

fn is_absolute(line: &Line) -> bool {
    line.timestamp_ns >= LEAST_UNIX_NS
}
