//! Digests: small files that hold what a report needs of a capture, and nothing that is only drawn.
//!
//! [`make`] writes them, and [`find`] reads a folder of them as a run. A `file` frames the messages
//! of `stored`, which are the format. `set` tells whether the digests of a folder belong together.

mod file;
mod find;
mod make;
mod set;
mod stored;

pub(crate) use find::{leave_out_beside_traces, probe, runs};
pub use make::{Digest, Digests, Shard};
