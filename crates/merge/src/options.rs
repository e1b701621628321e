//! The user's choices for a merge.

use std::collections::BTreeSet;

use swimlane_model::Code;

use crate::matching::Rules;

/// How to merge.
#[derive(Clone, Debug)]
pub struct Options {
    /// How far each clock's rate may be from nominal.
    pub max_drift_ppm: u32,
    /// Which tasks communicate, and what may place a rank.
    pub rules: Rules,
    /// If set, an assumption or warning is refused unless its code is in here.
    pub strict: Option<BTreeSet<Code>>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_drift_ppm: 100, rules: Rules::default(), strict: None }
    }
}
