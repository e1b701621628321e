//! How well one pairing of two ranks' calls fits their times.
//!
//! The members of a barrier leave it together, so under the right pairing the difference between
//! their ends hardly changes from one call to the next, whatever their clocks' offset. Under a
//! wrong one it changes as much as the steps' lengths do. That change is the pairing's *jitter*.
//!
//! For example, rank 0's barriers end at 10, 21, 29 and 41 ms, and rank 1's at 26, 34 and 46 ms.
//! First with first gives the offsets 16, 13 and 17 ms. Rank 0's second with rank 1's first gives
//! 5, 5 and 5 ms, so rank 1 began one call late and its clock is 5 ms ahead.

use itertools::Itertools;
use swimlane_clock::{Span, Ticks, lower_median};
use swimlane_model::{Capture, CommCall, WaitEnd};

use super::overlap::is_barrier;
use crate::matching::channel::{MemberCalls, can_be_one};
use crate::matching::steps::places_in_steps;

/// The members of a barrier leave it within this fraction of the shortest stay, as a rule.
const EXIT_SPREAD_DIVISOR: i64 = 4;
/// Fewer calls than this can end together by chance.
const LEAST_TOGETHER: usize = 3;
/// A change of less than this tells nothing, however many digits a file has.
const LEAST_CHANGE_NS: i64 = 250;
/// The variance of the [`level`] of normal noise of any size: (π² / 8) × (4 / ln 2)².
const LEVEL_VARIANCE: f64 = 41.1;
/// A factor of two, as a [`level`]. Among very many calls a smaller lead would be statistically
/// significant, but would mean nothing.
const LEAST_LEAD: f64 = 4.0;

/// The calls by which a member is lined up with another: its barriers, or all if it has none.
pub(super) struct CallTimes<'a> {
    pub(super) all: Vec<TimedCall<'a>>,
    imprecision: i64,
}

pub(super) struct TimedCall<'a> {
    call: &'a CommCall,
    /// Its place among all the member's calls.
    nth: isize,
    /// Its place among those of its step, if it is in one.
    place_in_step: Option<usize>,
    /// When it ran, if it guarantees anything.
    span: Option<Span>,
    sends: bool,
    waits: bool,
}

