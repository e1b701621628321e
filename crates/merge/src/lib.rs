//! Internal to `swimlane-merge`: grouping, placing and analysing captures.
//!
//! [`dispatches`] groups a job's captures by identity alone. [`merge`] then matches one dispatch's
//! communication into links, solves its clocks, and gives a [`Timeline`] or a [`Refusal`].

mod align;
mod analysis;
mod assemble;
mod combine;
mod dispatch;
mod matching;
mod refusal;
mod timeline;
mod waiting;
pub mod wording;

pub use analysis::*;
pub use assemble::{Options, merge, strict};
pub use combine::combinable;
pub use dispatch::{Dispatch, RankSet, Selector, dispatches};
pub use matching::{Align, Rule, Rules, Unjudged};
pub use refusal::{Refusal, RefusalCode, Refused};
pub use timeline::{
    AlignedCapture, Basis, Lead, Link, Member, SuspectedWait, TimeBase, Timeline, Uncertainty,
};
