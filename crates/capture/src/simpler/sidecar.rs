//! `dispatch_identity.json`: how the parent process submitted a capture.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::content::Number;
use crate::json::{RESTORE, parse_json};
use crate::{ReadError, Submission, read_text};

/// The identity of one capture.
#[derive(Clone, Debug)]
pub(super) struct Sidecar {
    pub(super) submission: Submission,
    /// The chip worker's number in its parent.
    pub(super) rank: u32,
    /// Counts the parent's dispatches to that worker.
    pub(super) dispatch_id: u64,
    pub(super) slot: Option<u64>,
    pub(super) generation: Option<u64>,
    pub(super) digest: Option<String>,
    /// The process that ran the capture.
    pub(super) pid: Option<u64>,
    /// Logs and folders of logs, relative to the capture's folder and not yet checked.
    pub(super) logs: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct SidecarFields {
    schema_version: Option<Number>,
    run_id: Number,
    task_slot: Number,
    group_index: Number,
    group_size: Number,
    chip_rank: Number,
    local_capture_index: Number,
    endpoint_dispatch_id: Number,
    pipeline_slot: Option<Number>,
    pipeline_generation: Option<Number>,
    callable_digest: Option<String>,
    host_pid: Option<Number>,
    owner_instance_id: Option<String>,
    host_trace: Option<PathBuf>,
    parent_host_trace: Option<PathBuf>,
    host_log_directory: Option<PathBuf>,
}

impl Sidecar {
    /// Reads the sidecar of a capture that lies in the folder of `rank`, if in any.
    pub(super) fn read(path: &Path, rank: Option<u32>) -> Result<Self, ReadError> {
        let wire: SidecarFields = parse_json(path, &read_text(path)?, "a dispatch identity")?;
        if let Some(Number(version)) = wire.schema_version.filter(|version| version.0 != 1) {
            let cause = format!("its schema_version is {version}, and only 1 is known");
            return Err(ReadError::new(path, cause, "Upgrade swimlane-merge"));
        }
        if let Some(cause) = wire.fault() {
            return Err(ReadError::new(path, cause, RESTORE));
        }
        let Ok(stated) = u32::try_from(wire.chip_rank.0) else {
            return Err(ReadError::new(path, "its chip_rank is out of range", RESTORE));
        };
        if let Some(rank) = rank.filter(|&rank| rank != stated) {
            let cause =
                format!("it belongs to rank {stated} but lies in the folder of rank {rank}");
            return Err(ReadError::new(path, cause, format!("Move the capture to rank{stated}")));
        }
        Ok(Self {
            submission: Submission {
                owner: stated_owner(wire.owner_instance_id),
                run_id: wire.run_id.0,
                task_slot: wire.task_slot.0,
                group_index: wire.group_index.0,
                group_size: wire.group_size.0,
                capture_index: wire.local_capture_index.0,
            },
            rank: stated,
            dispatch_id: wire.endpoint_dispatch_id.0,
            slot: wire.pipeline_slot.map(|slot| slot.0),
            generation: wire.pipeline_generation.map(|generation| generation.0),
            digest: wire.callable_digest.filter(|digest| !digest.is_empty()),
            pid: wire.host_pid.map(|pid| pid.0).filter(|&pid| pid > 0),
            logs: [wire.host_trace, wire.parent_host_trace, wire.host_log_directory]
                .into_iter()
                .flatten()
                .collect(),
        })
    }
}

/// An owner id of all zeros says that there is none.
pub(super) fn stated_owner(owner: Option<String>) -> Option<String> {
    owner.filter(|owner| owner.bytes().any(|digit| digit != b'0'))
}

impl SidecarFields {
    fn fault(&self) -> Option<String> {
        let counters = [
            ("run_id", self.run_id, 1),
            ("task_slot", self.task_slot, 0),
            ("group_index", self.group_index, 0),
            ("group_size", self.group_size, 1),
            ("local_capture_index", self.local_capture_index, 0),
            ("endpoint_dispatch_id", self.endpoint_dispatch_id, 1),
        ];
        for (name, Number(value), least) in counters {
            let value = value.cast_signed();
            if value < least {
                return Some(format!("its {name} is {value}, and must be at least {least}"));
            }
        }
        let (index, size) = (self.group_index.0, self.group_size.0);
        (index >= size).then(|| format!("its group_index {index} is outside a group of {size}"))
    }
}
