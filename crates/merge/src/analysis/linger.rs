//! Time that a rank stayed in a link when no other rank held it there.
//!
//! On its own clock that is waiting: a stall just after a short wait looks like a deferred one. But
//! it is no peer's doing, so the rank must not pass it on as an inherited lag.

use swimlane_clock::{Gap, Solution};
use swimlane_model::LinkKind;

use super::lead::{bounds, latest};
use super::{IN_STEP_NS, Moment, Rank};
use crate::{Link, Member};

/// A member that waited in a link.
pub(super) struct Leaver<'a> {
    link: &'a Link,
    ranks: &'a [Rank<'a>],
    left: Moment,
    waited_ns: i64,
}

impl<'a> Leaver<'a> {
    pub(super) fn new(link: &'a Link, member: &Member, ranks: &'a [Rank<'a>]) -> Option<Self> {
        let rank = &ranks[member.capture];
        let stay = rank.waiting.stay(member.waits?)?;
        let left = rank.moment(member.capture, stay.release);
        Some(Self { link, ranks, left, waited_ns: rank.ns(stay.waited) })
    }

    /// The ends of the other members' senders, by which they had signalled.
    fn signals(&self) -> impl Iterator<Item = Moment> {
        let others = self.link.members.iter().filter(|member| member.capture != self.left.rank);
        others.filter_map(|member| {
            let rank = &self.ranks[member.capture];
            Some(rank.moment(member.capture, rank.bar(member.sends?).end))
        })
    }

    /// From the last signal to its leaving, as drawn.
    fn delay_ns(&self) -> i64 {
        latest(self.signals()).map_or(0, |last| self.left.time - last.time).max(0)
    }

    /// What that time can truly be.
    fn delay(&self, solution: &Solution) -> Gap {
        bounds(self.left, &Vec::from_iter(self.signals()), solution)
    }
}

/// How much longer `own` lingered than `peer`, in one link or in two that are alike.
pub(super) fn lingered_ns(own: &Leaver<'_>, peer: &Leaver<'_>, solution: &Solution) -> i64 {
    let later_ns = (own.left.time - peer.left.time).min(own.waited_ns).max(0);
    if own.link.kind == LinkKind::Barrier {
        return if std::ptr::eq(own.link, peer.link) { later_ns } else { 0 };
    }
    // A signal takes time to arrive, and the peer shows how long at most. Misplaced ranks would
    // give the same picture, so the bounds must bear it out.
    let ns = later_ns.min(own.delay_ns() - peer.delay_ns());
    let is_shown = || {
        let extremes = own.delay(solution).min_ns.zip(peer.delay(solution).max_ns);
        extremes.is_some_and(|(least, usual)| least > usual.max(0))
    };
    if ns > IN_STEP_NS && is_shown() { ns } else { 0 }
}
