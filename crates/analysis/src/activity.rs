//! Dividing a rank's span into compute, wait and idle.

use swimlane_clock::{Span, Time};
use swimlane_model::KernelExecution;

use crate::inputs::RankInput;
use crate::results::{Activity, RankTime};

/// What `rank` was doing at each instant, and for how long in all. An operator does no work while
/// it is `blocked` on a call.
pub(crate) fn divide(
    rank: &RankInput<'_>,
    blocked: &[Span],
) -> (Vec<(Activity, Span<Time>)>, RankTime) {
    let Some(span) = rank.span() else { return Default::default() };
    let (stays, mut by_task) = (rank.stays, vec![None; rank.capture.tasks.len()]);
    stays.iter().for_each(|stay| by_task[stay.task.index()] = Some(stay));
    let runs = || rank.capture.executions.iter();
    let stay = |run: &KernelExecution| by_task[run.task.index()];
    let running = union(runs().filter(|run| stay(run).is_none()).map(|run| run.span));
    let own_work = without(running, &union(blocked.iter().copied()));
    let in_collectives = runs()
        .filter_map(|run| Some(Span::new(run.span.start.max(stay(run)?.waited.end), run.span.end)));
    let work = union(own_work.iter().copied().chain(in_collectives));
    let pieces = partition(span, &work, &union(stays.iter().map(|stay| stay.waited)));

    let rate = rank.capture.clock.rate;
    let total_ns = |wanted| {
        let of_kind = pieces.iter().filter(|(activity, _)| *activity == wanted);
        rate.ns(of_kind.map(|(_, piece)| piece.length()).fold(0, i64::saturating_add))
    };
    let (compute_ns, exposed_wait_ns) = (total_ns(Activity::Compute), total_ns(Activity::Wait));
    let time = RankTime {
        span: Some(rank.mapping.span(span)),
        compute_ns,
        collective_ns: rate.ns(length(&work).saturating_sub(length(&own_work))),
        exposed_wait_ns,
        idle_ns: (rank.ns(span) - compute_ns).saturating_sub(exposed_wait_ns).max(0),
        waits: stays.iter().map(|stay| (stay.task, rank.ns(stay.waited))).collect(),
        ..RankTime::default()
    };
    let pieces = pieces.into_iter().map(|(activity, piece)| (activity, rank.mapping.span(piece)));
    (pieces.collect(), time)
}

fn length(spans: &[Span]) -> i64 {
    spans.iter().map(|span| span.length()).fold(0, i64::saturating_add)
}

/// The same instants as `spans`, in order and with no overlap.
fn union(spans: impl Iterator<Item = Span>) -> Vec<Span> {
    // The blocks of a task mostly overlap, so joining neighbours first leaves little to sort.
    let join = |joined: &mut Vec<Span>, span: Span| match joined.last_mut() {
        Some(last) if span.start <= last.end && last.start <= span.end => *last = last.hull(span),
        _ => joined.push(span),
    };
    let (mut rough, mut exact) = (Vec::new(), Vec::new());
    spans.filter(|span| span.start < span.end).for_each(|span| join(&mut rough, span));
    rough.sort_unstable();
    rough.into_iter().for_each(|span| join(&mut exact, span));
    exact
}

/// The instants of `spans` that are not in `holes`. Both are in order and have no overlap.
fn without(spans: Vec<Span>, holes: &[Span]) -> Vec<Span> {
    let mut kept = Vec::with_capacity(spans.len());
    for Span { mut start, end } in spans {
        let later = &holes[holes.partition_point(|hole| hole.end <= start)..];
        for hole in later.iter().take_while(|hole| hole.start < end) {
            kept.extend((start < hole.start).then(|| Span::new(start, hole.start)));
            start = hole.end;
        }
        kept.extend((start < end).then(|| Span::new(start, end)));
    }
    kept
}

/// Cuts `whole` into pieces. Work hides a wait that runs beside it.
fn partition<'a>(
    whole: Span,
    mut work: &'a [Span],
    mut waits: &'a [Span],
) -> Vec<(Activity, Span)> {
    let mut pieces = Vec::new();
    let mut now = whole.start;
    while now < whole.end {
        for spans in [&mut work, &mut waits] {
            *spans = &spans[spans.iter().take_while(|span| span.end <= now).count()..];
        }
        let next = |spans: &[Span]| spans.first().map_or(whole.end, |span| span.start);
        let (activity, end) = match (work.first(), waits.first()) {
            (Some(busy), _) if busy.start <= now => (Activity::Compute, busy.end),
            (_, Some(wait)) if wait.start <= now => (Activity::Wait, wait.end.min(next(work))),
            _ => (Activity::Idle, next(work).min(next(waits))),
        };
        pieces.push((activity, Span::new(now, end.min(whole.end))));
        now = end;
    }
    pieces
}

#[cfg(test)]
mod tests {
    use swimlane_clock::Ticks;

    use super::*;

    fn span((start, end): (i64, i64)) -> Span {
        Span::new(Ticks(start), Ticks(end))
    }

    #[test]
    fn work_hides_a_wait_that_runs_beside_it() {
        let work = union([(40, 50), (0, 10), (5, 20), (90, 100), (60, 60)].map(span).into_iter());
        let waits = union([(15, 45), (42, 70)].map(span).into_iter());
        let expected = [
            (Activity::Compute, (0, 20)),
            (Activity::Wait, (20, 40)),
            (Activity::Compute, (40, 50)),
            (Activity::Wait, (50, 70)),
            (Activity::Idle, (70, 90)),
            (Activity::Compute, (90, 100)),
        ];
        assert_eq!(partition(span((0, 100)), &work, &waits), expected.map(|(a, s)| (a, span(s))));
    }
}
