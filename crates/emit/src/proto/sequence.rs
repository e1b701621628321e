//! A run of events that share interned strings and a running timestamp.

use swimlane_model::{Strings, Sym};

use super::{MONOTONIC, Message, PACKET, annotation, event, interned, packet, snapshot};

/// The first clock id that a sequence may define for itself.
const DELTA_CLOCK: u64 = 64;
/// The intern tables, as fields of `InternedData`.
const TABLES: [u32; 4] = [
    interned::CATEGORIES,
    interned::EVENT_NAMES,
    interned::ANNOTATION_NAMES,
    interned::STRING_VALUES,
];

/// An index into [`TABLES`].
#[derive(Clone, Copy)]
enum InternTable {
    Category,
    EventName,
    AnnotationName,
    StringValue,
}

/// A string, with a small number that no other string of the sequence has.
#[derive(Clone, Copy)]
pub(crate) struct KeyedText<'a> {
    pub(crate) key: usize,
    pub(crate) source: TextSource<'a>,
}

/// Where a string is. It is looked up only on its first use in a sequence.
#[derive(Clone, Copy)]
pub(crate) enum TextSource<'a> {
    Fixed(&'static str),
    Interned(&'a Strings, Sym),
}

impl KeyedText<'_> {
    fn as_str(&self) -> &str {
        match self.source {
            TextSource::Fixed(text) => text,
            TextSource::Interned(strings, sym) => &strings[sym],
        }
    }

    fn is_empty(&self) -> bool {
        matches!(self.source, TextSource::Interned(_, sym) if sym == Sym::default())
    }
}

/// The value of an argument.
#[derive(Clone, Copy)]
pub(crate) enum Annotation<'a> {
    Bool(bool),
    Int(i64),
    Uint(u64),
    Real(f64),
    Text(KeyedText<'a>),
}

/// Events in time order. A sequence needs nothing from another, so each can be encoded alone.
pub(crate) struct Sequence {
    id: u64,
    now: u64,
    packets: Message,
    interner: Interner,
}

impl Sequence {
    /// Begins a sequence after `packets`, for events from time `start` on whose [`KeyedText::key`]s
    /// are below `keys`.
    pub(crate) fn new(mut packets: Message, id: u64, start: u64, keys: usize) -> Self {
        packets.nested(PACKET, |first| {
            first.uint(packet::SEQUENCE_ID, id);
            first.uint(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED);
            first.nested(packet::DEFAULTS, |all| all.uint(packet::DEFAULT_CLOCK, DELTA_CLOCK));
            first.nested(packet::CLOCK_SNAPSHOT, |clocks| {
                for id in [MONOTONIC, DELTA_CLOCK] {
                    clocks.nested(snapshot::CLOCKS, |clock| {
                        clock.uint(snapshot::CLOCK_ID, id);
                        clock.uint(snapshot::TIMESTAMP, start);
                        clock.uint(snapshot::IS_INCREMENTAL, (id == DELTA_CLOCK).into());
                    });
                }
            });
        });
        let blocks = vec![None; keys.div_ceil(BLOCK_KEYS)];
        let interner = Interner { blocks, used: [0; 4], new: Message::default() };
        Self { id, now: start, packets, interner }
    }

