//! Families of links from the calls that the formats recognised.

use rustc_hash::FxHashSet;
use swimlane_model::{Capture, CommCall, Members, Peers, Runner, TaskId, WaitEnd};

use super::channel::Channel;
use super::family::{Matched, linked_waits};
use super::linker::Linker;
use super::missing_members::{partial_note, subgroup_note, unrecorded_note};
use super::unlinked::Cause;
use super::wait::{Wait, first_successors};
use super::{by_order, peers, programs};
use crate::Basis;
use crate::dispatch::Roster;

/// Adds the links among the ranks' calls. What is already in `matched` comes from the user's
/// rules, which replace what would be inferred about the same tasks.
pub(super) fn apply(ranks: &[Capture], roster: Roster, no_infer: bool, matched: &mut Matched) {
    let mut channels = peers::channels(ranks, &mut matched.unlinked);
    let unlinkable = programs::screen(&mut channels, ranks, &mut matched.unlinked);
    // That a task of a graph waits at all is itself inferred.
    channels.retain(|channel| !no_infer || channel.group.runner != Runner::TaskGraph);
    // Nothing says which of a log's sends and receives go together, nor where either began.
    let is_logged = |(at, call): (usize, &CommCall)| {
        ranks[at].call_log.is_some() && matches!(call.peers, Peers::Rank(..))
    };
    channels.retain(|channel| !channel.calls().take(1).any(is_logged));
    let on_channels = channels.iter().chain(&unlinkable).flat_map(Channel::calls);
    add_waits(on_channels.chain(outside_groups(ranks)), ranks, matched);

    let declared = FxHashSet::from_iter(linked_waits(&matched.families));
    let is_declared =
        |at, waits: Option<TaskId>| waits.is_some_and(|it| declared.contains(&(at, it)));
    let (mut subgroups, mut partial, mut unrecorded) = (Vec::new(), Vec::new(), Vec::new());
    let mut families = Vec::new();
    for (channel, pairing) in channels.iter().zip(by_order::pair(&channels, ranks)) {
        let linker = Linker::new(channel, &pairing, ranks);
        let is_inferred = linker.basis == Basis::Inferred;
        let undeclared = || channel.calls().find(|&(at, call)| !is_declared(at, call.waits));
        let count =
            if let Members::Count(count) = channel.group.members { Some(count) } else { None };
        if let Some(count) = count.filter(|&count| count as usize != roster.size) {
            subgroups.extend(undeclared().map(|(at, call)| (at, call, count)));
            continue;
        }
        // Without one of its members, a link would clear the very rank that may be to blame.
        if is_inferred && (roster.some_lost || no_infer) {
            continue;
        }
        if count.is_some() && channel.members.len() < ranks.len() {
            partial.extend(undeclared().map(|_| channel));
            continue;
        }
        let mut family = match linker.family(&mut matched.unlinked) {
            Ok(family) => family,
            Err(mismatch) => {
                matched.disproved.push(format!("{}: {mismatch}", channel.title));
                if channel.is_of_a_library() {
                    let calls = channel.calls();
                    matched.unlinked.add_all(Cause::OrdersDiffer, (channel, ranks), calls);
                }
                continue;
            }
        };
        family.assumes_all_peers = family.may_defer && roster.size > 2 && count.is_some();
        family.links.retain(|link| {
            !is_inferred || !link.members.iter().any(|it| is_declared(it.capture, it.waits))
        });
        let linked = channel.calls().filter(|_| !family.links.is_empty());
        unrecorded.extend(linked.filter_map(|(at, call)| {
            let (capture, sender) = (&ranks[at], &ranks[at].tasks[call.sends?]);
            sender.span.is_none().then_some((&capture.strings[sender.name], capture.rank?))
        }));
        families.push(family);
    }
    families.sort_by(|a, b| (a.basis, &a.title).cmp(&(b.basis, &b.title)));
    matched.families.extend(families);
    matched.notes.extend(subgroup_note(&subgroups, ranks, roster.size));
    matched.notes.extend(partial_note(&partial, ranks));
    matched.notes.extend(unrecorded_note(unrecorded));
}

/// The calls that name no group, and so may be on no channel.
fn outside_groups(ranks: &[Capture]) -> impl Iterator<Item = (usize, &CommCall)> {
    let calls =
        ranks.iter().enumerate().flat_map(|(at, it)| it.calls.iter().map(move |call| (at, call)));
    calls.filter(|(_, call)| !matches!(call.peers, Peers::Group(_) | Peers::Devices { .. }))
}

/// A call spends its time on other ranks and not in computing, whether or not it gets a link.
fn add_waits<'a>(
    calls: impl Iterator<Item = (usize, &'a CommCall)>,
    ranks: &[Capture],
    matched: &mut Matched,
) {
    let mut successors = vec![None; ranks.len()];
    for (at, call) in calls {
        let capture = &ranks[at];
        if let Some(task) = call.waits.filter(|&task| capture.tasks[task].span.is_some()) {
            let over_by = match call.wait_end {
                WaitEnd::OwnEnd | WaitEnd::Unrecorded => None,
                WaitEnd::FirstSuccessor => {
                    successors[at].get_or_insert_with(|| first_successors(capture))[task.index()]
                }
            };
            matched.waits[at].entry(task).or_insert(Wait { task, over_by });
        }
    }
}
