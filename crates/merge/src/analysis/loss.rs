//! Where the late rank lost its time.
//!
//! It is compared with its peers as it was charged: over the stretch before each link that it held
//! up, or over the whole dispatch.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use swimlane_clock::{Span, Time};

use super::charge::{Charge, is_among_equals, sum, total};
use super::excess::{Excess, Yardstick};
use super::profile::Profile;
use super::{Loss, Losses};

/// `charges` are those of rank `late`, in time order.
pub(super) fn explain(late: usize, charges: &[Charge], yardstick: &Yardstick<'_>) -> Losses {
    let Yardstick { history, profiles, .. } = yardstick;
    let launch_ns = sum(charges, |charge| charge.launch_ns);
    let upstream_ns = sum(charges, |charge| charge.stretch.lingered_ns.min(charge.ns));
    if total(charges.iter().filter(|charge| !charge.is_comparable)) > total(charges) / 2 {
        let Excess { compute_ns, idle_ns, .. } = yardstick.excess(late, is_among_equals(charges));
        let kernels = yardstick.losses(late);
        return Losses { launch_ns, compute_ns, idle_ns, upstream_ns, kernels };
    }

    let (mut own, mut peers) = (Tally::new(profiles), Tally::new(profiles));
    let charges = Vec::from_iter(charges.iter().filter(|charge| charge.is_comparable));
    // Of stretches that share a start, the longest holds the others.
    let sharing = charges.chunk_by(|a, b| a.stretch.own.start == b.stretch.own.start);
    for charge in sharing.filter_map(<[_]>::last) {
        own.add(late, charge.stretch.own);
        peers.add(history.judged[charge.link].runner_up.rank, charge.stretch.peer);
    }
    Losses {
        launch_ns,
        compute_ns: own.compute_ns - peers.compute_ns,
        idle_ns: own.idle_ns - peers.idle_ns,
        upstream_ns,
        kernels: Loss::between(&own.kernels, &peers.kernels),
    }
}

impl Loss {
    /// The kernels whose times are longer in `late` than in `peer`, the worst first.
    pub(super) fn between(late: &FxHashMap<&str, i64>, peer: &FxHashMap<&str, i64>) -> Vec<Self> {
        let loss = |(&name, &late_ns): (&&str, &i64)| {
            let peer_ns = peer.get(name).copied().unwrap_or(0);
            (late_ns > peer_ns).then(|| Self { name: name.to_owned(), late_ns, peer_ns })
        };
        let mut losses: Vec<_> = late.iter().filter_map(loss).collect();
        losses.sort_by_cached_key(|loss| (Reverse(loss.late_ns - loss.peer_ns), loss.name.clone()));
        losses
    }
}

/// Wall time by activity and by kernel name.
struct Tally<'p, 'a> {
    profiles: &'p [Profile<'a>],
    /// By rank, how far it has been counted. Stretches can overlap.
    counted_until: FxHashMap<usize, Time>,
    compute_ns: i64,
    idle_ns: i64,
    kernels: FxHashMap<&'a str, i64>,
}

impl<'p, 'a> Tally<'p, 'a> {
    fn new(profiles: &'p [Profile<'a>]) -> Self {
        let (counted_until, kernels) = Default::default();
        Self { profiles, counted_until, compute_ns: 0, idle_ns: 0, kernels }
    }

    fn add(&mut self, rank: usize, stretch: Span<Time>) {
        let until = self.counted_until.entry(rank).or_insert(stretch.start);
        let start = stretch.start.max(*until);
        *until = stretch.end.max(start);
        let (profile, stretch) = (&self.profiles[rank], Span::new(start, *until));

        let spent = profile.spent(stretch);
        self.compute_ns = self.compute_ns.saturating_add(spent.compute);
        self.idle_ns = self.idle_ns.saturating_add(spent.idle);
        for (name, ns) in profile.kernels(stretch) {
            let sum = self.kernels.entry(name).or_default();
            *sum = sum.saturating_add(ns);
        }
    }
}
