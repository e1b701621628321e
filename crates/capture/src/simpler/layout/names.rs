//! What the names of files and folders mean.

use std::path::Path;

use crate::discover::path_hints::{name, number};
use crate::input::text_head;

pub(super) const SIDECAR: &str = "dispatch_identity.json";
/// Where this exists, the plain sidecar describes pypto's graph pass and not the records.
pub(super) const TIMING_SIDECAR: &str = "dispatch_identity.timing.json";
pub(super) const PROGRAM: &str = "dispatch_program.json";
/// Where this exists, it names the program of the timing pass.
pub(super) const TIMING_PROGRAM: &str = "dispatch_program.timing.json";
pub(super) const GRAPH: &str = "deps.json";
pub(super) const HOST_PHASES: &str = "host_phase_records.jsonl";
/// The names that the records file has had, newest first.
pub(super) const RECORDS: [&str; 3] =
    ["chip_swimlane_records.json", "l2_swimlane_records.json", "l2_perf_records.json"];

/// Keys that only a records file has. Whatever their order, one comes early.
const RECORDS_KEYS: [&str; 12] = [
    "_swimlane_level\"",
    "\"l2_perf_level\"",
    "\"aicore_tasks\"",
    "\"aicpu_tasks\"",
    "\"aicpu_scheduler_phases\"",
    "\"aicpu_orchestrator_phases\"",
    "\"aicpu_lifecycle_records\"",
    "\"host_orchestrator_phases\"",
    "\"host_device_uploads\"",
    "\"scheduler_tasks\"",
    "\"scheduler_records\"",
    "\"start_time_us\"",
];

/// The oldest records files carry their time in their name, so a folder can hold many.
pub(super) fn is_dated_records(path: &Path) -> bool {
    name(path).starts_with("perf_swimlane_") && name(path).ends_with(".json")
}

pub(super) fn is_retained_folder(path: &Path) -> bool {
    name(path).strip_prefix("swimlane-").and_then(number::<u64>).is_some()
}

/// The epoch in the name of a retained run's records.
pub(super) fn retained_epoch(path: &Path) -> Option<u64> {
    number(name(path).strip_prefix("records_e")?.strip_suffix(".json")?)
}

pub(super) fn is_records(path: &Path) -> bool {
    RECORDS.contains(&name(path)) || is_dated_records(path) || retained_epoch(path).is_some()
}

/// Whether the name says that simpler or pypto wrote the file into a capture's folder.
pub(super) fn marks_capture(path: &Path) -> bool {
    is_records(path) || [SIDECAR, TIMING_SIDECAR, PROGRAM].contains(&name(path))
}

pub(super) fn is_name_map(path: &Path) -> bool {
    name(path).starts_with("name_map") && name(path).ends_with(".json")
}

/// Whether the file may hold host spans. Only its bytes can say that it does.
pub(super) fn may_be_log(path: &Path) -> bool {
    let name = name(path);
    [".log", ".txt", ".out", ".err", ".stderr"].iter().any(|ending| name.ends_with(ending))
        || name.starts_with("stderr")
}

/// Whether a file under any name holds records. A converted trace never does.
pub(super) fn holds_records(path: &Path) -> bool {
    let head = text_head(path);
    head.trim_ascii_start().starts_with('{')
        && RECORDS_KEYS.into_iter().any(|key| head.contains(key))
        && !head.contains("\"traceEvents\"")
}
