//! The task graph that every rank runs.
//!
//! The graph is a chain of segments. All of a segment's tasks descend from its first and lead to
//! its last, so a card is idle between two segments and each can be timed on its own.

use super::{Comm, Job, Model};

const COLLECTIVE: &str = "builtin_tensor_allreduce__sum__fp32_kernel";

/// The cores that one block occupies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unit {
    Aic,
    Aiv,
    /// A matrix core and its two vector cores.
    Mix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Compute,
    Send,
    Wait,
    Collective,
}

/// An INT32 tensor: a signal, or something that could be taken for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum IntTensor {
    /// The signal of a step's nth link.
    Signal(usize),
    BlockTable,
    /// Shaped like a signal, but created by the task that writes it.
    ExpertCounts,
}

#[derive(Clone, Debug)]
pub(super) struct Task {
    pub(super) name: String,
    pub(super) unit: Unit,
    pub(super) role: Role,
    pub(super) blocks: usize,
    /// A block's duration, in percent of the job's `task_ns`.
    pub(super) weight: i64,
    /// Its predecessors, by how many tasks earlier they were submitted.
    pub(super) after: &'static [usize],
    pub(super) writes: Option<IntTensor>,
    /// The flag that the task before it wrote. A task that reads one has no other argument.
    pub(super) reads: Option<IntTensor>,
    /// The function id of its kernel; a mixed task's vector kernel has the next.
    pub(super) func: usize,
}

impl Task {
    pub(super) fn waits(&self) -> bool {
        matches!(self.role, Role::Wait | Role::Collective)
    }

    /// The names of its kernels in the name map.
    fn kernels(&self) -> Vec<String> {
        match self.unit {
            Unit::Mix => vec![format!("{}_aic", self.name), format!("{}_aiv", self.name)],
            Unit::Aic | Unit::Aiv => vec![self.name.clone()],
        }
    }
}

/// The tasks up to and including a link, or those after the last link.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment<'a> {
    pub(super) index: usize,
    /// The number of tasks before it.
    pub(super) first: usize,
    pub(super) tasks: &'a [Task],
}

impl<'a> Segment<'a> {
    /// The sender and the wait that end the segment.
    pub(super) fn link(&self) -> Option<(&'a Task, &'a Task)> {
        match self.tasks {
            [.., both] if both.role == Role::Collective => Some((both, both)),
            [.., sender, wait] if wait.role == Role::Wait => Some((sender, wait)),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(super) struct Program {
    step: Vec<Vec<Task>>,
    steps: usize,
    tail: Vec<Task>,
    /// Kernel names by function id.
    pub(super) kernels: Vec<String>,
}

impl Program {
    pub(super) fn new(job: &Job) -> Self {
        let mut builder = Builder { job, step: Vec::new(), open: Vec::new(), kernels: Vec::new() };
        match job.model {
            Model::Transformer => {
                builder.attention();
                builder.mlp();
            }
            Model::Uniform => builder.uniform(),
        }
        builder.add("residual_add", Unit::Aiv, 30, &[1]);
        Self { step: builder.step, steps: job.steps, tail: builder.open, kernels: builder.kernels }
    }

    pub(super) fn segments(&self) -> impl Iterator<Item = Segment<'_>> {
        let steps = self.step.iter().cycle().take(self.step.len() * self.steps);
        steps.chain([&self.tail]).enumerate().scan(0, |submitted, (index, tasks)| {
            let first = std::mem::replace(submitted, *submitted + tasks.len());
            Some(Segment { index, first, tasks })
        })
    }

    /// Every task in the order of submission.
    pub(super) fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.segments().flat_map(|segment| segment.tasks)
    }

    /// The names of the tasks that can be made slower.
    pub(super) fn workers(&self) -> Vec<&str> {
        let tasks = self.step.iter().flatten().chain(&self.tail);
        tasks.filter(|task| !task.waits()).map(|task| task.name.as_str()).collect()
    }
}

/// The runtime's id for the task submitted at `index`: ring 1, and the index as its local id.
pub(super) fn task_id(index: usize) -> i64 {
    (1 << 32) + crate::int(index)
}

struct Builder<'a> {
    job: &'a Job,
    step: Vec<Vec<Task>>,
    open: Vec<Task>,
    kernels: Vec<String>,
}

