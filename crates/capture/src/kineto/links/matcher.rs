//! Turns the calls that belong together into exchanges.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_model::{Capture, CommCall, LinkKind, SequenceKey, WaitEnd};

use super::args::Splits;
use super::call::{Call, RankCalls};
use super::channel::Channel;
use super::pairing::{Method, Pairing};
use super::sides::{Round, Side, agree, in_order};
use crate::collective::Operation;

const NOT_ON_ALL: &str = "not every rank recorded them";
const BEGAN_APART: &str =
    "the ranks began profiling at different calls, and the times do not show which belong together";

/// What links rest on that the traces do not prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Premise {
    SameOrder,
    SameTime,
    DeviceClock,
    OneGroup,
    DenseAllToAll,
    NotEmpty,
    /// That the calls are not paired in another way that fits as well.
    NoOtherPairing,
}

pub(super) struct Matcher<'a> {
    captures: &'a mut [Capture],
    /// Each premise, with the channels whose links rest on it.
    pub(super) premises: BTreeMap<Premise, BTreeSet<String>>,
    /// How many calls were not matched, by why not.
    pub(super) unmatched: BTreeMap<&'static str, usize>,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(ranks: &[RankCalls], captures: &'a mut [Capture]) -> Self {
        let mut unmatched = BTreeMap::new();
        for (&why, count) in ranks.iter().flat_map(|rank| &rank.unmatched) {
            *unmatched.entry(why).or_default() += count;
        }
        Self { captures, premises: BTreeMap::new(), unmatched }
    }

    pub(super) fn add_channel(&mut self, channel: &Channel<'_>, pairing: &Pairing<'_>) {
        if channel.assumes_one_group && channel.sides.len() > 1 {
            self.assume(Premise::OneGroup, channel);
        }
        if pairing.is_contested() {
            self.assume(Premise::NoOtherPairing, channel);
        }
        match pairing.method {
            Method::Number => self.by_number(channel, &channel.sides),
            Method::Order => self.one_by_one(channel, &pairing.cut, Premise::SameOrder),
            Method::Time => self.one_by_one(channel, &pairing.cut, Premise::SameTime),
            Method::None => self.give_up(BEGAN_APART, count(&channel.sides)),
        }
    }

    fn by_number(&mut self, channel: &Channel<'_>, sides: &[Side<'_>]) {
        let mut rounds: BTreeMap<u64, Round<'_>> = BTreeMap::new();
        for side in sides {
            // The calls of a batch share the number of its one kernel.
            for &call in side.calls.iter().filter(|call| call.task.is_some()) {
                rounds.entry(call.number.unwrap_or(0)).or_default().push((side, call));
            }
        }
        let is_single = |round: &Round<'_>| round.windows(2).all(|two| two[0].0.at != two[1].0.at);
        if rounds.values().any(|round| is_single(round) && !agree(round)) {
            let why = "calls with equal numbers differ in operation or size";
            return self.give_up(why, rounds.values().map(Vec::len).sum());
        }
        for (number, round) in rounds {
            if !is_single(&round) {
                self.give_up("several kernels have the same number", round.len());
            } else if round.len() < sides.len() {
                // The missing rank may be the one that came last, and another would be blamed.
                self.give_up(NOT_ON_ALL, round.len());
            } else {
                self.add_round(channel, SequenceKey::Recorded(number), &round);
            }
        }
    }

    /// Takes each side's n-th call in `chosen` with the others' n-th.
    fn one_by_one(&mut self, channel: &Channel<'_>, chosen: &[Side<'_>], premise: Premise) {
        self.give_up(NOT_ON_ALL, count(&channel.sides) - count(chosen));
        match in_order(chosen) {
            Some(rounds) if rounds.iter().all(agree) => {
                for round in &rounds {
                    if self.add_round(channel, SequenceKey::InOrder, round) && round.len() > 1 {
                        self.assume(premise, channel);
                    }
                }
            }
            Some(_) => {
                self.give_up("taken in order, their sizes differ between ranks", count(chosen));
            }
            // Given as they are, they let the merge say where the ranks part ways.
            None => {
                for side in chosen {
                    side.calls
                        .iter()
                        .for_each(|call| self.add(channel, SequenceKey::InOrder, side, call));
                }
            }
        }
    }

    /// Adds an exchange for each call of `round`, or for none. Returns whether it did.
    fn add_round(&mut self, channel: &Channel<'_>, turn: SequenceKey, round: &Round<'_>) -> bool {
        let any = |test: fn(&Call) -> bool| round.iter().any(|(_, call)| test(call));
        // An empty call guarantees nothing, so nothing is lost.
        if any(|call| call.elements == Some(0) && call.operation != Operation::Barrier) {
            return false;
        }
        let assumes_dense =
            any(|it| it.operation == Operation::AllToAll && it.splits == Splits::Unknown);
        let doubt = if any(|call| call.task.is_none()) {
            Some("on some rank their kernel is missing or their order is in doubt")
        } else if round.iter().any(|(side, call)| call.part(side.place).is_none()) {
            Some("their root is not recorded (use record_shapes=True), or some shares are empty")
        } else if assumes_dense && turn != SequenceKey::InOrder {
            Some("the shares of an all-to-all are not all recorded")
        } else {
            None
        };
        if let Some(why) = doubt {
            let ran = round.iter().filter(|(_, call)| call.task.is_some() || !channel.on_device);
            self.give_up(why, ran.count());
            return false;
        }
        let sizeless = any(|call| call.elements.is_none() && call.operation != Operation::Barrier);
        let premises = [
            (Premise::DeviceClock, channel.on_device),
            (Premise::DenseAllToAll, assumes_dense),
            // A device runs no kernel for an empty call.
            (Premise::NotEmpty, sizeless && !channel.on_device),
        ];
        let needed = premises.into_iter().filter(|&(_, needed)| needed && round.len() > 1);
        needed.for_each(|(premise, _)| self.assume(premise, channel));
        round.iter().for_each(|(side, call)| self.add(channel, turn, side, call));
        true
    }

    fn add(&mut self, channel: &Channel<'_>, turn: SequenceKey, side: &Side<'_>, call: &Call) {
        let capture = &mut self.captures[side.at];
        let part = call.part(side.place);
        let acting = part.zip(call.task);
        capture.calls.push(CommCall {
            name: capture.strings.intern(call.operation.name()),
            kind: part.map_or(LinkKind::Signal, |part| part.kind),
            channel: capture.strings.intern(&channel.title),
            turn,
            members: channel.members.clone(),
            sends: acting.and_then(|(part, task)| part.sends(task)),
            waits: acting.and_then(|(part, task)| part.waits(task)),
            wait_end: WaitEnd::OwnEnd,
        });
    }

    fn assume(&mut self, premise: Premise, channel: &Channel<'_>) {
        let channels = self.premises.entry(premise).or_default();
        if !channels.contains(&channel.title) {
            channels.insert(channel.title.clone());
        }
    }

    pub(super) fn give_up(&mut self, why: &'static str, count: usize) {
        if count > 0 {
            *self.unmatched.entry(why).or_default() += count;
        }
    }
}

fn count(sides: &[Side<'_>]) -> usize {
    sides.iter().map(|side| side.calls.len()).sum()
}
