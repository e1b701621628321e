//! Whether the same rank is late in dispatch after dispatch.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::programs::by_program;
use crate::{Answer, Dispatch, Pattern, RankId};

/// What several merged dispatches show together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Across {
    /// The program that they ran, in an entry of `programs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// How many were merged.
    pub merged: u64,
    /// How many of them have links, and so can have a late rank.
    pub linked: u64,
    /// In how many of them some ranks held the others up.
    pub slowed: u64,
    /// How many of those with links are undecided.
    pub undecided: u64,
    /// How the late ranks are spread over the dispatches, which are the steps of their program.
    pub pattern: Option<Pattern>,
    /// The rank that is the late one in all of those, if there are at least two.
    pub always_late: Option<RankId>,
    /// Every rank that was ever the late one, the costliest first.
    pub late_ranks: Vec<Offender>,
    /// The same for each program on its own, if they ran several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<Self>,
}

/// A rank that was the late one in some dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offender {
    /// Which rank.
    #[serde(flatten)]
    pub id: RankId,
    /// In how many dispatches.
    pub times_late: u64,
    /// In how many of those its cost was not minor.
    pub times_straggler: u64,
    /// What it cost in them.
    pub cost_ns: i64,
}

impl Across {
    pub(crate) fn of(dispatches: &[Dispatch]) -> Option<Self> {
        let merged: Vec<_> = dispatches.iter().filter(|it| it.is_merged()).collect();
        let mut across = Self::count(&merged);
        let programs = by_program(&merged);
        if programs.len() > 1 {
            let one = |of_one: &Vec<&Dispatch>| Self {
                program: of_one[0].program.clone(),
                ..Self::count(of_one)
            };
            across.programs = programs.iter().map(one).collect();
        }
        (across.merged >= 2).then_some(across)
    }

    fn count(merged: &[&Dispatch]) -> Self {
        let mut across = Self::default();
        let mut offenders = BTreeMap::new();
        for dispatch in merged {
            across.merged += 1;
            let is_linked = !dispatch.links.is_empty();
            across.linked += u64::from(is_linked);
            across.slowed += u64::from(dispatch.has_straggler());
            across.undecided += u64::from(is_linked && dispatch.answer == Some(Answer::Undecided));
            if let (Some(id), Some(verdict)) = (dispatch.late(), &dispatch.verdict) {
                let offender =
                    offenders.entry(id).or_insert(Offender { id, ..Offender::default() });
                offender.times_late += 1;
                offender.times_straggler += u64::from(!verdict.minor);
                offender.cost_ns = offender.cost_ns.saturating_add(verdict.cost_ns);
            }
        }
        across.late_ranks = offenders.into_values().collect();
        across.late_ranks.sort_by_key(|offender| Reverse(offender.cost_ns));
        let always = across.late_ranks.first().filter(|worst| worst.times_late == across.linked);
        across.always_late = always.filter(|_| across.linked >= 2).map(|worst| worst.id);
        let most_often = across.late_ranks.iter().map(|it| it.times_straggler).max().unwrap_or(0);
        across.pattern = match across.slowed {
            0 => None,
            slowed if slowed * 2 <= across.linked => Some(Pattern::Occasional),
            slowed if most_often * 2 <= slowed => Some(Pattern::Moving),
            _ => Some(Pattern::Steady),
        };
        across
    }
}
