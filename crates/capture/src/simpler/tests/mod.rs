//! Tests of whole folders, and what they are built with.

mod anchors;
mod containment;
mod host_view;
mod layouts;
mod pairing;
mod public;
mod simulated;
mod stale;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use swimlane_model::{Capture, Order};
use tempfile::TempDir;

use crate::{DispatchCaptures, Inventory, ReadError, ReadOptions, Run, discover};

/// The counter of the hand-built captures ticks every 20 ns.
const TICKS_PER_US: u64 = 50;
const RECORDS: &str = "chip_swimlane_records.json";

/// A folder to build a run in.
struct Tree(TempDir);

impl Tree {
    fn new() -> Self {
        Self(tempfile::Builder::new().prefix("run").tempdir().unwrap())
    }

    fn path(&self, below: &str) -> PathBuf {
        self.0.path().join(below).components().collect()
    }

    fn write(&self, below: &str, content: impl ToString) -> &Self {
        let path = self.path(below);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
        self
    }

    /// A capture in `dir` whose one kernel runs for `us` microseconds.
    fn capture(&self, dir: &str, us: u64) -> &Self {
        self.write(&format!("{dir}/{RECORDS}"), records(&[row(0, 0, 1, 1_000_000, us)], json!({})))
    }

    fn sidecar(&self, dir: &str, sidecar: Value) -> &Self {
        self.write(&format!("{dir}/dispatch_identity.json"), sidecar)
    }

    fn find(&self, below: &[&str], options: &ReadOptions) -> Inventory {
        let paths: Vec<_> = below.iter().map(|below| self.path(below)).collect();
        discover(&paths, options).unwrap()
    }

    fn job(&self, below: &str) -> Run {
        only_job(&self.path(below), &ReadOptions::default())
    }

    /// Reads all the captures as one dispatch.
    fn read_with(&self, options: &ReadOptions) -> Result<DispatchCaptures, ReadError> {
        let job = only_job(self.0.path(), options);
        job.read(&Vec::from_iter(0..job.sources.len()))
    }

    fn read(&self) -> DispatchCaptures {
        self.read_with(&ReadOptions::default()).unwrap()
    }

    fn read_one(&self) -> Capture {
        self.read().captures.swap_remove(0)
    }
}

fn only_job(path: &Path, options: &ReadOptions) -> Run {
    let mut jobs = discover(&[path.to_owned()], options).unwrap().runs;
    assert_eq!(jobs.len(), 1, "{}", path.display());
    jobs.remove(0)
}

/// The sources of `job` with this `dK`, in the order of their ranks.
fn dispatch(job: &Run, index: u32) -> Vec<usize> {
    let mut members = Vec::from_iter(0..job.sources.len());
    members.retain(|&member| job.sources[member].index == Some(index));
    members.sort_by_key(|&member| job.sources[member].rank);
    members
}

fn row(core: u32, task: u64, count: u64, start_us: u64, us: u64) -> Value {
    json!([core, task, count, start_us * TICKS_PER_US, (start_us + us) * TICKS_PER_US])
}

fn records(rows: &[Value], metadata: Value) -> Value {
    let metadata = with(json!({ "clock_freq_hz": 50_000_000 }), metadata);
    json!({ "chip_swimlane_level": 1, "metadata": metadata, "aicore_tasks": rows })
}

/// The sidecar of `rank`, submitted alone as its `run`-th dispatch.
fn sidecar(rank: u32, run: u64) -> Value {
    json!({
        "schema_version": 1, "run_id": run, "task_slot": rank, "group_index": 0, "group_size": 1,
        "chip_rank": rank, "local_capture_index": run - 1, "endpoint_dispatch_id": run,
        "pipeline_slot": 0, "pipeline_generation": run, "callable_digest": "ab",
    })
}

fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// One line of a host log. Times are in microseconds.
fn line(pid: u64, inv: u64, name: &str, (start, length): (u64, u64), attributes: &str) -> String {
    let (ts, dur) = (start * 1000, length * 1000);
    format!(
        "[STRACE] v=1 pid={pid} tid={pid} inv={inv} hid=0 depth=0 name={name} ts={ts} dur={dur} \
         {attributes}\n"
    )
}

/// An invocation whose window is the 100 ms from second `inv`. Its device prepares for 200 µs,
/// schedules for `sched_us` and winds up for 50 µs.
fn invocation(pid: u64, inv: u64, sched_us: u64, numbered: bool) -> String {
    let (start, wall) = (inv * 1_000_000, "chip.run.runner_run.device_wall");
    let numbers = format!("run_id={inv} dispatch_id={inv} slot_id=0 generation={inv}");
    [
        line(pid, inv, "chip.run.runner_run", (start, 100_000), ""),
        line(pid, inv, wall, (0, sched_us + 260), "clk=dev"),
        line(pid, inv, &format!("{wall}.preamble"), (0, 200), "clk=dev"),
        line(pid, inv, &format!("{wall}.sched"), (200, sched_us), "clk=dev"),
        line(pid, inv, &format!("{wall}.post_orch"), (200 + sched_us, 50), "clk=dev"),
        line(pid, inv, "chip.run", (start - 10, 100_020), if numbered { &numbers } else { "" }),
    ]
    .concat()
}

/// The `pid:inv` that a capture was paired with.
fn paired(capture: &Capture) -> Option<&str> {
    let (_, fact) = capture.facts.iter().find(|(name, _)| *name == "host log")?;
    fact.rsplit(' ').next()
}

fn pairs(loaded: &DispatchCaptures) -> Vec<Option<&str>> {
    loaded.captures.iter().filter(|capture| capture.rank.is_some()).map(paired).collect()
}

fn note<'a>(capture: &'a Capture, code: &str) -> Option<&'a str> {
    capture.notes.iter().find(|note| note.code.name() == code).map(|note| note.message.as_str())
}

/// The cause and remedy of a capture's having no place.
fn problem(capture: &Capture) -> Option<String> {
    let problem = capture.clock.calibration.problem.as_ref()?;
    Some(format!("{}. {}", problem.cause, problem.remedy))
}

fn stale_rows(capture: &Capture) -> u64 {
    capture.kernel_rows.left_out.get("stale").copied().unwrap_or_default()
}

/// Checks all of a capture's evidence against the true host time at which each reading began.
fn assert_evidence_holds(capture: &Capture, true_ns: impl Fn(i64) -> i64) {
    let calibration = &capture.clock.calibration;
    assert_eq!(problem(capture), None, "{}", capture.path.display());
    for it in &calibration.statements {
        let (host, own) = (it.host.0, true_ns(it.own.0));
        let holds = if it.order == Order::HostFirst { host <= own } else { own <= host };
        assert!(holds, "{}: host {host}, device {own}", it.claim);
    }
    for it in calibration.anchors.iter().flat_map(|it| it.opening.iter().chain(&it.closing)) {
        let (earliest, latest) = (true_ns(it.device.start.0), true_ns(it.device.end.0));
        assert!(earliest <= it.host.end.0 && it.host.start.0 <= latest, "{it:?}");
    }
}
