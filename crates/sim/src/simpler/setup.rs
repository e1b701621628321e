//! What stays the same from one dispatch to the next: the program, hosts, processes and clocks.

use std::io;
use std::path::PathBuf;

use super::Job;
use super::card::Card;
use super::program::Program;
use crate::check::within;
use crate::dice::Dice;
use crate::link::Noise;
use crate::straggler::check_kernel;
use crate::{Clock, int};

/// The a2a3 counter runs at 50 MHz.
pub(super) const TICK_NS: i64 = 20;
pub(super) const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

#[derive(Debug)]
pub(super) struct Setup<'a> {
    pub(super) job: &'a Job,
    pub(super) dice: Dice,
    pub(super) noise: Noise,
    pub(super) program: Program,
    pub(super) card: Card,
    pub(super) hosts: Vec<HostSetup>,
    pub(super) ranks: Vec<RankSetup>,
    /// When the job starts.
    pub(super) start: i64,
}

#[derive(Debug)]
pub(super) struct HostSetup {
    /// Its folder, relative to the job's.
    pub(super) dir: PathBuf,
    pub(super) boot_id: String,
    /// How far its monotonic clock is ahead of true time.
    pub(super) offset_ns: i64,
    pub(super) parent_pid: usize,
}

#[derive(Debug)]
pub(super) struct RankSetup {
    pub(super) host: usize,
    /// Its number on its host.
    pub(super) local: usize,
    pub(super) pid: usize,
    pub(super) clock: Clock,
}

impl<'a> Setup<'a> {
    pub(super) fn new(job: &'a Job) -> io::Result<Self> {
        job.check()?;
        let program = Program::new(job);
        if let Some(straggler) = &job.straggler {
            straggler.check(job.ranks, job.dispatches, &program.workers())?;
        }
        if let Some(regression) = &job.regression {
            within("percent", regression.percent, 1..=10_000)?;
            check_kernel(&regression.kernel, &program.workers())?;
        }
        let dice = Dice::new(job.seed);
        let start = dice.of("uptime").between(3 * DAY, 11 * DAY);
        let hosts: Vec<_> = (0..job.hosts).map(|host| HostSetup::new(job, host, dice)).collect();
        let ranks =
            (0..job.ranks).map(|rank| RankSetup::new(job, rank, &hosts, start, dice)).collect();
        let noise = Noise::new(job.jitter_ns, job.link_kind(), job.ranks);
        Ok(Self { job, dice, noise, program, card: Card::new(job.cores), hosts, ranks, start })
    }

    /// The four words of the program's SHA-256, which no seed changes.
    pub(super) fn digest(&self) -> [u64; 4] {
        let dice = self.program.kernels.iter().fold(Dice::new(0), |dice, name| dice.of(name));
        [0, 1, 2, 3].map(|word| dice.at(self.job.steps).at(word).bits())
    }
}

impl HostSetup {
    fn new(job: &Job, host: usize, dice: Dice) -> Self {
        let dice = dice.of("host").at(host);
        let hex = format!("{:016x}{:016x}", dice.at(0).bits(), dice.at(1).bits());
        let groups = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]];
        Self {
            dir: if job.hosts > 1 { format!("node{host}").into() } else { PathBuf::new() },
            boot_id: groups.join("-"),
            offset_ns: int(host) * DAY / 4 + int(host.min(1)) * dice.of("boot").between(0, DAY / 8),
            parent_pid: 41_200 + 7 * host,
        }
    }
}

impl RankSetup {
    fn new(job: &Job, rank: usize, hosts: &[HostSetup], start: i64, dice: Dice) -> Self {
        let per_host = job.ranks_per_host();
        let (host, local) = (rank / per_host, rank % per_host);
        let drawn_offset = dice.of("counter").at(rank).between(-20 * SECOND, 20 * SECOND);
        let max_ppb = 1000 * job.max_drift_ppm;
        let drawn_ppb = dice.of("drift").at(rank).between(-max_ppb, max_ppb);
        let clock = Clock {
            origin_ns: start,
            offset_ns: job.counter_offset_ns.get(rank).copied().unwrap_or(drawn_offset),
            drift_ppb: job.drift_ppm.get(rank).map_or(drawn_ppb, |ppm| 1000 * ppm),
            tick_ns: TICK_NS,
        };
        // Nothing promises that pids ascend with the rank, so here they do not.
        let pid = hosts[host].parent_pid + 140 + 3 * ((local + 1) % per_host);
        Self { host, local, pid, clock }
    }
}
