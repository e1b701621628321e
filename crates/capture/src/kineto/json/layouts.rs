//! Reading one event, by the layouts of the events before it.
//!
//! Half of a trace is the text between values, such as `, "cat": `, and a profiler has only a few
//! dozen ways to lay an event out. So each such *joint* is parsed once and kept in a tree. From then
//! on it is only compared, which takes a few vector instructions on any processor.

use std::iter::successors;
use std::ops::Range;

use super::raw::{Field, RawJson, TraceEvent};
use super::scanner::{Part, Scanned, Scanner, Stop};

/// A longer joint is parsed each time.
const JOINT_BYTES: usize = 64;
/// Most are no longer than this, which is one vector.
const SHORT_BYTES: usize = 16;
/// These two limits keep the work linear if every event has a layout of its own.
const MOST_FOLLOWERS: usize = 16;
const MOST_JOINTS: usize = 4096;

/// The joint that stands for the start of an event.
const START: usize = 0;

/// The joints that have been seen.
#[derive(Default)]
pub(super) struct Layouts(Vec<Joint>);

/// The text from the end of one value to the start of the next, or to the end of the event.
struct Joint {
    text: [u8; JOINT_BYTES],
    /// It has all bits set where `text` counts.
    mask: [u8; JOINT_BYTES],
    length: usize,
    leads_to: Next,
    /// The first joint that came after that value, or [`START`] if none has.
    follower: usize,
    /// The next joint that came where this one did, or [`START`].
    alternative: usize,
}

/// What comes after a joint.
enum Next {
    Event,
    Field(Field),
    /// The value of the argument whose key is at this place in the joint.
    Argument {
        key: Range<usize>,
        has_escapes: bool,
    },
    End,
}

impl Layouts {
    /// Reads the event at `scanner`. Most of a report's time is spent here.
    #[inline(never)]
    pub(super) fn read<'a>(
        &mut self,
        scanner: &mut Scanner<'a>,
        event: &mut TraceEvent<'a>,
    ) -> Scanned<()> {
        if self.0.is_empty() || self.0.len() > MOST_JOINTS {
            self.0 = vec![Joint::new(&[], Next::Event)];
        }
        event.clear();
        scanner.on_a_copy(
            #[inline(always)]
            |scanner| self.follow(scanner, event),
        )
    }

    #[inline(always)]
    fn follow<'a>(&mut self, scanner: &mut Scanner<'a>, event: &mut TraceEvent<'a>) -> Scanned<()> {
        let mut joint = START;
        loop {
            let start = scanner.position;
            match self.known_after(joint, scanner.rest()) {
                Some(known) => (joint, scanner.position) = (known, start + self.0[known].length),
                None => joint = scanner.on_a_copy(|scanner| self.learn_after(joint, scanner))?,
            }
            match &self.0[joint].leads_to {
                Next::Field(field) => event.set(*field, scanner.value()?),
                Next::Argument { key, has_escapes } => {
                    let key = scanner.text_at(start + key.start..start + key.end);
                    event.args.push((RawJson::string(key, *has_escapes), scanner.value()?));
                }
                Next::Event | Next::End => return Ok(()),
            }
        }
    }

    #[inline(always)]
    fn known_after(&self, joint: usize, text: &[u8]) -> Option<usize> {
        let text = text.first_chunk()?;
        let mut next = self.0[joint].follower;
        while next != START && !self.0[next].begins(text) {
            next = self.0[next].alternative;
        }
        (next != START).then_some(next)
    }

    #[cold]
    fn learn_after(&mut self, joint: usize, scanner: &mut Scanner<'_>) -> Scanned<usize> {
        let (text, start, faults) = (scanner.rest(), scanner.position, scanner.faults);
        let leads_to = parse_joint(scanner, &self.0[joint].leads_to)?;
        let (text, new) = (&text[..scanner.position - start], self.0.len());
        let followers =
            successors(Some(self.0[joint].follower), |&it| Some(self.0[it].alternative));
        let followers = Vec::from_iter(followers.take_while(|&it| it != START));
        // A fault must be counted each time.
        if text.len() <= JOINT_BYTES && followers.len() < MOST_FOLLOWERS && scanner.faults == faults
        {
            match followers.last() {
                Some(&last) => self.0[last].alternative = new,
                None => self.0[joint].follower = new,
            }
        }
        self.0.push(Joint::new(text, leads_to));
        Ok(new)
    }
}

