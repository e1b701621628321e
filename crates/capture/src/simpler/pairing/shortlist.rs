//! The invocations that one capture can be, by its identity.

use std::sync::Arc;

use swimlane_clock::{Span, Ticks};

use super::pin::bad_pin;
use crate::simpler::clock::{RecordExtents, ticks_up, with_drift};
use crate::simpler::log::{HostLog, Invocation, InvocationPool, SearchKey};
use crate::simpler::member::MemberFiles;
use crate::simpler::sidecar::Sidecar;
use crate::{Pin, ReadError};

/// Records fill a span if they leave no more than a tenth of it unused, or this much: what a
/// scheduler needs to start and to stop. On hardware it has been 2 to 70 µs.
pub(super) const TIGHT_NS: i64 = 100_000;
const TIGHT_FRACTION: i64 = 10;

/// The invocations that agree with a capture's identity.
#[derive(Debug)]
pub(in crate::simpler) struct Shortlist {
    pub(super) pools: Vec<Arc<InvocationPool>>,
    /// The process that ran the capture, if that is known.
    pub(super) pid: Option<u64>,
    /// Whether they were picked by their numbers or times, and not only by their process.
    pub(super) tied_in_time: bool,
}

impl Shortlist {
    pub(in crate::simpler) fn new(
        member: &MemberFiles,
        pins: &[Pin],
        log: &HostLog,
    ) -> Result<Self, ReadError> {
        let pin = pins.iter().find(|pin| pin.rank == member.number());
        let sidecar = member.identity();
        let beside = member.folders.iter().map(|dir| log.in_folder(dir)).find(|it| !it.is_empty());
        let only_process = beside.filter(|pools| pools.len() == 1).map(|pools| pools[0].pid);
        let stated = pin.map(|pin| pin.pid).or(sidecar.and_then(|sidecar| sidecar.pid));
        let pid = stated.or(only_process);
        let (pools, tied_in_time) = match sidecar {
            Some(sidecar) => by_sidecar(sidecar, pid, log),
            None => (beside.filter(|_| stated.is_none()).unwrap_or(log.of(pid)).to_vec(), false),
        };
        // Every job counts its runs from one, and in containers the pids repeat too.
        let mut shortlist = Self { pools, pid, tied_in_time: tied_in_time && !log.is_outside_run };
        if let Some(pin) = pin {
            shortlist.pin(pin, sidecar, log).map_err(|why| bad_pin(&member.path, pin, &why))?;
        }
        Ok(shortlist)
    }

    /// Narrows the list to the pinned invocation, or says why the pin cannot be right.
    fn pin(&mut self, pin: &Pin, sidecar: Option<&Sidecar>, log: &HostLog) -> Result<(), String> {
        if let Some(recorded) = sidecar.and_then(|it| it.pid).filter(|&pid| pid != pin.pid) {
            return Err(format!("its sidecar says that process {recorded} ran it"));
        }
        let pinned = |pools: &[Arc<InvocationPool>]| match pin.invocation {
            Some(inv) => keep(pools, |it| it.window.inv == inv, log),
            None => pools.to_vec(),
        };
        if pinned(log.of(self.pid)).is_empty() {
            return Err("the host logs hold no such invocation".to_owned());
        }
        self.pools = pinned(&self.pools);
        if self.pools.is_empty() {
            return Err("the host logs give that to another dispatch".to_owned());
        }
        self.tied_in_time |= pin.invocation.is_some();
        Ok(())
    }

    /// Whether the log has invocations with the capture's numbers.
    pub(in crate::simpler) fn is_numbered(&self) -> bool {
        self.tied_in_time && !self.pools.is_empty()
    }

    /// The invocation, if the records need not be looked at to know it.
    pub(super) fn certain(&self) -> Option<usize> {
        let [pool] = &self.pools[..] else { return None };
        let [only] = pool.members[..] else { return None };
        (self.tied_in_time && self.pid.is_some()).then_some(only)
    }

