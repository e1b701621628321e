//! Turns the calls that belong together into exchanges.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::args::Splits;
use super::call::{Call, Group, Library, Peer, RankCalls};
use super::routes::Routes;
use crate::collective::{Operation, Part};
use crate::{Capture, Exchange, LinkKind, Members, Turn, WaitEnd};

/// What links rest on that the traces do not prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Premise {
    SameOrder,
    DeviceClock,
    OneGroup,
    DenseAllToAll,
    NotEmpty,
}

/// One rank's calls on a channel.
struct Side<'a> {
    /// Its index among the captures.
    at: usize,
    /// Its rank in the group.
    place: Option<u32>,
    calls: Vec<&'a Call>,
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
        Self { ranks, captures, shared_steps, premises: BTreeSet::new(), unmatched }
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
            // HCCL's numbers count from the start of each rank's own recording.
            let comparable = group.library != Library::Hccl || self.shared_steps.is_none();
            if comparable && sides.iter().flat_map(|side| &side.calls).all(|it| it.number.is_some())
            {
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

    fn by_number(&mut self, channel: &Channel, sides: &[Side<'a>]) {
        let mut turns: BTreeMap<u64, Vec<_>> = BTreeMap::new();
        for side in sides {
            // The calls of a batch share the number of its one kernel.
            for &call in side.calls.iter().filter(|call| call.task.is_some()) {
                turns.entry(call.number.unwrap_or(0)).or_default().push((side, call));
            }
        }
        let is_single =
            |turn: &[(&Side<'_>, &Call)]| turn.windows(2).all(|two| two[0].0.at != two[1].0.at);
        if turns.values().any(|turn| is_single(turn) && !agree(turn)) {
            let why = "calls with equal numbers differ in operation or size";
            return self.give_up(why, turns.values().map(Vec::len).sum());
        }
        for (number, turn) in turns {
            if is_single(&turn) {
                self.add_turn(channel, Turn::Recorded(number), &turn);
            } else {
                self.give_up("several kernels have the same number", turn.len());
            }
        }
    }

    fn by_order(&mut self, channel: &Channel, mut sides: Vec<Side<'a>>) {
        if let Some(steps) = self.shared_steps.clone() {
            for side in &mut sides {
                let all = side.calls.len();
                side.calls
                    .retain(|call| !steps.is_empty() && self.ranks[side.at].made_in(call, &steps));
                self.give_up(
                    "they are in steps that not every rank recorded",
                    all - side.calls.len(),
                );
            }
            sides.retain(|side| !side.calls.is_empty());
        }
        let Some(first) = sides.first() else { return };
        let names =
            |side: &Side<'_>| side.calls.iter().map(|it| it.operation.name()).collect::<Vec<_>>();
        let expected = names(first);
        if sides.iter().any(|side| names(side) != expected) {
            // Given as they are, they let the merge say where the ranks part ways.
            for side in &sides {
                for call in &side.calls {
                    self.add(channel, Turn::InOrder, (side.at, call), call.part(side.place));
                }
            }
            return;
        }
        let turn =
            |nth: usize| sides.iter().map(|side| (side, side.calls[nth])).collect::<Vec<_>>();
        let turns: Vec<_> = (0..expected.len()).map(turn).collect();
        if turns.iter().all(|turn| agree(turn)) {
            turns.iter().for_each(|turn| self.add_turn(channel, Turn::InOrder, turn));
        } else {
            self.give_up(
                "taken in order, their sizes differ between ranks",
                turns.len() * sides.len(),
            );
        }
    }

    /// Adds an exchange for each of `calls`, or for none.
    fn add_turn(&mut self, channel: &Channel, turn: Turn, calls: &[(&Side<'_>, &Call)]) {
        let any = |test: fn(&Call) -> bool| calls.iter().any(|(_, call)| test(call));
        let assumes_dense =
            any(|it| it.operation == Operation::AllToAll && it.splits == Splits::Unknown);
        let doubt = if any(|call| call.elements == Some(0) && call.operation != Operation::Barrier)
        {
            // It guarantees nothing, so nothing is lost.
            return;
        } else if any(|call| call.task.is_none()) {
            Some("on some rank their kernel is missing or their order is in doubt")
        } else if calls.iter().any(|(side, call)| call.part(side.place).is_none()) {
            Some("their root is not recorded (use record_shapes=True), or some shares are empty")
        } else if assumes_dense && turn != Turn::InOrder {
            Some("the shares of an all-to-all are not all recorded")
        } else {
            None
        };
        if let Some(why) = doubt {
            return self.give_up(
                why,
                calls.iter().filter(|(_, call)| call.task.is_some() || !channel.on_device).count(),
            );
        }
        let sizeless = any(|call| call.elements.is_none() && call.operation != Operation::Barrier);
        let premises = [
            (Premise::SameOrder, turn == Turn::InOrder),
            (Premise::DeviceClock, channel.on_device),
            (Premise::DenseAllToAll, assumes_dense),
            // A device runs no kernel for an empty call.
            (Premise::NotEmpty, sizeless && !channel.on_device),
        ];
        self.premises
            .extend(premises.into_iter().filter(|it| it.1 && calls.len() > 1).map(|it| it.0));
        for &(side, call) in calls {
            self.add(channel, turn, (side.at, call), call.part(side.place));
        }
    }

    fn add(
        &mut self,
        channel: &Channel,
        turn: Turn,
        (at, call): (usize, &Call),
        part: Option<Part>,
    ) {
        let capture = &mut self.captures[at];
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

/// Whether `calls` can be one operation. The members of some operations pass different sizes.
fn agree(calls: &[(&Side<'_>, &Call)]) -> bool {
    use Operation::{AllReduce, Broadcast, Receive, Reduce, Send};
    let sized =
        |call: &&Call| matches!(call.operation, AllReduce | Broadcast | Reduce | Send | Receive);
    let calls = || calls.iter().map(|&(_, call)| call);
    all_equal(calls().map(|call| call.operation.name()))
        && all_equal(calls().filter(sized).filter_map(|call| call.elements))
        && all_equal(
            calls()
                .filter(|call| !matches!(call.operation, Send | Receive))
                .filter_map(|call| call.root),
        )
}

fn all_equal<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
    values.next().is_none_or(|first| values.all(|value| value == first))
}
