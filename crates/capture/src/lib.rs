//! Internal to `swimlane-merge`: finding and reading inputs.
//!
//! [`discover`] turns paths into [`Job`]s, whose [`Source`]s say cheaply what each capture is.
//! [`Job::read`] then turns one dispatch's sources into [`Capture`]s. Every quirk of a format ends
//! in that format's folder: a new one is a folder and a line in [`FORMATS`].

mod collective;
mod discover;
mod error;
mod file;
mod job;
mod kineto;
mod options;
mod order;
mod simpler;
mod xplane;

pub use discover::{Inventory, Unused, discover};
pub use error::ReadError;
pub use file::{read_text, text_head};
pub use job::{
    Coverage, CrossCaptureFlow, DispatchCaptures, Job, RankCensus, SliceRef, Source, Submission,
};
pub use options::{FlowDetail, Form, Pin, ReadOptions};
pub use order::natural_order;

const FORMATS: &[discover::Find] = &[simpler::find, kineto::find, xplane::find];
