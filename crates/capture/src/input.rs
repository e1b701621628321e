//! A file's content, however it was saved: gzipped, with a byte order mark, or as UTF-16.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::ReadError;

/// Enough of a file to tell its format by, and for the top-level keys of all but the largest jobs.
pub(crate) const HEAD_BYTES: usize = 64 << 10;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// Real traces shrink 5 to 40 times, and a gzip bomb a thousand times.
const MAX_EXPANSION: u64 = 200;
/// The start of a file may expand by any factor up to this size.
const FREE_EXPANSION_BYTES: u64 = 16 << 20;
/// How much a compressed trace usually expands, for planning memory.
const USUAL_EXPANSION: u64 = 10;

/// A file's text, without its byte order mark.
pub(crate) struct Text {
    pub(crate) content: String,
    /// Whether it had bytes that are no character. Each is now U+FFFD.
    pub(crate) had_errors: bool,
}

impl Text {
    pub(crate) fn read(path: &Path) -> Result<Self, ReadError> {
        read_bytes(path).map(Self::decode)
    }

    /// Decodes UTF-8, or the encoding that a byte order mark names.
    fn decode(bytes: Vec<u8>) -> Self {
        let (content, _, had_errors) = encoding_rs::UTF_8.decode(&bytes);
        let content = match content {
            // A file can be gigabytes, so text that needed no change is not copied.
            Cow::Borrowed(text) if text.len() == bytes.len() => {
                String::from_utf8(bytes).unwrap_or_default()
            }
            text => text.into_owned(),
        };
        Self { content, had_errors }
    }
}

/// The text of `path`, however it was saved.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    Text::read(path).map(|text| text.content)
}

/// The start of the text of `path`. It is empty if the file cannot be read.
pub fn text_head(path: &Path) -> String {
    Text::decode(read_head(path)).content
}

/// The bytes of `path`, unzipped if need be.
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    let mut stored = Vec::new();
    open(path)?.read_to_end(&mut stored).map_err(|error| ReadError::io(path, &error))?;
    if stored.starts_with(GZIP_MAGIC) { unzip(path, &stored) } else { Ok(stored) }
}

/// The first bytes of `path`, unzipped if need be. There are none if the file cannot be read.
pub(crate) fn read_head(path: &Path) -> Vec<u8> {
    let Ok(stored) = open(path).map(head) else { return Vec::new() };
    if stored.starts_with(GZIP_MAGIC) { head(MultiGzDecoder::new(&*stored)) } else { stored }
}

/// About how many bytes [`read_bytes`] will give.
pub(crate) fn expected_size(path: &Path) -> u64 {
    let is_compressed = path.extension().is_some_and(|ending| ending == "gz");
    let size = path.metadata().map_or(0, |file| file.len());
    if is_compressed { size.saturating_mul(USUAL_EXPANSION) } else { size }
}

/// An error is no fault here: a compressed stream is cut on purpose, and ends with one.
fn head(stream: impl Read) -> Vec<u8> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    let _cut = stream.take(HEAD_BYTES as u64).read_to_end(&mut head);
    head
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
        read_text(file.path()).map(String::into_bytes)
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
            text.into(),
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
        let size = unzip(Path::new("x.gz"), &gzip(&part).repeat(17)).unwrap().len();
        assert!(size == 17 << 20 && size as u64 > FREE_EXPANSION_BYTES, "{size}");
    }
}
