//! A records file of any generation, in one form.

mod halves;
mod lifecycle;
mod metadata;
mod microseconds;
mod read;
mod wire;

use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use swimlane_clock::{Rate, Span, Ticks};
use swimlane_model::PARALLEL_ROWS;
use swimlane_model::{Note, RecordCounts, Strings, Sym};

pub(crate) use metadata::Metadata;

/// The content of one records file. Records whose times cannot be true are already left out.
#[derive(Debug)]
pub(crate) struct Records {
    /// The capture level, 1 to 4.
    pub(crate) level: Option<u8>,
    /// The frequency of the device's counter.
    pub(crate) rate: Rate,
    /// Whether times count from the file's own start, so that nothing can place them.
    pub(crate) relative: bool,
    pub(crate) metadata: Metadata,
    /// The kernels, as the cores recorded them.
    pub(crate) rows: Vec<CoreRow>,

    pub(super) path: PathBuf,
    pub(super) strings: Strings,
    /// The kind of each core, by its number.
    pub(super) engines: Vec<Engine>,
    /// The scheduler that served each core, by the core's number.
    pub(super) core_to_thread: Vec<Option<u32>>,
    /// The runtime, if anything but the metadata gives it away.
    pub(super) implied_runtime: Option<String>,
    pub(super) scheduler_rows: Vec<SchedulerRow>,
    pub(super) schedulers: Vec<Scheduler>,
    pub(super) submits: Vec<Submit>,
    /// Their times are the host's.
    pub(super) host_submits: Vec<Submit>,
    /// Their times are the host's.
    pub(super) uploads: Vec<Upload>,
    pub(super) lifecycle: Vec<Stage>,
    /// The oldest files hold their own graph: func ids by `reg_task_id`, and edges.
    pub(super) func_ids: FxHashMap<u64, u32>,
    pub(super) edges: Vec<(u64, u64)>,
    pub(super) kernel_rows: RecordCounts,
    /// The account of everything but the kernel rows.
    pub(super) others: RecordCounts,
    pub(super) notes: Vec<Note>,
}

/// One execution of a kernel, as its core recorded it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CoreRow {
    pub(crate) core: u32,
    pub(crate) task: u64,
    /// Counts the dispatches to this core in one run.
    pub(crate) reg_task_id: u64,
    /// The kernel's own start and end.
    pub(crate) span: Span,
    pub(crate) received: Option<Ticks>,
    pub(crate) epoch: Option<u64>,
}

impl CoreRow {
    /// From when the core received the task to the kernel's end.
    pub(crate) fn on_core(&self) -> Span {
        Span::new(self.received.unwrap_or(self.span.start), self.span.end)
    }
}

/// One execution of a kernel, from the scheduler's dispatch to its seeing the finish.
#[derive(Clone, Copy, Debug)]
pub(super) struct SchedulerRow {
    pub(super) core: u32,
    pub(super) reg_task_id: u64,
    pub(super) span: Span,
    pub(super) epoch: Option<u64>,
}

/// The kind of a core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Engine {
    /// AIC.
    Matrix,
    /// AIV.
    Vector,
}

/// One scheduler thread, or one core that schedules.
#[derive(Debug)]
pub(super) struct Scheduler {
    pub(super) id: u32,
    /// The worker's number, for a scheduler that runs on a core and not on the AICPU.
    pub(super) on_core: Option<u32>,
    pub(super) phases: Vec<Phase>,
}

/// The depths of the ready queues: matrix, vector and mixed tasks.
pub(super) type Depths = [u32; 3];

/// One thing that a scheduler did.
#[derive(Clone, Copy, Debug)]
pub(super) struct Phase {
    pub(super) kind: Sym,
    pub(super) span: Span,
    pub(super) epoch: Option<u64>,
    pub(super) loop_iter: u64,
    pub(super) tasks_processed: u64,
    pub(super) task: Option<u64>,
    pub(super) pop_hit: Option<u32>,
    pub(super) pop_miss: Option<u32>,
    pub(super) shared_at_start: Option<Depths>,
    pub(super) shared_at_end: Option<Depths>,
}

