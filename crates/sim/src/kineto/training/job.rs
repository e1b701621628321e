//! The description of a training job.

use std::io;

use serde::{Deserialize, Serialize};

use super::fault::Fault;
use crate::check::{MAX_NS, all_within, require, within};
use crate::kineto::group::Group;

/// A PyTorch training job on GPUs, with any of data, pipeline and tensor parallelism.
///
/// Ranks are numbered as Megatron does it: (stage × `replicas` + replica) × `tensor_ranks` + shard.
/// The default is a healthy job of 4 replicas under DistributedDataParallel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainingJob {
    /// Decides all noise.
    pub seed: u64,
    /// Copies of the model, which sum their gradients.
    pub replicas: usize,
    /// The replicas shard the weights as FSDP does, and gather each layer's when they need it.
    pub sharded: bool,
    /// The replicas communicate on a stream of their own, while other layers compute.
    pub overlap: bool,
    /// Stages of the pipeline.
    pub stages: usize,
    /// Parts of a batch, each with its own forward and backward pass.
    pub microbatches: usize,
    /// A stage alternates between the two passes (1F1B). Otherwise all forward passes come first (GPipe).
    pub alternate: bool,
    /// Ranks that share each layer, and all-reduce after each pass through it.
    pub tensor_ranks: usize,
    /// Layers in a stage.
    pub layers: usize,
    /// Steps that are recorded.
    pub steps: usize,
    /// One more step runs before the recording, as under the profiler's schedule. So the ranks begin
    /// as far apart as a step leaves them. It needs `reads_loss`, so that no work is left queued.
    pub warm_up: bool,
    /// The host reads the loss after each step, and so cannot run more than a step ahead.
    pub reads_loss: bool,

    /// How long a forward kernel runs. A backward one takes twice that.
    pub kernel_ns: i64,
    /// How long the host takes to launch a kernel.
    pub operator_ns: i64,
    /// How long a layer's weights take to be gathered. Other calls are in proportion.
    pub transfer_ns: i64,
    /// How much each kernel's length varies, in thousandths. Transfers and the host vary more.
    pub jitter_per_mille: i64,
    /// How much a healthy GPU's speed can differ from the usual, in thousandths.
    pub speed_spread_per_mille: i64,
    /// How far apart healthy ranks can begin their first step.
    pub start_spread_ns: i64,

    /// Hosts, each with an equal share of the ranks.
    pub hosts: usize,
    /// By host, how far its wall clock is ahead. Others are right.
    pub wall_offset_ns: Vec<i64>,
    /// Files have `host_name`.
    pub host_name: bool,
    /// Calls are numbered by `Seq`.
    pub seq: bool,
    /// Python frames are recorded, as under `with_stack=True`.
    pub stacks: bool,
    /// What is planted to slow it.
    pub faults: Vec<Fault>,
}

impl Default for TrainingJob {
    fn default() -> Self {
        Self {
            seed: 1,
            replicas: 4,
            sharded: false,
            overlap: true,
            stages: 1,
            microbatches: 1,
            alternate: true,
            tensor_ranks: 1,
            layers: 3,
            steps: 4,
            warm_up: false,
            reads_loss: true,
            kernel_ns: 1_000_000,
            operator_ns: 25_000,
            transfer_ns: 400_000,
            jitter_per_mille: 10,
            speed_spread_per_mille: 3,
            start_spread_ns: 50_000,
            hosts: 1,
            wall_offset_ns: Vec::new(),
            host_name: true,
            seq: true,
            stacks: false,
            faults: Vec::new(),
        }
    }
}

/// The process groups of one rank.
pub(super) struct Groups {
    pub(super) replicas: Group,
    pub(super) tensor: Group,
    /// The stages have a group for each direction, so that no send queues behind one that crosses it.
    pub(super) forward: Group,
    pub(super) backward: Group,
}

impl TrainingJob {
    /// Ranks on all hosts together.
    pub fn ranks(&self) -> usize {
        self.replicas * self.stages * self.tensor_ranks
    }

    pub(super) fn ranks_per_host(&self) -> usize {
        self.ranks() / self.hosts
    }

    pub(super) fn ranks_per_stage(&self) -> usize {
        self.replicas * self.tensor_ranks
    }

    pub(super) fn groups(&self, rank: usize) -> Groups {
        let group = |kind: usize, description, size: usize, stride: usize| {
            let first = rank - rank / stride % size * stride;
            let ranks = (0..size).map(|place| first + place * stride).collect();
            Group { name: 1 + kind * self.ranks() + first, description, ranks }
        };
        Groups {
            replicas: if self.replicas == self.ranks() {
                Group::world(self.ranks())
            } else {
                group(0, "mesh_dp", self.replicas, self.tensor_ranks)
            },
            tensor: group(1, "mesh_tp", self.tensor_ranks, 1),
            forward: group(2, "mesh_pp", self.stages, self.ranks_per_stage()),
            backward: group(3, "undefined", self.stages, self.ranks_per_stage()),
        }
    }

    /// The groups that the header of a rank's trace lists.
    pub(super) fn listed_groups(&self, rank: usize) -> Vec<Group> {
        let Groups { replicas, tensor, forward, backward } = self.groups(rank);
        let subgroups = [replicas, tensor, forward, backward].into_iter();
        let used = subgroups.filter(|group| group.name != 0 && group.ranks.len() > 1);
        [Group::world(self.ranks())].into_iter().chain(used).collect()
    }

    pub(super) fn check(&self) -> io::Result<()> {
        within("replicas", self.replicas, 1..=1024)?;
        within("stages", self.stages, 1..=64)?;
        within("tensor_ranks", self.tensor_ranks, 1..=64)?;
        within("the number of ranks", self.ranks(), 1..=1024)?;
        within("hosts", self.hosts, 1..=self.ranks())?;
        require(self.ranks().is_multiple_of(self.hosts), "hosts must divide the number of ranks")?;
        within("microbatches", self.microbatches, 1..=64)?;
        within("layers", self.layers, 1..=64)?;
        within("steps", self.steps, 1..=100)?;
        require(self.reads_loss || !self.warm_up, "warm_up needs reads_loss")?;
        within("kernel_ns", self.kernel_ns, 1_000..=1_000_000_000)?;
        within("operator_ns", self.operator_ns, 1_000..=1_000_000)?;
        within("transfer_ns", self.transfer_ns, 1_000..=1_000_000_000)?;
        within("jitter_per_mille", self.jitter_per_mille, 0..=100)?;
        within("speed_spread_per_mille", self.speed_spread_per_mille, 0..=100)?;
        within("start_spread_ns", self.start_spread_ns, 0..=MAX_NS)?;
        all_within("wall_offset_ns", &self.wall_offset_ns, -MAX_NS..=MAX_NS)?;
        self.faults.iter().try_for_each(|fault| fault.check(self.ranks(), self.steps))
    }
}
