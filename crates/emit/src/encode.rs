//! A laid-out section as packets.

use std::io;

use swimlane_clock::Span;
use swimlane_model::{Args, ArgsId, Capture, KernelExecution, Slice, Strings, Sym, Value, View};

use crate::layout::{Event, EventChunk};
use crate::proto::event::Type;
use crate::proto::{Annotation, EventFields, KeyedText, Message, Sequence, TextSource};
use crate::proto::{MONOTONIC, PACKET, attribute, packet, service, snapshot, track};
use crate::section::{ArgValue, Attachment, Bar, Content, Sample, Section, Track, TrackKind};
use crate::selection::Selection;

/// The sequence of the packets that need no state.
pub(crate) const PLAIN_SEQUENCE: u64 = 1;
/// A little more than most events take.
const BYTES_PER_EVENT: usize = 56;

// The arguments that follow from a slice's subject.
const TASK: KeyedText<'_> = KeyedText { key: 0, source: TextSource::Fixed("task") };
const FUNC_ID: KeyedText<'_> = KeyedText { key: 1, source: TextSource::Fixed("func_id") };
const KERNEL_NS: KeyedText<'_> = KeyedText { key: 2, source: TextSource::Fixed("kernel_ns") };
const SETUP_NS: KeyedText<'_> = KeyedText { key: 3, source: TextSource::Fixed("setup_ns") };
const BLOCKS: KeyedText<'_> = KeyedText { key: 4, source: TextSource::Fixed("blocks") };
const FIRST_FREE_KEY: usize = 5;

/// The first packet of a trace. Without it Perfetto would run on another clock than the events.
pub(crate) fn preamble() -> Vec<u8> {
    let mut out = Message::default();
    plain_packet(&mut out, packet::CLOCK_SNAPSHOT, |clocks| {
        clocks.uint(snapshot::PRIMARY_CLOCK, MONOTONIC);
        clocks.nested(snapshot::CLOCKS, |clock| {
            clock.uint(snapshot::CLOCK_ID, MONOTONIC);
            clock.uint(snapshot::TIMESTAMP, 0);
        });
    });
    out.0
}

/// The schema has no field for the first view. But the UI opens on the time between the events that
/// say tracing started and was disabled, and still holds all that lies outside it.
pub(crate) fn first_view(view: Span<i64>) -> Vec<u8> {
    let mut out = Message::default();
    for (at, event) in
        [(view.start, service::TRACING_STARTED), (view.end, service::TRACING_DISABLED)]
    {
        out.nested(PACKET, |out| {
            out.uint(packet::SEQUENCE_ID, PLAIN_SEQUENCE);
            out.uint(packet::TIMESTAMP, at.cast_unsigned());
            out.uint(packet::TIMESTAMP_CLOCK, MONOTONIC);
            out.nested(packet::SERVICE_EVENT, |out| out.uint(event, 1));
        });
    }
    out.0
}

/// The rows that a section gives Perfetto's `metadata` table.
pub(crate) fn attributes(section: &Section<'_>) -> Vec<u8> {
    let mut out = Message::default();
    if !section.attributes.is_empty() {
        plain_packet(&mut out, packet::TRACE_ATTRIBUTES, |out| {
            for (key, value) in &section.attributes {
                out.nested(attribute::ATTRIBUTE, |out| attribute(out, key, value));
            }
        });
    }
    out.0
}

fn plain_packet(out: &mut Message, field: u32, fill: impl FnOnce(&mut Message)) {
    out.nested(PACKET, |out| {
        out.uint(packet::SEQUENCE_ID, PLAIN_SEQUENCE);
        out.nested(field, fill);
    });
}

/// Describes the level `uuid` of `track`.
fn describe(out: &mut Message, track: &Track, uuid: u64) {
    out.uint(track::UUID, uuid);
    out.string(track::NAME, &track.name);
    if let Some(parent) = track.parent {
        out.uint(track::PARENT_UUID, parent);
        out.uint(track::SIBLING_ORDER_RANK, track.order as u64);
    }
    if !track.description.is_empty() {
        out.string(track::DESCRIPTION, &track.description);
    }
    // By default Perfetto would fuse any siblings that share a name.
    match &track.kind {
        TrackKind::Group => {
            out.uint(track::CHILD_ORDERING, track::ORDER_EXPLICIT);
            out.uint(track::MERGE_BEHAVIOR, track::MERGE_NONE);
        }
        TrackKind::Lane | TrackKind::Packed => {
            out.uint(track::MERGE_BEHAVIOR, track::MERGE_BY_KEY);
            out.uint(track::MERGE_KEY_INT, track.uuid);
        }
        TrackKind::Counter { scale } => {
            out.nested(track::COUNTER, |out| out.string(track::Y_AXIS_SHARE_KEY, scale));
        }
    }
}

fn attribute(out: &mut Message, key: &str, value: &ArgValue) {
    out.string(attribute::KEY, key);
    match value {
        ArgValue::Int(value) => out.uint(attribute::LONG, value.cast_unsigned()),
        ArgValue::Uint(value) => out.uint(attribute::LONG, (*value).min(i64::MAX.cast_unsigned())),
        ArgValue::Text(text) => out.string(attribute::STRING, text),
    }
}

/// Encodes any chunk of one section's events or samples as a sequence of its own.
#[derive(Clone, Copy)]
pub(crate) struct Encoder<'a> {
    pub(crate) section: &'a Section<'a>,
    pub(crate) shift_ns: i64,
}

