//! An offset that varies along a clock, as a piecewise linear function.
//!
//! The *image* of a nominal time is that time plus the offset there. With knots (0, +10) and (100,
//! +30), the time 50 has the offset 20 and the image 70, and the *preimage* of 70 is 50.

use crate::fixed::{Drift, FixedNs, share};
use crate::time_index::TimeIndex;

/// A corner of a [`Curve`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Knot {
    /// A nominal time on the clock.
    pub(crate) at: FixedNs,
    pub(crate) offset: FixedNs,
}

impl Knot {
    pub(crate) fn image(self) -> FixedNs {
        self.at + self.offset
    }

    /// The straight line from here to `next`.
    pub(crate) fn toward(self, next: Self) -> Segment {
        let (rise, run) = (next.offset - self.offset, next.at - self.at);
        let slope = rise.checked_mul(1 << SLOPE_BITS).and_then(|rise| rise.checked_div_euclid(run));
        Segment { from: self, rise, run, slope: slope.and_then(|slope| slope.try_into().ok()) }
    }
}

const SLOPE_BITS: u32 = 62;

/// A straight line between two knots.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    from: Knot,
    rise: FixedNs,
    run: FixedNs,
    /// `rise / run` in units of 2^-62, where that fits, to spare a division for each reading.
    slope: Option<i64>,
}

impl Segment {
    /// The offset at `at`, which lies between the knots. It is rounded down, so that a curve never
    /// steps back at the next knot.
    #[inline]
    pub(crate) fn offset(&self, at: FixedNs) -> FixedNs {
        let part = at - self.from.at;
        self.from.offset
            + match (self.slope, u64::try_from(part)) {
                (Some(slope), Ok(part)) => {
                    (FixedNs::from(slope) * FixedNs::from(part)) >> SLOPE_BITS
                }
                _ => share(self.rise, part, self.run),
            }
    }
}

/// What to add to a nominal time: straight between its knots, level beyond them, zero with none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Curve {
    knots: Vec<Knot>,
    /// From each knot but the last to the next.
    segments: Vec<Segment>,
    time_index: TimeIndex,
}

impl Curve {
    pub(crate) fn level(offset: FixedNs) -> Self {
        Self { knots: vec![Knot { at: 0, offset }], ..Self::default() }
    }

    pub(crate) fn through(mut knots: Vec<Knot>) -> Self {
        knots.sort();
        knots.dedup_by_key(|knot| knot.at);
        match knots.first() {
            Some(first) if knots.iter().all(|knot| knot.offset == first.offset) => {
                Self::level(first.offset)
            }
            _ => Self {
                segments: knots.windows(2).map(|k| k[0].toward(k[1])).collect(),
                time_index: TimeIndex::new(&knots, 1, |knot| knot.at),
                knots,
            },
        }
    }

    /// The knots at which the slope can change.
    pub(crate) fn corners(&self) -> &[Knot] {
        if self.knots.len() > 1 { &self.knots } else { &[] }
    }

    pub(crate) fn corners_in(&self, window: [FixedNs; 2]) -> &[Knot] {
        let corners = self.corners();
        let rest = &corners[corners.partition_point(|knot| knot.at < window[0])..];
        &rest[..rest.partition_point(|knot| knot.at < window[1])]
    }

    #[inline]
    pub(crate) fn offset(&self, at: FixedNs) -> FixedNs {
        match self.knots.as_slice() {
            [] => 0,
            [only] => only.offset,
            [first, ..] if at < first.at => first.offset,
            [.., last] if at >= last.at => last.offset,
            [_, _] => self.segments[0].offset(at),
            knots => {
                self.segments[self.time_index.count_until(knots, at, |knot| knot.at) - 1].offset(at)
            }
        }
    }

    #[inline]
    pub(crate) fn image(&self, at: FixedNs) -> FixedNs {
        at + self.offset(at)
    }

