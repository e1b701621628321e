//! An offset that varies along a clock.

use crate::fine::{Drift, Fine, share};

/// A corner of a [`Curve`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Knot {
    /// A nominal time on the clock.
    pub(crate) at: Fine,
    pub(crate) offset: Fine,
}

impl Knot {
    pub(crate) fn image(self) -> Fine {
        self.at + self.offset
    }

    /// The offset at `at`, on the straight line from here to `next`.
    pub(crate) fn toward(self, next: Self, at: Fine) -> Fine {
        self.offset + share(next.offset - self.offset, at - self.at, next.at - self.at)
    }
}

/// What to add to a nominal time: straight between its knots, level beyond them, zero with none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Curve {
    knots: Vec<Knot>,
}

impl Curve {
    pub(crate) fn level(offset: Fine) -> Self {
        Self { knots: vec![Knot { at: 0, offset }] }
    }

    pub(crate) fn through(mut knots: Vec<Knot>) -> Self {
        knots.sort();
        knots.dedup_by_key(|knot| knot.at);
        match knots.first() {
            Some(first) if knots.iter().all(|knot| knot.offset == first.offset) => {
                Self::level(first.offset)
            }
            _ => Self { knots },
        }
    }

    /// The knots at which the slope can change.
    pub(crate) fn corners(&self) -> &[Knot] {
        if self.knots.len() > 1 { &self.knots } else { &[] }
    }

    #[inline]
    pub(crate) fn offset(&self, at: Fine) -> Fine {
        match self.around(|knot| knot.at <= at) {
            (Some(before), Some(after)) => before.toward(after, at),
            (Some(end), None) | (None, Some(end)) => end.offset,
            (None, None) => 0,
        }
    }

    #[inline]
    pub(crate) fn image(&self, at: Fine) -> Fine {
        at + self.offset(at)
    }

    /// The nominal time whose image is `image`. The curve must not fall faster than time passes.
    pub(crate) fn preimage(&self, image: Fine) -> Fine {
        match self.around(|knot| knot.image() <= image) {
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
    pub(crate) fn plus(&self, change: impl Fn(Fine) -> Fine) -> Self {
        let moved = |knot: &Knot| Knot { at: knot.at, offset: knot.offset + change(knot.at) };
        let origin = self.knots.is_empty().then_some(&Knot { at: 0, offset: 0 });
        Self::through(self.knots.iter().chain(origin).map(moved).collect())
    }

    /// A curve near this one that is nowhere steeper than `drift`.
    pub(crate) fn limited(&self, drift: Drift) -> Self {
        // Following the knots from one end lags behind them; the mean of both ways does not.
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

    /// The last knot that has `passed`, and the first that has not.
    #[inline]
    fn around(&self, passed: impl Fn(&Knot) -> bool) -> (Option<Knot>, Option<Knot>) {
        let (before, after) = self.knots.split_at(self.knots.partition_point(passed));
        (before.last().copied(), after.first().copied())
    }
}
