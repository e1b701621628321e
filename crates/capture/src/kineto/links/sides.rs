//! Lining up the ranks' calls on one channel, where no number says which belong together.

use swimlane_clock::Span;

use super::call::Call;
use crate::collective::Operation;
use crate::{Capture, LinkKind};

/// Fewer barriers than this can overlap by chance.
const LEAST_BARRIERS: usize = 3;
/// The members of a barrier leave it within this fraction of the shortest stay, as a rule.
const EXIT_SPREAD_DIVISOR: i64 = 4;

/// One rank's calls on a channel.
#[derive(Clone)]
pub(super) struct Side<'a> {
    /// Its index among the captures.
    pub(super) at: usize,
    /// Its rank in the group.
    pub(super) place: Option<u32>,
    pub(super) calls: Vec<&'a Call>,
}

/// One call of each side, taken to be the same operation.
pub(super) type Round<'a> = Vec<(&'a Side<'a>, &'a Call)>;

impl Side<'_> {
    /// When `call` ran by this rank's clock, if it is a barrier.
    fn barrier(&self, call: &Call, captures: &[Capture]) -> Option<Span> {
        let is_barrier = call.part(self.place)?.kind == LinkKind::Barrier;
        captures[self.at].tasks[call.task?].span.filter(|_| is_barrier)
    }
}

/// Each side's n-th call with the others' n-th, if all made the same operations.
pub(super) fn in_order<'a>(sides: &'a [Side<'a>]) -> Option<Vec<Round<'a>>> {
    let names = |side: &'a Side<'a>| side.calls.iter().map(|call| call.operation.name());
    let first = sides.first()?;
    let round = |nth: usize| sides.iter().map(|side| (side, side.calls[nth])).collect();
    let alike = sides.iter().all(|side| names(side).eq(names(first)));
    alike.then(|| (0..first.calls.len()).map(round).collect())
}

/// Whether `round` can be one operation. The members of some operations pass different sizes.
pub(super) fn agree(round: &Round<'_>) -> bool {
    use Operation::{AllReduce, Broadcast, Receive, Reduce, Send};
    let calls = || round.iter().map(|&(_, call)| call);
    let sized = calls()
        .filter(|call| matches!(call.operation, AllReduce | Broadcast | Reduce | Send | Receive));
    let rooted = calls().filter(|call| !matches!(call.operation, Send | Receive));
    all_equal(calls().map(|call| call.operation.name()))
        && all_equal(sized.filter_map(|call| call.elements))
        && all_equal(rooted.filter_map(|call| call.root))
}

pub(super) fn all_equal<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
    values.next().is_none_or(|first| values.all(|value| value == first))
}

/// Whether the wall clocks, as they were recorded, let every barrier among `rounds` hold.
pub(super) fn fit_clocks(rounds: &[Round<'_>], captures: &[Capture]) -> bool {
    let slack = captures.iter().map(|capture| capture.clock.imprecision).max().unwrap_or(0);
    meetings(rounds, captures).all(|meeting| meeting.overlap >= -2 * slack)
}

/// The calls made while all sides were recording, lined up by the wall clocks.
///
/// Overlap alone would be weak evidence: a long wait overlaps the wrong call too, if a clock is off
/// by about a step. So the members must also be seen to leave most barriers together.
pub(super) fn concurrent<'a>(sides: &[Side<'a>], captures: &[Capture]) -> Option<Vec<Side<'a>>> {
    let exits = |side: &Side<'a>| {
        let calls = side.calls.iter().enumerate();
        Vec::from_iter(
            calls.filter_map(|(nth, call)| Some((side.barrier(call, captures)?.end, nth))),
        )
    };
    let exits: Vec<_> = sides.iter().map(exits).collect();
    // The first barrier of the side that began last is one that all have.
    let (shared, _) = *exits.iter().filter_map(|own| own.first()).max()?;
    let nearest = exits.iter().map(|own| own.iter().min_by_key(|(end, _)| (*end - shared).abs()));
    let places: Vec<_> = nearest.map(|exit| Some(exit?.1)).collect::<Option<_>>()?;
    let placed = || sides.iter().zip(places.iter().copied());
    let before = places.iter().min()?;
    let after = placed().map(|(side, place)| side.calls.len() - place).min()?;
    let cut = placed().map(|(side, place)| Side {
        calls: side.calls[place - before..place + after].to_vec(),
        ..*side
    });
    let cut: Vec<_> = cut.collect();

    let rounds = in_order(&cut).filter(|rounds| rounds.iter().all(agree))?;
    let barriers = meetings(&rounds, captures).count();
    let together = meetings(&rounds, captures).filter(|meeting| meeting.left_together).count();
    let convincing = together >= LEAST_BARRIERS && 2 * together > barriers;
    (convincing && fit_clocks(&rounds, captures)).then_some(cut)
}

/// How the members of a barrier lie against each other on their recorded clocks.
struct Meeting {
    /// From the last start to the first end.
    overlap: i64,
    left_together: bool,
}

fn meetings(rounds: &[Round<'_>], captures: &[Capture]) -> impl Iterator<Item = Meeting> {
    rounds.iter().filter_map(|round| {
        let spans = round.iter().map(|(side, call)| side.barrier(call, captures));
        let spans: Vec<_> = spans.collect::<Option<_>>()?;
        let ends = || spans.iter().map(|span| span.end);
        let (first_end, last_end) = (ends().min()?, ends().max()?);
        let shortest = spans.iter().map(|span| span.length()).min()?;
        Some(Meeting {
            overlap: first_end - spans.iter().map(|span| span.start).max()?,
            left_together: last_end - first_end <= shortest / EXIT_SPREAD_DIVISOR,
        })
    })
}
