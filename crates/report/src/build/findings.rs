//! The answer, the findings and what goes with them.

use std::cmp::Reverse;

use swimlane_timeline::{self as merge, GapKind, Timeline};

use crate::{
    Answer, Detail, Doubt, DoubtReason, Finding, FindingCause, OneCard, PathStep, Pattern, Share,
    Speedup, Step, Traffic,
};

/// A report stays small however long the critical path is.
const MAX_PATH_STEPS: usize = 256;

pub(super) fn answer(answer: merge::Answer) -> (Answer, Option<Doubt>) {
    let mut rank = None;
    let (reason, open_ns) = match answer {
        merge::Answer::Slowed => return (Answer::Slowed, None),
        merge::Answer::Balanced => return (Answer::Balanced, None),
        merge::Answer::Hung => return (Answer::Hung, None),
        merge::Answer::Undecided(doubt) => match doubt {
            merge::Doubt::NoLinks => (DoubtReason::NoLinks, None),
            merge::Doubt::SuspectedWait => (DoubtReason::SuspectedWait, None),
            merge::Doubt::UnlinkedCalls(ns) => (DoubtReason::UnlinkedCalls, Some(ns)),
            merge::Doubt::AbsentRanks(ns) => (DoubtReason::AbsentRanks, Some(ns)),
            merge::Doubt::LostRecords(ns) => (DoubtReason::LostRecords, Some(ns)),
            merge::Doubt::LateFinish(late, ns) => {
                rank = Some(late.into());
                (DoubtReason::LateFinish, Some(ns))
            }
            merge::Doubt::CallsOnly => (DoubtReason::CallsOnly, None),
            merge::Doubt::Clocks => (DoubtReason::Clocks, None),
        },
    };
    (Answer::Undecided, Some(Doubt { reason, open_ns, rank }))
}

pub(super) fn finding(finding: &merge::Finding) -> Finding {
    let (cause, detail) = match finding.cause {
        merge::Cause::Compute => (FindingCause::Compute, None),
        merge::Cause::UnevenShares => (FindingCause::Compute, Some(Detail::UnevenShares)),
        merge::Cause::Host => (FindingCause::Host, None),
        merge::Cause::Untraced => (FindingCause::Host, Some(Detail::Untraced)),
        merge::Cause::Idle => (FindingCause::Host, Some(Detail::Gaps)),
        merge::Cause::Lingering => (FindingCause::Host, Some(Detail::Lingering)),
        merge::Cause::LaunchSkew => (FindingCause::LaunchSkew, None),
        merge::Cause::Missing => (FindingCause::Missing, None),
        merge::Cause::Stalled => (FindingCause::Missing, Some(Detail::Stalled)),
        merge::Cause::Mismatch => (FindingCause::Missing, Some(Detail::Mismatch)),
        merge::Cause::Uncaptured => (FindingCause::Missing, Some(Detail::Uncaptured)),
        merge::Cause::Communication => (FindingCause::Communication, None),
        merge::Cause::SlowGroup => (FindingCause::Communication, Some(Detail::SlowGroup)),
        merge::Cause::Bubble => (FindingCause::Scheduling, Some(Detail::Bubble)),
        merge::Cause::Gaps => (FindingCause::Scheduling, Some(Detail::Gaps)),
    };
    Finding {
        ranks: numbers(&finding.ranks),
        nodes: finding.ranks.iter().filter_map(|rank| rank.node).collect(),
        set: finding.set.clone(),
        cause,
        detail,
        mixed: finding.is_mixed,
        names: finding.names.clone(),
        nested: finding.nested,
        longer_ns: finding.longer_ns,
        steps: finding.steps.clone(),
        pattern: finding.pattern.map(|pattern| match pattern {
            merge::Pattern::Steady => Pattern::Steady,
            merge::Pattern::Occasional => Pattern::Occasional,
            merge::Pattern::Moving => Pattern::Moving,
        }),
        saves_ns: finding.saves_ns,
        saves_range_ns: finding.saves_range_ns,
    }
}

fn numbers(ranks: &[swimlane_model::Rank]) -> Vec<u32> {
    ranks.iter().map(|rank| rank.number).collect()
}

pub(super) fn steps(timeline: &Timeline) -> Vec<Step> {
    let steps = timeline.analysis.steps.iter();
    steps
        .map(|it| Step {
            number: it.number,
            span_ns: it.span_ns,
            late_ranks: numbers(&it.late_ranks),
        })
        .collect()
}

pub(super) fn traffic(traffic: &merge::GroupTraffic) -> Traffic {
    let per_second = |bytes: u64| {
        let rate =
            (u128::from(bytes) * 1_000_000_000).checked_div(traffic.transfer_ns.try_into().ok()?);
        rate?.try_into().ok()
    };
    let is_uneven = |&(_, share): &(_, f64)| share * traffic.ranks.len() as f64 > 1.05;
    Traffic {
        group: traffic.group.clone(),
        name: traffic.name.clone(),
        ranks: numbers(&traffic.ranks),
        count: traffic.count,
        bytes: traffic.bytes,
        transfer_ns: traffic.transfer_ns,
        bytes_per_second: traffic.bytes.and_then(per_second),
        greatest_share: traffic.greatest_share.filter(is_uneven).map(|(rank, share)| Share {
            rank: rank.number,
            percent: (share * 1000.0).round() / 10.0,
        }),
    }
}

pub(super) fn one_card(timeline: &Timeline) -> Option<OneCard> {
    let analysis = &timeline.analysis;
    let (limits, start) = (analysis.limits.as_ref()?, analysis.ranks.first()?.span?.start);
    let speedup =
        |(name, saves_ns): &(String, i64)| Speedup { name: name.clone(), saves_ns: *saves_ns };
    let speedups = limits.speedups.iter().map(speedup).collect();
    let mut card = OneCard { floor_ns: limits.floor_ns, speedups, ..OneCard::default() };
    let (mut now, mut steps) = (start, Vec::new());
    for step in &analysis.critical_path {
        let gap_ns = (step.span.start - now).max(0);
        match step.gap_before {
            GapKind::Data => card.data_wait_ns = card.data_wait_ns.saturating_add(gap_ns),
            GapKind::Core => card.core_wait_ns = card.core_wait_ns.saturating_add(gap_ns),
            GapKind::Other => {}
        }
        now = step.span.end;
        steps.push((step, gap_ns));
    }
    steps.sort_by_key(|&(step, gap_ns)| Reverse(step.span.length().saturating_add(gap_ns)));
    steps.truncate(MAX_PATH_STEPS);
    steps.sort_by_key(|(step, _)| step.span);
    card.path.extend(steps.into_iter().map(|(step, gap_ns)| PathStep {
        name: super::blame::name_of(timeline, step).to_owned(),
        at_ns: step.span.start - start,
        length_ns: step.span.length(),
        gap_ns,
        gap: match step.gap_before {
            GapKind::Data => Some("data_wait".to_owned()),
            GapKind::Core => Some("core_wait".to_owned()),
            GapKind::Other => None,
        },
    }));
    Some(card)
}
