//! From one rank's [`Dump`] to its [`Capture`]: one task for each call, on a lane for each group.
//!
//! A bar runs from when the host made the call to when a poll noticed its end. The call lies
//! somewhere within it, so what a link says of the bars is still true.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use swimlane_clock::{Span, Ticks};
use swimlane_model::{
    CallLog, Capture, ClockKind, Code, CommCall, Domain, Group, Kernel, KernelExecution, KernelId,
    Lane, LaneId, LoggedCall, Members, Note, Operation, OwnClock, Peers, Progress, Runner, RunsOn,
    SequenceKey, Slice, Source, Subject, Sym, Task, TaskId, Value, View, WaitEnd,
};

use super::dump::{Dump, Entry};
use crate::ReadOptions;
use crate::call_names::operation;
use crate::events::trace::INVALID_TIME;

const AT_REST: &str = "a Flight Recorder dump does not say when it was written, so calls that had \
                       not ended are taken to be stuck. That is false if the job was still running";
const OUTER_TIMES: &str = "a Flight Recorder dump has only calls. Each is drawn from when the host \
                           made it to when its end was noticed, which is longer than it ran";

pub(super) fn capture(dump: &Dump, source: &Source, options: &ReadOptions) -> Capture {
    let mut builder = Builder {
        dump,
        capture: Capture {
            rank: source.rank,
            path: source.path.clone(),
            clock: OwnClock { kind: ClockKind::Wall, ..OwnClock::default() },
            facts: vec![("profiler", "PyTorch Flight Recorder".to_owned())],
            ..Capture::default()
        },
        log: CallLog::default(),
        groups: BTreeMap::new(),
        kernels: BTreeMap::new(),
        draws: options.draw,
    };
    let last_time = dump.entries.iter().filter_map(bar).map(|bar| bar.end).max();
    for (entry, progress) in dump.entries.iter().zip(progress(&dump.entries)) {
        let Some((bar, last_time)) = bar(entry).zip(last_time) else { continue };
        // An open call had at least not ended by the last time that the dump knows.
        let bar = if progress.is_open() { Span::new(bar.start, last_time) } else { bar };
        builder.add(entry, bar, progress);
    }
    let Builder { mut capture, mut log, .. } = builder;
    log.last_ended.extend(dump.last_ended().map(|(name, last)| (group_name(name), last)));

    (capture.records.read, capture.records.drawn) =
        (dump.entries.len() as u64, capture.tasks.len() as u64);
    let timeless = dump.entries.iter().filter(|entry| bar(entry).is_none()).count() as u64;
    capture.records.leave_out(INVALID_TIME, timeless);
    capture.kernel_rows = capture.records.clone();
    if timeless > 0 {
        let message = format!("calls left out for lack of a usable time: {timeless}");
        capture.notes.push(Note::warning(Code::InvalidTime, message));
    }
    capture.notes.push(Note::warning(Code::CallsOnly, OUTER_TIMES));
    if log.entries.iter().any(|entry| entry.progress != Progress::Ended) {
        capture.notes.push(Note::assumption(Code::JobAtRest, AT_REST));
    }
    capture.clock.extent = capture.span_of_tasks();
    capture.call_log = Some(log);
    capture
}

fn group_name(name: &str) -> String {
    format!("group {name}")
}

fn noticed_end(entry: &Entry) -> Option<Ticks> {
    let end = entry.time_discovered_completed_ns.filter(|&end| end >= entry.time_created_ns)?;
    Ticks::checked(end.try_into().ok()?)
}

fn bar(entry: &Entry) -> Option<Span> {
    let start = Ticks::checked(entry.time_created_ns.try_into().ok()?)?;
    Some(Span::new(start, noticed_end(entry).unwrap_or(start)))
}

/// How far each of `entries` had got.
fn progress(entries: &[Entry]) -> Vec<Progress> {
    let own = |entry: &Entry| match &*entry.state {
        "completed" => Progress::Ended,
        _ if entry.retired => Progress::Dropped,
        "started" => Progress::Started,
        _ => Progress::Queued,
    };
    let numbers = |entry: &Entry| (entry.pg_id, entry.collective_seq_id, entry.p2p_seq_id);
    let mut each = Vec::new();
    // The items of a batch share their numbers with the entry that closes it, and only that one is
    // kept up to date. If it is not there, it was left out of the dump for having ended.
    for batch in entries.chunk_by(|a, b| numbers(a) == numbers(b)) {
        let closer = batch.last().filter(|last| last.function_and_ends().0 == "coalesced");
        let is_bare = batch.len() > 1 && batch.iter().all(|entry| entry.is_p2p);
        let shared = closer.map(own).or(is_bare.then_some(Progress::Ended));
        each.extend(batch.iter().map(|entry| shared.unwrap_or_else(|| own(entry))));
    }
    // A rank that went on to another call did not fail in the one before.
    let earlier = each.iter_mut().rev().skip(1);
    earlier.filter(|it| **it == Progress::Dropped).for_each(|it| *it = Progress::Ended);
    each
}

