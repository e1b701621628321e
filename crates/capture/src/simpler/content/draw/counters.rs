//! The scheduler's counters: the depth of its ready queues, and when it kept free cores waiting.

use itertools::Itertools;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Code, Counter, Domain, Note, View};

use crate::simpler::content::records::Records;
use crate::simpler::content::tasks::Work;

/// In the order of [`Engine`](crate::simpler::content::records::Engine).
const ENGINES: [&str; 2] = ["aic", "aiv"];

fn add(capture: &mut Capture, name: &str, series: Option<&str>, samples: Vec<(Ticks, f64)>) {
    if !samples.is_empty() {
        let name = capture.strings.intern(name);
        let series = series.map(|series| capture.strings.intern(series));
        let (view, domain) = (View::Scheduler, Domain::Own);
        capture.drawing.counters.push(Counter { view, group: None, name, series, domain, samples });
    }
}

pub(super) fn draw_queues(capture: &mut Capture, records: &Records) {
    // Other kinds hold zeros in place of depths.
    let sampled =
        records.phases().filter(|p| matches!(&capture.strings[p.kind], "complete" | "dispatch"));
    let mut depths: Vec<_> = sampled.filter_map(|p| Some((p.span.end, p.shared_at_end?))).collect();
    depths.sort_by_key(|&(at, _)| at);
    depths.dedup_by_key(|&mut (_, depths)| depths);
    for (index, series) in ["AIC", "AIV", "MIX"].into_iter().enumerate() {
        let samples = depths.iter().map(|&(at, depths)| (at, f64::from(depths[index])));
        add(capture, "shared_ready_queue", Some(series), samples.collect());
    }
}

/// The state of one kind of core.
#[derive(Clone, Copy, Default)]
struct Load {
    /// Cores that are outside any kernel.
    idle: i32,
    /// Tasks whose producers have ended and that are not yet dispatched.
    ready: i32,
}

impl Load {
    fn is_overhead(self) -> bool {
        self.idle > 0 && self.ready > 0
    }
}

/// A step in the [`Load`] of one engine.
type Change = (Ticks, usize, Load);

pub(super) fn draw_overhead(capture: &mut Capture, records: &Records, work: &Work) {
    let window = capture.executions.iter().map(|run| run.span).reduce(Span::hull);
    let known =
        !capture.edges.is_empty() && capture.executions.iter().any(|run| run.scheduled.is_some());
    let Some(window) = window.filter(|_| known) else {
        let message = "--overhead needs dependencies from a task graph and a capture of level 2 or \
                       more, so its counters are not drawn";
        return capture.notes.push(Note::warning(Code::NoOverhead, message));
    };
    let mut loads = [Load::default(); 2];
    for &core in work.cores.iter().unique() {
        loads[records.engine(core) as usize].idle += 1;
    }
    let present: Vec<_> = (0..ENGINES.len()).filter(|&engine| loads[engine].idle > 0).collect();

    let mut of_engine: [[Steps; 3]; 2] = Default::default();
    let (mut all, mut has) = (Steps::default(), Steps::default());
    for at_once in changes(capture, records, work, window).chunk_by(|a, b| a.0 == b.0) {
        let at = at_once[0].0;
        if at == window.end {
            break;
        }
        for &(_, engine, change) in at_once {
            loads[engine].idle += change.idle;
            loads[engine].ready += change.ready;
        }
        for &engine in &present {
            let (load, [idle, ready, overhead]) = (loads[engine], &mut of_engine[engine]);
            idle.set(at, load.idle);
            ready.set(at, load.ready);
            overhead.set(at, load.is_overhead());
        }
        let wanted = || loads.iter().filter(|load| load.ready > 0);
        all.set(at, present.iter().all(|&engine| loads[engine].is_overhead()));
        has.set(at, wanted().count() > 0 && wanted().all(|load| load.is_overhead()));
    }
    for (engine, counters) in ENGINES.into_iter().zip(of_engine) {
        for (what, steps) in ["idle", "ready", "overhead"].into_iter().zip(counters) {
            add(capture, &format!("oh_{engine}_{what}"), None, steps.0);
        }
    }
    add(capture, "oh_all_overhead", None, all.0);
    add(capture, "oh_has_overhead", None, has.0);
}

/// Every change of load inside `window`, in time order.
fn changes(capture: &Capture, records: &Records, work: &Work, window: Span) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut during = |span: Span, engine, Load { idle, ready }| {
        let [start, end] = [span.start, span.end].map(|at| at.clamp(window.start, window.end));
        changes.push((start, engine, Load { idle, ready }));
        changes.push((end, engine, Load { idle: -idle, ready: -ready }));
    };
    let mut dispatched = vec![None::<Ticks>; capture.tasks.len()];
    for (run, &core) in capture.executions.iter().zip(&work.cores) {
        during(run.span, records.engine(core) as usize, Load { idle: -1, ready: 0 });
        let first = &mut dispatched[run.task.index()];
        *first = first.iter().copied().chain(run.scheduled.map(|seen| seen.start)).min();
    }
    let mut ready = vec![None; capture.tasks.len()];
    for &(before, after) in &capture.edges {
        ready[after.index()] = ready[after.index()].max(capture.tasks[before].span.map(|s| s.end));
    }
    for ((details, ready), dispatched) in work.tasks.iter().zip(ready).zip(dispatched) {
        let Some((start, end)) = ready.zip(dispatched).filter(|(start, end)| start < end) else {
            continue;
        };
        for engine in (0..ENGINES.len()).filter(|&engine| details.rows[engine] > 0) {
            during(Span::new(start, end), engine, Load { idle: 0, ready: 1 });
        }
    }
    changes.sort_unstable_by_key(|&(at, ..)| at);
    changes
}

/// The samples of a counter that is written only when it changes.
#[derive(Default)]
struct Steps(Vec<(Ticks, f64)>);

impl Steps {
    fn set(&mut self, at: Ticks, value: impl Into<f64>) {
        let value = value.into();
        if self.0.last().is_none_or(|&(_, last)| last != value) {
            self.0.push((at, value));
        }
    }
}
