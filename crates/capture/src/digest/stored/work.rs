//! The large tables: tasks, their executions and edges, and the host's events.

use swimlane_clock::Span;
use swimlane_model::{Capture, HostEvent, HostEventKind, KernelExecution, RunsOn, Task, TaskId};

use super::column::Column;
use super::symbols::Symbols;
use super::{
    Checked, Invalid, MISSING_FIELD, OUT_OF_RANGE, UNKNOWN_KIND, id, numbered, row, span, ticks,
};

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Tasks {
    #[prost(message, optional, tag = "1")]
    name: Option<Column>,
    #[prost(message, optional, tag = "2")]
    label: Option<Column>,
    #[prost(message, optional, tag = "3")]
    start: Option<Column>,
    #[prost(message, optional, tag = "4")]
    length: Option<Column>,
    #[prost(message, optional, tag = "5")]
    runs_on: Option<Column>,
    /// The number of its stream or thread.
    #[prost(message, optional, tag = "6")]
    queue: Option<Column>,
    #[prost(message, optional, tag = "7")]
    launched: Option<Column>,
    #[prost(message, optional, tag = "8")]
    core_freed_by: Option<Column>,
    #[prost(message, optional, tag = "9")]
    core_freed_at: Option<Column>,
    #[prost(message, optional, tag = "10")]
    lacks_executions: Option<Column>,
}

impl Tasks {
    pub(super) fn of(tasks: &[Task], symbols: &Symbols) -> Self {
        let place = |task: &Task| match task.runs_on {
            RunsOn::Cores => (0, None),
            RunsOn::Stream(stream) => (1, i64::try_from(stream).ok()),
            RunsOn::WorkerThread(thread) => (2, i64::try_from(thread).ok()),
            RunsOn::CallingThread => (3, None),
            RunsOn::UntilAwaited => (4, None),
        };
        Self {
            name: Column::of(tasks, |it| symbols.number(it.name)),
            label: Column::of_steps(tasks, |it| symbols.number(it.label)),
            start: Column::of_steps(tasks, |it| it.span.map(|span| span.start.0)),
            length: Column::of(tasks, |it| it.span.map(Span::length)),
            runs_on: Column::of::<_, i64>(tasks, |it| place(it).0),
            queue: Column::of(tasks, |it| place(it).1),
            launched: Column::of_steps(tasks, |it| it.launched.map(|at| at.0)),
            core_freed_by: Column::of_steps(tasks, |it| it.core_freed.map(|(task, _)| row(task))),
            core_freed_at: Column::of_steps(tasks, |it| it.core_freed.map(|(_, at)| at.0)),
            lacks_executions: Column::of(tasks, |it| i64::from(it.lacks_executions)),
        }
    }

    pub(super) fn restore(self, symbols: &Symbols, capture: &mut Capture) -> Checked<()> {
        let name = Column::leading(self.name);
        let required = |column| Column::required(column, name.len());
        let optional = |column| Column::optional(column, name.len());
        let (label, lacks) = (required(self.label)?, required(self.lacks_executions)?);
        let (start, length) = (optional(self.start)?, optional(self.length)?);
        let (runs_on, queue) = (required(self.runs_on)?, optional(self.queue)?);
        let launched = optional(self.launched)?;
        let (freed_by, freed_at) = (optional(self.core_freed_by)?, optional(self.core_freed_at)?);
        capture.tasks.reserve(name.len());
        for at in 0..name.len() {
            let queue =
                || usize::try_from(queue[at].ok_or(MISSING_FIELD)?).map_err(|_| OUT_OF_RANGE);
            capture.tasks.push(Task {
                label: symbols.get(label[at])?,
                name: symbols.get(name[at])?,
                span: start[at].zip(length[at]).map(lasting).transpose()?,
                runs_on: match runs_on[at] {
                    0 => RunsOn::Cores,
                    1 => RunsOn::Stream(queue()?),
                    2 => RunsOn::WorkerThread(queue()?),
                    3 => RunsOn::CallingThread,
                    4 => RunsOn::UntilAwaited,
                    _ => return Err(UNKNOWN_KIND),
                },
                launched: launched[at].map(ticks).transpose()?,
                core_freed: None,
                lacks_executions: lacks[at] != 0,
                slice: None,
                args: Default::default(),
            });
        }
        // The task that freed a core may have been submitted later.
        for (task, (by, at)) in capture.tasks.ids().zip(freed_by.into_iter().zip(freed_at)) {
            if let Some((by, at)) = by.zip(at) {
                capture.tasks[task].core_freed = Some((id(&capture.tasks, by)?, ticks(at)?));
            }
        }
        Ok(())
    }
}

fn lasting((start, length): (i64, i64)) -> Checked<Span> {
    span(start, start.saturating_add(length))
}

/// On a GPU an execution is its task, so its times are stored as what they differ from the task's.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Executions {
    #[prost(message, optional, tag = "1")]
    task: Option<Column>,
    #[prost(message, optional, tag = "2")]
    kernel: Option<Column>,
    #[prost(message, optional, tag = "3")]
    start_after_task: Option<Column>,
    #[prost(message, optional, tag = "4")]
    end_after_task: Option<Column>,
    #[prost(message, optional, tag = "5")]
    received_after_start: Option<Column>,
    #[prost(message, optional, tag = "6")]
    dispatched_after_start: Option<Column>,
    #[prost(message, optional, tag = "7")]
    finished_after_end: Option<Column>,
}

