//! Which of the ranks' calls are the same ones.
//!
//! A rank that began recording late did so on all its channels. So those with the best evidence
//! are paired first, and what they show of the clocks and the windows is used for the rest.

mod count;
mod fit;
mod offsets;
mod rivals;
mod weigh;

use std::cmp::Reverse;

use count::Counter;
pub(super) use count::shared_steps;
use fit::{Exits, Fit};
use offsets::Offsets;
use swimlane_model::Capture;
use weigh::{Prior, Scales, Support};

use super::call::RankCalls;
use super::channel::{Channel, Numbering};
use super::sides::{
    Side, all_equal, correspond, shifted, start, start_alike, wholes, with_shared_numbers,
};

/// How a channel's calls are paired.
pub(super) struct Pairing<'a> {
    pub(super) method: Method,
    /// The calls that are, each side's n-th with the others' n-th.
    pub(super) cut: Vec<Side<'a>>,
    support: Support,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// By numbers that are known to mean the same call.
    Number,
    /// Counted from the start of the recording, or of the steps that all ranks recorded.
    Order,
    Time,
    /// Counting cannot be relied on, and the times show nothing.
    None,
}

impl Pairing<'_> {
    /// Whether the calls may as well be paired in another way.
    pub(super) fn is_contested(&self) -> bool {
        self.support == Support::Contested
    }
}

/// The pairing of each of `channels`.
pub(super) fn pair<'a>(
    channels: &[Channel<'a>],
    ranks: &[RankCalls],
    captures: &[Capture],
) -> Vec<Pairing<'a>> {
    let hosts = || captures.iter().map(|capture| &capture.host);
    let mut pairer = Pairer {
        captures,
        counter: Counter::new(ranks),
        on_one_host: hosts().all(Option::is_some) && all_equal(hosts()),
        offsets: Offsets::new(ranks.len()),
        began_apart: false,
    };
    let mut pairings: Vec<_> =
        channels.iter().map(|channel| pairer.counter.count(channel)).collect();
    let mut open: Vec<_> = channels.iter().zip(&mut pairings).collect();
    open.retain(|(channel, _)| channel.sides.len() > 1);
    open.sort_by_cached_key(|(it, _)| (it.numbering != Numbering::OfGroup, Reverse(barriers(it))));
    for (channel, pairing) in &mut open {
        match pairing.method {
            Method::Number => pairer.compare_numbers(channel),
            _ if barriers(channel) > 0 => pairer.weigh_barriers(channel, pairing),
            _ => pairer.check_signals(channel, pairing),
        }
    }
    open.into_iter().for_each(|(channel, pairing)| pairer.conclude(channel, pairing));
    pairings
}

fn barriers(channel: &Channel<'_>) -> usize {
    let on = |side: &Side<'_>| side.calls.iter().filter(|call| call.is_barrier()).count();
    channel.sides.iter().map(on).min().unwrap_or(0)
}

struct Pairer<'r> {
    captures: &'r [Capture],
    counter: Counter<'r>,
    on_one_host: bool,
    offsets: Offsets,
    /// Whether some channel shows that counting does not start at the same call on all ranks.
    began_apart: bool,
}

