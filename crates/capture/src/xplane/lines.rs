//! What each plane and line is, going by its name.

use swimlane_model::View;

use super::counters::is_counter_line;
use super::devices::Engine;
use super::wire::{Line, Plane, text};

/// What the events of a line are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LineContent {
    /// Calls on a host thread, and on the CPU backend the XLA ops too.
    Thread,
    /// The work of a device.
    Ops(Engine),
    /// Runs of whole programs on a device.
    Modules,
    /// Counter samples.
    Samples,
    /// Something to draw and no more: another view of the ops, such as steps or name scopes, or
    /// instructions whose times are interpolated.
    Detail,
}

/// A plane's view, and its group in that view.
pub(super) fn heading(plane: &Plane) -> (View, Option<String>) {
    let name = text(&plane.name);
    match name.strip_prefix("/device:") {
        Some(device) => {
            let device = device.strip_prefix("CUSTOM:").unwrap_or(device);
            (View::Worker, Some(device.replacen(':', " ", 1)))
        }
        None if name == "/host:CPU" => (View::Host, None),
        None => (View::Host, Some(name.trim_start_matches("/host:").to_owned())),
    }
}

/// The lines of a plane with what they hold. Those of modules come first, as they name programs.
pub(super) fn contents(plane: &Plane, view: View) -> Vec<(&Line, LineContent)> {
    let is_stream = |line: &Line| line.name.starts_with(b"Stream");
    // On a GPU, `XLA Ops` is derived from the streams and would count their kernels twice.
    let has_streams = plane.lines.iter().any(is_stream);
    let content = |line: &Line| match &*text(&line.name) {
        name if is_counter_line(name) => LineContent::Samples,
        _ if view == View::Host => LineContent::Thread,
        _ if is_stream(line) => LineContent::Ops(Engine::Stream(line.id)),
        "XLA Ops" if !has_streams => LineContent::Ops(Engine::Core),
        "XLA Modules" => LineContent::Modules,
        _ => LineContent::Detail,
    };
    let mut lines: Vec<_> = plane.lines.iter().map(|line| (line, content(line))).collect();
    lines.sort_by_key(|&(_, content)| content != LineContent::Modules);
    lines
}

pub(super) fn title(line: &Line) -> String {
    match [&line.display_name, &line.name].into_iter().find(|name| !name.is_empty()) {
        Some(name) => text(name).into_owned(),
        None => format!("line {}", line.id),
    }
}
