//! What a file says of itself, and what it lacks.

use std::collections::BTreeSet;

use swimlane_model::text::first_few;
use swimlane_model::{Capture, Code, Note, TaskId};

use super::instructions::OpRole;
use super::ops::Op;
use super::wire::{Space, StatValue, text};

/// Adds the facts and the warnings to the file's `capture`.
pub(super) fn describe(space: &Space, ops: &[(Op, TaskId)], capture: &mut Capture) {
    let models =
        space.planes.iter().filter_map(|plane| match plane.stat("device_type_string")? {
            StatValue::Text(model) => Some(text(model)),
            _ => None,
        });
    let models: BTreeSet<_> = models.collect();
    capture.facts.extend(models.into_iter().map(|model| ("device", model.into_owned())));
    if !space.errors.is_empty() || !space.warnings.is_empty() {
        let complaints = space.errors.iter().chain(&space.warnings);
        let quoted = complaints.map(|complaint| format!("{:?}", text(complaint)));
        let message = format!("the profiler reported {}", first_few(quoted, 1, " "));
        capture.notes.push(Note::warning(Code::ProfilerReported, message));
    }
    if capture.executions.is_empty() {
        capture.notes.push(Note::warning(
            Code::NoDeviceOps,
            "the file records no device ops, so there are no kernels or collectives to report \
             (on the CPU backend, JAX records them from 0.8 on, and 0.6 does not)",
        ));
    }
    let unidentified = ops.iter().filter(|(op, _)| op.role == OpRole::Unidentified).count();
    if unidentified > 0 {
        let message = format!(
            "{unidentified} ops that may be collectives make no link, since the file does not say \
             which HLO instruction they ran"
        );
        capture.notes.push(Note::warning(Code::UnidentifiedOps, message));
    }
}
