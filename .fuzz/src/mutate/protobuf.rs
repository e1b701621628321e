//! Mutations of one field of a protobuf message, with the lengths around it kept right.

use fastrand::Rng;
use prost::encoding::{decode_varint, encode_varint};

use super::{number, scramble, text};

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

#[derive(Clone)]
struct Field {
    /// The field's number and its wire type.
    key: u64,
    value: Vec<u8>,
}

pub(super) fn mutate(message: &mut Vec<u8>, rng: &mut Rng) {
    let Some(mut fields) = decode(message) else { return text::mutate(message, rng) };
    let at = rng.usize(..fields.len());
    match (rng.u8(..24), fields[at].key % 8) {
        (0, _) => drop(fields.remove(at)),
        (1, _) => fields.push(fields[at].clone()),
        // A field that was zero, and so left out.
        (2, _) => fields.push(Field { key: rng.u64(1..10) * 8 + VARINT, value: varint(0, rng) }),
        (_, DELIMITED) => mutate(&mut fields[at].value, rng),
        (_, VARINT) => {
            let old = decode_varint(&mut fields[at].value.as_slice()).unwrap_or_default();
            fields[at].value = varint(old, rng);
        }
        _ => {
            let width = fields[at].value.len();
            scramble(&mut fields[at].value);
            fields[at].value.resize(width, 0xff);
        }
    }
    *message = encode(&fields);
}

/// Adds a field of `donor` at the same depth and under the same keys.
pub(super) fn graft(message: &mut Vec<u8>, donor: &[u8], rng: &mut Rng) {
    let (Some(mut fields), Some(given)) = (decode(message), decode(donor)) else {
        return text::graft(message, donor, rng);
    };
    let Some(gift) = rng.choice(given) else { return };
    let alike = fields.iter_mut().filter(|own| own.key == gift.key && own.key % 8 == DELIMITED);
    let alike: Vec<_> = alike.collect();
    match rng.choice(alike).filter(|_| rng.u8(..4) > 0) {
        Some(own) => graft(&mut own.value, &gift.value, rng),
        None => fields.push(gift),
    }
    *message = encode(&fields);
}

fn varint(old: u64, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(number::another(old.into(), rng) as u64, &mut bytes);
    bytes
}

/// The fields of `rest`, if it is a message that has any.
fn decode(mut rest: &[u8]) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let key = decode_varint(&mut rest).ok()?;
        let length = match key % 8 {
            VARINT => rest.iter().position(u8::is_ascii)? + 1,
            FIXED_64 => 8,
            DELIMITED => usize::try_from(decode_varint(&mut rest).ok()?).ok()?,
            FIXED_32 => 4,
            _ => return None,
        };
        fields.push(Field { key, value: rest.split_off(..length)?.to_vec() });
    }
    Some(fields).filter(|fields| !fields.is_empty())
}

fn encode(fields: &[Field]) -> Vec<u8> {
    let mut message = Vec::new();
    for field in fields {
        encode_varint(field.key, &mut message);
        if field.key % 8 == DELIMITED {
            encode_varint(field.value.len() as u64, &mut message);
        }
        message.extend(&field.value);
    }
    message
}
