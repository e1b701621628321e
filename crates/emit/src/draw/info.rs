//! The bars that say how far a trace can be trusted: `Trace info`, and each rank's `Clock`.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat};
use swimlane_clock::Span;
use swimlane_clock::words::at_most;
use swimlane_model::{NoteKind, RecordCounts};
use swimlane_timeline::{TimeBase, Timeline};

use super::SUMMARY;
use super::colours::PALE_BLUE;
use crate::options::ns;
use crate::plan::{DispatchPlan, TracePlan};
use crate::section::{ArgValue, Section, TrackId, TrackKind};
use crate::selection::Selection;
use crate::{Detail, Omitted, TraceOptions};

/// Arguments in order. Perfetto keeps only the last of a name, so a repeat gets a number.
#[derive(Default)]
struct NamedArgs {
    list: Vec<(String, ArgValue)>,
    uses: BTreeMap<String, usize>,
}

impl NamedArgs {
    fn add(&mut self, name: &str, value: impl Into<Option<ArgValue>>) {
        let Some(value) = value.into() else { return };
        let uses = self.uses.entry(name.to_owned()).or_default();
        *uses += 1;
        self.list
            .push((if *uses == 1 { name.to_owned() } else { format!("{name}_{uses}") }, value));
    }

    /// Adds counts by reason, as `WHAT_left_out_REASON`.
    fn left_out(&mut self, what: &str, counts: &BTreeMap<&'static str, u64>) {
        for (reason, &count) in counts {
            self.add(&format!("{what}_left_out_{reason}"), ArgValue::Uint(count));
        }
    }

