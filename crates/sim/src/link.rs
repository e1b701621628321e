//! When the members of a link leave it, and how much noise a job may have.

use crate::dice::Dice;
use crate::{Clock, LinkKind, Member, int};

/// The least time from a sender's start until a peer can see its signal.
const LATENCY_NS: i64 = 1_500;
/// Real collectives end within a few microseconds of each other, however noisy the job.
const MAX_EXIT_SPREAD_NS: i64 = 5_000;

/// A job's jitter, shared out among its causes.
///
/// An arrival is the launch or the previous exit, plus the work since. Each pair of shares sums to
/// no more than the jitter, so neither can the difference between two arrivals.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Noise {
    pub(crate) launch_ns: i64,
    /// For all the work between two links.
    pub(crate) work_ns: i64,
    exit_ns: i64,
}

impl Noise {
    pub(crate) fn new(jitter_ns: i64, kind: Option<LinkKind>, ranks: usize) -> Self {
        // A delay needs a whole lap to reach every rank of a ring, and noise adds up meanwhile.
        let ns = if kind == Some(LinkKind::Ring) { jitter_ns / int(ranks) } else { jitter_ns };
        Self { launch_ns: ns / 2, work_ns: ns / 2, exit_ns: (ns / 4).min(MAX_EXIT_SPREAD_NS) }
    }
}

/// How one rank reaches a link.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Arrival {
    pub(crate) sender_start: i64,
    pub(crate) wait_start: i64,
    /// When the wait would end if no peer were behind.
    pub(crate) unhindered_end: i64,
}

impl Arrival {
    pub(crate) fn member(&self, rank: usize, release: i64, clock: &Clock) -> Member {
        Member {
            rank,
            sender_start_ns: clock.recorded(self.sender_start),
            wait_start_ns: clock.recorded(self.wait_start),
            wait_end_ns: clock.recorded(release),
        }
    }

    fn latest(self, other: Self) -> Self {
        Self {
            sender_start: self.sender_start.max(other.sender_start),
            wait_start: self.wait_start.max(other.wait_start),
            unhindered_end: self.unhindered_end.max(other.unhindered_end),
        }
    }
}

/// When each member's wait ends. As on hardware, that can be before a peer's sender has ended.
pub(crate) fn releases(kind: LinkKind, arrivals: &[Arrival], noise: Noise, dice: Dice) -> Vec<i64> {
    let last = arrivals.iter().copied().reduce(Arrival::latest).unwrap_or_default();
    let release = |(index, own): (usize, &Arrival)| {
        let awaited = match kind {
            LinkKind::Ring => arrivals[(index + arrivals.len() - 1) % arrivals.len()],
            LinkKind::Signal | LinkKind::Barrier => last,
        };
        let signalled = awaited.unhindered_end - dice.at(index).between(0, noise.exit_ns);
        signalled.max(awaited.sender_start + LATENCY_NS).max(own.unhindered_end)
    };
    arrivals.iter().enumerate().map(release).collect()
}
