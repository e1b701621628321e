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
mod options;
mod refusal;
mod sample;
#[cfg(test)]
mod tests;
mod timeline;
mod waiting;
pub mod wording;

pub use assemble::{merge, strict};
pub use combine::combinable;
pub use dispatch::{Dispatch, RankSet, Selector, dispatches};
pub use matching::{Align, Rule, Rules, Unjudged};
pub use options::Options;
pub use refusal::{Refusal, RefusalCode, Refused};
pub use sample::Replayed;
pub use swimlane_analysis::{
    Activity, Analysis, Answer, Cause, Doubt, Finding, GapKind, Grade, GroupTraffic, Lead, Loss,
    Outcome, PathStep, Pattern, RankTime, Verdict,
};
pub use swimlane_model::{Basis, Link, Member};
pub use timeline::{Advice, AlignedCapture, SuspectedWait, TimeBase, Timeline, Uncertainty};
