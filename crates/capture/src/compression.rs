//! One reader for gzip and zstd.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// The endings that compression adds to a file's name.
pub(crate) const ENDINGS: [&str; 2] = [".gz", ".zst"];

/// Reads what a compressed stream holds. One that is cut short gives [`ErrorKind::UnexpectedEof`].
pub(crate) enum Decompressor<R> {
    Gzip(Box<MultiGzDecoder<R>>),
    Zstd(Box<FrameDecoder>, R),
}

impl<R: BufRead> Decompressor<R> {
    /// Gives `stored` back if it is not compressed. Its first bytes decide, never a file's name.
    pub(crate) fn of(mut stored: R) -> Result<Self, R> {
        match stored.fill_buf().unwrap_or_default() {
            [0x1f, 0x8b, ..] => Ok(Self::Gzip(Box::new(MultiGzDecoder::new(stored)))),
            // The second pattern is a frame to be skipped, with which `pzstd` begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Ok(Self::Zstd(Box::new(FrameDecoder::new()), stored))
            }
            _ => Err(stored),
        }
    }

    /// The format's name, and the part of the stream that has not been used yet.
    pub(crate) fn state(&self) -> (&'static str, &R) {
        match self {
            Self::Gzip(decoder) => ("gzip", decoder.get_ref()),
            Self::Zstd(_, stored) => ("zstd", stored),
        }
    }
}

impl<R: BufRead> Read for Decompressor<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Gzip(decoder) => decoder.read(buffer),
            Self::Zstd(frame, stored) => read_zstd(frame, stored, buffer),
        }
    }
}

/// The library's own reader stops after one frame, and leaves the checksum to its caller.
fn read_zstd(
    frame: &mut FrameDecoder,
    stored: &mut impl BufRead,
    buffer: &mut [u8],
) -> io::Result<usize> {
    while frame.can_collect() == 0 {
        let step = if !frame.is_finished() {
            frame.decode_blocks(&mut *stored, BlockDecodingStrategy::UptoBlocks(1)).map(drop)
        } else if frame
            .get_checksum_from_data()
            .is_some_and(|sum| Some(sum) != frame.get_calculated_checksum())
        {
            return Err(ErrorKind::InvalidData.into());
        } else if stored.fill_buf()?.is_empty() {
            return Ok(0);
        } else {
            frame.init(&mut *stored)
        };
        match step {
            Ok(()) => {}
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => {
                io::copy(&mut stored.take(length.into()), &mut io::sink())?;
            }
            Err(_) if stored.fill_buf()?.is_empty() => return Err(ErrorKind::UnexpectedEof.into()),
            Err(error) => return Err(io::Error::other(error)),
        }
    }
    frame.read(buffer)
}
