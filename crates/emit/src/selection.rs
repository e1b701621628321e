//! What the options keep of one capture.
//!
//! With `--detail tasks`, all the blocks of a task are *folded* into one bar. The first block is
//! the *head* of the fold and stands for the rest: blocks at 0-10, 2-15 and 4-12 give one bar at
//! 0-15.

use std::collections::BTreeMap;
use std::iter::zip;
use std::ops::Range;

use rayon::prelude::*;
use swimlane_clock::Span;
use swimlane_model::{Counter, KernelExecution, Slice, SliceId, Sym, TaskId, View};
use swimlane_timeline::AlignedCapture;

use crate::options::ns;
use crate::{Detail, Omitted, TraceOptions};

/// A core takes up to this long to set a kernel up. One that it holds for longer was dispatched
/// early, and is waiting for its inputs.
const LONGEST_SETUP_NS: i64 = 10_000;

/// Why something has no bar of its own.
#[derive(Clone, Copy)]
enum OmitReason {
    View,
    Window,
    Folded,
}

/// A count for each [`OmitReason`].
#[derive(Clone, Copy, Default)]
struct CountsByReason([usize; 3]);

impl CountsByReason {
    fn add(&mut self, reason: OmitReason, count: usize) {
        self.0[reason as usize] += count;
    }

    fn by_name(self) -> BTreeMap<&'static str, u64> {
        let names = ["view_not_selected", "outside_window", "folded_into_task"];
        zip(names, self.0).filter(|&(_, count)| count > 0).map(|(it, n)| (it, n as u64)).collect()
    }
}

/// All the blocks of one task in one view, as one bar.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FoldedTask {
    /// The block that stands for them all.
    head: SliceId,
    pub(crate) blocks: u64,
    span: Span,
}

