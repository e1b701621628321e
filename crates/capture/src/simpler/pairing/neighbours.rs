//! Settling a capture's process by the same rank's other dispatches.
//!
//! One process drives a card for a whole job. So if a process logged another dispatch of this rank
//! and cannot hold that one's records, it did not run this dispatch either.
//!
//! For example, rank 0's `d64` ran for 1 µs, which fits the logs of both pid 7 and pid 8. Its `d65`
//! ran for 172 µs, and there pid 7 scheduled for 175 µs but pid 8 for only 171. So `d64` is pid 7's.
//!
//! A folder can also hold what an earlier job left, with the same numbers and other processes. A
//! neighbour therefore counts only if the card's counter puts the two captures as far apart as some
//! process's log puts its two invocations.

use super::candidates::{Candidate, PairingConstraints};
use super::shortlist::Shortlist;
use crate::simpler::clock::{ClockEvidence, RecordExtents, with_drift};
use crate::simpler::log::HostLog;

/// Another dispatch of the same rank, and the invocations that can hold its records.
pub(in crate::simpler) struct Neighbour {
    records: RecordExtents,
    shortlist: Shortlist,
    invocations: Vec<usize>,
}

impl Neighbour {
    /// Gives nothing if the capture says nothing certain about its process.
    pub(in crate::simpler) fn new(
        shortlist: Shortlist,
        evidence: &ClockEvidence,
        log: &HostLog,
        ppm: u32,
    ) -> Option<Self> {
        let records = evidence.extents.filter(|_| evidence.unplaceable.is_none())?;
        let (candidates, _) =
            PairingConstraints { evidence, records, ppm }.candidates(&shortlist, log);
        let invocations = candidates.iter().map(|it| it.invocation).collect();
        let complete = !candidates.iter().any(|it| it.truncated);
        complete.then_some(Self { records, shortlist, invocations })
    }

    /// Removes the `candidates` for `records` that this neighbour rules out.
    pub(super) fn narrow(
        &self,
        candidates: &mut Vec<Candidate>,
        records: &RecordExtents,
        log: &HostLog,
        ppm: u32,
    ) {
        let by_counter = records.rate.ns(records.extent.start - self.records.extent.start);
        let drift = with_drift(by_counter.saturating_abs(), ppm) - by_counter.saturating_abs();
        let agrees = |candidate: &Candidate| {
            let own = &log.invocations[candidate.invocation];
            let theirs = self.invocations.iter().map(|&index| &log.invocations[index]);
            theirs.filter(|other| other.pid() == own.pid()).any(|other| {
                let (own, other) = (own.window.span, other.window.span);
                let least = (own.start - other.end).saturating_sub(drift);
                let most = (own.end - other.start).saturating_add(drift);
                (least..=most).contains(&by_counter)
            })
        };
        // A process whose log lacks the neighbour's dispatch was never put to the test.
        let untested = |candidate: &Candidate| {
            let pid = log.invocations[candidate.invocation].pid();
            self.shortlist.pid.is_none() && self.shortlist.pools.iter().all(|pool| pool.pid != pid)
        };
        if candidates.iter().any(agrees) {
            candidates.retain(|candidate| agrees(candidate) || untested(candidate));
        }
    }
}
