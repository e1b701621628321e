//! A file's content, however it was saved: compressed, with a byte order mark, or as UTF-16.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read, Take};
use std::path::Path;

use crate::ReadError;
use crate::compression::{self, Decompressor};

/// Enough of a file to tell its format by, and for the top-level keys of all but the largest jobs.
pub(crate) const HEAD_BYTES: usize = 64 << 10;
/// A file is read in pieces of this size, which stay in the processor's cache.
const PIECE_BYTES: u64 = 128 << 10;
/// Real traces shrink 5 to 40 times, and a decompression bomb a thousand times.
const MAX_EXPANSION: u64 = 200;
/// The start of a file may expand by any factor up to this size.
const FREE_EXPANSION_BYTES: u64 = 16 << 20;
/// How much a compressed trace usually expands, for planning memory.
const USUAL_EXPANSION: u64 = 10;

/// The text of `bytes`: UTF-8, or the encoding that a byte order mark names.
pub(crate) fn decode(bytes: Vec<u8>) -> String {
    match encoding_rs::UTF_8.decode(&bytes).0 {
        // A file can be gigabytes, so text that needed no change is not copied.
        Cow::Borrowed(text) if text.len() == bytes.len() => {
            String::from_utf8(bytes).unwrap_or_default()
        }
        text => text.into_owned(),
    }
}

/// The text of `path`, however it was saved.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    read_bytes(path).map(decode)
}

/// The start of the text of `path`. It is empty if the file cannot be read.
pub fn text_head(path: &Path) -> String {
    decode(read_head(path))
}

/// The bytes of `path`, unzipped if need be.
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    let (mut stream, mut bytes) = (ByteStream::open(path)?, Vec::new());
    let size = path.metadata().map_or(0, |file| file.len()).try_into().unwrap_or(usize::MAX);
    bytes.try_reserve_exact(size).map_err(|error| ReadError::io(path, &error.into()))?;
    while stream.append(&mut bytes)? {}
    Ok(bytes)
}

/// Whether two files can be read and hold the same bytes, once they are unzipped.
pub(crate) fn have_same_bytes(one: &Path, other: &Path) -> bool {
    let (Ok(one), Ok(other)) = (ByteStream::open(one), ByteStream::open(other)) else {
        return false;
    };
    let mut streams = [one, other];
    loop {
        let pieces = streams.each_mut().map(|stream| {
            let mut piece = Vec::new();
            stream.append(&mut piece).ok().map(|_| piece)
        });
        match pieces {
            [Some(one), Some(other)] if one == other && one.is_empty() => return true,
            [Some(one), Some(other)] if one == other => {}
            _ => return false,
        }
    }
}

/// A file's bytes, unzipped if need be, a piece at a time.
struct ByteStream<'a> {
    path: &'a Path,
    /// The limit on the file counts down, and so tells how much of it has been used.
    content: Result<Decompressor<Stored>, Stored>,
    given: u64,
}

type Stored = Take<BufReader<File>>;

impl<'a> ByteStream<'a> {
    fn open(path: &'a Path) -> Result<Self, ReadError> {
        let stored = BufReader::new(open(path)?).take(u64::MAX);
        Ok(Self { path, content: Decompressor::of(stored), given: 0 })
    }

    /// Adds the next piece to `bytes`, and says whether more may follow.
    fn append(&mut self, bytes: &mut Vec<u8>) -> Result<bool, ReadError> {
        let (path, before) = (self.path, bytes.len());
        let decoder = match &mut self.content {
            Ok(decoder) => decoder,
            Err(plain) => {
                let read = plain.take(PIECE_BYTES).read_to_end(bytes);
                return Ok(read.map_err(|error| ReadError::io(path, &error))? as u64 == PIECE_BYTES);
            }
        };
        let read = decoder.take(PIECE_BYTES).read_to_end(bytes);
        self.given += (bytes.len() - before) as u64;
        let (format, stored) = decoder.state();
        // The expansion is held against what has been used so far, so a large bomb ends as soon as a
        // small one.
        let used = u64::MAX - stored.limit();
        if self.given > used.saturating_mul(MAX_EXPANSION).max(FREE_EXPANSION_BYTES) {
            return Err(ReadError::new(
                path,
                format!(
                    "the {format} data expands more than {MAX_EXPANSION} times, which no trace does"
                ),
                "If it is one, unzip it and pass the result",
            ));
        }
        let fault = match read {
            Ok(size) => return Ok(size as u64 == PIECE_BYTES),
            Err(error) => match error.kind() {
                io::ErrorKind::OutOfMemory => return Err(ReadError::io(path, &error)),
                io::ErrorKind::UnexpectedEof => "cut short",
                _ => "corrupt",
            },
        };
        Err(ReadError::new(
            path,
            format!("the {format} data is {fault} after {} unzipped bytes", self.given),
            "If it is still being written or copied, wait; otherwise copy or capture it again",
        ))
    }
}

/// A file's text, however it was saved, a piece at a time.
pub(crate) struct TextStream<'a> {
    bytes: ByteStream<'a>,
    piece: Vec<u8>,
    /// There is none once the file has ended.
    decoder: Option<encoding_rs::Decoder>,
    /// How many bytes so far were no character. Each is now U+FFFD.
    pub(crate) bad_bytes: usize,
}

impl<'a> TextStream<'a> {
    pub(crate) fn open(path: &'a Path) -> Result<Self, ReadError> {
        let decoder = Some(encoding_rs::UTF_8.new_decoder());
        Ok(Self { bytes: ByteStream::open(path)?, piece: Vec::new(), decoder, bad_bytes: 0 })
    }

    /// Adds at least `size` bytes to `text`, or all that are left. Says whether more may follow.
    pub(crate) fn append(&mut self, text: &mut String, size: usize) -> Result<bool, ReadError> {
        let wanted = text.len() + size;
        while let Some(decoder) = self.decoder.as_mut().filter(|_| text.len() < wanted) {
            self.piece.clear();
            let (has_more, before) = (self.bytes.append(&mut self.piece)?, text.len());
            text.reserve(decoder.max_utf8_buffer_length(self.piece.len()).unwrap_or(0));
            let (_, _, had_errors) = decoder.decode_to_string(&self.piece, text, !has_more);
            if had_errors {
                self.bad_bytes += text[before..].matches(char::REPLACEMENT_CHARACTER).count();
            }
            self.decoder.take_if(|_| !has_more);
        }
        Ok(self.decoder.is_some())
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

    fn streamed(stored: &[u8]) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), stored).unwrap();
        let (mut stream, mut text) = (TextStream::open(file.path()).unwrap(), String::new());
        while stream.append(&mut text, 1).unwrap() {}
        text
    }

    #[test]
    fn a_character_may_lie_across_two_pieces() {
        let text = "矩".repeat(100_000);
        assert!(streamed(text.as_bytes()) == text);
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
                assert_eq!(decode(read(&stored).unwrap()), text);
                assert_eq!(streamed(&stored), text);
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
