//! What can be planted in a training job to slow some of its ranks.

use std::collections::BTreeSet;
use std::io;

use serde::{Deserialize, Serialize};

use crate::check::{MAX_NS, require, within};
use crate::straggler::check_kernel;

/// The kernels of a layer: two in the forward pass, and two in the backward pass.
pub(super) const KERNELS: [&str; 4] =
    ["flash_fwd_kernel", "mlp_gemm", "mlp_grad_gemm", "flash_bwd_kernel"];
/// The kernel that only a faulty rank runs.
pub(super) const EXTRA_KERNEL: &str = "recompute_kernel";

/// Something that slows some ranks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// The ranks that it strikes.
    pub ranks: Vec<usize>,
    /// What it does to them.
    pub slowdown: Slowdown,
    /// The steps in which it strikes. Empty means all.
    #[serde(default)]
    pub steps: Vec<usize>,
    /// It strikes only one of the ranks in each step, and the next of them in the next.
    #[serde(default)]
    pub in_turn: bool,
}

/// What a fault does. A `percent` is the new length as a share of the usual one: 130 is 30% slower.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the fields are explained once, above")]
pub enum Slowdown {
    /// One kernel takes longer.
    Kernel { name: String, percent: i64 },
    /// Every kernel that computes takes longer, as on a GPU that is too hot.
    Device { percent: i64 },
    /// Each step runs one more kernel.
    ExtraKernel { ns: i64 },
    /// All that the host does takes longer, as on cores that something else uses too.
    Host { percent: i64 },
    /// The data loader stalls, at the start of a step.
    Loader { ns: i64 },
    /// Python collects its garbage, between the forward and the backward pass.
    Collection { ns: i64 },
    /// Writing the metrics stalls, at the end of a step.
    Logging { ns: i64 },
    /// The rank begins its first recorded step late.
    LateStart { ns: i64 },
}

impl Fault {
    /// A fault that strikes `ranks` in every step.
    pub fn steady(ranks: &[usize], slowdown: Slowdown) -> Self {
        Self { ranks: ranks.to_vec(), slowdown, steps: Vec::new(), in_turn: false }
    }

    /// Only a steady fault strikes in the warm-up, which is no `step`.
    pub(super) fn strikes(&self, rank: usize, step: Option<usize>) -> bool {
        let chosen = match self.in_turn {
            true => step.is_some_and(|step| self.ranks[step % self.ranks.len()] == rank),
            false => self.ranks.contains(&rank),
        };
        chosen && (self.steps.is_empty() || step.is_some_and(|step| self.steps.contains(&step)))
    }

    pub(super) fn struck_ranks(&self, steps: usize) -> Vec<usize> {
        let struck = |&rank: &usize| (0..steps).any(|step| self.strikes(rank, Some(step)));
        self.ranks.iter().copied().filter(struck).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub(super) fn check(&self, ranks: usize, steps: usize) -> io::Result<()> {
        require(!self.ranks.is_empty(), "a fault needs at least one rank")?;
        self.ranks.iter().try_for_each(|&rank| within("a fault's rank", rank, 0..=ranks - 1))?;
        self.steps.iter().try_for_each(|&step| within("a fault's step", step, 0..=steps - 1))?;
        if let Slowdown::Kernel { name, .. } = &self.slowdown {
            check_kernel(name, &KERNELS)?;
        }
        match self.slowdown {
            Slowdown::Kernel { percent, .. }
            | Slowdown::Device { percent }
            | Slowdown::Host { percent } => within("percent", percent, 100..=10_000),
            Slowdown::ExtraKernel { ns }
            | Slowdown::Loader { ns }
            | Slowdown::Collection { ns }
            | Slowdown::Logging { ns }
            | Slowdown::LateStart { ns } => within("ns", ns, 0..=MAX_NS),
        }
    }
}

impl Slowdown {
    pub(super) fn cause(&self) -> &'static str {
        match self {
            Self::Kernel { .. } | Self::Device { .. } | Self::ExtraKernel { .. } => "compute",
            Self::Host { .. }
            | Self::Loader { .. }
            | Self::Collection { .. }
            | Self::Logging { .. } => "host",
            Self::LateStart { .. } => "launch_skew",
        }
    }

    /// A word that names it in the trace. Plain Python code shows only if `stacks` are recorded.
    pub(super) fn name(&self, stacks: bool) -> Option<&str> {
        match self {
            Self::Kernel { name, .. } => Some(name),
            Self::ExtraKernel { .. } => Some(EXTRA_KERNEL),
            Self::Loader { .. } => Some("DataLoader"),
            Self::Collection { .. } => stacks.then_some("collect"),
            Self::Logging { .. } => stacks.then_some("write_metrics"),
            Self::Device { .. } | Self::Host { .. } | Self::LateStart { .. } => None,
        }
    }
}
