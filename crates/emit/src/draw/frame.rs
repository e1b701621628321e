//! The groups that several pages share: the dispatch and its nodes.

use swimlane_model::Capture;
use swimlane_timeline::Timeline;

use crate::sheet::{Ids, Sheet, Track, TrackId, TrackKind};

/// The order of a dispatch's children: the summary, the parent processes, then ranks or nodes.
const SUMMARY_ORDER: usize = 0;
const HOST_ORDER: usize = 1;
const FIRST_RANK_ORDER: usize = 2;

/// The first tracks of a dispatch's own page, whose ids the other pages must know: the dispatch,
/// the group of its parent processes, and its nodes.
pub(crate) struct Frame {
    ids: Ids,
    ranks: usize,
    parents: usize,
    /// In rising order.
    nodes: Vec<u32>,
}

impl Frame {
    pub(crate) fn new(timeline: &Timeline, ids: Ids) -> Self {
        let ranks = timeline.ranks().count();
        let mut nodes: Vec<_> = timeline.ranks().filter_map(|(rank, _)| rank.node).collect();
        nodes.sort_unstable();
        nodes.dedup();
        Self { ids, ranks, parents: timeline.captures.len() - ranks, nodes }
    }

    /// Starts the page of dispatch `index` of `count`. Returns its group and that of its summary.
    pub(super) fn add_dispatch(
        &self,
        sheet: &mut Sheet<'_>,
        name: &str,
        index: usize,
        count: usize,
    ) -> (TrackId, TrackId) {
        // Top-level tracks sort by name, d10 before d2, so several need a common parent.
        let root = (count > 1).then_some(Track::ROOT);
        let dispatch = sheet.track_at(root, index, &format!("dispatch {name}"), TrackKind::Group);
        let parent = Some(self.ids.nth(0));
        sheet.track_at(parent, HOST_ORDER, "Host", TrackKind::Group);
        for (position, node) in self.nodes.iter().enumerate() {
            let order = FIRST_RANK_ORDER + self.ranks + position;
            sheet.track_at(parent, order, &format!("node {node}"), TrackKind::Group);
        }
        (dispatch, sheet.track_at(parent, SUMMARY_ORDER, "Summary", TrackKind::Group))
    }

    /// Adds the group of the capture at `index` to its page.
    pub(super) fn add_capture(
        &self,
        sheet: &mut Sheet<'_>,
        index: usize,
        capture: &Capture,
    ) -> TrackId {
        let (parent, order, name) = match capture.rank {
            Some(rank) => {
                let node = rank.node.and_then(|node| self.nodes.binary_search(&node).ok());
                let parent = node.map_or(0, |position| 2 + position);
                (parent, FIRST_RANK_ORDER + index, format!("rank {}", rank.number))
            }
            None if self.parents == 1 => (0, HOST_ORDER, "Host".to_owned()),
            None => {
                let node = capture.node.map(|node| format!(" on node {node}")).unwrap_or_default();
                (1, index, format!("parent {}{node}", index - self.ranks))
            }
        };
        let group = sheet.track_at(Some(self.ids.nth(parent)), order, &name, TrackKind::Group);
        sheet.tracks[group].description = format!("Read from {}", capture.path.display());
        group
    }
}
