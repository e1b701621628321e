//! Jobs as the simpler runtime captures them.

mod card;
mod deps;
mod execute;
mod identity;
mod invocation;
mod job;
mod log;
mod phases;
mod plan;
mod presets;
mod program;
mod records;
mod world;

use std::path::{Path, PathBuf};
use std::{fs, io};

use invocation::{Invocation, LEAD_NS};
pub use job::{Comm, Evidence, Job, Model, Regression, Schema, Submission};
use plan::Plan;
use world::{Host, Rank, World};

use crate::text::{append, create};
use crate::truth::waiting;
use crate::{DispatchTruth, RankTruth, Truth};

/// The pause between one dispatch's last completion and the next submit.
const PAUSE_NS: i64 = 400_000;

impl Job {
    /// Writes the job's captures and logs under `dir`, replacing files of the same names.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if the job is impossible, and any error from writing.
    pub fn write(&self, dir: impl AsRef<Path>) -> io::Result<Truth> {
        let (world, root) = (World::new(self)?, dir.as_ref());
        for host in &world.hosts {
            fs::create_dir_all(root.join(&host.dir))?;
        }
        if self.has_logs() {
            let parents = world.hosts.iter().map(|host| (host, host.parent_pid));
            let children = world.ranks.iter().map(|rank| (&world.hosts[rank.host], rank.pid));
            for (host, pid) in parents.chain(children) {
                create(&log_path(root, host, pid), |out| {
                    log::write_header(out, &world, host, pid)
                })?;
            }
        }
        let mut now = world.start;
        let dispatches =
            (0..self.dispatches).map(|index| write_dispatch(&world, root, index, &mut now));
        Ok(Truth { dispatches: dispatches.collect::<io::Result<_>>()? })
    }
}

/// One rank in one dispatch.
struct Capture<'a> {
    world: &'a World<'a>,
    host: &'a Host,
    rank: &'a Rank,
    dispatch: usize,
    run_id: usize,
    invocation: Invocation,
}

/// Writes the dispatch that is submitted at `now`, and moves `now` on to the next.
fn write_dispatch(
    world: &World,
    root: &Path,
    dispatch: usize,
    now: &mut i64,
) -> io::Result<DispatchTruth> {
    let (job, start) = (world.job, *now);
    // Stale rows come from run 1.
    let run_id = dispatch + 1 + usize::from(job.stale_rows);
    let plan = Plan::new(world, dispatch, start + log::handover_ns(world) + LEAD_NS);
    let waits = waiting(&plan.links, job.ranks);

    let (mut ranks, mut run_ends) = (Vec::new(), Vec::new());
    for (index, rank) in world.ranks.iter().enumerate() {
        let invocation =
            Invocation::new(world, dispatch, index, plan.starts[index]..plan.finish(index));
        run_ends.push(invocation.run.end);
        let capture =
            Capture { world, host: &world.hosts[rank.host], rank, dispatch, run_id, invocation };
        ranks.push(write_capture(&capture, root, &plan, index, waits[index])?);
    }
    for (host, run_ends) in world.hosts.iter().zip(run_ends.chunks(job.ranks_per_host())) {
        let completions = &log::completions(run_ends);
        *now = completions.iter().map(|(_, span)| span.end + PAUSE_NS).fold(*now, i64::max);
        if job.has_logs() {
            let run = log::ParentRun { world, host, run_id, start, completions };
            append(&log_path(root, host, host.parent_pid), |out| run.write(out))?;
        }
    }
    let straggler = job.straggler.clone().filter(|late| late.strikes_in(dispatch));
    Ok(DispatchTruth { name: format!("d{dispatch}"), run_id, ranks, links: plan.links, straggler })
}

fn write_capture(
    capture: &Capture,
    root: &Path,
    plan: &Plan,
    index: usize,
    wait_ns: i64,
) -> io::Result<RankTruth> {
    let Capture { world, host, rank, dispatch, .. } = *capture;
    let dir = host.dir.join(format!("rank{}/d{dispatch}", rank.local));
    let path = root.join(&dir);
    let (activity, stale) = (plan.replay(world, index), plan::stale_rows(world, index));

    fs::create_dir_all(&path)?;
    create(&path.join("dispatch_identity.json"), |out| identity::write_sidecar(out, capture))?;
    create(&path.join("chip_swimlane_records.json"), |out| {
        records::write(out, capture, &activity, &stale)
    })?;
    create(&path.join("deps.json"), |out| deps::write(out, world, index))?;
    if world.job.kernel_names {
        create(&path.join("name_map.json"), |out| {
            identity::write_name_map(out, &world.program.kernels)
        })?;
    }
    if world.job.has_logs() {
        append(&log_path(root, host, rank.pid), |out| log::write_child(out, capture))?;
    }

    let rows = &activity.rows;
    Ok(RankTruth {
        dir,
        host: rank.host,
        host_offset_ns: host.offset_ns,
        pid: rank.pid,
        clock: rank.clock,
        start_ns: rank.clock.recorded(rows.iter().map(|row| row.start()).min().unwrap_or_default()),
        end_ns: rank.clock.recorded(rows.iter().map(|row| row.end).max().unwrap_or_default()),
        rows: rows.len(),
        stale_rows: stale.len(),
        wait_ns,
    })
}

fn log_path(root: &Path, host: &Host, pid: usize) -> PathBuf {
    root.join(&host.dir).join(format!("host.{pid}.log"))
}