/// The orchestrator's submission of a task or, in the oldest files, one step of that.
#[derive(Clone, Copy, Debug)]
pub(super) struct Submit {
    pub(super) thread: u32,
    /// The step's name; empty for a whole submission.
    pub(super) step: Sym,
    pub(super) span: Span,
    pub(super) epoch: Option<u64>,
    pub(super) index: u64,
    pub(super) task: Option<u64>,
}

/// A copy from the host to the device.
#[derive(Clone, Copy, Debug)]
pub(super) struct Upload {
    pub(super) name: Sym,
    pub(super) span: Span,
    pub(super) bytes: u64,
}

/// One stage in the start-up or shutdown of an AICPU thread.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stage {
    pub(super) name: &'static str,
    pub(super) thread: u32,
    pub(super) worker: Option<u32>,
    pub(super) span: Span,
    pub(super) epoch: Option<u64>,
}

impl Records {
    /// The phases of every scheduler.
    pub(super) fn phases(&self) -> impl Iterator<Item = &Phase> {
        self.schedulers.iter().flat_map(|scheduler| &scheduler.phases)
    }

    /// The range of every device reading.
    pub(crate) fn extent(&self) -> Option<Span> {
        let rows = self.rows.par_iter().map(CoreRow::on_core);
        let rows = rows.chain(self.scheduler_rows.par_iter().map(|row| row.span));
        (self.phases().map(|phase| phase.span))
            .chain(rows.with_min_len(PARALLEL_ROWS).reduce_with(Span::hull))
            .chain(self.orch_range())
            .chain(self.lifecycle.iter().map(|stage| stage.span))
            .reduce(Span::hull)
    }

    /// The range of the phases of the AICPU's schedulers.
    pub(crate) fn sched_range(&self) -> Option<Span> {
        let on_aicpu = self.schedulers.iter().filter(|scheduler| scheduler.on_core.is_none());
        on_aicpu.flat_map(|scheduler| &scheduler.phases).map(|phase| phase.span).reduce(Span::hull)
    }

    /// The range of the submits of the AICPU's orchestrator.
    pub(crate) fn orch_range(&self) -> Option<Span> {
        self.submits.iter().map(|submit| submit.span).reduce(Span::hull)
    }

    /// The range of the host's submits and uploads, in host nanoseconds.
    pub(crate) fn host_extent(&self) -> Option<Span> {
        let submits = self.host_submits.iter().map(|submit| submit.span);
        submits.chain(self.uploads.iter().map(|upload| upload.span)).reduce(Span::hull)
    }

    /// Removes and counts the device records for whose span and epoch `is_stale` holds. Gives the
    /// number of kernel rows among them.
    pub(crate) fn leave_out_stale(&mut self, is_stale: impl Fn(Span, Option<u64>) -> bool) -> u64 {
        let rows = remove(&mut self.rows, |row| is_stale(row.span, row.epoch));
        self.kernel_rows.leave_out("stale", rows);
        let mut others = remove(&mut self.scheduler_rows, |row| is_stale(row.span, row.epoch))
            + remove(&mut self.submits, |submit| is_stale(submit.span, submit.epoch))
            + remove(&mut self.lifecycle, |stage| is_stale(stage.span, stage.epoch));
        for scheduler in &mut self.schedulers {
            others += remove(&mut scheduler.phases, |phase| is_stale(phase.span, phase.epoch));
        }
        self.others.leave_out("stale", others);
        rows
    }

    /// The runtime that wrote the file, where that can be told.
    pub(super) fn runtime(&self) -> Option<&str> {
        self.metadata.runtime.as_deref().or(self.implied_runtime.as_deref())
    }

    /// The kind of `core`. One that the metadata does not list is a vector core.
    pub(super) fn engine(&self, core: u32) -> Engine {
        self.engines.get(core as usize).copied().unwrap_or(Engine::Vector)
    }
}

/// Removes the items that are `unwanted`, and gives their number.
fn remove<T>(items: &mut Vec<T>, unwanted: impl Fn(&T) -> bool) -> u64 {
    items.extract_if(.., |item| unwanted(item)).count() as u64
}
