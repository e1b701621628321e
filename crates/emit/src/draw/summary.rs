//! A dispatch's own page: the verdict, the facts, the critical path and the links.

use swimlane_clock::Span;
use swimlane_clock::words::duration;
use swimlane_model::Sym;
use swimlane_timeline::{Grade, Link, Outcome, Step, Timeline};

use super::colours::{self, AMBER, PALE_BLUE};
use super::rank_name;
use super::{SUMMARY, info};
use crate::Options;
use crate::options::ns;
use crate::plan::{Page, Plan};
use crate::sheet::{Content, Fact, Sheet, Track, TrackId, TrackKind};

pub(super) fn draw<'a>(plan: &Plan<'_>, page: Page) -> Sheet<'a> {
    let timeline = plan.dispatches[page.dispatch].timeline;
    let (mut sheet, summary) = heading(plan, page);
    let about = "The chain of tasks that decided when the dispatch ended, coloured by rank";
    let track = lane(&mut sheet, summary, "Critical path", about);
    for step in steps(timeline, plan.options) {
        let content = path_step(&mut sheet, timeline, step);
        sheet.bar(track, ns(step.span), content);
    }
    let about = "Each communication between ranks, from the first arrival to the release";
    let track = lane(&mut sheet, summary, "Links", about);
    for (link, outcome) in links(timeline, plan.options) {
        let content = link_bar(&mut sheet, timeline, link, outcome);
        sheet.bar(track, ns(outcome.span), content);
    }
    sheet
}

/// How many bars [`draw`] makes.
pub(super) fn count(plan: &Plan<'_>, page: Page) -> usize {
    let (timeline, options) = (plan.dispatches[page.dispatch].timeline, plan.options);
    heading(plan, page).0.bars.len()
        + steps(timeline, options).count()
        + links(timeline, options).count()
}

fn steps<'a>(timeline: &'a Timeline, options: &Options) -> impl Iterator<Item = &'a Step> {
    timeline.analysis.critical_path.iter().filter(|step| options.overlaps(ns(step.span)))
}

fn links<'a>(
    timeline: &'a Timeline,
    options: &Options,
) -> impl Iterator<Item = (&'a Link, &'a Outcome)> {
    let all = timeline.links.iter().zip(&timeline.analysis.outcomes);
    all.filter(|(_, outcome)| options.overlaps(ns(outcome.span)))
}

/// The dispatch's group with its header row, and the Summary group with the facts.
fn heading<'a>(plan: &Plan<'_>, page: Page) -> (Sheet<'a>, TrackId) {
    let dispatch = &plan.dispatches[page.dispatch];
    let (timeline, count) = (dispatch.timeline, plan.dispatches.len());
    let mut sheet = Sheet::new(plan.ids(page), None);
    let (group, summary) =
        dispatch.frame.add_dispatch(&mut sheet, &timeline.name, page.dispatch, count);
    if count > 1 && page.dispatch == 0 {
        let root = sheet.track_at(None, 0, &format!("{count} dispatches"), TrackKind::Group);
        sheet.tracks[root].uuid = Track::ROOT;
    }
    draw_header(&mut sheet, group, timeline, plan.options);
    info::draw_trace_info(&mut sheet, summary, plan, dispatch);
    (sheet, summary)
}

fn lane(sheet: &mut Sheet<'_>, parent: TrackId, name: &str, description: &str) -> TrackId {
    let track = sheet.track(parent, name, TrackKind::Packed);
    description.clone_into(&mut sheet.tracks[track].description);
    track
}

/// Draws the dispatch's header row, which is all that shows when a trace is opened. Host spans can
/// dwarf the device's work, so the verdict spans everything, and the work gets a bar to zoom to.
fn draw_header(sheet: &mut Sheet<'_>, group: TrackId, timeline: &Timeline, options: &Options) {
    let visible = |span: Option<_>| span.map(ns).filter(|&span| options.overlaps(span));
    if let Some(extent) = visible(timeline.extent()).filter(|_| timeline.ranks().count() > 1) {
        let content = verdict(sheet, timeline);
        sheet.bar(group, options.clip(extent), content);
    }
    let kernels = timeline.analysis.ranks.iter().filter_map(|rank| rank.span);
    if let Some(work) = visible(kernels.reduce(Span::hull)) {
        let content = plain(sheet, "device work");
        sheet.bar(group, options.clip(work), content);
    }
}

