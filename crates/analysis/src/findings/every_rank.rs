//! What slows a job even if it is balanced: communication, a pipeline's bubble, and gaps.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use swimlane_model::Link;

use super::names;
use super::pricing::Pricing;
use crate::communication::{links_by_group, transfer_time};
use crate::critical_path::OnPath;
use crate::graph::{EdgeKind, Kind};
use crate::numbers::{median_of, sums};
use crate::results::{Cause, Finding};
use crate::thresholds::{PROMPT, SLOW_TRANSFER};

/// The findings that blame no rank.
pub(super) fn findings(pricing: &Pricing<'_>, path: &[OnPath]) -> Vec<Finding> {
    let of_links = || [communication(pricing), slow_groups(pricing), bubble(pricing)];
    let (of_links, of_gaps) = rayon::join(of_links, || gaps(pricing, path));
    let found = of_links.into_iter().chain([of_gaps]);
    found.flatten().filter(|it| pricing.matters(it.saves_ns as f64)).collect()
}

/// The price of transfers that take no time.
fn communication(pricing: &Pricing<'_>) -> Option<Finding> {
    let (job, graph) = (pricing.replay.job, pricing.replay.graph);
    let by_name = sums(job.links.iter().map(|link| (&link.name, transfer_time(graph, link))));
    // With a rank absent, what looks like transfer may be waiting for it.
    let &(_, greatest) = by_name.first().filter(|_| job.absent_ranks == 0)?;
    let names = by_name.iter().filter(|it| it.1 > PROMPT * greatest).map(|it| it.0.clone());
    let saving = pricing.recorded - pricing.length_without(&pricing.nothing, &[Kind::Transfer]);
    Some(Finding {
        names: names.take(5).collect(),
        ..pricing.finding(Cause::Communication, saving)
    })
}

/// The price of bringing each group's transfers down to those of the groups that make the same
/// calls among as many ranks.
fn slow_groups(pricing: &Pricing<'_>) -> Option<Finding> {
    let (job, graph) = (pricing.replay.job, pricing.replay.graph);
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for links in links_by_group(job) {
        let time = median_of(links.iter().map(|link| transfer_time(graph, link)));
        let sizes = Vec::from_iter(links.iter().map(|link| link.bytes));
        alike
            .entry((&links[0].name, links[0].members.len(), sizes))
            .or_default()
            .push((links, time));
    }
    let (mut saved, mut slow) = (FxHashMap::default(), Vec::<&Link>::new());
    for groups in alike.values() {
        let usual = median_of(groups.iter().map(|&(_, time)| time));
        for (links, time) in groups.iter().filter(|it| it.1 > SLOW_TRANSFER * usual) {
            let members = links.iter().flat_map(|link| &link.members);
            let tasks = members.filter_map(|it| graph.task(it.capture, it.waits.or(it.sends)?));
            saved.extend(tasks.map(|task| (task.body, 1.0 - usual / time)));
            slow.push(links[0]);
        }
    }
    slow.first()?;
    let mended =
        pricing.replay.length(|id, node| saved.get(&id).map_or(0.0, |it| it * node.length));
    let ranks = slow.iter().flat_map(|link| &link.members).map(|it| (job.id(it.capture), ()));
    let name = |link: &&Link| match &link.group {
        Some(group) => format!("{} in {}", link.name, group.name),
        None => link.name.clone(),
    };
    Some(Finding {
        ranks: BTreeMap::from_iter(ranks).into_keys().collect(),
        names: slow.iter().map(name).take(5).collect(),
        ..pricing.finding(Cause::SlowGroup, pricing.recorded - mended)
    })
}

/// What the ranks of a balanced job still wait for each other, with transfers that take no time.
fn bubble(pricing: &Pricing<'_>) -> Option<Finding> {
    let replay = Some(pricing.replay).filter(|it| it.job.has_stages && it.job.absent_ranks == 0)?;
    let saved =
        |id, node: &_| pricing.saved(&pricing.every_rank, &[Kind::Transfer, Kind::Start], id, node);
    let is_own = |kind| !matches!(kind, EdgeKind::Link | EdgeKind::Unrecorded);
    let unhindered = replay.length_with_edges(|edge| is_own(edge.kind), saved);
    Some(pricing.finding(Cause::Bubble, replay.length_with_edges(|_| true, saved) - unhindered))
}

/// What a balanced job would gain if its hosts and schedulers took no time.
fn gaps(pricing: &Pricing<'_>, path: &[OnPath]) -> Option<Finding> {
    let (replay, kinds) = (pricing.replay, [Kind::Gap, Kind::Host]);
    let saving = pricing.at_usual_pace - pricing.length_without(&pricing.every_rank, &kinds);
    if !pricing.matters(saving) {
        return None;
    }
    let on_path = path.iter().map(|step| step.node());
    let on_host = on_path.filter(|&node| replay.graph.nodes[node].kind == Kind::Host);
    let mut losses = Vec::from_iter(on_host.map(|node| (node, replay.usual(node))));
    losses.sort_by_key(|&(node, _)| node);
    let named =
        Some(names::down_to_the_leaf(replay, &losses)).filter(|it| it.in_first > saving / 2.0);
    let (names, nested) = named.map(|named| (named.names, named.nested)).unwrap_or_default();
    Some(Finding { names, nested, ..pricing.finding(Cause::Gaps, saving) })
}
