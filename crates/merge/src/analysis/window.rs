//! The time over which whole ranks can be compared, given that some may have recorded more.

use swimlane_clock::{Span, Time};
use swimlane_model::LinkKind;

use super::history::History;
use super::profile::Profile;
use crate::{Link, Member};

#[derive(Clone, Copy)]
pub(super) enum Window {
    /// Each rank's own span, since all recorded the same part of the job.
    Whole,
    /// From the first meeting to the last, which cuts every program at one place.
    Aligned(Span<Time>),
    /// The time that all ranks recorded. It cuts each stage of a pipeline at another phase.
    Shared(Span<Time>),
}

impl Window {
    pub(super) fn new(history: &History<'_>, profiles: &[Profile<'_>]) -> Self {
        let spans = history.times.iter().filter_map(|time| time.span);
        let shared = spans.reduce(|a, b| {
            let start = a.start.max(b.start);
            Span::new(start, a.end.min(b.end).max(start))
        });
        let Some(shared) = shared.filter(|_| is_ragged(history)) else {
            return Self::Whole;
        };
        // A recording just short of three steps may hold only one whole step.
        let aligned = between_meetings(history, profiles);
        let aligned = aligned.filter(|aligned| aligned.length() > shared.length() / 3);
        aligned.map_or(Self::Shared(shared), Self::Aligned)
    }
}

/// Whether some ranks recorded more of the job than others. That shows in the calls that a rank has
/// wholly before its first link, or after its last. Either end casts doubt on both.
fn is_ragged(&History { ranks, links, .. }: &History<'_>) -> bool {
    let mut linked: Vec<Option<Span>> = vec![None; ranks.len()];
    for member in links.iter().flat_map(|link| &link.members) {
        let (rank, known) = (&ranks[member.capture], &mut linked[member.capture]);
        let bars = member.sends.into_iter().chain(member.waits).map(|task| rank.bar(task));
        *known = bars.chain(*known).reduce(Span::hull);
    }
    let differ = |is_outside: fn(Span, Span) -> bool| {
        let mut counts = ranks.iter().zip(&linked).filter_map(|(rank, &linked)| {
            let (linked, bars) = (linked?, rank.waiting.stays.iter().map(|it| rank.bar(it.task)));
            Some(bars.filter(|&bar| is_outside(bar, linked)).count())
        });
        counts.next().is_some_and(|first| counts.any(|other| other != first))
    };
    differ(|bar, linked| bar.start < linked.start && bar.end <= linked.start)
        || differ(|bar, linked| bar.start >= linked.end && bar.end > linked.end)
}

/// From the end of the first meeting to that of the last. A meeting is a barrier among all ranks
/// that none of them computes through.
fn between_meetings(history: &History<'_>, profiles: &[Profile<'_>]) -> Option<Span<Time>> {
    let has_stopped = |member: &Member| {
        let exit = history.ranks[member.capture].exit(member);
        exit.is_some_and(|(left, _)| !profiles[member.capture].is_at_work_before(left))
    };
    let is_meeting = |link: &Link| {
        link.kind == LinkKind::Barrier
            && link.members.len() == profiles.len()
            && link.members.iter().all(has_stopped)
    };
    let meetings = history.links.iter().zip(history.judged).filter(|(link, _)| is_meeting(link));
    let ends = meetings.map(|(_, judged)| judged.outcome.span.end);
    ends.map(|end| Span::new(end, end)).reduce(Span::hull)
}
