//! The trace's `metadata`: how its ranks were placed, and what is assumed or missing.

use serde_json::{Value, json};
use swimlane_model::{Capture, Code, NoteKind, RecordCounts};
use swimlane_timeline::{AlignedCapture, Timeline};

/// The warnings that mean that some of the run is not in the trace.
const LOSSES: [Code; 5] = [
    Code::ImpossibleRecords,
    Code::LostRecords,
    Code::InvalidRecords,
    Code::MissingRows,
    Code::UnmatchedRows,
];

pub(super) fn describe(timelines: &[Timeline], zero_ns: i64, arrows_left_out: u64) -> Value {
    let mut metadata = match timelines {
        [timeline] => dispatch(timeline),
        _ => json!({ "dispatches": timelines.iter().map(dispatch).collect::<Vec<_>>() }),
    };
    metadata["global_origin_ns"] = zero_ns.into();
    if arrows_left_out > 0 {
        metadata["arrows_left_out"] = arrows_left_out.into();
    }
    metadata
}

fn dispatch(timeline: &Timeline) -> Value {
    let ranks: Vec<_> = timeline.ranks().map(|(_, aligned)| aligned).collect();
    let notes = |kind| {
        let notes = timeline.notes(kind);
        notes
            .map(|note| json!({ "code": note.code.name(), "message": note.message }))
            .collect::<Vec<_>>()
    };
    json!({
        "layout": if ranks.len() > 1 { "multi_rank" } else { "single_rank" },
        "clock": timeline.base.name(),
        "dispatch": timeline.name,
        "dispatch_id": timeline.id.map(|(run_id, task_slot)| format!("{run_id}:{task_slot}")),
        "host_clock_domain_id": ranks.first().and_then(|aligned| aligned.capture.host.as_ref()),
        "rank_count": ranks.len(),
        "trace_status": status(ranks.iter().map(|aligned| &aligned.capture)),
        "cross_rank_uncertainty_ns": timeline.uncertainty.proven_ns,
        "cross_rank_uncertainty_with_links_ns": timeline.uncertainty.with_links_ns,
        "ranks": ranks.iter().copied().map(rank).collect::<Vec<_>>(),
        "assumptions": notes(NoteKind::Assumption),
        "warnings": notes(NoteKind::Warning),
    })
}

fn rank(aligned: &AlignedCapture) -> Value {
    let capture = &aligned.capture;
    json!({
        "rank": capture.rank.map(|rank| rank.number),
        "node": capture.node,
        "input": capture.path.to_string_lossy(),
        "trace_status": status([capture]),
        "placed_by": aligned.evidence,
        "clock": aligned.bound.map(|b| json!({ "earlier_ns": b.earlier_ns, "later_ns": b.later_ns })),
        "kernel_rows": counts(&capture.kernel_rows),
        "records": counts(&capture.records),
    })
}

fn counts(counts: &RecordCounts) -> Value {
    json!({ "read": counts.read, "drawn": counts.drawn, "left_out": counts.left_out })
}

fn status<'a>(captures: impl IntoIterator<Item = &'a Capture>) -> &'static str {
    let mut notes = captures.into_iter().flat_map(|capture| &capture.notes);
    if notes.any(|note| LOSSES.contains(&note.code)) { "partial" } else { "complete" }
}
