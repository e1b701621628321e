//! The protobuf wire format. Zeros are written and nothing is packed, as Perfetto needs.

const VARINT: u32 = 0;
const FIXED_64: u32 = 1;
const DELIMITED: u32 = 2;
/// Below this a field's key takes one byte.
const ONE_BYTE_FIELDS: u32 = 16;

/// The fields of a message, in the order in which they were added.
#[derive(Debug, Default)]
pub(crate) struct Message(pub(crate) Vec<u8>);

impl Message {
    #[inline(always)]
    pub(crate) fn uint(&mut self, field: u32, value: u64) {
        if value < SHORT {
            let (key, value) =
                (Short::varint(u64::from(field << 3 | VARINT)), Short::varint(value));
            self.append(key.then(value));
        } else {
            self.key(field, VARINT);
            self.varint(value);
        }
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
        self.append(Short::varint(u64::from(field << 3 | DELIMITED)).then(Short::varint(0)));
        let start = self.0.len();
        fill(self);
        let length = self.0.len() - start;
        self.0[start - 1] = low_byte(length as u64);
        if length >= 0x80 {
            self.widen_length(start, length);
        }
    }

    /// Adds a message of two numbers, each with its field, the first of which is mostly small.
    #[inline(always)]
    pub(crate) fn pair(&mut self, field: u32, first: (u32, u64), second: (u32, u64)) {
        if field.max(first.0) >= ONE_BYTE_FIELDS || first.1 >= 0x80 || second.1 >= SHORT {
            return self.nested(field, |out| {
                [first, second].into_iter().for_each(|(f, v)| out.uint(f, v))
            });
        }
        let tail = Short::varint(u64::from(second.0 << 3 | VARINT)).then(Short::varint(second.1));
        let head = [field << 3 | DELIMITED, 2 + tail.length, first.0 << 3 | VARINT].map(u64::from);
        let head = head[0] | head[1] << 8 | head[2] << 16 | first.1 << 24;
        let end = self.0.len() + 4 + tail.length as usize;
        self.0.extend_from_slice(&(u128::from(head) | u128::from(tail.bytes) << 32).to_le_bytes());
        self.0.truncate(end);
    }

    /// Puts the rest of a length that needs several bytes in front of the message at `start`.
    #[cold]
    fn widen_length(&mut self, start: usize, length: usize) {
        self.0[start - 1] |= 0x80;
        self.varint(length as u64 >> 7);
        let added = self.0.len() - start - length;
        self.0[start..].rotate_right(added);
    }

    /// One store of fixed size is several times faster than a push for each byte.
    #[inline]
    fn append(&mut self, short: Short) {
        let end = self.0.len() + short.length as usize;
        self.0.extend_from_slice(&short.bytes.to_le_bytes());
        self.0.truncate(end);
    }

    #[inline]
    fn key(&mut self, field: u32, wire_type: u32) {
        self.varint(u64::from(field << 3 | wire_type));
    }

    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(low_byte(value) | 0x80);
            value >>= 7;
        }
        self.0.push(low_byte(value));
    }
}

/// Below this a varint has five bytes at most, which leaves room for its key in a [`Short`].
const SHORT: u64 = 1 << 35;

/// Up to eight bytes in a register, the first one lowest.
#[derive(Clone, Copy)]
struct Short {
    bytes: u64,
    length: u32,
}

impl Short {
    /// The varint of a value below [`SHORT`]. It has no branch, since lengths vary at random.
    #[inline]
    fn varint(value: u64) -> Self {
        let groups = (0..5).map(|nth| (value >> (7 * nth) & 0x7f) << (8 * nth)).sum::<u64>();
        let more = (value | 1).ilog2() / 7;
        Self { bytes: groups | 0x8080_8080 & ((1 << (8 * more)) - 1), length: more + 1 }
    }

    #[inline]
    fn then(self, next: Self) -> Self {
        Self {
            bytes: self.bytes | next.bytes << (8 * self.length),
            length: self.length + next.length,
        }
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
    fn a_pair_is_a_message_of_two_numbers() {
        let values = [0, 127, 128, SHORT - 1, SHORT, u64::MAX];
        for (first, second) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
            for [outer, a, b] in [[4, 1, 17], [15, 15, 3], [16, 1, 3], [4, 16, 3]] {
                let (mut quick, mut plain) = (Message::default(), Message::default());
                quick.pair(outer, (a, first), (b, second));
                plain.nested(outer, |inner| {
                    inner.uint(a, first);
                    inner.uint(b, second);
                });
                assert_eq!(quick.0, plain.0, "{first} and {second}");
            }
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
