//! The invalid JSON that real profilers write: mended where the meaning is plain, else explained.

use std::path::Path;

use serde::de::IgnoredAny;
use serde_json::error::Category;

use crate::ReadError;
use crate::json::{is_too_deep, json_error, split_at_error};

/// `text` with its missing values, raw control characters and bad escapes mended, and how many
/// there were. Lines keep their numbers unless a string held a line break.
pub(super) fn repair(text: &str) -> (String, usize) {
    let mut mended = String::with_capacity(text.len());
    let (mut faults, mut in_string) = (0, false);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        if c == ':'
            && !in_string
            && let Some(after) = after_missing_value(rest)
        {
            mended.push_str(":null");
            (chars, faults) = (after.chars(), faults + 1);
            continue;
        }
        let replacement = match c {
            '\\' if in_string && !starts_escape(rest) => Some(r"\\".to_owned()),
            '\0'..='\x1f' if in_string => Some(format!(r"\u{:04x}", u32::from(c))),
            _ => None,
        };
        if let Some(replacement) = replacement {
            mended.push_str(&replacement);
            faults += 1;
            continue;
        }
        mended.push(c);
        match c {
            '\\' if in_string => mended.extend(chars.next()),
            '"' => in_string = !in_string,
            _ => {}
        }
    }
    (mended, faults)
}

/// What follows a value that is absent, or is a number that JSON cannot hold.
fn after_missing_value(text: &str) -> Option<&str> {
    let value = text.trim_start();
    let unsigned = value.strip_prefix('-').unwrap_or(value);
    let words = ["NaN", "nan", "Infinity", "inf"];
    let after_word = words.into_iter().find_map(|word| unsigned.strip_prefix(word));
    after_word.or(value.starts_with([',', '}']).then_some(text))
}

fn starts_escape(rest: &str) -> bool {
    match rest.as_bytes() {
        [b'u', rest @ ..] => rest.get(..4).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit)),
        [next, ..] => br#""\/bfnrt"#.contains(next),
        [] => false,
    }
}

/// Names the likely cause of `error`, which arose in `text`.
pub(super) fn explain(path: &Path, text: &str, error: &serde_json::Error) -> ReadError {
    if error.classify() != Category::Syntax || is_too_deep(text, error) {
        return json_error(path, text, error, "a profiler trace");
    }
    let (before, rest) = split_at_error(text, error);
    let near = &text.as_bytes()[before.len().saturating_sub(30)..before.len() + rest.len().min(30)];
    let near = String::from_utf8_lossy(near).replace(char::is_control, " ");
    let last = before.trim_ascii_end().last();
    let (cause, remedy) = if serde_json::from_slice::<IgnoredAny>(before).is_ok() {
        ("more follows the end of the trace", "Give each rank a file of its own, and capture again")
    } else if last == Some(&b',') && matches!(rest.first(), Some(b']' | b'}')) {
        ("a list or an object ends with a comma", "Remove that comma")
    } else if last == Some(&b'"') {
        (
            "a string seems to hold a quote that is not escaped",
            "Put a backslash before it, or capture again with with_stack=False",
        )
    } else {
        (
            "other text is mixed into the trace, as when a log or a second rank writes to its file",
            "Remove that text, or capture again with a file for each rank",
        )
    };
    ReadError::new(
        path,
        format!("not valid JSON: {cause} ({error}, near `{}`)", near.trim()),
        remedy,
    )
}
