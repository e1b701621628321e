//! JSON written piece by piece, so that a trace is never held in memory.

use std::fmt;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use swimlane_model::text::plain_json;

type Out<'a> = BufWriter<&'a mut dyn Write>;

/// The open `traceEvents` list, one event a line.
pub(super) struct Events<'a> {
    out: Out<'a>,
    separator: &'static str,
    arrows: u64,
    /// How many arrows could not be drawn.
    pub(super) arrows_left_out: u64,
}

impl<'a> Events<'a> {
    pub(super) fn begin(mut out: Out<'a>) -> io::Result<Self> {
        out.write_all(b"{\"traceEvents\":[")?;
        Ok(Self { out, separator: "\n", arrows: 0, arrows_left_out: 0 })
    }

    /// Writes an event of type `phase` on `thread`, with the fields that `rest` adds.
    pub(super) fn event(
        &mut self,
        phase: char,
        thread: Thread,
        rest: impl FnOnce(&mut Object<'_, 'a>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Object::write(&mut self.out, |event| {
            event.field("ph", phase)?.field("pid", thread.pid)?.field("tid", thread.tid)?;
            rest(event)
        })
    }

    /// An id that no other arrow of the trace has.
    pub(super) fn arrow_id(&mut self) -> u64 {
        self.arrows += 1;
        self.arrows - 1
    }

    pub(super) fn end(mut self, metadata: &serde_json::Value) -> io::Result<()> {
        self.out.write_all(b"\n],\n\"metadata\":")?;
        write_value(&mut self.out, metadata)?;
        self.out.write_all(b"}\n")?;
        self.out.flush()
    }
}

/// Where an event is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Thread {
    pub(super) pid: u64,
    pub(super) tid: u64,
}

/// An open object.
pub(super) struct Object<'o, 'a> {
    out: &'o mut Out<'a>,
    is_empty: bool,
}

impl<'a> Object<'_, 'a> {
    fn write(
        out: &mut Out<'a>,
        fields: impl FnOnce(&mut Object<'_, 'a>) -> io::Result<()>,
    ) -> io::Result<()> {
        out.write_all(b"{")?;
        fields(&mut Object { out, is_empty: true })?;
        out.write_all(b"}")
    }

    fn key(&mut self, key: &str) -> io::Result<()> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.write_all(b",")?;
        }
        write_value(self.out, key)?;
        self.out.write_all(b":")
    }

    pub(super) fn field(&mut self, key: &str, value: impl Serialize) -> io::Result<&mut Self> {
        self.key(key)?;
        write_value(self.out, value)?;
        Ok(self)
    }

    /// A field that is left out if it has no `value`.
    pub(super) fn optional(&mut self, key: &str, value: Option<impl Serialize>) -> io::Result<()> {
        value.map_or(Ok(()), |value| self.field(key, value).map(drop))
    }

    /// A field whose `value` is JSON already.
    pub(super) fn raw(&mut self, key: &str, value: impl fmt::Display) -> io::Result<&mut Self> {
        self.key(key)?;
        write!(self.out, "{value}")?;
        Ok(self)
    }

    /// Nanoseconds as microseconds. They never pass through a float, so they stay exact.
    pub(super) fn time(&mut self, key: &str, ns: i64) -> io::Result<&mut Self> {
        let (sign, size) = (if ns < 0 { "-" } else { "" }, ns.unsigned_abs());
        self.raw(key, format_args!("{sign}{}.{:03}", size / 1000, size % 1000))
    }

    pub(super) fn args(
        &mut self,
        fields: impl FnOnce(&mut Object<'_, 'a>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.key("args")?;
        Self::write(self.out, fields)
    }
}

fn write_value(out: &mut Out<'_>, value: impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, PlainStrings))?)
}

/// Compact JSON in which a name cannot rearrange the line that it is printed on.
struct PlainStrings;

impl Formatter for PlainStrings {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        out.write_all(plain_json(text).as_bytes())
    }
}
