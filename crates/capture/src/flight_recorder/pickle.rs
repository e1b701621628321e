//! Reading a pickle as plain data. Nothing in it is ever run.
//!
//! `serde_pickle` does the reading, of a copy in which every repeated value is written out. It
//! loses count of a repeated value that holds another, as a dump's stack frames do. It also trusts
//! a file not to nest without end or to repeat its parts until they fill the memory.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

/// The instruction with which a pickle of protocol 2 or later begins.
pub(super) const PROTOCOL: u8 = 0x80;
/// A dump's values are nested five deep.
const MAX_DEPTH: u32 = 32;
/// A stack frame of a few hundred bytes is repeated by a reference of two.
const MAX_EXPANSION: usize = 200;

const CUT_SHORT: &str = "the pickle is cut short";
const DAMAGED: &str = "the pickle is damaged";
const TOO_LARGE: &str = "the pickle's values are nested or repeated far more than a dump's";

/// The value in `bytes`, or a clause that says what is wrong with them.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let plain = Copier { bytes, ..Copier::default() }.copy()?;
    serde_pickle::from_slice(&plain, serde_pickle::DeOptions::new())
        .map_err(|error| format!("it is not a dump that this version knows: {error}"))
}

#[derive(Clone)]
struct Value {
    /// Where in the copy the instructions that build it are.
    place: Range<usize>,
    depth: u32,
}

/// The machine that reads a pickle, but keeps only where each value was copied to.
#[derive(Default)]
struct Copier<'a> {
    bytes: &'a [u8],
    /// The bytes that have been read of the instruction at hand.
    current: Range<usize>,
    copy: Vec<u8>,
    values: Vec<Value>,
    /// This and the `memo` hold indexes of `values`.
    stack: Vec<usize>,
    memo: FxHashMap<usize, usize>,
    /// Where lists of items begin: the height of the stack, and the place in the copy.
    marks: Vec<(usize, usize)>,
}