fn plain(sheet: &mut Sheet<'_>, name: &str) -> Content {
    sheet.mark(name, SUMMARY, Some(PALE_BLUE), None::<(&str, Fact)>)
}

fn verdict(sheet: &mut Sheet<'_>, timeline: &Timeline) -> Content {
    let analysis = &timeline.analysis;
    let Some((late, verdict)) = analysis.late_rank.zip(analysis.verdict.as_ref()) else {
        return plain(sheet, "late rank undecided");
    };
    let (link, grade) = (&timeline.links[verdict.link].name, analysis.outcomes[verdict.link].grade);
    let cost_ns = analysis.ranks[late].cost_ns;
    let name = if verdict.minor {
        "no rank stands out".to_owned()
    } else {
        let (rank, cost) = (rank_name(timeline, late), duration(cost_ns.unsigned_abs()));
        format!("{rank} {}held the others up by {cost}, most at {link}", hedge(grade))
    };
    let facts = rank_facts(timeline, late, LATE).chain([
        ("cost_ns", Fact::Int(cost_ns)),
        ("grade", Fact::text(grade.name())),
        ("link", Fact::text(link)),
    ]);
    sheet.mark(&name, SUMMARY, Some(if verdict.minor { PALE_BLUE } else { AMBER }), facts)
}

fn hedge(grade: Grade) -> &'static str {
    if grade == Grade::Certain { "" } else { "likely " }
}

/// The names of the arguments that hold a rank's number and its node.
type RankKeys = (&'static str, &'static str);
const RANK: RankKeys = ("rank", "node");
const LATE: RankKeys = ("late_rank", "late_node");
const DRAWN_LAST: RankKeys = ("drawn_last_rank", "drawn_last_node");

fn rank_facts(
    timeline: &Timeline,
    capture: usize,
    keys: RankKeys,
) -> impl Iterator<Item = (&'static str, Fact)> + use<> {
    let rank = timeline.captures[capture].capture.rank;
    let numbers =
        [(keys.0, rank.map(|rank| rank.number)), (keys.1, rank.and_then(|rank| rank.node))];
    numbers.into_iter().filter_map(|(key, number)| Some((key, Fact::Uint(number?.into()))))
}

fn path_step(sheet: &mut Sheet<'_>, timeline: &Timeline, step: &Step) -> Content {
    let capture = &timeline.captures[step.capture].capture;
    let task = &capture.tasks[step.task];
    let kernel = &capture.strings[task.name];
    let label = (task.label != Sym::default()).then(|| &capture.strings[task.label]);
    let facts = rank_facts(timeline, step.capture, RANK)
        .chain(label.map(|label| ("task", Fact::text(label))));
    let name = format!("{kernel} on {}", rank_name(timeline, step.capture));
    sheet.mark(&name, SUMMARY, Some(colours::of_rank(step.capture)), facts)
}

fn link_bar(sheet: &mut Sheet<'_>, timeline: &Timeline, link: &Link, outcome: &Outcome) -> Content {
    let (last, lead) = (rank_name(timeline, outcome.last), outcome.lead);
    let by = duration(lead.estimate_ns.unsigned_abs());
    let (name, keys, colour) = match outcome.grade {
        Grade::Undecided => (link.name.clone(), DRAWN_LAST, PALE_BLUE),
        grade => (format!("{}: {last} {}last by about {by}", link.name, hedge(grade)), LATE, AMBER),
    };
    let mut facts = vec![
        ("link", Fact::text(&link.name)),
        ("kind", Fact::text(link.kind.name())),
        ("basis", Fact::text(link.basis.name())),
        ("members", Fact::Uint(link.members.len() as u64)),
        ("grade", Fact::text(outcome.grade.name())),
        ("lead_ns", Fact::Int(lead.estimate_ns)),
        ("cost_ns", Fact::Int(outcome.cost_ns)),
    ];
    facts.extend(rank_facts(timeline, outcome.last, keys));
    let bounds = [("lead_min_ns", lead.bounds.min_ns), ("lead_max_ns", lead.bounds.max_ns)];
    facts
        .extend(bounds.map(|(key, bound)| (key, bound.map_or(Fact::text("unbounded"), Fact::Int))));
    sheet.mark(&name, SUMMARY, Some(colour), facts)
}
