//! A capture's views, lanes, slices and counters.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use swimlane_clock::Span;
use swimlane_model::{Capture, Counter, Lane, SliceId, Sym, View};

use super::{SUMMARY, colours};
use crate::section::{ArgValue, Bar, BarId, Content, Sample, Section, TrackId, TrackKind};
use crate::selection::Selection;

/// Draws what is selected under `root`. Returns the bar that shows each slice.
pub(super) fn draw(
    section: &mut Section<'_>,
    selection: &Selection<'_>,
    root: TrackId,
) -> Vec<Option<BarId>> {
    let capture = &selection.aligned.capture;
    let mut tree =
        CaptureTracks { capture, root, groups: FxHashMap::default(), tasks: FxHashMap::default() };
    let lanes = tree.add_lanes(section);
    let of_tasks: Vec<_> =
        capture.drawing.lanes.iter().map(|lane| tree.task_lane(section, lane, selection)).collect();

    let heads: Vec<_> = capture.drawing.slices.par_ids().map(|id| selection.head(id)).collect();
    let drawn: Vec<_> =
        capture.drawing.slices.ids().filter(|id| heads[id.index()] == Some(*id)).collect();
    let first = section.bars.len();
    section.bars.reserve(drawn.len() + capture.drawing.flows.len());
    section.bars.par_extend(drawn.par_iter().map(|&id| {
        let slice = &capture.drawing.slices[id];
        let lane = slice.lane.index();
        let track = selection.fold(slice).and(of_tasks[lane]).unwrap_or(lanes[lane]);
        Bar::new(track, selection.span(slice), Content::Slice(id))
    }));
    let mut bars: Vec<Option<BarId>> = Vec::with_capacity(heads.len());
    let mut unclaimed = section.bars.ids().skip(first);
    for (id, head) in capture.drawing.slices.ids().zip(heads) {
        // The head of a fold is its first slice.
        bars.push(
            head.and_then(|head| if head == id { unclaimed.next() } else { bars[head.index()] }),
        );
    }
    draw_early_dispatches(section, selection, &drawn, &lanes);
    for counter in &capture.drawing.counters {
        let track = tree.add_counter(section, counter);
        draw_samples(section, selection, counter, track);
    }
    bars
}

/// Draws the time for which each early-dispatched kernel sat on its core, just before its own bar.
fn draw_early_dispatches(
    section: &mut Section<'_>,
    selection: &Selection<'_>,
    drawn: &[SliceId],
    lanes: &[TrackId],
) {
    let capture = &selection.aligned.capture;
    for slice in drawn.iter().map(|&id| &capture.drawing.slices[id]) {
        let Some(execution) = selection.waits_on_core(slice) else { continue };
        let args = [
            ("kernel", ArgValue::text(&capture.strings[slice.name])),
            ("task", ArgValue::text(&capture.strings[capture.tasks[execution.task].label])),
        ];
        let content = section.synthetic("waiting to run", SUMMARY, Some(colours::PALE_BLUE), args);
        let span =
            Span::new(selection.aligned.slice_span(slice).start.ns(), selection.span(slice).start);
        section.bar(lanes[slice.lane.index()], span, content);
    }
}

fn draw_samples(
    section: &mut Section<'_>,
    selection: &Selection<'_>,
    counter: &Counter,
    track: TrackId,
) {
    let mapping = selection.aligned.mapping(counter.domain);
    // The first sample may be long before the window. Its value still holds when that opens.
    let from = selection.options.from_ns.unwrap_or(i64::MIN);
    for &(at, value) in &counter.samples[selection.samples(counter)] {
        section.samples.push(Sample { at: mapping.time(at).ns().max(from), track, value });
    }
}

/// A view, or a group inside one.
type GroupKey = (View, Option<Sym>);

/// The tracks of one capture. Perfetto shows only those with events at or below them.
struct CaptureTracks<'a> {
    capture: &'a Capture,
    root: TrackId,
    groups: FxHashMap<GroupKey, TrackId>,
    /// The lanes of whole tasks.
    tasks: FxHashMap<GroupKey, TrackId>,
}

impl CaptureTracks<'_> {
    /// Adds every view, group and lane, in the order in which they are shown.
    fn add_lanes(&mut self, section: &mut Section<'_>) -> Vec<TrackId> {
        for &view in View::ALL {
            // A parent's own group is already called Host.
            let track = match (view, self.capture.rank) {
                (View::Host, None) => self.root,
                _ => section.track(self.root, view.name(), TrackKind::Group),
            };
            self.groups.insert((view, None), track);
        }
        let mut lanes: Vec<_> = self.capture.drawing.lanes.entries().collect();
        lanes.sort_by_key(|(_, lane)| (lane.view, lane.order));
        let mut tracks = vec![self.root; lanes.len()];
        for (id, lane) in lanes {
            let group = self.group(section, (lane.view, lane.group));
            tracks[id.index()] =
                section.track(group, &self.capture.strings[lane.name], TrackKind::Lane);
        }
        tracks
    }

    fn group(&mut self, section: &mut Section<'_>, key: GroupKey) -> TrackId {
        let view = self.groups.get(&(key.0, None)).copied().unwrap_or(self.root);
        let name = &self.capture.strings[key.1.unwrap_or_default()];
        *self.groups.entry(key).or_insert_with(|| section.track(view, name, TrackKind::Group))
    }

    /// The lane of the tasks whose first block ran on `lane`, if its blocks are folded.
    fn task_lane(
        &mut self,
        section: &mut Section<'_>,
        lane: &Lane,
        selection: &Selection<'_>,
    ) -> Option<TrackId> {
        let key = (lane.view, lane.group);
        let group = self.group(section, key);
        let add =
            || section.track_at(Some(section.tracks[group].uuid), 0, "Tasks", TrackKind::Packed);
        selection.folds_blocks(lane.view).then(|| *self.tasks.entry(key).or_insert_with(add))
    }

    fn add_counter(&mut self, section: &mut Section<'_>, counter: &Counter) -> TrackId {
        let strings = &self.capture.strings;
        let scale = strings[counter.name].to_owned();
        let name = match counter.series {
            Some(series) => format!("{scale} {}", &strings[series]),
            None => scale.clone(),
        };
        let group = self.group(section, (counter.view, counter.group));
        section.track(group, &name, TrackKind::Counter { scale })
    }
}
