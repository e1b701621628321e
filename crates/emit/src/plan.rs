//! What has to be settled for the whole trace before its pages can be drawn independently.

use rayon::prelude::*;
use swimlane_timeline::Timeline;

use crate::draw::{Crossings, Frame};
use crate::selection::Selection;
use crate::sheet::Ids;
use crate::{Omitted, Options};

/// The part of the trace that one [`Sheet`](crate::sheet::Sheet) holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Page {
    pub(crate) dispatch: usize,
    /// None for the dispatch's own tracks, which come first.
    pub(crate) capture: Option<usize>,
}

/// One timeline, as the options leave it.
pub(crate) struct Dispatch<'a> {
    pub(crate) timeline: &'a Timeline,
    pub(crate) selections: Vec<Selection<'a>>,
    pub(crate) crossings: Crossings,
    pub(crate) frame: Frame,
    /// The number of its first page.
    first_page: usize,
}

/// The whole trace.
pub(crate) struct Plan<'a> {
    pub(crate) options: &'a Options,
    pub(crate) dispatches: Vec<Dispatch<'a>>,
    /// What is added to every time, since Perfetto drops events before zero.
    pub(crate) shift_ns: i64,
    pages: usize,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(timelines: &'a [Timeline], options: &'a Options) -> Self {
        let pages = timelines.iter().map(|timeline| 1 + timeline.captures.len()).sum();
        let mut dispatches = Vec::new();
        let mut first_page = 0;
        for timeline in timelines {
            let captures = timeline.captures.par_iter();
            let selections: Vec<_> =
                captures.map(|aligned| Selection::new(aligned, options)).collect();
            let ids = Ids::new(first_page, pages);
            let crossings = Crossings::new(timeline, &selections, ids);
            let frame = Frame::new(timeline, ids);
            dispatches.push(Dispatch { timeline, selections, crossings, frame, first_page });
            first_page += 1 + timeline.captures.len();
        }
        let earliest = timelines.iter().filter_map(Timeline::extent).map(|span| span.start.ns());
        let shift_ns = earliest.fold(0, i64::min).saturating_neg();
        Self { options, dispatches, shift_ns, pages }
    }

    /// The pages, in the order in which they are written.
    pub(crate) fn pages(&self) -> impl Iterator<Item = Page> {
        self.dispatches.iter().enumerate().flat_map(|(dispatch, plan)| {
            let captures = (0..plan.selections.len()).map(Some);
            [None].into_iter().chain(captures).map(move |capture| Page { dispatch, capture })
        })
    }

    /// The track and flow ids that belong to `page`.
    pub(crate) fn ids(&self, page: Page) -> Ids {
        let offset = page.capture.map_or(0, |capture| 1 + capture);
        Ids::new(self.dispatches[page.dispatch].first_page + offset, self.pages)
    }

    /// Roughly how much memory `page` takes to draw, in bars.
    pub(crate) fn weight(&self, page: Page) -> usize {
        let dispatch = &self.dispatches[page.dispatch];
        let analysis = &dispatch.timeline.analysis;
        match page.capture {
            Some(capture) => dispatch.selections[capture].bars,
            None => analysis.critical_path.len() + analysis.outcomes.len(),
        }
    }

    pub(crate) fn into_omitted(self) -> Vec<Vec<Omitted>> {
        let selections = self.dispatches.into_iter().map(|dispatch| dispatch.selections);
        selections.map(|all| all.into_iter().map(|selection| selection.omitted).collect()).collect()
    }
}
