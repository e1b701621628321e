//! Changes to the messages inside a digest. Any other change only breaks a checksum.

use std::io::Read;

use fastrand::Rng;
use flate2::read::{ZlibDecoder, ZlibEncoder};
use flate2::{Compression, Crc};

use super::protobuf;

/// The signature and the version.
const START_BYTES: usize = 20;

/// Mutates one block, if all can be read.
pub(super) fn mutate(digest: &mut Vec<u8>, rng: &mut Rng) -> Option<()> {
    let (start, mut rest) = digest.split_at_checked(START_BYTES)?;
    let mut messages = Vec::new();
    while let Some((length, after)) = rest.split_first_chunk() {
        let (block, mut message);
        (block, rest) = after.get(4..)?.split_at_checked(u64::from_le_bytes(*length) as usize)?;
        message = Vec::new();
        ZlibDecoder::new(block).read_to_end(&mut message).ok()?;
        messages.push(message);
    }
    let at = rng.choice(0..messages.len())?;
    if rng.u8(..4) == 0 {
        super::scramble(&mut messages[at]);
    } else {
        protobuf::mutate(&mut messages[at], rng);
    }
    let mut framed = start.to_vec();
    for message in messages {
        let (mut block, mut checksum) = (Vec::new(), Crc::new());
        ZlibEncoder::new(&message[..], Compression::fast()).read_to_end(&mut block).ok()?;
        checksum.update(&block);
        framed.extend((block.len() as u64).to_le_bytes());
        framed.extend(checksum.sum().to_le_bytes());
        framed.extend(block);
    }
    *digest = framed;
    Some(())
}
