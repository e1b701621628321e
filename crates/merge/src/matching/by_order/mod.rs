//! Matching calls by their order, when the ranks may have begun recording at different calls.
//!
//! Each member's n-th call is first taken with the others' n-th. If the clocks allow that, it
//! stands. If not, every shift of one member's calls against another's is weighed by its times. A
//! rank that began late did so on all its channels, so those with the best evidence go first, and
//! what they show of the clocks and of late starts is used for the rest.
//!
//! For example, the all-reduces of a job show that rank 1 missed the first step and that its clock
//! is 5 ms ahead. Its receives are then not counted from the start either. They are paired with the
//! sends that end at the same time once the 5 ms are taken off, or else left unlinked.

mod candidates;
mod choose;
mod count;
mod fit;
mod offsets;
mod overlap;

use std::cmp::Reverse;

use itertools::Itertools;
use swimlane_model::{Capture, Runner};

use self::choose::{Prior, ShiftChooser, Support};
use self::count::Counter;
pub(super) use self::count::{Method, Pairing};
use self::fit::{CallTimes, Fit};
use self::offsets::ClockOffsets;
use self::overlap::{
    correspond, is_barrier, shifted, start, start_alike, wholes, with_shared_numbers,
};
use super::channel::{Channel, MemberCalls, Numbering};

/// The pairing of each of `channels`.
pub(super) fn pair<'a>(channels: &[Channel<'a>], captures: &[Capture]) -> Vec<Pairing<'a>> {
    let hosts = || captures.iter().map(|capture| &capture.host);
    let mut matcher = Matcher {
        captures,
        counter: Counter::new(captures),
        on_one_host: hosts().all(Option::is_some) && hosts().all_equal(),
        offsets: ClockOffsets::new(captures.len()),
        began_apart: false,
    };
    let mut pairings: Vec<_> =
        channels.iter().map(|channel| matcher.counter.count(channel)).collect();
    let mut open: Vec<_> = channels.iter().zip(&mut pairings).collect();
    open.retain(|(channel, _)| {
        channel.members.len() > 1 && channel.group.runner != Runner::TaskGraph
    });
    open.sort_by_cached_key(|(it, _)| (it.numbering() != Numbering::Shared, Reverse(barriers(it))));
    for (channel, pairing) in &mut open {
        match pairing.method {
            Method::Number => matcher.compare_numbers(channel),
            _ if barriers(channel) > 0 => matcher.weigh_barriers(channel, pairing),
            _ => matcher.check_signals(channel, pairing),
        }
    }
    open.into_iter().for_each(|(channel, pairing)| matcher.conclude(channel, pairing));
    pairings
}

/// How many barriers every member has.
fn barriers(channel: &Channel<'_>) -> usize {
    let on = |member: &MemberCalls<'_>| member.calls.iter().filter(|call| is_barrier(call)).count();
    channel.members.iter().map(on).min().unwrap_or(0)
}

/// What the channels paired so far have shown.
struct Matcher<'r> {
    captures: &'r [Capture],
    counter: Counter<'r>,
    on_one_host: bool,
    offsets: ClockOffsets,
    /// Whether some channel shows that counting does not start at the same call on all ranks.
    began_apart: bool,
}