    /// Adds an event at a time no earlier than the last one's.
    #[inline]
    pub(crate) fn event(
        &mut self,
        at: u64,
        kind: event::Type,
        track: u64,
        fill: impl FnOnce(&mut EventFields<'_>),
    ) {
        let Self { id, now, packets, interner } = self;
        packets.nested(PACKET, |out| {
            out.uint(packet::TIMESTAMP, at - *now);
            out.uint(packet::SEQUENCE_ID, *id);
            out.uint(packet::SEQUENCE_FLAGS, packet::NEEDS_STATE);
            out.nested(packet::TRACK_EVENT, |out| {
                out.uint(event::TYPE, kind as u64);
                out.uint(event::TRACK_UUID, track);
                fill(&mut EventFields { out, interner });
            });
            if !interner.new.0.is_empty() {
                out.bytes(packet::INTERNED_DATA, &interner.new.0);
                interner.new.0.clear();
            }
        });
        *now = at;
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.packets.0
    }
}

const BLOCK_KEYS: usize = 256;

/// For each of some keys and each table, the id on the wire; 0 until it is used.
type IidBlock = [[u32; 4]; BLOCK_KEYS];

struct Interner {
    /// Made on first use: a sequence needs few of a large capture's strings.
    blocks: Vec<Option<Box<IidBlock>>>,
    used: [u32; 4],
    /// The entries that the current packet must define.
    new: Message,
}

impl Interner {
    #[inline]
    fn iid(&mut self, table: InternTable, text: KeyedText<'_>) -> u64 {
        let block = self.blocks[text.key / BLOCK_KEYS].as_ref();
        match block.map_or(0, |block| block[text.key % BLOCK_KEYS][table as usize]) {
            0 => self.define(table as usize, text),
            iid => iid.into(),
        }
    }

    #[cold]
    fn define(&mut self, table: usize, text: KeyedText<'_>) -> u64 {
        self.used[table] += 1;
        let iid = self.used[table];
        let block = &mut self.blocks[text.key / BLOCK_KEYS];
        block.get_or_insert_with(|| Box::new([[0; 4]; BLOCK_KEYS]))[text.key % BLOCK_KEYS][table] =
            iid;
        self.new.nested(TABLES[table], |entry| {
            entry.uint(interned::IID, iid.into());
            entry.string(interned::TEXT, text.as_str());
        });
        iid.into()
    }
}

/// The optional fields of one event.
pub(crate) struct EventFields<'a> {
    out: &'a mut Message,
    interner: &'a mut Interner,
}

impl EventFields<'_> {
    #[inline]
    pub(crate) fn title(&mut self, name: KeyedText<'_>, category: KeyedText<'_>) {
        self.out.uint(event::NAME_IID, self.interner.iid(InternTable::EventName, name));
        if !category.is_empty() {
            self.out.uint(event::CATEGORY_IIDS, self.interner.iid(InternTable::Category, category));
        }
    }

    // Inlined, most callers' match on the kind of value folds away.
    #[inline(always)]
    pub(crate) fn argument(&mut self, name: KeyedText<'_>, value: Annotation<'_>) {
        let Self { out, interner } = self;
        out.nested(event::ANNOTATIONS, |out| {
            out.uint(annotation::NAME_IID, interner.iid(InternTable::AnnotationName, name));
            match value {
                Annotation::Bool(value) => out.uint(annotation::BOOL, value.into()),
                Annotation::Int(value) => out.uint(annotation::INT, value.cast_unsigned()),
                // Perfetto would show it as negative.
                Annotation::Uint(value) if i64::try_from(value).is_err() => {
                    out.string(annotation::STRING, &value.to_string());
                }
                Annotation::Uint(value) => out.uint(annotation::UINT, value),
                Annotation::Real(value) => out.fixed64(annotation::DOUBLE, value.to_bits()),
                Annotation::Text(text) => {
                    out.uint(annotation::STRING_IID, interner.iid(InternTable::StringValue, text));
                }
            }
        });
    }

    pub(crate) fn flow_source(&mut self, id: u64) {
        self.out.fixed64(event::FLOW_IDS, id);
    }

    pub(crate) fn flow_target(&mut self, id: u64) {
        self.out.fixed64(event::TERMINATING_FLOW_IDS, id);
    }

    /// Perfetto has no colour field, but it colours by this id instead of the name.
    pub(crate) fn colour(&mut self, id: u64) {
        self.out.uint(event::CORRELATION_ID, id);
    }

    pub(crate) fn counter_value(&mut self, value: f64) {
        self.out.fixed64(event::DOUBLE_COUNTER_VALUE, value.to_bits());
    }
}
