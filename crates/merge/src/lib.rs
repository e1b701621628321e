//! Internal to `swimlane-merge`: grouping, matching and placing captures.
//!
//! [`dispatches`] groups a job's captures by identity alone. [`merge`] then matches one dispatch's
//! communication into links, solves its clocks, and gives a [`Timeline`] or a [`Refusal`].

mod advice;
mod align;
mod assemble;
mod combine;
mod dispatch;
mod matching;
mod refusal;
#[cfg(test)]
mod tests;
mod timeline;
mod waiting;
pub mod wording;

pub use advice::Advice;
pub use assemble::{Options, merge, strict};
pub use combine::combinable;
pub use dispatch::{Dispatch, RankSet, Selector, dispatches};
pub use matching::{Align, Rule, Rules, Unjudged};
pub use refusal::{Refusal, RefusalCode, Refused};
pub use swimlane_analysis::{
    Activity, Analysis, Answer, Cause, Doubt, Finding, GapKind, Grade, GroupTraffic, Lead, Loss,
    Outcome, PathStep, Pattern, RankTime, Verdict,
};
pub use swimlane_model::{Basis, Link, Member};
pub use timeline::{AlignedCapture, SuspectedWait, TimeBase, Timeline, Uncertainty};
