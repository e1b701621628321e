//! How much of each link's cost is its last sender's own doing.
//!
//! A delay is charged once, where it began. So a rank pays only for the time that it took, on the
//! way to a link, beyond what the runner-up took: not for a lag that it inherited in a wait, and
//! not again for one that it has paid for.

use std::cmp::Reverse;

use swimlane_clock::Time;

use super::RankTime;
use super::history::{History, Stretch};
use super::outcome::Judged;
use super::profile::Profile;

/// What one link adds to the cost of its last sender.
#[derive(Clone, Copy)]
pub(super) struct Charge {
    pub(super) link: usize,
    pub(super) ns: i64,
    pub(super) stretch: Stretch,
    /// The part of `ns` that comes of starting late.
    pub(super) launch_ns: i64,
    /// How much longer the runner-up than the sender was held back while it seemed to compute.
    pub(super) hidden_ns: i64,
}

impl Charge {
    /// The part that may be the shape of the program, as when a pipeline fills.
    pub(super) fn one_way_ns(&self) -> i64 {
        let Stretch { is_alike, lingered_ns, .. } = self.stretch;
        if is_alike { 0 } else { (self.ns - self.launch_ns - lingered_ns).max(0) }
    }
}

pub(super) fn total<'a>(charges: impl IntoIterator<Item = &'a Charge>) -> i64 {
    charges.into_iter().map(|charge| charge.ns).fold(0, i64::saturating_add)
}

/// Each rank's charges in time order.
pub(super) fn all(history: &History<'_>, profiles: &[Profile<'_>]) -> Vec<Vec<Charge>> {
    let judged = history.judged;
    let mut order: Vec<_> = (0..judged.len()).filter(|&i| judged[i].outcome.cost_ns > 0).collect();
    order.sort_by_key(|&link| (judged[link].last.time, Reverse(judged[link].outcome.cost_ns)));
    let mut accounts = vec![Account::default(); profiles.len()];
    for link in order {
        accounts[judged[link].last.rank].charge(link, history, profiles);
    }

    let typical_ns = median_rank(history.times).map_or(0, |rank| busy_ns(&history.times[rank]));
    let settle = |(account, time): (Account, &RankTime)| {
        let mut charges = account.charges;
        limit_one_way(&mut charges, busy_ns(time) - typical_ns);
        charges.retain(|charge| charge.ns > 0);
        charges
    };
    accounts.into_iter().zip(history.times).map(settle).collect()
}

/// The rank in the middle by the time that it did not spend waiting; of two, the lesser.
pub(super) fn median_rank(times: &[RankTime]) -> Option<usize> {
    let mut ranks: Vec<_> = (0..times.len()).filter(|&rank| times[rank].span.is_some()).collect();
    ranks.sort_by_key(|&rank| busy_ns(&times[rank]));
    ranks.get(ranks.len().checked_sub(1)? / 2).copied()
}

/// Transfers are left out, since the middle of a pipeline has twice as many as its ends.
fn busy_ns(time: &RankTime) -> i64 {
    (time.compute_ns - time.collective_ns).saturating_add(time.idle_ns)
}

/// One rank's charges so far.
#[derive(Clone, Default)]
struct Account {
    charges: Vec<Charge>,
    /// For each charge, its time and the sum up to it.
    sums: Vec<(Time, i64)>,
}

impl Account {
    fn charge(&mut self, link: usize, history: &History<'_>, profiles: &[Profile<'_>]) {
        let Judged { outcome, last, runner_up, lead_ns, .. } = history.judged[link];
        let stretch = history.stretch(link);
        let (own, peer) = (&profiles[last.rank], &profiles[runner_up.rank]);
        let longer_ns = stretch.own.length() - stretch.peer.length();
        let launch_ns = if stretch.from_launch { lead_ns.saturating_sub(longer_ns) } else { 0 };

        let from = if stretch.from_launch { None } else { Some(stretch.own.start) };
        let before = self.sums.partition_point(|&(time, _)| Some(time) <= from);
        let is_first = before == self.sums.len();
        let sum = |count: usize| count.checked_sub(1).map_or(0, |at| self.sums[at].1);
        let (total_ns, paid_ns) = (sum(self.sums.len()), sum(self.sums.len()) - sum(before));

        let more = own.spent(stretch.own).less(peer.spent(stretch.peer));
        // A wait that compute hides may or may not have held its rank back. The kernels' own times
        // decide between the two readings. Only once a stretch, which keeps the work linear.
        let hidden_ns = if is_first && more.hidden_wait != 0 {
            let unseen_ns = slower_ns(own, peer, &stretch).saturating_sub(more.compute);
            unseen_ns.clamp(-more.hidden_wait.max(0), -more.hidden_wait.min(0))
        } else {
            0
        };
        let parts = [launch_ns, stretch.lingered_ns, more.busy(), hidden_ns, -paid_ns];
        let ns = parts.into_iter().fold(0, i64::saturating_add).clamp(0, outcome.cost_ns);
        let launch_ns = (launch_ns.saturating_sub(paid_ns)).clamp(0, ns);
        self.charges.push(Charge { link, ns, stretch, launch_ns, hidden_ns });
        self.sums.push((last.time, total_ns.saturating_add(ns)));
    }
}

/// The time lost in the kernels that took longer on `own`.
fn slower_ns(own: &Profile<'_>, peer: &Profile<'_>, stretch: &Stretch) -> i64 {
    let peer = peer.kernels(stretch.peer);
    let lost = |(name, ns): (&str, i64)| (ns - peer.get(name).unwrap_or(&0)).max(0);
    own.kernels(stretch.own).into_iter().map(lost).fold(0, i64::saturating_add)
}

/// Every stage of a pipeline keeps the next one waiting, slow or not. So such charges stand only as
/// far as the rank took longer than its peers over the whole dispatch, and has not paid for that.
fn limit_one_way(charges: &mut [Charge], excess_ns: i64) {
    let paid = charges.iter().map(|charge| charge.ns - charge.launch_ns - charge.one_way_ns());
    let mut room_ns = paid.fold(excess_ns, i64::saturating_sub).max(0);
    let mut charges: Vec<_> = charges.iter_mut().collect();
    charges.sort_by_key(|charge| Reverse(charge.ns));
    for charge in charges {
        let kept_ns = charge.one_way_ns().min(room_ns);
        room_ns -= kept_ns;
        charge.ns -= charge.one_way_ns() - kept_ns;
    }
}
