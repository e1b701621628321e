//! From a file's bytes to a [`Trace`], in one pass and with no tree of values.

mod builder;
mod call_args;
mod document;
mod raw;
mod repair;
mod times;

use std::path::Path;

use builder::{INVALID_TIME, TraceBuilder, UNKNOWN_PHASE};
pub(super) use raw::RawJson;
use serde::de::DeserializeOwned;
use serde_json::error::Category;
use swimlane_model::{Code, Note};

use super::trace::Trace;
use crate::ReadError;
use crate::input::Text;

/// Parses `text`, the trace at `path`. Arguments are kept only if they will be drawn.
pub(super) fn read(path: &Path, text: Text, keep_args: bool) -> Result<Trace, ReadError> {
    let Text { content: text, had_errors } = text;
    let bad_bytes = if had_errors { text.matches(char::REPLACEMENT_CHARACTER).count() } else { 0 };
    let (TraceBuilder { mut trace, base, .. }, mended) = parse_or_repair(path, text, keep_args)?;
    times::settle(&mut trace, base).ok_or_else(|| {
        let cause = "baseTimeNanoseconds and ts add up to a time after the year 2116";
        ReadError::new(path, cause, "Check that it is the file as it was written")
    })?;
    let left_out = |reason| trace.counts.left_out.get(reason).copied().unwrap_or(0);
    let faults = [
        (
            Code::RepairedJson,
            (bad_bytes + mended) as u64,
            "faults mended in the JSON (missing values, bad escapes or raw bytes in strings)",
        ),
        (Code::InvalidTime, left_out(INVALID_TIME), "events left out for lack of a usable time"),
        (
            Code::UnknownPhase,
            left_out(UNKNOWN_PHASE),
            "events left out as their `ph` is not supported",
        ),
    ];
    for (code, count, what) in faults.into_iter().filter(|&(_, count, _)| count > 0) {
        trace.notes.push(Note::warning(code, format!("{what}: {count}")));
    }
    Ok(trace)
}

fn parse_or_repair(
    path: &Path,
    text: String,
    keep_args: bool,
) -> Result<(TraceBuilder, usize), ReadError> {
    let parse = |text: &str| {
        let mut builder = TraceBuilder::new(keep_args);
        document::parse(text, &mut builder).map(|()| builder)
    };
    match parse(&text) {
        Ok(builder) => Ok((builder, 0)),
        Err(error) if error.classify() == Category::Syntax => {
            let (mended, faults) = repair::repair(&text);
            drop(text);
            let builder = parse(&mended).map_err(|error| repair::explain(path, &mended, &error))?;
            Ok((builder, faults))
        }
        Err(error) => Err(repair::explain(path, &text, &error)),
    }
}

/// The value at the start of `text`, whatever follows it.
pub(super) fn leading_value<T: DeserializeOwned>(text: &[u8]) -> Option<T> {
    let first = |text: &[u8]| serde_json::Deserializer::from_slice(text).into_iter().next()?.ok();
    first(text).or_else(|| first(repair::repair(&String::from_utf8_lossy(text)).0.as_bytes()))
}

/// The value of `host_name`, unless it is blank.
pub(super) fn host_name(value: RawJson<'_>) -> Option<String> {
    Some(value.text().into_owned()).filter(|name| !value.is_missing() && !name.is_empty())
}