impl Joint {
    fn new(own: &[u8], leads_to: Next) -> Self {
        let text = std::array::from_fn(|at| own.get(at).copied().unwrap_or(0));
        let mask = std::array::from_fn(|at| if at < own.len() { u8::MAX } else { 0 });
        Self { text, mask, length: own.len(), leads_to, follower: START, alternative: START }
    }

    #[inline(always)]
    fn begins(&self, text: &[u8; JOINT_BYTES]) -> bool {
        let agrees_in = |part: Range<usize>| {
            part.fold(0, |differences, at| differences | (text[at] ^ self.text[at]) & self.mask[at])
                == 0
        };
        agrees_in(0..SHORT_BYTES)
            && (self.length <= SHORT_BYTES || agrees_in(SHORT_BYTES..JOINT_BYTES))
    }
}

/// Consumes the joint that follows `after`.
fn parse_joint(scanner: &mut Scanner<'_>, after: &Next) -> Scanned<Next> {
    let start = scanner.position;
    let argument = |scanner: &mut Scanner<'_>| {
        let first = scanner.peek().map(|_| scanner.position + 1 - start)?;
        let key = scanner.key()?.bare();
        Ok(Next::Argument { key: first..first + key.len(), has_escapes: key.contains('\\') })
    };
    let mut has_next = match after {
        Next::Event => open_event(scanner)?,
        Next::Argument { .. } if scanner.has_next(b'}')? => return argument(scanner),
        _ => scanner.has_next(b'}')?,
    };
    while has_next {
        match scanner.key()?.bare() {
            "args" if open_arguments(scanner)? => return argument(scanner),
            "args" => has_next = scanner.has_next(b'}')?,
            key => return Ok(Next::Field(key.parse().unwrap_or(Field::Other))),
        }
    }
    Ok(Next::End)
}

/// Says whether the event has any field.
fn open_event(scanner: &mut Scanner<'_>) -> Scanned<bool> {
    if scanner.peek()? == b']' {
        Err(Stop::Invalid)
    } else if scanner.eat(b'{')? {
        Ok(!scanner.eat(b'}')?)
    } else {
        scanner.value().and(Err(Stop::Expected(Part::Event)))
    }
}

/// Says whether there is any argument.
fn open_arguments(scanner: &mut Scanner<'_>) -> Scanned<bool> {
    if scanner.eat(b'{')? {
        Ok(!scanner.eat(b'}')?)
    } else if scanner.value()?.is_missing() {
        Ok(false)
    } else {
        Err(Stop::Expected(Part::Arguments))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_event() -> impl Strategy<Value = String> {
        let value = r#"(1|25\.5|"a"|"\}"|null|\[1, 2\]|\{"ts": 3\}|)"#;
        let arguments = format!(r#"(null||\{{\}}|\{{"(a|ab|\\n)": ?{value}(, ?"ts":{value})?\}})"#);
        let field = format!(r#"("(ts|t|name|ph)":  ?{value}|"args": {arguments})"#);
        prop::string::string_regex(&format!(r"\{{({field}(, ?{field}){{0,3}})?\}}")).unwrap()
    }

    proptest! {
        #[test]
        fn an_event_is_read_alike_whatever_came_before(events in prop::collection::vec(any_event(), 1..40)) {
            let mut seasoned = Layouts::default();
            for text in events.iter().chain(&events).map(|it| format!("{it},{:JOINT_BYTES$}", "")) {
                let read = |layouts: &mut Layouts| {
                    let (mut scanner, mut event) = (Scanner::new(&text), TraceEvent::default());
                    layouts.read(&mut scanner, &mut event).unwrap();
                    (event, scanner.position, scanner.faults)
                };
                prop_assert_eq!(read(&mut seasoned), read(&mut Layouts::default()));
            }
        }
    }
}
