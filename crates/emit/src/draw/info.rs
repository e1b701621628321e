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
use crate::plan::{Dispatch, Plan};
use crate::selection::Selection;
use crate::sheet::{Fact, Sheet, TrackId, TrackKind};
use crate::{Detail, Omitted, Options};

/// Arguments in order. Perfetto keeps only the last of a name, so a repeat gets a number.
#[derive(Default)]
struct Facts {
    list: Vec<(String, Fact)>,
    uses: BTreeMap<String, usize>,
}

impl Facts {
    fn add(&mut self, name: &str, fact: impl Into<Option<Fact>>) {
        let Some(fact) = fact.into() else { return };
        let uses = self.uses.entry(name.to_owned()).or_default();
        *uses += 1;
        self.list.push((if *uses == 1 { name.to_owned() } else { format!("{name}_{uses}") }, fact));
    }

    /// Adds counts by reason, as `WHAT_left_out_REASON`.
    fn left_out(&mut self, what: &str, counts: &BTreeMap<&'static str, u64>) {
        for (reason, &count) in counts {
            self.add(&format!("{what}_left_out_{reason}"), Fact::Uint(count));
        }
    }

    /// Adds the account of some captures' records: the readers' part, and the options'.
    fn account(&mut self, selections: &[Selection<'_>]) {
        let (mut rows, mut records) = (RecordCounts::default(), RecordCounts::default());
        let mut omitted = Omitted::default();
        for selection in selections {
            let capture = &selection.aligned.capture;
            for (sum, part) in [(&mut rows, &capture.kernel_rows), (&mut records, &capture.records)]
            {
                sum.read += part.read;
                add_up(&mut sum.left_out, &part.left_out);
            }
            add_up(&mut rows.left_out, &selection.omitted.kernel_rows);
            add_up(&mut omitted.slices, &selection.omitted.slices);
            add_up(&mut omitted.samples, &selection.omitted.samples);
            omitted.flows += selection.omitted.flows;
        }
        self.add("kernel_rows_read", Fact::Uint(rows.read));
        self.add("kernel_rows_drawn", Fact::Uint(rows.drawn()));
        self.left_out("kernel_rows", &rows.left_out);
        self.add("records_read", Fact::Uint(records.read));
        self.left_out("records", &records.left_out);
        self.left_out("slices", &omitted.slices);
        self.left_out("counter_samples", &omitted.samples);
        self.add("local_arrows_left_out", positive(omitted.flows));
    }

    fn options(&mut self, options: &Options) {
        self.add("window_from_ns", options.from_ns.map(Fact::Int));
        self.add("window_to_ns", options.to_ns.map(Fact::Int));
        if let Some(views) = &options.views {
            let names: Vec<_> = views.iter().map(|view| view.name()).collect();
            self.add("views", Fact::Text(names.join(", ")));
        }
        self.add("detail", (options.detail == Detail::Tasks).then(|| Fact::text("tasks")));
    }
}

fn add_up(sums: &mut BTreeMap<&'static str, u64>, counts: &BTreeMap<&'static str, u64>) {
    for (&reason, count) in counts {
        *sums.entry(reason).or_default() += count;
    }
}

fn positive(count: u64) -> Option<Fact> {
    (count > 0).then_some(Fact::Uint(count))
}

/// Draws one bar across the dispatch, with its facts as arguments.
pub(super) fn draw_trace_info(
    sheet: &mut Sheet<'_>,
    parent: TrackId,
    plan: &Plan<'_>,
    dispatch: &Dispatch<'_>,
) {
    let timeline = dispatch.timeline;
    let facts = trace_facts(plan, dispatch).list;
    let key = |name| format!("swimlane_merge.{}.{name}", timeline.name);
    sheet.attributes.extend(facts.iter().map(|(name, fact)| (key(name), fact.clone())));
    let track = sheet.track(parent, "Trace info", TrackKind::Lane);
    let content = sheet.mark("Trace info", SUMMARY, Some(PALE_BLUE), facts);
    let extent = timeline.extent().map_or(Span::new(0, 0), ns);
    // A dispatch that lies outside the window must still say why it is empty.
    let span = if plan.options.overlaps(extent) {
        plan.options.clip(extent)
    } else {
        Span::new(extent.start, extent.start)
    };
    sheet.bar(track, span, content);
}

fn trace_facts(plan: &Plan<'_>, dispatch: &Dispatch<'_>) -> Facts {
    let timeline = dispatch.timeline;
    let ranks = timeline.ranks().count();
    let mut facts = Facts::default();
    facts.add("dispatch", Fact::text(&timeline.name));
    facts.add("dispatch_id", timeline.id.map(|(run, slot)| Fact::Text(format!("{run}:{slot}"))));
    facts.add("ranks", Fact::Uint(ranks as u64));
    facts.add("links", Fact::Uint(timeline.links.len() as u64));
    facts.add("clock", Fact::text(timeline.base.name()));
    facts.add("times_shifted_by_ns", (plan.shift_ns != 0).then_some(Fact::Int(plan.shift_ns)));
    if let Some(extent) = timeline.extent().filter(|_| timeline.base == TimeBase::Wall) {
        let start = DateTime::from_timestamp_nanos(extent.start.ns());
        facts.add("start", Fact::Text(start.to_rfc3339_opts(SecondsFormat::Micros, true)));
    }
    if ranks > 1 {
        let proven = timeline.uncertainty.proven_ns;
        facts.add("uncertainty_proven_ns", proven.map_or(Fact::text("unbounded"), Fact::Uint));
    }
    facts.add("uncertainty_with_links_ns", timeline.uncertainty.with_links_ns.map(Fact::Uint));
    for (kind, word) in [(NoteKind::Assumption, "assumption"), (NoteKind::Warning, "warning")] {
        for note in timeline.notes(kind) {
            facts.add(&format!("{word}_{}", note.code), Fact::text(&note.message));
        }
    }
    facts.options(plan.options);
    facts.account(&dispatch.selections);
    facts.add("cross_rank_arrows_left_out", positive(dispatch.crossings.left_out));
    facts.add("written_by", Fact::text(concat!("swimlane-merge ", env!("CARGO_PKG_VERSION"))));
    facts
}

/// Draws one bar across a rank, named by its bound, with the evidence as arguments.
pub(super) fn draw_clock(
    sheet: &mut Sheet<'_>,
    parent: TrackId,
    timeline: &Timeline,
    selection: &Selection<'_>,
) {
    let (aligned, options) = (selection.aligned, selection.options);
    let Some(extent) = aligned.extent.map(ns).filter(|&extent| options.overlaps(extent)) else {
        return;
    };
    let (capture, evidence) = (&aligned.capture, aligned.evidence.join(", "));
    let mut facts = Facts::default();
    facts.add("earlier_ns", aligned.bound.map(|bound| Fact::Uint(bound.earlier_ns)));
    facts.add("later_ns", aligned.bound.map(|bound| Fact::Uint(bound.later_ns)));
    facts.add("evidence", (!evidence.is_empty()).then_some(Fact::Text(evidence)));
    facts.add("correction_ns", aligned.correction_ns.map(Fact::Int));
    facts.add("frequency_hz", Fact::Uint(capture.clock.rate.hz()));
    facts.add("file", Fact::text(capture.path.display()));
    facts.add("host", capture.host.as_ref().map(Fact::text));
    facts.add("level", capture.level.map(|level| Fact::Uint(level.into())));
    for (name, value) in &capture.facts {
        facts.add(name, Fact::text(value));
    }
    facts.account(std::slice::from_ref(selection));

    let track = sheet.track(parent, "Clock", TrackKind::Lane);
    let content =
        sheet.mark(&clock_title(timeline, selection), SUMMARY, Some(PALE_BLUE), facts.list);
    sheet.bar(track, options.clip(extent), content);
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