    /// The nominal time whose image is `image`. The curve must not fall faster than time passes.
    pub(crate) fn preimage(&self, image: FixedNs) -> FixedNs {
        let passed = self.knots.partition_point(|knot| knot.image() <= image);
        match (self.knots[..passed].last(), self.knots.get(passed)) {
            (Some(before), Some(after)) => {
                let (part, whole) = (image - before.image(), after.image() - before.image());
                image - before.offset - share(after.offset - before.offset, part, whole)
            }
            (Some(end), None) | (None, Some(end)) => image - end.offset,
            (None, None) => image,
        }
    }

    /// The curve that takes each time on this clock to the one on `other` with the same image.
    pub(crate) fn onto(&self, other: &Self) -> Self {
        let images = self.corners().iter().chain(other.corners()).map(|knot| knot.image());
        let knots = images.chain(self.corners().is_empty().then(|| self.image(0))).map(|image| {
            let at = self.preimage(image);
            Knot { at, offset: other.preimage(image) - at }
        });
        Self::through(knots.collect())
    }

    /// The same knots, with `change(at)` added to each offset.
    pub(crate) fn plus(&self, change: impl Fn(FixedNs) -> FixedNs) -> Self {
        let moved = |knot: &Knot| Knot { at: knot.at, offset: knot.offset + change(knot.at) };
        let origin = self.knots.is_empty().then_some(&Knot { at: 0, offset: 0 });
        Self::through(self.knots.iter().chain(origin).map(moved).collect())
    }

    /// A curve near this one that is nowhere steeper than `drift`.
    pub(crate) fn limited(&self, drift: Drift) -> Self {
        // Limiting the slope from one end lags behind the knots. The mean of both directions does
        // not.
        let follow = |knots: &mut dyn Iterator<Item = &Knot>| {
            let mut followed: Vec<Knot> = Vec::new();
            for &Knot { at, mut offset } in knots {
                if let Some(last) = followed.last() {
                    let room = drift.over(at - last.at);
                    offset = offset.clamp(last.offset - room, last.offset + room);
                }
                followed.push(Knot { at, offset });
            }
            followed
        };
        let forward = follow(&mut self.knots.iter());
        let backward = follow(&mut self.knots.iter().rev());
        let mean = |(a, b): (&Knot, &Knot)| Knot { at: a.at, offset: (a.offset + b.offset) >> 1 };
        Self::through(forward.iter().zip(backward.iter().rev()).map(mean).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn curve(knots: &[(FixedNs, FixedNs)]) -> Curve {
        Curve::through(knots.iter().map(|&(at, offset)| Knot { at, offset }).collect())
    }

    fn roof() -> Curve {
        curve(&[(0, 16), (128, 48), (256, 32), (512, 32)])
    }

    #[test]
    fn it_is_straight_between_knots_and_level_beyond() {
        let times = [-50, 0, 64, 128, 192, 300, 512, 900];
        assert_eq!(times.map(|at| roof().offset(at)), [16, 16, 32, 48, 40, 32, 32, 32]);
        assert_eq!(times.map(|at| roof().preimage(roof().image(at))), times);
        assert_eq!(curve(&[(0, 7), (9, 7)]).corners(), []);
    }

    #[test]
    fn a_window_has_the_corners_from_its_start_up_to_its_end() {
        let inside =
            |window| roof().corners_in(window).iter().map(|knot| knot.at).collect::<Vec<_>>();
        assert_eq!(inside([128, 512]), [128, 256]);
        assert_eq!(inside([1, 513]), [128, 256, 512]);
        assert_eq!(inside([129, 256]), []);
    }

    #[test]
    fn one_clock_is_taken_onto_another_through_their_images() {
        for (from, to) in [
            (roof(), Curve::level(8)),
            (Curve::level(8), roof()),
            (Curve::level(8), Curve::level(3)),
        ] {
            for at in [-50, 0, 128, 256, 900] {
                assert!(to.image(from.onto(&to).image(at)).abs_diff(from.image(at)) <= 2, "{at}");
            }
        }
    }

    #[test]
    fn a_step_that_is_too_steep_is_spread_evenly() {
        let limited = curve(&[(300, 0), (400, 200)]).limited(Drift::from_ppm(500_000));
        assert_eq!([300, 400].map(|at| limited.offset(at)), [75, 125]);
    }
}
