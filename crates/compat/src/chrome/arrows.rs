//! Arrows. In this format each end is a time on a thread, and binds to the slice that is there.

use std::io;

use swimlane_clock::Span;
use swimlane_model::{Domain, Flow, FlowKind, SliceId, TaskId};
use swimlane_timeline::{Link, Timeline};

use super::json::{Events, Object};
use super::labels::blocks;
use super::threads::Threads;

/// An arrow that leaves the end of a slice does so this much earlier, to be inside it.
const INSET_NS: i64 = 10;

/// One end of an arrow.
#[derive(Clone, Copy)]
struct ArrowEnd<'a> {
    threads: &'a Threads<'a>,
    slice: SliceId,
    ns: i64,
}

impl<'a> ArrowEnd<'a> {
    fn start_of(threads: &'a Threads<'a>, slice: SliceId) -> Self {
        let chrome = &threads.chrome;
        Self { threads, slice, ns: chrome.span(&chrome.capture.drawing.slices[slice]).start }
    }

    fn span(self) -> Span<i64> {
        self.threads.chrome.span(&self.threads.chrome.capture.drawing.slices[self.slice])
    }

    /// The place in the same slice that is nearest to `ns`.
    fn near(self, ns: i64) -> Self {
        let span = self.span();
        Self { ns: ns.min(span.end.saturating_sub(1)).max(span.start), ..self }
    }

    fn at_end(self) -> Self {
        self.near(self.span().end.saturating_sub(INSET_NS))
    }
}

fn write_arrow(
    events: &mut Events<'_>,
    name: &str,
    [from, to]: [ArrowEnd<'_>; 2],
    more: impl Fn(&mut Object<'_, '_>) -> io::Result<()>,
) -> io::Result<()> {
    let thread = |end: ArrowEnd<'_>| end.threads.of(end.slice);
    let (Some(source), Some(target)) = (thread(from), thread(to)) else {
        events.arrows_left_out += 1;
        return Ok(());
    };
    let id = events.arrow_id();
    for (phase, thread, end) in [('s', source, from), ('f', target, to)] {
        events.event(phase, thread, |event| {
            event.field("name", name)?.field("cat", "flow")?.field("id", id)?.time("ts", end.ns)?;
            event.field("bind_id", end.threads.chrome.id(end.slice))?;
            if phase == 'f' {
                event.field("bp", "e")?;
            }
            more(event)
        })?;
    }
    Ok(())
}

/// Writes the arrows inside one capture.
pub(super) fn write_local(events: &mut Events<'_>, threads: &Threads<'_>) -> io::Result<()> {
    let capture = threads.chrome.capture;
    events.arrows_left_out += capture.drawing.flows_without_slice;
    for &flow in &capture.drawing.flows {
        let is_edge = matches!(flow.kind, FlowKind::Dependency | FlowKind::OverlappedDependency);
        let count =
            |slice| blocks(capture, capture.task_of(&capture.drawing.slices[slice])).unwrap_or(1);
        write_arrow(events, name(flow.kind), ends(threads, flow), |event| {
            if is_edge {
                event.field("input_task_count", count(flow.to))?;
                event.field("output_task_count", count(flow.from))?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn name(kind: FlowKind) -> &'static str {
    match kind {
        FlowKind::Dependency => "dependency",
        FlowKind::OverlappedDependency => "hb_violation",
        FlowKind::Submit => "submit→dispatch",
        FlowKind::Dispatch => "dispatch",
        FlowKind::Complete => "complete",
        FlowKind::Ready => "complete→ready",
        FlowKind::Launch => "launch",
    }
}

fn ends<'a>(threads: &'a Threads<'a>, flow: Flow) -> [ArrowEnd<'a>; 2] {
    let (from, to) = (ArrowEnd::start_of(threads, flow.from), ArrowEnd::start_of(threads, flow.to));
    let capture = threads.chrome.capture;
    let ns = |at| threads.chrome.ns(Domain::Own, at);
    let scheduled = |slice| {
        let execution = capture.execution_of(&capture.drawing.slices[slice])?;
        Some((execution.span, execution.scheduled?))
    };
    match (flow.kind, scheduled(flow.from), scheduled(flow.to)) {
        (FlowKind::Dispatch, _, Some((kernel, seen))) => {
            let is_scheduler_view = capture.drawing.slices[flow.to].span == seen;
            let to = if is_scheduler_view { to } else { to.near(ns(kernel.start)) };
            [from.near(ns(seen.start)), to]
        }
        (FlowKind::Complete, Some((_, seen)), _) => [from.at_end(), to.near(ns(seen.end))],
        (FlowKind::Submit | FlowKind::Ready, ..) => [from.at_end(), to.near(from.span().end)],
        // Start to start, because viewers hide an arrow that points back in time.
        _ => [from, to],
    }
}

/// Writes the arrows from one capture to another.
pub(super) fn write_between(
    events: &mut Events<'_>,
    timeline: &Timeline,
    captures: &[Threads<'_>],
) -> io::Result<()> {
    for flow in &timeline.cross_flows {
        let [from, to] =
            [flow.from, flow.to].map(|at| ArrowEnd::start_of(&captures[at.capture], at.slice));
        write_arrow(events, "task dispatch", [from, to.near(from.ns)], |_| Ok(()))?;
    }
    timeline.links.iter().try_for_each(|link| write_link(events, link, captures))
}

/// From the last sender to the end of each other rank's wait.
fn write_link(events: &mut Events<'_>, link: &Link, captures: &[Threads<'_>]) -> io::Result<()> {
    let start = |capture: usize, task: Option<TaskId>| {
        let threads = &captures[capture];
        Some((capture, ArrowEnd::start_of(threads, threads.chrome.capture.tasks[task?].slice?)))
    };
    let senders = link.members.iter().filter_map(|member| start(member.capture, member.sends));
    let Some((sender, from)) = senders.max_by_key(|(_, end)| end.ns) else { return Ok(()) };
    let waits = link.members.iter().filter_map(|member| start(member.capture, member.waits));
    let ends = waits.filter(|&(capture, _)| capture != sender).map(|(_, wait)| wait.near(i64::MAX));
    for to in ends {
        // A deferred wait's bar can end before the sender starts, and viewers reject a backward arrow.
        if to.ns < from.ns {
            events.arrows_left_out += 1;
            continue;
        }
        let name = format!("{} ({})", link.name, link.basis.name());
        write_arrow(events, &name, [from, to], |_| Ok(()))?;
    }
    Ok(())
}
