//! The messages of a digest, and the way to and from the model. `docs/digests.md` describes them.
//!
//! **Every later release must read what this one writes.** So these are protobuf messages of their
//! own, and not the model's structs. Give a new field a new tag, let its absence mean what older
//! digests meant, and never change or reuse a tag or a number. The model's structs are taken apart
//! field by field, so that a new field does not compile until it is stored or passed over here.

mod call_log;
mod calls;
mod capture;
mod clock;
mod column;
mod header;
mod notes;
mod symbols;
mod work;

use std::path::Path;

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Id, Table};

pub(super) use self::capture::StoredCapture;
pub(super) use self::header::{Header, Host, HostDispatch, Membership, StoredSource, TraceFile};
use crate::ReadError;

/// What is wrong with a digest, as a clause.
#[derive(Debug)]
pub(super) struct Invalid(pub(super) &'static str);

type Checked<T> = Result<T, Invalid>;

const UNKNOWN_KIND: Invalid = Invalid("it holds a kind of record that this release does not know");
const MISSING_FIELD: Invalid = Invalid("a field is missing");
const OUT_OF_RANGE: Invalid = Invalid("a number is out of range");

impl Invalid {
    pub(super) fn of(self, path: &Path) -> ReadError {
        ReadError::new(
            path,
            format!("the digest is damaged: {}", self.0),
            "Copy it again, or run the same `swimlane-merge digest` again, which replaces it",
        )
    }
}

#[derive(Clone, Copy, PartialEq, prost::Message)]
pub(super) struct StoredSpan {
    #[prost(sint64, tag = "1")]
    start: i64,
    #[prost(sint64, tag = "2")]
    length: i64,
}

impl StoredSpan {
    fn of(span: Span) -> Self {
        Self { start: span.start.0, length: span.length() }
    }

    fn restore(self) -> Checked<Span> {
        span(self.start, self.start.saturating_add(self.length))
    }
}

fn ticks(value: i64) -> Checked<Ticks> {
    let is_in_range = value.unsigned_abs() <= Ticks::MAX.0.unsigned_abs();
    is_in_range.then_some(Ticks(value)).ok_or(OUT_OF_RANGE)
}

fn span(start: i64, end: i64) -> Checked<Span> {
    if end < start {
        return Err(Invalid("something ends before it starts"));
    }
    Ok(Span::new(ticks(start)?, ticks(end)?))
}

/// The number under which a row is stored.
fn row<T>(id: Id<T>) -> i64 {
    i64::try_from(id.index()).unwrap_or(i64::MAX)
}

/// The row of `table` that is stored as `number`.
fn id<T>(table: &Table<T>, number: i64) -> Checked<Id<T>> {
    let id = usize::try_from(number).ok().and_then(|index| table.id(index));
    id.ok_or(Invalid("it refers to a row that it does not hold"))
}

/// Defines `$number` and `$restore`, which go between an enum of the model and its stored numbers.
macro_rules! numbered {
    ($number:ident, $restore:ident, $kind:ident { $($variant:ident = $stored:literal),+ $(,)? }) => {
        fn $number(kind: $kind) -> u8 {
            match kind { $($kind::$variant => $stored),+ }
        }

        fn $restore(number: impl Into<i64>) -> super::Checked<$kind> {
            match number.into() {
                $($stored => Ok($kind::$variant),)+
                _ => Err(super::UNKNOWN_KIND),
            }
        }
    };
}
use numbered;
