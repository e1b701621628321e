//! Turns links into statements for the solver.
//!
//! A link says that no member's wait ends before every sender has started. So each member gives a
//! *start* that is no later than the true one, and an *end* that is no earlier. A barrier from 100
//! to 150 on a clock whose readings may be 2 ticks off gives the start 98 and the end 153.
//!
//! It may also give an *exit*: a reading that should be simultaneous with the other members'. Exits
//! only choose among the legal placements, and no bound rests on them.

use std::collections::BTreeMap;

use swimlane_clock::{ClockId, Evidence, Reading};
use swimlane_model::{Capture, TaskId};

use super::clocks::Label;
use crate::matching::{Family, Wait};
use crate::waiting::Waiting;
use crate::{Link, Member};

/// A wait whose signals have already arrived is over within this time.
const SATISFIED_WAIT_NS: i64 = 5_000;
/// If a wait ends this soon after its rank's own send, the rank did no other work in between.
const BACK_TO_BACK_NS: i64 = 20_000;

/// What it takes to turn links into statements about the ranks' clocks.
pub(super) struct LinkConstraints<'a> {
    pub(super) ranks: &'a [Capture],
    pub(super) own: &'a [ClockId],
    pub(super) waits: &'a [BTreeMap<TaskId, Wait>],
    pub(super) waiting: &'a [Waiting],
}

impl LinkConstraints<'_> {
    pub(super) fn add(&self, evidence: &mut Evidence<Label>, at: usize, family: &Family) {
        for (nth, link) in family.links.iter().enumerate() {
            self.add_link(evidence, link, family.may_defer, Label::Link { family: at, nth });
        }
    }

    fn add_link(&self, evidence: &mut Evidence<Label>, link: &Link, may_defer: bool, label: Label) {
        let starts: Vec<_> = link.members.iter().filter_map(|member| self.start(member)).collect();
        let mut ends = Vec::new();
        for member in &link.members {
            let Some(end) = self.end(member, may_defer) else { continue };
            if self.start(member).is_none_or(|start| start.ticks <= end.ticks) {
                ends.push(end);
            } else {
                // It was released before its own send began, so it waited only for the others'.
                let others: Vec<_> =
                    starts.iter().copied().filter(|s| s.clock != end.clock).collect();
                evidence.link(&others, &[end], &[], label);
            }
        }
        // Members leave together only where each waits for all.
        let together = starts.len() == link.members.len() && ends.len() == link.members.len();
        let exits = if together { self.exits(link, &ends) } else { Vec::new() };
        evidence.link(&starts, &ends, &exits, label);
    }

    /// The members' readings at about the time of the last signal, as far as their `ends` show it.
    ///
    /// A member that computes between its send and its wait, and then finds that the signals have
    /// arrived, leaves at a time of its own. Drawing it level with the others would hide its lag.
    fn exits(&self, link: &Link, ends: &[Reading]) -> Vec<Reading> {
        let not_waiting = link.members.iter().filter(|member| !self.had_to_wait(member)).count();
        let release = |(member, &end): (&Member, &Reading)| {
            let capture = &self.ranks[member.capture];
            let sent = end.clock.at(member.sending(capture)?.end);
            let is_back_to_back = capture.clock.rate.ns(end.ticks - sent.ticks) <= BACK_TO_BACK_NS;
            if is_back_to_back {
                return Some(end);
            }
            if self.had_to_wait(member) {
                return Some(self.without_stall(member, end));
            }
            // If all the others had to wait, the last signal was this member's own.
            (not_waiting == 1).then_some(sent)
        };
        link.members.iter().zip(ends).filter_map(release).collect()
    }

    /// The end of a deferred wait is its successor's start, which something else may have delayed.
    /// This gives the time at which the successor would usually have started.
    fn without_stall(&self, member: &Member, end: Reading) -> Reading {
        let waiting = &self.waiting[member.capture];
        let stay = member.waits.and_then(|task| waiting.stay(task));
        let stalled = stay.filter(|stay| end.ticks - stay.release > waiting.latency.ordinary);
        stalled.map_or(end, |stay| end.clock.at(stay.release.plus(waiting.latency.typical)))
    }

    fn had_to_wait(&self, member: &Member) -> bool {
        let stay = member.waits.and_then(|task| self.waiting[member.capture].stay(task));
        let rate = self.ranks[member.capture].clock.rate;
        member.sends == member.waits
            || stay.is_some_and(|stay| rate.ns(stay.waited.length()) > SATISFIED_WAIT_NS)
    }

    /// A reading no later than the true start of the member's send.
    fn start(&self, member: &Member) -> Option<Reading> {
        let capture = &self.ranks[member.capture];
        let start = member.sending(capture)?.start;
        Some(self.own[member.capture].at(start.plus(-capture.clock.error_at(start))))
    }

    /// A reading no earlier than the true end of the member's wait.
    fn end(&self, member: &Member, may_defer: bool) -> Option<Reading> {
        let capture = &self.ranks[member.capture];
        let mut end = member.waiting(capture)?.end;
        if may_defer {
            end = end.max(self.waits[member.capture].get(&member.waits?)?.over_by?);
        }
        // A reading is cut to a whole tick, so the event may be almost one tick later.
        Some(self.own[member.capture].at(end.plus(1).plus(capture.clock.error_at(end))))
    }
}
