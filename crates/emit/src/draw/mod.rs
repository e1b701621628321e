//! Decides what each page of the trace shows.

mod activity;
mod arrows;
mod colours;
mod crossings;
mod frame;
mod info;
mod lanes;
mod summary;

pub(crate) use crossings::Crossings;
pub(crate) use frame::Frame;

use swimlane_timeline::Timeline;

use self::arrows::Arrows;
use crate::plan::{Page, Plan};
use crate::sheet::{Sheet, TrackId, TrackKind};

/// The category of the bars that sum up a dispatch or a rank.
const SUMMARY: &str = "summary";

/// Everything on `page`.
pub(crate) fn draw<'a>(plan: &'a Plan<'a>, page: Page) -> Sheet<'a> {
    let Some(capture) = page.capture else { return summary::draw(plan, page) };
    let dispatch = &plan.dispatches[page.dispatch];
    let selection = &dispatch.selections[capture];
    let (mut sheet, group) = heading(plan, page, capture);
    let spare_lane = sheet.track(group, "Links", TrackKind::Lane);
    sheet.tracks[spare_lane].description =
        "Where arrows end whose target had begun before their source".to_owned();
    let bars = lanes::draw(&mut sheet, selection, group);
    let tips = dispatch.crossings.tips(capture);
    sheet.reserve_arrows(selection.aligned.capture.drawing.flows.len() + tips.len());
    let mut arrows = Arrows::new(&mut sheet, selection, bars, spare_lane);
    arrows.draw_local();
    arrows.draw_crossings(dispatch.timeline, tips);
    sheet
}

/// How many bars `page` has, apart from those that arrows add.
pub(crate) fn count(plan: &Plan<'_>, page: Page) -> usize {
    match page.capture {
        Some(capture) => heading(plan, page, capture).0.bars.len() + plan.weight(page),
        None => summary::count(plan, page),
    }
}

/// A capture's group; for a rank, with its header row and its clock.
fn heading<'a>(plan: &'a Plan<'a>, page: Page, capture: usize) -> (Sheet<'a>, TrackId) {
    let dispatch = &plan.dispatches[page.dispatch];
    let (timeline, selection) = (dispatch.timeline, &dispatch.selections[capture]);
    let mut sheet = Sheet::new(plan.ids(page), Some(selection));
    let group = dispatch.frame.add_capture(&mut sheet, capture, &selection.aligned.capture);
    if selection.aligned.capture.rank.is_some() {
        activity::draw(&mut sheet, group, timeline, capture, plan.options);
        info::draw_clock(&mut sheet, group, timeline, selection);
    }
    (sheet, group)
}

fn rank_name(timeline: &Timeline, capture: usize) -> String {
    let rank = timeline.captures[capture].capture.rank;
    rank.map_or_else(|| "the host".to_owned(), |rank| rank.to_string())
}
