//! The product as its users run it. One binary, since each costs a link.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, missing_docs)]

mod accuracy;
mod advice;
mod command_line;
mod databases;
mod digests;
mod false_records;
mod faults;
mod findings;
mod flight_recorder;
mod folders;
mod gate;
mod jax;
mod limits;
mod links;
mod page;
mod parity;
mod perfetto;
mod placement;
mod programs;
mod refusals;
mod released;
mod sampling;
mod shares;
mod subsets;
mod support;
mod torch;
mod waits;
