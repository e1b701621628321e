//! The Ascend runtime `simpler` and its front end `pypto`.
//!
//! `layout` finds the captures. Then `reader` reads a dispatch in these steps:
//!
//! 1. Each capture's `content` is read alone, without its `stale` rows. It is then `unpaired`.
//! 2. A rank that lacks its graph or its kernels' names may `borrow` another's.
//! 3. `pairing` finds each capture's invocation in the host `log`.
//! 4. That and the anchors become `clock` evidence, and the log's spans become the `host` view.
//! 5. The `census` tells whether more ranks ran than were captured.

mod borrow;
mod census;
mod clock;
mod collection;
mod content;
mod host;
mod layout;
mod log;
mod member;
mod pairing;
mod reader;
mod sidecar;
mod stale;
#[cfg(test)]
mod tests;
mod unpaired;

pub(crate) use census::join as join_censuses;
pub(crate) use layout::{locate, probe, runs};
