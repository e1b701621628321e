//! The start-up and shutdown of the AICPU's threads.

use serde::Deserialize;

use super::wire::{Checked, Lifecycle, keep, stamped};
use super::{Records, Stage};
use crate::simpler::content::number::Number;

/// Each stage, with the (start, end) fields that may hold it: first those of the record per
/// thread, then those of the older record per worker, where some stages are instants.
const STAGES: [(&str, &[(&str, &str)]); 7] = [
    (
        "handshake_partition",
        &[
            ("handshake_start", "handshake_complete"),
            ("handshake_observed", "handshake_partition_complete"),
        ],
    ),
    ("topology_config", &[("config_start", "topology_complete")]),
    (
        "context_publish",
        &[
            ("context_publish_start", "context_publish_complete"),
            ("context_publish_complete", "context_publish_complete"),
        ],
    ),
    ("bootstrap_wait", &[("bootstrap_wait_start", "bootstrap_complete")]),
    (
        "register_release",
        &[
            ("register_release_start", "register_release_end"),
            ("register_release", "register_release"),
        ],
    ),
    ("exit_signal", &[("exit_signal_start", "exit_signal_end"), ("exit_signal", "exit_signal")]),
    ("exit_wait", &[("exit_wait_start", "exit_wait_end"), ("exit_signal", "exit_ack")]),
];

/// Adds the stages that each record reached. Each counts as one record.
pub(super) fn add(records: &mut Records, threads: &[Lifecycle]) {
    let mut stages = Vec::new();
    for record in threads {
        let number = |key: &str| Number::deserialize(record.get(key)?).ok();
        let cycles = |field: &str| number(&format!("{field}_cycles"));
        for (name, fields) in STAGES {
            let stamps = fields.iter().find_map(|(start, end)| cycles(start).zip(cycles(end)));
            let reached = stamps.filter(|(start, end)| start.0 > 0 || end.0 > 0);
            stages.extend(reached.map(|(start, end)| {
                Checked(stamped(start, end).map(|span| Stage {
                    name,
                    thread: number("aicpu_thread_id").and_then(Number::small).unwrap_or(0),
                    worker: number("worker_id").and_then(Number::small),
                    span,
                    epoch: number("run_epoch").map(|epoch| epoch.0),
                }))
            }));
        }
    }
    records.lifecycle = keep(stages, &mut records.others);
}
