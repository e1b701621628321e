//! The clocks of one dispatch, and their calibration in the solver's terms.

use std::collections::BTreeMap;

use swimlane_clock::{Clock, ClockId, Evidence, Origin, Rate, Span, Ticks};
use swimlane_model::{Anchors, Capture, ClockKind, Domain, Order};

use super::hosts::host_window;
use crate::TimeBase;

/// Where a statement came from, so that a contradiction can be put into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Label {
    Anchors { capture: usize },
    Statement { capture: usize, nth: usize },
    Link { family: usize, nth: usize },
}

/// The clocks of one dispatch, with the calibration that ties them together.
pub(super) struct Clocks {
    pub(super) calibrated: Evidence<Label>,
    pub(super) base: TimeBase,
    /// Each rank's own clock.
    pub(super) own: Vec<ClockId>,
    /// Each capture's host clock, if any rank is tied to that.
    pub(super) host: Vec<Option<ClockId>>,
}

impl Clocks {
    /// `captures` are `rank_count` ranks and then the parents; `hosts` numbers the host of each.
    pub(super) fn new(
        captures: &[Capture],
        rank_count: usize,
        hosts: &[usize],
        max_drift_ppm: u32,
    ) -> Self {
        let ranks = &captures[..rank_count];
        let mut calibrated = Evidence::new();
        let mut extents = BTreeMap::new();
        for (capture, host) in ranks.iter().zip(hosts) {
            if let Some(window) = host_window(capture) {
                let all: &mut Span = extents.entry(host).or_insert(window);
                *all = all.hull(window);
            }
        }
        for (capture, host) in captures.iter().zip(hosts) {
            if let (Some(all), Some(drawn)) = (extents.get_mut(host), capture.extent(Domain::Host))
            {
                *all = all.hull(drawn);
            }
        }
        // The first host that places one of its ranks is the timeline.
        let tied = ranks.iter().zip(hosts).filter(|(capture, _)| host_window(capture).is_some());
        let reference =
            tied.min_by_key(|(c, _)| c.clock.calibration.problem.is_some()).map(|(_, h)| h);
        let mut host_clocks = BTreeMap::new();
        for (host, extent) in extents {
            let origin = if Some(host) == reference { Origin::Reference } else { Origin::Unknown };
            let clock = Clock { rate: Rate::NANOSECONDS, max_drift_ppm, extent, origin };
            host_clocks.insert(host, calibrated.add_clock(clock));
        }
        let host: Vec<_> = hosts.iter().map(|host| host_clocks.get(host).copied()).collect();

        let on_wall = |capture: &Capture| capture.clock.kind == ClockKind::Wall;
        let base = match reference {
            Some(_) => TimeBase::HostMonotonic,
            None if ranks.iter().any(on_wall) => TimeBase::Wall,
            None => TimeBase::Device,
        };
        let add_own = |(at, capture): (usize, &Capture)| {
            let nominal = on_wall(capture) || (base == TimeBase::Device && at == 0);
            let extent = capture.clock.extent.or_else(|| capture.extent(Domain::Own));
            let own = calibrated.add_clock(Clock {
                rate: capture.clock.rate,
                max_drift_ppm,
                extent: extent.unwrap_or(Span::new(Ticks(0), Ticks(0))),
                origin: if nominal { Origin::Wall } else { Origin::Unknown },
            });
            if let Some(host) = host[at] {
                calibrate(&mut calibrated, at, capture, host, own);
            }
            own
        };
        let own = ranks.iter().enumerate().map(add_own).collect();
        Self { calibrated, base, own, host }
    }
}

fn calibrate(
    evidence: &mut Evidence<Label>,
    at: usize,
    capture: &Capture,
    host: ClockId,
    own: ClockId,
) {
    let calibration = &capture.clock.calibration;
    if let Some(Anchors { opening, closing }) = &calibration.anchors {
        evidence.anchors(host, own, opening, closing, Label::Anchors { capture: at });
    }
    for (nth, statement) in calibration.statements.iter().enumerate() {
        let (host, own) = (host.at(statement.host), own.at(statement.own));
        let (earlier, later) = match statement.order {
            Order::HostFirst => (host, own),
            Order::OwnFirst => (own, host),
        };
        evidence.order(earlier, later, Label::Statement { capture: at, nth });
    }
}
