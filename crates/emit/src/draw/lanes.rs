//! A capture's views, lanes, slices and counters.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use swimlane_clock::Span;
use swimlane_model::{Capture, Counter, Lane, SliceId, Sym, View};

use super::{SUMMARY, colours};
use crate::selection::Selection;
use crate::sheet::{Bar, BarId, Content, Fact, Sample, Sheet, TrackId, TrackKind};

/// Draws what is selected under `root`. Returns the bar that shows each slice.
pub(super) fn draw(
    sheet: &mut Sheet<'_>,
    selection: &Selection<'_>,
    root: TrackId,
) -> Vec<Option<BarId>> {
    let capture = &selection.aligned.capture;
    let mut tree =
        Tree { capture, root, groups: FxHashMap::default(), tasks: FxHashMap::default() };
    let lanes = tree.add_lanes(sheet);
    let of_tasks: Vec<_> =
        capture.drawing.lanes.iter().map(|lane| tree.task_lane(sheet, lane, selection)).collect();

    let heads: Vec<_> = capture.drawing.slices.par_ids().map(|id| selection.head(id)).collect();
    let drawn: Vec<_> =
        capture.drawing.slices.ids().filter(|id| heads[id.index()] == Some(*id)).collect();
    let first = sheet.bars.len();
    sheet.bars.reserve(drawn.len() + capture.drawing.flows.len());
    sheet.bars.par_extend(drawn.par_iter().map(|&id| {
        let slice = &capture.drawing.slices[id];
        let lane = slice.lane.index();
        let track = selection.fold(slice).and(of_tasks[lane]).unwrap_or(lanes[lane]);
        Bar::new(track, selection.span(slice), Content::Slice(id))
    }));
    let mut bars: Vec<Option<BarId>> = Vec::with_capacity(heads.len());
    let mut unclaimed = sheet.bars.ids().skip(first);
    for (id, head) in capture.drawing.slices.ids().zip(heads) {
        // The head of a fold is its first slice.
        bars.push(
            head.and_then(|head| if head == id { unclaimed.next() } else { bars[head.index()] }),
        );
    }
    draw_early_dispatches(sheet, selection, &drawn, &lanes);
    for counter in &capture.drawing.counters {
        let track = tree.add_counter(sheet, counter);
        draw_samples(sheet, selection, counter, track);
    }
    bars
}

/// Draws the time for which each early-dispatched kernel sat on its core, just before its own bar.
fn draw_early_dispatches(
    sheet: &mut Sheet<'_>,
    of: &Selection<'_>,
    drawn: &[SliceId],
    lanes: &[TrackId],
) {
    let capture = &of.aligned.capture;
    for slice in drawn.iter().map(|&id| &capture.drawing.slices[id]) {
        let Some(execution) = of.waits_on_core(slice) else { continue };
        let facts = [
            ("kernel", Fact::text(&capture.strings[slice.name])),
            ("task", Fact::text(&capture.strings[capture.tasks[execution.task].label])),
        ];
        let content = sheet.mark("waiting to run", SUMMARY, Some(colours::PALE_BLUE), facts);
        let span = Span::new(of.aligned.slice_span(slice).start.ns(), of.span(slice).start);
        sheet.bar(lanes[slice.lane.index()], span, content);
    }
}

fn draw_samples(sheet: &mut Sheet<'_>, of: &Selection<'_>, counter: &Counter, track: TrackId) {
    let mapping = of.aligned.mapping(counter.domain);
    // The first sample may be long before the window. Its value still holds when that opens.
    let from = of.options.from_ns.unwrap_or(i64::MIN);
    sheet.samples.extend(counter.samples[of.samples(counter)].iter().map(|&(at, value)| Sample {
        at: mapping.time(at).ns().max(from),
        track,
        value,
    }));
}

/// A view, or a group inside one.
type Place = (View, Option<Sym>);

/// The tracks of one capture. Perfetto shows only those with events at or below them.
struct Tree<'a> {
    capture: &'a Capture,
    root: TrackId,
    groups: FxHashMap<Place, TrackId>,
    /// The lanes of whole tasks.
    tasks: FxHashMap<Place, TrackId>,
}

impl Tree<'_> {
    /// Adds every view, group and lane, in the order in which they are shown.
    fn add_lanes(&mut self, sheet: &mut Sheet<'_>) -> Vec<TrackId> {
        for view in View::ALL {
            // A parent's own group is already called Host.
            let track = match (view, self.capture.rank) {
                (View::Host, None) => self.root,
                _ => sheet.track(self.root, view.name(), TrackKind::Group),
            };
            self.groups.insert((view, None), track);
        }
        let mut lanes: Vec<_> = self.capture.drawing.lanes.entries().collect();
        lanes.sort_by_key(|(_, lane)| (lane.view, lane.order));
        let mut tracks = vec![self.root; lanes.len()];
        for (id, lane) in lanes {
            let group = self.group(sheet, (lane.view, lane.group));
            tracks[id.index()] =
                sheet.track(group, &self.capture.strings[lane.name], TrackKind::Lane);
        }
        tracks
    }

    fn group(&mut self, sheet: &mut Sheet<'_>, place: Place) -> TrackId {
        let view = self.groups.get(&(place.0, None)).copied().unwrap_or(self.root);
        let name = &self.capture.strings[place.1.unwrap_or_default()];
        *self.groups.entry(place).or_insert_with(|| sheet.track(view, name, TrackKind::Group))
    }

    /// The lane of the tasks whose first block ran on `lane`, if its blocks are folded.
    fn task_lane(
        &mut self,
        sheet: &mut Sheet<'_>,
        lane: &Lane,
        of: &Selection<'_>,
    ) -> Option<TrackId> {
        let place = (lane.view, lane.group);
        let group = self.group(sheet, place);
        let add = || sheet.track_at(Some(sheet.tracks[group].uuid), 0, "Tasks", TrackKind::Packed);
        of.folds_blocks(lane.view).then(|| *self.tasks.entry(place).or_insert_with(add))
    }

    fn add_counter(&mut self, sheet: &mut Sheet<'_>, counter: &Counter) -> TrackId {
        let strings = &self.capture.strings;
        let scale = strings[counter.name].to_owned();
        let name = match counter.series {
            Some(series) => format!("{scale} {}", &strings[series]),
            None => scale.clone(),
        };
        let group = self.group(sheet, (counter.view, counter.group));
        sheet.track(group, &name, TrackKind::Counter { scale })
    }
}
