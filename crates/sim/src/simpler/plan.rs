//! Timing a dispatch across its ranks.
//!
//! Ranks affect each other only at links. A first pass walks all ranks in step and keeps just the
//! time at which each leaves each segment. After that any rank's rows can be rebuilt alone, so no
//! more than one rank's are ever in memory.

use super::execute::{END_TO_FINISH_NS, Executor, KernelRow};
use super::program::Role;
use super::setup::Setup;
use crate::link::{Arrival, releases};
use crate::{Link, int};

#[derive(Debug)]
pub(super) struct DispatchPlan {
    dispatch: usize,
    /// By rank, when its first task is ready.
    pub(super) starts: Vec<i64>,
    /// By segment and then by rank, when the segment's last task is over.
    exits: Vec<Vec<i64>>,
    pub(super) links: Vec<Link>,
}

/// All that one card did in a dispatch, in true time.
#[derive(Debug, Default)]
pub(super) struct CardActivity {
    /// In the order of submission, which on each core is the order in time.
    pub(super) rows: Vec<KernelRow>,
    /// The core and the time of release of each deferred wait.
    pub(super) polls: Vec<(usize, i64)>,
}

impl DispatchPlan {
    /// Times a dispatch in which a punctual rank's first task is ready at `due`.
    pub(super) fn new(setup: &Setup, dispatch: usize, due: i64) -> Self {
        let job = setup.job;
        let starts: Vec<_> =
            (0..job.ranks).map(|rank| due + lateness(setup, dispatch, rank)).collect();
        let (mut exits, mut links, mut rows) = (Vec::<Vec<i64>>::new(), Vec::new(), Vec::new());
        for segment in setup.program.segments() {
            let arrive = |rank: usize| {
                let start = exits.last().map_or(starts[rank], |exit| exit[rank] + END_TO_FINISH_NS);
                rows.clear();
                Executor { setup, dispatch, rank }.run(segment, start, &mut rows)
            };
            let arrivals: Vec<Arrival> = (0..job.ranks).map(arrive).collect();
            let Some(((sender, wait), kind)) = segment.link().zip(job.link_kind()) else {
                exits.push(arrivals.iter().map(|arrival| arrival.unhindered_end).collect());
                continue;
            };
            let mut exit = Vec::with_capacity(job.ranks);
            for group in arrivals.chunks(job.group_size()) {
                let first = exit.len();
                let dice = setup.dice.of("exit").at(dispatch).at(segment.index).at(first);
                exit.extend(releases(kind, group, setup.noise, dice));
                let members = (first..exit.len())
                    .map(|rank| arrivals[rank].member(rank, exit[rank], &setup.ranks[rank].clock))
                    .collect();
                links.push(Link {
                    name: wait.name.clone(),
                    sender: sender.name.clone(),
                    kind,
                    members,
                });
            }
            exits.push(exit);
        }
        Self { dispatch, starts, exits, links }
    }

    /// When the scheduler sees the rank's last task finish.
    pub(super) fn finish(&self, rank: usize) -> i64 {
        self.exits.last().map_or(self.starts[rank], |exit| exit[rank] + END_TO_FINISH_NS)
    }

    pub(super) fn replay(&self, setup: &Setup, rank: usize) -> CardActivity {
        let executor = Executor { setup, dispatch: self.dispatch, rank };
        let mut activity = CardActivity::default();
        let mut start = self.starts[rank];
        for (segment, exit) in setup.program.segments().zip(&self.exits) {
            executor.run(segment, start, &mut activity.rows);
            if let Some(((_, wait), row)) = segment.link().zip(activity.rows.last_mut()) {
                if setup.job.deferred_waits && wait.role == Role::Wait {
                    activity.polls.push((row.core, exit[rank]));
                } else {
                    row.end = exit[rank];
                }
            }
            start = exit[rank] + END_TO_FINISH_NS;
        }
        activity
    }
}

/// The rows that a run shortly before the job left in a card's buffers: those of its first segment.
pub(super) fn stale_rows(setup: &Setup, rank: usize) -> Vec<KernelRow> {
    let mut rows = Vec::new();
    if let Some(segment) = setup.program.segments().next().filter(|_| setup.job.stale_rows) {
        let earlier = Executor { setup, dispatch: setup.job.dispatches, rank };
        let length = earlier.run(segment, 0, &mut rows).unhindered_end;
        let age = setup.dice.of("stale").between(13_000, 27_000) * 1_000_000 + 50_000 * int(rank);
        for row in &mut rows {
            row.dispatch += setup.start - age - length;
            row.end += setup.start - age - length;
        }
    }
    rows
}

fn lateness(setup: &Setup, dispatch: usize, rank: usize) -> i64 {
    let job = setup.job;
    let straggler =
        job.straggler.as_ref().filter(|late| late.rank == rank && late.strikes_in(dispatch));
    job.launch_skew_ns.get(rank).copied().unwrap_or(0)
        + straggler.map_or(0, |late| late.launch_delay_ns())
        + setup.dice.of("launch").at(dispatch).at(rank).between(0, setup.noise.launch_ns)
}
