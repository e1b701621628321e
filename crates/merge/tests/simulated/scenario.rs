//! Making up a job from a seed, and merging it.

use std::fmt::Write as _;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use swimlane_capture::{ReadOptions, discover};
use swimlane_sim::{Comm, DispatchTruth, Evidence, Job, Schema, Straggler, Submission};
use swimlane_timeline::{Options, Rules, Timeline, dispatches, merge};

/// A job, and what its user knows about it.
#[derive(Debug)]
pub(crate) struct Scenario {
    pub(crate) job: Job,
    /// Whether a rules file gives its groups or its ring.
    pub(crate) declared: bool,
}

pub(crate) struct Run {
    pub(crate) truth: DispatchTruth,
    pub(crate) timeline: Timeline,
}

/// The default job with as few rows as it can have.
pub(crate) fn tiny() -> Job {
    Job { cores: 3, blocks: 1, data_tensors: false, ..Job::default() }
}

impl From<Job> for Scenario {
    fn from(job: Job) -> Self {
        Self { job, declared: false }
    }
}

impl Scenario {
    pub(crate) fn seeded(seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut ranks = rng.random_range(2..=16);
        let comm = match seed % 6 {
            0 => Comm::Collective,
            1 => Comm::Ring,
            2 => {
                let size = rng.random_range(2..=4);
                ranks = size * rng.random_range(2..=4);
                Comm::Groups(size)
            }
            _ => Comm::AllPeers,
        };
        let steps = rng.random_range(1..=3_u8);
        let length_ns = 1_000_000 * [1, 2, 10, 100, 1_000, 20_000].choose(&mut rng).unwrap();
        let task_ns = length_ns / 10 / i64::from(steps);
        let jitter_ns = task_ns * rng.random_range(10..=60) / 100;
        let evidence =
            *[Evidence::Anchors, Evidence::Logs, Evidence::Both].choose(&mut rng).unwrap();
        let deferred_waits = comm != Comm::Collective && rng.random_bool(0.3);
        let job = Job {
            seed,
            ranks,
            comm,
            steps: steps.into(),
            task_ns,
            jitter_ns,
            evidence,
            deferred_waits,
            level: if evidence == Evidence::Logs { rng.random_range(1..=4) } else { 4 },
            blocks: rng.random_range(1..=2),
            decoys: rng.random(),
            max_drift_ppm: *[0, 20, 95].choose(&mut rng).unwrap(),
            launch_marker: rng.random(),
            device_cycles: rng.random(),
            schema: if rng.random() { Schema::New } else { Schema::Old },
            submission: if rng.random() { Submission::Group } else { Submission::OneByOne },
            straggler: straggler(&mut rng, ranks, comm, 3 * jitter_ns),
            ..tiny()
        };
        // A declared wait ends where its bar does, which is false of a deferred one.
        let can_declare = matches!(comm, Comm::Groups(_) | Comm::Ring) && !deferred_waits;
        Self { job, declared: can_declare && rng.random_bool(0.7) }
    }

    pub(crate) fn run(&self) -> Result<Run, String> {
        let dir = tempfile::tempdir().unwrap();
        let truth = self.job.write(dir.path()).unwrap().dispatches.remove(0);
        let rules = dir.path().join(Rules::FILE_NAME);
        std::fs::write(&rules, self.rules()).unwrap();
        let options = Options { rules: Rules::read(&rules).unwrap(), ..Options::default() };

        let read = ReadOptions { draw: false, ..ReadOptions::default() };
        let job = discover(&[dir.path().into()], &read).map_err(|e| e.to_string())?.runs.remove(0);
        let dispatch = dispatches(&job, None).remove(0);
        let loaded = job.read(&dispatch.members).map_err(|error| error.to_string())?;
        let timeline = merge(&dispatch, loaded, &options).map_err(|r| r.refusal.message)?;
        Ok(Run { truth, timeline })
    }

    fn rules(&self) -> String {
        let who = match self.job.comm {
            Comm::Ring if self.declared => "peers = 'previous'".to_owned(),
            Comm::Groups(size) if self.declared => {
                let ranks = Vec::from_iter(0..self.job.ranks);
                format!("groups = {:?}", Vec::from_iter(ranks.chunks(size)))
            }
            _ => return String::new(),
        };
        let mut rules = String::new();
        for link in ["attn_allreduce", "mlp_allreduce"] {
            writeln!(rules, "[[signal]]\nsender = '{link}_push'\nwait = '{link}_wait'\n{who}")
                .unwrap();
        }
        rules
    }
}

fn straggler(rng: &mut ChaCha8Rng, ranks: usize, comm: Comm, ns: i64) -> Option<Straggler> {
    let rank = rng.random_range(0..ranks);
    let kernel = ["o_proj", "gate_up_proj", "down_proj"].choose(rng).unwrap();
    match rng.random_range(0..8) {
        0 => None,
        1 => Some(Straggler::launched_late(rank, ns)),
        2 if comm == Comm::AllPeers => Some(Straggler::delayed(rank, "mlp_allreduce_push", ns)),
        _ => Some(Straggler::delayed(rank, kernel, ns)),
    }
}
