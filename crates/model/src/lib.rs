//! The one model between the readers and everything else. All times are native ticks.

mod args;
mod calibration;
mod call;
mod call_log;
mod candidate;
mod code;
mod cursor;
mod dispatch;
mod drawing;
mod group;
mod grouping;
mod host;
mod link;
pub mod names;
mod notes;
mod operation;
mod packing;
mod source;
mod strings;
mod table;
mod tasks;
pub mod text;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;
use swimlane_clock::{Span, Ticks};

pub use args::{Args, ArgsId, Value};
pub use calibration::{
    Anchors, Calibration, ClockKind, ClockStep, Order, OwnClock, Statement, Uncalibrated,
};
pub use call::{CommCall, LinkKind, Peers, SequenceKey, Shares, Totals, WaitEnd};
pub use call_log::{CallLog, LoggedCall, Progress};
pub use candidate::WaitCandidate;
pub use code::Code;
pub use cursor::Cursor;
pub use dispatch::{CrossCaptureFlow, DispatchCaptures, RankCensus, SliceRef};
pub use drawing::{
    Counter, Domain, Drawing, Flow, FlowKind, Lane, LaneId, Slice, SliceId, Subject, View,
};
pub use group::{Group, Members, RankList, Runner};
pub use grouping::grouped;
pub use host::{HostEvent, HostEventId, HostEventKind};
pub use link::{Basis, Link, Member};
pub use notes::{Note, NoteKind, RecordCounts};
pub use operation::{Operation, Role};
pub use packing::RowPacker;
pub use source::{Coverage, Source, Submission};
pub use strings::{Strings, Sym};
pub use table::{Id, PARALLEL_ROWS, Table};
pub use tasks::{
    ExecutionId, Kernel, KernelExecution, KernelId, MissingNames, RunsOn, Task, TaskId,
};

/// One process of a job. Numbers restart on each node of a job that spans hosts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank {
    /// The `N` of its `nodeN` folder.
    pub node: Option<u32>,
    /// Its number.
    pub number: u32,
}

impl Rank {
    /// Rank `number` of a job that has no node folders.
    pub fn new(number: u32) -> Self {
        Self { node: None, number }
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(node) = self.node {
            write!(f, "node {node} ")?;
        }
        write!(f, "rank {}", self.number)
    }
}

/// What one process recorded of one dispatch.
#[derive(Debug, Default)]
pub struct Capture {
    /// The rank; rank 0 for a lone capture that names none. The parent process has no rank.
    pub rank: Option<Rank>,
    /// The node whose host clock this capture's [`Domain::Host`] readings are on.
    pub node: Option<u32>,
    /// The file to name in messages.
    pub path: PathBuf,
    /// The host's boot id or name, where it was recorded.
    pub host: Option<String>,
    /// The clock of [`Domain::Own`], and what ties it to the host's.
    pub clock: OwnClock,
    /// The capture level, for a producer that has levels.
    pub level: Option<u8>,

    /// Every name and text argument.
    pub strings: Strings,
    /// The arguments of slices and tasks.
    pub args: Args,
    /// What a trace shows of it. It is empty if only a report was asked for.
    pub drawing: Drawing,

    /// The kernels that ran.
    pub kernels: Table<Kernel>,
    /// The logical tasks, in the order in which they were submitted.
    pub tasks: Table<Task>,
    /// Why its kernels have no real names, if they have none.
    pub missing_names: Option<MissingNames>,
    /// Each distinct recorded dependency, as (before, after). The order on a stream is not among
    /// them, since [`Task::runs_on`] gives that.
    pub edges: Vec<(TaskId, TaskId)>,
    /// Each execution of a kernel on a core.
    pub executions: Table<KernelExecution>,
    /// What the host did, in the order of their starts, and each after those that it lies in.
    pub host_events: Table<HostEvent>,
    /// This rank's part in the communication that its reader recognised, in program order.
    pub calls: Vec<CommCall>,
    /// How far those calls had got, if the capture is only a log of them.
    pub call_log: Option<CallLog>,
    /// The groups that run their calls on worker threads of their own, oldest first.
    pub worker_groups: Vec<Arc<Group>>,
    /// The steps of the program, by their numbers, as the host ran them.
    pub steps: BTreeMap<u64, Span>,
    /// The tasks that may be waits too, in program order. Their times must confirm that.
    pub candidates: Vec<WaitCandidate>,
    /// The groups that this rank is in, among any of which its candidates may wait.
    pub candidate_groups: Vec<RankList>,
    /// The innermost phases that its host log shows before the first kernel, such as `bind.args`,
    /// each with its length in nanoseconds. They can explain a late start.
    pub launch_phases: Vec<(Sym, i64)>,