    /// Adds the counts of some captures' records: the readers' part, and the options'.
    fn record_counts(&mut self, selections: &[Selection<'_>]) {
        let (mut rows, mut records) = (RecordCounts::default(), RecordCounts::default());
        let mut omitted = Omitted::default();
        for selection in selections {
            let capture = &selection.aligned.capture;
            rows.add(&capture.kernel_rows);
            records.add(&capture.records);
            selection.omitted.kernel_rows.iter().for_each(|(why, &count)| rows.undraw(why, count));
            add_up(&mut omitted.slices, &selection.omitted.slices);
            add_up(&mut omitted.samples, &selection.omitted.samples);
            omitted.flows += selection.omitted.flows + capture.drawing.flows_without_slice;
        }
        self.add("kernel_rows_read", ArgValue::Uint(rows.read));
        self.add("kernel_rows_drawn", ArgValue::Uint(rows.drawn));
        self.left_out("kernel_rows", &rows.left_out);
        self.add("records_read", ArgValue::Uint(records.read));
        self.left_out("records", &records.left_out);
        self.left_out("slices", &omitted.slices);
        self.left_out("counter_samples", &omitted.samples);
        self.add("local_arrows_left_out", positive(omitted.flows));
    }

    fn options(&mut self, options: &TraceOptions) {
        self.add("window_from_ns", options.from_ns.map(ArgValue::Int));
        self.add("window_to_ns", options.to_ns.map(ArgValue::Int));
        if let Some(views) = &options.views {
            let names: Vec<_> = views.iter().map(|view| view.name()).collect();
            self.add("views", ArgValue::Text(names.join(", ")));
        }
        self.add("detail", (options.detail == Detail::Tasks).then(|| ArgValue::text("tasks")));
    }
}

fn add_up(sums: &mut BTreeMap<&'static str, u64>, counts: &BTreeMap<&'static str, u64>) {
    for (&reason, count) in counts {
        *sums.entry(reason).or_default() += count;
    }
}

fn positive(count: u64) -> Option<ArgValue> {
    (count > 0).then_some(ArgValue::Uint(count))
}

/// Draws one bar across the dispatch, with the bounds, notes and counts as arguments.
pub(super) fn draw_trace_info(
    section: &mut Section<'_>,
    parent: TrackId,
    plan: &TracePlan<'_>,
    dispatch: &DispatchPlan<'_>,
) {
    let timeline = dispatch.timeline;
    let args = trace_info_args(plan, dispatch).list;
    let key = |name| format!("swimlane_merge.{}.{name}", timeline.name);
    section.attributes.extend(args.iter().map(|(name, value)| (key(name), value.clone())));
    let track = section.track(parent, "Trace info", TrackKind::Lane);
    let content = section.synthetic("Trace info", SUMMARY, Some(PALE_BLUE), args);
    let extent = timeline.extent().map_or(Span::new(0, 0), ns);
    // A dispatch that lies outside the window must still say why it is empty.
    let span = if plan.options.overlaps(extent) {
        plan.options.clip(extent)
    } else {
        Span::new(extent.start, extent.start)
    };
    section.bar(track, span, content);
}

fn trace_info_args(plan: &TracePlan<'_>, dispatch: &DispatchPlan<'_>) -> NamedArgs {
    let timeline = dispatch.timeline;
    let ranks = timeline.ranks().count();
    let mut args = NamedArgs::default();
    args.add("dispatch", ArgValue::text(&timeline.name));
    args.add("dispatch_id", timeline.id.map(|(run, slot)| ArgValue::Text(format!("{run}:{slot}"))));
    args.add("ranks", ArgValue::Uint(ranks as u64));
    args.add("links", ArgValue::Uint(timeline.links.len() as u64));
    args.add("clock", ArgValue::text(timeline.base.name()));
    args.add("times_shifted_by_ns", (plan.shift_ns != 0).then_some(ArgValue::Int(plan.shift_ns)));
    if let Some(extent) = timeline.extent().filter(|_| timeline.base == TimeBase::Wall) {
        let start = DateTime::from_timestamp_nanos(extent.start.ns());
        args.add("start", ArgValue::Text(start.to_rfc3339_opts(SecondsFormat::Micros, true)));
    }
    if ranks > 1 {
        let proven = timeline.uncertainty.proven_ns.map(ArgValue::Uint);
        args.add("uncertainty_proven_ns", proven.unwrap_or(ArgValue::text("unbounded")));
    }
    args.add("uncertainty_with_links_ns", timeline.uncertainty.with_links_ns.map(ArgValue::Uint));
    for (kind, word) in [(NoteKind::Assumption, "assumption"), (NoteKind::Warning, "warning")] {
        for note in timeline.notes(kind) {
            args.add(&format!("{word}_{}", note.code), ArgValue::text(&note.message));
        }
    }
    args.options(plan.options);
    args.record_counts(&dispatch.selections);
    args.add("cross_rank_arrows_left_out", positive(dispatch.cross_arrows.left_out));
    args.add("written_by", ArgValue::text(concat!("swimlane-merge ", env!("CARGO_PKG_VERSION"))));
    args
}

/// Draws one bar across a rank, named by its bound, with the evidence as arguments.
pub(super) fn draw_clock(
    section: &mut Section<'_>,
    parent: TrackId,
    timeline: &Timeline,
    selection: &Selection<'_>,
) {
    let (aligned, options) = (selection.aligned, selection.options);
    let Some(extent) = aligned.extent.map(ns).filter(|&extent| options.overlaps(extent)) else {
        return;
    };
    let (capture, evidence) = (&aligned.capture, aligned.evidence.join(", "));
    let mut args = NamedArgs::default();
    args.add("earlier_ns", aligned.bound.map(|bound| ArgValue::Uint(bound.earlier_ns)));
    args.add("later_ns", aligned.bound.map(|bound| ArgValue::Uint(bound.later_ns)));
    args.add("evidence", (!evidence.is_empty()).then_some(ArgValue::Text(evidence)));
    args.add("correction_ns", aligned.correction_ns.map(ArgValue::Int));
    args.add("frequency_hz", ArgValue::Uint(capture.clock.rate.hz()));
    args.add("file", ArgValue::text(capture.path.display()));
    args.add("host", capture.host.as_ref().map(ArgValue::text));
    args.add("level", capture.level.map(|level| ArgValue::Uint(level.into())));
    for (name, value) in &capture.facts {
        args.add(name, ArgValue::text(value));
    }
    args.record_counts(std::slice::from_ref(selection));

    let track = section.track(parent, "Clock", TrackKind::Lane);
    let content =
        section.synthetic(&clock_title(timeline, selection), SUMMARY, Some(PALE_BLUE), args.list);
    section.bar(track, options.clip(extent), content);
}

fn clock_title(timeline: &Timeline, selection: &Selection<'_>) -> String {
    let host = match selection.aligned.bound {
        Some(of) => {
            format!("host time within -{}, +{}", at_most(of.earlier_ns), at_most(of.later_ns))
        }
        None => "no bound on host time".to_owned(),
    };
    let Some(with_links) = timeline.uncertainty.with_links_ns else { return host };
    format!("{host}; if the links hold, within {} of the other ranks", at_most(with_links))
}
