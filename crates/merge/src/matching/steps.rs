//! The steps of the program that every rank recorded, within which calls can be counted.

use std::ops::RangeInclusive;

use itertools::Itertools;
use swimlane_clock::Ticks;
use swimlane_model::{Capture, CommCall};

/// The steps that all ranks recorded, if they did not record the same ones.
pub(super) fn shared_steps(ranks: &[Capture]) -> Option<RangeInclusive<u64>> {
    let steps: Vec<_> = ranks.iter().map(step_numbers).collect::<Option<_>>()?;
    let differing = (!steps.iter().all_equal()).then_some(steps)?;
    differing.into_iter().reduce(|a, b| *a.start().max(b.start())..=*a.end().min(b.end()))
}

/// From the first step that `rank` recorded to its last.
pub(super) fn step_numbers(rank: &Capture) -> Option<RangeInclusive<u64>> {
    Some(*rank.steps.first_key_value()?.0..=*rank.steps.last_key_value()?.0)
}

/// Whether `rank` made `call` in one of the steps `numbers`.
pub(super) fn made_in(rank: &Capture, call: &CommCall, numbers: &RangeInclusive<u64>) -> bool {
    let ends = rank.steps.get(numbers.start()).zip(rank.steps.get(numbers.end()));
    ends.zip(issued(rank, call))
        .is_some_and(|((first, last), at)| (first.start..last.end).contains(&at))
}

/// For each of a rank's `calls` in order, how many of them came before it in its step.
pub(super) fn places_in_steps<'a>(
    rank: &Capture,
    calls: impl Iterator<Item = &'a CommCall>,
) -> impl Iterator<Item = Option<usize>> {
    let mut steps = rank.steps.values().peekable();
    let mut count = 0;
    calls.map(move |call| {
        let at = issued(rank, call)?;
        while steps.next_if(|step| step.end <= at).is_some() {
            count = 0;
        }
        steps.peek().filter(|step| step.start <= at)?;
        count += 1;
        Some(count - 1)
    })
}

fn issued(rank: &Capture, call: &CommCall) -> Option<Ticks> {
    call.issued.or_else(|| Some(rank.tasks[call.sends?].span?.start))
}
