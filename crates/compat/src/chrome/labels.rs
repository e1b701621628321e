//! The converter's names and colours for a simpler capture's slices. Its names carry ids; ours do
//! not.

use swimlane_model::{ArgsId, Capture, Slice, Task, Value, View};

use super::capture::ChromeCapture;

/// The argument called `name`.
pub(super) fn argument(capture: &Capture, args: ArgsId, name: &str) -> Option<Value> {
    capture.args.get(args).find(|&(key, _)| &capture.strings[key] == name).map(|(_, value)| value)
}

/// The argument called `name`, if it is a count or an id.
pub(super) fn number(capture: &Capture, args: ArgsId, name: &str) -> Option<u64> {
    match argument(capture, args, name)? {
        Value::Uint(number) => Some(number),
        _ => None,
    }
}

/// The number of blocks of a task that has several.
pub(super) fn blocks(capture: &Capture, task: Option<&Task>) -> Option<u64> {
    number(capture, task?.args, "block_num")
}

/// Whether `slice` is a task that its predicate skipped.
pub(super) fn is_skipped(capture: &Capture, slice: &Slice) -> bool {
    argument(capture, slice.args, "predicated_pass").is_some()
}

pub(super) fn label(chrome: &ChromeCapture<'_>, slice: &Slice) -> String {
    let capture = chrome.capture;
    let (name, task) = (&capture.strings[slice.name], capture.task_of(slice));
    let id = task.map(|task| &capture.strings[task.label]);
    let count = |name| number(capture, slice.args, name).unwrap_or(0);
    match (chrome.view(slice), id) {
        _ if !chrome.has_converter_layout() => name.to_owned(),
        (View::Worker | View::SchedulerView, id) => {
            let is_kernel = !chrome.is_marker(slice) || is_skipped(capture, slice);
            let is_spmd = is_kernel && blocks(capture, task).is_some();
            let suffix =
                if is_spmd && !name.to_lowercase().contains("spmd") { "_spmd" } else { "" };
            format!("{name}{suffix}({})", id.unwrap_or("unknown"))
        }
        (View::Scheduler, id) if is_on_core(capture, slice) => {
            let name: String = name.split('_').map(capitalised).collect();
            id.map_or(name.clone(), |id| format!("{name}({id})"))
        }
        (View::Scheduler, _) => format!("{}({})", phase(name), count("tasks_processed")),
        (View::Orchestrator, Some(id)) => format!("{name}({id})"),
        (View::Orchestrator, None) if is_submit(capture, slice) => {
            format!("{name}({})", count("submit_idx"))
        }
        (View::GraphExecution, Some(id)) => {
            format!("{name}({id}, {} visible nodes)", count("visible_node_count"))
        }
        _ => name.to_owned(),
    }
}

/// The name under which a kind of scheduler phase is shown.
pub(super) fn phase(kind: &str) -> &str {
    if kind == "resolve_standalone" { "resolve" } else { kind }
}

pub(super) fn is_submit(capture: &Capture, slice: &Slice) -> bool {
    &capture.strings[slice.category] == "orchestrator"
}

fn is_on_core(capture: &Capture, slice: &Slice) -> bool {
    capture.strings[capture.drawing.lanes[slice.lane].name].starts_with("Scheduler_")
}

fn capitalised(word: &str) -> String {
    let mut chars = word.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// The slice's colour, by its name in the Chrome trace viewer's palette.
pub(super) fn colour(chrome: &ChromeCapture<'_>, slice: &Slice) -> Option<&'static str> {
    let strings = &chrome.capture.strings;
    Some(match (&strings[slice.category], phase(&strings[slice.name])) {
        _ if !chrome.has_converter_layout() => return None,
        ("scheduler", "complete") => "good",
        ("scheduler", "dispatch") => "terrible",
        ("scheduler", "async_poll") => "yellow",
        ("scheduler", "release") => "olive",
        ("scheduler", "dummy") => "grey",
        ("scheduler", "drain") => "cq_build_running",
        ("scheduler", "drain_prepare") => "cq_build_attempt_runnable",
        ("scheduler", "drain_publish") => "cq_build_attempt_passed",
        ("scheduler", "resolve") => "vsync_highlight_color",
        ("scheduler", "early_dispatch" | "graph_prepare")
        | ("orchestrator" | "graph_execution", _) => "rail_animation",
        ("scheduler", _) => "generic_work",
        ("host_h2d", _) => "thread_state_iowait",
        ("event", "alloc") if chrome.is_marker(slice) => "olive",
        _ => return None,
    })
}