impl Copier<'_> {
    fn copy(mut self) -> Result<Vec<u8>, &'static str> {
        loop {
            self.current.start = self.current.end;
            let instruction = self.take(1)?[0];
            match instruction {
                b'.' => {
                    self.keep();
                    return Ok(self.copy);
                }
                // The protocol's number and a frame's length, which make no value.
                PROTOCOL => _ = self.take(1)?,
                0x95 => _ = self.take(8)?,
                // None, True, False, and an empty dictionary, list or tuple.
                b'N' | 0x88 | 0x89 | b'}' | b']' | b')' => self.scalar(0)?,
                // Numbers of a fixed width.
                b'K' => self.scalar(1)?,
                b'M' => self.scalar(2)?,
                b'J' => self.scalar(4)?,
                b'G' => self.scalar(8)?,
                // A long integer or a string, after its length.
                0x8a | 0x8c => self.number(1).and_then(|length| self.scalar(length))?,
                b'X' => self.number(4).and_then(|length| self.scalar(length))?,
                // The top value is remembered under a key, and later repeated.
                b'q' => self.number(1).and_then(|key| self.remember(key))?,
                b'r' => self.number(4).and_then(|key| self.remember(key))?,
                0x94 => self.remember(self.memo.len())?,
                b'h' => self.number(1).and_then(|key| self.repeat(key))?,
                b'j' => self.number(4).and_then(|key| self.repeat(key))?,
                b'(' => {
                    let place = self.keep();
                    self.marks.push((self.stack.len(), place.start));
                }
                // Items go into the list or the dictionary below them.
                b'a' => self.top(1).and_then(|(first, _)| self.fill(first, None))?,
                b's' => self.top(2).and_then(|(first, _)| self.fill(first, None))?,
                // One, two or three items make a tuple.
                0x85..=0x87 => {
                    let (first, start) = self.top(usize::from(instruction - 0x84))?;
                    self.fill(first, Some(start))?;
                }
                // The same two, for all items since the last mark.
                b'e' | b'u' | b't' => {
                    let (first, start) = self.marks.pop().ok_or(DAMAGED)?;
                    self.fill(first, (instruction == b't').then_some(start))?;
                }
                _ => return Err("the pickle is damaged, or holds more than plain data"),
            }
        }
    }

    fn take(&mut self, length: usize) -> Result<&[u8], &'static str> {
        let taken = self.bytes[self.current.end..].get(..length).ok_or(CUT_SHORT)?;
        self.current.end += length;
        Ok(taken)
    }

    fn number(&mut self, width: usize) -> Result<usize, &'static str> {
        Ok(self.take(width)?.iter().rev().fold(0, |high, &byte| high << 8 | usize::from(byte)))
    }

    /// Copies the instruction at hand, and says where to.
    fn keep(&mut self) -> Range<usize> {
        self.copy.extend(&self.bytes[self.current.clone()]);
        self.copy.len() - self.current.len()..self.copy.len()
    }

    fn push(&mut self, place: Range<usize>, depth: u32) {
        self.stack.push(self.values.len());
        self.values.push(Value { place, depth });
    }

    fn scalar(&mut self, length: usize) -> Result<(), &'static str> {
        self.take(length)?;
        let place = self.keep();
        self.push(place, 0);
        Ok(())
    }

    fn remember(&mut self, key: usize) -> Result<(), &'static str> {
        self.memo.insert(key, *self.stack.last().ok_or(DAMAGED)?);
        Ok(())
    }

    fn repeat(&mut self, key: usize) -> Result<(), &'static str> {
        let Value { place, depth } = self.values[*self.memo.get(&key).ok_or(DAMAGED)?].clone();
        let start = self.copy.len();
        if start + place.len() > self.bytes.len().saturating_mul(MAX_EXPANSION) {
            return Err(TOO_LARGE);
        }
        self.copy.extend_from_within(place);
        self.push(start..self.copy.len(), depth);
        Ok(())
    }

    /// Where the top `count` values begin, as a mark would say.
    fn top(&self, count: usize) -> Result<(usize, usize), &'static str> {
        let first = self.stack.len().checked_sub(count).ok_or(DAMAGED)?;
        Ok((first, self.values[self.stack[first]].place.start))
    }

    /// Moves the stack's items from `first` on into a new tuple that begins at `tuple_start`, or
    /// else into the value below them.
    fn fill(&mut self, first: usize, tuple_start: Option<usize>) -> Result<(), &'static str> {
        // What lies below an open mark is out of reach.
        let lowest = self.marks.last().map_or(0, |&(height, _)| height);
        if first < lowest + usize::from(tuple_start.is_none()) || first > self.stack.len() {
            return Err(DAMAGED);
        }
        let depth = self.stack.drain(first..).map(|item| self.values[item].depth + 1).max();
        tuple_start.into_iter().for_each(|start| self.push(start..start, 0));
        let end = self.keep().end;
        let owner = &mut self.values[*self.stack.last().ok_or(DAMAGED)?];
        (owner.place.end, owner.depth) = (end, owner.depth.max(depth.unwrap_or(0)));
        if owner.depth > MAX_DEPTH { Err(TOO_LARGE) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::*;

    fn fault(body: &[u8]) -> String {
        parse::<IgnoredAny>(&[b"\x80\x02", body].concat()).unwrap_err()
    }

    #[test]
    fn a_repeated_value_may_hold_another() {
        let pickle = b"\x80\x02](M\x00\x01q\x00h\x00\x86q\x01h\x01h\x01e.";
        assert_eq!(parse(pickle), Ok(vec![(256, 256); 3]));
    }

    #[test]
    fn a_pickle_that_names_a_function_is_refused() {
        assert!(fault(b"cbuiltins\nlen\n]\x85R.").ends_with("more than plain data"));
    }

    #[test]
    fn a_cut_pickle_says_so() {
        assert_eq!(fault(b"X\x09\0\0\0abc"), CUT_SHORT);
    }

    #[test]
    fn endless_nesting_and_repetition_are_refused() {
        let deep = [b"N", &[0x85; 100_000][..], b"."].concat();
        let doubled = (0..30).flat_map(|key| [b'q', key, b'h', key, 0x86]);
        let doubled = Vec::from_iter([b'N'].into_iter().chain(doubled).chain(*b"."));
        assert_eq!([fault(&deep), fault(&doubled)], [TOO_LARGE; 2]);
    }
}
