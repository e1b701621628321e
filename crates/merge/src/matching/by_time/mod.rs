//! Waits that are found from the times alone, in any format and whatever the kernels are called.
//!
//! A wait's length differs between ranks by just what brings their ends together. One such kernel
//! proves nothing, since slow compute looks the same, so [`agreement`] weighs each kernel against a
//! reference: a known link, a clock that the ranks share, or the ends of a second uneven kernel. A
//! kernel that passes is *confirmed*, and becomes inferred links. One that may be a wait and would
//! change the answer is *suspected*.

mod agreement;
mod references;
mod search;
mod series;
mod thresholds;

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use swimlane_clock::Ticks;
use swimlane_model::{Capture, Code, LinkKind, Note, TaskId};

use self::search::Search;
use self::series::{Occurrence, Series, TasksByName, spread};
use self::thresholds::{SATISFIED_NS, TRIED_PERCENT};
use super::family::{Assumption, Family, Matched, link, linked_waits};
use super::wait::Wait;
use crate::dispatch::Roster;
use crate::{Basis, Member, SuspectedWait, wording};

/// Adds the waits that the times confirm to `matched`, and lists those that they leave open.
pub(super) fn apply(ranks: &[Capture], roster: Roster, matched: &mut Matched) {
    if ranks.len() < 2 {
        return;
    }
    let mut linked: FxHashSet<_> = linked_waits(&matched.families).collect();
    let tasks = TasksByName::of_ranks(ranks, &matched.waits, &linked);
    let job_ns = ranks.iter().filter_map(length_ns).max().unwrap_or(0);
    let known_ends: Vec<_> = ranks.iter().zip(&matched.waits).map(ends_of_waits).collect();
    let proposed = references::proposed_groups(ranks);
    let mut groups = Vec::from_iter(references::by_group(ranks, &matched.families, &proposed));
    // What holds among many ranks holds among some of them too, so the largest group goes first.
    groups.sort_by_key(|(group, _)| std::cmp::Reverse(group.len()));

    let mut suspects = Vec::new();
    for (group, references) in groups {
        let is_everyone = group.len() == ranks.len();
        let mut open = series::uneven(&group, &tasks, ranks, job_ns / 100 * TRIED_PERCENT);
        open.retain(|series| {
            (series.is_proposed || !ends_with_a_known_wait(series, &known_ends))
                && !series.is_among(&linked)
        });
        let resolution_ns = references::resolution_ns(&group, ranks);
        let mut search = Search::new(open, references, resolution_ns, !matched.families.is_empty());
        let size = if is_everyone { roster.size } else { group.len() };
        // Without one of its members, a link would clear the very rank that may be to blame.
        let can_link = |series: &Series<'_>| {
            let proposed = tasks[group[0]].proposed_ranks(series.name);
            !roster.some_lost && proposed.is_none_or(|count| count as usize == size)
        };
        let known = matched.families.len();
        while let Some(series) = search.next_confirmed(can_link) {
            add_links(&series, ranks, matched);
        }
        linked.extend(linked_waits(&matched.families[known..]));
        if is_everyone {
            suspects = search.suspects(job_ns, matched.waits.iter().all(BTreeMap::is_empty));
        }
    }
    // A known sender that is long on one rank is a slow sender.
    let members = matched.families.iter().flat_map(|it| &it.links).flat_map(|it| &it.members);
    linked.extend(members.filter_map(|member| Some((member.capture, member.sends?))));
    suspects.retain(|series| !series.is_among(&linked));
    matched.suspected = suspects.iter().map(|series| suspect(series, ranks)).collect();
    for &(at, task, _) in matched.suspected.iter().flat_map(|suspected| &suspected.tasks) {
        matched.waits[at].insert(task, Wait { task, over_by: None });
    }
    matched.notes.extend(note_on_suspected(&matched.suspected));
}

fn note_on_suspected(suspected: &[SuspectedWait]) -> Option<Note> {
    let describe = |it: &SuspectedWait| {
        let by = swimlane_clock::words::duration(it.unevenness_ns);
        format!("{:.80} (its length differs between ranks by {by})", it.name)
    };
    (!suspected.is_empty()).then(|| {
        let message = format!(
            "the times do not show whether this waits for other ranks or is slow compute: {}. The \
             difference is counted as waiting. If it does wait, declare it in a \
             rule; if not, give `--no-infer`",
            wording::list(suspected.iter().map(describe), ", ")
        );
        Note::warning(Code::SuspectedWait, message)
    })
}

