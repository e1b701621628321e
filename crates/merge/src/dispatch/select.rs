//! The user's choice of a dispatch and of ranks.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use itertools::Itertools;

use super::Dispatch;
use crate::wording::{self, explain};
use crate::{Refusal, RefusalCode};

/// One dispatch, as the user names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    /// The dispatch that has a capture in a `dN` folder.
    Index(u32),
    /// The dispatch with this run id and task slot.
    Id(u64, u64),
    /// The dispatch of this name, as `list` prints it.
    Name(String),
}

impl Selector {
    /// The dispatch that this stands for, if there is one.
    pub fn pick(&self, mut dispatches: Vec<Dispatch>) -> Option<Dispatch> {
        dispatches.retain(|dispatch| match self {
            Self::Index(index) => dispatch.indexes.contains(index),
            Self::Id(run, slot) => dispatch.ids.contains(&(*run, *slot)),
            Self::Name(name) => dispatch.name == *name,
        });
        if dispatches.len() < 2 {
            return dispatches.pop();
        }
        let case = |dispatch: &Dispatch| {
            let ranks = wording::ranks(&dispatch.ranks);
            match dispatch.ids.first().filter(|_| matches!(self, Self::Index(_))) {
                Some((run, slot)) => format!("--dispatch-id {run}:{slot}  ({ranks})"),
                None => format!("--dispatch {}  ({ranks})", dispatch.name),
            }
        };
        let message = explain(
            &format!("{self} stands for {} different dispatches", dispatches.len()),
            dispatches.iter().map(case),
            "Choose one of these, or give no selector to merge each",
        );
        let ranks = dispatches.iter().flat_map(|dispatch| dispatch.ranks.iter().copied());
        let refusal = Refusal::new(RefusalCode::AmbiguousDispatch, ranks, message);
        Some(Dispatch {
            name: self.to_string(),
            ranks: refusal.ranks.clone(),
            refusal: Some(refusal),
            ..Dispatch::default()
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "d{index}"),
            Self::Id(run, slot) => write!(f, "{run}:{slot}"),
            Self::Name(name) => f.write_str(name),
        }
    }
}

/// Rank numbers, written as `0,2-5`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RankSet(Vec<RangeInclusive<u32>>);

impl RankSet {
    /// Whether `number` is one of them.
    pub fn contains(&self, number: u32) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    /// Its numbers in the order given.
    pub fn numbers(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().cloned().flatten()
    }
}

impl FromIterator<u32> for RankSet {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        let mut numbers: Vec<_> = numbers.into_iter().collect();
        numbers.sort_unstable();
        let runs = numbers.chunk_by(|a, b| b - a <= 1);
        Self(runs.map(|run| run[0]..=run[run.len() - 1]).collect())
    }
}

impl FromStr for RankSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
            Some(range).filter(|range| !range.is_empty())
        };
        let ranges = text.split(',').map(range).collect::<Option<_>>();
        ranges.map(Self).ok_or_else(|| "expected rank numbers and ranges, such as 0,2-5".to_owned())
    }
}

impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = |range: &RangeInclusive<u32>| match (range.start(), range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        f.write_str(&self.0.iter().map(written).join(","))
    }
}
