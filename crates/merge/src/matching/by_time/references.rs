//! The moments that the ranks are already known to share.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use swimlane_clock::Anchor;
use swimlane_model::{Capture, ClockKind, LinkKind};

use super::agreement::{Moment, Reference};
use super::thresholds::{RESOLUTION_NS, SATISFIED_NS};
use crate::Link;
use crate::matching::Family;

/// For all ranks together, and for each smaller group that has links of its own or is one of
/// `proposed`, the references.
pub(super) fn by_group(
    ranks: &[Capture],
    families: &[Family],
    proposed: &BTreeSet<Vec<usize>>,
) -> BTreeMap<Vec<usize>, Vec<Reference>> {
    let mut moments = BTreeMap::from([(Vec::from_iter(0..ranks.len()), Vec::new())]);
    moments.extend(proposed.iter().map(|group| (group.clone(), Vec::new())));
    for link in families.iter().flat_map(|family| &family.links) {
        if let Some(moment) = release(link, ranks) {
            let group = link.members.iter().map(|member| member.capture).collect();
            moments.entry(group).or_default().push(moment);
        }
    }
    let references = |(group, mut moments): (Vec<usize>, Vec<Moment>)| {
        moments.sort_by_key(|moment| moment.times[0]);
        let resolution_ns = resolution_ns(&group, ranks);
        // A clock's error can look just like a steady wait, so links are preferred.
        let by_links = (!moments.is_empty()).then_some(Reference { moments, resolution_ns });
        let reference = by_links.or_else(|| {
            let anchors = group.iter().filter_map(|&at| best_anchor(&ranks[at]));
            let resolution_ns = anchors.map(|it| it.host.length()).fold(resolution_ns, i64::max);
            Some(Reference { moments: vec![one_clock(&group, ranks)?], resolution_ns })
        });
        (group, Vec::from_iter(reference))
    };
    moments.into_iter().map(references).collect()
}

/// The groups among which candidates may wait: those that the captures list, and each host's ranks.
pub(super) fn proposed_groups(ranks: &[Capture]) -> BTreeSet<Vec<usize>> {
    let numbers = ranks.iter().enumerate().filter_map(|(at, it)| Some((it.rank?.number, at)));
    let capture_of_rank = BTreeMap::from_iter(numbers);
    let listed = BTreeSet::from_iter(ranks.iter().flat_map(|capture| &capture.candidate_groups));
    let captured = listed.into_iter().filter_map(|group| {
        let members = group.iter().map(|rank| capture_of_rank.get(&rank).copied());
        Some(members.collect::<Option<BTreeSet<_>>>()?.into_iter().collect())
    });
    let mut hosts = BTreeMap::<_, Vec<_>>::new();
    for (at, capture) in ranks.iter().enumerate() {
        if capture.host.is_some() && capture.candidates.iter().any(|it| it.is_barrier) {
            hosts.entry(&capture.host).or_default().push(at);
        }
    }
    captured.chain(hosts.into_values()).filter(|group: &Vec<_>| group.len() > 1).collect()
}

/// How exactly the ranks of `group` can be seen to agree.
pub(super) fn resolution_ns(group: &[usize], ranks: &[Capture]) -> i64 {
    let of_rank = |&at: &usize| ranks[at].clock.rate.ns(ranks[at].clock.imprecision);
    group.iter().map(of_rank).fold(RESOLUTION_NS, i64::max)
}

/// When the members left `link`, if they left it together.
fn release(link: &Link, ranks: &[Capture]) -> Option<Moment> {
    let mut waits = Vec::new();
    for member in &link.members {
        let capture = &ranks[member.capture];
        let span = member.sends.and(member.waiting(capture))?;
        let [length, end, sent] = [span.length(), span.end.0, member.sending(capture)?.end.0]
            .map(|ticks| capture.clock.rate.ns(ticks));
        // The last member may have done other work after it sent, and the rest left without it.
        let left =
            if length <= SATISFIED_NS { end.min(sent.saturating_add(SATISFIED_NS)) } else { end };
        waits.push([length, left]);
    }
    // A member that finds its signals there leaves whenever it happens to come.
    let unheld = waits.iter().filter(|&&[length, _]| length <= SATISFIED_NS).count();
    (link.kind == LinkKind::Barrier || unheld <= 1).then(|| Moment {
        times: waits.iter().map(|&[_, end]| end).collect(),
        last: waits.iter().position_min_by_key(|&&[length, _]| length),
        unproven_starts: None,
    })
}

/// A moment that ranks share because they read one clock, or were anchored to one.
fn one_clock(group: &[usize], ranks: &[Capture]) -> Option<Moment> {
    let first = &ranks[*group.first()?];
    let zero_of_shared_clock = |&at: &usize| {
        let Capture { clock, host, node, .. } = &ranks[at];
        if host.is_none() || (host, node) != (&first.host, &first.node) {
            return None;
        }
        if clock.kind == ClockKind::Wall {
            return Some(0);
        }
        let anchor = best_anchor(&ranks[at])?;
        let host_ns = anchor.host.start.plus(anchor.host.length() / 2).0;
        Some(clock.rate.ns(anchor.device.start.0).saturating_sub(host_ns))
    };
    let times = group.iter().map(zero_of_shared_clock).collect::<Option<_>>()?;
    Some(Moment { times, last: None, unproven_starts: None })
}

fn best_anchor(capture: &Capture) -> Option<&Anchor> {
    let anchors = &capture.clock.calibration.anchors.as_ref()?.opening;
    anchors.iter().min_by_key(|anchor| anchor.host.length())
}
