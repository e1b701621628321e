//! Simulated multi-rank jobs whose true times are known. Internal to swimlane-merge.
//!
//! A job is a plain description. Writing it leaves the files that the real producer would leave,
//! and returns what those files cannot say: the true time of every counter reading, and who waited
//! for whom. The same job gives the same bytes on every platform. Nothing here is shared with the
//! readers, so a mistake in one cannot hide a mistake in the other.
//!
//! ```
//! use swimlane_sim::{Job, Straggler};
//!
//! let dir = tempfile::tempdir()?;
//! let straggler = Straggler::delayed(2, "down_proj", 200_000);
//! let truth = Job { straggler: Some(straggler), ..Job::default() }.write(dir.path())?;
//!
//! let link = &truth.dispatches[0].links[1];
//! assert_eq!((link.name.as_str(), link.last_rank()), ("mlp_allreduce_wait", Some(2)));
//! # Ok::<(), std::io::Error>(())
//! ```

mod check;
mod clock;
mod dice;
mod kineto;
mod link;
mod simpler;
mod straggler;
mod text;
mod truth;

pub use clock::Clock;
pub use kineto::{Fault, FaultTruth, Slowdown, TorchJob, TrainingJob, TrainingTruth};
pub use simpler::{Comm, Evidence, Job, Model, Regression, Schema, Submission};
pub use straggler::{Cause, Straggler};
pub use truth::{
    DispatchTruth, Link, LinkKind, Member, RankTruth, TorchRankTruth, TorchTruth, Truth,
};

/// A count as a factor in time arithmetic.
fn int(count: usize) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}
