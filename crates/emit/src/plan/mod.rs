//! What must be settled for the whole trace before its sections can be drawn independently.

mod cross_arrows;
mod shared_tracks;

use rayon::prelude::*;
use swimlane_clock::Span;
use swimlane_timeline::Timeline;

use self::cross_arrows::CrossArrows;
pub(crate) use self::cross_arrows::{ArrowEnd, EndKind};
use self::shared_tracks::SharedTracks;
use crate::options::ns;
use crate::section::IdSpace;
use crate::selection::Selection;
use crate::{Omitted, TraceOptions};

/// The part of the trace that one [`Section`](crate::section::Section) holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SectionId {
    pub(crate) dispatch: usize,
    /// None for the dispatch's own tracks, which come first.
    pub(crate) capture: Option<usize>,
}

/// One timeline, as the options leave it.
pub(crate) struct DispatchPlan<'a> {
    pub(crate) timeline: &'a Timeline,
    pub(crate) selections: Vec<Selection<'a>>,
    pub(crate) cross_arrows: CrossArrows,
    pub(crate) shared_tracks: SharedTracks,
    /// The number of its first section.
    first_section: usize,
}

/// The whole trace.
pub(crate) struct TracePlan<'a> {
    pub(crate) options: &'a TraceOptions,
    pub(crate) dispatches: Vec<DispatchPlan<'a>>,
    /// What is added to every time, since Perfetto drops events before zero.
    pub(crate) shift_ns: i64,
    sections: usize,
}

impl<'a> TracePlan<'a> {
    pub(crate) fn new(timelines: &'a [Timeline], options: &'a TraceOptions) -> Self {
        let sections = timelines.iter().map(|timeline| 1 + timeline.captures.len()).sum();
        let mut dispatches = Vec::new();
        let mut first_section = 0;
        for timeline in timelines {
            let captures = timeline.captures.par_iter();
            let selections: Vec<_> =
                captures.map(|aligned| Selection::new(aligned, options)).collect();
            let ids = IdSpace::new(first_section, sections);
            let cross_arrows = CrossArrows::new(timeline, &selections, ids);
            let shared_tracks = SharedTracks::new(timeline, ids, timelines.len() == 1);
            dispatches.push(DispatchPlan {
                timeline,
                selections,
                cross_arrows,
                shared_tracks,
                first_section,
            });
            first_section += 1 + timeline.captures.len();
        }
        let earliest = timelines.iter().filter_map(Timeline::extent).map(|span| span.start.ns());
        let shift_ns = earliest.fold(0, i64::min).saturating_neg();
        Self { options, dispatches, shift_ns, sections }
    }

    /// The device's work with a margin, in the trace's time. Host spans can dwarf that work.
    /// Perfetto ignores a view that leaves the trace, which `Trace info` spans.
    pub(crate) fn first_view(&self) -> Option<Span<i64>> {
        let timelines = || self.dispatches.iter().map(|dispatch| dispatch.timeline);
        let work = timelines().filter_map(Timeline::kernels_span).reduce(Span::hull)?;
        let work = self.options.clip(ns(work));
        let extents = timelines().filter_map(Timeline::extent).map(ns);
        let trace = extents.filter(|&extent| self.options.overlaps(extent)).reduce(Span::hull)?;
        let (trace, margin) = (self.options.clip(trace), work.end.saturating_sub(work.start) / 50);
        let start =
            work.start.saturating_sub(margin).max(trace.start).checked_add(self.shift_ns)?;
        let end = work.end.saturating_add(margin).min(trace.end).checked_add(self.shift_ns)?;
        (start < end).then(|| Span::new(start, end))
    }

    /// The sections, in the order in which they are written.
    pub(crate) fn sections(&self) -> impl Iterator<Item = SectionId> {
        self.dispatches.iter().enumerate().flat_map(|(dispatch, plan)| {
            let captures = (0..plan.selections.len()).map(Some);
            [None].into_iter().chain(captures).map(move |capture| SectionId { dispatch, capture })
        })
    }

    /// The track and flow ids that belong to section `id`.
    pub(crate) fn ids(&self, id: SectionId) -> IdSpace {
        let offset = id.capture.map_or(0, |capture| 1 + capture);
        IdSpace::new(self.dispatches[id.dispatch].first_section + offset, self.sections)
    }

    /// Roughly how much memory section `id` takes to draw, in bars.
    pub(crate) fn bar_count(&self, id: SectionId) -> usize {
        let dispatch = &self.dispatches[id.dispatch];
        let analysis = &dispatch.timeline.analysis;
        match id.capture {
            Some(capture) => dispatch.selections[capture].bars,
            None => analysis.critical_path.len() + analysis.outcomes.len(),
        }
    }

    pub(crate) fn into_omitted(self) -> Vec<Vec<Omitted>> {
        let selections = self.dispatches.into_iter().map(|dispatch| dispatch.selections);
        selections.map(|all| all.into_iter().map(|selection| selection.omitted).collect()).collect()
    }
}
