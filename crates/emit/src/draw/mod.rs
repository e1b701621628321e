//! Decides what each section of the trace shows.

mod activity;
mod arrows;
mod colours;
mod info;
mod lanes;
mod summary;

use swimlane_timeline::Timeline;

use crate::plan::{SectionId, TracePlan};
use crate::section::{Section, TrackId, TrackKind};

/// The category of the bars that sum up a dispatch or a rank.
const SUMMARY: &str = "summary";

/// Everything on section `id`.
pub(crate) fn draw<'a>(plan: &'a TracePlan<'a>, id: SectionId) -> Section<'a> {
    let Some(capture) = id.capture else { return summary::draw(plan, id) };
    let dispatch = &plan.dispatches[id.dispatch];
    let selection = &dispatch.selections[capture];
    let (mut section, group) = heading(plan, id, capture);
    let links_lane = section.track(group, "Links", TrackKind::Lane);
    section.tracks[links_lane].description =
        "Where arrows end whose target had begun before their source".to_owned();
    let bars = lanes::draw(&mut section, selection, group);
    arrows::draw(&mut section, dispatch, capture, bars, links_lane);
    section
}

/// How many bars section `id` has, apart from those that arrows add.
pub(crate) fn count(plan: &TracePlan<'_>, id: SectionId) -> usize {
    match id.capture {
        Some(capture) => heading(plan, id, capture).0.bars.len() + plan.bar_count(id),
        None => summary::count(plan, id),
    }
}

/// A capture's group; for a rank, with its header row and its clock.
fn heading<'a>(plan: &'a TracePlan<'a>, id: SectionId, capture: usize) -> (Section<'a>, TrackId) {
    let dispatch = &plan.dispatches[id.dispatch];
    let (timeline, selection) = (dispatch.timeline, &dispatch.selections[capture]);
    let mut section = Section::new(plan.ids(id), Some(selection));
    let group =
        dispatch.shared_tracks.add_capture(&mut section, capture, &selection.aligned.capture);
    if selection.aligned.capture.rank.is_some() {
        activity::draw(&mut section, group, timeline, capture, plan.options);
        info::draw_clock(&mut section, group, timeline, selection);
    }
    (section, group)
}

fn rank_name(timeline: &Timeline, capture: usize) -> String {
    let rank = timeline.captures[capture].capture.rank;
    rank.map_or_else(|| "the host".to_owned(), |rank| rank.to_string())
}
