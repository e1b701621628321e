//! Arrows that Perfetto keeps, pointing the way that they were meant to.
//!
//! Perfetto silently drops an arrow whose target begins before its source. Such an arrow ends on an
//! instant instead: inside the target where that is possible, and otherwise on a spare lane. Worker
//! View never gets one, where it would pass for a kernel.

use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_clock::Span;
use swimlane_model::{FlowKind, Slice, View};
use swimlane_timeline::Timeline;

use super::crossings::{Role, Tip};
use super::rank_name;
use crate::Detail;
use crate::selection::Selection;
use crate::sheet::{Attachment, BarId, Content, Fact, Sheet, TrackId};

/// The category of the instants on which arrows end.
const CATEGORY: &str = "arrow";

/// Draws the arrows of one capture.
pub(super) struct Arrows<'a, 'b> {
    sheet: &'b mut Sheet<'a>,
    selection: &'a Selection<'a>,
    /// The bar that shows each slice.
    bars: Vec<Option<BarId>>,
    spare_lane: TrackId,
    /// The instants that stand in for a target at a time, which arrows share.
    stand_ins: FxHashMap<(BarId, i64), BarId>,
    /// The waits that carry a link's arguments.
    labelled: FxHashSet<BarId>,
}

impl<'a, 'b> Arrows<'a, 'b> {
    pub(super) fn new(
        sheet: &'b mut Sheet<'a>,
        selection: &'a Selection<'a>,
        bars: Vec<Option<BarId>>,
        spare_lane: TrackId,
    ) -> Self {
        let (stand_ins, labelled) = Default::default();
        Self { sheet, selection, bars, spare_lane, stand_ins, labelled }
    }

    /// Draws the arrows inside the capture.
    pub(super) fn draw_local(&mut self) {
        let folded = self.selection.options.detail == Detail::Tasks;
        let overlap = self.sheet.facts([("overlaps", Fact::text("a producer"))]);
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
                self.sheet.attach(to, Attachment::Args(overlap));
            }
            let (source, target) = (self.sheet.bars[from], self.sheet.bars[to]);
            // Between bars that begin together, the order in the file decides.
            let direct = source.order() < target.order();
            let end = if direct { to } else { self.stand_in(source.span, to) };
            let id = self.sheet.ids.nth(number);
            self.sheet.attach(from, Attachment::Source(id));
            self.sheet.attach(end, Attachment::Target(id));
        }
    }

    /// Draws this capture's ends of the arrows between captures.
    pub(super) fn draw_crossings(&mut self, timeline: &Timeline, tips: &[Tip]) {
        for tip in tips {
            let Some(bar) = self.bars[tip.slice.index()] else { continue };
            let start = self.sheet.bars[bar].span.start;
            let (bar, attachment) = match tip.role {
                Role::Source => (bar, Attachment::Source(tip.id)),
                Role::CrossCaptureFlow { source } if source.start < start => {
                    (bar, Attachment::Target(tip.id))
                }
                Role::CrossCaptureFlow { source } => {
                    (self.stand_in(source, bar), Attachment::Target(tip.id))
                }
                Role::Wait { source, link } => {
                    (self.release(timeline, link, source, bar), Attachment::Target(tip.id))
                }
            };
            self.sheet.attach(bar, attachment);
        }
    }

    /// The bar on which a link's arrow to `wait` ends. Arrows have no label, so it names the link.
    fn release(
        &mut self,
        timeline: &Timeline,
        index: usize,
        source: Span<i64>,
        wait: BarId,
    ) -> BarId {
        let (link, outcome) = (&timeline.links[index], &timeline.analysis.outcomes[index]);
        let sender = rank_name(timeline, outcome.sender);
        let facts = [
            ("link", Fact::text(&link.name)),
            ("basis", Fact::text(link.basis.name())),
            ("sender", Fact::text(&sender)),
        ];
        let span = self.sheet.bars[wait].span;
        // A bar has room for the arguments of one link.
        if self.labelled.insert(wait) {
            let args = self.sheet.facts(facts.clone());
            self.sheet.attach(wait, Attachment::Args(args));
            if source.start < span.start {
                return wait;
            }
        }
        // A deferred wait's bar is over long before the wait is.
        let released = if source.start < span.end { span.end } else { outcome.span.end.ns() };
        let at = released.max(source.start.saturating_add(1));
        let facts = facts.into_iter().chain(self.whereabouts(wait, at));
        let content = self.sheet.mark(&format!("released by {sender}"), CATEGORY, None, facts);
        self.sheet.bar(self.spare_lane, Span::new(at, at), content)
    }

    /// An instant after the start of `source` that stands for `target`.
    fn stand_in(&mut self, source: Span<i64>, target: BarId) -> BarId {
        let bar = self.sheet.bars[target];
        let last_inside = bar.span.end.saturating_sub(1);
        let at = source.end.min(last_inside).max(source.start.saturating_add(1));
        if let Some(&known) = self.stand_ins.get(&(target, at)) {
            return known;
        }
        let content = self.sheet.mark("arrow end", CATEGORY, None, self.whereabouts(target, at));
        let off_worker_view = |slice| self.selection.view(slice) != View::Worker;
        let inside = at <= last_inside && self.slice(target).is_some_and(off_worker_view);
        let track = if inside { bar.track } else { self.spare_lane };
        let instant = self.sheet.bar(track, Span::new(at, at), content);
        if inside {
            self.sheet.attach(instant, Attachment::Inside(bar.content));
        }
        self.stand_ins.insert((target, at), instant);
        instant
    }

    /// The arguments that lead from an instant at `at` to the bar that it stands for.
    fn whereabouts(&self, target: BarId, at: i64) -> [(&'static str, Fact); 3] {
        let bar = &self.sheet.bars[target];
        let name = self.slice(target).map(|slice| self.selection.name(slice)).unwrap_or_default();
        [
            ("target", Fact::text(&self.selection.aligned.capture.strings[name])),
            ("target_lane", Fact::text(&self.sheet.tracks[bar.track].name)),
            ("target_age_ns", Fact::Int(at.saturating_sub(bar.span.start))),
        ]
    }

    fn slice(&self, bar: BarId) -> Option<&'a Slice> {
        match self.sheet.bars[bar].content {
            Content::Slice(id) => Some(&self.selection.aligned.capture.drawing.slices[id]),
            Content::Mark(_) => None,
        }
    }
}