impl Matcher<'_> {
    /// Numbered calls need no weighing, but show whether the others can be counted.
    fn compare_numbers(&mut self, channel: &Channel<'_>) {
        self.began_apart |= self.counter.starts_at_different_numbers(channel);
        self.tie(&with_shared_numbers(&channel.members));
    }

    fn weigh_barriers<'a>(&mut self, channel: &Channel<'a>, pairing: &mut Pairing<'a>) {
        if correspond(&pairing.overlap) {
            self.challenge(channel, pairing);
        } else if let Some(overlap) = self.line_up(channel, ShiftChooser::find) {
            self.began_apart |= !start_alike(&overlap, &pairing.overlap);
            *pairing = Pairing { method: Method::Time, overlap, support: Support::Shown };
        } else {
            self.began_apart |= !self.counter.has_steps;
            return;
        }
        self.tie(&pairing.overlap);
    }

    /// Keeps a counted pairing of barriers, or puts a better one in its place.
    fn challenge<'a>(&mut self, channel: &Channel<'a>, pairing: &mut Pairing<'a>) {
        let whole = wholes(&channel.members, &pairing.overlap);
        let (first, counted_first) = (self.times(&whole[0]), self.times(&pairing.overlap[0]));
        let (mut shifts, mut support, mut moved) = (vec![0], Support::Shown, false);
        for (member, overlap) in whole.iter().zip(&pairing.overlap).skip(1) {
            let shift = start(member, overlap) - start(&whole[0], &pairing.overlap[0]);
            let counted = Fit::new([&counted_first, &self.times(overlap)], [0, 0], usize::MAX);
            let prior = self.prior(channel, &whole[0], member);
            let (better, own) = match counted.map(|fit| fit.with_shift(shift)) {
                Some(counted) if !counted.holds() => {
                    let chooser = ShiftChooser::new([&first, &self.times(member)], prior);
                    match chooser.challenge(&counted) {
                        (None, _) if prior.trusts_clocks && self.outruns(member, &counted) => {
                            (None, Support::Contested)
                        }
                        verdict => verdict,
                    }
                }
                _ => (None, Support::Shown),
            };
            // Any doubt about the offset that it fits is told of the channel that showed it.
            let agrees =
                own == Support::Presumed && self.offsets.are_tied(whole[0].capture, member.capture);
            support = support.max(if agrees { Support::Shown } else { own });
            moved |= better.is_some();
            shifts.push(better.map_or(shift, |better| better.shift));
        }
        pairing.support = support;
        if moved {
            self.began_apart = true;
            match shifted(&whole, &shifts) {
                Some(overlap) => (pairing.method, pairing.overlap) = (Method::Time, overlap),
                None => pairing.support = Support::Contested,
            }
        }
    }

    /// Whether `counted` moves a rank by most of its trace. The right pairing may then be missing
    /// from the candidates, since the windows need have no call in common.
    fn outruns(&self, member: &MemberCalls<'_>, counted: &Fit) -> bool {
        let extent = self.captures[member.capture].clock.extent;
        extent.is_some_and(|extent| counted.correction() > extent.length() / 2)
    }

    /// Sends and rooted calls can end long before their partners, so their times may cast doubt on
    /// the count but are too weak to place a rank.
    fn check_signals(&mut self, channel: &Channel<'_>, pairing: &mut Pairing<'_>) {
        if self.counter.has_steps {
            return;
        }
        if !correspond(&pairing.overlap) {
            self.began_apart = true;
            return;
        }
        let first = self.times(&pairing.overlap[0]);
        for member in &pairing.overlap[1..] {
            let members = [&first, &self.times(member)];
            let prior = self.prior(channel, &pairing.overlap[0], member);
            let counted = Fit::new(members, [0, 0], usize::MAX).filter(|it| !it.is_simultaneous());
            if let Some(counted) =
                counted.filter(|it| ShiftChooser::new(members, prior).suspects(it))
            {
                // A sender that a full buffer holds back also ends with an earlier receive.
                self.began_apart |= !counted.holds();
                pairing.support = Support::Contested;
            }
        }
    }

    /// Applies to one channel what all of them have shown about the windows.
    fn conclude<'a>(&self, channel: &Channel<'a>, pairing: &mut Pairing<'a>) {
        if matches!(pairing.method, Method::Number | Method::Time) {
            return;
        }
        if !self.began_apart && !channel.began_apart {
            if !pairing.is_contested()
                && self.counter.has_recorded_numbers(channel, &pairing.overlap)
            {
                pairing.method = Method::Number;
            }
            return;
        }
        if barriers(channel) == 0 {
            let first = channel.members[0].capture;
            let tied =
                channel.members.iter().all(|member| self.offsets.are_tied(first, member.capture));
            let timed = self.line_up(channel, ShiftChooser::simultaneous);
            if timed.is_some() || tied || self.on_one_host {
                let method = if timed.is_some() { Method::Time } else { Method::None };
                *pairing =
                    Pairing { method, overlap: timed.unwrap_or_default(), support: Support::Shown };
            }
        }
        if pairing.method == Method::Order && pairing.support == Support::Presumed {
            pairing.support = Support::Contested;
        }
    }

    /// The calls that all members have, if `choose` finds a pairing of each member with the first.
    fn line_up<'a>(
        &self,
        channel: &Channel<'a>,
        choose: fn(&ShiftChooser) -> Option<Fit>,
    ) -> Option<Vec<MemberCalls<'a>>> {
        let (first, others) = channel.members.split_first()?;
        let times = self.times(first);
        let shift = |member| {
            let prior = self.prior(channel, first, member);
            Some(choose(&ShiftChooser::new([&times, &self.times(member)], prior))?.shift)
        };
        let shifts = [Some(0)].into_iter().chain(others.iter().map(shift));
        shifted(&channel.members, &shifts.collect::<Option<Vec<_>>>()?)
    }

    /// Notes the clock offsets that the barriers among `overlap` show.
    fn tie(&mut self, overlap: &[MemberCalls<'_>]) {
        let has_barriers =
            |member: &MemberCalls<'_>| member.calls.iter().any(|call| is_barrier(call));
        let Some((first, others)) = overlap.split_first().filter(|(it, _)| has_barriers(it)) else {
            return;
        };
        let recorded = |member| CallTimes::new(member, &self.captures[member.capture], 0);
        let times = recorded(first);
        for member in others.iter().filter(|member| member.calls.len() == first.calls.len()) {
            if let Some(fit) = Fit::new([&times, &recorded(member)], [0, 0], usize::MAX) {
                self.offsets.tie(first.capture, member.capture, fit.offset);
            }
        }
    }

    fn times<'a>(&self, member: &MemberCalls<'a>) -> CallTimes<'a> {
        CallTimes::new(member, &self.captures[member.capture], self.offsets.ahead(member.capture))
    }

    fn prior(&self, channel: &Channel<'_>, a: &MemberCalls<'_>, b: &MemberCalls<'_>) -> Prior {
        Prior {
            has_steps: self.counter.has_steps,
            trusts_clocks: (self.on_one_host && !self.counter.has_steps)
                || (self.began_apart && self.offsets.are_tied(a.capture, b.capture)),
            ranks: channel.members.len() - 1,
        }
    }
}