impl<'a> Encoder<'a> {
    pub(crate) fn events(self, id: u64, chunk: &EventChunk) -> io::Result<Vec<u8>> {
        let EventChunk { new_levels, events } = chunk;
        let mut out = Message(Vec::with_capacity(events.len() * BYTES_PER_EVENT));
        for &(track, uuid) in new_levels {
            let track = &self.section.tracks[track];
            plain_packet(&mut out, packet::TRACK_DESCRIPTOR, |out| describe(out, track, uuid));
        }
        let time = |event: &Event| {
            let span = self.section.bars[event.bar].span;
            self.timestamp(if event.ends { span.end } else { span.start })
        };
        let Some(start) = events.first().map(time).transpose()? else { return Ok(out.0) };
        let strings = self.section.selection.map_or(0, |of| of.aligned.capture.strings.count());
        let keys = self.first_capture_key() + strings;
        let mut sequence = Sequence::new(out, id, start, keys);
        for event in events {
            let (at, track) = (time(event)?, event.level);
            if event.ends {
                sequence.event(at, Type::End, track, |_| {});
            } else {
                let bar = &self.section.bars[event.bar];
                let kind = if bar.span.start < bar.span.end { Type::Begin } else { Type::Instant };
                sequence.event(at, kind, track, |out| self.bar(out, bar));
            }
        }
        Ok(sequence.finish())
    }

    pub(crate) fn samples(self, id: u64, samples: &[Sample]) -> io::Result<Vec<u8>> {
        let start = samples.first().map_or(Ok(0), |sample| self.timestamp(sample.at))?;
        let mut sequence = Sequence::new(Message::default(), id, start, 0);
        for sample in samples {
            let (at, track) = (self.timestamp(sample.at)?, self.section.tracks[sample.track].uuid);
            sequence.event(at, Type::Counter, track, |out| out.counter_value(sample.value));
        }
        Ok(sequence.finish())
    }

    fn timestamp(self, ns: i64) -> io::Result<u64> {
        ns.checked_add(self.shift_ns).and_then(|at| u64::try_from(at).ok()).ok_or_else(|| {
            let message = format!("the time {ns} ns is too far from the others to fit a trace");
            io::Error::new(io::ErrorKind::InvalidData, message)
        })
    }

    fn first_capture_key(self) -> usize {
        FIRST_FREE_KEY + self.section.strings.count()
    }

    fn bar(self, out: &mut EventFields<'_>, bar: &Bar) {
        let section @ Section { strings, args, .. } = self.section;
        let own = StringPool { strings, args, first_key: FIRST_FREE_KEY };
        match (bar.content, section.selection) {
            (Content::Slice(id), Some(selection)) => {
                self.slice(out, selection, &selection.aligned.capture.drawing.slices[id]);
            }
            (Content::Slice(_), None) => {}
            (Content::Synthetic(id), _) => {
                let synthetic = &section.synthetics[id];
                out.title(own.text(synthetic.name), own.text(synthetic.category));
                own.write(out, synthetic.args);
                if let Some(colour) = synthetic.colour {
                    out.colour(colour);
                }
            }
        }
        for attachment in section.attachments(bar) {
            match attachment {
                Attachment::Source(id) => out.flow_source(id),
                Attachment::Target(id) => out.flow_target(id),
                Attachment::Args(args) => own.write(out, args),
                Attachment::Inside(_) => {}
            }
        }
    }

    fn slice(self, out: &mut EventFields<'_>, selection: &'a Selection<'a>, slice: &Slice) {
        let capture = &selection.aligned.capture;
        let first_key = self.first_capture_key();
        let pool = StringPool { strings: &capture.strings, args: &capture.args, first_key };
        let (task, execution) = (capture.task_of(slice), capture.execution_of(slice));
        out.title(pool.text(selection.name(slice)), pool.text(slice.category));
        if let Some(task) = task.filter(|task| task.label != Sym::default()) {
            out.argument(TASK, Annotation::Text(pool.text(task.label)));
        }
        // What is true of one block is not true of a bar that stands for several.
        if let Some(fold) = selection.fold(slice).filter(|fold| fold.blocks > 1) {
            out.argument(BLOCKS, Annotation::Uint(fold.blocks));
        } else {
            execution.into_iter().for_each(|execution| describe_execution(out, capture, execution));
            pool.write(out, slice.args);
        }
        if let Some(task) = task.filter(|_| capture.drawing.lanes[slice.lane].view == View::Worker)
        {
            pool.write(out, task.args);
        }
    }
}

/// Lengths are the device's own, whatever the alignment did to the bar.
fn describe_execution(out: &mut EventFields<'_>, capture: &Capture, execution: &KernelExecution) {
    let rate = capture.clock.rate;
    if let Some(func_id) = capture.kernels[execution.kernel].func_id {
        out.argument(FUNC_ID, Annotation::Uint(func_id.into()));
    }
    out.argument(KERNEL_NS, Annotation::Int(rate.ns(execution.span.length())));
    if let Some(received) = execution.received {
        out.argument(SETUP_NS, Annotation::Int(rate.ns(execution.span.start - received)));
    }
}

/// The strings and arguments of a section, or those of its capture.
#[derive(Clone, Copy)]
struct StringPool<'a> {
    strings: &'a Strings,
    args: &'a Args,
    first_key: usize,
}

impl<'a> StringPool<'a> {
    fn text(self, sym: Sym) -> KeyedText<'a> {
        KeyedText {
            key: self.first_key + sym.index(),
            source: TextSource::Interned(self.strings, sym),
        }
    }

    fn write(self, out: &mut EventFields<'_>, args: ArgsId) {
        for (name, value) in self.args.get(args) {
            let value = match value {
                Value::Bool(value) => Annotation::Bool(value),
                Value::Int(value) => Annotation::Int(value),
                Value::Uint(value) => Annotation::Uint(value),
                Value::Real(value) => Annotation::Real(value),
                Value::Text(sym) => Annotation::Text(self.text(sym)),
            };
            out.argument(self.text(name), value);
        }
    }
}