impl Pairer<'_> {
    /// Numbered calls need no weighing, but show whether the others can be counted.
    fn compare_numbers(&mut self, channel: &Channel<'_>) {
        self.began_apart |= self.counter.starts_at_different_numbers(channel);
        self.tie(&with_shared_numbers(&channel.sides));
    }

    fn weigh_barriers<'a>(&mut self, channel: &Channel<'a>, pairing: &mut Pairing<'a>) {
        if correspond(&pairing.cut) {
            self.challenge(channel, pairing);
        } else if let Some(cut) = self.line_up(channel, Scales::find) {
            self.began_apart |= !start_alike(&cut, &pairing.cut);
            *pairing = Pairing { method: Method::Time, cut, support: Support::Shown };
        } else {
            self.began_apart |= !self.counter.has_steps;
            return;
        }
        self.tie(&pairing.cut);
    }

    /// Keeps a counted pairing of barriers, or puts a better one in its place.
    fn challenge<'a>(&mut self, channel: &Channel<'a>, pairing: &mut Pairing<'a>) {
        let whole = wholes(&channel.sides, &pairing.cut);
        let (first, counted_first) = (self.exits(&whole[0]), self.exits(&pairing.cut[0]));
        let (mut shifts, mut support, mut moved) = (vec![0], Support::Shown, false);
        for (side, cut) in whole.iter().zip(&pairing.cut).skip(1) {
            let shift = start(side, cut) - start(&whole[0], &pairing.cut[0]);
            let counted = Fit::new([&counted_first, &self.exits(cut)], [0, 0], usize::MAX);
            let prior = self.prior(channel, &whole[0], side);
            let (better, own) = match counted.map(|fit| fit.with_shift(shift)) {
                Some(counted) if !counted.holds() => {
                    match Scales::new([&first, &self.exits(side)], prior).challenge(&counted) {
                        (None, _) if prior.trusts_clocks && self.outruns(side, &counted) => {
                            (None, Support::Contested)
                        }
                        verdict => verdict,
                    }
                }
                _ => (None, Support::Shown),
            };
            // Any doubt about the offset that it fits is told of the channel that showed it.
            let agrees = own == Support::Presumed && self.offsets.are_tied(whole[0].at, side.at);
            support = support.max(if agrees { Support::Shown } else { own });
            moved |= better.is_some();
            shifts.push(better.map_or(shift, |better| better.shift));
        }
        pairing.support = support;
        if moved {
            self.began_apart = true;
            match shifted(&whole, &shifts) {
                Some(cut) => (pairing.method, pairing.cut) = (Method::Time, cut),
                None => pairing.support = Support::Contested,
            }
        }
    }

    /// Whether `counted` moves a rank by most of its trace. The right pairing may then be missing
    /// from the rivals, since the windows need have no call in common.
    fn outruns(&self, side: &Side<'_>, counted: &Fit) -> bool {
        let extent = self.captures[side.at].clock.extent;
        extent.is_some_and(|extent| counted.correction() > extent.length() / 2)
    }

    /// Sends and rooted calls can end long before their partners, so their times may cast doubt on
    /// the count but are too weak to place a rank.
    fn check_signals(&mut self, channel: &Channel<'_>, pairing: &mut Pairing<'_>) {
        if self.counter.has_steps {
            return;
        }
        if !correspond(&pairing.cut) {
            self.began_apart = true;
            return;
        }
        let first = self.exits(&pairing.cut[0]);
        for side in &pairing.cut[1..] {
            let sides = [&first, &self.exits(side)];
            let prior = self.prior(channel, &pairing.cut[0], side);
            let counted = Fit::new(sides, [0, 0], usize::MAX).filter(|it| !it.is_simultaneous());
            if let Some(counted) = counted.filter(|it| Scales::new(sides, prior).suspects(it)) {
                // A sender that a full buffer holds back also ends with an earlier receive.
                self.began_apart |= !counted.holds();
                pairing.support = Support::Contested;
            }
        }
    }

    /// Applies to one channel what all of them have shown about the windows.
    fn conclude<'a>(&self, channel: &Channel<'a>, pairing: &mut Pairing<'a>) {
        if pairing.method != Method::Order {
            return;
        }
        if !self.began_apart {
            if !pairing.is_contested() && self.counter.has_recorded_numbers(channel, &pairing.cut) {
                pairing.method = Method::Number;
            }
            return;
        }
        if barriers(channel) == 0 {
            let first = channel.sides[0].at;
            let tied = channel.sides.iter().all(|side| self.offsets.are_tied(first, side.at));
            let timed = self.line_up(channel, Scales::simultaneous);
            if timed.is_some() || tied || self.on_one_host {
                let method = if timed.is_some() { Method::Time } else { Method::None };
                *pairing =
                    Pairing { method, cut: timed.unwrap_or_default(), support: Support::Shown };
            }
        }
        if pairing.support == Support::Presumed {
            pairing.support = Support::Contested;
        }
    }

    /// The calls that all sides have, if `choose` finds a pairing of each side with the first.
    fn line_up<'a>(
        &self,
        channel: &Channel<'a>,
        choose: fn(&Scales) -> Option<Fit>,
    ) -> Option<Vec<Side<'a>>> {
        let (first, others) = channel.sides.split_first()?;
        let exits = self.exits(first);
        let shift = |side| {
            let scales = Scales::new([&exits, &self.exits(side)], self.prior(channel, first, side));
            Some(choose(&scales)?.shift)
        };
        let shifts = [Some(0)].into_iter().chain(others.iter().map(shift));
        shifted(&channel.sides, &shifts.collect::<Option<Vec<_>>>()?)
    }

    /// Notes the clock offsets that the barriers among `cut` show.
    fn tie(&mut self, cut: &[Side<'_>]) {
        let has_barriers = |side: &Side<'_>| side.calls.iter().any(|call| call.is_barrier());
        let Some((first, others)) = cut.split_first().filter(|(it, _)| has_barriers(it)) else {
            return;
        };
        let recorded = |side| Exits::new(side, &self.captures[side.at], 0);
        let exits = recorded(first);
        for side in others.iter().filter(|side| side.calls.len() == first.calls.len()) {
            if let Some(fit) = Fit::new([&exits, &recorded(side)], [0, 0], usize::MAX) {
                self.offsets.tie(first.at, side.at, fit.offset);
            }
        }
    }

    fn exits<'a>(&self, side: &Side<'a>) -> Exits<'a> {
        Exits::new(side, &self.captures[side.at], self.offsets.ahead(side.at))
    }

    fn prior(&self, channel: &Channel<'_>, a: &Side<'_>, b: &Side<'_>) -> Prior {
        Prior {
            has_steps: self.counter.has_steps,
            trusts_clocks: (self.on_one_host && !self.counter.has_steps)
                || (self.began_apart && self.offsets.are_tied(a.at, b.at)),
            ranks: channel.sides.len() - 1,
        }
    }
}
