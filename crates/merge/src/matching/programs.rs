//! What a compiled program adds to matching: every device runs the same instructions, and one rank
//! may drive several devices.
//!
//! Each instruction has a channel for each of its replica groups. Its calls can be counted only if
//! the devices are *in step*: all begin at the same instruction, and run each equally often.
//!
//! For example, a program runs the instructions a and b in turn. One device recorded a, b and the
//! other b, a. Each ran both once, but the second began in mid-step, so its a is a later one.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use swimlane_model::{Capture, Members, Runner};

use super::channel::{Channel, MemberCalls};
use super::unlinked::{Cause, Unlinked};

/// An instruction's name, and what tells it from others of that name.
type Instruction<'a> = (&'a str, u64);

/// Splits off the channels of the instructions that cannot be linked, and returns them. Drops those
/// whose devices all belong to one rank, which is no communication between ranks, and marks those
/// that cannot be counted.
pub(super) fn screen<'a>(
    channels: &mut Vec<Channel<'a>>,
    ranks: &'a [Capture],
    unlinked: &mut Unlinked,
) -> Vec<Channel<'a>> {
    let mut programs = BTreeMap::<_, BTreeMap<Instruction<'_>, Vec<Channel<'_>>>>::new();
    for channel in std::mem::take(channels) {
        let first = channel.calls().next();
        match (&channel.group.runner, first) {
            (Runner::Program { name, variant }, Some((at, call))) => {
                let instruction = (&ranks[at].strings[call.name], *variant);
                let program = programs.entry(name.clone()).or_default();
                program.entry(instruction).or_default().push(channel);
            }
            _ => channels.push(channel),
        }
    }
    let mut unlinkable = Vec::new();
    for program in programs.into_values() {
        let in_step = is_in_step(&program);
        for groups in program.into_values() {
            // One device of unknown place could belong to any of the instruction's groups.
            if let Some(cause) = groups.iter().find_map(obstacle) {
                unlinked.add_all(cause, (&groups[0], ranks), groups[0].calls());
                unlinkable.extend(groups);
                continue;
            }
            let began_apart = !in_step || !counts_agree(&groups);
            for channel in groups {
                let lacks_devices = size(&channel) > Some(channel.members.len() as u64);
                if !channel.members.iter().map(|member| member.capture).all_equal() {
                    let calls = channel.calls().filter(|_| lacks_devices);
                    unlinked.add_all(Cause::DevicesNotCaptured, (&channel, ranks), calls);
                    channels.push(Channel { began_apart, ..channel });
                } else if lacks_devices {
                    unlinkable.push(channel);
                }
            }
        }
    }
    unlinkable
}

fn size(channel: &Channel<'_>) -> Option<u64> {
    if let Members::Devices(size) = channel.group.members { size } else { None }
}

/// Why the members of `channel` are not known to be one group.
fn obstacle(channel: &Channel<'_>) -> Option<Cause> {
    let is_crowded = size(channel).is_some_and(|size| size < channel.members.len() as u64)
        || !channel.members.iter().filter_map(|it| it.position).all_unique();
    let stated = channel.calls().find_map(|(_, call)| call.unlinkable).map(Cause::Stated);
    stated.or(is_crowded.then_some(Cause::UnknownDeviceGroups))
}

fn members<'c, 'a>(groups: &'c [Channel<'a>]) -> impl Iterator<Item = &'c MemberCalls<'a>> {
    groups.iter().flat_map(|channel| &channel.members)
}

fn is_in_step(program: &BTreeMap<Instruction<'_>, Vec<Channel<'_>>>) -> bool {
    let mut openings = BTreeMap::new();
    for (instruction, groups) in program {
        // If the recording cuts one instruction short, equal counts of another are chance.
        if !members(groups).map(|member| member.calls.len()).all_equal() {
            return false;
        }
        for member in members(groups) {
            let first = (member.calls[0].sends, instruction);
            let opening = openings.entry((member.capture, member.device)).or_insert(first);
            *opening = first.min(*opening);
        }
    }
    openings.values().map(|(_, instruction)| instruction).all_equal()
}

/// A run's number that two devices first have at different turns speaks against counting.
fn counts_agree(groups: &[Channel<'_>]) -> bool {
    let mut first_turns = BTreeMap::new();
    members(groups).all(|member| {
        let mut seen = BTreeSet::new();
        let numbers = member.calls.iter().map(|call| call.turn.number()).enumerate();
        numbers
            .filter(|&(_, number)| number.is_some() && seen.insert(number))
            .all(|(turn, number)| *first_turns.entry(number).or_insert(turn) == turn)
    })
}
