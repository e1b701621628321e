//! From what a capture and its host's log recorded to evidence of where it lies in time.

pub(super) mod anchors;
mod containment;
mod saved;

use std::path::Path;

use swimlane_clock::words::precisely;
use swimlane_clock::{Rate, Span};
use swimlane_model::{Anchors, Calibration, Code, Note, Order, Statement, Uncalibrated};

pub(super) use containment::{Fit, Misfit, RecordExtents};
pub(super) use saved::SavedAlignment;

use super::log::{HostLog, Invocation};

/// A capture's invocation, or why it has none.
#[derive(Clone, Debug)]
pub(super) enum Pairing<'a> {
    /// Without a `fit` the invocation is certain and too short, which the solver will show.
    Paired {
        invocation: &'a Invocation,
        fit: Option<Fit>,
    },
    Unpaired(Uncalibrated),
    /// The logs hold no invocation at all, or the capture has no use for one.
    NoLog,
}

/// What a records file says about its own place in time.
#[derive(Debug, Default)]
pub(super) struct ClockEvidence {
    /// Nothing if the file has no device record.
    pub(super) extents: Option<RecordExtents>,
    /// Nothing if the runtime took none.
    pub(super) anchors: Option<Result<Anchors, Uncalibrated>>,
    pub(super) saved: Option<SavedAlignment>,
    /// The range of the host orchestrator's records.
    pub(super) host_records: Option<Span>,
    /// The epoch of the run.
    pub(super) epoch: Option<u64>,
    /// A clause on rows that are too early for the run, but were not shown to be stale.
    pub(super) maybe_stale: Option<String>,
    /// Why nothing can place the capture, if that is so.
    pub(super) unplaceable: Option<Uncalibrated>,
}

impl ClockEvidence {
    pub(super) fn usable_anchors(&self) -> Option<&Anchors> {
        self.anchors.as_ref()?.as_ref().ok()
    }

    /// Fails anchors that the records lie far outside, and warns if they lie a little outside.
    pub(super) fn check_coverage(&mut self) -> Option<Note> {
        let RecordExtents { extent, rate, .. } = self.extents?;
        match anchors::overhang(self.usable_anchors()?, extent, rate) {
            Ok(0) => None,
            Ok(ticks) => {
                let message = format!(
                    "its records reach {} outside its anchors, where only the drift bound holds",
                    precisely(rate.ns(ticks))
                );
                Some(Note::warning(Code::OutsideAnchors, message))
            }
            Err(failure) => {
                self.anchors = Some(Err(failure));
                None
            }
        }
    }

    /// All the evidence together. `path` is the records file, and `ppm` the bound on drift.
    pub(super) fn calibrate(
        self,
        pairing: &Pairing<'_>,
        log: &HostLog,
        (path, ppm): (&Path, u32),
        notes: &mut Vec<Note>,
    ) -> Calibration {
        let (Some(records), None) = (self.extents, &self.unplaceable) else {
            let empty = || problem("it holds no device records", "Capture again");
            let problem = Some(self.unplaceable.unwrap_or_else(empty));
            return Calibration { problem, ..Calibration::default() };
        };
        let mut statements = Vec::new();
        let unpaired = match pairing {
            Pairing::Paired { invocation, fit } => {
                let [began, mut ended] = records.statements(invocation, *fit, &log.spans);
                // With no fit these contradict each other, and the refusal quotes their claims.
                if let (None, Some(doubt)) = (fit, &self.maybe_stale) {
                    ended.claim += &format!(" ({}: {doubt})", path.display());
                }
                statements.extend([began, ended]);
                None
            }
            Pairing::Unpaired(why) => Some(why.clone()),
            Pairing::NoLog => None,
        };
        if statements.is_empty()
            && let Some(saved) = self.saved.and_then(|it| it.statements(&records, ppm, path))
        {
            statements.extend(saved);
            let message = "the clock_alignment that simpler's converter saved in its records is \
                           taken as true, since no host log confirms it";
            notes.push(Note::assumption(Code::SavedAlignment, message));
        }
        let (anchors, failure) = match self.anchors {
            Some(Ok(anchors)) => (Some(anchors), None),
            Some(Err(failure)) => (None, Some(failure)),
            None => (None, None),
        };

        // A lone capture converts without a place, so this is all that its user would be told.
        notes.extend(unpaired.as_ref().map(|Uncalibrated { cause, remedy, .. }| {
            Note::warning(Code::UnpairedLog, format!("{cause}, so it has no host spans. {remedy}"))
        }));
        let problem = if anchors.is_some() || !statements.is_empty() {
            notes.extend(failure.map(|Uncalibrated { cause, .. }| {
                let method = statements.first().map_or("", |statement| statement.method);
                let message = format!("{cause}, so the {method} places it, far less exactly");
                Note::warning(Code::FailedAnchors, message)
            }));
            None
        } else {
            let mut why = explain(failure, unpaired);
            if let Some(doubt) = self.maybe_stale {
                why.cause += &format!("; {doubt}");
                why.remedy += ". If the rows are stale, capture again in a new process";
            }
            Some(why)
        };
        statements.extend(self.host_records.map(|host| orchestration_first(host, &records, path)));
        Calibration { anchors, statements, problem }
    }
}

/// Why neither anchors nor a log place a capture.
fn explain(anchors: Option<Uncalibrated>, log: Option<Uncalibrated>) -> Uncalibrated {
    const KEEP_LOG: &str = "the run's host.<pid>.log files in its folder, or pass its captured \
                            stderr with --host-log";
    match (anchors, log) {
        (None, None) => {
            problem("it has no clock anchors, and no host log was found", format!("Put {KEEP_LOG}"))
        }
        (Some(anchors), None) => problem(
            format!("{}, and no host log was found", anchors.cause),
            format!("{}, or put {KEEP_LOG}", anchors.remedy),
        ),
        (anchors, Some(log)) => {
            let anchors = anchors.map_or("it has no clock anchors".to_owned(), |it| it.cause);
            problem(format!("{anchors}, and {}", log.cause), log.remedy)
        }
    }
}

/// The host builds and uploads the whole graph before the device runs any of it.
fn orchestration_first(host: Span, records: &RecordExtents, path: &Path) -> Statement {
    Statement {
        host: host.end,
        own: records.sched.unwrap_or(records.extent).start.plus(1),
        order: Order::HostFirst,
        method: "host orchestration",
        claim: format!("the host's orchestration came before the kernels in {}", path.display()),
    }
}

/// A reason why a capture has no place on the host's clock, although links could give it one.
pub(super) fn problem(cause: impl Into<String>, remedy: impl Into<String>) -> Uncalibrated {
    Uncalibrated { cause: cause.into(), remedy: remedy.into(), alone_only: false }
}

/// The ticks that nominally pass in `ns` nanoseconds, rounded up.
pub(super) fn ticks_up(rate: Rate, ns: i64) -> i64 {
    rate.ticks(ns.saturating_neg()).saturating_neg()
}

/// The longest that `ns` on one clock can be on another, if each is within `ppm` of nominal.
pub(super) fn with_drift(ns: i64, ppm: u32) -> i64 {
    const MILLION: i128 = 1_000_000;
    let slow = (MILLION - i128::from(ppm)).max(1);
    let longest = (i128::from(ns) * (MILLION + i128::from(ppm)) + slow - 1) / slow;
    i64::try_from(longest).unwrap_or(i64::MAX)
}
