//! The parent process's capture of one dispatch, and the arrows between it and the ranks.

use std::collections::BTreeMap;

use swimlane_clock::Span;
use swimlane_model::{Capture, Code, Note, SliceId};

use super::canvas::HostCanvas;
use crate::simpler::clock::problem;
use crate::simpler::log::{HostLog, Invocation, LoggedSpan, ParentDispatch};
use crate::simpler::member::MemberFiles;
use crate::{CrossCaptureFlow, DispatchCaptures, SliceRef};

/// A rank of the dispatch, as the parent saw it.
pub(in crate::simpler) struct Child<'a> {
    pub(in crate::simpler) dispatched: &'a ParentDispatch,
    /// Its index in [`DispatchCaptures::captures`].
    pub(in crate::simpler) capture: usize,
    /// Its `chip.run`, if that is drawn.
    pub(in crate::simpler) run: Option<SliceId>,
}

/// The parent's dispatch of `member`, which ran as `invocation` or at least during `host_time`.
pub(in crate::simpler) fn find_parent_dispatch<'a>(
    member: &MemberFiles,
    invocation: Option<&Invocation>,
    host_time: Option<Span>,
    log: &'a HostLog,
) -> Option<&'a ParentDispatch> {
    let sidecar = member.identity();
    let worker = sidecar.map(|it| it.rank).or(member.rank.map(|rank| rank.number))?;
    let logged = invocation.and_then(|it| it.identity).map(|it| (it.run_id, it.dispatch_id));
    let during = invocation.map(|it| it.window.span).or(host_time)?;
    let Some((run, id)) = sidecar.map(|it| (it.submission.run_id, it.dispatch_id)).or(logged)
    else {
        return log.parents.around(worker, during);
    };
    let task_slot = sidecar.map(|it| it.submission.task_slot);
    let mut around = log.parents.numbered(worker, run, id).iter().rev().filter(|it| {
        task_slot.is_none_or(|slot| slot == it.task_slot)
            && it.dispatch.span.start <= during.start
            && it.span().is_none_or(|all| all.contains(during))
    });
    let latest = around.next()?;
    // Two jobs at once can have the same numbers, and then nothing says which is the parent.
    around.all(|other| other.complete.is_none()).then_some(latest)
}

/// Leaves unplaced the ranks that another process dispatched than the last to do so. A run that
/// is written over one with more ranks keeps that one's other ranks, and counts from one as it did.
pub(in crate::simpler) fn require_one_parent(captures: &mut [Capture], children: &[Child<'_>]) {
    let Some(last) = children.iter().max_by_key(|it| it.dispatched.dispatch.span) else { return };
    let (parent, rank) = (last.dispatched.dispatch.pid, captures[last.capture].rank);
    for child in children.iter().filter(|it| it.dispatched.dispatch.pid != parent) {
        let cause = format!(
            "process {} dispatched it and process {parent} dispatched {}, so they are of \
             different runs or hosts",
            child.dispatched.dispatch.pid,
            rank.unwrap_or_default()
        );
        let remedy = "Remove what an earlier run left in the run's folder";
        captures[child.capture].clock.calibration.problem = Some(problem(cause, remedy));
    }
}

/// Adds the parents of `children` to `loaded`.
pub(in crate::simpler) fn add_parents(
    loaded: &mut DispatchCaptures,
    children: &[Child<'_>],
    node: Option<u32>,
    log: &HostLog,
    draw: bool,
) {
    let mut families = BTreeMap::<u64, Vec<&Child<'_>>>::new();
    for child in children {
        families.entry(child.dispatched.dispatch.pid).or_default().push(child);
        loaded.captures[child.capture].notes.extend(failure(child.dispatched));
    }
    for family in families.into_values().filter(|_| draw) {
        let path = log.spans.file(&family[0].dispatched.dispatch).to_owned();
        let mut capture = Capture { node, path, ..Capture::default() };
        let key = |it: &LoggedSpan| (it.span, it.tid, log.spans.name(it), log.spans.attributes(it));
        let task =
            |it: &ParentDispatch| (it.run_id, it.task_slot, it.submit.map(|submit| submit.span));
        let tasks: BTreeMap<_, _> =
            family.iter().map(|it| (task(it.dispatched), it.dispatched)).collect();
        let spans =
            tasks.into_values().flat_map(|dispatched| log.parents.spans(dispatched, &log.spans));
        let spans: BTreeMap<_, _> = spans.map(|it| (key(it), it)).collect();

        let mut canvas = HostCanvas::new(&mut capture, &log.spans);
        let slices: BTreeMap<_, _> =
            spans.into_iter().map(|(key, it)| (key, canvas.on_thread(it, &[]))).collect();
        capture.records.read = slices.len() as u64;
        capture.records.drawn = capture.drawing.slices.len() as u64;
        let parent = loaded.captures.len();
        let slice = |it: LoggedSpan| {
            slices.get(&key(&it)).map(|&slice| SliceRef { capture: parent, slice })
        };
        for Child { dispatched, capture, run } in family {
            let Some(run) = run.map(|slice| SliceRef { capture: *capture, slice }) else {
                continue;
            };
            let cause = slice(dispatched.submit.unwrap_or(dispatched.dispatch));
            loaded.cross_flows.extend(cause.map(|from| CrossCaptureFlow { from, to: run }));
            loaded.cross_flows.extend(
                dispatched.complete.and_then(slice).map(|to| CrossCaptureFlow { from: run, to }),
            );
        }
        loaded.captures.push(capture);
    }
}

fn failure(dispatched: &ParentDispatch) -> Option<Note> {
    let what = match dispatched.outcome {
        0 => return None,
        1 => "its task failed",
        2 => "its worker failed",
        3 => "it was skipped",
        _ => "it did not succeed",
    };
    let message = format!("the parent process logged that {what}, so its records may be partial");
    Some(Note::warning(Code::FailedDispatch, message))
}
