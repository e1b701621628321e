//! The findings, told as one late rank and each rank's cost.

use super::imbalance::Blame;
use crate::critical_path::OnPath;
use crate::graph::Kind;
use crate::numbers::{ns, sums};
use crate::replay::Replay;
use crate::results::{Analysis, Cause, Grade, Loss, Losses, Verdict};

/// Shares each finding's saving out among its ranks, and names the costliest of the first.
pub(super) fn from_blames(replay: &Replay<'_>, blames: &[Blame], analysis: &mut Analysis) {
    for (nth, Blame { finding, suspects }) in blames.iter().enumerate() {
        let shares = sums(suspects.iter().map(|suspect| (suspect.rank, suspect.excess)));
        let all = shares.iter().map(|&(_, excess)| excess).sum::<f64>().max(1.0);
        for &(rank, excess) in &shares {
            let cost_ns = &mut analysis.ranks[rank].cost_ns;
            *cost_ns = cost_ns.saturating_add(ns(finding.saves_ns as f64 * excess / all));
        }
        if let Some(&(rank, _)) = shares.first().filter(|_| nth == 0) {
            name(replay, rank, Some(finding.cause), analysis);
        }
    }
}

/// Some rank is always last. In a balanced job, each costs what it added to the critical path, up
/// to the `residue` that the usual pace on all would save.
pub(super) fn from_path(
    replay: &Replay<'_>,
    path: &[OnPath],
    residue: f64,
    analysis: &mut Analysis,
) {
    let mut costs = sums(
        path.iter().map(|it| (replay.graph.nodes[it.node()].rank(), replay.excess(it.node()))),
    );
    costs.retain(|&(_, cost)| cost > 0.0);
    let scale = (residue / costs.iter().map(|&(_, cost)| cost).sum::<f64>()).clamp(0.0, 1.0);
    costs.iter().for_each(|&(rank, cost)| analysis.ranks[rank].cost_ns = ns(cost * scale));
    if let Some(&(rank, _)) = costs.first().filter(|it| analysis.ranks[it.0].cost_ns > 0) {
        name(replay, rank, None, analysis);
    }
}

/// Makes `rank` the late one. With no `cause` from a finding, it is a minor one.
fn name(replay: &Replay<'_>, rank: usize, cause: Option<Cause>, analysis: &mut Analysis) {
    let (links, outcomes) = (replay.job.links, &analysis.outcomes);
    let was_last = |link: usize| outcomes[link].last == rank;
    let is_decided = |link: usize| was_last(link) && outcomes[link].grade != Grade::Undecided;
    let decided = (0..links.len()).filter(|&link| is_decided(link));
    let by_name = sums(decided.map(|link| (&links[link].name, outcomes[link].cost_ns as f64)));
    let standing = |&link: &usize| {
        let is_costliest = by_name.first().is_some_and(|(name, _)| **name == links[link].name);
        let is_member = links[link].members.iter().any(|member| member.capture == rank);
        (is_decided(link) && is_costliest, was_last(link), is_member, outcomes[link].cost_ns)
    };
    let losses = losses(replay, rank);
    let parts = [
        (losses.idle_ns, Cause::Idle),
        (losses.upstream_ns, Cause::Lingering),
        (losses.compute_ns, Cause::Compute),
        (losses.launch_ns, Cause::LaunchSkew),
    ];
    let greatest = parts.into_iter().max().filter(|&(ns, _)| ns > 0).map(|(_, cause)| cause);
    let link = (0..links.len()).rev().max_by_key(standing);
    analysis.late_rank = Some(rank);
    analysis.verdict = link.map(|link| Verdict {
        link,
        minor: cause.is_none(),
        cause: cause.or(greatest),
        losses,
    });
}

fn losses(replay: &Replay<'_>, rank: usize) -> Losses {
    let graph = replay.graph;
    let of = |kinds: &'static [Kind]| {
        graph.of_rank(rank).filter(|&it| kinds.contains(&graph.nodes[it].kind))
    };
    let total = |kinds| ns(of(kinds).map(|node| replay.imbalance(node)).sum());
    let by_name = |time: &dyn Fn(usize) -> f64| {
        sums(of(&[Kind::Work]).map(|node| (graph.name(replay.job, node), time(node))))
    };
    let lengths = rustc_hash::FxHashMap::from_iter(by_name(&|node| graph.nodes[node].length));
    let loss = |(name, lost): (&str, f64)| {
        let late = lengths.get(name).copied().filter(|_| lost > 0.0)?;
        Some(Loss { name: name.to_owned(), late_ns: ns(late), peer_ns: ns(late - lost) })
    };
    Losses {
        launch_ns: total(&[Kind::Start]),
        compute_ns: total(&[Kind::Work]),
        idle_ns: total(&[Kind::Gap, Kind::Host]),
        upstream_ns: total(&[Kind::Transfer]),
        kernels: by_name(&|node| replay.imbalance(node)).into_iter().filter_map(loss).collect(),
    }
}
