//! The protobuf wire format. Zeros are written and nothing is packed, as Perfetto needs.

const VARINT: u32 = 0;
const FIXED_64: u32 = 1;
const DELIMITED: u32 = 2;

/// The fields of a message, in the order in which they were added.
#[derive(Debug, Default)]
pub(crate) struct Message(pub(crate) Vec<u8>);

impl Message {
    #[inline(always)]
    pub(crate) fn uint(&mut self, field: u32, value: u64) {
        self.key(field, VARINT);
        self.varint(value);
    }

    #[inline]
    pub(crate) fn fixed64(&mut self, field: u32, value: u64) {
        self.key(field, FIXED_64);
        self.0.extend_from_slice(&value.to_le_bytes());
    }

    pub(crate) fn bytes(&mut self, field: u32, value: &[u8]) {
        self.key(field, DELIMITED);
        self.varint(value.len() as u64);
        self.0.extend_from_slice(value);
    }

    pub(crate) fn string(&mut self, field: u32, value: &str) {
        self.bytes(field, value.as_bytes());
    }

    /// Adds a message whose fields `fill` writes in place.
    #[inline(always)]
    pub(crate) fn nested(&mut self, field: u32, fill: impl FnOnce(&mut Self)) {
        // Most lengths fit one byte, so that is what is set aside.
        self.key(field, DELIMITED);
        self.0.push(0);
        let start = self.0.len();
        fill(self);
        let length = self.0.len() - start;
        self.0[start - 1] = low_byte(length as u64);
        if length >= 0x80 {
            self.widen_length(start, length);
        }
    }

    /// Puts the rest of a length that needs several bytes in front of the message at `start`.
    #[cold]
    fn widen_length(&mut self, start: usize, length: usize) {
        self.0[start - 1] |= 0x80;
        self.varint(length as u64 >> 7);
        let added = self.0.len() - start - length;
        self.0[start..].rotate_right(added);
    }

    #[inline]
    fn key(&mut self, field: u32, wire_type: u32) {
        self.varint(u64::from(field << 3 | wire_type));
    }

    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(low_byte(value) | 0x80);
            value >>= 7;
        }
        self.0.push(low_byte(value));
    }
}

#[inline]
fn low_byte(value: u64) -> u8 {
    value.to_le_bytes()[0]
}

#[cfg(test)]
mod tests {
    use prost::encoding;

    use super::*;

    #[test]
    fn numbers_are_encoded_as_prost_does() {
        let powers = (0..64).flat_map(|bits| [(1 << bits) - 1, 1 << bits]);
        for value in powers.chain([300, 0x1_2345_6789, u64::MAX]) {
            let (mut ours, mut theirs) = (Message::default(), Vec::new());
            ours.uint(58, value);
            ours.fixed64(3, value);
            encoding::uint64::encode(58, &value, &mut theirs);
            encoding::fixed64::encode(3, &value, &mut theirs);
            assert_eq!(ours.0, theirs, "{value}");
        }
    }

    #[test]
    fn nested_messages_get_a_length_of_any_width() {
        for length in [0, 127, 128, 255, 256, 16_383, 16_384, 1 << 21] {
            let body: Vec<_> = (0..length).map(low_byte).collect();
            let (mut ours, mut theirs) = (Message::default(), Vec::new());
            ours.nested(60, |inner| inner.0.extend(&body));
            encoding::bytes::encode(60, &body, &mut theirs);
            assert!(ours.0 == theirs, "{length}");
        }
    }
}
