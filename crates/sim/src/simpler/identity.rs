//! `dispatch_identity.json` and `name_map.json`: a capture's identity and its kernels' names.

use std::io::{self, Write};

use super::setup::Setup;
use super::{RankDispatch, Submission};

/// A rank's place in the parent's submissions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) task_slot: usize,
    pub(super) group_index: usize,
    pub(super) group_size: usize,
}

impl Slot {
    pub(super) fn new(setup: &Setup, local_rank: usize) -> Self {
        let group_size = setup.job.ranks_per_host();
        match setup.job.submission {
            Submission::Group => Self { task_slot: 0, group_index: local_rank, group_size },
            Submission::OneByOne => Self { task_slot: local_rank, group_index: 0, group_size: 1 },
        }
    }
}

pub(super) fn write_sidecar(out: &mut impl Write, capture: &RankDispatch) -> io::Result<()> {
    let RankDispatch { setup, rank, dispatch, run_id, .. } = capture;
    let slot = Slot::new(setup, rank.local);
    let fields = [
        ("schema_version", Some(1)),
        ("run_id", Some(*run_id)),
        ("task_slot", Some(slot.task_slot)),
        ("group_index", Some(slot.group_index)),
        ("group_size", Some(slot.group_size)),
        ("host_pid", setup.job.host_pid.then_some(rank.pid)),
        ("chip_rank", Some(rank.local)),
        ("local_capture_index", Some(*dispatch)),
        ("endpoint_dispatch_id", Some(*run_id)),
        ("pipeline_slot", Some(0)),
        ("pipeline_generation", Some(*run_id)),
    ];
    writeln!(out, "{{")?;
    for (key, value) in fields {
        if let Some(value) = value {
            writeln!(out, r#"  "{key}": {value},"#)?;
        }
    }
    let digest = setup.digest().map(|word| format!("{word:016x}")).concat();
    writeln!(out, "  \"callable_digest\": \"{digest}\"\n}}")
}

pub(super) fn write_name_map(out: &mut impl Write, kernels: &[String]) -> io::Result<()> {
    let entry = |(func, name)| format!(r#"    "{func}": "{name}""#);
    let entries: Vec<_> = kernels.iter().enumerate().map(entry).collect();
    writeln!(out, "{{\n  \"level\": 2,\n  \"orchestrator_name\": null,")?;
    writeln!(out, "  \"callable_id_to_name\": {{\n{}\n  }}\n}}", entries.join(",\n"))
}
