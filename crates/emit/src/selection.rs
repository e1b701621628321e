//! What the options keep of one capture.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use swimlane_capture::{Counter, Slice, SliceId, Subject, Sym, TaskId, View};
use swimlane_clock::Span;
use swimlane_timeline::Placed;

use crate::options::ns;
use crate::{Detail, Omitted, Options};

const VIEW: &str = "view_not_selected";
const WINDOW: &str = "outside_window";
const FOLDED: &str = "folded_into_task";

/// All the blocks of one task in one view, as one bar.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fold {
    /// The block that stands for them all.
    pub(crate) head: SliceId,
    pub(crate) blocks: u64,
    pub(crate) span: Span<i64>,
}

/// The bar that shows a slice.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shown {
    /// The slice itself, or the head of its fold.
    pub(crate) slice: SliceId,
    pub(crate) span: Span<i64>,
}

/// The part of a capture that is drawn, and the account of the rest.
pub(crate) struct Selection<'a> {
    pub(crate) placed: &'a Placed,
    pub(crate) options: &'a Options,
    /// How many bars its slices make.
    pub(crate) bars: usize,
    pub(crate) omitted: Omitted,
    keeps_all: bool,
    folds: FxHashMap<(View, TaskId), Fold>,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(placed: &'a Placed, options: &'a Options) -> Self {
        let bars = placed.capture.slices.len();
        let (omitted, folds) = Default::default();
        let keeps_all = *options == Options::default();
        let mut selection = Self { placed, options, bars, omitted, keeps_all, folds };
        if !keeps_all {
            selection.find_folds();
            selection.omitted = selection.account();
            let left_out: u64 = selection.omitted.slices.values().sum();
            selection.bars -= usize::try_from(left_out).unwrap_or(bars);
        }
        selection
    }

    /// The bar that shows slice `id`, unless it is left out.
    pub(crate) fn shown(&self, id: SliceId) -> Option<Shown> {
        self.judge(id).ok()
    }

    /// The slice whose bar shows slice `id`: itself, or the head of its fold.
    pub(crate) fn head(&self, id: SliceId) -> Option<SliceId> {
        if self.keeps_all { Some(id) } else { self.shown(id).map(|shown| shown.slice) }
    }

    /// Where the bar that shows `slice` is.
    pub(crate) fn span(&self, slice: &Slice) -> Span<i64> {
        self.fold(slice).map_or_else(|| ns(self.placed.slice_span(slice)), |fold| fold.span)
    }

    /// Whether the blocks of a task share a bar in `view`.
    pub(crate) fn folds_blocks(&self, view: View) -> bool {
        self.options.detail == Detail::Tasks && matches!(view, View::Worker | View::SchedulerView)
    }

    /// The fold that `slice` is part of, if it is a block and tasks are drawn whole.
    pub(crate) fn fold(&self, slice: &Slice) -> Option<&Fold> {
        self.folds.get(&self.fold_key(slice)?)
    }

    /// The samples of `counter` that hold at some time in the window.
    pub(crate) fn samples(&self, counter: &Counter) -> Range<usize> {
        if !self.options.shows(counter.view) {
            return 0..0;
        }
        let mapping = self.placed.mapping(counter.domain);
        let up_to =
            |limit| counter.samples.partition_point(|&(at, _)| mapping.time(at).ns() <= limit);
        let start = self.options.from_ns.map_or(0, |from| up_to(from).saturating_sub(1));
        start..self.options.to_ns.map_or(counter.samples.len(), up_to).max(start)
    }

    /// The name of the bar that shows `slice`. The blocks of one task can run different kernels.
    pub(crate) fn name(&self, slice: &Slice) -> Sym {
        match self.fold_key(slice) {
            Some((_, task)) => self.placed.capture.tasks[task].name,
            None => slice.name,
        }
    }

    pub(crate) fn view(&self, slice: &Slice) -> View {
        self.placed.capture.lanes[slice.lane].view
    }

    fn fold_key(&self, slice: &Slice) -> Option<(View, TaskId)> {
        let (Subject::Run(run), view) = (slice.subject, self.view(slice)) else { return None };
        self.folds_blocks(view).then(|| (view, self.placed.capture.runs[run].task))
    }

    fn find_folds(&mut self) {
        for (id, slice) in self.placed.capture.slices.entries() {
            let Some(key) = self.fold_key(slice) else { continue };
            let span = ns(self.placed.slice_span(slice));
            let fold = self.folds.entry(key).or_insert(Fold { head: id, blocks: 0, span });
            fold.blocks += 1;
            fold.span = fold.span.hull(span);
        }
    }

    /// The bar that shows slice `id`, or why there is none.
    fn judge(&self, id: SliceId) -> Result<Shown, &'static str> {
        let slice = &self.placed.capture.slices[id];
        if !self.options.shows(self.view(slice)) {
            return Err(VIEW);
        }
        let shown =
            Shown { slice: self.fold(slice).map_or(id, |fold| fold.head), span: self.span(slice) };
        if self.options.overlaps(shown.span) { Ok(shown) } else { Err(WINDOW) }
    }

    fn account(&self) -> Omitted {
        let capture = &self.placed.capture;
        let mut omitted = Omitted::default();
        let mut is_shown = Vec::with_capacity(capture.slices.len());
        for (id, slice) in capture.slices.entries() {
            let verdict = self.judge(id);
            is_shown.push(verdict.is_ok());
            let reason = match verdict {
                Ok(shown) if shown.slice == id => continue,
                Ok(_) => FOLDED,
                Err(reason) => reason,
            };
            add(&mut omitted.slices, reason, 1);
            if self.view(slice) == View::Worker && matches!(slice.subject, Subject::Run(_)) {
                add(&mut omitted.kernel_rows, reason, 1);
            }
        }
        for counter in &capture.counters {
            let reason = if self.options.shows(counter.view) { WINDOW } else { VIEW };
            add(&mut omitted.samples, reason, counter.samples.len() - self.samples(counter).len());
        }
        let ends = capture.flows.iter().map(|flow| [flow.from, flow.to]);
        omitted.flows =
            ends.filter(|ends| ends.iter().any(|end| !is_shown[end.index()])).count() as u64;
        omitted
    }
}

fn add(tally: &mut BTreeMap<&'static str, u64>, reason: &'static str, count: usize) {
    if count > 0 {
        *tally.entry(reason).or_default() += count as u64;
    }
}
