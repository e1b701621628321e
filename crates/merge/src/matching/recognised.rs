//! Links from the communication that the readers recognised.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_model::{Capture, CommCall, LinkKind, Members, SequenceKey, TaskId, WaitEnd};

use super::unlinked::{partial_note, subgroup_note, unrecorded_note};
use super::wait::first_successors;
use super::{Family, Matched, Wait, link};
use crate::dispatch::Roster;
use crate::{Basis, Link, Member, wording};

/// Each rank's exchanges on one channel, in order.
pub(super) type Channel<'a> = BTreeMap<usize, Vec<&'a CommCall>>;

/// Adds the links among the ranks' exchanges. The waits already in `matched` are the user's, whose
/// rules replace what would be inferred about the same tasks.
pub(super) fn apply(ranks: &[Capture], roster: Roster, no_infer: bool, matched: &mut Matched) {
    let Roster { size, some_lost } = roster;
    let mut channels = BTreeMap::<_, Channel<'_>>::new();
    for (at, capture) in ranks.iter().enumerate() {
        let declared = matched.waits[at].clone();
        let deferred = capture.calls.iter().any(|e| e.wait_end == WaitEnd::FirstSuccessor);
        let successors = if deferred { first_successors(capture) } else { Vec::new() };
        for exchange in &capture.calls {
            let basis = basis(exchange);
            if no_infer && basis == Basis::Inferred {
                continue;
            }
            let key = (basis, &capture.strings[exchange.channel], MembersKey::of(exchange));
            channels.entry(key).or_default().entry(at).or_default().push(exchange);
            let Some(task) = exchange.waits.filter(|&task| capture.tasks[task].span.is_some())
            else {
                continue;
            };
            if !declared.contains_key(&task) {
                let may_defer = exchange.wait_end == WaitEnd::FirstSuccessor;
                let over_by = may_defer.then(|| successors[task.index()]).flatten();
                matched.waits[at].insert(task, Wait { task, over_by });
            }
        }
    }
    let declared = declared_waits(matched);
    let is_declared = |member: &Member| {
        member.waits.is_some_and(|task| declared.binary_search(&(member.capture, task)).is_ok())
    };
    let (mut subgroups, mut partial, mut unrecorded) = (Vec::new(), Vec::new(), Vec::new());
    for ((basis, title, members), channel) in channels {
        let exchanges = || channel.iter().flat_map(|(&at, all)| all.iter().map(move |&e| (at, e)));
        if matches!(members, MembersKey::Count(count) if count as usize != size) {
            subgroups
                .extend(exchanges().find(|&(at, exchange)| !is_declared(&member(at, exchange))));
            continue;
        }
        // Without one of its members, a link would clear the very rank that may be to blame.
        if some_lost && basis == Basis::Inferred {
            continue;
        }
        if matches!(members, MembersKey::Count(_)) && channel.len() < ranks.len() {
            if exchanges().any(|(at, exchange)| !is_declared(&member(at, exchange))) {
                partial.push((title, channel));
            }
            continue;
        }
        match links_of(&channel, basis, ranks) {
            Ok(mut links) => {
                links.retain(|link| {
                    basis == Basis::Recorded || !link.members.iter().any(is_declared)
                });
                let may_defer = exchanges().any(|(_, e)| e.wait_end == WaitEnd::FirstSuccessor);
                let assumes_all_peers =
                    may_defer && size > 2 && matches!(members, MembersKey::Count(_));
                let linked = exchanges().filter(|_| !links.is_empty());
                unrecorded.extend(linked.filter_map(|(at, exchange)| {
                    let (capture, sender) = (&ranks[at], &ranks[at].tasks[exchange.sends?]);
                    let name = &capture.strings[sender.name];
                    sender.span.is_none().then_some((name, capture.rank?))
                }));
                let title = title.to_owned();
                matched.families.push(Family { title, basis, assumes_all_peers, may_defer, links });
            }
            Err(mismatch) => matched.disproved.push(format!("{title}: {mismatch}")),
        }
    }
    matched.notes.extend(subgroup_note(&subgroups, ranks, size));
    matched.notes.extend(partial_note(&partial, ranks));
    matched.notes.extend(unrecorded_note(unrecorded));
}

