//! What each group of ranks sent, and how fast.

use std::collections::BTreeMap;

use swimlane_model::{Link, Rank};

use crate::exchanges::Exchange;
use crate::graph::Graph;
use crate::job::Job;
use crate::numbers::ns;
use crate::results::GroupTraffic;

/// The links of each name among each set of ranks, in the order of those ranks.
pub(crate) fn links_by_group<'a>(job: &Job<'a>) -> Vec<Vec<&'a Link>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for link in job.links.iter().filter(|link| job.is_collective(link)) {
        let ranks = Vec::from_iter(link.members.iter().map(|member| member.capture));
        let group = link.group.as_ref().map(|group| &group.name);
        groups.entry((ranks, group, &link.name)).or_default().push(link);
    }
    groups.into_values().collect()
}

/// How long the data of `link` took to move: the least time that a member that needs them spent.
pub(crate) fn transfer_time(graph: &Graph, link: &Link) -> f64 {
    let waits = link.members.iter().filter_map(|it| graph.task(it.capture, it.waits?));
    waits.map(|task| graph.nodes[task.body].length).reduce(f64::min).unwrap_or(0.0)
}

pub(crate) fn by_group(job: &Job<'_>, graph: &Graph) -> Vec<GroupTraffic> {
    let traffic = |links: Vec<&Link>| GroupTraffic {
        group: links[0].group.as_ref().map(|group| group.name.clone()),
        name: links[0].name.clone(),
        ranks: links[0].members.iter().map(|member| job.id(member.capture)).collect(),
        count: links.len() as u64,
        bytes: links.iter().try_fold(0, |sum: u64, link| Some(sum.saturating_add(link.bytes?))),
        transfer_ns: ns(links.iter().map(|link| transfer_time(graph, link)).sum()),
        greatest_share: greatest_share(job, &links),
    };
    let mut all = Vec::from_iter(links_by_group(job).into_iter().map(traffic));
    all.sort_by_key(|traffic| std::cmp::Reverse(traffic.transfer_ns));
    all
}

/// The rank that receives most in uneven all-to-alls, and its share of what all receive. Each
/// call is looked at alone, since the next may favour another rank.
fn greatest_share<'a>(job: &Job<'a>, links: &[&'a Link]) -> Option<(Rank, f64)> {
    let greatest = |exchange: &Exchange<'_>| {
        let shares = exchange.calls.keys().zip(exchange.shares(job)?);
        let (&rank, most) = shares.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((job.id(rank), most / exchange.calls.len() as f64))
    };
    let exchanges = Exchange::all(job, links.iter().copied());
    exchanges
        .iter()
        .filter(|it| !it.is_return)
        .filter_map(greatest)
        .max_by(|a, b| a.1.total_cmp(&b.1))
}