struct Builder<'a> {
    dump: &'a Dump,
    capture: Capture,
    log: CallLog,
    /// By name, each with its lane.
    groups: BTreeMap<&'a str, (Arc<Group>, LaneId)>,
    kernels: BTreeMap<Sym, KernelId>,
    draws: bool,
}

impl<'a> Builder<'a> {
    fn add(&mut self, entry: &'a Entry, span: Span, progress: Progress) {
        use Operation::{AllGather, AllReduce, Broadcast, Reduce, ReduceScatter};
        let (group, lane) = self.group(entry);
        let (function, ends) = entry.function_and_ends();
        let operation = operation(function);
        let name = operation.filter(|it| !it.is_transfer()).map_or(function, |it| it.name());
        let name = self.capture.strings.intern(name);
        let task = self.task(entry, (name, span, lane), progress);
        let (peers, turn) = if entry.is_p2p {
            // The other end is the second of two positions in the group.
            let peer = ends.rsplit(['>', '-']).next().and_then(|it| group.rank(it.parse().ok()?));
            (peer.map_or(Peers::Unknown, |peer| Peers::Rank(group, peer)), SequenceKey::InOrder)
        } else {
            (Peers::Group(group), SequenceKey::Recorded(entry.collective_seq_id))
        };
        let is_even =
            matches!(operation, Some(AllReduce | AllGather | ReduceScatter | Broadcast | Reduce));
        let has_end = noticed_end(entry).is_some();
        let name = self.capture.strings.intern(operation.map_or(function, |it| it.name()));
        self.capture.calls.push(CommCall {
            name,
            operation,
            peers,
            turn,
            sends: Some(task),
            waits: Some(task),
            wait_end: if has_end { WaitEnd::OwnEnd } else { WaitEnd::Unrecorded },
            issued: Some(span.start),
            elements: is_even.then(|| entry.elements()),
            unlinkable: operation.is_none().then_some("the dump does not give their operation"),
            ..CommCall::default()
        });
        let data = entry.input_dtypes.first().filter(|_| is_even);
        let data = data.map(|kind| format!("{} x {kind}", entry.elements()));
        let lasted = entry.duration_ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok());
        self.log.entries.push(LoggedCall {
            progress,
            lasted_ns: lasted.and_then(|lasted| lasted.as_nanos().try_into().ok()),
            data: data.map(|data| self.capture.strings.intern(&data)),
        });
    }

    fn group(&mut self, entry: &'a Entry) -> (Arc<Group>, LaneId) {
        let (name, description) = &entry.process_group;
        let Capture { strings, drawing, .. } = &mut self.capture;
        let new = || {
            let members = match self.dump.members(name) {
                Some(ranks) => Members::Ranks(ranks),
                None if description == "default_pg" => Members::Everyone,
                None => Members::Unlisted,
            };
            let name = group_name(name);
            let lane = drawing.lanes.push(Lane {
                view: View::Worker,
                group: None,
                name: strings.intern(&format!("{name} ({description})")),
                order: entry.pg_id.try_into().unwrap_or(u32::MAX),
                domain: Domain::Own,
            });
            // The times are the host's, wherever the calls ran.
            (Arc::new(Group { name, members, runner: Runner::HostThreads }), lane)
        };
        self.groups.entry(name).or_insert_with(new).clone()
    }

    fn task(&mut self, entry: &Entry, bar: (Sym, Span, LaneId), progress: Progress) -> TaskId {
        let ((name, span, lane), capture) = (bar, &mut self.capture);
        let runs_on = RunsOn::Stream(lane.index());
        let task = capture.tasks.push(Task { name, span: Some(span), runs_on, ..Task::default() });
        let new_kernel = || capture.kernels.push(Kernel { name, func_id: None });
        let kernel = *self.kernels.entry(name).or_insert_with(new_kernel);
        let run = KernelExecution::new(task, kernel, span);
        let subject = Subject::Execution(capture.executions.push(run));
        if self.draws {
            let mut intern = |text: &str| capture.strings.intern(text);
            let args = arguments(entry, progress);
            let args = args.map(|(key, text)| (intern(key), Value::Text(intern(&text))));
            let (args, category) = (capture.args.add(args), Sym::default());
            let slice = Slice { span, lane, name, category, args, subject };
            capture.tasks[task].slice = Some(capture.drawing.slices.push(slice));
        }
        task
    }
}

fn arguments(entry: &Entry, progress: Progress) -> impl Iterator<Item = (&'static str, String)> {
    let number = if entry.is_p2p { entry.p2p_seq_id } else { entry.collective_seq_id };
    let frames = entry.frames.iter().map(|it| format!("{}({}): {}", it.filename, it.line, it.name));
    let all = [
        ("call", entry.profiling_name.clone()),
        ("number", number.to_string()),
        ("state", if progress.is_open() { "open" } else { "over" }.to_owned()),
        ("inputs", format!("{:?} of {}", entry.input_sizes, entry.input_dtypes.join(", "))),
        ("duration_ms", entry.duration_ms.map(|ms| format!("{ms:.3}")).unwrap_or_default()),
        ("stack", Vec::from_iter(frames).join("\n")),
    ];
    all.into_iter().filter(|(_, text)| !text.is_empty())
}
