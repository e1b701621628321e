//! The reader on hand-built files, through the crate's public interface.

mod finding;
mod gloo_groups;
mod linking;
mod nccl_backends;
mod pairing;
mod reading;
mod serving;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{DispatchCaptures, Inventory, ReadError, ReadOptions, discover};

const BASE_NS: i64 = 1_790_857_026_000_000_000;
const PID: u32 = 4711;

/// A slice of thread `tid` of the process, from `start` to `end` in microseconds.
fn cpu(category: &str, name: &str, tid: u32, (start, end): (i64, i64), args: Value) -> Value {
    let mut event = json!({"ph": "X", "cat": category, "name": name, "pid": PID, "tid": tid,
                           "ts": start, "dur": end - start});
    event["args"] = args;
    event
}

fn operator(name: &str, span: (i64, i64)) -> Value {
    cpu("cpu_op", name, 1, span, json!({}))
}

fn step(number: u32, span: (i64, i64)) -> Value {
    cpu("user_annotation", &format!("ProfilerStep#{number}"), 1, span, json!({}))
}

fn kernel(name: &str, stream: u32, span: (i64, i64), args: Value) -> Value {
    let mut event = cpu("kernel", name, stream, span, args);
    event["pid"] = 0.into();
    event
}

fn trace(rank: u32, world_size: u32, events: &[Value]) -> Value {
    json!({"distributedInfo": {"rank": rank, "world_size": world_size},
           "baseTimeNanoseconds": BASE_NS, "traceEvents": events})
}

fn folder<N: AsRef<Path>, C: ToString>(files: impl IntoIterator<Item = (N, C)>) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
    }
    dir
}

fn find(dir: &TempDir) -> Result<Inventory, ReadError> {
    discover(&[dir.path().to_owned()], &ReadOptions::default())
}

/// Reads the one job in `dir` as one dispatch.
fn load(dir: &TempDir) -> Result<DispatchCaptures, ReadError> {
    let runs = find(dir)?.runs;
    assert_eq!(runs.len(), 1);
    runs[0].read(&(0..runs[0].sources.len()).collect::<Vec<_>>())
}

fn codes(notes: &[swimlane_model::Note]) -> Vec<&str> {
    notes.iter().map(|note| note.code.name()).collect()
}
