//! Turns the calls that belong together into exchanges.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::args::Splits;
use super::call::{Call, Group, Library, Peer, RankCalls};
use super::routes::Routes;
use super::sides::{Round, Side, agree, all_equal, concurrent, fit_clocks, in_order};
use crate::collective::Operation;
use crate::{Capture, Exchange, LinkKind, Members, Turn, WaitEnd};

const NOT_ON_ALL: &str = "not every rank recorded them";

/// What links rest on that the traces do not prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Premise {
    SameOrder,
    SameTime,
    DeviceClock,
    OneGroup,
    DenseAllToAll,
    NotEmpty,
}

/// Calls that are matched with each other and with no others.
struct Channel {
    title: String,
    members: Members,
    on_device: bool,
}

pub(super) struct Matcher<'a> {
    ranks: &'a [RankCalls],
    captures: &'a mut [Capture],
    /// The steps that all ranks recorded, if they did not record the same ones.
    pub(super) shared_steps: Option<RangeInclusive<u64>>,
    pub(super) premises: BTreeSet<Premise>,
    /// The channels that were matched by order, although the clocks suggest another pairing.
    pub(super) ambiguous: Vec<String>,
    /// How many calls were not matched, by why not.
    pub(super) unmatched: BTreeMap<&'static str, usize>,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(ranks: &'a [RankCalls], captures: &'a mut [Capture]) -> Self {
        let steps: Option<Vec<_>> = ranks.iter().map(RankCalls::step_numbers).collect();
        let differing = steps.filter(|steps| steps.iter().any(|own| *own != steps[0]));
        let shared_steps = differing
            .into_iter()
            .flatten()
            .reduce(|a, b| *a.start().max(b.start())..=*a.end().min(b.end()));
        let mut unmatched = BTreeMap::new();
        for (&why, count) in ranks.iter().flat_map(|rank| &rank.unmatched) {
            *unmatched.entry(why).or_default() += count;
        }
        Self {
            ranks,
            captures,
            shared_steps,
            premises: BTreeSet::new(),
            ambiguous: Vec::new(),
            unmatched,
        }
    }

    pub(super) fn match_collectives(&mut self) {
        let mut groups: BTreeMap<&Group, Vec<Side<'_>>> = BTreeMap::new();
        for (at, rank) in self.ranks.iter().enumerate() {
            for (group, calls) in &rank.collectives {
                let side =
                    Side { at, place: group.place(rank.rank), calls: calls.iter().collect() };
                groups.entry(group).or_default().push(side);
            }
        }
        for (group, sides) in groups {
            let seen = || sides.iter().map(|side| self.ranks[side.at].rank).collect();
            let channel = Channel {
                title: group.title(),
                members: Members::Ranks(group.ranks.clone().unwrap_or_else(seen)),
                on_device: group.library != Library::Gloo,
            };
            if group.name.is_none() && sides.len() > 1 {
                self.premises.insert(Premise::OneGroup);
            }
            if self.numbers_agree(group, &sides) {
                self.by_number(&channel, &sides);
            } else {
                self.by_order(&channel, sides);
            }
        }
    }

    /// A send's and a receive's own numbers need not agree, so these are matched by order.
    pub(super) fn match_transfers(&mut self) {
        let ranks = self.ranks;
        let routes = Routes::new(ranks);
        for (at, rank) in ranks.iter().enumerate() {
            for (route, calls) in &rank.transfers {
                let Some((other, back)) = routes.partner(at, route) else {
                    self.give_up("their other end was not captured, or is in doubt", calls.len());
                    continue;
                };
                if route.sends {
                    let (from, to) = (rank.rank, ranks[other].rank);
                    let channel = Channel {
                        title: format!("sends from rank {from} to rank {to} ({})", route.label),
                        members: Members::Ranks([from.min(to), from.max(to)].into()),
                        on_device: matches!(route.peer, Peer::Rank(_)),
                    };
                    let side = |at, calls: &'a [Call]| Side {
                        at,
                        place: None,
                        calls: calls.iter().collect(),
                    };
                    self.by_order(
                        &channel,
                        vec![side(at, calls), side(other, &ranks[other].transfers[&back])],
                    );
                }
            }
        }
    }

    /// Whether every call has a number, and equal numbers mean the same call.
    fn numbers_agree(&self, group: &Group, sides: &[Side<'a>]) -> bool {
        // HCCL's numbers count from the start of each rank's own recording.
        let began_together = || {
            let first_numbers_agree =
                |cut: Vec<Side<'_>>| all_equal(cut.iter().map(|side| side.calls[0].number));
            self.shared_steps.is_none()
                && concurrent(sides, self.captures).is_none_or(first_numbers_agree)
        };
        sides.iter().flat_map(|side| &side.calls).all(|call| call.number.is_some())
            && (group.library != Library::Hccl || began_together())
    }

    fn by_number(&mut self, channel: &Channel, sides: &[Side<'a>]) {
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
                self.add_round(channel, Turn::Recorded(number), &round);
            }
        }
    }

    /// Counts from the first step that all ranks recorded, or else from the call at which the wall
    /// clocks show them all to be recording.
    fn by_order(&mut self, channel: &Channel, sides: Vec<Side<'a>>) {
        let mut chosen = self.in_shared_steps(&sides);
        let mut premise = Premise::SameOrder;
        let counted = in_order(&chosen).filter(|rounds| rounds.iter().all(agree));
        let fits_clocks = counted.map(|rounds| fit_clocks(&rounds, self.captures));
        if fits_clocks != Some(true)
            && let Some(cut) = concurrent(&sides, self.captures)
        {
            if fits_clocks.is_none() || self.trusts_clocks() {
                (chosen, premise) = (cut, Premise::SameTime);
            } else {
                self.ambiguous.push(channel.title.clone());
            }
        }
        let count = |sides: &[Side<'_>]| sides.iter().map(|side| side.calls.len()).sum::<usize>();
        self.give_up(NOT_ON_ALL, count(&sides) - count(&chosen));
        match in_order(&chosen) {
            Some(rounds) if rounds.iter().all(agree) => {
                for round in &rounds {
                    if self.add_round(channel, Turn::InOrder, round) && round.len() > 1 {
                        self.premises.insert(premise);
                    }
                }
            }
            Some(_) => {
                self.give_up("taken in order, their sizes differ between ranks", count(&chosen));
            }
            // Given as they are, they let the merge say where the ranks part ways.
            None => {
                for side in &chosen {
                    side.calls.iter().for_each(|call| self.add(channel, Turn::InOrder, side, call));
                }
            }
        }
    }

    fn in_shared_steps(&self, sides: &[Side<'a>]) -> Vec<Side<'a>> {
        let mut sides = sides.to_vec();
        if let Some(steps) = &self.shared_steps {
            for side in &mut sides {
                let rank = &self.ranks[side.at];
                side.calls.retain(|call| !steps.is_empty() && rank.made_in(call, steps));
            }
            sides.retain(|side| !side.calls.is_empty());
        }
        sides
    }

    /// One host has one wall clock, so without step numbers it is the better guide to what began
    /// together.
    fn trusts_clocks(&self) -> bool {
        let hosts = || self.captures.iter().map(|capture| &capture.host);
        hosts().all(Option::is_some)
            && all_equal(hosts())
            && self.ranks.iter().any(|rank| rank.steps.is_empty())
    }

    /// Adds an exchange for each call of `round`, or for none. Returns whether it did.
    fn add_round(&mut self, channel: &Channel, turn: Turn, round: &Round<'_>) -> bool {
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
        } else if assumes_dense && turn != Turn::InOrder {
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
        self.premises.extend(needed.map(|(premise, _)| premise));
        round.iter().for_each(|(side, call)| self.add(channel, turn, side, call));
        true
    }

    fn add(&mut self, channel: &Channel, turn: Turn, side: &Side<'_>, call: &Call) {
        let capture = &mut self.captures[side.at];
        let part = call.part(side.place);
        let acting = part.zip(call.task);
        capture.exchanges.push(Exchange {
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

    fn give_up(&mut self, why: &'static str, count: usize) {
        if count > 0 {
            *self.unmatched.entry(why).or_default() += count;
        }
    }
}
