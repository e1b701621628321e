//! One file's events, as a capture.

use std::collections::BTreeSet;
use std::path::Path;

use prost::Message;
use rustc_hash::FxHashMap;
use swimlane_clock::Span;
use swimlane_model::{
    Capture, Domain, Drawing, Lane, LaneId, Slice, SliceId, Subject, Sym, Value, View,
};

use super::calls::add_calls;
use super::clock::TimeBase;
use super::counters::{self, CounterTrack, Counters};
use super::devices::{Device, Engine, GlobalIds, LogicalDevice};
use super::dropped::{self, Dropped};
use super::executions::Executions;
use super::flows::{FlowKey, Flows};
use super::hlo::Programs;
use super::impossible;
use super::instructions::{Instructions, OpRole};
use super::launches::Launches;
use super::lines::{self, LineContent};
use super::metadata::{EventType, KnownStats, MAX_SHARED_STATS, StatNames};
use super::notes::describe;
use super::ops::{Op, Ops};
use super::wire::{self, Line, Plane, Space, damaged};
use crate::{FlowDetail, ReadError, ReadOptions};

pub(super) fn convert(path: &Path, options: &ReadOptions) -> Result<Capture, ReadError> {
    let space = Space::read(path)?;
    let time_base = TimeBase::of(&space);
    let mut converter = Converter {
        path,
        options,
        time_base,
        capture: Capture { path: path.to_owned(), clock: time_base.clock(), ..Capture::default() },
        lanes: FxHashMap::default(),
        ops: Ops::default(),
        instructions: Instructions::new(Programs::of(&space)),
        launches: Launches::default(),
        dropped: Dropped::default(),
        counters: Counters::default(),
        flows: Flows::default(),
    };
    for (position, plane) in space.planes.iter().enumerate() {
        converter.plane(Device::Plane(position), plane)?;
    }
    Ok(converter.finish(&space))
}

struct Converter<'a> {
    path: &'a Path,
    options: &'a ReadOptions,
    time_base: TimeBase,
    capture: Capture,
    /// Lines of one plane with the same id and name are one lane.
    lanes: FxHashMap<(Device, i64, Sym), LaneId>,
    ops: Ops,
    instructions: Instructions,
    launches: Launches,
    dropped: Dropped,
    counters: Counters,
    flows: Flows,
}

/// The line being read.
struct LineInfo<'a> {
    stored: &'a Line,
    device: Device,
    content: LineContent,
    lane: Lane,
}

/// An event with its metadata looked up.
struct ResolvedEvent<'a> {
    line: &'a LineInfo<'a>,
    event_type: &'a EventType,
    span: Span,
    known: KnownStats,
    /// Its own stats, without those of its type.
    stats: &'a [(Sym, Value)],
}

