//! Telling the user what the links that were kept rest on.

use std::collections::BTreeSet;

use swimlane_model::{Capture, Code, Note, grouped};

use super::family::{Assumption, Family};
use super::unlinked::instruction_title;
use crate::wording;

/// One note for each [`Assumption`] of `families`.
pub(super) fn notes(families: &[Family]) -> impl Iterator<Item = Note> {
    let relying = families.iter().flat_map(|it| it.assumptions.iter().map(move |&on| (on, it)));
    grouped(relying).into_iter().map(|(assumption, families)| note(assumption, &families))
}

fn note(assumption: Assumption, families: &[&Family]) -> Note {
    let (code, message) = match assumption {
        Assumption::NoOtherPairing => return ambiguous(families),
        Assumption::SameSteps => return same_steps(families),
        Assumption::WaitFromTimes => return from_times(families),
        Assumption::SameOrder => (
            Code::SameOrder,
            "nothing records which calls are the same, so each rank's n-th in a group is taken with \
             the others' n-th",
        ),
        Assumption::SameTime => (
            Code::SameTime,
            "the ranks did not record the same calls, so those that end together, by the wall \
             clocks or at a steady offset from them, are taken to be the same",
        ),
        Assumption::DeviceClock => (
            Code::DeviceClock,
            "links bound the device timelines; each rank's CPU threads move with its device, as \
             the profiler aligned the two",
        ),
        Assumption::OneGroup => (
            Code::OneProcessGroup,
            "the traces name no process groups, so each collective is taken to be among all ranks",
        ),
        Assumption::GroupFromTimes => (
            Code::GroupFromTimes,
            "gloo does not record a call's process group, so each thread is taken to serve the \
             group that its calls and their times suit best",
        ),
        Assumption::DenseAllToAll => (
            Code::DenseAllToAll,
            "the shares of an all-to-all are not recorded, so every rank is taken to send to all",
        ),
        Assumption::NotEmpty => (
            Code::NonemptyCollectives,
            "sizes are not recorded (use record_shapes=True), so no collective is taken to be empty",
        ),
    };
    Note::assumption(code, message)
}

fn same_steps(families: &[&Family]) -> Note {
    let links = families.iter().filter_map(|family| family.links.first());
    let titles = links.filter_map(|link| instruction_title(link.group.as_ref()?, &link.name));
    let list = wording::list(BTreeSet::from_iter(titles), ", ");
    let message =
        format!("every process profiled the same steps, so {list} can be matched by order");
    Note::assumption(Code::SameSteps, message)
}

fn from_times(families: &[&Family]) -> Note {
    let names = BTreeSet::from_iter(families.iter().map(|family| format!("{:.80}", family.title)));
    let message = format!(
        "each rank is taken to wait for all its peers at {}, since ranks that came there apart \
         left together; nothing records that",
        wording::list(names, ", ")
    );
    Note::assumption(Code::WaitFromTimes, message)
}

fn ambiguous(families: &[&Family]) -> Note {
    let first = families.iter().map(|family| family.title.as_str()).min().unwrap_or_default();
    let more = if families.len() > 1 { ", among others" } else { "" };
    let message = format!(
        "{first}{more}: the times do not settle whether a clock is off or the ranks began \
         profiling at different calls, so this trace may be off by whole calls, whatever its bound \
         says. Capture the same steps on every rank, and call the profiler's step() after each"
    );
    Note::warning(Code::AmbiguousOrder, message)
}

/// What the user must know about the families that were kept.
pub(crate) fn notes_on(families: &[Family], ranks: &[Capture]) -> Vec<Note> {
    let mut notes = Vec::new();
    let links = families.iter().filter(|it| it.assumes_all_peers).flat_map(|it| &it.links);
    let names = BTreeSet::from_iter(links.map(|link| &link.name));
    if !names.is_empty() {
        let message = format!(
            "at {}, each rank is taken to wait for all the others; nothing records that, and a \
             ring looks the same",
            wording::list(names, ", ")
        );
        notes.push(Note::assumption(Code::AllPeers, message));
    }
    let mut partial = BTreeSet::new();
    for family in families {
        for member in family.links.iter().flat_map(|link| &link.members) {
            let capture = &ranks[member.capture];
            let relied_on =
                member.sends.into_iter().chain(member.waits.filter(|_| !family.may_defer));
            let tasks =
                relied_on.map(|task| &capture.tasks[task]).filter(|task| task.lacks_executions);
            partial.extend(tasks.map(|task| &capture.strings[task.name]));
        }
    }
    if !partial.is_empty() {
        let message = format!(
            "some rows of {} are missing; if the first one is among them, `with_links` is too tight",
            wording::list(partial, ", ")
        );
        notes.push(Note::warning(Code::PartialSender, message));
    }
    notes
}
