//! The arrows between captures.
//!
//! The two ends of such an arrow lie in different sections. So each end gets the arrow's id here,
//! and a target also gets the span of its source, which decides where Perfetto lets it end.

use swimlane_clock::Span;
use swimlane_model::{SliceId, SliceRef, TaskId};
use swimlane_timeline::{Link, Outcome, Timeline};

use crate::section::IdSpace;
use crate::selection::Selection;

/// One end of an arrow between captures.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ArrowEnd {
    pub(crate) id: u64,
    pub(crate) slice: SliceId,
    pub(crate) kind: EndKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum EndKind {
    Source,
    /// The end of an arrow whose source is drawn at `source`. It is a wait of the timeline's link
    /// number `link`, or else the target of a recorded arrow.
    Target {
        source: Span<i64>,
        link: Option<usize>,
    },
}

/// The arrows between the captures of one dispatch.
pub(crate) struct CrossArrows {
    /// Those of each capture.
    pub(crate) ends: Vec<Vec<ArrowEnd>>,
    /// How many are not drawn, because one of their ends is not.
    pub(crate) left_out: u64,
}

impl CrossArrows {
    pub(crate) fn new(timeline: &Timeline, selections: &[Selection<'_>], ids: IdSpace) -> Self {
        let cross_flows =
            timeline.cross_flows.iter().map(|arrow| (Some(arrow.from), Some(arrow.to), None));
        let links = timeline.links.iter().zip(&timeline.analysis.outcomes).enumerate();
        let releases = links.flat_map(|(index, (link, outcome))| {
            releases(timeline, link, outcome).map(move |(from, to)| (from, to, Some(index)))
        });
        let is_shown = |end: &SliceRef| selections[end.capture].head(end.slice).is_some();
        let (mut ends, mut left_out) = (vec![Vec::new(); selections.len()], 0);
        for (number, (from, to, link)) in cross_flows.chain(releases).enumerate() {
            let (Some(from), Some(to)) = (from.filter(is_shown), to.filter(is_shown)) else {
                left_out += 1;
                continue;
            };
            let slice = &timeline.captures[from.capture].capture.drawing.slices[from.slice];
            let source = selections[from.capture].span(slice);
            let (id, kind) = (ids.nth(number), EndKind::Target { source, link });
            ends[from.capture].push(ArrowEnd { id, slice: from.slice, kind: EndKind::Source });
            ends[to.capture].push(ArrowEnd { id, slice: to.slice, kind });
        }
        Self { ends, left_out }
    }
}

/// The arrows of one link: from its last sender to each other member that waits.
fn releases(
    timeline: &Timeline,
    link: &Link,
    outcome: &Outcome,
) -> impl Iterator<Item = (Option<SliceRef>, Option<SliceRef>)> {
    let slice_of = |capture: usize, task: TaskId| {
        let slice = timeline.captures[capture].capture.tasks[task].slice?;
        Some(SliceRef { capture, slice })
    };
    let last = link.members.iter().find(|member| member.capture == outcome.sender);
    let source = last.and_then(|last| slice_of(last.capture, last.sends?));
    let others = link.members.iter().filter(|member| member.capture != outcome.sender);
    others.filter_map(move |member| Some((source, slice_of(member.capture, member.waits?))))
}
