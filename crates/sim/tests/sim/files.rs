//! Reading a written job back, plainly.

use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde_json::Value;
use swimlane_sim::{Job, Link, RankTruth, Truth};
use tempfile::TempDir;

pub(crate) type Span = RangeInclusive<i64>;

pub(crate) fn encloses(outer: &Span, inner: &Span) -> bool {
    outer.start() <= inner.start() && inner.start() <= inner.end() && inner.end() <= outer.end()
}

pub(crate) fn json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn int(value: &Value) -> i64 {
    value.as_i64().or_else(|| value.as_str()?.parse().ok()).unwrap()
}

pub(crate) fn cycles(record: &Value) -> Span {
    int(&record["start_cycles"])..=int(&record["end_cycles"])
}

/// Every file under `root`, by its relative path.
pub(crate) fn tree(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| (path.strip_prefix(root).unwrap().into(), fs::read(&path).unwrap());
    files.filter(|path| path.is_file()).map(read).collect()
}

/// How far apart the first and the last member arrived.
pub(crate) fn spread(link: &Link) -> i64 {
    let arrivals = link.members.iter().map(|member| member.sender_start_ns);
    arrivals.clone().max().unwrap() - arrivals.min().unwrap()
}

pub(crate) struct Run {
    pub(crate) job: Job,
    pub(crate) dir: TempDir,
    pub(crate) truth: Truth,
}

impl Run {
    pub(crate) fn new(job: Job) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let truth = job.write(&dir).unwrap();
        Self { job, dir, truth }
    }

    pub(crate) fn captures(&self) -> impl Iterator<Item = Capture<'_>> {
        let dispatches = 0..self.job.dispatches;
        dispatches.flat_map(move |d| (0..self.job.ranks).map(move |rank| self.capture(d, rank)))
    }

    pub(crate) fn capture(&self, dispatch: usize, rank: usize) -> Capture<'_> {
        let truth = &self.truth.dispatches[dispatch].ranks[rank];
        let dir = self.dir.path().join(&truth.dir);
        let (records, deps) =
            (json(&dir.join("chip_swimlane_records.json")), json(&dir.join("deps.json")));
        Capture {
            dispatch,
            rank,
            run_id: self.truth.dispatches[dispatch].run_id,
            truth,
            dir,
            records,
            deps,
        }
    }
}

pub(crate) struct Capture<'a> {
    pub(crate) dispatch: usize,
    pub(crate) rank: usize,
    run_id: usize,
    pub(crate) truth: &'a RankTruth,
    pub(crate) dir: PathBuf,
    pub(crate) records: Value,
    pub(crate) deps: Value,
}

/// In cycles.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) core: usize,
    pub(crate) task: i64,
    pub(crate) dispatch: i64,
    pub(crate) receive: i64,
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) finish: i64,
}

impl Capture<'_> {
    /// Core rows joined with their scheduler rows.
    pub(crate) fn rows(&self) -> Vec<Row> {
        let scheduled = items(&self.records["aicpu_tasks"])
            .iter()
            .chain(items(&self.records["scheduler_tasks"]["records"]));
        let mut scheduled: BTreeMap<_, _> =
            scheduled.map(|row| ((int(&row[0]), int(&row[1])), row)).collect();
        let join = |row: &Value| {
            let other = scheduled.remove(&(int(&row[0]), int(&row[2]))).unwrap();
            Row {
                core: int(&row[0]).try_into().unwrap(),
                task: int(&row[1]),
                dispatch: int(&other[2]),
                receive: int(&row[3]) - int(&row[5]),
                start: int(&row[3]),
                end: int(&row[4]),
                finish: int(&other[3]),
            }
        };
        items(&self.records["aicore_tasks"]).iter().map(join).collect()
    }

    /// The phases of a scheduler thread, in either schema.
    pub(crate) fn phases(&self, thread: usize) -> &[Value] {
        let streams = items(&self.records["scheduler_records"]["streams"]);
        let stream = streams.iter().find(|stream| stream["scheduler_id"] == thread);
        items(
            stream.map_or(
                &self.records["aicpu_scheduler_phases"][thread],
                |stream| &stream["records"],
            ),
        )
    }

    /// The tasks of a kernel, in the order of submission.
    pub(crate) fn tasks_of(&self, kernel: &str) -> Vec<&Value> {
        let names = &json(&self.dir.join("name_map.json"))["callable_id_to_name"];
        let runs_it = |task: &&Value| {
            items(&task["kernel_ids"]).iter().any(|id| names[id.to_string()] == kernel)
        };
        items(&self.deps["tasks"]).iter().filter(runs_it).collect()
    }

    /// The one span of this run with that name, in the rank's log or its parent's.
    pub(crate) fn span(&self, name: &str) -> Span {
        let logs = fs::read_dir(self.dir.join("../..")).unwrap().map(|entry| entry.unwrap().path());
        let text: String = logs
            .filter(|path| path.is_file())
            .map(|path| fs::read_to_string(path).unwrap())
            .collect();
        let local = &json(&self.dir.join("dispatch_identity.json"))["chip_rank"];
        let owner = match name.starts_with("node.") {
            true => format!(" worker_id={local} "),
            false => format!(" pid={} ", self.truth.pid),
        };
        let keys = [owner, format!(" inv={} ", self.run_id), format!(" name={name} ")];
        let lines: Vec<_> =
            text.lines().filter(|line| keys.iter().all(|key| line.contains(key))).collect();
        assert_eq!(lines.len(), 1, "{keys:?}");
        let field = |key| {
            lines[0]
                .split(' ')
                .find_map(|word| word.strip_prefix(key)?.parse::<i64>().ok())
                .unwrap()
        };
        field("ts=")..=field("ts=") + field("dur=")
    }
}
