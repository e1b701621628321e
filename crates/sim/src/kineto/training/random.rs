//! Small training jobs of every kind, for testing on thousands of them.

use super::fault::{Fault, KERNELS, Slowdown};
use super::job::TrainingJob;
use crate::dice::Dice;
use crate::int;

/// (replicas, stages, tensor ranks)
const LAYOUTS: [(usize, usize, usize); 16] = [
    (2, 1, 1),
    (3, 1, 1),
    (4, 1, 1),
    (5, 1, 1),
    (6, 1, 1),
    (8, 1, 1),
    (1, 1, 2),
    (1, 1, 4),
    (2, 1, 2),
    (3, 1, 2),
    (1, 2, 1),
    (1, 3, 1),
    (1, 4, 1),
    (2, 2, 1),
    (2, 3, 1),
    (2, 2, 2),
];

impl TrainingJob {
    /// A job of 2 to 8 ranks that `seed` decides: its layout, its speeds, its noise and what its
    /// files record. About 4 in 10 are healthy, and the others have one fault.
    ///
    /// Those on two hosts have wall clocks that differ, and need `--align auto` or `causal`.
    pub fn random(seed: u64) -> Self {
        let dice = |purpose| Dice::new(seed).of("random job").of(purpose);
        let (replicas, stages, tensor_ranks) = LAYOUTS[dice("layout").count(0, LAYOUTS.len() - 1)];
        let ranks = replicas * stages * tensor_ranks;
        let hosts = if ranks.is_multiple_of(2) && dice("hosts").chance(30) { 2 } else { 1 };
        // From kernels that the host can hardly launch fast enough, to ones that it is far ahead of.
        let kernel_ns = dice("kernel").between(100_000, 200_000) << dice("scale").count(0, 5);
        let reads_loss = dice("loss").chance(75);
        let mut job = Self {
            seed,
            replicas,
            sharded: dice("sharded").chance(35),
            overlap: dice("overlap").chance(75),
            stages,
            microbatches: if stages > 1 { stages + dice("microbatches").count(0, 1) } else { 1 },
            alternate: dice("alternate").chance(70),
            tensor_ranks,
            layers: if stages > 1 { 1 } else { dice("layers").count(2, 3) },
            steps: dice("steps").count(3, 5),
            warm_up: reads_loss && dice("warm-up").chance(70),
            reads_loss,
            kernel_ns,
            operator_ns: dice("operator").between(10_000, 40_000),
            transfer_ns: kernel_ns * dice("transfer").between(5, 120) / 100,
            jitter_per_mille: dice("jitter").between(2, 30),
            speed_spread_per_mille: dice("speeds").between(0, 5),
            start_spread_ns: dice("start").between(0, kernel_ns / 5),
            hosts,
            wall_offset_ns: vec![0, dice("clock").between(-3_000_000, 3_000_000)],
            host_name: hosts > 1 || dice("host name").chance(50),
            seq: dice("seq").chance(50),
            stacks: dice("stacks").chance(50),
            faults: Vec::new(),
        };
        if dice("faulty").chance(60) {
            job.faults.push(job.random_fault(dice("fault")));
        }
        job
    }

    fn random_fault(&self, dice: Dice) -> Fault {
        // A layer's kernels take six times `kernel_ns`.
        let step_ns = 6 * self.kernel_ns * int(self.layers * self.microbatches);
        let ns = step_ns * dice.of("ns").between(20, 120) / 100;
        let percent = |min, max| dice.of("percent").between(min, max);
        let slowdown = match dice.of("kind").count(0, 9) {
            0 | 1 => {
                let name = KERNELS[dice.of("kernel").count(0, KERNELS.len() - 1)].into();
                Slowdown::Kernel { name, percent: percent(150, 400) }
            }
            2 => Slowdown::Device { percent: percent(115, 200) },
            3 => Slowdown::ExtraKernel { ns },
            4 => Slowdown::Host { percent: percent(300, 1200) },
            5 | 6 => Slowdown::Loader { ns },
            7 => Slowdown::Collection { ns: 2 * ns },
            8 => Slowdown::Logging { ns },
            _ => Slowdown::LateStart { ns: 2 * ns },
        };

        // Up to half the ranks can be slow, since the others must show the usual pace.
        let mut ranks: Vec<_> = (0..self.ranks()).collect();
        ranks.sort_by_key(|&rank| dice.of("order").at(rank).bits());
        let one_step = vec![dice.of("step").count(0, self.steps - 1)];
        let (count, steps, in_turn) = match (&slowdown, dice.of("pattern").count(0, 9)) {
            (Slowdown::Collection { .. }, _) => (1, one_step, false),
            (_, 0..=2) => (dice.of("count").count(1, ranks.len() / 2), Vec::new(), false),
            (Slowdown::LateStart { .. }, _) => (1, Vec::new(), false),
            (_, 3) => (ranks.len().min(self.steps), Vec::new(), true),
            (_, 4) => (1, one_step, false),
            _ => (1, Vec::new(), false),
        };
        ranks.truncate(count);
        Fault { ranks, slowdown, steps, in_turn }
    }
}
