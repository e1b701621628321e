//! Arrows that Perfetto keeps, pointing the way that they were meant to.
//!
//! Perfetto silently drops an arrow whose target begins before its source. Such an arrow ends on an
//! instant instead: inside the target where that is possible, and otherwise on the Links lane.
//! Worker View never gets such an instant, because there it would pass for a kernel.

use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_clock::Span;
use swimlane_model::{FlowKind, Slice, View};
use swimlane_timeline::Timeline;

use super::rank_name;
use crate::Detail;
use crate::plan::{ArrowEnd, DispatchPlan, EndKind};
use crate::section::{ArgValue, Attachment, BarId, Content, Section, TrackId};
use crate::selection::Selection;

/// The category of the instants on which arrows end.
const CATEGORY: &str = "arrow";

/// Draws the arrows of the capture at index `capture`. `bars` has the bar that shows each slice.
pub(super) fn draw<'a>(
    section: &mut Section<'a>,
    dispatch: &'a DispatchPlan<'a>,
    capture: usize,
    bars: Vec<Option<BarId>>,
    links_lane: TrackId,
) {
    let (timeline, selection) = (dispatch.timeline, &dispatch.selections[capture]);
    let ends = &dispatch.cross_arrows.ends[capture];
    section.reserve_arrows(selection.aligned.capture.drawing.flows.len() + ends.len());
    let (stand_ins, labelled) = Default::default();
    let mut arrows = Arrows { section, timeline, selection, bars, links_lane, stand_ins, labelled };
    arrows.draw_local();
    arrows.draw_cross_arrows(ends);
}

struct Arrows<'a, 'b> {
    section: &'b mut Section<'a>,
    timeline: &'a Timeline,
    selection: &'a Selection<'a>,
    /// The bar that shows each slice.
    bars: Vec<Option<BarId>>,
    links_lane: TrackId,
    /// The instants that stand in for a target at a time, which arrows share.
    stand_ins: FxHashMap<(BarId, i64), BarId>,
    /// The waits that carry a link's arguments.
    labelled: FxHashSet<BarId>,
}

impl<'a> Arrows<'a, '_> {
    /// Draws the arrows inside the capture.
    fn draw_local(&mut self) {
        let folded = self.selection.options.detail == Detail::Tasks;
        let overlap = self.section.add_args([("overlaps", ArgValue::text("a producer"))]);
        let (mut drawn, mut overlapping) = (FxHashSet::default(), FxHashSet::default());
        for (number, flow) in self.selection.aligned.capture.drawing.flows.iter().enumerate() {
            let (Some(from), Some(to)) = (self.bars[flow.from.index()], self.bars[flow.to.index()])
            else {
                continue;
            };
            // The arrows of a task's blocks become one, and those among them fold into its bar.
            if folded && (from == to || !drawn.insert((from, to))) {
                continue;
            }
            if flow.kind == FlowKind::OverlappedDependency && overlapping.insert(to) {
                self.section.attach(to, Attachment::Args(overlap));
            }
            let (source, target) = (self.section.bars[from], self.section.bars[to]);
            // Between bars that begin together, the order in the file decides.
            let direct = source.order() < target.order();
            let end = if direct { to } else { self.stand_in(source.span, to) };
            let id = self.section.ids.nth(number);
            self.section.attach(from, Attachment::Source(id));
            self.section.attach(end, Attachment::Target(id));
        }
    }

    /// Draws this capture's ends of the arrows between captures.
    fn draw_cross_arrows(&mut self, ends: &[ArrowEnd]) {
        for end in ends {
            let Some(bar) = self.bars[end.slice.index()] else { continue };
            let EndKind::Target { source, link } = end.kind else {
                self.section.attach(bar, Attachment::Source(end.id));
                continue;
            };
            let target = match link {
                Some(link) => self.release(link, source, bar),
                None if source.start < self.section.bars[bar].span.start => bar,
                None => self.stand_in(source, bar),
            };
            self.section.attach(target, Attachment::Target(end.id));
        }
    }

    /// The bar on which a link's arrow to `wait` ends. Arrows have no label, so it names the link.
    fn release(&mut self, index: usize, source: Span<i64>, wait: BarId) -> BarId {
        let timeline = self.timeline;
        let (link, outcome) = (&timeline.links[index], &timeline.analysis.outcomes[index]);
        let sender = rank_name(timeline, outcome.sender);
        let args = [
            ("link", ArgValue::text(&link.name)),
            ("basis", ArgValue::text(link.basis.name())),
            ("sender", ArgValue::text(&sender)),
        ];
        let span = self.section.bars[wait].span;
        // A bar has room for the arguments of one link.
        if self.labelled.insert(wait) {
            let args = self.section.add_args(args.clone());
            self.section.attach(wait, Attachment::Args(args));
            if source.start < span.start {
                return wait;
            }
        }
        // A deferred wait's bar is over long before the wait is.
        let released = if source.start < span.end { span.end } else { outcome.span.end.ns() };
        let at = released.max(source.start.saturating_add(1));
        let args = args.into_iter().chain(self.target_args(wait, at));
        let content =
            self.section.synthetic(&format!("released by {sender}"), CATEGORY, None, args);
        self.section.bar(self.links_lane, Span::new(at, at), content)
    }

    /// An instant after the start of `source` that stands for `target`.
    fn stand_in(&mut self, source: Span<i64>, target: BarId) -> BarId {
        let bar = self.section.bars[target];
        let last_inside = bar.span.end.saturating_sub(1);
        let at = source.end.min(last_inside).max(source.start.saturating_add(1));
        if let Some(&known) = self.stand_ins.get(&(target, at)) {
            return known;
        }
        let content =
            self.section.synthetic("arrow end", CATEGORY, None, self.target_args(target, at));
        let off_worker_view = |slice| self.selection.view(slice) != View::Worker;
        let inside = at <= last_inside && self.slice(target).is_some_and(off_worker_view);
        let track = if inside { bar.track } else { self.links_lane };
        let instant = self.section.bar(track, Span::new(at, at), content);
        if inside {
            self.section.attach(instant, Attachment::Inside(bar.content));
        }
        self.stand_ins.insert((target, at), instant);
        instant
    }

    /// The arguments that lead from an instant at `at` to the bar that it stands for.
    fn target_args(&self, target: BarId, at: i64) -> [(&'static str, ArgValue); 3] {
        let bar = &self.section.bars[target];
        let name = self.slice(target).map(|slice| self.selection.name(slice)).unwrap_or_default();
        [
            ("target", ArgValue::text(&self.selection.aligned.capture.strings[name])),
            ("target_lane", ArgValue::text(&self.section.tracks[bar.track].name)),
            ("target_age_ns", ArgValue::Int(at.saturating_sub(bar.span.start))),
        ]
    }

    fn slice(&self, bar: BarId) -> Option<&'a Slice> {
        match self.section.bars[bar].content {
            Content::Slice(id) => Some(&self.selection.aligned.capture.drawing.slices[id]),
            Content::Synthetic(_) => None,
        }
    }
}
