//! The groups that several sections share: the dispatch and its nodes.

use swimlane_model::Capture;
use swimlane_timeline::Timeline;

use crate::section::{IdSpace, Section, Track, TrackId, TrackKind};

/// The order of a dispatch's children: the summary, the parent processes, then ranks or nodes.
const SUMMARY_ORDER: usize = 0;
const HOST_ORDER: usize = 1;
const FIRST_RANK_ORDER: usize = 2;

/// The first tracks of a dispatch's own section, whose ids the other sections must know: the
/// dispatch, the group of its parent processes, and its nodes.
pub(crate) struct SharedTracks {
    ids: IdSpace,
    ranks: usize,
    parents: usize,
    /// In rising order.
    nodes: Vec<u32>,
}

impl SharedTracks {
    pub(crate) fn new(timeline: &Timeline, ids: IdSpace) -> Self {
        let ranks = timeline.ranks().count();
        let mut nodes: Vec<_> = timeline.ranks().filter_map(|(rank, _)| rank.node).collect();
        nodes.sort_unstable();
        nodes.dedup();
        Self { ids, ranks, parents: timeline.captures.len() - ranks, nodes }
    }

    /// Starts the section of dispatch `index` of `count`. Returns its group and that of its
    /// summary.
    pub(crate) fn add_dispatch(
        &self,
        section: &mut Section<'_>,
        name: &str,
        index: usize,
        count: usize,
    ) -> (TrackId, TrackId) {
        // Top-level tracks sort by name, d10 before d2, so several need a common parent.
        let root = (count > 1).then_some(Track::ROOT);
        let dispatch = section.track_at(root, index, &format!("dispatch {name}"), TrackKind::Group);
        let parent = Some(self.ids.nth(0));
        section.track_at(parent, HOST_ORDER, "Host", TrackKind::Group);
        for (position, node) in self.nodes.iter().enumerate() {
            let order = FIRST_RANK_ORDER + self.ranks + position;
            section.track_at(parent, order, &format!("node {node}"), TrackKind::Group);
        }
        (dispatch, section.track_at(parent, SUMMARY_ORDER, "Summary", TrackKind::Group))
    }

    /// Adds the group of the capture at `index` to its section.
    pub(crate) fn add_capture(
        &self,
        section: &mut Section<'_>,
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
        let group = section.track_at(Some(self.ids.nth(parent)), order, &name, TrackKind::Group);
        section.tracks[group].description = format!("Read from {}", capture.path.display());
        group
    }
}
