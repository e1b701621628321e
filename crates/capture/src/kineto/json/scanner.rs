//! Finds where JSON values begin and end, in a piece of text that may stop in the middle of one.
//!
//! A trace's values are mostly passed over, and its times need their exact digits. No library does
//! that quickly from a stream: `docs/performance.md` has the comparison. Real profilers also write
//! invalid JSON whose meaning is plain, which this accepts and counts: a missing value, `NaN` or
//! `inf`, a control character in a string, and a backslash that starts no escape.

use std::ops::Range;

use super::raw::RawJson;
use super::repair::{NOT_FINITE, starts_escape};

/// Why scanning stopped, at [`Scanner::position`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// The text ends here. More of the file may follow.
    End,
    /// It is not JSON.
    Invalid,
    /// It is JSON, but not this.
    Expected(Part),
}

/// A part of a trace. It is one byte, so that results stay in the processor's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Events,
    Event,
    Arguments,
    BaseTime,
}

pub(super) type Scanned<T> = Result<T, Stop>;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    pub(super) position: usize,
    /// How many faults it has accepted.
    pub(super) faults: usize,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, position: 0, faults: 0 }
    }

    /// The next byte that is not white space. It is not consumed.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Scanned<u8> {
        loop {
            match self.byte()? {
                byte @ b'!'.. => return Ok(byte),
                b' ' | b'\n' | b'\r' | b'\t' => self.position += 1,
                byte => return Ok(byte),
            }
        }
    }

    /// Consumes `wanted` if it comes next.
    #[inline(always)]
    pub(super) fn eat(&mut self, wanted: u8) -> Scanned<bool> {
        let is_next = self.peek()? == wanted;
        self.position += usize::from(is_next);
        Ok(is_next)
    }

    /// Consumes what follows an item of a list or an object: a comma, or else `closing`. Says
    /// whether another item follows.
    #[inline(always)]
    pub(super) fn has_next(&mut self, closing: u8) -> Scanned<bool> {
        let next = self.peek()?;
        if next != b',' && next != closing {
            return Err(Stop::Invalid);
        }
        self.position += 1;
        Ok(next == b',')
    }

    /// Consumes a key and its colon.
    #[inline(always)]
    pub(super) fn key(&mut self) -> Scanned<RawJson<'a>> {
        if self.peek()? != b'"' {
            return Err(Stop::Invalid);
        }
        let key = self.string()?;
        if self.text.as_bytes().get(self.position..self.position + 2) == Some(b": ") {
            self.position += 2;
        } else if !self.eat(b':')? {
            return Err(Stop::Invalid);
        }
        Ok(key)
    }

    /// Consumes the value of a key.
    #[inline(always)]
    pub(super) fn value(&mut self) -> Scanned<RawJson<'a>> {
        match self.peek()? {
            b'"' => self.string(),
            b'0'..=b'9' => self.number(),
            _ => {
                let (start, is_there) = (self.position, self.on_a_copy(Self::other_value)?);
                Ok(if is_there { RawJson::other(self.since(start)) } else { RawJson::default() })
            }
        }
    }

    /// Lets `scan` work on a copy. A scanner stays in the processor's registers only as long as no
    /// function that is not inlined sees it.
    #[inline(always)]
    pub(super) fn on_a_copy<T>(
        &mut self,
        scan: impl FnOnce(&mut Self) -> Scanned<T>,
    ) -> Scanned<T> {
        let mut copy = *self;
        let result = scan(&mut copy);
        (self.position, self.faults) = (copy.position, copy.faults);
        result
    }

    /// Consumes a value that is no string or plain number, and says whether there is one.
    #[inline(never)]
    fn other_value(&mut self) -> Scanned<bool> {
        match self.byte()? {
            b'[' | b'{' => self.nested().map(|()| true),
            b',' | b'}' => {
                self.faults += 1;
                Ok(false)
            }
            _ => self.word(),
        }
    }

    #[inline(always)]
    fn byte(&self) -> Scanned<u8> {
        self.text.as_bytes().get(self.position).copied().ok_or(Stop::End)
    }

    /// What is not yet consumed.
    #[inline(always)]
    pub(super) fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.position..).unwrap_or_default()
    }

    #[inline(always)]
    pub(super) fn text_at(&self, place: Range<usize>) -> &'a str {
        let from_start = self.text.split_at_checked(place.start).unwrap_or_default().1;
        from_start.split_at_checked(place.len()).unwrap_or_default().0
    }

    #[inline(always)]
    fn since(&self, start: usize) -> &'a str {
        self.text_at(start..self.position)
    }

    /// The next eight bytes, the first of them lowest.
    #[inline(always)]
    fn eight_bytes(&self) -> Option<u64> {
        self.rest().first_chunk().copied().map(u64::from_le_bytes)
    }

    #[inline(always)]
    fn string(&mut self) -> Scanned<RawJson<'a>> {
        self.position += 1;
        let (start, mut has_escapes) = (self.position, false);
        loop {
            while let Some(bytes) = self.eight_bytes() {
                let special = less_than(bytes ^ repeated(b'"'), 1)
                    | less_than(bytes ^ repeated(b'\\'), 1)
                    | less_than(bytes, b' ');
                if special != 0 {
                    self.position += special.trailing_zeros() as usize / 8;
                    break;
                }
                self.position += 8;
            }
            match self.byte()? {
                b'"' => break,
                b'\\' => {
                    has_escapes = true;
                    self.on_a_copy(Self::escape)?;
                }
                byte => {
                    self.faults += usize::from(byte < b' ');
                    self.position += 1;
                }
            }
        }
        let content = self.since(start);
        self.position += 1;
        Ok(RawJson::string(content, has_escapes))
    }

    #[cold]
    fn escape(&mut self) -> Scanned<()> {
        self.position += 1;
        match self.text.as_bytes()[self.position..] {
            [] => return Err(Stop::End),
            ref rest if starts_escape(rest) => self.position += 1,
            // If the text ends within its digits, the string is scanned again with more text.
            _ => self.faults += 1,
        }
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self) -> Scanned<RawJson<'a>> {
        let start = self.position;
        self.digits()?;
        if self.byte()? == b'.' {
            self.position += 1;
            self.digits()?;
        }
        if matches!(self.byte()?, b'e' | b'E') {
            self.position += 1;
            self.position += usize::from(matches!(self.byte()?, b'+' | b'-'));
            self.digits()?;
        }
        Ok(RawJson::other(self.since(start)))
    }

    #[inline(always)]
    fn digits(&mut self) -> Scanned<()> {
        let start = self.position;
        while let Some(bytes) = self.eight_bytes() {
            // Only a digit is left as a number under ten, to which 118 can be added within 7 bits.
            let values = bytes ^ repeated(b'0');
            let others = (values | values.wrapping_add(repeated(118))) & repeated(0x80);
            if others != 0 {
                self.position += others.trailing_zeros() as usize / 8;
                break;
            }
            self.position += 8;
        }
        while self.byte()?.is_ascii_digit() {
            self.position += 1;
        }
        if self.position > start { Ok(()) } else { Err(Stop::Invalid) }
    }

    /// A negative number, or a value that is spelled out. It says whether that is a value.
    fn word(&mut self) -> Scanned<bool> {
        let start = self.position;
        let is_negative = self.byte()? == b'-';
        self.position += usize::from(is_negative);
        if self.byte()?.is_ascii_digit() {
            return self.number().map(|_| true);
        }
        while self.byte()?.is_ascii_alphabetic() {
            self.position += 1;
        }
        match self.since(start) {
            "true" | "false" => Ok(true),
            "null" => Ok(false),
            word if NOT_FINITE.contains(&word.trim_start_matches('-')) => {
                self.faults += 1;
                Ok(false)
            }
            _ => {
                self.position = start;
                Err(Stop::Invalid)
            }
        }
    }

    /// A list or an object. It may be of any depth, so this does not call itself.
    fn nested(&mut self) -> Scanned<()> {
        // The brackets that will close the outer values. Most values are flat, and need none.
        let (mut closing, mut outer) = (None, Vec::new());
        loop {
            match self.peek()? {
                opening @ (b'[' | b'{') => {
                    self.position += 1;
                    let own = if opening == b'[' { b']' } else { b'}' };
                    if !self.eat(own)? {
                        outer.extend(closing.replace(own));
                        if own == b'}' {
                            self.key()?;
                        }
                        continue;
                    }
                }
                b'"' => drop(self.string()?),
                b'0'..=b'9' => drop(self.number()?),
                b',' | b'}' if closing == Some(b'}') => self.faults += 1,
                _ => _ = self.word()?,
            }
            loop {
                let Some(own) = closing else { return Ok(()) };
                if self.has_next(own)? {
                    break;
                }
                closing = outer.pop();
            }
            if closing == Some(b'}') {
                self.key()?;
            }
        }
    }
}

const fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// Sets the top bit of the first of eight `bytes` that is less than `limit`, and of none before it.
const fn less_than(bytes: u64, limit: u8) -> u64 {
    bytes.wrapping_sub(repeated(limit)) & !bytes & repeated(0x80)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            "[a-c \"\\\\\n\u{1}矩]{0,20}".prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 24, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((".{0,3}", inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #[test]
        fn a_value_is_found_whole_or_asks_for_more(value in any_json(), is_indented: bool) {
            let text = if is_indented { format!("{value:#},") } else { format!("{value},") };
            let mut scanner = Scanner::new(&text);
            let found = scanner.value().unwrap();
            prop_assert_eq!((scanner.position, scanner.faults), (text.len() - 1, 0));
            if let Value::String(content) = &value {
                prop_assert_eq!(found.text(), content.as_str());
            }
            for (cut, _) in text[..text.len() - 1].char_indices() {
                prop_assert_eq!(Scanner::new(&text[..cut]).value().err(), Some(Stop::End));
            }
        }

        #[test]
        fn what_has_no_fault_is_what_a_strict_parser_accepts(text in r#"\[[\[\]{}",:\\1.e\- ]{0,12}\]"#) {
            let mut scanner = Scanner::new(&text);
            let is_sound = scanner.value().is_ok() && (scanner.position, scanner.faults) == (text.len(), 0);
            prop_assert_eq!(is_sound, serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok());
        }
    }
}
