//! The training loop that every rank runs.

use super::calls::{Call, Calls};
use super::fault::{EXTRA_KERNEL, KERNELS, Slowdown};
use super::job::Groups;
use super::process::{COMPUTE, Process, Work};
use super::recording::Recording;
use super::timing::Instant;

const LOADER: &str = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__";
/// The operator that launches each of [`KERNELS`].
const OPERATORS: [&str; 4] = [
    "aten::_scaled_dot_product_flash_attention",
    "aten::mm",
    "autograd::engine::evaluate_function: MmBackward0",
    "autograd::engine::evaluate_function: ScaledDotProductFlashAttentionBackward0",
];

/// The sum of the nanoseconds of the faults of one kind that strike now.
macro_rules! planted_ns {
    ($process:expr, $kind:ident) => {
        $process
            .planted(|it| if let &Slowdown::$kind { ns } = it { Some(ns) } else { None })
            .sum::<i64>()
    };
}

pub(super) fn run(mut process: Process) -> Recording {
    let (job, rank) = (process.job, process.rank);
    let stage = rank / job.ranks_per_stage();
    let mut program = Program {
        groups: job.groups(rank),
        stage,
        calls: Calls::default(),
        unfinished: Vec::new(),
    };
    if job.warm_up {
        program.step(&mut process);
    }
    for step in 0..job.steps {
        process.begin_step(step);
        if step == 0 {
            process.stall(planted_ns!(process, LateStart));
        }
        process.annotation(&format!("ProfilerStep#{step}"), |process| {
            process.frame("train.py(120): step", |process| program.step(process));
        });
    }
    // The profiler does this when it stops.
    process.synchronize(None);
    process.finish()
}

struct Program {
    groups: Groups,
    stage: usize,
    calls: Calls,
    /// The ends of the calls that the optimizer must wait for.
    unfinished: Vec<Instant>,
}

impl Program {
    fn step(&mut self, process: &mut Process) {
        let job = process.job;
        process.annotation(LOADER, |process| {
            process.frame("train.py(88): __getitem__", |process| {
                process.busy(200);
                process.stall(planted_ns!(process, Loader));
            });
        });
        process.operator("aten::copy_", "", |process| {
            process.launch(COMPUTE, "Memcpy HtoD (Pinned -> Device)", "", Work::Copy);
        });

        // Under 1F1B a stage runs ahead by one forward pass for each stage after it.
        let ahead = if job.alternate { job.stages - self.stage } else { job.microbatches };
        let mut forwarded = 0;
        for microbatch in 0..job.microbatches {
            while forwarded < job.microbatches.min(microbatch + ahead) {
                process.frame("train.py(51): forward", |process| self.forward(process, forwarded));
                forwarded += 1;
            }
            let collection = planted_ns!(process, Collection);
            if microbatch == 0 && collection > 0 {
                process.frame("<built-in function collect>", |process| process.stall(collection));
            }
            self.backward(process, microbatch + 1 == job.microbatches);
        }

        for end in self.unfinished.drain(..) {
            process.wait_event(COMPUTE, end);
        }
        process.annotation("Optimizer.step#AdamW.step", |process| {
            compute(process, "aten::_fused_adamw_", "multi_tensor_apply_kernel", job.kernel_ns / 4);
        });
        if job.reads_loss {
            process.operator("aten::item", "", |process| {
                process.launch(COMPUTE, "Memcpy DtoH (Device -> Pinned)", "", Work::Copy);
                process.synchronize(Some(COMPUTE));
            });
        }
        process.frame("train.py(140): write_metrics", |process| {
            process.busy(100);
            process.stall(planted_ns!(process, Logging));
        });
    }

