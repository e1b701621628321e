//! One run of a program by a chip process, as its log tells it.

use swimlane_clock::{Span, Ticks};

use super::spans::{LoggedSpan, LoggedSpans, tidy};

const WINDOW: &str = ".runner_run";
const LAUNCH: &str = ".runner_run.aicpu_launch";
const WALL: &str = ".runner_run.device_wall";

/// The spans that share a pid and an `inv`, and what they say about the device's work.
#[derive(Debug)]
pub(in crate::simpler) struct Invocation {
    pub(in crate::simpler) spans: Vec<LoggedSpan>,
    /// `chip.run`. A crash or a cut log can lose it, since it is written last.
    pub(in crate::simpler) root: Option<LoggedSpan>,
    /// `runner_run`, which holds all that the device did.
    pub(in crate::simpler) window: LoggedSpan,
    /// The marker just before the launch call.
    pub(in crate::simpler) launch: Option<LoggedSpan>,
    /// The device's whole run. Its length is known, and its position is not.
    pub(in crate::simpler) wall: Option<LoggedSpan>,
    /// That run on the device's counter, and the counter's frequency.
    pub(in crate::simpler) cycles: Option<(Span, Option<u64>)>,
    /// The range of the device's phases, in nanoseconds from the first one's start.
    pub(in crate::simpler) phases: Option<Span>,
    pub(in crate::simpler) sched: Option<Span>,
    pub(in crate::simpler) orch: Option<Span>,
    /// Absent on the runtime's blocking path.
    pub(in crate::simpler) identity: Option<DispatchNumbers>,
    pub(in crate::simpler) epoch: Option<u64>,
    /// The files that hold its window.
    pub(super) files: Vec<usize>,
}

/// The parent's numbers for an invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::simpler) struct DispatchNumbers {
    pub(in crate::simpler) run_id: u64,
    pub(in crate::simpler) dispatch_id: u64,
    pub(in crate::simpler) slot: Option<u64>,
    pub(in crate::simpler) generation: Option<u64>,
}

impl Invocation {
    /// The invocations in `group`, whose spans share a pid and an `inv` and are in file order.
    /// There are several if a pid was used again, as it is in every new container.
    pub(super) fn split(group: &[LoggedSpan], log: &LoggedSpans) -> Vec<Self> {
        let window_of = |spans: &[LoggedSpan]| {
            spans.iter().find(|it| log.below_root(it) == Some(WINDOW)).map(|it| it.span)
        };
        let first = window_of(group);
        let same = |it: &LoggedSpan| log.below_root(it) != Some(WINDOW) || Some(it.span) == first;
        if group.iter().all(same) {
            return Self::new(group.to_vec(), log).into_iter().collect();
        }
        let continues =
            |a: &LoggedSpan, b: &LoggedSpan| a.file == b.file && log.below_root(a) != Some("");
        let mut parts: Vec<_> = group.chunk_by(continues).map(|it| (window_of(it), it)).collect();
        parts.sort_by_key(|&(window, _)| window);
        let copies = parts.chunk_by(|a, b| a.0 == b.0);
        let joined = copies.map(|copies| copies.iter().flat_map(|part| part.1).copied().collect());
        joined.filter_map(|spans| Self::new(spans, log)).collect()
    }

    fn new(mut spans: Vec<LoggedSpan>, log: &LoggedSpans) -> Option<Self> {
        let windows = spans.iter().filter(|it| log.below_root(it) == Some(WINDOW));
        let files = windows.map(|it| it.file).collect();
        tidy(&mut spans);
        let named = |name| spans.iter().filter(move |it| log.below_root(it) == Some(name)).copied();
        // Two versions of a span cannot both be this invocation's, so neither is evidence.
        let only = |name| named(name).next().filter(|_| named(name).nth(1).is_none());
        let (root, wall) = (only(""), only(WALL));
        let window = only(WINDOW).filter(|it| !log.is_on_device(it))?;
        let is_marker = |it: &LoggedSpan| {
            it.span.length() == 0 && window.span.contains(it.span) && !log.is_on_device(it)
        };
        let is_phase = |it: &&LoggedSpan| {
            let leaf = log.below_root(it).and_then(|name| name.strip_prefix(WALL));
            leaf.is_some_and(|leaf| leaf.starts_with('.')) && it.span.length() > 0
        };
        let phase = |name| only(name).map(|it| it.span).filter(|span| span.length() > 0);
        Some(Self {
            root,
            window,
            launch: named(LAUNCH).find(is_marker),
            wall: wall.filter(|it| it.span.length() > 0),
            cycles: wall.and_then(|wall| cycles(&wall, log)),
            phases: spans.iter().filter(is_phase).map(|it| it.span).reduce(Span::hull),
            sched: phase(".runner_run.device_wall.sched"),
            orch: phase(".runner_run.device_wall.orch"),
            identity: root.and_then(|root| identity(&root, log)),
            epoch: root.and_then(|root| log.number(&root, "run_epoch")).filter(|&epoch| epoch > 0),
            files,
            spans,
        })
    }

    pub(in crate::simpler) fn pid(&self) -> u64 {
        self.window.pid
    }

    /// The invocation as `--rank-pid` names it.
    pub(in crate::simpler) fn label(&self) -> String {
        format!("{}:{}", self.window.pid, self.window.inv)
    }

    /// The length in nanoseconds of the tightest span that holds its kernels.
    pub(in crate::simpler) fn room(&self) -> i64 {
        self.sched.or(self.wall.map(|wall| wall.span)).unwrap_or(self.active()).length()
    }

    /// The host time in which the device can have worked.
    pub(in crate::simpler) fn active(&self) -> Span {
        Span::new(self.launch.unwrap_or(self.window).span.start, self.window.span.end)
    }
}

fn identity(root: &LoggedSpan, log: &LoggedSpans) -> Option<DispatchNumbers> {
    let counter = |key| log.number(root, key).filter(|&value| value > 0);
    Some(DispatchNumbers {
        run_id: counter("run_id")?,
        dispatch_id: counter("dispatch_id")?,
        slot: log.number(root, "slot_id"),
        generation: log.number(root, "generation"),
    })
}

fn cycles(wall: &LoggedSpan, log: &LoggedSpans) -> Option<(Span, Option<u64>)> {
    let stamped = |key| log.number(wall, key).filter(|&value| value > 0);
    let reading = |key| stamped(key).and_then(Ticks::checked);
    let (start, end) = (reading("dev_start_cycle")?, reading("dev_end_cycle")?);
    (start <= end).then(|| (Span::new(start, end), stamped("dev_cnt_hz")))
}