impl<'a> CallTimes<'a> {
    /// The times are those of the member's clock, less `ahead`.
    pub(super) fn new(member: &MemberCalls<'a>, capture: &Capture, ahead: i64) -> Self {
        let has_barriers = member.calls.iter().any(|call| is_barrier(call));
        let correct = |time: Ticks| time.plus(ahead.saturating_neg());
        let timed = |((&call, nth), place_in_step): ((&&'a CommCall, isize), _)| {
            let role = call
                .role(member.position)
                .filter(|_| call.unlinkable.is_none() && call.wait_end != WaitEnd::Unrecorded);
            let span = role.and_then(|_| {
                let last = call.waits.or(call.sends.filter(|_| !is_barrier(call)))?;
                Some(capture.tasks[call.sends?].span?.hull(capture.tasks[last].span?))
            });
            TimedCall {
                call,
                nth,
                place_in_step,
                span: span.map(|span| Span::new(correct(span.start), correct(span.end))),
                sends: role.is_some_and(|role| role.sends),
                waits: role.is_some_and(|role| role.waits),
            }
        };
        let places = places_in_steps(capture, member.calls.iter().copied());
        let calls = member.calls.iter().zip(0..).zip(places);
        let all =
            calls.filter(|((call, _), _)| is_barrier(call) == has_barriers).map(timed).collect();
        Self { all, imprecision: capture.clock.imprecision }
    }

    /// The usual time from one end to the next.
    pub(super) fn spacing(&self) -> Option<i64> {
        let ends = self.all.iter().filter_map(|timed| Some(timed.span?.end));
        lower_median(ends.tuple_windows().map(|(end, next)| (next - end).saturating_abs()))
    }
}

/// What the times say of one pairing.
#[derive(Clone, Copy, Default)]
pub(super) struct Fit {
    /// The first member's call n is the other's call n + this.
    pub(super) shift: isize,
    /// How much later the other member's calls end, as a rule.
    pub(super) offset: i64,
    /// Whether it pairs calls that stand at different places in their steps.
    splits_steps: bool,
    /// Whether both members begin a new step at one of its pairs, other than the first.
    shares_a_step_boundary: bool,
    /// The least and the most by which the other member's clock can be ahead, if its links hold.
    offset_range: [i64; 2],
    /// How many pairs have times.
    pairs: usize,
    /// How many of them end together.
    together: usize,
    /// The sum of the [`level`]s of the changes in offset from each pair to the next.
    offset_jitter: u64,
}

impl Fit {
    /// Pairs up to `most` calls of the two, from the places `from` on. None if they cannot be the
    /// same calls, or have no times.
    pub(super) fn new(members: [&CallTimes<'_>; 2], from: [usize; 2], most: usize) -> Option<Self> {
        let (first, other) = (members[0].all.get(from[0]..)?, members[1].all.get(from[1]..)?);
        let slack = members[0].imprecision + members[1].imprecision;
        let floor = (slack / 4).max(LEAST_CHANGE_NS);
        let shift = other.first()?.nth - first.first()?.nth;
        let mut fit = Self { shift, offset_range: [i64::MIN, i64::MAX], ..Self::default() };
        let mut offsets: Vec<i64> = Vec::new();
        for (a, b) in first.iter().zip(other).take(most) {
            if !can_be_one([a.call, b.call].into_iter()) {
                return None;
            }
            if let Some((a, b)) = a.place_in_step.zip(b.place_in_step) {
                fit.splits_steps |= a != b;
                fit.shares_a_step_boundary |= (a, b) == (0, 0) && !offsets.is_empty();
            }
            let Some((at_a, at_b)) = a.span.zip(b.span) else { continue };
            let [least, most] = &mut fit.offset_range;
            if a.waits && b.sends {
                *least = (at_b.start - at_a.end).saturating_sub(slack).max(*least);
            }
            if b.waits && a.sends {
                *most = (at_b.end - at_a.start).saturating_add(slack).min(*most);
            }
            let offset = at_b.end - at_a.end;
            let spread = at_a.length().min(at_b.length()) / EXIT_SPREAD_DIVISOR;
            fit.together += usize::from(offset.saturating_abs() <= spread);
            if let Some(last) = offsets.last() {
                fit.offset_jitter += level(offset.abs_diff(*last), floor);
            }
            offsets.push(offset);
        }
        Some(Self { pairs: offsets.len(), offset: lower_median(offsets)?, ..fit })
    }

    /// The same pairing, for members that are parts of longer ones.
    pub(super) fn with_shift(self, shift: isize) -> Self {
        Self { shift, ..self }
    }

    /// By how much a clock is off, if this is the right pairing of barriers.
    pub(super) fn correction(&self) -> i64 {
        self.offset.saturating_abs()
    }

    /// Whether the clocks let every link hold.
    pub(super) fn holds(&self) -> bool {
        self.max_violation() == 0
    }

    /// The most by which a call ends before one that it needs has started.
    pub(super) fn max_violation(&self) -> i64 {
        let [least, most] = self.offset_range;
        least.max(most.saturating_neg()).max(0)
    }

    /// Whether the step numbers speak for it so strongly that `other` is no alternative.
    ///
    /// They do if the calls fall into the same steps and some offset lets all their links hold. A
    /// rank may still number its steps from a later one. But then the right pairing is whole steps
    /// away, and steadiness alone does not show it: ranks that share a GPU leave in turn.
    pub(super) fn rules_out(&self, other: &Self) -> bool {
        let [least, most] = self.offset_range;
        let is_backed = self.shares_a_step_boundary && !self.splits_steps && least <= most;
        is_backed && (other.splits_steps || other.correction() >= self.correction())
    }

    /// Whether most calls end together by the clocks as they are. That two calls merely run at the
    /// same time is weak evidence: a long wait is also under way during the wrong call.
    pub(super) fn is_simultaneous(&self) -> bool {
        self.holds() && self.together >= LEAST_TOGETHER && 2 * self.together > self.pairs
    }

    /// The mean level of the changes in offset. One change alone says too little.
    pub(super) fn mean_jitter(&self) -> Option<f64> {
        (self.pairs > 2).then(|| self.offset_jitter as f64 / (self.pairs - 1) as f64)
    }

    /// How surely it is steadier than `other`, as the square of a number of standard errors.
    pub(super) fn lead_over(&self, other: &Self) -> f64 {
        let lead = self.mean_jitter().zip(other.mean_jitter()).map(|(own, other)| other - own);
        lead.filter(|&lead| lead >= LEAST_LEAD).map_or(0.0, |lead| {
            let variance = |fit: &Self| LEVEL_VARIANCE / (fit.pairs - 1) as f64;
            lead * lead / (variance(self) + variance(other))
        })
    }
}

/// Four times the binary logarithm, so that one stray call does not outweigh all the others. It is
/// an integer so that every architecture decides alike.
fn level(change: u64, floor: i64) -> u64 {
    let change = u32::try_from(change.saturating_add(floor.unsigned_abs())).unwrap_or(u32::MAX);
    u128::from(change).pow(4).checked_ilog2().map_or(0, u64::from)
}
