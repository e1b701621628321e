//! A file's content, however it was saved: compressed, with a byte order mark, or as UTF-16.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use crate::ReadError;
use crate::compression::{self, Decompressor};

/// Enough of a file to tell its format by, and for the top-level keys of all but the largest jobs.
pub(crate) const HEAD_BYTES: usize = 64 << 10;
/// Real traces shrink 5 to 40 times, and a decompression bomb a thousand times.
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
    pub(crate) fn decode(bytes: Vec<u8>) -> Self {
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
    match Decompressor::of(stored.as_slice()) {
        Ok(decoder) => unzip(path, decoder, stored.len()),
        Err(_) => Ok(stored),
    }
}

/// The first bytes of `path`, unzipped if need be. There are none if the file cannot be read.
pub(crate) fn read_head(path: &Path) -> Vec<u8> {
    // Empty blocks can go on for ever, and give no bytes.
    let stored = open(path).map(|file| BufReader::new(file.take(FREE_EXPANSION_BYTES)));
    stored.map(|stored| Decompressor::of(stored).map_or_else(head, head)).unwrap_or_default()
}

/// About how many bytes [`read_bytes`] will give.
pub(crate) fn expected_size(path: &Path) -> u64 {
    let is_compressed = compression::ENDINGS.iter().any(|it| path.to_string_lossy().ends_with(it));
    let size = path.metadata().map_or(0, |file| file.len());
    if is_compressed { size.saturating_mul(USUAL_EXPANSION) } else { size }
}

/// An error ends the head early. It is reported when the whole file is read.
fn head(stream: impl Read) -> Vec<u8> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    let _cut = stream.take(HEAD_BYTES as u64).read_to_end(&mut head);
    head
}

fn open(path: &Path) -> Result<File, ReadError> {
    require_file_or_folder(path)?;
    File::open(path).map_err(|error| ReadError::io(path, &error))
}

/// An input is read more than once, which a pipe does not allow, and a device may never end.
pub(crate) fn require_file_or_folder(path: &Path) -> Result<(), ReadError> {
    let found = path.metadata().map_err(|error| ReadError::io(path, &error))?;
    if found.is_file() || found.is_dir() {
        return Ok(());
    }
    Err(ReadError::new(
        path,
        "it is a pipe or a device, not a regular file",
        "Save it to a file and pass that; gzip and zstd files are read as they are",
    ))
}

/// The expansion is held against what has been read so far, so a large bomb ends as soon as a small.
fn unzip(path: &Path, mut decoder: Decompressor<&[u8]>, size: usize) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    loop {
        let (format, unread) = decoder.state();
        let consumed = (size - unread.len()) as u64;
        let limit = consumed.saturating_mul(MAX_EXPANSION).max(FREE_EXPANSION_BYTES);
        let Some(room) = limit.checked_sub(bytes.len() as u64) else {
            return Err(ReadError::new(
                path,
                format!(
                    "the {format} data expands more than {MAX_EXPANSION} times, which no trace does"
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
            format!("the {format} data is {fault} after {} unzipped bytes", bytes.len()),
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

    fn zstd(bytes: &[u8]) -> Vec<u8> {
        ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
    }

    fn read(stored: &[u8]) -> Result<Vec<u8>, ReadError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), stored).unwrap();
        read_bytes(file.path())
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
            for stored in [gzip(&stored), zstd(&stored), stored] {
                assert_eq!(Text::decode(read(&stored).unwrap()).content, text);
            }
        }
    }

    #[test]
    fn a_cut_compressed_file_says_so() {
        for whole in [gzip, zstd].map(|compress| compress(b"{\"aicore_tasks\": []}")) {
            let error = read(&whole[..whole.len() - 10]).unwrap_err();
            assert!(error.cause.contains("cut short"), "{error}");
        }
    }

    #[test]
    fn every_frame_of_a_zstd_file_is_read_and_checked() {
        let skipped = b"\x50\x2a\x4d\x18\x02\0\0\0xx".to_vec();
        let mut stored = [skipped.clone(), zstd(b"one "), skipped, zstd(b"two")].concat();
        assert_eq!(read(&stored).unwrap(), b"one two");
        *stored.last_mut().unwrap() ^= 1;
        assert!(read(&stored).unwrap_err().cause.contains("zstd data is corrupt"));
    }

    #[test]
    fn a_zstd_bomb_is_refused() {
        let error = read(&zstd(&[b' '; 1 << 17]).repeat(100_000)).unwrap_err();
        assert!(error.cause.contains("expands more than"), "{error}");
    }

    #[test]
    fn a_large_file_that_expands_as_traces_do_is_read_whole() {
        let noise = (0..1_u32 << 12).flat_map(|n| n.wrapping_mul(0x9e37_79b9).to_le_bytes());
        let mut part: Vec<_> = noise.collect();
        part.resize(1 << 20, b' ');
        let size = read(&gzip(&part).repeat(17)).unwrap().len();
        assert!(size == 17 << 20 && size as u64 > FREE_EXPANSION_BYTES, "{size}");
    }
}
