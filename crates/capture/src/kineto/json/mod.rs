//! From a file's bytes to a [`Trace`], in one pass that holds only a piece of its text at a time.

mod builder;
mod call_args;
mod document;
mod layouts;
mod raw;
mod repair;
mod scanner;
mod times;
mod window;

use std::path::Path;

use serde::de::DeserializeOwned;
use swimlane_model::{Code, Note};

use self::builder::{TraceBuilder, UNKNOWN_PHASE};
use self::document::Document;
pub(super) use self::raw::RawJson;
use self::repair::repair;
use self::scanner::{Scanner, Stop};
pub(super) use self::times::base_to_add;
use self::window::{CHECK_THE_FILE, Window};
use crate::ReadError;
use crate::events::trace::Trace;
use crate::json::parse_json;

/// Parses the trace at `path`. Arguments are kept only if they will be drawn.
pub(super) fn read(path: &Path, will_draw: bool) -> Result<Trace, ReadError> {
    let (TraceBuilder { mut trace, base, .. }, mended) = parse(path, will_draw)?;
    times::settle(&mut trace, base).ok_or_else(|| {
        let cause = "baseTimeNanoseconds and ts add up to a time after the year 2116";
        ReadError::new(path, cause, CHECK_THE_FILE)
    })?;
    if mended > 0 {
        let what =
            "faults mended in the JSON (missing values, bad escapes or raw bytes in strings)";
        trace.notes.push(Note::warning(Code::RepairedJson, format!("{what}: {mended}")));
    }
    trace.warn_of_invalid_times();
    if let Some(count) = trace.counts.left_out.get(UNKNOWN_PHASE) {
        let message = format!("events left out as their `ph` is not supported: {count}");
        trace.notes.push(Note::warning(Code::UnknownPhase, message));
    }
    Ok(trace)
}

/// The file's events, and how many faults were mended on the way.
fn parse(path: &Path, will_draw: bool) -> Result<(TraceBuilder, usize), ReadError> {
    let (mut window, mut builder) = (Window::open(path)?, TraceBuilder::new(will_draw));
    let (mut document, mut position, mut faults) = (Document::default(), 0, 0);
    while let Some(resume_at) = window.advance(position)? {
        let mut scanner = Scanner::new(&window.text);
        scanner.position = resume_at;
        let (stop, at) = document.scan(&mut scanner, &mut builder);
        if stop != Stop::End {
            return Err(window.explain(stop, at, document.is_complete()));
        }
        (position, faults) = (scanner.position, faults + scanner.faults);
    }
    if !document.is_complete() {
        return Err(window.explain(Stop::End, window.text.len(), false));
    }
    if let Some(text) = document.distributed {
        builder.trace.distributed = parse_json(path, &repair(&text), "a profiler trace")?;
    }
    Ok((builder, faults + window.stream.bad_bytes))
}

/// The value at the start of `text`, if it is whole.
pub(super) fn leading(text: &str) -> Option<RawJson<'_>> {
    Scanner::new(text).value().ok()
}

/// The same value, parsed.
pub(super) fn leading_value<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(&repair(&leading(text)?.text())).ok()
}

/// The value of `host_name`, unless it is blank.
pub(super) fn host_name(value: RawJson<'_>) -> Option<String> {
    Some(value.text().into_owned()).filter(|name| !value.is_missing() && !name.is_empty())
}
