//! A strict reader: it panics on what Perfetto would drop or misread without a word.

use std::collections::{BTreeMap, HashMap};

use perfetto_protos::debug_annotation::DebugAnnotation;
use perfetto_protos::debug_annotation::debug_annotation::Value;
use perfetto_protos::trace::Trace;
use perfetto_protos::trace_packet::TracePacket;
use perfetto_protos::track_descriptor::TrackDescriptor;
use perfetto_protos::track_event::TrackEvent;
use perfetto_protos::track_event::track_event::Type;
use protobuf::well_known_types::empty::Empty;
use protobuf::{Message, UnknownValueRef};

const MONOTONIC: u32 = 3;
const STATE_CLEARED: u32 = 1;
const TRACE_ATTRIBUTES: u32 = 126;

pub struct Slice {
    pub track: u64,
    pub start: u64,
    pub name: String,
    pub args: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Decoded {
    pub slices: Vec<Slice>,
    /// As (source, target) in `slices`.
    pub flows: Vec<(usize, usize)>,
    pub samples: usize,
    pub attributes: BTreeMap<String, String>,
    tracks: HashMap<u64, TrackDescriptor>,
    /// For each track, the time of its last event and how many slices are open.
    progress: HashMap<u64, (u64, usize)>,
    flow_ends: BTreeMap<u64, [Option<usize>; 2]>,
}

/// The state of one packet sequence.
struct Sequence {
    now: u64,
    interned: HashMap<(&'static str, u64), String>,
}

impl Sequence {
    fn new(first: &TracePacket) -> Self {
        let [host, delta] = &first.clock_snapshot().clocks[..] else { panic!("not two clocks") };
        assert_eq!((host.clock_id(), host.is_incremental()), (MONOTONIC, false));
        assert_eq!((delta.timestamp(), delta.is_incremental()), (host.timestamp(), true));
        assert_eq!(first.trace_packet_defaults.timestamp_clock_id(), delta.clock_id());
        Self { now: host.timestamp(), interned: HashMap::new() }
    }

    fn intern(&mut self, packet: &TracePacket) {
        let data = &packet.interned_data;
        let mut define = |kind, iid, text: &str| {
            assert!(iid > 0 && self.interned.insert((kind, iid), text.to_owned()).is_none());
        };
        data.event_names.iter().for_each(|new| define("name", new.iid(), new.name()));
        data.event_categories.iter().for_each(|new| define("category", new.iid(), new.name()));
        data.debug_annotation_names.iter().for_each(|new| define("key", new.iid(), new.name()));
        for new in &data.debug_annotation_string_values {
            define("value", new.iid(), str::from_utf8(new.str()).unwrap());
        }
    }

    fn argument(&self, annotation: &DebugAnnotation) -> (String, String) {
        let value = match annotation.value.as_ref().unwrap() {
            Value::BoolValue(value) => value.to_string(),
            Value::UintValue(value) => value.to_string(),
            Value::IntValue(value) => value.to_string(),
            Value::DoubleValue(value) => value.to_string(),
            Value::StringValue(value) => value.clone(),
            Value::StringValueIid(iid) => self.interned[&("value", *iid)].clone(),
            other => panic!("unexpected {other:?}"),
        };
        (self.interned[&("key", annotation.name_iid())].clone(), value)
    }
}

impl Decoded {
    pub fn new(trace: &Trace) -> Self {
        let primary = trace.packet[0].clock_snapshot().primary_trace_clock();
        assert_eq!(primary as u32, MONOTONIC);
        let (mut decoded, mut sequences) = (Self::default(), HashMap::new());
        for packet in &trace.packet[1..] {
            let id = packet.trusted_packet_sequence_id();
            assert_ne!(id, 0);
            if packet.sequence_flags() == STATE_CLEARED {
                assert!(sequences.insert(id, Sequence::new(packet)).is_none());
            } else if packet.has_track_descriptor() {
                let track = packet.track_descriptor();
                assert!(track.uuid() != 0 && track.has_name());
                assert!(decoded.tracks.insert(track.uuid(), track.clone()).is_none());
            } else if packet.has_track_event() {
                let sequence = sequences.get_mut(&id).unwrap();
                sequence.now += packet.timestamp.unwrap();
                sequence.intern(packet);
                decoded.event(sequence, packet.track_event());
            } else if !packet.has_service_event() {
                decoded.read_attributes(packet);
            }
        }
        assert!(decoded.progress.values().all(|&(_, open)| open == 0), "a slice is left open");
        for [source, target] in decoded.flow_ends.values().map(|ends| ends.map(Option::unwrap)) {
            let order = |slice: usize| (decoded.slices[slice].start, slice);
            assert!(order(source) < order(target), "Perfetto would drop this arrow");
            decoded.flows.push((source, target));
        }
        decoded
    }

