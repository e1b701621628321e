//! A capture's own clock, and the recorded evidence that ties it to the host's.

use swimlane_clock::{Anchor, Rate, Span, Ticks};

/// The clock of a capture's [`Domain::Own`](super::Domain::Own) readings.
#[derive(Clone, Debug)]
pub struct OwnClock {
    /// What its origin means.
    pub kind: ClockKind,
    /// Its nominal frequency.
    pub rate: Rate,
    /// By how many ticks a recorded time may be off, beyond being cut to a whole tick.
    pub imprecision: i64,
    /// The range of the records, over which the bounds hold. Slices made from a log may lie
    /// outside.
    pub extent: Option<Span>,
    /// What ties it to the host's clock.
    pub calibration: Calibration,
    /// The steps that the merge has found, and has taken out of the capture's times.
    pub steps: Vec<ClockStep>,
}

impl OwnClock {
    /// By how many ticks the reading `at` may be off, beyond being cut to a whole tick.
    pub fn error_at(&self, at: Ticks) -> i64 {
        let near = self.steps.iter().filter(|step| step.within.contains(Span::new(at, at)));
        near.fold(self.imprecision, |sum, step| sum.saturating_add(step.by_ns.saturating_abs()))
    }
}

/// A jump of a wall clock, as when a time service sets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockStep {
    /// How far it jumped forward, or back if this is negative.
    pub by_ns: i64,
    /// The readings that may have come either before it or after it.
    pub within: Span,
}

impl Default for OwnClock {
    fn default() -> Self {
        Self {
            kind: ClockKind::Counter,
            rate: Rate::NANOSECONDS,
            imprecision: 0,
            extent: None,
            calibration: Calibration::default(),
            steps: Vec::new(),
        }
    }
}

/// What a clock's origin means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClockKind {
    /// Nothing: it counts from an arbitrary instant.
    Counter,
    /// The Unix epoch, with no error stated. It is a starting position, not evidence.
    Wall,
}

/// Recorded evidence of where a capture lies on its host's `CLOCK_MONOTONIC`.
#[derive(Clone, Debug, Default)]
pub struct Calibration {
    /// The usable anchor samples.
    pub anchors: Option<Anchors>,
    /// Everything else, such as containment in a host span.
    pub statements: Vec<Statement>,
    /// Why the evidence does not bound the clock on both sides, if it does not.
    pub problem: Option<Uncalibrated>,
}

/// Anchor samples from before and after the device's work.
#[derive(Clone, Debug)]
pub struct Anchors {
    /// Those from before.
    pub opening: Vec<Anchor>,
    /// Those from after.
    pub closing: Vec<Anchor>,
}

/// A reading of the host's clock and one of the capture's own, in a known order.
#[derive(Clone, Debug)]
pub struct Statement {
    /// The host's reading.
    pub host: Ticks,
    /// The capture's reading.
    pub own: Ticks,
    /// Which came no later than the other.
    pub order: Order,
    /// The kind of evidence, for the summary: "host log", "saved alignment".
    pub method: &'static str,
    /// The statement in words, with its file, for when it is contradicted.
    pub claim: String,
}

/// Which of a statement's two readings came no later than the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The host's.
    HostFirst,
    /// The capture's.
    OwnFirst,
}

/// Why a capture cannot be placed on the host's clock.
#[derive(Clone, Debug)]
pub struct Uncalibrated {
    /// What is missing or wrong: a clause with no full stop.
    pub cause: String,
    /// What to do about it: a sentence with no full stop.
    pub remedy: String,
    /// Whether its times are unfit to be placed even by links.
    pub alone_only: bool,
}
