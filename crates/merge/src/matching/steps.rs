//! The steps of the program that every rank recorded, within which calls can be counted.

use std::ops::RangeInclusive;

use swimlane_model::{Capture, CommCall};

use super::channel::all_equal;

/// The steps that all ranks recorded, if they did not record the same ones.
pub(super) fn shared_steps(ranks: &[Capture]) -> Option<RangeInclusive<u64>> {
    let steps: Vec<_> = ranks.iter().map(step_numbers).collect::<Option<_>>()?;
    let differing = (!all_equal(steps.iter())).then_some(steps)?;
    differing.into_iter().reduce(|a, b| *a.start().max(b.start())..=*a.end().min(b.end()))
}

/// From the first step that `rank` recorded to its last.
pub(super) fn step_numbers(rank: &Capture) -> Option<RangeInclusive<u64>> {
    Some(*rank.steps.first_key_value()?.0..=*rank.steps.last_key_value()?.0)
}

/// Whether `rank` made `call` in one of the steps `numbers`.
pub(super) fn made_in(rank: &Capture, call: &CommCall, numbers: &RangeInclusive<u64>) -> bool {
    let ends = rank.steps.get(numbers.start()).zip(rank.steps.get(numbers.end()));
    let issued = call.issued.or_else(|| Some(rank.tasks[call.sends?].span?.start));
    ends.zip(issued).is_some_and(|((first, last), at)| (first.start..last.end).contains(&at))
}
