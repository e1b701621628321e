//! Puts the per-rank traces of a multi-card accelerator job on one clock, and says which rank held
//! the others up.
//!
//! [`merge`] does what the `swimlane-merge` command does, and [`run`] is that command itself. The
//! `swimlane-*` crates behind them are internal and change without notice.
//!
//! ```
//! let scratch = tempfile::tempdir()?;
//! let mut options = swimlane_merge::Options::default();
//! options.dispatch = Some("d3".into());
//! options.output = Some(scratch.path().join("d3.pftrace"));
//!
//! let merged = swimlane_merge::merge("fixtures/dfx_outputs", &options)?;
//! assert_eq!(merged.dispatches[0].status, swimlane_merge::Status::Merged);
//! assert_eq!(merged.dispatches[0].late_rank, Some(2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod cli;
mod convert;
mod failure;
mod filter;
mod newest;
mod output;
mod plan;
mod rows_only;
mod saved;

pub use api::{Dispatch, Error, Merged, Options, Status, merge};
pub use cli::run;
