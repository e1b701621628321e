//! Internal to `swimlane-merge`: finding and reading inputs.
//!
//! [`discover`] turns paths into [`Run`]s, whose sources say cheaply what each capture is.
//! [`Run::read`] then parses the sources of one dispatch. Every quirk of a format ends in that
//! format's folder: a new one is a folder that implements `Format`, and a line in `inventory.rs`.

mod ascend_db;
mod call_names;
mod collective_kernels;
mod compression;
mod device_check;
mod digest;
mod discover;
mod dispatch_notes;
mod error;
mod events;
mod flight_recorder;
mod format;
mod input;
mod inventory;
mod json;
mod kineto;
mod nsys;
mod options;
mod parallel;
mod run;
mod simpler;
mod sqlite;
mod xplane;

pub use digest::{Digest, Digests, Shard};
pub use discover::order::natural_order;
pub use error::ReadError;
pub use input::{read_text, text_head};
pub use inventory::{discover, locate};
pub use options::{FlowDetail, Form, Pin, ReadOptions};
pub use run::{Digested, Inventory, Location, Run, Unused};
pub use swimlane_model::{
    Coverage, CrossCaptureFlow, DispatchCaptures, RankCensus, SliceRef, Source, Submission,
};
