//! A dispatch's own section: the answer, `Trace info`, the critical path and the links.

use swimlane_clock::words::duration;
use swimlane_model::Sym;
use swimlane_model::names::short;
use swimlane_timeline::{Answer, Grade, Link, Outcome, PathStep, Timeline};

use super::colours::{self, AMBER, PALE_BLUE};
use super::{SUMMARY, info, rank_name};
use crate::TraceOptions;
use crate::options::ns;
use crate::plan::{SectionId, TracePlan};
use crate::section::{ArgValue, Content, Section, Track, TrackId, TrackKind};

pub(super) fn draw<'a>(plan: &TracePlan<'_>, id: SectionId) -> Section<'a> {
    let timeline = plan.dispatches[id.dispatch].timeline;
    let (mut section, path) = heading(plan, id);
    let about = "The chain of work that decided when the last kernel ended, coloured by rank";
    about.clone_into(&mut section.tracks[path].description);
    for step in steps(timeline, plan.options) {
        let content = path_step(&mut section, timeline, step);
        section.bar(path, ns(step.span), content);
    }
    let about = "Each communication between ranks, from the first arrival to the release";
    let track = section.track(path, "Links", TrackKind::Packed);
    about.clone_into(&mut section.tracks[track].description);
    for (link, outcome) in links(timeline, plan.options) {
        let content = link_bar(&mut section, timeline, link, outcome);
        section.bar(track, ns(outcome.span), content);
    }
    section
}

/// How many bars [`draw`] makes.
pub(super) fn count(plan: &TracePlan<'_>, id: SectionId) -> usize {
    let (timeline, options) = (plan.dispatches[id.dispatch].timeline, plan.options);
    heading(plan, id).0.bars.len()
        + steps(timeline, options).count()
        + links(timeline, options).count()
}

fn steps<'a>(timeline: &'a Timeline, options: &TraceOptions) -> impl Iterator<Item = &'a PathStep> {
    timeline.analysis.critical_path.iter().filter(|step| options.overlaps(ns(step.span)))
}

fn links<'a>(
    timeline: &'a Timeline,
    options: &TraceOptions,
) -> impl Iterator<Item = (&'a Link, &'a Outcome)> {
    let all = timeline.links.iter().zip(&timeline.analysis.outcomes);
    all.filter(|(_, outcome)| options.overlaps(ns(outcome.span)))
}

/// A section with the answer and `Trace info`, and the group of the critical path.
fn heading<'a>(plan: &TracePlan<'_>, id: SectionId) -> (Section<'a>, TrackId) {
    let dispatch = &plan.dispatches[id.dispatch];
    let (timeline, count) = (dispatch.timeline, plan.dispatches.len());
    let mut section = Section::new(plan.ids(id), None);
    let (group, path) =
        dispatch.shared_tracks.add_dispatch(&mut section, &timeline.name, id.dispatch);
    if count > 1 && id.dispatch == 0 {
        let root = section.track_at(None, 0, &format!("{count} dispatches"), TrackKind::Group);
        section.tracks[root].uuid = Track::ROOT;
    }
    let answer = plan.options.answers.get(id.dispatch).map_or(&[][..], Vec::as_slice);
    draw_answer(&mut section, group, timeline, answer, plan.options);
    info::draw_trace_info(&mut section, group, plan, dispatch);
    (section, path)
}

/// Draws each of the `sentences` across everything, so that it can be read at any zoom, and under
/// them a bar of the device's work to zoom back to.
fn draw_answer(
    section: &mut Section<'_>,
    group: TrackId,
    timeline: &Timeline,
    sentences: &[String],
    options: &TraceOptions,
) {
    let visible = |span: Option<_>| span.map(ns).filter(|&span| options.overlaps(span));
    if let Some(extent) = visible(timeline.extent()) {
        let is_held_up = matches!(timeline.analysis.answer, Answer::Slowed | Answer::Hung);
        let colour = Some(if is_held_up { AMBER } else { PALE_BLUE });
        let mut args = verdict_args(timeline);
        for sentence in sentences {
            let content = section.synthetic(sentence, SUMMARY, colour, args.drain(..));
            section.bar(group, options.clip(extent), content);
        }
    }
    if let Some(work) = visible(timeline.kernels_span()) {
        let no_args = None::<(&str, ArgValue)>;
        let content = section.synthetic("device work", SUMMARY, Some(PALE_BLUE), no_args);
        section.bar(group, options.clip(work), content);
    }
}

