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
mod setup;

use std::path::{Path, PathBuf};
use std::{fs, io};

use invocation::{Invocation, LEAD_NS};
pub use job::{Comm, Evidence, Job, Model, Regression, Schema, Submission};
use plan::DispatchPlan;
use setup::{HostSetup, RankSetup, Setup};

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
        let (setup, root) = (Setup::new(self)?, dir.as_ref());
        for host in &setup.hosts {
            fs::create_dir_all(root.join(&host.dir))?;
        }
        if self.has_logs() {
            let parents = setup.hosts.iter().map(|host| (host, host.parent_pid));
            let children = setup.ranks.iter().map(|rank| (&setup.hosts[rank.host], rank.pid));
            for (host, pid) in parents.chain(children) {
                create(&log_path(root, host, pid), |out| {
                    log::write_header(out, &setup, host, pid)
                })?;
            }
        }
        let mut now = setup.start;
        let dispatches =
            (0..self.dispatches).map(|index| write_dispatch(&setup, root, index, &mut now));
        Ok(Truth { dispatches: dispatches.collect::<io::Result<_>>()? })
    }
}

/// One rank in one dispatch.
struct RankDispatch<'a> {
    setup: &'a Setup<'a>,
    host: &'a HostSetup,
    rank: &'a RankSetup,
    dispatch: usize,
    run_id: usize,
    invocation: Invocation,
}

/// Writes the dispatch that is submitted at `now`, and moves `now` on to the next.
fn write_dispatch(
    setup: &Setup,
    root: &Path,
    dispatch: usize,
    now: &mut i64,
) -> io::Result<DispatchTruth> {
    let (job, start) = (setup.job, *now);
    // Stale rows come from run 1.
    let run_id = dispatch + 1 + usize::from(job.stale_rows);
    let plan = DispatchPlan::new(setup, dispatch, start + log::handover_ns(setup) + LEAD_NS);
    let waits = waiting(&plan.links, job.ranks);

    let (mut ranks, mut run_ends) = (Vec::new(), Vec::new());
    for (index, rank) in setup.ranks.iter().enumerate() {
        let invocation =
            Invocation::new(setup, dispatch, index, plan.starts[index]..plan.finish(index));
        run_ends.push(invocation.run.end);
        let capture = RankDispatch {
            setup,
            host: &setup.hosts[rank.host],
            rank,
            dispatch,
            run_id,
            invocation,
        };
        ranks.push(write_capture(&capture, root, &plan, index, waits[index])?);
    }
    for (host, run_ends) in setup.hosts.iter().zip(run_ends.chunks(job.ranks_per_host())) {
        let completions = &log::completions(run_ends);
        *now = completions.iter().map(|(_, span)| span.end + PAUSE_NS).fold(*now, i64::max);
        if job.has_logs() {
            let run = log::ParentRun { setup, host, run_id, start, completions };
            append(&log_path(root, host, host.parent_pid), |out| run.write(out))?;
        }
    }
    let straggler = job.straggler.clone().filter(|late| late.strikes_in(dispatch));
    Ok(DispatchTruth { name: format!("d{dispatch}"), run_id, ranks, links: plan.links, straggler })
}

fn write_capture(
    capture: &RankDispatch,
    root: &Path,
    plan: &DispatchPlan,
    index: usize,
    wait_ns: i64,
) -> io::Result<RankTruth> {
    let RankDispatch { setup, host, rank, dispatch, .. } = *capture;
    let dir = host.dir.join(format!("rank{}/d{dispatch}", rank.local));
    let path = root.join(&dir);
    let (activity, stale) = (plan.replay(setup, index), plan::stale_rows(setup, index));

    fs::create_dir_all(&path)?;
    create(&path.join("dispatch_identity.json"), |out| identity::write_sidecar(out, capture))?;
    create(&path.join("chip_swimlane_records.json"), |out| {
        records::write(out, capture, &activity, &stale)
    })?;
    create(&path.join("deps.json"), |out| deps::write(out, setup, index))?;
    if setup.job.kernel_names {
        create(&path.join("name_map.json"), |out| {
            identity::write_name_map(out, &setup.program.kernels)
        })?;
    }
    if setup.job.has_logs() {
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

fn log_path(root: &Path, host: &HostSetup, pid: usize) -> PathBuf {
    root.join(&host.dir).join(format!("host.{pid}.log"))
}
