//! A rank that is made late on purpose.

use std::io;

use serde::{Deserialize, Serialize};

use crate::check::{MAX_NS, require, within};

/// A planted late rank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Straggler {
    /// The rank, counted over all hosts.
    pub rank: usize,
    /// What makes it late.
    pub cause: Cause,
    /// The dispatches in which it is late, or the steps of a PyTorch job. Empty means all.
    #[serde(default)]
    pub dispatches: Vec<usize>,
}

/// What makes a straggler late.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Every task of a kernel takes longer by a fixed time.
    Delay {
        /// The kernel's name.
        kernel: String,
        /// The time added to each task.
        ns: i64,
    },
    /// Every task of a kernel takes longer in proportion.
    Factor {
        /// The kernel's name.
        kernel: String,
        /// The new duration as a share of the usual one: 130 is 30% slower.
        percent: i64,
    },
    /// The rank starts late and then runs at the usual speed.
    LateLaunch {
        /// How late it starts.
        ns: i64,
    },
}

impl Straggler {
    /// A rank on which each task of `kernel` takes `ns` longer.
    pub fn delayed(rank: usize, kernel: &str, ns: i64) -> Self {
        Self { rank, cause: Cause::Delay { kernel: kernel.into(), ns }, dispatches: Vec::new() }
    }

    /// A rank on which `kernel` takes `percent` of its usual time.
    pub fn slowed(rank: usize, kernel: &str, percent: i64) -> Self {
        let cause = Cause::Factor { kernel: kernel.into(), percent };
        Self { rank, cause, dispatches: Vec::new() }
    }

    /// A rank that starts `ns` late.
    pub fn launched_late(rank: usize, ns: i64) -> Self {
        Self { rank, cause: Cause::LateLaunch { ns }, dispatches: Vec::new() }
    }

    /// The same straggler, healthy outside `dispatches`.
    #[must_use]
    pub fn only_in(self, dispatches: &[usize]) -> Self {
        Self { dispatches: dispatches.to_vec(), ..self }
    }

    /// The slow kernel, unless the cause is a late launch.
    pub fn kernel(&self) -> Option<&str> {
        match &self.cause {
            Cause::Delay { kernel, .. } | Cause::Factor { kernel, .. } => Some(kernel),
            Cause::LateLaunch { .. } => None,
        }
    }

    pub(crate) fn strikes_in(&self, dispatch: usize) -> bool {
        self.dispatches.is_empty() || self.dispatches.contains(&dispatch)
    }

    pub(crate) fn launch_delay_ns(&self) -> i64 {
        if let Cause::LateLaunch { ns } = self.cause { ns } else { 0 }
    }

    /// The time added to a task of the slow kernel that usually takes `usual_ns`.
    pub(crate) fn extra_ns(&self, usual_ns: i64) -> i64 {
        match self.cause {
            Cause::Delay { ns, .. } => ns,
            Cause::Factor { percent, .. } => usual_ns * (percent - 100) / 100,
            Cause::LateLaunch { .. } => 0,
        }
    }

    pub(crate) fn check(
        &self,
        ranks: usize,
        dispatches: usize,
        kernels: &[&str],
    ) -> io::Result<()> {
        within("the straggler's rank", self.rank, 0..=ranks - 1)?;
        for &dispatch in &self.dispatches {
            within("the straggler's dispatch", dispatch, 0..=dispatches - 1)?;
        }
        match self.cause {
            Cause::Factor { percent, .. } => within("percent", percent, 100..=10_000)?,
            Cause::Delay { ns, .. } | Cause::LateLaunch { ns } => within("ns", ns, 0..=MAX_NS)?,
        }
        self.kernel().map_or(Ok(()), |kernel| check_kernel(kernel, kernels))
    }
}

pub(crate) fn check_kernel(kernel: &str, kernels: &[&str]) -> io::Result<()> {
    require(
        kernels.contains(&kernel),
        format_args!("the job has no kernel {kernel} to slow; use one of {}", kernels.join(", ")),
    )
}
