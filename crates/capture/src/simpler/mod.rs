//! The Ascend runtime `simpler` and its front end `pypto`.
//!
//! `layout` finds the captures. To read a dispatch, `reader` takes each capture's records from
//! `content`, drops the `stale` ones, finds its invocation in the host `log` by `pairing`, turns
//! that and the anchors into `clock` evidence, and adds the `host` spans.

mod clock;
mod collection;
mod content;
mod host;
mod layout;
mod log;
mod pairing;
mod reader;
mod sidecar;
mod stale;
#[cfg(test)]
mod tests;

pub(crate) use layout::find;
