//! One file's events, as a capture.

use std::collections::BTreeSet;
use std::path::Path;

use prost::Message;
use rustc_hash::FxHashMap;
use swimlane_clock::Span;
use swimlane_model::{
    Capture, Code, Domain, Drawing, Lane, LaneId, Note, Slice, SliceId, Subject, Sym, Value, View,
};

use super::calls::add_calls;
use super::catalog::{Kind, MAX_SHARED_STATS, StatNames, Tags};
use super::clock::TimeBase;
use super::counters::{self, Counters, Track};
use super::flows::{FlowKey, Flows};
use super::hlo::Programs;
use super::lines::{self, Content};
use super::ops::{Engine, Op, Ops, Step};
use super::places::{Device, Place};
use super::wire::{self, Line, Plane, Space, StatValue, damaged, text};
use crate::{FlowDetail, ReadError, ReadOptions};

pub(super) fn convert(path: &Path, options: &ReadOptions) -> Result<Capture, ReadError> {
    let space = Space::read(path)?;
    let mut converter = Converter {
        path,
        options,
        time_base: TimeBase::of(&space),
        capture: Capture { path: path.to_owned(), ..Capture::default() },
        extent: None,
        lanes: FxHashMap::default(),
        ops: Ops::new(Programs::of(&space)),
        counters: Counters::default(),
        flows: Flows::default(),
    };
    for (position, plane) in space.planes.iter().enumerate() {
        converter.plane(Device::Plane(position), plane)?;
    }
    converter.order_lanes();
    let Converter { mut capture, time_base, extent, ops, counters, flows, .. } = converter;
    capture.clock = time_base.clock(extent);
    capture.drawing.counters = counters.finish();
    capture.drawing.flows = flows.finish();
    let collectives = ops.finish(&mut capture);
    add_calls(&collectives, &mut capture);
    describe(&space, &mut capture);
    if collectives.unidentified > 0 {
        let message = format!(
            "{} ops that may be collectives make no link, since the file does not say which HLO \
             instruction they ran",
            collectives.unidentified
        );
        capture.notes.push(Note::warning(Code::UnidentifiedOps, message));
    }
    Ok(capture)
}

struct Converter<'a> {
    path: &'a Path,
    options: &'a ReadOptions,
    time_base: TimeBase,
    capture: Capture,
    extent: Option<Span>,
    /// Lines of one plane with the same id and name are one lane.
    lanes: FxHashMap<(Device, i64, Sym), LaneId>,
    ops: Ops,
    counters: Counters,
    flows: Flows,
}

/// The line being read.
struct Row {
    device: Device,
    id: i64,
    content: Content,
    lane: Lane,
}

/// An event with its metadata looked up.
struct Event<'a> {
    kind: &'a Kind,
    span: Span,
    tags: Tags,
    /// Its own stats, without those of its kind.
    stats: &'a [(Sym, Value)],
}

