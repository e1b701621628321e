//! What ran: kernels, logical tasks and their executions. All on the capture's own clock.

use swimlane_clock::{Span, Ticks};

use super::{ArgsId, Id, SliceId, Sym};

/// The index of a [`Kernel`].
pub type KernelId = Id<Kernel>;
/// The index of a [`Task`].
pub type TaskId = Id<Task>;
/// The index of a [`KernelExecution`].
pub type ExecutionId = Id<KernelExecution>;

/// A piece of device code.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// Its name, or a stand-in such as `func_3_d`.
    pub name: Sym,
    /// Its number in the program, where there is one.
    pub func_id: Option<u32>,
}

/// The file for lack of which a capture's kernels have only stand-in names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MissingNames {
    /// The task graph, which gives each task its kernels' ids.
    Graph,
    /// The map from those ids to names.
    NameMap,
}

/// One node of the task graph, however many cores it ran on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Task {
    /// The producer's name for this one task, such as `r1t1`, or the empty string.
    pub label: Sym,
    /// The name of its kernel, or of its first one.
    pub name: Sym,
    /// From the least start of its runs to their greatest end. A task that left no record has none.
    pub span: Option<Span>,
    /// Where it ran.
    pub runs_on: RunsOn,
    /// When the host began the call that launched it, where that is recorded.
    pub launched: Option<Ticks>,
    /// The task that ran before it on the core on which it began, and when that left the core.
    pub core_freed: Option<(TaskId, Ticks)>,
    /// Whether the graph promises more runs than were recorded.
    pub lacks_executions: bool,
    /// The slice on which arrows begin and end: that of its earliest run.
    pub slice: Option<SliceId>,
    /// Arguments to show on the [`View::Worker`](super::View::Worker) slices of its runs.
    pub args: ArgsId,
}

/// Where a [`Task`] ran, which says what it can have waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RunsOn {
    /// On whichever cores were free, once the task graph allowed it.
    #[default]
    Cores,
    /// On this stream of a device, after the task before it there.
    Stream(usize),
    /// On this thread of a communication library, after the task before it there.
    WorkerThread(usize),
    /// On the host's thread that runs the program. It is one of the host's events too.
    CallingThread,
    /// In the background. Its record begins when the program asks for it, and ends only when the
    /// program has waited for it.
    UntilAwaited,
}

impl RunsOn {
    /// Whether its start and its end are moments of the thread that runs the program.
    pub fn is_calling_thread(self) -> bool {
        matches!(self, Self::CallingThread | Self::UntilAwaited)
    }
}

/// One execution of a kernel on one core or stream.
#[derive(Clone, Copy, Debug)]
pub struct KernelExecution {
    /// The task that it is part of.
    pub task: TaskId,
    /// The kernel that ran.
    pub kernel: KernelId,
    /// The kernel's own start and end.
    pub span: Span,
    /// When the core received it, where that was recorded.
    pub received: Option<Ticks>,
    /// From the scheduler's dispatch to its seeing the finish, where that was recorded.
    pub scheduled: Option<Span>,
}

impl KernelExecution {
    /// An execution of which only the start and the end are recorded.
    pub fn new(task: TaskId, kernel: KernelId, span: Span) -> Self {
        Self { task, kernel, span, received: None, scheduled: None }
    }

    /// From when the core received it to the kernel's end.
    pub fn on_core(&self) -> Span {
        Span::new(self.received.unwrap_or(self.span.start), self.span.end)
    }

    /// The range of all its readings.
    pub fn extent(&self) -> Span {
        self.scheduled.map_or(self.on_core(), |scheduled| scheduled.hull(self.on_core()))
    }
}
