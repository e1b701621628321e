//! Notes, counts of records, and the readers' fixed phrases.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use swimlane_model::text::plain;
use swimlane_model::{Note, NoteKind, RecordCounts};

use super::{Checked, OUT_OF_RANGE, UNKNOWN_KIND};

/// No file has this many records, and the counts of all ranks can be summed.
const MOST_RECORDS: u64 = 1 << 40;

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct StoredNote {
    #[prost(bool, tag = "1")]
    is_warning: bool,
    #[prost(string, tag = "2")]
    code: String,
    #[prost(string, tag = "3")]
    message: String,
}

impl StoredNote {
    pub(super) fn all_of(notes: &[Note]) -> Vec<Self> {
        let store = |Note { kind, code, message }: &Note| Self {
            is_warning: *kind == NoteKind::Warning,
            code: code.name().to_owned(),
            message: message.clone(),
        };
        notes.iter().map(store).collect()
    }

    pub(super) fn restore_all(notes: &[Self]) -> Checked<Vec<Note>> {
        let restore = |note: &Self| {
            let code = note.code.parse().map_err(|_| UNKNOWN_KIND)?;
            // A reader's notes are one line each, so a line break is spelled out like any other.
            let new = if note.is_warning { Note::warning } else { Note::assumption };
            Ok(new(code, note.message.clone()))
        };
        notes.iter().map(restore).collect()
    }
}

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct StoredCounts {
    #[prost(uint64, tag = "1")]
    read: u64,
    #[prost(uint64, tag = "2")]
    drawn: u64,
    #[prost(btree_map = "string, uint64", tag = "3")]
    left_out: BTreeMap<String, u64>,
}

impl StoredCounts {
    pub(super) fn of(RecordCounts { read, drawn, left_out }: &RecordCounts) -> Self {
        let left_out = left_out.iter().map(|(&reason, &count)| (reason.to_owned(), count));
        Self { read: *read, drawn: *drawn, left_out: left_out.collect() }
    }

    pub(super) fn restore(self) -> Checked<RecordCounts> {
        let Self { read, drawn, left_out } = self;
        if left_out.values().chain([&read, &drawn]).any(|&count| count > MOST_RECORDS) {
            return Err(OUT_OF_RANGE);
        }
        let left_out = left_out.iter().map(|(reason, &count)| (phrase(reason), count)).collect();
        Ok(RecordCounts { read, drawn, left_out })
    }
}

/// One of the readers' fixed phrases, as the release that wrote the digest worded it. The model
/// borrows these for ever, so each distinct one is kept once until the process ends.
pub(super) fn phrase(text: &str) -> &'static str {
    static KNOWN: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let (text, mut known) = (plain(text), KNOWN.lock().unwrap_or_else(PoisonError::into_inner));
    known.get(&*text).copied().unwrap_or_else(|| {
        let kept = &*text.into_owned().leak();
        known.insert(kept);
        kept
    })
}
