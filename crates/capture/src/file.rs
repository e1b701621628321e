//! A file's content, however it was saved: gzipped, with a byte order mark, or as UTF-16.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use serde::Deserialize;
use serde_json::error::Category;

use crate::ReadError;

const HEAD_BYTES: u64 = 1 << 16;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// Real traces shrink 5 to 40 times, and a gzip bomb a thousand times.
const MAX_EXPANSION: u64 = 200;
/// The start of a file may expand by any factor up to this size.
const FREE_EXPANSION_BYTES: u64 = 16 << 20;

/// The bytes of `path`, unzipped if need be.
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    let mut stored = Vec::new();
    open(path)?.read_to_end(&mut stored).map_err(|error| ReadError::io(path, &error))?;
    if stored.starts_with(GZIP_MAGIC) { unzip(path, &stored) } else { Ok(stored) }
}

/// The text of `path` without a byte order mark. UTF-16 becomes UTF-8; other bytes are kept as
/// they are, so the result may not be valid UTF-8.
pub fn read_text(path: &Path) -> Result<Vec<u8>, ReadError> {
    read_bytes(path).map(to_utf8)
}

/// Up to `limit` bytes from the start of `path`, unzipped if need be, to tell its format by.
pub(crate) fn read_head(path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
    // With no room to begin with, it would be read in a dozen ever larger pieces.
    let mut stored = Vec::with_capacity(limit.min(HEAD_BYTES).try_into().unwrap_or_default());
    let read = open(path)?.take(limit).read_to_end(&mut stored);
    read.map_err(|error| ReadError::io(path, &error))?;
    if !stored.starts_with(GZIP_MAGIC) {
        return Ok(stored);
    }
    let mut head = Vec::new();
    // The stream is cut on purpose; what came out before the cut is all that is wanted.
    let _cut = MultiGzDecoder::new(stored.as_slice()).take(limit).read_to_end(&mut head);
    Ok(head)
}

/// The first few thousand characters of `path`, however it was saved.
pub fn text_head(path: &Path) -> Result<String, ReadError> {
    Ok(String::from_utf8_lossy(&to_utf8(read_head(path, HEAD_BYTES)?)).into_owned())
}

/// Parses `text`, the content of `path`, which should be `what`, such as "a name map".
pub(crate) fn parse_json<'a, T: Deserialize<'a>>(
    path: &Path,
    text: &'a [u8],
    what: &str,
) -> Result<T, ReadError> {
    // Checking the whole text at once is quicker than checking each of its keys.
    let parsed = match str::from_utf8(text) {
        Ok(text) => serde_json::from_str(text),
        Err(_) => serde_json::from_slice(text),
    };
    parsed.map_err(|error| json_error(path, &error, what))
}

/// Explains why `path` did not parse as `what`.
pub(crate) fn json_error(path: &Path, error: &serde_json::Error, what: &str) -> ReadError {
    match error.classify() {
        Category::Eof => ReadError::new(
            path,
            format!("the file is cut short at line {}, column {}", error.line(), error.column()),
            "If the job is still writing it, wait; if the job crashed, capture again",
        ),
        Category::Data => ReadError::new(
            path,
            format!("not {what} that this version knows: {error}"),
            "Check that it is the file as it was written, or upgrade swimlane-merge",
        ),
        Category::Syntax if is_too_deep(error) => ReadError::new(
            path,
            format!("its values are nested more than 128 deep at line {}", error.line()),
            "Restore the file as it was written, or capture again",
        ),
        Category::Syntax | Category::Io => ReadError::new(
            path,
            format!("not valid JSON: {error}"),
            "Restore the file as it was written, or capture again",
        ),
    }
}

/// Whether serde_json stopped at its own limit on nesting, which only its message tells.
pub(crate) fn is_too_deep(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("recursion limit exceeded")
}

