//! The arrows between captures, cut into ends that each page can draw alone.

use swimlane_capture::SliceRef;
use swimlane_clock::Span;
use swimlane_model::{SliceId, TaskId};
use swimlane_timeline::{Link, Outcome, Timeline};

use crate::selection::Selection;
use crate::sheet::Ids;

/// One end of an arrow between captures.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tip {
    pub(super) id: u64,
    pub(super) slice: SliceId,
    pub(super) role: Role,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Source,
    /// The end of a recorded handoff, whose source is drawn at `source`.
    CrossCaptureFlow {
        source: Span<i64>,
    },
    /// A wait of the timeline's link number `link`, whose last sender is drawn at `source`.
    Wait {
        source: Span<i64>,
        link: usize,
    },
}

/// The arrows between the captures of one dispatch.
pub(crate) struct Crossings {
    tips: Vec<Vec<Tip>>,
    /// How many are not drawn, because one of their ends is not.
    pub(super) left_out: u64,
}

impl Crossings {
    pub(crate) fn new(timeline: &Timeline, selections: &[Selection<'_>], ids: Ids) -> Self {
        let cross_flows =
            timeline.cross_flows.iter().map(|arrow| (Some(arrow.from), Some(arrow.to), None));
        let links = timeline.links.iter().zip(&timeline.analysis.outcomes).enumerate();
        let releases = links.flat_map(|(index, (link, outcome))| {
            releases(timeline, link, outcome).map(move |(from, to)| (from, to, Some(index)))
        });
        let shown = |end: Option<SliceRef>| {
            end.and_then(|end| Some((end.capture, selections[end.capture].shown(end.slice)?)))
        };
        let mut crossings = Self { tips: vec![Vec::new(); selections.len()], left_out: 0 };
        for (number, (from, to, link)) in cross_flows.chain(releases).enumerate() {
            let (Some((sender, from)), Some((receiver, to))) = (shown(from), shown(to)) else {
                crossings.left_out += 1;
                continue;
            };
            let (id, source) = (ids.nth(number), from.span);
            let role =
                link.map_or(Role::CrossCaptureFlow { source }, |link| Role::Wait { source, link });
            crossings.tips[sender].push(Tip { id, slice: from.slice, role: Role::Source });
            crossings.tips[receiver].push(Tip { id, slice: to.slice, role });
        }
        crossings
    }

    pub(super) fn tips(&self, capture: usize) -> &[Tip] {
        &self.tips[capture]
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
