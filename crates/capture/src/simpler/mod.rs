//! The Ascend runtime `simpler` and its front end `pypto`.
//!
//! `layout` finds the captures. To read a dispatch, each is first made a `draft`: its `content`
//! without the `stale` rows. Then `reader` finds each one's invocation in the host `log` by
//! `pairing`, turns that and the anchors into `clock` evidence, and adds the `host` spans.
//! `headcount` tells whether more ranks ran than were captured.

mod borrow;
mod clock;
mod collection;
mod content;
mod draft;
mod headcount;
mod host;
mod layout;
mod log;
mod pairing;
mod reader;
mod sidecar;
mod stale;
#[cfg(test)]
mod tests;

pub(crate) use layout::{probe, runs};
