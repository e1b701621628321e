//! The verdict, the links and the critical path, summed by name.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use swimlane_model::RunsOn;
use swimlane_timeline::{self as merge, Lead, Timeline};

use crate::{
    Cause, CriticalPath, Grade, Link, LinkWait, Loss, PathShare, RankId, StartSkew, Verdict,
};

pub(super) fn verdict(timeline: &Timeline) -> Option<Verdict> {
    let analysis = &timeline.analysis;
    let merge::Verdict { link, minor, cause, losses } = analysis.verdict.as_ref()?;
    let outcome = &analysis.outcomes[*link];
    let loss = |loss: &merge::Loss| Loss {
        name: loss.name.clone(),
        late_ns: loss.late_ns,
        peer_ns: loss.peer_ns,
        lost_ns: loss.late_ns.saturating_sub(loss.peer_ns),
    };
    let cost_ns = analysis.ranks[analysis.late_rank?].cost_ns;
    let was_last = Some(outcome.last) == analysis.late_rank;
    let margin_ns = outcome.lead.bounds.min_ns.map(|least| least.saturating_neg().max(0));
    Some(Verdict {
        cost_ns,
        minor: *minor,
        link: timeline.links[*link].name.clone(),
        grade: if was_last { outcome.grade.into() } else { Grade::Undecided },
        late_by_ns: interval(outcome.lead).filter(|_| was_last),
        margin_ns: margin_ns.filter(|_| was_last).unwrap_or(outcome.span.length()),
        slow_sender: was_last && outcome.slow_sender,
        cause: match cause {
            Some(merge::Cause::LaunchSkew) => Cause::LaunchSkew,
            Some(merge::Cause::Compute | merge::Cause::UnevenShares) => Cause::Compute,
            Some(merge::Cause::Host | merge::Cause::Untraced | merge::Cause::Idle) => Cause::Idle,
            Some(merge::Cause::Lingering) => Cause::Upstream,
            _ => Cause::Unknown,
        },
        launch_ns: losses.launch_ns,
        compute_ns: losses.compute_ns,
        idle_ns: losses.idle_ns,
        upstream_ns: losses.upstream_ns,
        kernels: losses
            .kernels
            .iter()
            .map(loss)
            .filter(|loss| loss.lost_ns >= cost_ns / 100)
            .collect(),
    })
}

pub(super) fn start_skew(timeline: &Timeline, ids: &[RankId]) -> Option<StartSkew> {
    let start = timeline.analysis.start?;
    Some(StartSkew {
        skew_ns: start.skew_ns,
        last: (start.grade != merge::Grade::Undecided).then(|| ids[start.last]),
        grade: start.grade.into(),
        late_by_ns: interval(start.lead),
    })
}

pub(super) fn links(timeline: &Timeline, ids: &[RankId]) -> Vec<Link> {
    let by_name = (0..timeline.links.len()).into_group_map_by(|&index| &timeline.links[index].name);
    let in_order = by_name.into_values().sorted();
    in_order.filter_map(|occurrences| link(timeline, &occurrences, ids)).collect()
}

fn link(timeline: &Timeline, occurrences: &[usize], ids: &[RankId]) -> Option<Link> {
    let analysis = &timeline.analysis;
    let all =
        || occurrences.iter().map(|&index| (&timeline.links[index], &analysis.outcomes[index]));
    let mut members = BTreeMap::new();
    for (link, outcome) in all() {
        for member in &link.members {
            let (id, time) = (ids[member.capture], &analysis.ranks[member.capture]);
            let sum = members.entry(id).or_insert(LinkWait { id, ..LinkWait::default() });
            let waited_ns = member.waits.and_then(|task| time.waited_ns(task));
            sum.wait_ns = sum.wait_ns.saturating_add(waited_ns.unwrap_or(0));
            let is_blamed = outcome.grade != merge::Grade::Undecided;
            sum.times_last += u64::from(is_blamed && outcome.last == member.capture);
        }
    }
    let (link, outcome) = all().rev().max_by_key(|(_, outcome)| outcome.cost_ns)?;
    let late = (outcome.grade != merge::Grade::Undecided).then(|| ids[outcome.last]);
    Some(Link {
        name: link.name.clone(),
        kind: link.kind.name().into(),
        basis: all().map(|(link, _)| link.basis).max()?.name().into(),
        count: occurrences.len() as u64,
        late_rank: late.map(|late| late.rank),
        late_node: late.and_then(|late| late.node),
        grade: outcome.grade.into(),
        late_by_ns: interval(outcome.lead),
        cost_ns: all().map(|(_, outcome)| outcome.cost_ns).fold(0, i64::saturating_add),
        ranks: members.into_values().collect(),
    })
}

/// The kernel of `step`, or what the host did in it.
pub(super) fn name_of<'a>(timeline: &'a Timeline, step: &merge::PathStep) -> &'a str {
    let name = &timeline.captures[step.capture].capture.strings[step.name];
    if name.is_empty() && step.task.is_none() { "(host)" } else { name }
}

pub(super) fn critical_path(timeline: &Timeline, ids: &[RankId]) -> Option<CriticalPath> {
    let steps = &timeline.analysis.critical_path;
    let has_graph = |step: &merge::PathStep| {
        let capture = &timeline.captures[step.capture].capture;
        let on_cores = step.task.is_some_and(|task| capture.tasks[task].runs_on == RunsOn::Cores);
        on_cores && !capture.edges.is_empty()
    };
    let total_ns = |of_tasks: bool| {
        let steps = steps.iter().filter(|step| step.task.is_some() == of_tasks);
        steps.map(|step| step.span.length()).fold(0, i64::saturating_add)
    };
    let mut shares = BTreeMap::<_, (u64, i64)>::new();
    for step in steps {
        let (tasks, total_ns) = shares.entry((step.capture, name_of(timeline, step))).or_default();
        *tasks += u64::from(step.task.is_some());
        *total_ns = total_ns.saturating_add(step.span.length());
    }
    let share = |((rank, name), (tasks, total_ns)): ((usize, &str), _)| PathShare {
        id: ids[rank],
        name: name.into(),
        tasks,
        total_ns,
    };
    Some(CriticalPath {
        length_ns: steps.last()?.span.end - steps.first()?.span.start,
        compute_ns: total_ns(true),
        host_ns: total_ns(false),
        tasks: steps.iter().filter(|step| step.task.is_some()).count() as u64,
        crossings: steps.windows(2).filter(|pair| pair[0].capture != pair[1].capture).count()
            as u64,
        from_graph: steps.iter().all(has_graph),
        kernels: shares.into_iter().map(share).sorted_by_key(|it| Reverse(it.total_ns)).collect(),
    })
}

fn interval(lead: Lead) -> Option<[i64; 2]> {
    Some([lead.bounds.min_ns?, lead.bounds.max_ns?])
}

impl From<merge::Grade> for Grade {
    fn from(grade: merge::Grade) -> Self {
        match grade {
            merge::Grade::Certain => Self::Certain,
            merge::Grade::Likely => Self::Likely,
            merge::Grade::Undecided => Self::Undecided,
        }
    }
}
