//! What the user must be told: guesses, doubts, and records that are not drawn.

use std::collections::BTreeMap;

use crate::Code;
use crate::text::plain;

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
        Self { kind: NoteKind::Assumption, code, message: plain(&message.into()).into_owned() }
    }

    /// Something wrong with the inputs that did not stop the work.
    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { kind: NoteKind::Warning, code, message: plain(&message.into()).into_owned() }
    }

    /// The same note with `lines` of our own below it. A name from an input cannot start a line,
    /// because the control codes in each line are spelled out.
    #[must_use]
    pub fn followed_by<'a>(mut self, lines: impl IntoIterator<Item = &'a str>) -> Self {
        self.message.extend(lines.into_iter().map(|line| format!("\n{}", plain(line))));
        self
    }
}

/// What became of a file's records. Those read should equal those drawn plus those left out. Each
/// is counted where it happens, so a record that is lost in between shows as a difference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordCounts {
    /// How many the file holds.
    pub read: u64,
    /// How many of them are drawn, or would be if a trace were written.
    pub drawn: u64,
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

    /// Moves `count` of the records from those drawn to those left out.
    pub fn undraw(&mut self, reason: &'static str, count: u64) {
        self.drawn = self.drawn.saturating_sub(count);
        self.leave_out(reason, count);
    }

    /// Adds the counts of `other` to these.
    pub fn add(&mut self, other: &Self) {
        self.read += other.read;
        self.drawn += other.drawn;
        other.left_out.iter().for_each(|(reason, &count)| self.leave_out(reason, count));
    }
}