/// [`Members`] in a form that sorts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MembersKey<'a> {
    Everyone,
    Ranks(&'a [u32]),
    Count(u32),
}

impl<'a> MembersKey<'a> {
    fn of(exchange: &'a CommCall) -> Self {
        match &exchange.members {
            Members::Everyone => Self::Everyone,
            Members::Ranks(ranks) => Self::Ranks(ranks),
            Members::Count(count) => Self::Count(*count),
        }
    }
}

fn basis(exchange: &CommCall) -> Basis {
    if matches!(exchange.turn, SequenceKey::Recorded(_)) {
        Basis::Recorded
    } else {
        Basis::Inferred
    }
}

fn member(capture: usize, exchange: &CommCall) -> Member {
    Member { capture, sends: exchange.sends, waits: exchange.waits }
}

/// The waits that are members of declared links, sorted.
fn declared_waits(matched: &Matched) -> Vec<(usize, TaskId)> {
    let members = matched.families.iter().flat_map(|f| &f.links).flat_map(|link| &link.members);
    let mut waits: Vec<_> = members.filter_map(|m| Some((m.capture, m.waits?))).collect();
    waits.sort_unstable();
    waits
}

/// The links of one channel, or how the ranks' records of it differ.
fn links_of(channel: &Channel<'_>, basis: Basis, ranks: &[Capture]) -> Result<Vec<Link>, String> {
    check_order(channel, ranks)?;
    let mut turns = BTreeMap::<_, (&str, LinkKind, Vec<Member>)>::new();
    for (&at, exchanges) in channel {
        let capture = &ranks[at];
        for (nth, exchange) in (0..).zip(exchanges) {
            let turn = match exchange.turn {
                SequenceKey::Recorded(turn) | SequenceKey::Inferred(turn) => (true, turn),
                SequenceKey::InOrder => (false, nth),
            };
            let name = &capture.strings[exchange.name];
            let (_, _, members) = turns.entry(turn).or_insert((name, exchange.kind, Vec::new()));
            let new = member(at, exchange);
            match members.last_mut().filter(|known| known.capture == at) {
                Some(known) => *known = tighter(*known, new, capture),
                None => members.push(new),
            }
        }
    }
    let links = turns.into_values();
    Ok(links
        .filter_map(|(name, kind, members)| link((name, kind, basis), members, ranks))
        .collect())
}

/// One member for two devices of a rank: the later send and the earlier release.
fn tighter(a: Member, b: Member, capture: &Capture) -> Member {
    let start = |member: &Member| member.sending(capture).map(|span| span.start);
    let end = |member: &Member| member.waiting(capture).map_or(i64::MAX, |span| span.end.0);
    Member {
        capture: a.capture,
        sends: std::cmp::max_by_key(a, b, start).sends,
        waits: std::cmp::min_by_key(a, b, end).waits,
    }
}

/// Matching by order needs the same operations in the same order on every rank.
fn check_order(channel: &Channel<'_>, ranks: &[Capture]) -> Result<(), String> {
    let mut orders = channel.iter().map(|(&at, exchanges)| {
        let by_order = exchanges.iter().filter(|exchange| exchange.turn == SequenceKey::InOrder);
        let names: Vec<_> = by_order.map(|exchange| &ranks[at].strings[exchange.name]).collect();
        (ranks[at].rank.unwrap_or_default(), names)
    });
    let Some((first, expected)) = orders.next() else { return Ok(()) };
    let Some((other, found)) = orders.find(|(_, names)| *names != expected) else { return Ok(()) };
    Err(match expected.iter().zip(&found).position(|(a, b)| a != b) {
        Some(nth) => {
            format!(
                "number {} is {} on {first} but {} on {other}",
                nth + 1,
                expected[nth],
                found[nth]
            )
        }
        None => format!(
            "{first} has {} ({}) but {other} has {}",
            expected.len(),
            wording::list(BTreeSet::from_iter(&expected).iter().map(ToString::to_string), ", "),
            found.len()
        ),
    })
}
