//! Timing one layer on one rank.

use std::ops::Range;

use super::TorchJob;
use crate::dice::Dice;
use crate::int;
use crate::link::{Arrival, Noise};

/// The CPU issues one operator this often, and so runs ahead of kernels that take longer.
pub(super) const ISSUE_NS: i64 = 26_000;
/// Where the launch call lies within its operator.
pub(super) const LAUNCH_NS: Range<i64> = 12_000..18_000;
const LAUNCH_TO_START_NS: i64 = 4_000;
const KERNEL_GAP_NS: i64 = 1_500;
/// How long the all-reduce takes once every rank is there.
const ALL_REDUCE_NS: i64 = 30_000;

/// An operator that launches one kernel.
pub(super) struct Op {
    /// The CPU operators around the launch, outermost first.
    pub(super) stack: &'static [&'static str],
    pub(super) kernel: &'static str,
    /// In percent of the job's `kernel_ns`.
    weight: i64,
}

const LINEAR: &[&str] = &["aten::linear", "aten::matmul", "aten::mm"];
const ATTENTION: &[&str] = &[
    "aten::scaled_dot_product_attention",
    "aten::_scaled_dot_product_flash_attention",
    "aten::_flash_attention_forward",
];
const ELEMENTWISE: &str = "void at::native::vectorized_elementwise_kernel<4, \
    at::native::silu_kernel(at::TensorIteratorBase&)::{lambda(c10::BFloat16)#1}, \
    std::array<char*, 2ul> >(int, std::array<char*, 2ul>)";

pub(super) const OPS: [Op; 7] = [
    Op {
        stack: &["aten::rms_norm", "aten::_fused_rms_norm"],
        kernel: "rms_norm_kernel",
        weight: 20,
    },
    Op { stack: LINEAR, kernel: "qkv_gemm", weight: 110 },
    Op { stack: ATTENTION, kernel: "flash_fwd_kernel", weight: 170 },
    Op { stack: LINEAR, kernel: "out_gemm", weight: 60 },
    Op { stack: LINEAR, kernel: "up_gemm", weight: 200 },
    Op { stack: &["aten::silu"], kernel: ELEMENTWISE, weight: 20 },
    Op { stack: LINEAR, kernel: "down_gemm", weight: 110 },
];

/// In true time.
pub(super) struct Layer {
    /// When the CPU issues the first operator.
    start: i64,
    pub(super) kernels: [Range<i64>; OPS.len()],
    /// At the all-reduce. Without one, `unhindered_end` is when the CPU could go on.
    pub(super) arrival: Arrival,
}

impl Layer {
    /// Times the layer with this `index` in the whole job, which the rank may begin at `free`.
    pub(super) fn new(job: &TorchJob, noise: Noise, rank: usize, index: usize, free: i64) -> Self {
        let dice = Dice::new(job.seed).of("layer").at(rank).at(index);
        let late = job
            .straggler
            .as_ref()
            .filter(|late| late.rank == rank && late.strikes_in(index / job.layers));
        let mut start = free;
        if index.is_multiple_of(job.layers) {
            start += late.map_or(0, |late| late.launch_delay_ns());
        }
        if index % job.members() == rank % job.members() {
            start += job.take_turns_ns;
        }

        // Most noise is common to a rank's kernels; independent draws would average out.
        let allowance = noise.work_ns / int(OPS.len());
        let common_noise = dice.between(0, allowance * 3 / 4);
        let mut stream_free = start;
        let earliest =
            |place: usize| start + ISSUE_NS * int(place) + LAUNCH_NS.end + LAUNCH_TO_START_NS;
        let kernels = std::array::from_fn(|place| {
            let usual = job.kernel_ns * OPS[place].weight / 100;
            let slow = late.filter(|late| late.kernel() == Some(OPS[place].kernel));
            let extra = slow.map_or(0, |late| late.extra_ns(usual));
            let begin = stream_free.max(earliest(place));
            let end =
                begin + usual + extra + common_noise + dice.at(place).between(0, allowance / 4);
            stream_free = end + KERNEL_GAP_NS;
            begin..end
        });
        let sender_start = stream_free.max(earliest(OPS.len()));
        let unhindered_end = sender_start + if job.collectives { ALL_REDUCE_NS } else { ISSUE_NS };
        Self {
            start,
            kernels,
            arrival: Arrival { sender_start, wait_start: sender_start, unhindered_end },
        }
    }

    /// When the CPU issues the operator at `place`. The all-reduce follows the last of `OPS`.
    pub(super) fn issue(&self, place: usize) -> i64 {
        self.start + ISSUE_NS * int(place)
    }
}
