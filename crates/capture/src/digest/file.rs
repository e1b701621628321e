//! The frame of a digest: a signature, a version, and then blocks that are checked and compressed.
//!
//! The first block is the header. The others are read only when their dispatch is.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use flate2::read::{ZlibDecoder, ZlibEncoder};
use flate2::{Compression, Crc};
use prost::Message;

use super::stored::Invalid;
use crate::ReadError;

pub(super) const ENDING: &str = "swimdigest";
const SIGNATURE: &[u8; 16] = b"swimlane-digest\n";
/// It changes only if an earlier release would misread the file. A new field alone is no change.
const VERSION: u32 = 1;
/// A block may expand to this many bytes, or this many times, whichever is more.
const FREE_EXPANSION_BYTES: usize = 16 << 20;
const MAX_EXPANSION: usize = 200;

/// One message, compressed.
pub(super) struct Block(Vec<u8>);

impl Block {
    pub(super) fn of(message: &impl Message) -> Self {
        let bytes = message.encode_to_vec();
        let compress = |level| {
            let mut stored = Vec::new();
            // Neither side is a file, so this cannot fail.
            let _ = ZlibEncoder::new(bytes.as_slice(), level).read_to_end(&mut stored);
            Self(stored)
        };
        let block = compress(Compression::default());
        // Very regular times shrink so far that a reader would take the block for a bomb.
        if bytes.len() <= block.limit() { block } else { compress(Compression::none()) }
    }

    fn limit(&self) -> usize {
        self.0.len().saturating_mul(MAX_EXPANSION).max(FREE_EXPANSION_BYTES)
    }

    fn checksum(&self) -> u32 {
        let mut crc = Crc::new();
        crc.update(&self.0);
        crc.sum()
    }

    fn decode<M: Message + Default>(&self) -> Result<M, Invalid> {
        let mut bytes = Vec::new();
        let mut unzipped = ZlibDecoder::new(self.0.as_slice()).take(self.limit() as u64 + 1);
        unzipped.read_to_end(&mut bytes).map_err(|_| Invalid("a block cannot be unzipped"))?;
        if bytes.len() > self.limit() {
            return Err(Invalid("a block expands more than 200 times"));
        }
        M::decode(bytes.as_slice()).map_err(|_| Invalid("a block cannot be decoded"))
    }
}

/// The bytes of a digest.
pub(super) fn assemble(header: &impl Message, blocks: &[Block]) -> Vec<u8> {
    let mut bytes = [&SIGNATURE[..], &VERSION.to_le_bytes()].concat();
    for block in [&Block::of(header)].into_iter().chain(blocks) {
        bytes.extend((block.0.len() as u64).to_le_bytes());
        bytes.extend(block.checksum().to_le_bytes());
        bytes.extend(&block.0);
    }
    bytes
}

/// Whether `path` is named as a digest, or begins as one.
pub(super) fn is_digest(path: &Path) -> bool {
    let mut start = [0; SIGNATURE.len()];
    path.extension().is_some_and(|ending| ending == ENDING)
        || File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *SIGNATURE
}

/// A digest that is open at one of its blocks.
pub(super) struct Blocks<'a> {
    path: &'a Path,
    file: BufReader<File>,
}

impl<'a> Blocks<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self, ReadError> {
        let file = File::open(path).map_err(|error| ReadError::io(path, &error))?;
        let mut blocks = Self { path, file: BufReader::new(file) };
        if blocks.bytes()? != *SIGNATURE {
            return Err(Invalid("it does not begin as a digest does").of(path));
        }
        match u32::from_le_bytes(blocks.bytes()?) {
            VERSION => Ok(blocks),
            version => Err(ReadError::new(
                path,
                format!("the digest has version {version}, and this release reads {VERSION}"),
                "Upgrade swimlane-merge, or digest the traces again with this release",
            )),
        }
    }

    /// The next block, once its checksum has been seen to hold.
    pub(super) fn block(&mut self) -> Result<Block, ReadError> {
        let (size, checksum) = self.frame()?;
        let mut block = Block(Vec::new());
        let read = self.file.by_ref().take(size).read_to_end(&mut block.0);
        if read.map_err(|error| self.fault(&error))? as u64 != size {
            return Err(Invalid("it is cut short").of(self.path));
        }
        if block.checksum() != checksum {
            return Err(Invalid("a checksum does not hold").of(self.path));
        }
        Ok(block)
    }

    pub(super) fn message<M: Message + Default>(&mut self) -> Result<M, ReadError> {
        self.block()?.decode().map_err(|invalid| invalid.of(self.path))
    }

    /// Passes over `count` blocks without reading them.
    pub(super) fn skip(&mut self, count: u64) -> Result<(), ReadError> {
        for _ in 0..count {
            let size = i64::try_from(self.frame()?.0).unwrap_or(i64::MAX);
            self.file.seek_relative(size).map_err(|_| Invalid("it is cut short").of(self.path))?;
        }
        Ok(())
    }

    fn frame(&mut self) -> Result<(u64, u32), ReadError> {
        Ok((u64::from_le_bytes(self.bytes()?), u32::from_le_bytes(self.bytes()?)))
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], ReadError> {
        let mut bytes = [0; N];
        self.file.read_exact(&mut bytes).map_err(|error| self.fault(&error))?;
        Ok(bytes)
    }

    fn fault(&self, error: &io::Error) -> ReadError {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Invalid("it is cut short").of(self.path),
            _ => ReadError::io(self.path, error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_can_be_read_however_far_it_shrinks_but_a_bomb_cannot() {
        let regular = vec![0_u8; FREE_EXPANSION_BYTES];
        assert!(Block::of(&regular).decode::<Vec<u8>>().unwrap() == regular);

        let (bytes, mut bomb) = (regular.encode_to_vec(), Vec::new());
        ZlibEncoder::new(bytes.as_slice(), Compression::default()).read_to_end(&mut bomb).unwrap();
        assert!(Block(bomb).decode::<Vec<u8>>().unwrap_err().0.contains("expands"));
    }
}
