//! Recognises each rank's communication calls, and works out which belong together.

mod args;
mod call;
mod channel;
mod gloo;
mod gloo_groups;
mod hccl;
mod matcher;
mod nccl;
mod pairing;
mod routes;
mod sides;

use std::collections::BTreeSet;

pub(super) use args::CallArgs;
pub(super) use call::RankCalls;
pub(super) use hccl::hccl_name;
use matcher::{Matcher, Premise};
use swimlane_model::{Capture, Code, Note};

use super::convert::Analysed;
use super::trace::{Class, Layer, RecordId, Trace};
use crate::DispatchCaptures;
use crate::collective::{add_unlinked_waits, is_collective_kernel};

const NO_PEER: &str = "their other end is not recorded (use record_shapes=True)";

/// Whether `record` is the interval in which a rank communicates.
pub(super) fn is_communication(trace: &Trace, record: RecordId) -> bool {
    let name = trace.name(record);
    match (trace.records[record].class, trace.row(record).layer) {
        (Class::DeviceWork, _) => is_collective_kernel(name),
        (_, Layer::Host | Layer::Transfers) => {
            name.starts_with("gloo:") || (name == "c10d::send" && trace.has_gloo_transfers)
        }
        _ => hccl_name(trace, record).is_some(),
    }
}

/// What one rank's trace says by itself.
pub(super) fn calls(of: &Analysed<'_>, rank: u32) -> RankCalls {
    let on_host = of.trace.records.ids().filter(|&id| of.trace.row(id).layer == Layer::Host);
    let steps = on_host.filter_map(|id| {
        let number = of.trace.name(id).strip_prefix("ProfilerStep#")?.parse().ok()?;
        Some((number, of.trace.records[id].span))
    });
    let mut calls = RankCalls { rank, steps: steps.collect(), ..RankCalls::default() };
    nccl::add_calls(of, &mut calls);
    hccl::add_calls(of, &mut calls);
    gloo::add_calls(of, &mut calls);
    calls
}

/// Gives each capture its exchanges, and adds what the user should know about them.
pub(super) fn link(mut ranks: Vec<RankCalls>, loaded: &mut DispatchCaptures) {
    gloo_groups::assign(&mut ranks);
    let (transfers, loose) = channel::of_transfers(&ranks);
    let mut channels = channel::of_collectives(&ranks);
    channels.extend(transfers);
    let pairings = pairing::pair(&channels, &ranks, &loaded.captures);
    let mut matcher = Matcher::new(&ranks, &mut loaded.captures);
    matcher.give_up("their other end was not captured, or is in doubt", loose);
    for (channel, pairing) in channels.iter().zip(&pairings) {
        matcher.add_channel(channel, pairing);
    }
    let Matcher { premises, unmatched, .. } = matcher;
    for (rank, capture) in ranks.iter().zip(&mut loaded.captures) {
        add_unlinked_waits(capture, &rank.waits);
    }
    // A lone rank has nobody to be linked with.
    if ranks.len() < 2 {
        return;
    }
    for (premise, channels) in premises {
        let note = note_on(premise, &channels);
        loaded.premises.insert(note.code, channels);
        loaded.notes.push(note);
    }
    loaded.notes.extend(unmatched.iter().map(|(why, count)| {
        Note::warning(
            Code::UnlinkedCalls,
            format!("{count} communication calls are not linked: {why}"),
        )
    }));
    if pairing::shared_steps(&ranks).is_some() {
        let message = "the ranks did not all record the same ProfilerStep numbers";
        loaded.notes.push(Note::warning(Code::DifferentSteps, message));
    }
    loaded.notes.extend(apart(&loaded.captures));
}

/// Two runs of one program fit each other as well as two ranks of one run do.
fn apart(captures: &[Capture]) -> Option<Note> {
    let extents = || captures.iter().filter_map(|it| Some((it.clock.extent?, it.rank?)));
    let (first, early) = extents().min_by_key(|(span, _)| span.end)?;
    let (last, late) = extents().max_by_key(|(span, _)| span.start)?;
    let gap_ms = Some(last.start - first.end).filter(|&gap| gap > 0)? / 1_000_000;
    let message = format!(
        "by their wall clocks, {early}'s trace ended {gap_ms} ms before {late}'s began; either a \
         clock is that far off, or they are of different runs and must not be merged"
    );
    Some(Note::warning(Code::TracesApart, message))
}

fn note_on(premise: Premise, channels: &BTreeSet<String>) -> Note {
    let (code, message) = match premise {
        Premise::NoOtherPairing => return ambiguous(channels),
        Premise::SameOrder => (
            Code::SameOrder,
            "nothing records which calls are the same, so each rank's n-th in a group is taken with \
             the others' n-th",
        ),
        Premise::SameTime => (
            Code::SameTime,
            "the ranks did not record the same calls, so those that end together, by the wall \
             clocks or at a steady offset from them, are taken to be the same",
        ),
        Premise::DeviceClock => (
            Code::DeviceClock,
            "links bound the device timelines; each rank's CPU threads move with its device, as \
             the profiler aligned the two",
        ),
        Premise::OneGroup => (
            Code::OneProcessGroup,
            "the traces name no process groups, so each collective is taken to be among all ranks",
        ),
        Premise::DenseAllToAll => (
            Code::DenseAllToAll,
            "the shares of an all-to-all are not recorded, so every rank is taken to send to all",
        ),
        Premise::NotEmpty => (
            Code::NonemptyCollectives,
            "sizes are not recorded (use record_shapes=True), so no collective is taken to be empty",
        ),
    };
    Note::assumption(code, message)
}

fn ambiguous(channels: &BTreeSet<String>) -> Note {
    let first = channels.first().map_or("", String::as_str);
    let more = if channels.len() > 1 { ", among others" } else { "" };
    let message = format!(
        "{first}{more}: the times do not settle whether a clock is off or the ranks began \
         profiling at different calls, so this trace may be off by whole calls, whatever its bound \
         says. Capture the same steps on every rank, and call the profiler's step() after each"
    );
    Note::warning(Code::AmbiguousOrder, message)
}
