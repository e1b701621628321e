//! A job that stopped because some ranks never joined a call.
//!
//! A rank is *stuck* if it spends seconds in one call, and does next to nothing after it.
//! Say that rank 0 is stuck in a call with rank 1, and rank 1 in a call with rank 3. Rank 1 never
//! joined the first, but only because it waits too. The one to look at is rank 3.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_model::{Peers, TaskId};

use super::names;
use super::pricing::Pricing;
use crate::job::Job;
use crate::numbers::ns;
use crate::results::{Cause, Finding};
use crate::thresholds::{HANG_NS, PROMPT};

/// The finding, and the ranks that it names. Its names are the call, and then what the first of
/// those ranks did last.
pub(super) fn find(pricing: &Pricing<'_>) -> Option<(Finding, Vec<usize>)> {
    let job = pricing.replay.job;
    let stuck: BTreeMap<_, _> =
        (0..job.ranks.len()).filter_map(|rank| Some((rank, stuck_in(job, rank)?))).collect();
    let mut by_call = BTreeMap::<_, Vec<_>>::new();
    for (&rank, &(task, waited)) in &stuck {
        let call = job.call(rank, task);
        let name = call.map_or(job.ranks[rank].capture.tasks[task].name, |call| call.name);
        let (group, peer) = match call.map(|call| &call.peers) {
            Some(Peers::Group(group)) => (Some(group), None),
            Some(Peers::Rank(_, peer)) => (None, Some(*peer)),
            _ => (None, None),
        };
        let key = (group, peer, &job.ranks[rank].capture.strings[name]);
        by_call.entry(key).or_default().push((rank, task, waited));
    }
    let (mut missing, mut longest) = (BTreeSet::new(), None);
    for ((group, peer, name), waiting) in by_call {
        let (rank, task, waited) = waiting[0];
        let has_it = |it: &swimlane_model::Member| it.capture == rank && it.waits == Some(task);
        let link = job.links.iter().find(|link| link.members.iter().any(has_it));
        let mut joined = BTreeSet::from_iter(waiting.iter().map(|&(rank, ..)| rank));
        joined.extend(link.iter().flat_map(|link| &link.members).map(|member| member.capture));
        let is_member = |&rank: &usize| match (group, peer) {
            (Some(group), _) => group.position(job.id(rank).number).is_some(),
            (None, Some(peer)) => job.id(rank).number == peer,
            // A link that names no group has all the members that are known.
            (None, None) => link.is_none(),
        };
        let absent = (0..job.ranks.len()).filter(|rank| is_member(rank) && !joined.contains(rank));
        let absent = Vec::from_iter(absent);
        let standing = (absent.iter().any(|rank| !stuck.contains_key(rank)), ns(waited), name);
        longest = longest.max((!absent.is_empty()).then_some(standing));
        missing.extend(absent);
    }
    let (_, waited_ns, name) = longest?;
    // If all that are missing are stuck themselves, they wait for each other in different calls,
    // or for a rank that is absent.
    let (in_calls, elsewhere): (Vec<_>, Vec<_>) =
        missing.into_iter().partition(|rank| stuck.contains_key(rank));
    let ranks = match elsewhere.is_empty() {
        true if job.absent_ranks > 0 => return None,
        true => in_calls,
        false => elsewhere,
    };
    let last = names::last_of(pricing.replay, *ranks.first()?);
    let finding = Finding {
        ranks: ranks.iter().map(|&rank| job.id(rank)).collect(),
        set: names::of_set(job, &ranks),
        names: [name.to_owned()].into_iter().chain(last).collect(),
        steps: None,
        ..pricing.finding(Cause::Missing, waited_ns as f64)
    };
    Some((finding, ranks))
}

/// The call that `rank` is stuck in, and for how long.
fn stuck_in(job: &Job<'_>, rank: usize) -> Option<(TaskId, f64)> {
    let input = &job.ranks[rank];
    let task = input.stays.iter().map(|stay| stay.task).max_by_key(|&it| input.bar(it).length())?;
    let waited = input.ns(input.bar(task)) as f64;
    let is_long = waited >= (job.length / 2.0).clamp(HANG_NS / 10.0, HANG_NS);
    let afterwards =
        || Some(job.time(rank, input.span()?.end) - job.time(rank, input.bar(task).end));
    (is_long && afterwards()? <= PROMPT * waited).then_some((task, waited))
}
