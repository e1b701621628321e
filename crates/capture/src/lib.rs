//! Internal to `swimlane-merge`: finding and reading inputs.
//!
//! [`discover`] turns paths into [`Run`]s, whose [`Source`]s say cheaply what each capture is.
//! [`Run::read`] then turns one dispatch's sources into [`Capture`]s. Every quirk of a format ends
//! in that format's folder: a new one is a folder and a line in [`FORMATS`].

mod collective_kernels;
mod discover;
mod error;
mod file;
mod kineto;
mod options;
mod order;
mod run;
mod simpler;
mod xplane;

pub use discover::{Inventory, Unused, discover};
pub use error::ReadError;
pub use file::{read_text, text_head};
pub use options::{FlowDetail, Form, Pin, ReadOptions};
pub use order::natural_order;
pub use run::Run;
pub use swimlane_model::{
    Coverage, CrossCaptureFlow, DispatchCaptures, RankCensus, SliceRef, Source, Submission,
};

const FORMATS: &[discover::Find] = &[simpler::find, kineto::find, xplane::find];
