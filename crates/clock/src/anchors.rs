//! What the anchors before and after a capture say about the time between them.
//!
//! An anchor is a reading of the device's counter between two readings of the host's clock. It
//! limits the device's offset from the host on both sides. The counter's rate is nearly steady, so
//! between the opening and the closing anchors the offset stays near the straight line that joins
//! them. The two limiting lines are the *boundaries* of a *corridor*.
//!
//! For example, the offset is at most 10 µs at the opening anchors and at most 30 µs at the closing
//! ones, 2 s later. Halfway it is at most 20 µs, plus 5 µs that the rate may have wandered in 1 s.

use crate::curve::{Curve, Knot};
use crate::fixed::{Drift, FixedNs, NS, TickScale, share};
use crate::side::Side;
use crate::time::Anchor;

/// How far a counter's rate may stray from its mean between the two groups.
const WANDER_PPM: u32 = 5;

/// A boundary enters the graph in at most this many steps. Between two, the rate bound takes over.
const MAX_STEPS: FixedNs = 32;

/// Shorter steps would gain next to nothing.
const MIN_STEP: FixedNs = 1_000_000 * NS;

/// The limits that anchors put on a device's offset from its host.
#[derive(Clone, Debug)]
pub(crate) struct Corridor {
    pub(crate) host: usize,
    pub(crate) device: usize,
    latest: Boundary,
    earliest: Boundary,
}

/// One side of a corridor.
#[derive(Clone, Debug)]
pub(crate) struct Boundary {
    samples: Vec<Knot>,
    /// The tightest sample of each group, in the order of their readings.
    ends: [Knot; 2],
    /// The line between `ends`, widened by the wander. It holds only between them.
    pub(crate) curve: Curve,
}

impl Corridor {
    /// `None` if there are no samples.
    pub(crate) fn new(
        (host, host_scale): (usize, TickScale),
        (device, device_scale): (usize, TickScale),
        groups: [&[Anchor]; 2],
    ) -> Option<Self> {
        let knot = |host, device| {
            let at = device_scale.nominal(device);
            Knot { at, offset: host_scale.nominal(host) - at }
        };
        let latest = Boundary::new(Side::Latest, groups, |a| knot(a.host.end, a.device.start))?;
        let earliest = Boundary::new(Side::Earliest, groups, |a| knot(a.host.start, a.device.end))?;
        Some(Self { host, device, latest, earliest })
    }

    pub(crate) fn boundary(&self, side: Side) -> &Boundary {
        match side {
            Side::Latest => &self.latest,
            Side::Earliest => &self.earliest,
        }
    }

    /// Half the width at the wider end.
    pub(crate) fn radius(&self) -> FixedNs {
        let width = |end: usize| self.latest.ends[end].offset - self.earliest.ends[end].offset;
        width(0).max(width(1)) / 2
    }

    /// The middle of the corridor at each end. Both get the same offset if that is within the
    /// anchors' own error of each boundary, because a slope that is fitted to noise only stretches
    /// slices.
    pub(crate) fn middle(&self, drift: Drift) -> [Knot; 2] {
        let high = self.latest.reachable(Side::Latest, drift);
        let low = self.earliest.reachable(Side::Earliest, drift);
        let (ceiling, floor) = (high[0].min(high[1]), low[0].max(low[1]));
        let level = ceiling.midpoint(floor);
        let error = (high[0].max(high[1]) - level).max(level - low[0].min(low[1]));
        let is_level = floor <= ceiling && error <= self.radius();
        [0, 1].map(|end| Knot {
            at: self.latest.ends[end].at.midpoint(self.earliest.ends[end].at),
            offset: if is_level { level } else { high[end].midpoint(low[end]) },
        })
    }
}

impl Boundary {
    fn new(side: Side, groups: [&[Anchor]; 2], knot: impl Fn(&Anchor) -> Knot) -> Option<Self> {
        let [opening, closing] =
            groups.map(|group| group.iter().map(&knot).min_by_key(|knot| side.signed(knot.offset)));
        let mut ends = [opening.or(closing)?, closing.or(opening)?];
        ends.sort();
        let [first, last] = ends;
        let at = first.at.midpoint(last.at);
        let wander = Drift::from_ppm(WANDER_PPM).over(at - first.at);
        let widest = Knot { at, offset: first.toward(last).offset(at) + side.signed(wander) };
        Some(Self {
            samples: groups.into_iter().flatten().map(knot).collect(),
            ends,
            curve: Curve::through(vec![first, widest, last]),
        })
    }

    /// Whether the boundary holds at the nominal time `at`.
    pub(crate) fn covers(&self, at: FixedNs) -> bool {
        (self.ends[0].at..=self.ends[1].at).contains(&at)
    }

    /// Where the boundary begins, bends and ends.
    pub(crate) fn corners(&self) -> [FixedNs; 3] {
        let [first, last] = self.ends.map(|end| end.at);
        [first, first.midpoint(last), last]
    }

    /// The limits that go into the graph: the samples, and steps along the boundary.
    pub(crate) fn limits(&self) -> impl Iterator<Item = Knot> {
        let [first, last] = self.ends;
        let length = last.at - first.at;
        // An even number, so that one step falls on the boundary's corner.
        let steps = (length / MIN_STEP + 2).min(MAX_STEPS) & !1;
        let along = (1..steps).map(move |step| first.at + share(length, step, steps));
        let along = along.map(|at| Knot { at, offset: self.curve.offset(at) });
        self.samples.iter().copied().chain(along)
    }

    /// The offset at each end, tightened by how far it can be from the other.
    fn reachable(&self, side: Side, drift: Drift) -> [FixedNs; 2] {
        let room = drift.over(self.ends[1].at - self.ends[0].at);
        let [first, last] = self.ends.map(|end| side.signed(end.offset));
        [first.min(last + room), last.min(first + room)].map(|offset| side.signed(offset))
    }
}
