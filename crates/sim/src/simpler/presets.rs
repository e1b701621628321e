//! The jobs behind the fixtures and the benchmark.

use super::{Job, Model};
use crate::Straggler;

/// Kernel rows in one benchmark step: thirteen tasks of eight blocks, and a wait.
const ROWS_PER_STEP: usize = 13 * 8 + 1;

impl Job {
    /// `fixtures/dfx_outputs`: four ranks run one transformer layer four times, and in `d3` rank 2
    /// takes three times as long over `gate_up_proj`.
    pub fn example() -> Self {
        Self {
            dispatches: 4,
            steps: 1,
            task_ns: 90_000,
            jitter_ns: 40_000,
            straggler: Some(Straggler::slowed(2, "gate_up_proj", 300).only_in(&[3])),
            // Hardware takes over 100 ms, which would leave the kernels a sliver of the first view.
            teardown_ns: 50_000,
            ..Self::default()
        }
    }

    /// A level 4 workload with about `rows` kernel rows a rank: 72 cores, 8 blocks and 3 edges a
    /// task, two scheduler phases and one submit a task, and a wait every 14 tasks.
    pub fn benchmark(ranks: usize, rows: usize) -> Self {
        Self {
            ranks,
            cores: 72,
            model: Model::Uniform,
            steps: rows.div_ceil(ROWS_PER_STEP),
            blocks: 8,
            task_ns: 20_000,
            data_tensors: false,
            ..Self::default()
        }
    }

    /// The decode benchmark: 16 ranks of 20,000 rows.
    pub fn decode() -> Self {
        Self::benchmark(16, 20_000)
    }

    /// The prefill benchmark: one rank of 860,000 rows.
    pub fn prefill() -> Self {
        Self::benchmark(1, 860_000)
    }

    /// The benchmark of many ranks: 1,024 of 2,000 rows.
    pub fn wide() -> Self {
        Self::benchmark(1024, 2_000)
    }

    /// The benchmark of sheer size: 16 ranks of 860,000 rows.
    pub fn huge() -> Self {
        Self::benchmark(16, 860_000)
    }
}
