//! The costliest step as a small timeline.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;
use swimlane_clock::{Span, Time};
use swimlane_timeline::{Activity, Timeline};

use super::blame::name_of;
use crate::{Excerpt, ExcerptRow, RankId, Stretch};

const ROWS: usize = 12;
/// Into how many parts the time is cut. Each is a few pixels of a page.
const PARTS: i64 = 300;
/// A stretch of the critical path that is shorter than the excerpt over this has no room for a name.
const STRETCHES: i64 = 40;

/// The excerpt of a dispatch whose kernels ran in `whole`.
pub(super) fn of(timeline: &Timeline, ids: &[RankId], whole: Span<Time>) -> Excerpt {
    let steps = timeline.analysis.steps.iter().enumerate().rev();
    let costliest = steps.max_by_key(|(_, step)| (!step.late_ranks.is_empty(), step.span_ns));
    let window = costliest.map_or(whole, |(_, step)| {
        let start = whole.start.plus(step.start_ns);
        Span::new(start, start.plus(step.span_ns))
    });
    let row = |rank: usize| ExcerptRow {
        id: ids[rank],
        activity: activity(&timeline.analysis.activity[rank], window),
        path: path(timeline, rank, window),
    };
    let ranks = chosen_ranks(timeline, costliest.map_or(0, |(index, _)| index), window);
    Excerpt {
        step: costliest.map(|(_, step)| step.number),
        length_ns: window.length(),
        rows: ranks.into_iter().map(row).collect(),
    }
}

/// The ranks that are longest on the critical path or lost most, and then an even sample of all.
fn chosen_ranks(timeline: &Timeline, step: usize, window: Span<Time>) -> BTreeSet<usize> {
    let ranks = &timeline.analysis.ranks;
    let mut on_path = vec![0_i64; ranks.len()];
    for part in &timeline.analysis.critical_path {
        on_path[part.capture] = on_path[part.capture].saturating_add(overlap(part.span, window));
    }
    let greatest = |weight: &dyn Fn(usize) -> i64| {
        let weighty = (0..ranks.len()).filter(|&rank| weight(rank) > 0);
        weighty.sorted_by_key(|&rank| Reverse(weight(rank))).take(ROWS / 4)
    };
    let excess = |rank: usize| ranks[rank].excess_ns.get(step).copied().unwrap_or(0);
    let mut chosen = BTreeSet::from_iter(greatest(&|rank| on_path[rank]).chain(greatest(&excess)));
    let others = Vec::from_iter((0..ranks.len()).filter(|rank| !chosen.contains(rank)));
    let stride = others.len().div_ceil(ROWS - chosen.len()).max(1);
    chosen.extend(others.into_iter().step_by(stride));
    chosen
}

fn overlap(a: Span<Time>, b: Span<Time>) -> i64 {
    (a.end.min(b.end) - a.start.max(b.start)).max(0)
}

/// One letter for each part of `window`. The `pieces` are in order, and do not overlap.
fn activity(mut pieces: &[(Activity, Span<Time>)], window: Span<Time>) -> String {
    let (each, rest) = (window.length() / PARTS, window.length() % PARTS);
    let edge = |part: i64| window.start.plus(each * part + rest * part / PARTS);
    let letter = |part: i64| {
        let part = Span::new(edge(part), edge(part + 1));
        pieces = &pieces[pieces.partition_point(|(_, span)| span.end <= part.start)..];
        let inside = pieces.iter().take_while(|(_, span)| span.start < part.end);
        let time = |wanted| {
            let of_kind = inside.clone().filter(|(activity, _)| *activity == wanted);
            of_kind.map(|&(_, span)| overlap(span, part)).fold(0, i64::saturating_add)
        };
        let times = [(Activity::Idle, 'i'), (Activity::Wait, 'w'), (Activity::Compute, 'c')]
            .map(|(activity, letter)| (time(activity), letter));
        let most = times.into_iter().filter(|&(ns, _)| ns > 0).max_by_key(|&(ns, _)| ns);
        most.map_or('-', |(_, letter)| letter)
    };
    (0..PARTS).map(letter).collect()
}

fn path(timeline: &Timeline, rank: usize, window: Span<Time>) -> Vec<Stretch> {
    let own = timeline.analysis.critical_path.iter().filter(|part| part.capture == rank);
    let long = own.filter(|part| overlap(part.span, window) > window.length() / STRETCHES);
    long.map(|part| Stretch {
        name: name_of(timeline, part).to_owned(),
        at_ns: (part.span.start - window.start).max(0),
        length_ns: overlap(part.span, window),
    })
    .collect()
}
