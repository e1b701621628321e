//! The fields of `xplane.proto` that are in use. A file is one `XSpace`, with no magic or framing.
//!
//! Text stays as bytes of the file, since one name that is not UTF-8 must not cost the whole trace.

use std::borrow::Cow;
use std::path::Path;

use prost::bytes::Bytes;
use prost::{DecodeError, Message, Oneof};

use crate::ReadError;
use crate::input::read_bytes;

/// What a text conversion leaves in place of each byte that is not UTF-8.
const REPLACEMENT_CHARACTER: &[u8] = b"\xef\xbf\xbd";

#[derive(Clone, PartialEq, Message)]
pub(super) struct Space {
    #[prost(message, repeated, tag = "1")]
    pub(super) planes: Vec<Plane>,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub(super) errors: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    pub(super) warnings: Vec<Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub(super) hostnames: Vec<Bytes>,
}

/// A host or a device. Its id is of no use, as ids repeat within a file.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Plane {
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) name: Bytes,
    #[prost(message, repeated, tag = "3")]
    pub(super) lines: Vec<Line>,
    #[prost(message, repeated, tag = "4")]
    pub(super) event_metadata: Vec<Entry>,
    #[prost(message, repeated, tag = "5")]
    pub(super) stat_metadata: Vec<Entry>,
    #[prost(message, repeated, tag = "6")]
    pub(super) stats: Vec<Stat>,
}

/// An entry of either metadata map.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Entry {
    #[prost(uint64, tag = "1")]
    pub(super) key: u64,
    #[prost(message, required, tag = "2")]
    pub(super) value: Metadata,
}

/// `XEventMetadata`, or `XStatMetadata`, which has only the name.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Metadata {
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) name: Bytes,
    #[prost(bytes = "bytes", tag = "4")]
    pub(super) display_name: Bytes,
    #[prost(message, repeated, tag = "5")]
    pub(super) stats: Vec<Stat>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Line {
    #[prost(int64, tag = "1")]
    pub(super) id: i64,
    #[prost(bytes = "bytes", tag = "2")]
    pub(super) name: Bytes,
    #[prost(int64, tag = "3")]
    pub(super) timestamp_ns: i64,
    /// Each an [`Event`]. They are the bulk of a file, and are decoded one at a time.
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub(super) events: Vec<Bytes>,
    #[prost(bytes = "bytes", tag = "11")]
    pub(super) display_name: Bytes,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Event {
    #[prost(uint64, tag = "1")]
    pub(super) metadata_id: u64,
    #[prost(int64, tag = "2")]
    pub(super) offset_ps: i64,
    #[prost(int64, tag = "3")]
    pub(super) duration_ps: i64,
    #[prost(message, repeated, tag = "4")]
    pub(super) stats: Vec<Stat>,
    /// Set instead of the offset on a total of many events, which has no time.
    #[prost(int64, optional, tag = "5")]
    pub(super) num_occurrences: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Stat {
    #[prost(uint64, tag = "1")]
    pub(super) metadata_id: u64,
    #[prost(oneof = "StatValue", tags = "2, 3, 4, 5, 6, 7, 8")]
    pub(super) value: Option<StatValue>,
}

#[derive(Clone, PartialEq, Oneof)]
pub(super) enum StatValue {
    #[prost(double, tag = "2")]
    Real(f64),
    #[prost(uint64, tag = "3")]
    Uint(u64),
    #[prost(int64, tag = "4")]
    Int(i64),
    #[prost(bytes = "bytes", tag = "5")]
    Text(Bytes),
    #[prost(bytes = "bytes", tag = "6")]
    Blob(Bytes),
    /// The key of a stat metadata entry, whose name is the text.
    #[prost(uint64, tag = "7")]
    Ref(u64),
    #[prost(bytes = "bytes", tag = "8")]
    Gzipped(Bytes),
}

impl Space {
    pub(super) fn read(path: &Path) -> Result<Self, ReadError> {
        let bytes = Bytes::from(read_bytes(path)?);
        match Self::decode(bytes.clone()) {
            Ok(space) if !space.planes.is_empty() => Ok(space),
            _ if is_converted_as_text(&bytes) => Err(ReadError::new(
                path,
                "the file was converted as text, which replaced its bytes with `ef bf bd`",
                "Copy it again in binary mode; in Git, mark `*.pb` as binary",
            )),
            Ok(_) => Err(ReadError::new(
                path,
                "the file holds no planes",
                "If the profiler is still writing it, wait; otherwise capture again",
            )),
            Err(error) => Err(damaged(path, &error)),
        }
    }
}

impl Plane {
    /// The key of the stat called `name`. Keys mean nothing outside their plane.
    pub(super) fn stat_id(&self, name: &str) -> Option<u64> {
        self.stat_metadata.iter().find(|entry| entry.value.name == name).map(|entry| entry.key)
    }

    /// The plane's own stat called `name`.
    pub(super) fn stat(&self, name: &str) -> Option<&StatValue> {
        find_stat(&self.stats, self.stat_id(name)?)
    }
}

impl StatValue {
    /// The value as a 64-bit id, which writers store signed, unsigned or as digits.
    pub(super) fn id(&self) -> Option<u64> {
        match self {
            Self::Uint(id) => Some(*id),
            Self::Int(id) => Some(id.cast_unsigned()),
            Self::Text(digits) => text(digits).parse().ok(),
            _ => None,
        }
    }
}

pub(super) fn find_stat(stats: &[Stat], id: u64) -> Option<&StatValue> {
    stats.iter().find(|stat| stat.metadata_id == id)?.value.as_ref()
}

pub(super) fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The length of the first plane is the first thing that a text conversion destroys.
pub(super) fn is_converted_as_text(bytes: &[u8]) -> bool {
    bytes.windows(REPLACEMENT_CHARACTER.len()).take(8).any(|run| run == REPLACEMENT_CHARACTER)
}

pub(super) fn damaged(path: &Path, error: &DecodeError) -> ReadError {
    ReadError::new(
        path,
        format!("the XSpace data is cut short or corrupt ({error})"),
        "If it is still being written or copied, wait; otherwise copy or capture it again",
    )
}