/// The start and the end of `task`, or zeros if it has none.
fn ends(capture: &Capture, task: TaskId) -> (i64, i64) {
    capture.tasks[task].span.map_or((0, 0), |span| (span.start.0, span.end.0))
}

impl Executions {
    pub(super) fn of(capture: &Capture) -> Self {
        let rows = &*capture.executions;
        Self {
            task: Column::of_steps(rows, |it| row(it.task)),
            kernel: Column::of(rows, |it| row(it.kernel)),
            start_after_task: Column::of(rows, |it| it.span.start.0 - ends(capture, it.task).0),
            end_after_task: Column::of(rows, |it| it.span.end.0 - ends(capture, it.task).1),
            received_after_start: Column::of(rows, |it| Some(it.received? - it.span.start)),
            dispatched_after_start: Column::of(rows, |it| {
                Some(it.scheduled?.start - it.span.start)
            }),
            finished_after_end: Column::of(rows, |it| Some(it.scheduled?.end - it.span.end)),
        }
    }

    pub(super) fn restore(self, capture: &mut Capture) -> Checked<()> {
        let task = Column::leading(self.task);
        let required = |column| Column::required(column, task.len());
        let optional = |column| Column::optional(column, task.len());
        let (kernel, received) = (required(self.kernel)?, optional(self.received_after_start)?);
        let (start, end) = (required(self.start_after_task)?, required(self.end_after_task)?);
        let dispatched = optional(self.dispatched_after_start)?;
        let finished = optional(self.finished_after_end)?;
        capture.executions.reserve(task.len());
        for at in 0..task.len() {
            let task = id(&capture.tasks, task[at])?;
            let (task_start, task_end) = ends(capture, task);
            let own = span(task_start.saturating_add(start[at]), task_end.saturating_add(end[at]))?;
            // The scheduler's two readings come from the file as they are, in either order.
            let scheduled = |(dispatched, finished)| {
                Ok(Span::new(
                    ticks(own.start.plus(dispatched).0)?,
                    ticks(own.end.plus(finished).0)?,
                ))
            };
            capture.executions.push(KernelExecution {
                task,
                kernel: id(&capture.kernels, kernel[at])?,
                span: own,
                received: received[at].map(|it| ticks(own.start.plus(it).0)).transpose()?,
                scheduled: dispatched[at].zip(finished[at]).map(scheduled).transpose()?,
            });
        }
        Ok(())
    }
}

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Edges {
    #[prost(message, optional, tag = "1")]
    before: Option<Column>,
    #[prost(message, optional, tag = "2")]
    after: Option<Column>,
}

impl Edges {
    pub(super) fn of(edges: &[(TaskId, TaskId)]) -> Self {
        Self {
            before: Column::of_steps(edges, |&(before, _)| row(before)),
            after: Column::of_steps(edges, |&(_, after)| row(after)),
        }
    }

    pub(super) fn restore(self, capture: &mut Capture) -> Checked<()> {
        let before = Column::leading(self.before);
        let after = Column::required(self.after, before.len())?;
        for (before, after) in before.into_iter().zip(after) {
            capture.edges.push((id(&capture.tasks, before)?, id(&capture.tasks, after)?));
        }
        Ok(())
    }
}

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct HostEvents {
    #[prost(message, optional, tag = "1")]
    name: Option<Column>,
    #[prost(message, optional, tag = "2")]
    start: Option<Column>,
    #[prost(message, optional, tag = "3")]
    length: Option<Column>,
    #[prost(message, optional, tag = "4")]
    kind: Option<Column>,
}

numbered!(kind_number, event_kind, HostEventKind {
    Operator = 0, Annotation = 1, Frame = 2, Runtime = 3, Synchronize = 4
});

impl HostEvents {
    pub(super) fn of(events: &[HostEvent], symbols: &Symbols) -> Self {
        Self {
            name: Column::of(events, |it| symbols.number(it.name)),
            start: Column::of_steps(events, |it| it.span.start.0),
            length: Column::of(events, |it| it.span.length()),
            kind: Column::of(events, |it| i64::from(kind_number(it.kind))),
        }
    }

    pub(super) fn restore(self, symbols: &Symbols, capture: &mut Capture) -> Checked<()> {
        let name = Column::leading(self.name);
        let required = |column| Column::required(column, name.len());
        let (start, length) = (required(self.start)?, required(self.length)?);
        let kind = required(self.kind)?;
        if !start.is_sorted() {
            return Err(Invalid("the host's events are out of order"));
        }
        capture.host_events.reserve(name.len());
        for at in 0..name.len() {
            capture.host_events.push(HostEvent {
                name: symbols.get(name[at])?,
                span: lasting((start[at], length[at]))?,
                kind: event_kind(kind[at])?,
            });
        }
        Ok(())
    }
}