    /// Whether kernels that last `ns` fill an invocation that has the capture's numbers.
    pub(in crate::simpler) fn is_filled_by(&self, ns: i64, log: &HostLog) -> bool {
        let all = &log.invocations[..];
        let tightest = self.pools.iter().filter_map(|pool| pool.with_room(ns, all).first());
        let mut rooms = tightest.map(|&index| all[index].room());
        self.tied_in_time && rooms.any(|room| is_tight(room, room.saturating_sub(ns)))
    }

    /// The earliest reading at which a kernel of the run that `records` end with can have begun.
    pub(in crate::simpler) fn earliest(
        &self,
        records: &RecordExtents,
        log: &HostLog,
        ppm: u32,
    ) -> Option<Ticks> {
        let (end, all) = (records.sched?.end, &log.invocations[..]);
        let possible = self.pools.iter().flat_map(|pool| {
            let key = cycles_key(pool, records, log);
            pool.narrow_down(key.as_slice(), all)
                .unwrap_or_else(|| pool.with_room(i64::MAX, all).to_vec())
        });
        let each = possible.map(|index| &all[index]).filter_map(|it| {
            let longest = it.sched.map_or(with_drift(it.room(), ppm), Span::length);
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
}

/// Where the last kernel ended, if the process of `pool` logs readings of the same counter.
pub(super) fn cycles_key(
    pool: &InvocationPool,
    records: &RecordExtents,
    log: &HostLog,
) -> Option<(SearchKey, Span)> {
    records.cycles(&log.invocations[pool.members[0]])?;
    let end = records.sched?.end;
    Some((SearchKey::Cycles, Span::new(end, end)))
}

/// The invocations of `pid`, or of any process, that can be the dispatch of `sidecar`; and whether
/// the log's numbers or the parent's spans picked them.
fn by_sidecar(
    sidecar: &Sidecar,
    pid: Option<u64>,
    log: &HostLog,
) -> (Vec<Arc<InvocationPool>>, bool) {
    let (run_id, dispatch_id) = (sidecar.submission.run_id, sidecar.dispatch_id);
    let agree = |a: Option<u64>, b: Option<u64>| a.zip(b).is_none_or(|(a, b)| a == b);
    let same_slot = |invocation: &Invocation| {
        invocation.identity.is_none_or(|it| {
            agree(it.slot, sidecar.slot) && agree(it.generation, sidecar.generation)
        })
    };
    let numbered = log.identified(pid, Some((run_id, dispatch_id)));
    // Without a pid, a process that logged no numbers competes with those that did.
    let unnumbered =
        if pid.is_some() && !numbered.is_empty() { &[] } else { log.identified(pid, None) };
    let mut pools = keep(numbered, same_slot, log);
    pools.extend_from_slice(unnumbered);

    let dispatches = log.parents.numbered(sidecar.rank, run_id, dispatch_id).iter();
    let own = dispatches.filter(|it| it.task_slot == sidecar.submission.task_slot);
    let enclosures: Option<Vec<Span>> = own.map(|it| it.span()).collect();
    let Some(enclosures) = enclosures.filter(|spans| !spans.is_empty()) else {
        return (pools, unnumbered.is_empty());
    };
    let all = &log.invocations;
    let enclosed = enclosures.into_iter().flat_map(|span| {
        let begun = pools.iter().flat_map(move |pool| pool.starting_in(span, all)).copied();
        begun.filter(move |&index| span.contains(all[index].window.span))
    });
    (InvocationPool::split(enclosed, all), true)
}

fn keep(
    pools: &[Arc<InvocationPool>],
    wanted: impl Fn(&Invocation) -> bool,
    log: &HostLog,
) -> Vec<Arc<InvocationPool>> {
    let members = pools.iter().flat_map(|pool| &pool.members).copied();
    InvocationPool::split(
        members.filter(|&index| wanted(&log.invocations[index])),
        &log.invocations,
    )
}

/// Whether records that leave `spare` nanoseconds of `room` unused fill it.
pub(super) fn is_tight(room: i64, spare: i64) -> bool {
    (0..=TIGHT_NS.max(room / TIGHT_FRACTION)).contains(&spare)
}