impl Converter<'_> {
    fn plane(&mut self, device: Device, plane: &Plane) -> Result<(), ReadError> {
        if plane.lines.iter().all(|line| line.events.is_empty()) {
            return Ok(());
        }
        let Capture { strings, args, .. } = &mut self.capture;
        let names = StatNames::new(plane, strings, self.options.draw);
        let mut kinds = FxHashMap::default();
        for entry in &plane.event_metadata {
            if entry.value.stats.len() > MAX_SHARED_STATS {
                let cause = format!("an event's metadata has more than {MAX_SHARED_STATS} stats");
                return Err(ReadError::new(self.path, cause, "Check that a profiler wrote it"));
            }
            kinds.insert(entry.key, Kind::new(&entry.value, &names, strings, args));
        }
        let (view, group) = lines::heading(plane);
        let group = group.map(|group| strings.intern(&group));
        for (line, content) in lines::contents(plane, view) {
            let name = self.capture.strings.intern(&lines::title(line));
            let lane = Lane { view, group, name, order: 0, domain: Domain::Own };
            self.line(&Row { device, id: line.id, content, lane }, line, &names, &kinds)?;
        }
        Ok(())
    }

    fn line(
        &mut self,
        row: &Row,
        line: &Line,
        names: &StatNames,
        kinds: &FxHashMap<u64, Kind>,
    ) -> Result<(), ReadError> {
        self.ops.places.next_thread();
        let unnamed = Kind { name: self.capture.strings.intern("(unnamed)"), ..Kind::default() };
        let (mut stored, mut stats) = (wire::Event::default(), Vec::new());
        for bytes in &line.events {
            stored.clear();
            stored.merge(bytes.clone()).map_err(|error| damaged(self.path, &error))?;
            let kind = kinds.get(&stored.metadata_id).unwrap_or(&unnamed);
            let mut tags = kind.tags;
            stats.clear();
            names.read(&stored.stats, &mut self.capture.strings, &mut tags, &mut stats);
            self.capture.records.read += 1;
            match self.time_base.span(line, &stored) {
                Ok(span) => self.event(row, &Event { kind, span, tags, stats: &stats }),
                Err(reason) => {
                    self.capture.records.leave_out(reason, 1);
                    if runner(row, &tags).is_some() {
                        self.capture.kernel_rows.read += 1;
                        self.capture.kernel_rows.leave_out(reason, 1);
                    }
                }
            }
        }
        Ok(())
    }

    fn event(&mut self, row: &Row, event: &Event<'_>) {
        let Event { kind, span, ref tags, .. } = *event;
        self.extent = Some(self.extent.map_or(span, |extent| extent.hull(span)));
        if let Some((device, engine)) = runner(row, tags) {
            return self.op(row, event, device, engine);
        }
        if row.content == Content::Samples || tags.counter_value.is_some() {
            return self.sample(row, event);
        }
        let name = &self.capture.strings[kind.long_name];
        let ends_an_op = row.content == Content::Thread && name.starts_with("end: ");
        match row.content {
            Content::Thread if ends_an_op => {
                self.ops.end_markers.extend(tags.consumes().map(|key| (key, span.start)));
            }
            Content::Thread => self.ops.places.host_event(tags, span),
            Content::Modules => {
                if let (Some(id), Some(replica)) =
                    (self.ops.programs.learn_name(name), tags.replica)
                {
                    let place = Place { replica, partition: tags.partition };
                    self.ops.places.record((row.device, Some(id)), place);
                }
            }
            _ => {}
        }
        let slice = self.draw(row.device, row, event);
        if let Some(slice) = slice.filter(|_| !ends_an_op && self.draws_flows()) {
            let launch = tags.correlation.filter(|_| row.content == Content::Thread);
            self.flows.cause(launch.map(FlowKey::Correlation), span.start, slice);
            self.flows.cause(tags.produces(), span.start, slice);
            self.flows.effect(tags.consumes(), span.start, slice);
        }
    }

    fn op(&mut self, row: &Row, event: &Event<'_>, device: Device, engine: Engine) {
        let Event { kind, span, ref tags, .. } = *event;
        let slice = self.draw(device, row, event);
        if let Some(slice) = slice.filter(|_| self.draws_flows()) {
            self.flows.effect(tags.correlation.map(FlowKey::Correlation), span.start, slice);
            self.flows.effect(tags.consumes(), span.start, slice);
            self.flows.cause(tags.produces(), span.start, slice);
        }
        let on_cpu = engine == Engine::Threads;
        if on_cpu {
            self.ops.places.cpu_op(device, tags, span);
        }
        let step = self.ops.step(kind, tags, engine, &mut self.capture.strings);
        if step != Step::Control {
            self.capture.kernel_rows.read += 1;
            let (run, end_marker) = if on_cpu { (tags.run, tags.produces()) } else { (None, None) };
            let (name, program) = (kind.name, tags.program);
            self.ops.all.push(Op {
                name,
                span,
                slice,
                device,
                engine,
                step,
                program,
                run,
                end_marker,
            });
        }
    }

    fn sample(&mut self, row: &Row, event: &Event<'_>) {
        let values: Vec<_> = match event.tags.counter_value {
            Some(value) => vec![(None, value)],
            None => counters::values(event.stats, &self.capture.strings).collect(),
        };
        self.capture.records.leave_out("sample_without_value", values.is_empty().into());
        for (series, value) in values.into_iter().filter(|_| self.options.draw) {
            let Lane { view, group, .. } = row.lane;
            let track = Track { view, group, name: event.kind.name, series };
            self.counters.add(track, event.span.start, value);
        }
    }

    fn draw(&mut self, device: Device, row: &Row, event: &Event<'_>) -> Option<SliceId> {
        if !self.options.draw {
            return None;
        }
        let Capture { strings, args, drawing: Drawing { lanes, slices, .. }, .. } =
            &mut self.capture;
        let lane = *self.lanes.entry((device, row.id, row.lane.name)).or_insert_with(|| {
            lanes.push(match device {
                Device::Plane(_) => row.lane,
                Device::Cpu(ordinal) => {
                    let group = Some(strings.intern(&format!("CPU {ordinal}")));
                    Lane { view: View::Worker, group, ..row.lane }
                }
            })
        });
        let Event { kind, span, ref tags, stats } = *event;
        let args = match stats {
            [] => kind.stored_args,
            _ => args.add(kind.args.iter().chain(stats).copied()),
        };
        let category = tags.hlo_category.unwrap_or_default();
        Some(slices.push(Slice {
            span,
            lane,
            name: kind.name,
            category,
            args,
            subject: Subject::None,
        }))
    }

    /// By device, whichever of them a thread happened to serve first.
    fn order_lanes(&mut self) {
        let lanes: BTreeSet<_> = self.lanes.iter().map(|(key, &lane)| (key.0, lane)).collect();
        for ((_, lane), order) in lanes.into_iter().zip(0..) {
            self.capture.drawing.lanes[lane].order = order;
        }
    }

    fn draws_flows(&self) -> bool {
        self.options.flows != FlowDetail::None
    }
}

/// What ran an event, if it is an op. A GPU's launch calls name their op too, but no device.
fn runner(row: &Row, tags: &Tags) -> Option<(Device, Engine)> {
    match row.content {
        Content::Ops(engine) => Some((row.device, engine)),
        Content::Thread if tags.hlo_op.is_some() && tags.correlation.is_none() => {
            Some((Device::Cpu(tags.device?), Engine::Threads))
        }
        _ => None,
    }
}

/// Adds what the file says of itself, and what it lacks.
fn describe(space: &Space, capture: &mut Capture) {
    let models =
        space.planes.iter().filter_map(|plane| match plane.stat("device_type_string")? {
            StatValue::Text(model) => Some(text(model)),
            _ => None,
        });
    let models: BTreeSet<_> = models.collect();
    capture.facts.extend(models.into_iter().map(|model| ("device", model.into_owned())));
    let mut complaints = space.errors.iter().chain(&space.warnings);
    if let Some(first) = complaints.next() {
        let more = match complaints.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let message = format!("the profiler reported {:?}{more}", text(first));
        capture.notes.push(Note::warning(Code::ProfilerReported, message));
    }
    if capture.executions.is_empty() {
        capture.notes.push(Note::warning(
            Code::NoDeviceOps,
            "the file records no device ops, so there are no kernels or collectives to report \
             (on the CPU backend, JAX 0.8 records them and 0.6 does not)",
        ));
    }
}
