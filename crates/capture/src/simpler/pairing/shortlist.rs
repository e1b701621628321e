//! The invocations that one capture can be, by what was recorded about it.

use std::path::Path;

use swimlane_clock::{Span, Ticks};

use crate::simpler::clock::{Evidence, Fit, Footprint, Misfit, anchors, ticks_up, with_drift};
use crate::simpler::log::{HostLog, Invocation};
use crate::simpler::reader::Member;
use crate::simpler::sidecar::Sidecar;
use crate::{Pin, ReadError};

/// The invocations that agree with a capture's identity.
#[derive(Debug)]
pub(in crate::simpler) struct Shortlist {
    pub(super) invocations: Vec<usize>,
    /// The process that ran the capture, if that is known.
    pub(super) pid: Option<u64>,
    /// Whether they were picked by their numbers or times, and not only by their process.
    pub(super) dated: bool,
}

/// An invocation that can hold a capture's records.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) invocation: usize,
    pub(super) fit: Fit,
    /// Whether something recorded ties the two together in time.
    pub(super) dated: bool,
}

impl Shortlist {
    pub(in crate::simpler) fn new(
        member: &Member,
        pin: Option<&Pin>,
        log: &HostLog,
    ) -> Result<Self, ReadError> {
        let sidecar = member.identity();
        let beside = member.folders.iter().map(|dir| log.in_folder(dir)).find(|it| !it.is_empty());
        let only_process = beside.and_then(|list| {
            let pid = log.invocation(list[0]).pid();
            list.iter().all(|&index| log.invocation(index).pid() == pid).then_some(pid)
        });
        let stated = pin.map(|pin| pin.pid).or(sidecar.and_then(|sidecar| sidecar.pid));
        let pid = stated.or(only_process);
        let (mut invocations, mut dated) = match sidecar {
            Some(sidecar) => by_sidecar(sidecar, pid, log),
            None => (beside.filter(|_| stated.is_none()).unwrap_or(log.of(pid)).to_vec(), false),
        };
        if let Some(pin) = pin {
            let pinned = |&index: &usize| {
                pin.invocation.is_none_or(|inv| log.invocation(index).window.inv == inv)
            };
            invocations.retain(pinned);
            dated |= pin.invocation.is_some();
            let recorded = sidecar.and_then(|sidecar| sidecar.pid).filter(|&pid| pid != pin.pid);
            if let Some(recorded) = recorded {
                let cause = format!("its sidecar says that process {recorded} ran it");
                return Err(bad_pin(&member.path, pin, &cause));
            }
            if !log.of(pid).iter().any(pinned) {
                return Err(bad_pin(&member.path, pin, "the host logs hold no such invocation"));
            }
            if invocations.is_empty() {
                return Err(bad_pin(
                    &member.path,
                    pin,
                    "the host logs give that to another dispatch",
                ));
            }
        }
        Ok(Self { invocations, pid, dated })
    }

    /// The invocation, if the records need not be looked at to know it.
    pub(super) fn certain(&self) -> Option<usize> {
        match self.invocations[..] {
            [only] if self.dated && self.pid.is_some() => Some(only),
            _ => None,
        }
    }

    /// The earliest reading at which a kernel can have begun, if the last one ended at `end`.
    pub(in crate::simpler) fn earliest(
        &self,
        records: &Footprint,
        log: &HostLog,
        ppm: u32,
    ) -> Option<Ticks> {
        let end = records.sched?.end;
        let each = self.invocations.iter().map(|&index| log.invocation(index)).filter_map(|it| {
            let outer = it.wall.map_or(it.active(), |wall| wall.span).length();
            let longest = it.sched.map_or(with_drift(outer, ppm), Span::length);
            let earliest = end.plus(-ticks_up(records.rate, longest)).plus(-2);
            match records.cycles(it) {
                Some(cycles) => {
                    (cycles.start <= end && end <= cycles.end).then_some(earliest.max(cycles.start))
                }
                None => Some(earliest),
            }
        });
        each.min()
    }

