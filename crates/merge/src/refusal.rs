//! Why a dispatch is not merged.

use itertools::Itertools;
use swimlane_model::Rank;

use crate::Timeline;
use crate::timeline::Advice;

/// A dispatch that cannot be merged truthfully.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The kind of cause.
    pub code: RefusalCode,
    /// The ranks at fault, in order.
    pub ranks: Vec<Rank>,
    /// The ranks, the files, the cause and the remedy. It may have several lines.
    pub message: String,
}

impl Refusal {
    pub(crate) fn new(
        code: RefusalCode,
        ranks: impl IntoIterator<Item = Rank>,
        message: String,
    ) -> Self {
        Self { code, ranks: ranks.into_iter().sorted_unstable().dedup().collect(), message }
    }

    /// Whether it is for want of a shared clock, which links might make up for.
    pub(crate) fn is_unplaced(&self) -> bool {
        matches!(self.code, RefusalCode::UncalibratedRank | RefusalCode::MixedHosts)
    }
}

/// The kinds of [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum RefusalCode {
    /// Nothing bounds a rank's clock against the others'.
    UncalibratedRank,
    /// The ranks ran on different hosts.
    MixedHosts,
    /// A member of the dispatch has no records.
    MissingRank,
    /// A name or an identity stands for several dispatches.
    AmbiguousDispatch,
    /// The ranks ran different programs.
    DifferentPrograms,
    /// The evidence cannot all be true.
    ContradictoryEvidence,
    /// `--strict` met an assumption or a warning.
    Strict,
}

impl RefusalCode {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A refusal, with what needs no alignment.
#[derive(Debug)]
pub struct Refused {
    /// Why the ranks were not merged.
    pub refusal: Refusal,
    /// Each rank that could be read, as a timeline of its own.
    pub alone: Vec<Timeline>,
    /// The flags with which they do merge, if some were found.
    pub advice: Option<Box<Advice>>,
}