    fn forward(&mut self, process: &mut Process, microbatch: usize) {
        let job = process.job;
        let [previous, next] = self.neighbours();
        if let Some(from) = previous {
            let received = self.calls.start(process, &self.groups.forward, Call::Receive { from });
            process.wait_event(COMPUTE, received);
        }
        let extra = planted_ns!(process, ExtraKernel);
        if microbatch == 0 && extra > 0 {
            process.on_top(|process| compute(process, "model::recompute", EXTRA_KERNEL, extra));
        }
        self.layers(process, [0, 1], job.kernel_ns, |_, _| {});
        match next {
            Some(to) => {
                let sent = self.calls.start(process, &self.groups.forward, Call::Send { to });
                self.unfinished.push(sent);
            }
            None => compute(process, "aten::nll_loss", "nll_loss_kernel", job.kernel_ns / 30),
        }
    }

    fn backward(&mut self, process: &mut Process, is_last: bool) {
        let job = process.job;
        let [previous, next] = self.neighbours();
        if let Some(from) = next {
            let received = self.calls.start(process, &self.groups.backward, Call::Receive { from });
            process.wait_event(COMPUTE, received);
        }
        // Sharded gradients cannot be kept until the last microbatch, as whole ones are.
        let reduction = if job.sharded {
            Some(Call::ReduceScatter)
        } else {
            is_last.then_some(Call::AllReduce)
        };
        let reduce = |this: &mut Self, process: &mut Process| {
            if let Some(call) = reduction {
                let end = this.among_replicas(process, call);
                this.unfinished.extend(end);
            }
        };
        // As in real traces, the name of this frame differs from rank to rank.
        let address = 0x7f3a_1c00_0000_u64 + 0x1_0a40 * process.rank as u64;
        let engine = format!(
            "<built-in method run_backward of torch._C._EngineBase object at {address:#x}>"
        );
        process.frame(&engine, |process| {
            process.on_autograd_thread(|process| {
                self.layers(process, [2, 3], 2 * job.kernel_ns, reduce)
            });
        });
        if let Some(to) = previous {
            let sent = self.calls.start(process, &self.groups.backward, Call::Send { to });
            self.unfinished.push(sent);
        }
    }

    /// One pass through the stage's layers, each of which runs two `kernels` and then `after_layer`.
    fn layers(
        &mut self,
        process: &mut Process,
        kernels: [usize; 2],
        kernel_ns: i64,
        after_layer: impl Fn(&mut Self, &mut Process),
    ) {
        let job = process.job;
        let mut prefetched = None;
        for layer in 0..job.layers {
            if job.sharded {
                if let Some(gathered) =
                    prefetched.take().or_else(|| self.among_replicas(process, Call::AllGather))
                {
                    process.wait_event(COMPUTE, gathered);
                }
                if job.overlap && layer + 1 < job.layers {
                    prefetched = self.among_replicas(process, Call::AllGather);
                }
            }
            for kernel in kernels {
                compute(process, OPERATORS[kernel], KERNELS[kernel], kernel_ns);
            }
            if job.tensor_ranks > 1 {
                self.calls.blocking(process, &self.groups.tensor, Call::AllReduce);
            }
            after_layer(self, process);
        }
    }

    /// Queues a call among the replicas, if there are several. Gives its end if it overlaps.
    fn among_replicas(&mut self, process: &mut Process, call: Call) -> Option<Instant> {
        let group = &self.groups.replicas;
        if group.ranks.len() > 1 {
            if process.job.overlap {
                return Some(self.calls.start(process, group, call));
            }
            self.calls.blocking(process, group, call);
        }
        None
    }

    /// The ranks of the stages before and after this one.
    fn neighbours(&self) -> [Option<usize>; 2] {
        let rank = |stage: Option<usize>| self.groups.forward.ranks.get(stage?).copied();
        [self.stage.checked_sub(1), Some(self.stage + 1)].map(rank)
    }
}

/// An operator that launches one kernel, after the Python code that leads to it.
fn compute(process: &mut Process, operator: &str, kernel: &str, ns: i64) {
    process.busy(40);
    process.operator(operator, "", |process| {
        process.launch(COMPUTE, kernel, "", Work::Kernel(ns));
    });
}
