//! The solver, against simulated clocks whose true times are known and against worked cases.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, missing_docs)]
#![expect(clippy::cast_possible_truncation, reason = "simulated truth is in floating point")]

mod anchors;
mod cases;
mod contradictions;
mod corridor;
mod hostile;
mod job;
mod placement;
mod plain;
mod relay;
mod soundness;
mod tightness;
