//! Parsing JSON, with errors that say what is wrong with the file.

use std::fmt::Display;
use std::path::Path;

use serde::Deserialize;
use serde_json::error::Category;

use crate::ReadError;

/// serde_json's limit on how deep the values that it interprets may be nested.
const MAX_DEPTH: usize = 128;
/// The remedy for a file that is damaged.
pub(crate) const RESTORE: &str = "Restore the file as it was written, or capture again";
/// The remedy for a file that is damaged, or else of a newer form.
pub(crate) const CHECK_OR_UPGRADE: &str =
    "Check that it is the file as it was written, or upgrade swimlane-merge";

/// Parses `text`, the content of `path`, which should be `what`, such as "a name map".
pub(crate) fn parse_json<'a, T: Deserialize<'a>>(
    path: &Path,
    text: &'a str,
    what: &str,
) -> Result<T, ReadError> {
    serde_json::from_str(text).map_err(|error| {
        let cause = match error.classify() {
            Category::Eof => return cut_short(path, error.line(), error.column()),
            Category::Data => return wrong_shape(path, what, &error),
            _ if is_too_deep(text, &error) => {
                format!("its values are nested more than {MAX_DEPTH} deep at line {}", error.line())
            }
            _ => format!("not valid JSON: {error}"),
        };
        ReadError::new(path, cause, RESTORE)
    })
}

pub(crate) fn cut_short(path: &Path, line: usize, column: usize) -> ReadError {
    ReadError::new(
        path,
        format!("the file is cut short at line {line}, column {column}"),
        "If the job is still writing it, wait; if the job crashed, capture again",
    )
}

/// That `path` is JSON, but not `what` it should be.
pub(crate) fn wrong_shape(path: &Path, what: &str, fault: &impl Display) -> ReadError {
    ReadError::new(path, format!("not {what} that this version knows: {fault}"), CHECK_OR_UPGRADE)
}

/// Whether the parser stopped at a bracket that opens one level too many.
fn is_too_deep(text: &str, error: &serde_json::Error) -> bool {
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let (before, rest) = text.as_bytes().split_at(offset.min(text.len()));
    let count = |brackets: &[u8]| before.iter().filter(|byte| brackets.contains(byte)).count();
    matches!(rest.first(), Some(b'[' | b'{')) && count(b"[{") + 1 >= count(b"]}") + MAX_DEPTH
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(text: &str) -> String {
        parse_json::<serde_json::Value>(Path::new("x.json"), text, "a list").unwrap_err().cause
    }

    #[test]
    fn cut_json_names_the_place() {
        assert_eq!(cause("[1,\n 2,"), "the file is cut short at line 2, column 3");
    }

    #[test]
    fn only_a_bracket_past_the_limit_is_too_deep() {
        assert!(cause(&"[\n".repeat(200)).ends_with("more than 128 deep at line 128"));
        assert!(cause("[1 [2]]").starts_with("not valid JSON"));
    }
}