/// Decodes by the byte order mark, or by the zero byte that UTF-16 puts beside ASCII.
pub(crate) fn to_utf8(mut bytes: Vec<u8>) -> Vec<u8> {
    match bytes.as_slice() {
        [0xef, 0xbb, 0xbf, ..] => {
            bytes.drain(..3);
            bytes
        }
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => from_utf16(&bytes, u16::from_le_bytes),
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => from_utf16(&bytes, u16::from_be_bytes),
        _ => bytes,
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    let chars = char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER));
    chars.collect::<String>().into_bytes()
}

fn open(path: &Path) -> Result<File, ReadError> {
    let fail = |error| ReadError::io(path, &error);
    // Opening a named pipe would block, and a device may never end.
    if !path.metadata().map_err(fail)?.is_file() {
        return Err(ReadError::new(path, "not a regular file", "Save it to a file and pass that"));
    }
    File::open(path).map_err(fail)
}

/// The expansion is held against what has been read so far, so a large bomb ends as soon as a small.
fn unzip(path: &Path, stored: &[u8]) -> Result<Vec<u8>, ReadError> {
    let mut decoder = MultiGzDecoder::new(stored);
    let mut bytes = Vec::new();
    loop {
        let consumed = (stored.len() - decoder.get_ref().len()) as u64;
        let limit = consumed.saturating_mul(MAX_EXPANSION).max(FREE_EXPANSION_BYTES);
        let Some(room) = limit.checked_sub(bytes.len() as u64) else {
            return Err(ReadError::new(
                path,
                format!(
                    "the gzip data expands more than {MAX_EXPANSION} times, which no trace does"
                ),
                "If it is one, unzip it and pass the result",
            ));
        };
        let fault = match decoder.by_ref().take(room + 1).read_to_end(&mut bytes) {
            Ok(size) if size as u64 > room => continue,
            Ok(_) => return Ok(bytes),
            Err(error) => match error.kind() {
                io::ErrorKind::OutOfMemory => return Err(ReadError::io(path, &error)),
                io::ErrorKind::UnexpectedEof => "cut short",
                _ => "corrupt",
            },
        };
        return Err(ReadError::new(
            path,
            format!("the gzip data is {fault} after {} unzipped bytes", bytes.len()),
            "If it is still being written or copied, wait; otherwise copy or capture it again",
        ));
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn read(stored: &[u8]) -> Result<Vec<u8>, ReadError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), stored).unwrap();
        read_text(file.path())
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "{\"name\": \"矩阵\"}";
        let marked = format!("\u{feff}{text}");
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(bytes).collect()
        };
        for stored in [
            marked.clone().into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(text, u16::to_le_bytes),
            utf16(text, u16::to_be_bytes),
        ] {
            assert_eq!(read(&stored).unwrap(), text.as_bytes());
            assert_eq!(read(&gzip(&stored)).unwrap(), text.as_bytes());
        }
    }

    #[test]
    fn a_cut_gzip_file_says_so() {
        let whole = gzip(b"{\"aicore_tasks\": []}");
        let error = read(&whole[..whole.len() - 10]).unwrap_err();
        assert!(error.cause.contains("cut short"), "{error}");
    }

    #[test]
    fn a_large_file_that_expands_as_traces_do_is_read_whole() {
        let noise = (0..1_u32 << 12).flat_map(|n| n.wrapping_mul(0x9e37_79b9).to_le_bytes());
        let mut part: Vec<_> = noise.collect();
        part.resize(1 << 20, b' ');
        let size = read(&gzip(&part).repeat(17)).unwrap().len();
        assert!(size == 17 << 20 && size as u64 > FREE_EXPANSION_BYTES, "{size}");
    }

    #[test]
    fn cut_json_names_the_place() {
        let error = parse_json::<Vec<u8>>(Path::new("x.json"), b"[1,\n 2,", "a list").unwrap_err();
        assert_eq!(error.cause, "the file is cut short at line 2, column 3");
    }
}
