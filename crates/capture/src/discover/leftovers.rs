//! The files that no format took, but that a user may take for inputs.

use std::path::Path;

use super::path_hints::{file_name, name, rank_in, words};
use crate::input::{read_head, text_head};

const ARCHIVES: [&str; 10] =
    [".tar", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz", ".tzst", ".zip", ".7z", ".rar"];
/// Compressions other than gzip and zstd.
const PACKED: [&str; 4] = [".bz2", ".xz", ".lz4", ".br"];
const OTHER_PROFILERS: [&str; 2] = [".rpd", ".perfetto-trace"];

/// Why the file at `path` is not used, if it looks as if it should be. The user named it if
/// `is_given`.
pub(crate) fn reason(path: &Path, is_given: bool) -> Option<&'static str> {
    let name = name(path).to_ascii_lowercase();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_data = name.contains(".json") || name.contains(".xplane.");
    let has_trace_word = words(&name).any(|word| matches!(word, "trace" | "xplane"));
    // PyTorch's checkpoints are zip files too, so only a file that was named is opened.
    if ends_in(&ARCHIVES) || is_given && is_archive(&read_head(path)) {
        Some("it is an archive; unpack it first")
    } else if is_data && ends_in(&PACKED) {
        Some("only gzip and zstd are read; unpack it first")
    } else if ends_in(&[".sqlite", ".db"]) && name != file_name(path).to_ascii_lowercase() {
        Some("a database cannot be read while it is compressed; unpack it first")
    } else if ends_in(&OTHER_PROFILERS) {
        Some("it is in a format that is not read")
    } else if is_data && (has_trace_word || rank_in(&name).is_some() && !is_json(&text_head(path)))
    {
        Some("it is named like a trace, but does not begin as one does")
    } else {
        None
    }
}

fn is_archive(head: &[u8]) -> bool {
    const TAR_MAGIC_AT: usize = 257;
    head.starts_with(b"PK\x03\x04")
        || head.get(TAR_MAGIC_AT..).is_some_and(|it| it.starts_with(b"ustar"))
}

/// A rank writes more than its trace, such as metrics, and that is no news.
fn is_json(head: &str) -> bool {
    head.trim_start().starts_with(['{', '['])
}
