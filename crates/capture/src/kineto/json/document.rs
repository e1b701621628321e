//! The shape of a trace file, as visitors that hand over one event at a time.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::collector::Collector;
use super::raw::{Event, Raw};

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Passes the whole of `text` to `collector`.
pub(super) fn parse(text: &str, collector: &mut Collector) -> serde_json::Result<()> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    deserializer.deserialize_any(Document(collector))?;
    deserializer.end()
}

/// An object with `traceEvents`, or the array of events itself.
struct Document<'c>(&'c mut Collector);

impl<'de> Visitor<'de> for Document<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of trace events")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(Key(key)) = map.next_key()? {
            match &*key {
                "traceEvents" => map.next_value_seed(Document(self.0))?,
                "baseTimeNanoseconds" => {
                    let base = map.next_value::<Raw>()?.whole().filter(|&base| base >= 0);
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
        let mut event = Event::default();
        while events.next_element_seed(&mut event)?.is_some() {
            self.0.add(&event);
            event.args.clear();
            event = Event { args: event.args, ..Event::default() };
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Document<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for &mut Event<'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a trace event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut unused = Raw::default();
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
                    map.next_value_seed(Arguments(&mut self.args))?;
                    continue;
                }
                _ => &mut unused,
            };
            *field = map.next_value()?;
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Event<'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

struct Arguments<'e, 'de>(&'e mut Vec<(Cow<'de, str>, Raw<'de>)>);

impl<'de> Visitor<'de> for Arguments<'_, 'de> {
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

impl<'de> DeserializeSeed<'de> for Arguments<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}
