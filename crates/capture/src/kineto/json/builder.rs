//! Files each event under what it is, or counts why it was left out.

use rustc_hash::FxHashMap;
use swimlane_clock::{Span, Ticks};
use swimlane_model::Id;

use super::raw::{RawJson, TraceEvent};
use crate::events::call_args::CallArgs;
use crate::events::trace::{
    Class, Correlation, CounterKey, FlowEnd, INVALID_TIME, Layer, RawId, Shown, StreamWait, Thread,
    ThreadLayer, Trace,
};

pub(super) const UNKNOWN_PHASE: &str = "unknown_phase";

/// The start of each of Ascend's task types that orders work or is a step of a collective.
const ASCEND_CONTROL: [&str; 10] = [
    "EVENT",
    "NOTIFY",
    "Notify",
    "WRITE_VALUE",
    "Write Value",
    "PLACE_HOLDER",
    "PROFILING",
    "MODEL_",
    "HCCL",
    "COMMUNICATION",
];

/// A [`Trace`] in the making. Its times lack the base, which may come after the events.
#[derive(Default)]
pub(super) struct TraceBuilder {
    pub(super) trace: Trace,
    pub(super) base: i64,
    will_draw: bool,
    flow_threads: FxHashMap<Thread, Id<Thread>>,
}

/// Why an event is not drawn.
type LeftOut = &'static str;

impl TraceBuilder {
    pub(super) fn new(will_draw: bool) -> Self {
        Self { will_draw, ..Self::default() }
    }

    pub(super) fn add(&mut self, event: &TraceEvent<'_>) {
        self.trace.counts.read += 1;
        let filed = match event.phase.bare() {
            "X" => self.record(event, event.dur.nanoseconds()),
            "i" | "I" => self.record(event, Some(0)),
            "s" => self.flow_end(event, false),
            "t" | "f" => self.flow_end(event, true),
            "C" => self.sample(event),
            "M" => {
                self.metadata(event);
                Err("metadata")
            }
            // JAX ends its list with `{}`.
            "" if event.name.is_missing() => Err("empty"),
            _ => Err(UNKNOWN_PHASE),
        };
        if let Err(reason) = filed {
            self.trace.counts.leave_out(reason, 1);
        }
    }

    fn record(&mut self, event: &TraceEvent<'_>, length: Option<i64>) -> Result<(), LeftOut> {
        let (category, name) = (event.category.text(), event.name.text());
        if category == "Trace" || (category.is_empty() && is_window_marker(&name)) {
            return Err("profiler_marker");
        }
        let (class, layer) = classify(&category, &name, event);
        let Some(span) = span(event, length) else {
            self.trace.lost_work.leave_out(INVALID_TIME, (class == Class::DeviceWork).into());
            return Err(INVALID_TIME);
        };
        let row = ThreadLayer { thread: self.thread(event), layer };
        self.trace.has_gloo_transfers |= layer == Layer::Transfers;
        let correlated = matches!(class, Class::Runtime | Class::DeviceWork);
        let correlation = correlated.then(|| correlation(event, "correlation")).flatten();
        let id = self.trace.push((span, row), &name, class, correlation);
        if self.will_draw {
            self.keep_for_drawing(&category, event);
        }
        if category == "cuda_sync" && name == "Stream Wait Event" {
            self.trace.stream_waits.extend(stream_wait(row.thread, event));
        }
        if let Some(args) = CallArgs::of(&name, class, event) {
            self.trace.call_args.insert(id, args);
        }
        Ok(())
    }

    fn keep_for_drawing(&mut self, category: &str, event: &TraceEvent<'_>) {
        let Trace { strings, args, shown, .. } = &mut self.trace;
        let (category, all) = (strings.intern(category), event.args.iter());
        let all =
            all.filter_map(|(key, raw)| Some((strings.intern(&key.text()), raw.value(strings)?)));
        shown.push(Shown { category, args: args.add(all) });
    }

    fn flow_end(&mut self, event: &TraceEvent<'_>, is_finish: bool) -> Result<(), LeftOut> {
        let at = start(event).ok_or(INVALID_TIME)?;
        let category = self.trace.strings.intern(event.category.bare());
        let (id, is_named) = match self.ident(event.id) {
            RawId::Number(number) => (number, false),
            RawId::Text(name) => (name.index().try_into().unwrap_or(i64::MAX), true),
        };
        let thread = self.thread(event);
        let thread = *self
            .flow_threads
            .entry(thread)
            .or_insert_with(|| self.trace.flow_threads.push(thread));
        self.trace.flow_ends.push(FlowEnd { category, is_named, id, at, is_finish, thread });
        Ok(())
    }

