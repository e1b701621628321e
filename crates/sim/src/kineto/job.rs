//! The description of a PyTorch job.

use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::layer::OPS;
use crate::Straggler;
use crate::check::{MAX_NS, all_within, require, within};

/// A job on GPUs, as captured by the PyTorch profiler.
///
/// Each layer launches `rms_norm_kernel`, `qkv_gemm`, `flash_fwd_kernel`, `out_gemm`, `up_gemm`,
/// an elementwise kernel and `down_gemm`, and ends in an NCCL all-reduce. The default is a healthy
/// 4-rank job of about 15 ms on one host, whose ranks share one wall clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TorchJob {
    /// Decides all noise.
    pub seed: u64,
    /// Ranks on all hosts together, 1 to 16,384.
    pub ranks: usize,
    /// Hosts, each with an equal share of the ranks and its own name.
    pub hosts: usize,
    /// Steps that the job runs. Those that a rank records are all in one file.
    pub steps: usize,
    /// By rank, the first step that it records. Others record from step 0. All record equally many.
    pub first_step: Vec<usize>,
    /// Steps are marked by `ProfilerStep#N`, as they are not in an on-demand capture.
    pub step_marks: bool,
    /// Layers in a step.
    pub layers: usize,
    /// How long a typical kernel runs. A layer takes about seven times this.
    pub kernel_ns: i64,
    /// Layers end in an all-reduce. Without it nothing ties the ranks together.
    pub collectives: bool,
    /// If set, each run of this many ranks is a process group with its own collectives.
    pub group_size: Option<usize>,
    /// Collectives are numbered by `Seq`.
    pub seq: bool,
    /// Files have `host_name`.
    pub host_name: bool,
    /// As [`Job::jitter_ns`](crate::Job::jitter_ns).
    pub jitter_ns: i64,
    /// As [`Job::take_turns_ns`](crate::Job::take_turns_ns).
    pub take_turns_ns: i64,
    /// A rank that is late on purpose. A late launch delays the start of a step.
    pub straggler: Option<Straggler>,
    /// By rank, how far its wall clock is ahead at the start. Others are right.
    pub wall_offset_ns: Vec<i64>,
    /// By rank, how much too fast its wall clock runs. Others do not drift.
    pub drift_ppm: Vec<i64>,
}

impl Default for TorchJob {
    fn default() -> Self {
        Self {
            seed: 1,
            ranks: 4,
            hosts: 1,
            steps: 3,
            first_step: Vec::new(),
            step_marks: true,
            layers: 4,
            kernel_ns: 200_000,
            collectives: true,
            group_size: None,
            seq: true,
            host_name: true,
            jitter_ns: 40_000,
            take_turns_ns: 0,
            straggler: None,
            wall_offset_ns: Vec::new(),
            drift_ppm: Vec::new(),
        }
    }
}

impl TorchJob {
    /// About 20 s on wall clocks that are milliseconds apart and drift by ±50 ppm, so that no
    /// constant offsets fit. Rank 2 loses 5 ms in every `up_gemm`.
    pub fn drifting() -> Self {
        Self {
            steps: 50,
            kernel_ns: 14_000_000,
            jitter_ns: 200_000,
            straggler: Some(Straggler::delayed(2, "up_gemm", 5_000_000)),
            wall_offset_ns: vec![0, 3_700_000, -12_500_000, 250_000],
            drift_ppm: vec![0, 50, -50, 20],
            ..Self::default()
        }
    }

    /// The benchmark: 8 ranks of about 50 MB.
    pub fn benchmark() -> Self {
        Self { ranks: 8, steps: 56, layers: 64, ..Self::default() }
    }

    pub(super) fn members(&self) -> usize {
        self.group_size.unwrap_or(self.ranks)
    }

    /// The steps that `rank` records.
    pub(super) fn window(&self, rank: usize) -> Range<usize> {
        let first = self.first_step.get(rank).copied().unwrap_or(0);
        first..first + self.steps - self.first_step.iter().max().unwrap_or(&0)
    }

    pub(super) fn check(&self) -> io::Result<()> {
        within("ranks", self.ranks, 1..=16_384)?;
        within("hosts", self.hosts, 1..=self.ranks)?;
        require(self.ranks.is_multiple_of(self.hosts), "hosts must divide ranks")?;
        require(self.ranks.is_multiple_of(self.members()), "group_size must divide ranks")?;
        within("steps", self.steps, 1..=10_000)?;
        require(self.first_step.iter().all(|&step| step < self.steps), "first_step is too late")?;
        within("layers", self.layers, 1..=256)?;
        within("kernel_ns", self.kernel_ns, 1_000..=1_000_000_000)?;
        within("jitter_ns", self.jitter_ns, 0..=MAX_NS)?;
        within("take_turns_ns", self.take_turns_ns, 0..=MAX_NS)?;
        all_within("wall_offset_ns", &self.wall_offset_ns, -MAX_NS..=MAX_NS)?;
        all_within("drift_ppm", &self.drift_ppm, -10_000..=10_000)?;
        let kernels = OPS.each_ref().map(|op| op.kernel);
        self.straggler.as_ref().map_or(Ok(()), |late| late.check(self.ranks, self.steps, &kernels))
    }
}
