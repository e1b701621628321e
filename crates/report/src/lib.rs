//! Internal to `swimlane-merge`: verdicts, tables, comparison and the gate.
//!
//! A timeline is boiled down to a [`Dispatch`], which is plain data and is the JSON. Text and
//! Markdown are rendered from that data alone, so a saved report says all that a fresh one does.

mod across;
mod build;
mod compare;
mod data;
mod document;
mod escape;
mod printable;
mod programs;
mod render;
mod words;

pub use across::{Across, Offender};
pub use compare::{Diff, Gate, Judgement, Metrics};
pub use data::*;
pub use document::Table;
pub use escape::{plain, plain_json};
pub use printable::Printable;
pub use render::Length;