impl Converter<'_> {
    fn plane(&mut self, device: Device, plane: &Plane) -> Result<(), ReadError> {
        if plane.lines.iter().all(|line| line.events.is_empty()) {
            return Ok(());
        }
        let Capture { strings, args, .. } = &mut self.capture;
        let names = StatNames::new(plane, strings, self.options.draw);
        let mut event_types = FxHashMap::default();
        for entry in &plane.event_metadata {
            if entry.value.stats.len() > MAX_SHARED_STATS {
                let cause = format!("an event's metadata has more than {MAX_SHARED_STATS} stats");
                return Err(ReadError::new(self.path, cause, "Check that a profiler wrote it"));
            }
            event_types.insert(entry.key, EventType::new(&entry.value, &names, strings, args));
        }
        let (view, group) = lines::heading(plane);
        let group = group.map(|group| strings.intern(&group));
        for (line, content) in lines::contents(plane, view) {
            let name = self.capture.strings.intern(&lines::title(line));
            let lane = Lane { view, group, name, order: 0, domain: Domain::Own };
            self.line(&LineInfo { stored: line, device, content, lane }, &names, &event_types)?;
        }
        Ok(())
    }

    fn line(
        &mut self,
        line: &LineInfo<'_>,
        names: &StatNames,
        event_types: &FxHashMap<u64, EventType>,
    ) -> Result<(), ReadError> {
        self.launches.next_thread();
        let unnamed =
            EventType { name: self.capture.strings.intern("(unnamed)"), ..EventType::default() };
        let (mut stored, mut stats) = (wire::Event::default(), Vec::new());
        for bytes in &line.stored.events {
            stored.clear();
            stored.merge(bytes.clone()).map_err(|error| damaged(self.path, &error))?;
            let event_type = event_types.get(&stored.metadata_id).unwrap_or(&unnamed);
            let mut known = event_type.known;
            stats.clear();
            names.read(&stored.stats, &mut self.capture.strings, &mut known, &mut stats);
            self.capture.records.read += 1;
            match self.time_base.span(line.stored, &stored) {
                Ok(span) => {
                    self.event(&ResolvedEvent { line, event_type, span, known, stats: &stats })
                }
                Err(reason) => {
                    self.capture.records.leave_out(reason, 1);
                    if runner(line, &known).is_some() {
                        self.capture.kernel_rows.read += 1;
                        self.capture.kernel_rows.leave_out(reason, 1);
                    }
                }
            }
        }
        Ok(())
    }

    fn event(&mut self, event: &ResolvedEvent<'_>) {
        let ResolvedEvent { line, event_type, span, ref known, .. } = *event;
        let extent = &mut self.capture.clock.extent;
        *extent = Some(extent.map_or(span, |extent| extent.hull(span)));
        let name = &self.capture.strings[event_type.long_name];
        if name == dropped::MARKER {
            self.dropped.mark(line.device, span);
        } else if let Some((device, engine)) = runner(line, known) {
            return self.op(event, device, engine);
        }
        if line.content == LineContent::Samples || known.counter_value.is_some() {
            return self.sample(event);
        }
        let ends_an_op = line.content == LineContent::Thread && name.starts_with("end: ");
        match line.content {
            LineContent::Thread if ends_an_op => {
                self.ops.end_markers.extend(known.consumes().map(|key| (key, span.start)));
            }
            LineContent::Thread => self.launches.host_event(known, span),
            LineContent::Modules => {
                if let (Some(id), Some(replica)) =
                    (self.instructions.programs.learn_name(name), known.replica)
                {
                    let logical = LogicalDevice { replica, partition: known.partition };
                    self.launches.record((line.device, Some(id)), logical);
                }
            }
            _ => {}
        }
        let slice = self.draw(line.device, event);
        if let Some(slice) = slice.filter(|_| !ends_an_op && self.draws_flows()) {
            let launch = known.correlation.filter(|_| line.content == LineContent::Thread);
            self.flows.cause(launch.map(FlowKey::Correlation), span.start, slice);
            self.flows.cause(known.produces(), span.start, slice);
            self.flows.effect(known.consumes(), span.start, slice);
        }
    }

    fn op(&mut self, event: &ResolvedEvent<'_>, device: Device, engine: Engine) {
        let ResolvedEvent { event_type, span, ref known, .. } = *event;
        let slice = self.draw(device, event);
        if let Some(slice) = slice.filter(|_| self.draws_flows()) {
            self.flows.effect(known.correlation.map(FlowKey::Correlation), span.start, slice);
            self.flows.effect(known.consumes(), span.start, slice);
            self.flows.cause(known.produces(), span.start, slice);
        }
        let on_cpu = engine == Engine::Threads;
        if on_cpu {
            self.launches.cpu_op(device, known, span);
        }
        let role = self.instructions.role(event_type, known, engine, &mut self.capture.strings);
        if let OpRole::Whole(_) | OpRole::OwnKernel(_) = role {
            self.launches.kernel(device, known);
        }
        if role != OpRole::Control {
            self.capture.kernel_rows.read += 1;
            let (run, end_marker) =
                if on_cpu { (known.run, known.produces()) } else { (None, None) };
            let (name, program) = (event_type.name, known.program);
            self.ops.all.push(Op {
                name,
                span,
                slice,
                device,
                engine,
                role,
                program,
                correlation: known.correlation,
                run,
                end_marker,
            });
        }
    }

    fn sample(&mut self, event: &ResolvedEvent<'_>) {
        let values: Vec<_> = match event.known.counter_value {
            Some(value) => vec![(None, value)],
            None => counters::values(event.stats, &self.capture.strings).collect(),
        };
        self.capture.records.leave_out("sample_without_value", values.is_empty().into());
        self.capture.records.drawn += u64::from(!values.is_empty());
        for (series, value) in values.into_iter().filter(|_| self.options.draw) {
            let Lane { view, group, .. } = event.line.lane;
            let track = CounterTrack { view, group, name: event.event_type.name, series };
            self.counters.entry(track).or_default().push((event.span.start, value));
        }
    }

    fn draw(&mut self, device: Device, event: &ResolvedEvent<'_>) -> Option<SliceId> {
        self.capture.records.drawn += 1;
        if !self.options.draw {
            return None;
        }
        let Capture { strings, args, drawing: Drawing { lanes, slices, .. }, .. } =
            &mut self.capture;
        let ResolvedEvent { line, event_type, span, ref known, stats } = *event;
        let lane =
            *self.lanes.entry((device, line.stored.id, line.lane.name)).or_insert_with(|| {
                lanes.push(match device {
                    Device::Plane(_) => line.lane,
                    Device::Cpu(ordinal) => {
                        let group = Some(strings.intern(&format!("CPU {ordinal}")));
                        Lane { view: View::Worker, group, ..line.lane }
                    }
                })
            });
        let args = match stats {
            [] => event_type.stored_args,
            _ => args.add(event_type.args.iter().chain(stats).copied()),
        };
        let category = known.hlo_category.unwrap_or_default();
        let name = event_type.name;
        Some(slices.push(Slice { span, lane, name, category, args, subject: Subject::None }))
    }

    fn finish(mut self, space: &Space) -> Capture {
        self.order_lanes();
        let mut capture = self.capture;
        capture.drawing.counters = counters::finish(self.counters);
        capture.drawing.flows = self.flows.finish();
        impossible::remove(&mut self.ops.all, &mut capture);
        let ops = self.ops.finish(&mut capture);
        capture.kernel_rows.drawn = capture.executions.len() as u64;
        let (launched, global_ids) = (self.launches.finish(), GlobalIds::of(space));
        let Instructions { mut programs, collectives, .. } = self.instructions;
        // A launch says what really ran. A TPU's gives no partition, and the CPU backend's leads to
        // no device since JAX 0.9.2; there the program's device assignment serves.
        let executions = Executions::of(&ops, |op| match launched.get(&(op.device, op.program)) {
            Some(&logical) if logical.is_none_or(|it| it.partition.is_some()) => logical,
            partial => {
                let ids = op.program.zip(global_ids.get(op.device));
                let assigned = ids.and_then(|(program, id)| programs.assigned(program, id));
                assigned.or(partial.copied().flatten())
            }
        });
        add_calls(&collectives, &executions, &self.dropped, &mut capture);
        describe(space, &ops, &mut capture);
        self.dropped.report(space, &mut capture);
        capture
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
fn runner(line: &LineInfo<'_>, known: &KnownStats) -> Option<(Device, Engine)> {
    match line.content {
        LineContent::Ops(engine) => Some((line.device, engine)),
        LineContent::Thread if known.hlo_op.is_some() && known.correlation.is_none() => {
            Some((Device::Cpu(known.device?), Engine::Threads))
        }
        _ => None,
    }
}
