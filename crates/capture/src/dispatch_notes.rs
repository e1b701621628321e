//! What the user should know about reading several files as one dispatch.

use swimlane_model::{Capture, ClockKind, Code, Note, NoteKind, Source};

/// The notes on reading `sources` as one dispatch, given their `captures`.
pub(crate) fn dispatch_notes(sources: &[&Source], captures: &[Capture]) -> Vec<Note> {
    let mut notes = sources.first().map(|source| source.notes.clone()).unwrap_or_default();
    // What is assumed in putting files together says nothing about one that is read alone.
    notes.retain(|note| sources.len() > 1 || note.kind == NoteKind::Warning);
    if notes.iter().all(|note| note.code != Code::SameWindow) {
        notes.extend(traces_apart(captures));
    }
    notes
}

/// Two runs of one program fit each other as well as two ranks of one run do.
fn traces_apart(captures: &[Capture]) -> Option<Note> {
    // A log may hold only the calls that had not ended, and those need not overlap.
    let is_profile = |capture: &&Capture| capture.call_log.is_none();
    let on_wall_clock =
        || captures.iter().filter(is_profile).filter(|it| it.clock.kind == ClockKind::Wall);
    let extents = || on_wall_clock().filter_map(|it| Some((it.clock.extent?, it.rank?)));
    let (first, early) = extents().min_by_key(|(span, _)| span.end)?;
    let (last, late) = extents().max_by_key(|(span, _)| span.start)?;
    let gap_ms = Some(last.start - first.end).filter(|&gap| gap > 0)? / 1_000_000;
    let message = format!(
        "by their wall clocks, {early}'s trace ended {gap_ms} ms before {late}'s began; either a \
         clock is that far off, or they are of different runs and must not be merged"
    );
    Some(Note::warning(Code::TracesApart, message))
}
