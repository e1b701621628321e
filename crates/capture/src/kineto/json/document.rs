//! The shape of a trace file, as visitors that hand over one event at a time.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::builder::TraceBuilder;
use super::raw::{RawJson, TraceEvent};

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Passes the whole of `text` to `builder`.
pub(super) fn parse(text: &str, builder: &mut TraceBuilder) -> serde_json::Result<()> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    deserializer.deserialize_any(TraceVisitor(builder))?;
    deserializer.end()
}

/// An object with `traceEvents`, or the array of events itself.
struct TraceVisitor<'c>(&'c mut TraceBuilder);

impl<'de> Visitor<'de> for TraceVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of trace events")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            match &*key {
                "traceEvents" => map.next_value_seed(TraceVisitor(self.0))?,
                "baseTimeNanoseconds" => {
                    let base = map.next_value::<RawJson>()?.whole().filter(|&base| base >= 0);
                    let invalid = || serde::de::Error::custom("baseTimeNanoseconds is not a time");
                    self.0.base = base.ok_or_else(invalid)?;
                }
                "distributedInfo" => self.0.trace.distributed = map.next_value()?,
                "host_name" => self.0.trace.host = super::host_name(map.next_value()?),
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<(), A::Error> {
        let mut event = TraceEvent::default();
        while events.next_element_seed(&mut event)?.is_some() {
            self.0.add(&event);
            event.args.clear();
            event = TraceEvent { args: event.args, ..TraceEvent::default() };
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for TraceVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for &mut TraceEvent<'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a trace event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut unused = RawJson::default();
        while let Some(Key(key)) = map.next_key()? {
            let field = match &*key {
                "ph" => &mut self.phase,
                "cat" => &mut self.category,
                "name" => &mut self.name,
                "pid" => &mut self.pid,
                "tid" => &mut self.tid,
                "ts" => &mut self.ts,
                "dur" => &mut self.dur,
                "id" => &mut self.id,
                "args" => {
                    map.next_value_seed(ArgumentsVisitor(&mut self.args))?;
                    continue;
                }
                _ => &mut unused,
            };
            *field = map.next_value()?;
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut TraceEvent<'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

struct ArgumentsVisitor<'e, 'de>(&'e mut Vec<(Cow<'de, str>, RawJson<'de>)>);

impl<'de> Visitor<'de> for ArgumentsVisitor<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of arguments")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((Key(key), value)) = map.next_entry()? {
            self.0.push((key, value));
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for ArgumentsVisitor<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}
