//! Training jobs on GPUs, in which what a fault costs is known.
//!
//! Each rank's `program` runs on a `process` that behaves as PyTorch and CUDA do: the host queues
//! work on streams and runs ahead of them, until it asks for a result. That gives every event's
//! start and end as an instant that must follow some others, and `timing` then finds them all.
//!
//! Noise depends only on the seed and on the place in the program. So the same job without a fault
//! has the same noise, and the difference between the two lengths is exactly what the fault cost.

mod calls;
mod fault;
mod job;
mod process;
mod program;
mod random;
mod recording;
mod timing;

use std::path::Path;
use std::{fs, io};

use serde::Serialize;

pub use fault::{Fault, Slowdown};
pub use job::TrainingJob;
use process::{Cluster, Process};
use recording::Recording;

use super::file::{START_NS, file_name};
use crate::Clock;
use crate::text::create;

/// What really held a [`TrainingJob`] up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TrainingTruth {
    /// From the start of the first work on any GPU to the end of the last.
    pub makespan_ns: i64,
    /// The same without any of the faults.
    pub healthy_makespan_ns: i64,
    /// One for each of the job's faults, in their order.
    pub faults: Vec<FaultTruth>,
}

/// What one planted fault did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FaultTruth {
    /// The ranks that it struck in some step, in ascending order.
    pub late_ranks: Vec<usize>,
    /// `compute`, `host` or `launch_skew`.
    pub cause: &'static str,
    /// A word in the name of the kernel, annotation or frame that took longer, if the trace has one.
    pub name: Option<String>,
    /// How much shorter the makespan is without this fault alone. It can be 0, since a host that
    /// runs ahead of its GPU, or a stage that would wait anyway, can lose time for free.
    pub saving_ns: i64,
}

impl TrainingJob {
    /// Writes `rank<N>.pt.trace.json` for each rank into `dir`, replacing files of those names.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if the job is impossible, and any error from writing.
    pub fn write(&self, dir: impl AsRef<Path>) -> io::Result<TrainingTruth> {
        self.check()?;
        fs::create_dir_all(&dir)?;
        let run = self.run(&self.faults)?;
        for (rank, recording) in run.recordings.iter().enumerate() {
            let host = rank / self.ranks_per_host();
            let offset_ns = self.wall_offset_ns.get(host).copied().unwrap_or(0);
            let clock = Clock { origin_ns: START_NS, offset_ns, drift_ppb: 0, tick_ns: 1 };
            let path = dir.as_ref().join(file_name(rank));
            create(&path, |out| recording.write(out, self, clock, &run.times))?;
        }

        let makespan_ns = run.makespan_ns();
        let truth_of = |(index, fault): (usize, &Fault)| {
            let others = [&self.faults[..index], &self.faults[index + 1..]].concat();
            Ok(FaultTruth {
                late_ranks: fault.struck_ranks(self.steps),
                cause: fault.slowdown.cause(),
                name: fault.slowdown.name(self.stacks).map(Into::into),
                saving_ns: makespan_ns - self.run(&others)?.makespan_ns(),
            })
        };
        let faults: Vec<_> =
            self.faults.iter().enumerate().map(truth_of).collect::<io::Result<_>>()?;
        let healthy_makespan_ns = match &faults[..] {
            [] => makespan_ns,
            [only] => makespan_ns - only.saving_ns,
            _ => self.run(&[])?.makespan_ns(),
        };
        Ok(TrainingTruth { makespan_ns, healthy_makespan_ns, faults })
    }

    fn run(&self, faults: &[Fault]) -> io::Result<Run> {
        let mut cluster = Cluster::default();
        let record = |rank| program::run(Process::new(self, faults, rank, &mut cluster));
        let recordings = (0..self.ranks()).map(record).collect();
        let times = cluster.timing.solve(START_NS);
        Ok(Run { recordings, times: times.ok_or_else(|| io::Error::other("the job deadlocks"))? })
    }
}

/// What each rank did, and when.
struct Run {
    recordings: Vec<Recording>,
    times: timing::Times,
}

impl Run {
    fn makespan_ns(&self) -> i64 {
        let work = self.recordings.iter().flat_map(|it| it.device_work(&self.times));
        let whole = work.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        whole.map_or(0, |whole| whole.end - whole.start)
    }
}