    /// The names of a track's ancestors, and then its own.
    pub fn path(&self, uuid: u64) -> Vec<&str> {
        let track = &self.tracks[&uuid];
        let mut path = track.parent_uuid.map(|parent| self.path(parent)).unwrap_or_default();
        path.push(track.name());
        path
    }

    fn event(&mut self, sequence: &Sequence, event: &TrackEvent) {
        let track = event.track_uuid();
        // A lone dispatch has no group of its own.
        let (top, known) =
            (self.path(track)[0], ["dispatch", "Answer", "Critical path", "Host", "rank"]);
        assert!(known.iter().any(|name| top.contains(name)), "an event under {top}");
        assert_eq!(self.tracks[&track].counter.is_some(), event.type_() == Type::TYPE_COUNTER);
        let (last, open) = self.progress.entry(track).or_default();
        assert!(*last <= sequence.now);
        *last = sequence.now;
        match event.type_() {
            Type::TYPE_SLICE_END => *open = open.checked_sub(1).expect("an end with no begin"),
            Type::TYPE_SLICE_BEGIN => {
                *open += 1;
                self.slice(sequence, event);
            }
            Type::TYPE_INSTANT => self.slice(sequence, event),
            Type::TYPE_COUNTER => {
                assert!(event.has_double_counter_value());
                self.samples += 1;
            }
            Type::TYPE_UNSPECIFIED => panic!("an event with no type"),
        }
    }

    fn slice(&mut self, sequence: &Sequence, event: &TrackEvent) {
        for (end, ids) in [&event.flow_ids, &event.terminating_flow_ids].into_iter().enumerate() {
            for &id in ids {
                let earlier = self.flow_ends.entry(id).or_default()[end].replace(self.slices.len());
                assert!(earlier.is_none(), "flow id {id} is used twice");
            }
        }
        assert!(
            event
                .category_iids
                .iter()
                .all(|&iid| sequence.interned.contains_key(&("category", iid)))
        );
        let args: BTreeMap<_, _> =
            event.debug_annotations.iter().map(|arg| sequence.argument(arg)).collect();
        let name = sequence.interned[&("name", event.name_iid())].clone();
        assert_eq!(args.len(), event.debug_annotations.len(), "{name} repeats an argument");
        self.slices.push(Slice { track: event.track_uuid(), start: sequence.now, name, args });
    }

    /// The schema is too old for these, so they are read by number.
    fn read_attributes(&mut self, packet: &TracePacket) {
        let message = |field| match field {
            UnknownValueRef::LengthDelimited(bytes) => Empty::parse_from_bytes(bytes).unwrap(),
            _ => panic!("not a message"),
        };
        let text = |field| match field {
            UnknownValueRef::LengthDelimited(bytes) => str::from_utf8(bytes).unwrap().to_owned(),
            UnknownValueRef::Varint(number) => number.cast_signed().to_string(),
            _ => panic!("neither text nor a number"),
        };
        let all = message(packet.unknown_fields().get(TRACE_ATTRIBUTES).expect("an empty packet"));
        let attributes: Vec<_> =
            all.unknown_fields().iter().map(|(_, field)| message(field)).collect();
        for fields in attributes.iter().map(Message::unknown_fields) {
            let value = fields.get(2).or(fields.get(3)).unwrap();
            self.attributes.insert(text(fields.get(1).unwrap()), text(value));
        }
    }
}
