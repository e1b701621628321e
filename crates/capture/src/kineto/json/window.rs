//! The part of a file's text that is in memory, and what to say of a fault in it.

use std::path::Path;

use super::scanner::{Part, Stop};
use crate::ReadError;
use crate::input::TextStream;
use crate::json::{cut_short, wrong_shape};

pub(super) const CHECK_THE_FILE: &str = "Check that it is the file as it was written";
/// So much text on either side of a fault is quoted.
const NEAR_BYTES: usize = 30;
/// No event of a real trace comes near this size.
const MAX_EVENT_MIB: usize = 256;

pub(super) struct Window<'a> {
    path: &'a Path,
    pub(super) stream: TextStream<'a>,
    pub(super) text: String,
    /// Where in the file `text` begins.
    line: usize,
    column: usize,
    has_more: bool,
}

impl<'a> Window<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self, ReadError> {
        let (stream, text) = (TextStream::open(path)?, String::new());
        Ok(Self { path, stream, text, line: 1, column: 0, has_more: true })
    }

    /// Reads on, and forgets what lies well before `position`. Returns where that place is then,
    /// or nothing at the file's end.
    pub(super) fn advance(&mut self, position: usize) -> Result<Option<usize>, ReadError> {
        if !self.has_more {
            return Ok(None);
        }
        let used = self.text.floor_char_boundary(position.saturating_sub(NEAR_BYTES));
        (self.line, self.column) = self.line_and_column(used);
        self.text.drain(..used);
        if self.text.len() > MAX_EVENT_MIB << 20 {
            let cause = format!("a value at line {} is longer than {MAX_EVENT_MIB} MiB", self.line);
            return Err(ReadError::new(self.path, cause, CHECK_THE_FILE));
        }
        // An event that is not whole is scanned again. Doubling the text keeps that linear.
        let size = self.text.len().max(1);
        self.has_more = self.stream.append(&mut self.text, size)?;
        Ok(Some(position - used))
    }

    fn line_and_column(&self, position: usize) -> (usize, usize) {
        let before = &self.text.as_bytes()[..position];
        match memchr::memrchr(b'\n', before) {
            Some(last) => {
                (self.line + memchr::memchr_iter(b'\n', before).count(), position - last - 1)
            }
            None => (self.line, self.column + position),
        }
    }

    /// Names the likely cause of a `stop` at `position`, in a trace that `is_complete` or not.
    pub(super) fn explain(&self, stop: Stop, position: usize, is_complete: bool) -> ReadError {
        let (line, column) = self.line_and_column(position);
        let place = format!("at line {line} column {}", column + 1);
        let (before, rest) = self.text.as_bytes().split_at(position);
        let last = before.trim_ascii_end().last();
        let (cause, remedy) = match stop {
            Stop::End => return cut_short(self.path, line, column),
            Stop::Expected(part) => {
                let what = match part {
                    Part::Events => "a list of trace events",
                    Part::Event => "a trace event",
                    Part::Arguments => "an object of arguments",
                    Part::BaseTime => "a time as baseTimeNanoseconds",
                };
                let fault = format!("expected {what} {place}");
                return wrong_shape(self.path, "a profiler trace", &fault);
            }
            _ if is_complete => (
                "more follows the end of the trace",
                "Give each rank a file of its own, and capture again",
            ),
            _ if last == Some(&b',') && matches!(rest.first(), Some(b']' | b'}')) => {
                ("a list or an object ends with a comma", "Remove that comma")
            }
            _ if last == Some(&b'"') => (
                "a string seems to hold a quote that is not escaped",
                "Put a backslash before it, or capture again with with_stack=False",
            ),
            _ => (
                "other text is mixed into the trace, as when a log or a second rank writes to its file",
                "Remove that text, or capture again with a file for each rank",
            ),
        };
        let near = position.saturating_sub(NEAR_BYTES)..position + rest.len().min(NEAR_BYTES);
        let near =
            String::from_utf8_lossy(&self.text.as_bytes()[near]).replace(char::is_control, " ");
        let cause = format!("not valid JSON: {cause} ({place}, near `{}`)", near.trim());
        ReadError::new(self.path, cause, remedy)
    }
}
