//! Jobs as the PyTorch profiler captures them.

mod file;
mod group;
mod job;
mod layer;
mod trace;
mod training;

use std::path::{Path, PathBuf};
use std::{fs, io};

use file::{START_NS, file_name};
pub use job::TorchJob;
use layer::Layer;
pub use training::{Fault, FaultTruth, Slowdown, TrainingJob, TrainingTruth};

use crate::dice::Dice;
use crate::link::{Noise, releases};
use crate::text::create;
use crate::{Clock, Link, LinkKind, TorchRankTruth, TorchTruth};

/// From the end of a layer on the GPU until the CPU, which waited for it, begins the next.
const RESUME_NS: i64 = 12_000;
const ALL_REDUCE: &str =
    "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)";

impl TorchJob {
    /// Writes `rank<N>.pt.trace.json` for each rank into `dir`, replacing files of those names.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if the job is impossible, and any error from writing.
    pub fn write(&self, dir: impl AsRef<Path>) -> io::Result<TorchTruth> {
        self.check()?;
        fs::create_dir_all(&dir)?;
        let plan = LayerPlan::new(self);
        let write_rank = |rank| {
            let file = PathBuf::from(file_name(rank));
            let events = create(&dir.as_ref().join(&file), |out| trace::write(out, &plan, rank))?;
            let steps = self.window(rank);
            let layers = steps.start * self.layers..steps.end * self.layers;
            let kernels = layers.len() * (layer::OPS.len() + usize::from(self.collectives));
            let wait_ns = layers.filter_map(|index| plan.wait_ns(rank, index)).sum();
            Ok(TorchRankTruth { file, clock: plan.clocks[rank], events, kernels, wait_ns })
        };
        let ranks = (0..self.ranks).map(write_rank).collect::<io::Result<_>>()?;
        Ok(TorchTruth { ranks, links: plan.links, straggler: self.straggler.clone() })
    }
}

/// Just enough about all ranks to rebuild any one rank's events alone.
struct LayerPlan<'a> {
    job: &'a TorchJob,
    noise: Noise,
    clocks: Vec<Clock>,
    /// By layer and then by rank, when the CPU is free to begin it. One more row marks the end.
    free: Vec<Vec<i64>>,
    links: Vec<Link>,
}

impl<'a> LayerPlan<'a> {
    fn new(job: &'a TorchJob) -> Self {
        let dice = Dice::new(job.seed);
        let noise = Noise::new(job.jitter_ns, Some(LinkKind::Barrier), job.ranks);
        let clock = |rank| Clock {
            origin_ns: START_NS,
            offset_ns: job.wall_offset_ns.get(rank).copied().unwrap_or(0),
            drift_ppb: job.drift_ppm.get(rank).map_or(0, |ppm| 1000 * ppm),
            tick_ns: 1,
        };
        let launch = |rank| START_NS + dice.of("launch").at(rank).between(0, noise.launch_ns);
        let clocks = (0..job.ranks).map(clock).collect();
        let free = vec![(0..job.ranks).map(launch).collect()];
        let mut plan = Self { job, noise, clocks, free, links: Vec::new() };
        for index in 0..job.steps * job.layers {
            plan.add_layer(index, dice.of("exit").at(index));
        }
        plan
    }

    fn add_layer(&mut self, index: usize, dice: Dice) {
        let arrivals: Vec<_> =
            (0..self.job.ranks).map(|rank| self.layer(rank, index).arrival).collect();
        let mut exits = Vec::with_capacity(arrivals.len());
        for group in arrivals.chunks(self.job.members()) {
            if !self.job.collectives {
                exits.extend(group.iter().map(|arrival| arrival.unhindered_end));
                continue;
            }
            let (first, kind) = (exits.len(), LinkKind::Barrier);
            exits.extend(releases(kind, group, self.noise, dice.at(first)));
            let member = |rank: usize| arrivals[rank].member(rank, exits[rank], &self.clocks[rank]);
            let members = (first..exits.len()).map(member).collect();
            self.links.push(Link {
                name: ALL_REDUCE.into(),
                sender: ALL_REDUCE.into(),
                kind,
                members,
            });
        }
        self.free.push(exits.iter().map(|exit| exit + RESUME_NS).collect());
    }

    fn layer(&self, rank: usize, index: usize) -> Layer {
        Layer::new(self.job, self.noise, rank, index, self.free[index][rank])
    }

    /// How long `rank` stays in the layer's all-reduce, if there is one.
    fn wait_ns(&self, rank: usize, index: usize) -> Option<i64> {
        let size = self.job.members();
        let link = self.links.get((index * self.job.ranks + rank) / size)?;
        Some(link.members[rank % size].wait_ns())
    }

    /// When the layer's all-reduce ends.
    fn exit(&self, rank: usize, index: usize) -> i64 {
        self.free[index + 1][rank] - RESUME_NS
    }
}
