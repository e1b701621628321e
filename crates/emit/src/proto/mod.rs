//! The part of Perfetto's protobuf schema that is in use, written field by field.
//!
//! Derived encoders need a tree of messages for each event and measure it before they write it,
//! which halves the speed.

mod sequence;
mod wire;

pub(crate) use sequence::{Annotation, EventFields, KeyedText, Sequence, TextSource};
pub(crate) use wire::Message;

/// `Trace.packet`.
pub(crate) const PACKET: u32 = 1;
/// `BUILTIN_CLOCK_MONOTONIC`.
pub(crate) const MONOTONIC: u64 = 3;

/// `TracePacket`.
pub(crate) mod packet {
    pub(crate) const CLOCK_SNAPSHOT: u32 = 6;
    pub(crate) const TIMESTAMP: u32 = 8;
    pub(crate) const SEQUENCE_ID: u32 = 10;
    pub(crate) const TRACK_EVENT: u32 = 11;
    pub(crate) const INTERNED_DATA: u32 = 12;
    pub(crate) const SEQUENCE_FLAGS: u32 = 13;
    pub(crate) const TIMESTAMP_CLOCK: u32 = 58;
    pub(crate) const DEFAULTS: u32 = 59;
    pub(crate) const TRACK_DESCRIPTOR: u32 = 60;
    pub(crate) const SERVICE_EVENT: u32 = 69;
    pub(crate) const TRACE_ATTRIBUTES: u32 = 126;

    /// `TracePacketDefaults.timestamp_clock_id`.
    pub(crate) const DEFAULT_CLOCK: u32 = 58;
    pub(crate) const STATE_CLEARED: u64 = 1;
    pub(crate) const NEEDS_STATE: u64 = 2;
}

/// `ClockSnapshot` and its `Clock`.
pub(crate) mod snapshot {
    pub(crate) const CLOCKS: u32 = 1;
    pub(crate) const PRIMARY_CLOCK: u32 = 2;

    pub(crate) const CLOCK_ID: u32 = 1;
    pub(crate) const TIMESTAMP: u32 = 2;
    pub(crate) const IS_INCREMENTAL: u32 = 3;
}

/// `TracingServiceEvent`.
pub(crate) mod service {
    pub(crate) const TRACING_STARTED: u32 = 2;
    pub(crate) const TRACING_DISABLED: u32 = 5;
}

/// `TrackDescriptor` and its `CounterDescriptor`.
pub(crate) mod track {
    pub(crate) const UUID: u32 = 1;
    pub(crate) const NAME: u32 = 2;
    pub(crate) const PARENT_UUID: u32 = 5;
    pub(crate) const COUNTER: u32 = 8;
    pub(crate) const CHILD_ORDERING: u32 = 11;
    pub(crate) const SIBLING_ORDER_RANK: u32 = 12;
    pub(crate) const DESCRIPTION: u32 = 14;
    pub(crate) const MERGE_BEHAVIOR: u32 = 15;
    pub(crate) const MERGE_KEY_INT: u32 = 17;

    pub(crate) const Y_AXIS_SHARE_KEY: u32 = 7;
    pub(crate) const ORDER_EXPLICIT: u64 = 3;
    pub(crate) const MERGE_NONE: u64 = 2;
    pub(crate) const MERGE_BY_KEY: u64 = 3;
}

/// `TrackEvent`.
pub(crate) mod event {
    pub(crate) const CATEGORY_IIDS: u32 = 3;
    pub(crate) const ANNOTATIONS: u32 = 4;
    pub(crate) const TYPE: u32 = 9;
    pub(crate) const NAME_IID: u32 = 10;
    pub(crate) const TRACK_UUID: u32 = 11;
    pub(crate) const DOUBLE_COUNTER_VALUE: u32 = 44;
    pub(crate) const FLOW_IDS: u32 = 47;
    pub(crate) const TERMINATING_FLOW_IDS: u32 = 48;
    pub(crate) const CORRELATION_ID: u32 = 52;

    /// `TrackEvent.Type`.
    #[derive(Clone, Copy, Debug)]
    pub(crate) enum Type {
        Begin = 1,
        End = 2,
        Instant = 3,
        Counter = 4,
    }
}

/// `DebugAnnotation`.
mod annotation {
    pub(super) const NAME_IID: u32 = 1;
    pub(super) const BOOL: u32 = 2;
    pub(super) const UINT: u32 = 3;
    pub(super) const INT: u32 = 4;
    pub(super) const DOUBLE: u32 = 5;
    pub(super) const STRING: u32 = 6;
    pub(super) const STRING_IID: u32 = 17;
}

/// `InternedData` and its entries.
mod interned {
    pub(super) const CATEGORIES: u32 = 1;
    pub(super) const EVENT_NAMES: u32 = 2;
    pub(super) const ANNOTATION_NAMES: u32 = 3;
    pub(super) const STRING_VALUES: u32 = 29;

    pub(super) const IID: u32 = 1;
    pub(super) const TEXT: u32 = 2;
}

/// `TraceAttributes` and its `Attribute`.
pub(crate) mod attribute {
    pub(crate) const ATTRIBUTE: u32 = 1;

    pub(crate) const KEY: u32 = 1;
    pub(crate) const LONG: u32 = 2;
    pub(crate) const STRING: u32 = 3;
}
