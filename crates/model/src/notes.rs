//! What the user must be told: guesses, doubts, and records that are not drawn.

use std::collections::BTreeMap;

use crate::Code;

/// An assumption or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// Which of the two.
    pub kind: NoteKind,
    /// What it is about.
    pub code: Code,
    /// What happened and what follows from it, with no full stop at the end.
    pub message: String,
}

/// The kind of a [`Note`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoteKind {
    /// Something taken as true that the inputs do not prove.
    Assumption,
    /// Something wrong with the inputs that did not stop the work.
    Warning,
}

impl Note {
    /// Something taken as true that the inputs do not prove.
    pub fn assumption(code: Code, message: impl Into<String>) -> Self {
        Self { kind: NoteKind::Assumption, code, message: message.into() }
    }

    /// Something wrong with the inputs that did not stop the work.
    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { kind: NoteKind::Warning, code, message: message.into() }
    }
}

/// An account in which records read = records drawn + records left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordCounts {
    /// How many the file holds.
    pub read: u64,
    /// How many of them are not drawn, by a reason in `snake_case`.
    pub left_out: BTreeMap<&'static str, u64>,
}

impl RecordCounts {
    /// Counts `count` of the records read as not drawn.
    pub fn leave_out(&mut self, reason: &'static str, count: u64) {
        if count > 0 {
            *self.left_out.entry(reason).or_default() += count;
        }
    }

    /// How many are drawn.
    pub fn drawn(&self) -> u64 {
        self.read.saturating_sub(self.left_out.values().sum())
    }
}
