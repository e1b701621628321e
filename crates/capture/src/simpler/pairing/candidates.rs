//! The invocations of a shortlist that can hold a capture's records.

use swimlane_clock::{Span, Ticks};

use super::shortlist::{Shortlist, cycles_key};
use crate::simpler::clock::{ClockEvidence, Fit, Misfit, RecordExtents, anchors, with_drift};
use crate::simpler::log::{FEW, HostLog, Invocation, InvocationPool, SearchKey};

/// An invocation that can hold a capture's records.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) invocation: usize,
    pub(super) fit: Fit,
    /// Whether something recorded ties the two together in time.
    pub(super) tied_in_time: bool,
    /// Whether its process has more candidates than are listed, all of them looser.
    pub(super) truncated: bool,
}

/// Whether what a capture recorded agrees with an invocation, where both sides have it.
pub(super) struct Agreement {
    pub(super) epoch: Option<bool>,
    pub(super) host_records: Option<bool>,
    anchors: Option<bool>,
}

/// What a capture's records say about their invocation.
pub(super) struct PairingConstraints<'a> {
    pub(super) evidence: &'a ClockEvidence,
    pub(super) records: RecordExtents,
    pub(super) ppm: u32,
}

impl PairingConstraints<'_> {
    pub(super) fn agreement(&self, invocation: &Invocation) -> Agreement {
        let (evidence, window) = (self.evidence, invocation.window.span);
        let host_records = evidence.host_records.zip(invocation.root);
        Agreement {
            epoch: evidence.epoch.zip(invocation.epoch).map(|(own, logged)| own == logged),
            host_records: host_records.map(|(host, root)| root.span.contains(host)),
            anchors: self.host_end().map(|end| end.start <= window.end && window.start <= end.end),
        }
    }

    /// The invocations that can hold the records; and why the first of the others cannot.
    pub(super) fn candidates(
        &self,
        shortlist: &Shortlist,
        log: &HostLog,
    ) -> (Vec<Candidate>, Option<(usize, Misfit)>) {
        let (mut candidates, mut misfits) = (Vec::new(), Vec::new());
        for pool in &shortlist.pools {
            let narrowed = pool.narrow_down(&self.keys(pool, log), &log.invocations);
            let tried = narrowed.as_deref();
            let tried =
                tried.unwrap_or_else(|| pool.with_room(self.least_room(), &log.invocations));
            let mut first_misfit = None;
            let fits = tried.iter().filter_map(|&index| {
                let judged = self.judge(index, shortlist.tied_in_time, log)?;
                judged.map_err(|misfit| first_misfit.get_or_insert((index, misfit)).0).ok()
            });
            let fits: Vec<_> = fits.take(FEW + 1).collect();
            let truncated = fits.len() > FEW;
            candidates.extend(fits.into_iter().map(|it| Candidate { truncated, ..it }));
            misfits.extend(first_misfit);
        }
        candidates.sort_by_key(|it| it.invocation);
        (candidates, misfits.into_iter().min_by_key(|&(index, _)| index))
    }

    /// How the records fit an invocation; nothing if it is recorded to be of another time.
    fn judge(
        &self,
        index: usize,
        tied_in_time: bool,
        log: &HostLog,
    ) -> Option<Result<Candidate, Misfit>> {
        let invocation = &log.invocations[index];
        let Agreement { epoch, host_records, anchors } = self.agreement(invocation);
        if [epoch, host_records, anchors].contains(&Some(false)) {
            return None;
        }
        let tied_in_time = tied_in_time
            || (epoch.is_some() && !log.is_outside_run)
            || host_records.or(anchors).is_some()
            || self.records.cycles(invocation).is_some();
        let fit = self.records.fit(invocation, self.ppm);
        Some(fit.map(|fit| Candidate { invocation: index, fit, tied_in_time, truncated: false }))
    }

    fn keys(&self, pool: &InvocationPool, log: &HostLog) -> Vec<(SearchKey, Span)> {
        let host_time = self.evidence.host_records.or_else(|| self.host_end());
        let epoch = self.evidence.epoch.and_then(Ticks::checked).map(|it| Span::new(it, it));
        let keys = [
            host_time.map(|span| (SearchKey::HostTime, span)),
            epoch.map(|span| (SearchKey::Epoch, span)),
            cycles_key(pool, &self.records, log),
        ];
        keys.into_iter().flatten().collect()
    }

    /// No invocation with less room than this holds the kernels, whatever the drift and rounding.
    fn least_room(&self) -> i64 {
        const ROUNDING: i64 = 3;
        let ticks = self.records.sched.map_or(0, Span::length);
        let ns = self.records.rate.ns((ticks - ROUNDING).max(0));
        ns.saturating_sub(with_drift(ns, self.ppm) - ns).saturating_sub(ROUNDING)
    }

    /// The host times at which the records can have ended, by the closing anchor.
    fn host_end(&self) -> Option<Span> {
        let (_, closing) = anchors::best(self.evidence.usable_anchors()?)?;
        let RecordExtents { rate, extent, .. } = self.records;
        let since_end = rate.ns(closing.device.start - extent.end);
        let distance = since_end.saturating_abs().saturating_add(rate.ns(closing.device.length()));
        let doubt = (with_drift(distance, self.ppm) - since_end.saturating_abs()).saturating_add(1);
        let end = |host: Ticks, doubt: i64| host.plus(since_end.saturating_neg()).plus(doubt);
        Some(Span::new(end(closing.host.start, -doubt), end(closing.host.end, doubt)))
    }
}
