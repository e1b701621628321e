//! The captures of one dispatch, once they have been read.

use std::collections::BTreeSet;

use crate::{Capture, Note, Rank, SliceId};

/// The captures of one dispatch.
#[derive(Debug, Default)]
pub struct DispatchCaptures {
    /// One capture for each member, in the members' order; then the parents', which have no rank.
    pub captures: Vec<Capture>,
    /// Recorded arrows between captures.
    pub cross_flows: Vec<CrossCaptureFlow>,
    /// Assumptions and warnings about the dispatch as a whole.
    pub notes: Vec<Note>,
    /// How many ranks ran, where more than the captures' identities bears on that.
    pub census: Option<RankCensus>,
}

impl DispatchCaptures {
    /// The captures that have a rank.
    pub fn ranks(&self) -> &[Capture] {
        &self.captures[..self.captures.partition_point(|capture| capture.rank.is_some())]
    }
}

/// The ranks that ran, or may have run, beside a dispatch's captures.
#[derive(Clone, Debug, Default)]
pub struct RankCensus {
    /// How many there are, with the captured ones.
    pub ranks: usize,
    /// Those without a capture here whose numbers are known, in order.
    pub absent: Vec<Rank>,
    /// Whether some have no folder at all, as opposed to one that the user did not name.
    pub some_lost: bool,
    /// What shows that there are more than were captured, as clauses.
    pub evidence: BTreeSet<&'static str>,
}

/// A recorded arrow from one capture to another, such as from a submit to the run that it began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CrossCaptureFlow {
    /// The cause.
    pub from: SliceRef,
    /// The effect.
    pub to: SliceRef,
}

/// A slice of one of a dispatch's captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SliceRef {
    /// An index into [`DispatchCaptures::captures`].
    pub capture: usize,
    /// The slice in that capture.
    pub slice: SliceId,
}
