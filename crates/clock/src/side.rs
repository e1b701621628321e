//! The two directions in which a time can be limited.
//!
//! One search serves both, since "no earlier than 7" is "no later than -7" when time is mirrored. A
//! limit in that form is called *signed*, and a smaller one is always tighter.

use crate::fixed::{Drift, FixedNs};

/// Which limit on a time is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Latest,
    Earliest,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Latest, Self::Earliest];

    /// Mirrors time for [`Side::Earliest`], so that on either side less is tighter.
    #[inline]
    pub(crate) fn signed(self, value: FixedNs) -> FixedNs {
        match self {
            Self::Latest => value,
            Self::Earliest => -value,
        }
    }

    /// How much a signed limit grows from the time `from` to the time `to` of one clock: the
    /// distance between them, and the drift over it.
    #[inline]
    pub(crate) fn step(self, drift: Drift, from: FixedNs, to: FixedNs) -> FixedNs {
        self.signed(to - from) + drift.over(to - from)
    }
}