    /// The stretches in which the device ran work whose records are lost or false. They are sorted
    /// and disjoint. A gap in one of them is not idle time, and says nothing about the rank.
    pub unrecorded: Vec<Span>,
    /// The account of the kernel rows. Those kept are the [`Capture::executions`].
    pub kernel_rows: RecordCounts,
    /// The account of all records, kernel rows included.
    pub records: RecordCounts,
    /// Facts to show in the trace, such as the runtime or the files used, as (name, value).
    pub facts: Vec<(&'static str, String)>,
    /// Assumptions and warnings. Their messages leave out the rank, which the merge adds.
    pub notes: Vec<Note>,
    /// How to get more out of it, where nothing is wrong or assumed.
    pub hint: Option<&'static str>,
}

impl Capture {
    /// The name of `task`.
    pub fn task_name(&self, task: TaskId) -> &str {
        &self.strings[self.tasks[task].name]
    }

    /// The task that `slice` shows, or shows an execution of.
    pub fn task_of(&self, slice: &Slice) -> Option<&Task> {
        match slice.subject {
            Subject::None => None,
            Subject::Task(task) => Some(&self.tasks[task]),
            Subject::Execution(execution) => Some(&self.tasks[self.executions[execution].task]),
        }
    }

    /// The execution that `slice` shows.
    pub fn execution_of(&self, slice: &Slice) -> Option<&KernelExecution> {
        if let Subject::Execution(id) = slice.subject { Some(&self.executions[id]) } else { None }
    }

    /// From its first task's start to its last one's end.
    pub fn span_of_tasks(&self) -> Option<Span> {
        self.tasks.iter().filter_map(|task| task.span).reduce(Span::hull)
    }

    /// The range of all readings in `domain`, whether or not slices were built.
    pub fn extent(&self, domain: Domain) -> Option<Span> {
        let on_it = |slice: &&Slice| self.drawing.lanes[slice.lane].domain == domain;
        let slices = self.drawing.slices.par_iter().with_min_len(PARALLEL_ROWS).filter(on_it);
        let own = domain == Domain::Own;
        let runs = if own { &*self.executions } else { &[] }.par_iter().with_min_len(PARALLEL_ROWS);
        let rows = slices.map(|slice| slice.span).chain(runs.map(KernelExecution::extent));
        let counters = self.drawing.counters.iter().filter(|counter| counter.domain == domain);
        let samples =
            counters.flat_map(|it| it.samples.first().into_iter().chain(it.samples.last()));
        samples
            .map(|&(at, _)| Span::new(at, at))
            .chain(rows.reduce_with(Span::hull))
            .chain(self.clock.extent.filter(|_| own))
            .reduce(Span::hull)
    }

    /// Replaces every recorded time on its own clock by `moved`, which must keep their order.
    pub fn move_own_times(&mut self, moved: impl Fn(Ticks) -> Ticks) {
        let Drawing { lanes, slices, counters, .. } = &mut self.drawing;
        let slices = slices.iter_mut().filter(|slice| lanes[slice.lane].domain == Domain::Own);
        let counters = counters.iter_mut().filter(|counter| counter.domain == Domain::Own);
        let move_time = |time: &mut Ticks| *time = moved(*time);
        let move_span = |span: &mut Span| *span = Span::new(moved(span.start), moved(span.end));
        slices.for_each(|slice| move_span(&mut slice.span));
        counters.flat_map(|counter| &mut counter.samples).for_each(|(at, _)| move_time(at));
        for task in self.tasks.iter_mut() {
            task.span.iter_mut().for_each(move_span);
            let core_freed = task.core_freed.iter_mut().map(|(_, at)| at);
            task.launched.iter_mut().chain(core_freed).for_each(move_time);
        }
        self.host_events.iter_mut().for_each(|event| move_span(&mut event.span));
        for KernelExecution { span, received, scheduled, .. } in self.executions.iter_mut() {
            scheduled.iter_mut().chain([span]).for_each(move_span);
            received.iter_mut().for_each(move_time);
        }
        self.calls.iter_mut().flat_map(|call| &mut call.issued).for_each(move_time);
        self.steps.values_mut().chain(&mut self.unrecorded).for_each(move_span);
        let OwnClock { extent, steps, .. } = &mut self.clock;
        steps.iter_mut().map(|step| &mut step.within).chain(extent).for_each(move_span);
    }

    /// Removes what is on the host's clock, for when nothing ties that to the capture's own.
    pub fn leave_out_host_domain(&mut self) {
        let mut kept = Table::default();
        let on_own = |slice: &Slice| self.drawing.lanes[slice.lane].domain == Domain::Own;
        let moved: Vec<_> = self
            .drawing
            .slices
            .iter()
            .map(|slice| on_own(slice).then(|| kept.push(*slice)))
            .collect();
        self.drawing.slices = kept;
        self.drawing.counters.retain(|counter| counter.domain == Domain::Own);
        for task in self.tasks.iter_mut() {
            task.slice = task.slice.and_then(|slice| moved[slice.index()]);
        }
        let follow = |flow: &Flow| {
            Some(Flow { from: moved[flow.from.index()]?, to: moved[flow.to.index()]?, ..*flow })
        };
        let flows: Vec<_> = self.drawing.flows.iter().filter_map(follow).collect();
        self.drawing.flows_without_slice += (self.drawing.flows.len() - flows.len()) as u64;
        self.drawing.flows = flows;
        self.records.undraw("no_host_clock", (moved.len() - self.drawing.slices.len()) as u64);
    }
}
