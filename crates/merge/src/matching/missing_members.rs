//! Warnings about calls whose members are not all known or not all recorded.

use std::collections::BTreeSet;

use swimlane_model::{Capture, Code, CommCall, LinkKind, Note, Rank, TaskId, WaitEnd};

use super::channel::Channel;
use super::declared::by_number;
use super::rules::Rules;
use crate::wording;

/// The most ranks that an example rule lists.
const EXAMPLE_RANKS: usize = 16;

/// Tells of the channels that are among all ranks, although some show no part in them.
pub(super) fn partial_note(unlinked: &[&Channel<'_>], ranks: &[Capture]) -> Option<Note> {
    let channel = unlinked.iter().max_by_key(|channel| channel.members.len())?;
    let (example, members) = (&channel.title, &channel.members);
    let is_absent = |at: &usize| members.binary_search_by_key(at, |it| it.capture).is_err();
    let lacking = ranks.iter().enumerate().filter(|(at, _)| is_absent(at));
    let lacking: Vec<_> = lacking.filter_map(|(_, capture)| capture.rank).collect();
    let message = format!(
        "not linked: {}. Each is among all ranks, but there is no {example} on {}. If its \
         kernels go by other names, write a rule{}",
        wording::list(unlinked.iter().map(|channel| &channel.title), ", "),
        wording::ranks(&lacking),
        wording::missing_names(ranks),
    );
    Some(Note::warning(Code::MissingMember, message))
}

/// Tells of the senders that left no rows, whose ranks are therefore never found late there.
pub(super) fn unrecorded_note(senders: Vec<(&str, Rank)>) -> Option<Note> {
    let (names, ranks): (BTreeSet<_>, BTreeSet<_>) = senders.into_iter().unzip();
    (!names.is_empty()).then(|| {
        let message = format!(
            "no rows of {} were recorded on {}, so the late rank may be missed",
            wording::list(names, ", "),
            wording::ranks(&Vec::from_iter(ranks)),
        );
        Note::warning(Code::MissingMember, message)
    })
}

/// Tells how to declare the links whose members are known only by their number.
/// `unlinked` has a capture, one of its calls and that number for each such channel.
pub(super) fn subgroup_note(
    unlinked: &[(usize, &CommCall, u32)],
    ranks: &[Capture],
    size: usize,
) -> Option<Note> {
    let unlinked = Vec::from_iter(unlinked.iter().filter(|it| it.2 > 1 && ranks.len() > 1));
    let &&(at, example, peers) = unlinked.first()?;
    let (capture, peers) = (&ranks[at], peers as usize);
    let name = |task: Option<TaskId>| task.map_or("...", |task| capture.task_name(task));
    let rule = match example.kind() {
        LinkKind::Barrier => format!("[[barrier]]\n    kernel = {:?}", name(example.waits)),
        LinkKind::Signal => format!(
            "[[signal]]\n    sender = {:?}\n    wait = {:?}",
            name(example.sends),
            name(example.waits)
        ),
    };
    let deferred = match example.wait_end {
        WaitEnd::FirstSuccessor => "\n    deferred = true  # safe whether or not the wait blocks",
        WaitEnd::OwnEnd | WaitEnd::Unrecorded => "",
    };
    let numbers = example_numbers(ranks, size, peers);
    let groups: Vec<_> = numbers.chunks(peers).collect();
    let names = unlinked.iter().map(|(at, call, _)| &ranks[*at].strings[call.name]);
    let message = format!(
        "not linked: {}. Each is among {peers} ranks where the dispatch has {size}, and nothing \
         records which. If you know, write rules like this in {}:",
        wording::list(BTreeSet::from_iter(names), ", "),
        Rules::FILE_NAME,
    );
    let example = format!(
        "    {rule}{deferred}\n    groups = {groups:?}  # an example: put the real groups here"
    );
    Some(Note::warning(Code::UnknownPeers, message).followed_by(example.lines()))
}

/// Rank numbers for up to two groups of `peers`, from that of the first rank here. Ranks that are
/// not here are taken to fill the gaps, so that those that are do not pass for each other's peers.
fn example_numbers(ranks: &[Capture], size: usize, peers: usize) -> Vec<usize> {
    let count = peers.saturating_mul(2).min(EXAMPLE_RANKS);
    let here = Vec::from_iter(by_number(ranks).into_keys());
    if here.len() >= size {
        return here.into_iter().take(count).collect();
    }
    let first = here.last().map_or(0, |last| last.saturating_add(1).saturating_sub(size));
    let passed = here.first().map_or(0, |here| here.saturating_sub(first) / peers * peers);
    (first..).take(size).skip(passed).take(count).collect()
}