/// From a rank's first task to its last.
fn length_ns(capture: &Capture) -> Option<i64> {
    let whole = capture.span_of_tasks()?;
    Some(capture.clock.rate.ns(whole.length()))
}

fn ends_of_waits((capture, waits): (&Capture, &BTreeMap<TaskId, Wait>)) -> Vec<i64> {
    let spans = waits.keys().filter_map(|&task| capture.tasks[task].span);
    spans.map(|span| capture.clock.rate.ns(span.end.0)).sorted_unstable().collect()
}

/// Whether `series` is uneven mostly where a known wait of its own rank ends during it. It may be
/// waiting for that one, as an operator does for its collective, and is then no link of its own.
fn ends_with_a_known_wait(series: &Series<'_>, known_ends: &[Vec<i64>]) -> bool {
    let covers_one = |task: &Occurrence| {
        let ends = &known_ends[task.member.capture];
        ends.get(ends.partition_point(|&end| end <= task.start)).is_some_and(|&it| it <= task.end)
    };
    let covering = series.places.iter().filter(|place| place.iter().any(covers_one));
    let unevenness = covering.map(|place| spread(place.iter().map(Occurrence::length)));
    unevenness.fold(0, i64::saturating_add) > series.unevenness_ns / 2
}

fn add_links(series: &Series<'_>, ranks: &[Capture], matched: &mut Matched) {
    // A kernel that the last rank leaves at once has no time to notify anyone. Then it only
    // waits, and all that is sure is that the notifying had not begun before the task ahead of it.
    let places = i64::try_from(series.places.len()).unwrap_or(i64::MAX);
    let only_waits = !series.is_proposed && series.least_ns() / places <= SATISFIED_NS;
    let by_end: Vec<_> = ranks.iter().filter(|_| only_waits).map(tasks_by_end).collect();
    let with_sender = |member: Member| {
        let ahead = by_end.get(member.capture).and_then(|tasks| {
            let start = member.waiting(&ranks[member.capture])?.start;
            tasks[..tasks.partition_point(|&(end, _)| end <= start)].last()
        });
        Member { sends: ahead.map(|&(_, task)| task).or(member.sends), ..member }
    };
    let mut links = Vec::new();
    for place in &series.places {
        let members: Vec<_> = place.iter().map(|task| with_sender(task.member)).collect();
        for (at, task) in members.iter().filter_map(|it| Some((it.capture, it.waits?))) {
            matched.waits[at].insert(task, Wait { task, over_by: None });
        }
        let is_barrier = members.iter().all(|member| member.sends == member.waits);
        let kind = if is_barrier { LinkKind::Barrier } else { LinkKind::Signal };
        links.extend(link((series.name, kind, Basis::Inferred), members, ranks));
    }
    let family = Family::new(series.name, Basis::Inferred, links);
    matched.families.push(Family { assumptions: [Assumption::WaitFromTimes].into(), ..family });
}

fn tasks_by_end(capture: &Capture) -> Vec<(Ticks, TaskId)> {
    let ends = capture.tasks.entries().filter_map(|(id, task)| Some((task.span?.end, id)));
    ends.sorted_unstable().collect()
}

fn suspect(series: &Series<'_>, ranks: &[Capture]) -> SuspectedWait {
    let first = series.places.iter().flatten().map(|task| task.member).next();
    let sender = first.filter(|member| member.sends != member.waits).and_then(|member| {
        member.sends.map(|task| ranks[member.capture].task_name(task).to_owned())
    });
    let mut tasks = Vec::new();
    for place in &series.places {
        let work_ns = place.iter().map(Occurrence::length).min().unwrap_or(0);
        tasks.extend(
            place.iter().filter_map(|it| Some((it.member.capture, it.member.waits?, work_ns))),
        );
    }
    SuspectedWait {
        name: series.name.to_owned(),
        sender,
        unevenness_ns: series.unevenness_ns,
        tasks,
    }
}
