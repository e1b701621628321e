//! How much of each link's cost is its last sender's own doing.
//!
//! A delay is charged once, where it began. So a rank pays only for the time that it took, on the
//! way to a link, beyond what the runner-up took: not for a lag that it inherited in a wait, and
//! not again for one that it has paid for.
//!
//! That takes two ranks at the same place in one program, which a sender and its receiver are not,
//! nor ranks that compute while they wait. Such links stand as far as the whole dispatch bears out.

use std::cmp::Reverse;

use swimlane_clock::Time;

use super::excess::{Excess, Yardstick};
use super::history::Stretch;
use super::outcome::Judged;

/// What one link adds to the cost of its last sender.
#[derive(Clone, Copy)]
pub(super) struct Charge {
    pub(super) link: usize,
    pub(super) ns: i64,
    pub(super) stretch: Stretch,
    /// Whether the stretch is the same piece of the program on both ranks.
    pub(super) is_comparable: bool,
    /// The part of `ns` that comes of starting late.
    pub(super) launch_ns: i64,
    /// The part of `ns` that the stretch cannot account for, and only the whole dispatch can.
    overall_ns: i64,
}

pub(super) fn total<'a>(charges: impl IntoIterator<Item = &'a Charge>) -> i64 {
    sum(charges, |charge| charge.ns)
}

pub(super) fn sum<'a>(
    charges: impl IntoIterator<Item = &'a Charge>,
    part: impl Fn(&Charge) -> i64,
) -> i64 {
    charges.into_iter().map(part).fold(0, i64::saturating_add)
}

/// Whether those that a rank held up mostly played the same part as it did.
pub(super) fn is_among_equals(charges: &[Charge]) -> bool {
    total(charges.iter().filter(|charge| charge.stretch.is_alike)) > total(charges) / 2
}

/// Each rank's charges in time order.
pub(super) fn all(yardstick: &Yardstick<'_>) -> Vec<Vec<Charge>> {
    let judged = yardstick.history.judged;
    let mut order: Vec<_> = (0..judged.len()).filter(|&i| judged[i].outcome.cost_ns > 0).collect();
    order.sort_by_key(|&link| (judged[link].last.time, Reverse(judged[link].outcome.cost_ns)));
    let mut accounts = vec![Account::default(); yardstick.profiles.len()];
    for link in order {
        accounts[judged[link].last.rank].charge(link, yardstick);
    }

    let settle = |(rank, Account { mut charges, .. })| {
        if charges.iter().any(|charge| charge.overall_ns > 0) {
            let excess = yardstick.excess(rank, is_among_equals(&charges));
            limit(&mut charges, &excess);
        }
        charges.retain(|charge| charge.ns > 0);
        charges
    };
    accounts.into_iter().enumerate().map(settle).collect()
}

/// One rank's charges so far.
#[derive(Clone, Default)]
struct Account {
    charges: Vec<Charge>,
    /// For each charge, its time and the sum up to it.
    sums: Vec<(Time, i64)>,
}

impl Account {
    fn charge(&mut self, link: usize, yardstick: &Yardstick<'_>) {
        let Yardstick { history, profiles, .. } = yardstick;
        let Judged { outcome, last, runner_up, lead_ns, .. } = history.judged[link];
        let stretch = history.stretch(link);
        let is_cut = stretch.from_launch && !yardstick.shows_launch();
        let longer_ns = stretch.own.length() - stretch.peer.length();
        let launch_ns =
            if stretch.from_launch && !is_cut { lead_ns.saturating_sub(longer_ns) } else { 0 };

        let from = if stretch.from_launch { None } else { Some(stretch.own.start) };
        let before = self.sums.partition_point(|&(time, _)| Some(time) <= from);
        let sum = |count: usize| count.checked_sub(1).map_or(0, |at| self.sums[at].1);
        let (total_ns, paid_ns) = (sum(self.sums.len()), sum(self.sums.len()) - sum(before));

        let overlaps = yardstick.overlaps(last.rank) || yardstick.overlaps(runner_up.rank);
        let is_comparable = stretch.is_alike && !overlaps && !is_cut;
        let busy = |rank: usize, stretch| profiles[rank].spent(stretch).busy();
        let more_ns = busy(last.rank, stretch.own) - busy(runner_up.rank, stretch.peer);
        // Where stretches do not compare, a shorter one can still make up for a late start.
        let busy_ns = if is_comparable { more_ns } else { more_ns.clamp(-launch_ns.max(0), 0) };
        let parts = [launch_ns, stretch.lingered_ns, busy_ns, -paid_ns];
        let shown_ns = parts.into_iter().fold(0, i64::saturating_add).clamp(0, outcome.cost_ns);
        let launch_ns = launch_ns.saturating_sub(paid_ns).clamp(0, shown_ns);
        let is_open = !is_comparable && (stretch.is_alike || yardstick.fits_stages());
        let ns = if is_open { outcome.cost_ns } else { shown_ns };
        self.charges.push(Charge {
            link,
            ns,
            stretch,
            is_comparable,
            launch_ns,
            overall_ns: ns - shown_ns,
        });
        self.sums.push((last.time, total_ns.saturating_add(shown_ns)));
    }
}

/// Cuts the overall parts of `charges` down to the `excess` that their other parts leave unpaid.
fn limit(charges: &mut [Charge], excess: &Excess) {
    let busy_ns = excess.compute_ns.saturating_add(excess.idle_ns);
    let in_stretches =
        |it: &Charge| (it.ns - it.overall_ns - it.launch_ns - it.stretch.lingered_ns).max(0);
    let mut busy_room_ns = busy_ns.saturating_sub(sum(&*charges, in_stretches)).max(0);
    // A late start that the rank made up for held nobody up.
    let lag_ns = excess.launch_ns.saturating_add(busy_ns.min(0));
    let mut launch_room_ns = lag_ns.saturating_sub(sum(&*charges, |it| it.launch_ns)).max(0);

    let mut charges: Vec<_> = charges.iter_mut().collect();
    charges.sort_by_key(|charge| Reverse(charge.ns));
    for charge in charges {
        let launch_ns = charge.overall_ns.min(launch_room_ns);
        let busy_ns = (charge.overall_ns - launch_ns).min(busy_room_ns);
        (launch_room_ns, busy_room_ns) = (launch_room_ns - launch_ns, busy_room_ns - busy_ns);
        charge.ns -= charge.overall_ns - launch_ns - busy_ns;
        charge.launch_ns += launch_ns;
    }
}