    fn sample(&mut self, event: &TraceEvent<'_>) -> Result<(), LeftOut> {
        // On Ascend this argument says which of many units was sampled.
        const UNIT: &str = "acc_id";
        let at = start(event).ok_or(INVALID_TIME)?;
        let (pid, name) = (self.ident(event.pid), self.trace.strings.intern(&event.name.text()));
        let unit = event.arg(UNIT).or(Some(event.id)).filter(|unit| !unit.is_missing());
        let mut filed = Err("counter_without_value");
        let args = event.args.iter().map(|(key, value)| (key.text(), value));
        for (key, value) in args.filter(|(key, _)| key != UNIT) {
            let Some(value) = value.real() else { continue };
            let series = match unit {
                Some(unit) => self.trace.strings.intern(&format!("{key} {}", unit.text())),
                None => self.trace.strings.intern(&key),
            };
            self.trace
                .counters
                .entry(CounterKey { pid, name, series })
                .or_default()
                .push((at, value));
            filed = Ok(());
        }
        self.trace.counts.drawn += u64::from(filed.is_ok());
        filed
    }

    fn metadata(&mut self, event: &TraceEvent<'_>) {
        let thread = self.thread(event);
        let Some(text) = event.arg("name").or(event.arg("labels")) else { return };
        let (text, names) = (text.text().trim().to_owned(), &mut self.trace.names);
        match event.name.bare() {
            "process_name" => names.processes.insert(thread.pid, text),
            "process_labels" if names_device(&text) => names.devices.insert(thread.pid, text),
            "thread_name" => names.threads.insert(thread, text),
            _ => None,
        };
    }

    fn thread(&mut self, event: &TraceEvent<'_>) -> Thread {
        Thread { pid: self.ident(event.pid), tid: self.ident(event.tid) }
    }

    #[inline(always)]
    fn ident(&mut self, raw: RawJson<'_>) -> RawId {
        let text = || RawId::Text(self.trace.strings.intern(&raw.text()));
        raw.integer().map_or_else(text, RawId::Number)
    }
}

fn correlation(event: &TraceEvent<'_>, argument: &str) -> Option<Correlation> {
    event.arg(argument)?.integer().map(Correlation::new)
}

fn stream_wait(stream: Thread, event: &TraceEvent<'_>) -> Option<StreamWait> {
    Some(StreamWait {
        stream,
        awaited_stream: event.arg("wait_on_stream")?.integer()?,
        record_call: correlation(event, "wait_on_cuda_event_record_corr_id")?,
        wait_call: correlation(event, "correlation")?,
    })
}

/// The capitalised categories are those of 2021 and 2022.
fn classify(category: &str, name: &str, event: &TraceEvent<'_>) -> (Class, Layer) {
    match category {
        "cpu_op" | "Operator" | "user_annotation" if matches!(name, "gloo:send" | "gloo:recv") => {
            (Class::Other, Layer::Transfers)
        }
        "cpu_op" | "Operator" if !name.starts_with("ProfilerStep#") => {
            (Class::Operator, Layer::Host)
        }
        "cpu_op" | "Operator" | "user_annotation" | "cpu_instant_event" | "enqueue" | "dequeue" => {
            (Class::Other, Layer::Host)
        }
        "cuda_runtime"
        | "cuda_driver"
        | "xpu_runtime"
        | "xpu_driver"
        | "mtia_runtime"
        | "privateuse1_runtime"
        | "privateuse1_driver"
        | "Runtime" => (Class::Runtime, Layer::Host),
        "python_function" => (Class::Other, Layer::Python),
        "kernel" | "gpu_memcpy" | "gpu_memset" | "mtia_ccp_events" | "Kernel" | "Memcpy"
        | "Memset" => (Class::DeviceWork, Layer::Device),
        "gpu_user_annotation" | "cuda_sync" => (Class::Other, Layer::DeviceAnnotations),
        _ => match event.arg("Task Type").map(RawJson::bare) {
            Some(kind) if is_ascend_work(kind) => (Class::DeviceWork, Layer::Unknown),
            _ => (Class::Other, Layer::Unknown),
        },
    }
}

/// A copy of its own is `SDMA_SQE`; plain `SDMA` is a step of a collective.
fn is_ascend_work(task_type: &str) -> bool {
    task_type != "SDMA" && !ASCEND_CONTROL.iter().any(|control| task_type.starts_with(control))
}

fn is_window_marker(name: &str) -> bool {
    name == "Record Window End" || name.starts_with("Iteration Start: ")
}

fn names_device(label: &str) -> bool {
    ["GPU", "NPU", "XPU", "MTIA"].iter().any(|kind| label.starts_with(kind))
}

fn start(event: &TraceEvent<'_>) -> Option<Ticks> {
    Ticks::checked(event.ts.nanoseconds()?.try_into().ok()?)
}

fn span(event: &TraceEvent<'_>, length: Option<i64>) -> Option<Span> {
    let start = start(event)?;
    let end = start.plus(length.filter(|&length| length >= 0)?);
    (end <= Ticks::MAX).then(|| Span::new(start, end))
}
