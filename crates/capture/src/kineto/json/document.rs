//! The shape of a trace file, followed through its text one piece at a time.

use super::builder::TraceBuilder;
use super::raw::{RawJson, TraceEvent};
use super::scanner::{Scanned, Scanner, Stop};

const EVENTS: Stop = Stop::Expected("a list of trace events");

/// What the text is at. A trace is an object with `traceEvents`, or the list of events itself.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Start,
    Key,
    AfterValue,
    Event,
    End,
}

#[derive(Default)]
pub(super) struct Document {
    place: Place,
    is_object: bool,
    /// The text of `distributedInfo`.
    pub(super) distributed: Option<String>,
}

impl Document {
    /// Whether the trace has been read to its last bracket.
    pub(super) fn is_complete(&self) -> bool {
        self.place == Place::End
    }

    /// Passes to `builder` all that is whole in the text of `scanner`, which is left after that.
    /// Returns why it stopped, and where.
    pub(super) fn scan(
        &mut self,
        scanner: &mut Scanner<'_>,
        builder: &mut TraceBuilder,
    ) -> (Stop, usize) {
        let mut event = TraceEvent::default();
        loop {
            // White space needs no keeping, however much of it there is.
            let _ = scanner.peek();
            let mut ahead = *scanner;
            match self.step(&mut ahead, &mut event, builder) {
                Ok(place) => (self.place, *scanner) = (place, ahead),
                Err(stop) => return (stop, ahead.position),
            }
        }
    }

    /// Reads one part, and returns what follows it. A part that is not whole changes nothing.
    fn step<'a>(
        &mut self,
        scanner: &mut Scanner<'a>,
        event: &mut TraceEvent<'a>,
        builder: &mut TraceBuilder,
    ) -> Scanned<Place> {
        match self.place {
            Place::Event => {
                read_event(scanner, event)?;
                let has_next = scanner.has_next(b']')?;
                builder.add(event);
                Ok(if has_next { Place::Event } else { self.after_events() })
            }
            Place::Start if scanner.eat(b'{')? => {
                self.is_object = true;
                Ok(if scanner.eat(b'}')? { Place::End } else { Place::Key })
            }
            Place::Start => self.open_events(scanner),
            Place::Key => match scanner.key()?.bare() {
                "traceEvents" => self.open_events(scanner),
                key => self.keep(key, scanner.value()?, builder).map(|()| Place::AfterValue),
            },
            Place::AfterValue => Ok(if scanner.has_next(b'}')? { Place::Key } else { Place::End }),
            Place::End => scanner.peek().and(Err(Stop::Invalid)),
        }
    }

    fn open_events(&self, scanner: &mut Scanner<'_>) -> Scanned<Place> {
        if !scanner.eat(b'[')? {
            return scanner.value().and(Err(EVENTS));
        }
        Ok(if scanner.eat(b']')? { self.after_events() } else { Place::Event })
    }

    fn after_events(&self) -> Place {
        if self.is_object { Place::AfterValue } else { Place::End }
    }

    fn keep(&mut self, key: &str, value: RawJson<'_>, builder: &mut TraceBuilder) -> Scanned<()> {
        match key {
            "baseTimeNanoseconds" => {
                let base = value.whole().filter(|&base| base >= 0);
                builder.base = base.ok_or(Stop::Expected("a time as baseTimeNanoseconds"))?;
            }
            "distributedInfo" if !value.is_missing() => {
                self.distributed = Some(value.text().into())
            }
            "host_name" => builder.trace.host = super::host_name(value),
            _ => {}
        }
        Ok(())
    }
}

fn read_event<'a>(scanner: &mut Scanner<'a>, event: &mut TraceEvent<'a>) -> Scanned<()> {
    event.clear();
    if scanner.peek()? == b']' {
        return Err(Stop::Invalid);
    } else if !scanner.eat(b'{')? {
        return scanner.value().and(Err(Stop::Expected("a trace event")));
    }
    let mut has_next = !scanner.eat(b'}')?;
    while has_next {
        let key = scanner.key()?.bare();
        if key == "args" {
            read_arguments(scanner, event)?;
        } else {
            let value = scanner.value()?;
            match key {
                "ph" => event.phase = value,
                "cat" => event.category = value,
                "name" => event.name = value,
                "pid" => event.pid = value,
                "tid" => event.tid = value,
                "ts" => event.ts = value,
                "dur" => event.dur = value,
                "id" => event.id = value,
                _ => {}
            }
        }
        has_next = scanner.has_next(b'}')?;
    }
    Ok(())
}

fn read_arguments<'a>(scanner: &mut Scanner<'a>, event: &mut TraceEvent<'a>) -> Scanned<()> {
    if !scanner.eat(b'{')? {
        let has_none = scanner.value()?.is_missing();
        return if has_none { Ok(()) } else { Err(Stop::Expected("an object of arguments")) };
    }
    let mut has_next = !scanner.eat(b'}')?;
    while has_next {
        event.args.push((scanner.key()?, scanner.value()?));
        has_next = scanner.has_next(b'}')?;
    }
    Ok(())
}
