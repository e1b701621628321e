//! The shape of a trace file, followed through its text one piece at a time.

use super::builder::TraceBuilder;
use super::layouts::Layouts;
use super::raw::{RawJson, TraceEvent};
use super::scanner::{Part, Scanned, Scanner, Stop};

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
    layouts: Layouts,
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
                self.layouts.read(scanner, event)?;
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
            return scanner.value().and(Err(Stop::Expected(Part::Events)));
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
                builder.base = base.ok_or(Stop::Expected(Part::BaseTime))?;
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