/// The part of a capture that is drawn, and the counts of the rest.
pub(crate) struct Selection<'a> {
    pub(crate) aligned: &'a AlignedCapture,
    pub(crate) options: &'a TraceOptions,
    /// How many bars its slices make.
    pub(crate) bars: usize,
    pub(crate) omitted: Omitted,
    /// For each task, in Scheduler View and in Worker View. Empty unless tasks are drawn whole.
    folds: Vec<[Option<FoldedTask>; 2]>,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(aligned: &'a AlignedCapture, options: &'a TraceOptions) -> Self {
        let bars = aligned.capture.drawing.slices.len();
        let (omitted, folds) = Default::default();
        let mut selection = Self { aligned, options, bars, omitted, folds };
        if !options.shows_everything() {
            selection.find_folds();
            selection.omitted = selection.count_omitted();
            let left_out: u64 = selection.omitted.slices.values().sum();
            selection.bars -= usize::try_from(left_out).unwrap_or(bars);
        }
        let slices = &aligned.capture.drawing.slices;
        let has_wait = |&id: &SliceId| {
            selection.waits_on_core(&slices[id]).is_some() && selection.head(id).is_some()
        };
        selection.bars += slices.par_ids().filter(has_wait).count();
        selection
    }

    /// The slice whose bar shows slice `id`: itself, or the head of its fold.
    pub(crate) fn head(&self, id: SliceId) -> Option<SliceId> {
        self.head_or_reason(id).ok()
    }

    /// Where the bar that shows `slice` is.
    pub(crate) fn span(&self, slice: &Slice) -> Span<i64> {
        let span = self.fold(slice).map_or_else(|| self.own_span(slice), |fold| fold.span);
        ns(self.aligned.slice_span(&Slice { span, ..*slice }))
    }

    /// The execution that `slice` shows, if its wait on the core gets a bar of its own.
    pub(crate) fn waits_on_core(&self, slice: &Slice) -> Option<&'a KernelExecution> {
        self.early_dispatched(slice).filter(|_| self.fold(slice).is_none())
    }

    /// The execution that `slice` shows on its core, if it was dispatched early.
    fn early_dispatched(&self, slice: &Slice) -> Option<&'a KernelExecution> {
        let capture = &self.aligned.capture;
        let execution = capture.execution_of(slice)?;
        let held = execution.span.start - execution.received?;
        let early =
            self.view(slice) == View::Worker && capture.clock.rate.ns(held) > LONGEST_SETUP_NS;
        early.then_some(execution)
    }

    /// A kernel's bar includes its setup, but not a long wait on its core.
    fn own_span(&self, slice: &Slice) -> Span {
        self.early_dispatched(slice).map_or(slice.span, |execution| execution.span)
    }

    /// Whether the blocks of a task share a bar in `view`.
    pub(crate) fn folds_blocks(&self, view: View) -> bool {
        self.options.detail == Detail::Tasks && matches!(view, View::Worker | View::SchedulerView)
    }

    /// The fold that `slice` is part of, if it is a block and tasks are drawn whole.
    pub(crate) fn fold(&self, slice: &Slice) -> Option<&FoldedTask> {
        let (task, view) = self.fold_key(slice)?;
        self.folds[task.index()][view].as_ref()
    }

    /// The samples of `counter` that hold at some time in the window.
    pub(crate) fn samples(&self, counter: &Counter) -> Range<usize> {
        if !self.options.shows(counter.view) {
            return 0..0;
        }
        let mapping = self.aligned.mapping(counter.domain);
        let up_to =
            |limit| counter.samples.partition_point(|&(at, _)| mapping.time(at).ns() <= limit);
        let start = self.options.from_ns.map_or(0, |from| up_to(from).saturating_sub(1));
        start..self.options.to_ns.map_or(counter.samples.len(), up_to).max(start)
    }

    /// The name of the bar that shows `slice`. The blocks of one task can run different kernels.
    pub(crate) fn name(&self, slice: &Slice) -> Sym {
        match self.fold_key(slice) {
            Some((task, _)) => self.aligned.capture.tasks[task].name,
            None => slice.name,
        }
    }

    pub(crate) fn view(&self, slice: &Slice) -> View {
        self.aligned.capture.drawing.lanes[slice.lane].view
    }

    /// Where in [`Self::folds`] the fold of `slice` is.
    fn fold_key(&self, slice: &Slice) -> Option<(TaskId, usize)> {
        let view = Some(self.view(slice)).filter(|&view| self.folds_blocks(view))?;
        Some((self.aligned.capture.execution_of(slice)?.task, usize::from(view == View::Worker)))
    }

    fn find_folds(&mut self) {
        let capture = &self.aligned.capture;
        if self.options.detail == Detail::Blocks {
            return;
        }
        self.folds = vec![[None; 2]; capture.tasks.len()];
        for (head, slice) in capture.drawing.slices.entries() {
            let Some((task, view)) = self.fold_key(slice) else { continue };
            let span = self.own_span(slice);
            let fold =
                self.folds[task.index()][view].get_or_insert(FoldedTask { head, blocks: 0, span });
            fold.blocks += 1;
            fold.span = fold.span.hull(span);
        }
    }

    /// The time covered by the bar that shows `slice`, and by the wait drawn before that.
    fn reach(&self, slice: &Slice) -> Span<i64> {
        let span = self.fold(slice).map_or(slice.span, |fold| fold.span);
        ns(self.aligned.slice_span(&Slice { span, ..*slice }))
    }

    /// The slice whose bar shows slice `id`, or why there is none.
    fn head_or_reason(&self, id: SliceId) -> Result<SliceId, OmitReason> {
        let (slice, options) = (&self.aligned.capture.drawing.slices[id], self.options);
        if !options.shows(self.view(slice)) {
            Err(OmitReason::View)
        } else if options.from_ns.or(options.to_ns).is_some()
            && !options.overlaps(self.reach(slice))
        {
            Err(OmitReason::Window)
        } else {
            Ok(self.fold(slice).map_or(id, |fold| fold.head))
        }
    }

    fn count_omitted(&self) -> Omitted {
        let capture = &self.aligned.capture;
        let [mut slices, mut kernel_rows, mut samples] = [CountsByReason::default(); 3];
        let mut is_shown = Vec::with_capacity(capture.drawing.slices.len());
        for (id, slice) in capture.drawing.slices.entries() {
            let head = self.head_or_reason(id);
            is_shown.push(head.is_ok());
            let reason = match head {
                Ok(head) if head == id => continue,
                Ok(_) => OmitReason::Folded,
                Err(reason) => reason,
            };
            slices.add(reason, 1);
            if self.view(slice) == View::Worker && capture.execution_of(slice).is_some() {
                kernel_rows.add(reason, 1);
            }
        }
        for counter in &capture.drawing.counters {
            let has_view = self.options.shows(counter.view);
            let reason = if has_view { OmitReason::Window } else { OmitReason::View };
            samples.add(reason, counter.samples.len() - self.samples(counter).len());
        }
        let ends = capture.drawing.flows.iter().map(|flow| [flow.from, flow.to]);
        let flows =
            ends.filter(|ends| ends.iter().any(|end| !is_shown[end.index()])).count() as u64;
        let [slices, kernel_rows, samples] =
            [slices, kernel_rows, samples].map(CountsByReason::by_name);
        Omitted { kernel_rows, slices, samples, flows }
    }
}