fn verdict_args(timeline: &Timeline) -> Vec<(&'static str, ArgValue)> {
    let analysis = &timeline.analysis;
    let Some((late, verdict)) = analysis.late_rank.zip(analysis.verdict.as_ref()) else {
        return Vec::new();
    };
    let others = [
        ("cost_ns", ArgValue::Int(analysis.ranks[late].cost_ns)),
        ("grade", ArgValue::text(analysis.outcomes[verdict.link].grade.name())),
        ("link", ArgValue::text(&timeline.links[verdict.link].name)),
    ];
    rank_args(timeline, late, LATE).chain(others).collect()
}

/// The names of the arguments that hold a rank's number and its node.
type RankKeys = (&'static str, &'static str);
const RANK: RankKeys = ("rank", "node");
const LATE: RankKeys = ("late_rank", "late_node");
const DRAWN_LAST: RankKeys = ("drawn_last_rank", "drawn_last_node");

fn rank_args(
    timeline: &Timeline,
    capture: usize,
    keys: RankKeys,
) -> impl Iterator<Item = (&'static str, ArgValue)> + use<> {
    let rank = timeline.captures[capture].capture.rank;
    let numbers =
        [(keys.0, rank.map(|rank| rank.number)), (keys.1, rank.and_then(|rank| rank.node))];
    numbers.into_iter().filter_map(|(key, number)| Some((key, ArgValue::Uint(number?.into()))))
}

fn path_step(section: &mut Section<'_>, timeline: &Timeline, step: &PathStep) -> Content {
    let capture = &timeline.captures[step.capture].capture;
    let kernel =
        Some(&capture.strings[step.name]).filter(|name| !name.is_empty()).unwrap_or("host");
    let label = step.task.map(|task| capture.tasks[task].label).filter(|&it| it != Sym::default());
    let label = label.map(|label| &capture.strings[label]);
    let args = rank_args(timeline, step.capture, RANK)
        .chain(label.map(|label| ("task", ArgValue::text(label))));
    // A narrow bar shows only the start of its name.
    let name = format!("{}: {}", rank_name(timeline, step.capture), short(kernel));
    section.synthetic(&name, SUMMARY, Some(colours::of_rank(step.capture)), args)
}

fn link_bar(
    section: &mut Section<'_>,
    timeline: &Timeline,
    link: &Link,
    outcome: &Outcome,
) -> Content {
    let (last, lead) = (rank_name(timeline, outcome.last), outcome.lead);
    let by = duration(lead.estimate_ns.unsigned_abs());
    let (name, keys, colour) = match outcome.grade {
        Grade::Undecided => (link.name.clone(), DRAWN_LAST, PALE_BLUE),
        Grade::Likely => {
            (format!("{}: {last} probably last by about {by}", link.name), LATE, AMBER)
        }
        Grade::Certain => (format!("{}: {last} last by about {by}", link.name), LATE, AMBER),
    };
    let mut args = vec![
        ("link", ArgValue::text(&link.name)),
        ("kind", ArgValue::text(link.kind.name())),
        ("basis", ArgValue::text(link.basis.name())),
        ("members", ArgValue::Uint(link.members.len() as u64)),
        ("grade", ArgValue::text(outcome.grade.name())),
        ("lead_ns", ArgValue::Int(lead.estimate_ns)),
        ("cost_ns", ArgValue::Int(outcome.cost_ns)),
    ];
    args.extend(rank_args(timeline, outcome.last, keys));
    let bounds = [("lead_min_ns", lead.bounds.min_ns), ("lead_max_ns", lead.bounds.max_ns)];
    args.extend(
        bounds.map(|(key, bound)| (key, bound.map_or(ArgValue::text("unbounded"), ArgValue::Int))),
    );
    section.synthetic(&name, SUMMARY, Some(colour), args)
}