impl Builder<'_> {
    fn attention(&mut self) {
        self.add("input_rms_norm", Unit::Aiv, 30, &[1]);
        self.add("q_proj", Unit::Aic, 90, &[1]);
        self.add("kv_proj", Unit::Aic, 60, &[2]);
        self.add("q_rope", Unit::Aiv, 45, &[2]);
        let append = self.add("kv_cache_append", Unit::Aiv, 25, &[2]);
        let mut inputs = &[1, 2];
        if self.job.decoys {
            self.pass_flag(append, IntTensor::BlockTable, "kv_cache_wait", &[1]);
            inputs = &[1, 3];
        }
        self.add("flash_attention", Unit::Mix, 200, inputs);
        self.add("o_proj", Unit::Aic, 80, &[1]);
        self.close("attn_allreduce", &[1]);
    }

    fn mlp(&mut self) {
        self.add("post_attn_rms_norm", Unit::Aiv, 35, &[1]);
        self.add("gate_up_proj", Unit::Aic, 180, &[1]);
        self.add("swiglu", Unit::Aiv, 45, &[1]);
        self.add("down_proj", Unit::Aic, 110, &[1]);
        if self.job.decoys {
            let reduce = self.add("down_proj_reduce", Unit::Aiv, 20, &[1]);
            self.pass_flag(reduce, IntTensor::ExpertCounts, "expert_count_wait", &[1]);
        }
        self.close("mlp_allreduce", &[1]);
    }

    fn uniform(&mut self) {
        for (stage, unit) in [Unit::Aic, Unit::Aiv].into_iter().cycle().take(12).enumerate() {
            self.add(&format!("stage_{stage}"), unit, 100, &[1, 2, 3]);
        }
        self.close("stage", &[1, 2, 3]);
    }

    /// Ends the open segment with the job's kind of link.
    fn close(&mut self, link: &str, after: &'static [usize]) {
        match self.job.comm {
            Comm::None => {}
            Comm::Collective => {
                let collective = self.add(COLLECTIVE, Unit::Aiv, 30, after);
                self.open[collective].role = Role::Collective;
                self.open[collective].blocks = 1;
            }
            Comm::AllPeers | Comm::Groups(_) | Comm::Ring => {
                let sender = self.add(&format!("{link}_push"), Unit::Aiv, 20, after);
                let signal = IntTensor::Signal(self.step.len());
                let wait = self.pass_flag(sender, signal, &format!("{link}_wait"), after);
                self.open[sender].role = Role::Send;
                self.open[wait].role = Role::Wait;
            }
        }
        self.step.push(std::mem::take(&mut self.open));
    }

    /// Makes `writer` write a flag, and adds a one-block task that reads it.
    fn pass_flag(
        &mut self,
        writer: usize,
        flag: IntTensor,
        name: &str,
        after: &'static [usize],
    ) -> usize {
        let reader = self.add(name, Unit::Aiv, 5, after);
        self.open[writer].writes = Some(flag);
        self.open[reader].reads = Some(flag);
        self.open[reader].blocks = 1;
        reader
    }

    /// Adds a compute task, and returns its place in the open segment.
    fn add(&mut self, name: &str, unit: Unit, weight: i64, after: &'static [usize]) -> usize {
        let known = self.kernels.iter().position(|kernel| kernel == name);
        let task = Task {
            name: name.into(),
            unit,
            role: Role::Compute,
            blocks: self.job.blocks,
            weight,
            after,
            writes: None,
            reads: None,
            func: known.unwrap_or(self.kernels.len()),
        };
        if known.is_none() {
            self.kernels.extend(task.kernels());
        }
        self.open.push(task);
        self.open.len() - 1
    }
}
