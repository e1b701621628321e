//! The all-to-alls of a job, and the share that each member receives in them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use swimlane_model::{CommCall, Link, Members, Operation, Peers, Totals};

use crate::job::Job;

/// One all-to-all. Where some members give each other nothing, it is made of several links.
#[derive(Default)]
pub(crate) struct Exchange<'a> {
    /// By rank.
    pub(crate) calls: BTreeMap<usize, &'a CommCall>,
    /// Whether it gives each member its own data back. Who gets more then had the larger batch.
    pub(crate) is_return: bool,
    /// How many members its group has, if that is recorded.
    size: Option<u32>,
}

impl<'a> Exchange<'a> {
    /// Those that `links` are part of.
    pub(crate) fn all(job: &Job<'a>, links: impl IntoIterator<Item = &'a Link>) -> Vec<Self> {
        let (mut all, mut numbers) = (Vec::<Self>::new(), FxHashMap::default());
        for link in links {
            let calls = link.members.iter().map_while(|member| {
                let call = job.call(member.capture, member.waits.or(member.sends)?)?;
                (call.operation == Some(Operation::AllToAll)).then_some((member.capture, call))
            });
            let known = calls.clone().find_map(|(rank, call)| numbers.get(&(rank, call.sends)));
            let number = known.copied().unwrap_or(all.len());
            for (rank, call) in calls {
                all.resize_with(all.len().max(number + 1), Self::default);
                numbers.insert((rank, call.sends), number);
                all[number].calls.insert(rank, call);
                all[number].size = size(link, call);
            }
        }
        Self::mark_returns(&mut all);
        all
    }

    /// Each call that hands data out is undone by a later one, with the same sizes but swapped.
    fn mark_returns(all: &mut [Self]) {
        let mut awaited = FxHashMap::<_, usize>::default();
        for exchange in all {
            let sizes = exchange.calls.iter().map(|(&rank, call)| Some((rank, call.totals?)));
            let Some(sizes) = sizes.collect::<Option<Vec<_>>>() else { continue };
            let back = |&(rank, Totals { sent, received })| {
                (rank, Totals { sent: received, received: sent })
            };
            let way_back = Vec::from_iter(sizes.iter().map(back));
            match awaited.get_mut(&sizes).filter(|count| **count > 0) {
                Some(count) => (*count, exchange.is_return) = (*count - 1, true),
                None => *awaited.entry(way_back).or_default() += 1,
            }
        }
    }

    /// What each member receives, where 1 is an even share. That takes every member's record.
    pub(crate) fn shares(&self, job: &Job<'_>) -> Option<Vec<f64>> {
        let count = self.calls.len();
        self.size.map_or(job.absent_ranks == 0, |size| size as usize == count).then_some(())?;
        let received = self.calls.values().map(|call| Some(call.totals?.received as f64));
        let even = received.clone().sum::<Option<f64>>()? / count as f64;
        received.map(|own| Some(if even > 0.0 { own? / even } else { 1.0 })).collect()
    }
}

/// A link that was found from the times names no group, but its calls may.
fn size(link: &Link, call: &CommCall) -> Option<u32> {
    let group = match &call.peers {
        Peers::Group(group) => group,
        _ => link.group.as_ref()?,
    };
    match &group.members {
        Members::Ranks(ranks) => Some(ranks.count()),
        Members::Count(count) => Some(*count),
        _ => None,
    }
}
