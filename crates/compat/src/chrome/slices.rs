//! Slices, with the arguments that the converter gives them.

use std::io;

use swimlane_model::{ArgsId, Domain, KernelExecution, Slice, Value, View};

use super::capture::ChromeCapture;
use super::json::{Events, Object};
use super::labels::{self, argument, number};
use super::threads::Threads;

pub(super) fn write(events: &mut Events<'_>, threads: &Threads<'_>) -> io::Result<()> {
    let (chrome, capture) = (&threads.chrome, threads.chrome.capture);
    for &id in &threads.shown {
        let Some(thread) = threads.of(id) else { continue };
        let slice = &capture.drawing.slices[id];
        let (span, label) = (chrome.span(slice), labels::label(chrome, slice));
        events.event('X', thread, |event| {
            event.field("name", &label)?.field("cat", &capture.strings[slice.category])?;
            event.time("ts", span.start)?.time("dur", span.length())?.field("id", chrome.id(id))?;
            event.optional("cname", labels::colour(chrome, slice))?;
            event.args(|args| {
                if chrome.has_converter_layout() {
                    write_implied(args, chrome, slice, &label)?;
                } else {
                    let id = capture.task_of(slice).map(|task| &capture.strings[task.label]);
                    args.optional("task", id.filter(|id| !id.is_empty()))?;
                }
                write_stored(args, chrome, slice.args)?;
                let has_rank = argument(capture, slice.args, "rank").is_some();
                args.optional("rank", chrome.rank().filter(|_| !has_rank))
            })
        })?;
    }
    Ok(())
}

fn write_stored(
    args: &mut Object<'_, '_>,
    chrome: &ChromeCapture<'_>,
    list: ArgsId,
) -> io::Result<()> {
    let strings = &chrome.capture.strings;
    for (key, value) in chrome.capture.args.get(list) {
        let key = &strings[key];
        match value {
            Value::Bool(value) => args.field(key, value),
            Value::Int(value) => args.field(key, value),
            Value::Uint(value) => args.field(key, value),
            Value::Real(value) => args.field(key, value),
            // The reader keeps these lists as JSON that it wrote itself.
            Value::Text(list)
                if chrome.has_converter_layout() && key.ends_with(" (aic,aiv,mix)") =>
            {
                args.raw(key, &strings[list])
            }
            Value::Text(text) => args.field(key, &strings[text]),
        }?;
    }
    Ok(())
}

/// The arguments that follow from what the slice is.
fn write_implied(
    args: &mut Object<'_, '_>,
    chrome: &ChromeCapture<'_>,
    slice: &Slice,
    label: &str,
) -> io::Result<()> {
    let capture = chrome.capture;
    let name = &capture.strings[slice.name];
    let task_id = capture.task_of(slice).and_then(|task| number(capture, task.args, "task_id"));
    if let Some(execution) = capture.execution_of(slice) {
        write_execution(args, chrome, slice, execution)?;
        return args.optional("taskId", task_id);
    }
    match chrome.view(slice) {
        View::Worker => {
            let phase = if name == "dummy" { "dummy_task" } else { name };
            args.optional("phase", (!labels::is_skipped(capture, slice)).then_some(phase))?;
            args.field("event-hint", label)?;
        }
        View::Scheduler => {
            args.field("phase", labels::phase(name))?;
            let finishes = number(capture, slice.args, "tasks_processed");
            args.optional("finishes_processed", finishes.filter(|_| name == "complete"))?;
        }
        View::Orchestrator if labels::is_submit(capture, slice) => {
            args.field("phase", format_args!("orch_{name}"))?;
        }
        View::GraphExecution => {
            if let Some(Value::Real(us)) = argument(capture, slice.args, "execution_duration_us") {
                args.field("execution_start_us", chrome.span(slice).end as f64 / 1000.0 - us)?;
            }
            return args.optional("outer_task_id", task_id);
        }
        _ => {}
    }
    args.optional("task_id", task_id)
}

/// Lengths are the device's own, whatever the alignment did to the bar.
fn write_execution(
    args: &mut Object<'_, '_>,
    chrome: &ChromeCapture<'_>,
    slice: &Slice,
    execution: &KernelExecution,
) -> io::Result<()> {
    let capture = chrome.capture;
    let (rate, task) = (capture.clock.rate, &capture.tasks[execution.task]);
    let (id, core) = (&capture.strings[task.label], capture.drawing.lanes[slice.lane].order);
    let func_id = capture.kernels[execution.kernel].func_id.map_or(-1, i64::from);
    args.field("event-hint", format_args!("Task:{id}, FuncId:{func_id}, CoreId:{core}"))?;
    if chrome.view(slice) == View::SchedulerView {
        args.time("dispatch-time-us", chrome.ns(Domain::Own, slice.span.start))?;
        args.time("finish-time-us", chrome.ns(Domain::Own, slice.span.end))?;
        return args.time("aicpu-duration-us", rate.ns(slice.span.length())).map(drop);
    }
    for (key, stored) in [("fanout-hint", "fan_out"), ("fanin-hint", "fan_in")] {
        match argument(capture, task.args, stored) {
            Some(Value::Text(hint)) => args.field(key, &capture.strings[hint]),
            _ => args.field(key, "0: []"),
        }?;
    }
    args.time("duration-us", rate.ns(slice.span.length()))?;
    args.time("kernel-duration-us", rate.ns(execution.span.length()))?;
    if let Some(received) = execution.received {
        args.time("local_setup_us", rate.ns(execution.span.start - received))?;
    }
    Ok(())
}
