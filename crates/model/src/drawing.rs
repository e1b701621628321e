//! What gets drawn: lanes, slices, counters and arrows.

use strum::{IntoStaticStr, VariantArray};
use swimlane_clock::{Span, Ticks};

use super::{ArgsId, ExecutionId, Id, Sym, Table, TaskId};

/// The index of a [`Lane`].
pub type LaneId = Id<Lane>;
/// The index of a [`Slice`].
pub type SliceId = Id<Slice>;

/// What a trace shows of one capture.
#[derive(Debug, Default)]
pub struct Drawing {
    /// The lanes.
    pub lanes: Table<Lane>,
    /// The slices of all lanes, in any order. Those of one lane may cross.
    pub slices: Table<Slice>,
    /// The counter tracks.
    pub counters: Vec<Counter>,
    /// The arrows inside this capture.
    pub flows: Vec<Flow>,
    /// How many more arrows there would be, if both their ends had a slice.
    pub flows_without_slice: u64,
    /// Whether these are the lanes and slices that simpler's converter draws. Scripts rely on that
    /// converter's labels and thread ids, so Chrome JSON then keeps them.
    pub has_converter_layout: bool,
}

/// The clock that a reading was taken on. One file can mix the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    /// Nanoseconds of the host's `CLOCK_MONOTONIC`, which the ranks of one host share.
    Host,
    /// Ticks of the capture's own clock.
    Own,
}

/// The role of a lane. Views are shown in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "title_case")]
pub enum View {
    /// Host threads, and the device phases that the host logged.
    Host,
    /// Task submission and uploads.
    Orchestrator,
    /// Whole graphs, from preparation to their last node.
    GraphExecution,
    /// Start-up and shutdown of the device's control threads.
    Lifecycle,
    /// What the scheduler threads were doing.
    Scheduler,
    /// Kernels as the scheduler saw them, from dispatch to finish.
    SchedulerView,
    /// Kernels on the cores or streams that ran them.
    #[strum(serialize = "Worker View")]
    Worker,
}

impl View {
    /// Every view, in order.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name of its group in the trace.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One row of the trace: a core, a stream or a thread.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    /// The view that it belongs to.
    pub view: View,
    /// A group inside the view, such as `GPU 0`. Groups are shown in the order of their first lane.
    pub group: Option<Sym>,
    /// Its name, such as `AIC_0`.
    pub name: Sym,
    /// Its place among the lanes of its view: a core or thread number where there is one.
    pub order: u32,
    /// The clock of its slices.
    pub domain: Domain,
}

/// One bar, or an instant if it has no length.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// When it began and ended; never the other way round.
    pub span: Span,
    /// Its lane.
    pub lane: LaneId,
    /// Its name, with no ids in it, so that Perfetto can colour and sum by name.
    pub name: Sym,
    /// Its category, or the empty string.
    pub category: Sym,
    /// Its arguments, apart from those that follow from its subject.
    pub args: ArgsId,
    /// What it shows.
    pub subject: Subject,
}

/// The row of the task tables that a slice shows. Writers add that row's facts as arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// Nothing in those tables.
    None,
    /// Something done for a task, such as its submission.
    Task(TaskId),
    /// One execution of a kernel.
    Execution(ExecutionId),
}

/// A value over time.
#[derive(Clone, Debug)]
pub struct Counter {
    /// The view that it belongs to.
    pub view: View,
    /// A group inside the view, as for a [`Lane`].
    pub group: Option<Sym>,
    /// Its name.
    pub name: Sym,
    /// The series, for one of several that share a name and a scale.
    pub series: Option<Sym>,
    /// The clock of its samples.
    pub domain: Domain,
    /// The samples in time order. Each value holds until the next.
    pub samples: Vec<(Ticks, f64)>,
}

/// An arrow between two slices of one capture. The target may begin before the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flow {
    /// The cause.
    pub from: SliceId,
    /// The effect.
    pub to: SliceId,
    /// What it stands for.
    pub kind: FlowKind,
}

/// What an arrow inside a capture stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FlowKind {
    /// An edge of the task graph.
    Dependency,
    /// An edge of the task graph whose producer ended after its consumer began.
    OverlappedDependency,
    /// From a task's submission to its dispatch.
    Submit,
    /// From the scheduler to the kernel that it dispatched.
    Dispatch,
    /// From a kernel to the scheduler phase that saw it finish.
    Complete,
    /// From the phase that retired a task's last producer to that task's dispatch.
    Ready,
    /// From a host call to the work that it launched, or any other arrow that a profiler recorded.
    Launch,
}
