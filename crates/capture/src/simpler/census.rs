//! How many ranks ran beside the captured ones.
//!
//! A rank that is submitted alone does not record how many peers it has. If folders are lost or
//! not named, two ranks out of four would pass for a whole job, and so for each other's peers.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_clock::Span;
use swimlane_model::Rank;

use super::host::Child;
use super::log::HostLog;
use super::member::MemberFiles;
use crate::RankCensus;

/// A folder may have any number, so no more absent ranks than this are named.
const MOST_NAMED: usize = 4096;
const OTHER_NODES: &str = "the run has other node folders";

/// The numbers of the rank folders on each node of a run, whether or not the user named them.
pub(super) type RankFolders = BTreeMap<Option<u32>, BTreeSet<u32>>;

/// What is known of a dispatch on one host.
pub(super) struct OnHost<'a> {
    pub(super) node: Option<u32>,
    pub(super) members: Vec<&'a MemberFiles>,
    /// Those of them that the parent's log shows.
    pub(super) children: Vec<Child<'a>>,
    /// The host time of their invocations, if any was found.
    pub(super) during: Option<Span>,
    pub(super) log: &'a HostLog,
}

/// Counts the ranks on `hosts` and on the run's other nodes. A capture with no rank has no peers.
pub(super) fn count(hosts: &[OnHost<'_>], folders: &RankFolders) -> Option<RankCensus> {
    hosts.first()?.members.first()?.rank?;
    let mut count = RankCensus::default();
    for host in hosts {
        host.count(folders.get(&host.node), &mut count);
    }
    let here: BTreeSet<_> = hosts.iter().map(|host| host.node).collect();
    for (&node, numbers) in folders.iter().filter(|(node, _)| !here.contains(node)) {
        count.ranks = count.ranks.saturating_add(numbers.len());
        count.absent.extend(numbers.iter().map(|&number| Rank { node, number }));
        count.evidence.insert(OTHER_NODES);
    }
    count.absent.sort_unstable();
    Some(count)
}

/// The count of a dispatch whose `hosts` were each counted alone, and so took the others for absent.
pub(crate) fn join(hosts: &BTreeMap<Option<u32>, &RankCensus>) -> Option<RankCensus> {
    let (mut count, mut absent) = (RankCensus::default(), BTreeSet::new());
    for (&node, host) in hosts {
        let elsewhere = host.absent.iter().filter(|rank| rank.node != node).count();
        count.ranks = count.ranks.saturating_add(host.ranks.saturating_sub(elsewhere));
        count.some_lost |= host.some_lost;
        count.evidence.extend(&host.evidence);
        absent.extend(
            host.absent.iter().filter(|it| it.node == node || !hosts.contains_key(&it.node)),
        );
    }
    match absent.iter().filter(|rank: &&Rank| !hosts.contains_key(&rank.node)).count() {
        0 => _ = count.evidence.remove(OTHER_NODES),
        elsewhere => count.ranks = count.ranks.saturating_add(elsewhere),
    }
    count.absent.extend(absent);
    (!hosts.is_empty()).then_some(count)
}

impl OnHost<'_> {
    fn count(&self, folders: Option<&BTreeSet<u32>>, total: &mut RankCensus) {
        // A group states its size, and other workers are none of its members.
        let sizes = self.members.iter().filter_map(|it| Some(it.identity()?.submission.group_size));
        if let Some(size) = sizes.max().filter(|&size| size > 1) {
            total.ranks = total.ranks.saturating_add(usize::try_from(size).unwrap_or(usize::MAX));
            return;
        }
        let here: BTreeSet<_> = self.members.iter().map(|member| member.number()).collect();
        let mut known: BTreeSet<_> =
            here.iter().chain(folders.into_iter().flatten()).copied().collect();
        let mut ranks = here.len();
        let mut raise = |to: usize, evidence| {
            if to > ranks {
                ranks = to;
                total.evidence.insert(evidence);
            }
        };
        let kept = known.len();
        raise(kept, "the run has other rank folders");
        if let Some(workers) = self.dispatched() {
            known.extend(workers);
            raise(known.len(), "the parent's log shows other workers busy at the time");
        } else {
            let busy = self.during.map_or(0, |during| self.log.busy_processes(during));
            raise(busy, "the host logs show other chip processes busy at the time");
            let workers = known.last().map_or(0, |&last| (last as usize).saturating_add(1));
            raise(
                workers,
                "ranks count from 0, and no parent's log shows that the others were idle",
            );
            known.extend((0..).take(workers.min(MOST_NAMED)));
        }
        total.ranks = total.ranks.saturating_add(ranks);
        total.some_lost |= ranks > kept;
        let absent = known.difference(&here);
        total.absent.extend(absent.map(|&number| Rank { node: self.node, number }));
    }

    /// The ranks to which the parent had given work while these ran, if its log shows all of these.
    fn dispatched(&self) -> Option<impl Iterator<Item = u32>> {
        // In a nested layout, the parent's numbers for its workers are not the folders'.
        let same_numbers =
            self.members.iter().all(|it| it.identity().is_none_or(|id| id.rank == it.number()));
        let logged = same_numbers && self.children.len() == self.members.len();
        let dispatched = self.children.first().filter(|_| logged)?.dispatched;
        let spans = self
            .children
            .iter()
            .map(|it| it.dispatched.span().unwrap_or(it.dispatched.dispatch.span));
        let during = spans.chain(self.during).reduce(Span::hull)?;
        Some(self.log.parents.busy_workers(dispatched, during))
    }
}
