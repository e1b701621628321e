//! The groups that several sections share, and where each capture's own group goes.
//!
//! Perfetto opens a file with every group closed. So a lone dispatch has no group around its parts,
//! and the answer, the critical path and each rank's header row are in view at once. At the top
//! level Perfetto sorts by name alone, which the names are chosen for.

use swimlane_model::Capture;
use swimlane_timeline::Timeline;

use crate::section::{IdSpace, Section, Track, TrackId, TrackKind};

/// The order of a dispatch's children. `Trace info` is before them all.
const PATH_ORDER: usize = 100;
const HOST_ORDER: usize = 101;
const FIRST_RANK_ORDER: usize = 102;

/// The first tracks of a dispatch's own section, whose ids the other sections must know: the
/// dispatch, and the group of its parent processes.
pub(crate) struct SharedTracks {
    ids: IdSpace,
    ranks: usize,
    parents: usize,
    /// Whether it is the only dispatch of its trace.
    is_alone: bool,
    /// To how many digits node and rank numbers are padded, so that their names sort.
    digits: [usize; 2],
}

impl SharedTracks {
    pub(crate) fn new(timeline: &Timeline, ids: IdSpace, is_alone: bool) -> Self {
        let all = || timeline.ranks().map(|(rank, _)| rank);
        let greatest = [all().filter_map(|it| it.node).max(), all().map(|it| it.number).max()];
        let digits = greatest.map(|it| it.filter(|_| is_alone).unwrap_or(0).to_string().len());
        let ranks = all().count();
        Self { ids, ranks, parents: timeline.captures.len() - ranks, is_alone, digits }
    }

    /// The parent of the dispatch's parts.
    fn parent(&self) -> Option<u64> {
        (!self.is_alone).then(|| self.ids.nth(0))
    }

    /// Starts the section of the dispatch at `index`. Returns the groups whose header rows show its
    /// answer and its critical path.
    pub(crate) fn add_dispatch(
        &self,
        section: &mut Section<'_>,
        name: &str,
        index: usize,
    ) -> (TrackId, TrackId) {
        let answer = if self.is_alone {
            section.track_at(None, index, "Answer", TrackKind::Group)
        } else {
            // d10 would sort before d2, so several dispatches need a common parent.
            let name = format!("dispatch {name}");
            section.track_at(Some(Track::ROOT), index, &name, TrackKind::Group)
        };
        section.track_at(self.parent(), HOST_ORDER, "Host", TrackKind::Group);
        (answer, section.track_at(self.parent(), PATH_ORDER, "Critical path", TrackKind::Group))
    }

    /// Adds the group of the capture at `index` to its section.
    pub(crate) fn add_capture(
        &self,
        section: &mut Section<'_>,
        index: usize,
        capture: &Capture,
    ) -> TrackId {
        let [node_digits, rank_digits] = self.digits;
        let (parent, order, name) = match capture.rank {
            Some(rank) => {
                let node = rank.node.map(|node| format!("node {node:0node_digits$} "));
                let name =
                    format!("{}rank {:0rank_digits$}", node.unwrap_or_default(), rank.number);
                (self.parent(), FIRST_RANK_ORDER + index, name)
            }
            None if self.parents == 1 => (self.parent(), HOST_ORDER, "Host".to_owned()),
            None => {
                let node = capture.node.map(|node| format!(" on node {node}")).unwrap_or_default();
                (Some(self.ids.nth(1)), index, format!("parent {}{node}", index - self.ranks))
            }
        };
        let group = section.track_at(parent, order, &name, TrackKind::Group);
        section.tracks[group].description = format!("Read from {}", capture.path.display());
        group
    }
}
