//! The simulator's promises, checked on the files that it writes.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, missing_docs)]

mod files;
mod fixture;
mod kineto;
mod options;
mod physics;
mod training;
