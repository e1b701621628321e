//! Pairing calls by their numbers or their order, with no notice of their times.

use std::ops::RangeInclusive;

use super::weigh::Support;
use super::{Method, Pairing};
use crate::kineto::links::call::RankCalls;
use crate::kineto::links::channel::{Channel, Numbering};
use crate::kineto::links::sides::{Side, all_equal, with_shared_numbers};

/// The steps that all ranks recorded, if they did not record the same ones.
pub(in crate::kineto::links) fn shared_steps(ranks: &[RankCalls]) -> Option<RangeInclusive<u64>> {
    let steps: Vec<_> = ranks.iter().map(RankCalls::step_numbers).collect::<Option<_>>()?;
    let differing = (!all_equal(steps.iter())).then_some(steps)?;
    differing.into_iter().reduce(|a, b| *a.start().max(b.start())..=*a.end().min(b.end()))
}

pub(super) struct Counter<'r> {
    ranks: &'r [RankCalls],
    /// Whether every rank has step numbers.
    pub(super) has_steps: bool,
    shared_steps: Option<RangeInclusive<u64>>,
}

impl<'r> Counter<'r> {
    pub(super) fn new(ranks: &'r [RankCalls]) -> Self {
        let has_steps = ranks.iter().all(|rank| !rank.steps.is_empty());
        Self { ranks, has_steps, shared_steps: shared_steps(ranks) }
    }

    pub(super) fn count<'a>(&self, channel: &Channel<'a>) -> Pairing<'a> {
        let by_order = || self.in_steps(&channel.sides, self.shared_steps.as_ref());
        let (method, cut) = match channel.numbering {
            Numbering::OfGroup => (Method::Number, channel.sides.clone()),
            Numbering::OfRecording if channel.sides.len() == 1 => {
                (Method::Number, channel.sides.clone())
            }
            // They count as order does, but also count past a record that was dropped.
            Numbering::OfRecording if self.shared_steps.is_none() => {
                (Method::Order, by_own_numbers(&channel.sides).unwrap_or_else(by_order))
            }
            Numbering::OfRecording | Numbering::None => (Method::Order, by_order()),
        };
        Pairing { method, cut, support: Support::Presumed }
    }

    /// Whether `cut` pairs equal numbers, which the same steps on all ranks make a recorded fact.
    pub(super) fn has_recorded_numbers(&self, channel: &Channel<'_>, cut: &[Side<'_>]) -> bool {
        let numbers = |side: &Side<'_>| Vec::from_iter(side.calls.iter().map(|call| call.number));
        channel.numbering == Numbering::OfRecording
            && self.has_steps
            && self.shared_steps.is_none()
            && all_equal(cut.iter().map(numbers))
    }

    /// Whether a channel's recorded numbers show that counting its calls would have gone wrong.
    pub(super) fn starts_at_different_numbers(&self, channel: &Channel<'_>) -> bool {
        let own_steps = || self.ranks.first()?.step_numbers().filter(|_| self.has_steps);
        let steps = self.shared_steps.clone().or_else(own_steps);
        let counted = self.in_steps(&channel.sides, steps.as_ref());
        !all_equal(counted.iter().filter_map(|side| side.calls.first()).map(|call| call.number))
    }

    fn in_steps<'a>(
        &self,
        sides: &[Side<'a>],
        steps: Option<&RangeInclusive<u64>>,
    ) -> Vec<Side<'a>> {
        let mut sides = sides.to_vec();
        if let Some(steps) = steps {
            for side in &mut sides {
                let rank = &self.ranks[side.at];
                side.calls.retain(|call| !steps.is_empty() && rank.made_in(call, steps));
            }
            sides.retain(|side| !side.calls.is_empty());
        }
        sides
    }
}

/// The calls whose numbers all sides have, if most are such. Otherwise the numbers also count calls
/// that only some ranks make, such as sends.
fn by_own_numbers<'a>(sides: &[Side<'a>]) -> Option<Vec<Side<'a>>> {
    let fewest = |sides: &[Side<'_>]| sides.iter().map(|side| side.calls.len()).min().unwrap_or(0);
    Some(with_shared_numbers(sides)).filter(|cut| 2 * fewest(cut) > fewest(sides))
}