    /// The invocations that can hold the records; and why the first of the others cannot.
    pub(super) fn candidates(
        &self,
        evidence: &Evidence,
        records: &Footprint,
        log: &HostLog,
        ppm: u32,
    ) -> (Vec<Candidate>, Option<(usize, Misfit)>) {
        let (mut candidates, mut first_misfit) = (Vec::new(), None);
        for &index in &self.invocations {
            let invocation = log.invocation(index);
            let ties = ties(evidence, records, invocation, ppm);
            if ties.contains(&Some(false)) {
                continue;
            }
            let dated =
                self.dated || ties.contains(&Some(true)) || records.cycles(invocation).is_some();
            match records.fit(invocation, ppm) {
                Ok(fit) => candidates.push(Candidate { invocation: index, fit, dated }),
                Err(misfit) => first_misfit = first_misfit.or(Some((index, misfit))),
            }
        }
        (candidates, first_misfit)
    }
}

/// The invocations of `pid`, or of any process, that can be the dispatch of `sidecar`; and whether
/// the log's numbers or the parent's spans picked them.
fn by_sidecar(sidecar: &Sidecar, pid: Option<u64>, log: &HostLog) -> (Vec<usize>, bool) {
    let (run_id, dispatch_id) = (sidecar.submission.run_id, sidecar.dispatch_id);
    let agree = |a: Option<u64>, b: Option<u64>| a.zip(b).is_none_or(|(a, b)| a == b);
    let same_slot = |index: &usize| {
        let identity = log.invocation(*index).identity;
        identity.is_none_or(|it| {
            agree(it.slot, sidecar.slot) && agree(it.generation, sidecar.generation)
        })
    };
    let numbered = log.identified(pid, Some((run_id, dispatch_id)));
    let unnumbered = log.identified(pid, None);
    // Without a pid, a process that logged no numbers competes with those that did.
    let pools = [numbered, if pid.is_some() && !numbered.is_empty() { &[] } else { unnumbered }];

    let handovers = log.parents.numbered(sidecar.rank, run_id, dispatch_id).iter();
    let own = handovers.filter(|it| it.task_slot == sidecar.submission.task_slot);
    let enclosures: Option<Vec<Span>> = own.map(|it| it.span()).collect();
    let Some(enclosures) = enclosures.filter(|spans| !spans.is_empty()) else {
        return (pools.concat().into_iter().filter(same_slot).collect(), pools[1].is_empty());
    };
    let mut enclosed = Vec::new();
    for (span, pool) in enclosures.into_iter().flat_map(|span| pools.map(|pool| (span, pool))) {
        let inside = |index: &usize| span.contains(log.invocation(*index).window.span);
        enclosed
            .extend(log.starting_in(pool, span).iter().copied().filter(inside).filter(same_slot));
    }
    enclosed.sort_unstable();
    enclosed.dedup();
    (enclosed, true)
}

/// Whether the capture's epoch, host records and anchors agree with `invocation`, where known.
pub(super) fn ties(
    evidence: &Evidence,
    records: &Footprint,
    invocation: &Invocation,
    ppm: u32,
) -> [Option<bool>; 3] {
    let epoch = evidence.epoch.zip(invocation.epoch).map(|(own, logged)| own == logged);
    let host =
        evidence.host_records.zip(invocation.root).map(|(host, root)| root.span.contains(host));
    let anchored = evidence.usable_anchors().and_then(anchors::best).map(|(_, closing)| {
        let since_end = records.rate.ns(closing.device.start - records.extent.end);
        let distance =
            since_end.saturating_abs().saturating_add(records.rate.ns(closing.device.length()));
        let doubt = (with_drift(distance, ppm) - since_end.saturating_abs()).saturating_add(1);
        let end = |host: Ticks, doubt: i64| host.plus(since_end.saturating_neg()).plus(doubt);
        let window = invocation.window.span;
        end(closing.host.start, -doubt) <= window.end
            && window.start <= end(closing.host.end, doubt)
    });
    [epoch, host, anchored]
}

pub(in crate::simpler) fn bad_pin(path: &Path, pin: &Pin, why: &str) -> ReadError {
    let invocation = pin.invocation.map(|inv| format!(":{inv}")).unwrap_or_default();
    let cause = format!("--rank-pid {}={}{invocation} cannot be right: {why}", pin.rank, pin.pid);
    ReadError::new(path, cause, "Take the pid and inv from a chip.run line of this rank's host log")
}
