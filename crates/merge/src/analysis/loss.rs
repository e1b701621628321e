//! Where the late rank lost its time.
//!
//! The stretch before each link that it held up is compared with the same stretch on the rank that
//! came second-last. The stages of a pipeline have no such stretches in common, so there the whole
//! dispatch is compared with a typical rank's.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use swimlane_clock::{Span, Time};

use super::charge::{Charge, median_rank, total};
use super::history::History;
use super::profile::Profile;
use super::{Loss, Losses};

/// `charges` are those of rank `late`, in time order.
pub(super) fn explain(
    late: usize,
    charges: &[Charge],
    history: &History<'_>,
    profiles: &[Profile<'_>],
) -> Losses {
    let sum = |part: fn(&Charge) -> i64| charges.iter().map(part).fold(0, i64::saturating_add);
    let (mut own, mut peers) = (Tally::new(profiles), Tally::new(profiles));
    let (mut hidden_ns, mut upstream_ns) = (0, 0);
    if sum(Charge::one_way_ns) > total(charges) / 2 {
        for (rank, tally) in [(Some(late), &mut own), (median_rank(history.times), &mut peers)] {
            if let Some((rank, whole)) = rank.and_then(|at| Some((at, history.times[at].span?))) {
                tally.add(rank, whole);
            }
        }
    } else {
        // Of stretches that share a start, the longest holds the others.
        let sharing = charges.chunk_by(|a, b| a.stretch.own.start == b.stretch.own.start);
        for charge in sharing.filter_map(<[_]>::last) {
            own.add(late, charge.stretch.own);
            peers.add(history.judged[charge.link].runner_up.rank, charge.stretch.peer);
        }
        (hidden_ns, upstream_ns) = (sum(|it| it.hidden_ns), sum(|it| it.stretch.lingered_ns));
    }

    let loss = |(&name, &late_ns): (&&str, &i64)| {
        let peer_ns = peers.kernels.get(name).copied().unwrap_or(0);
        (late_ns > peer_ns).then(|| Loss { name: name.to_owned(), late_ns, peer_ns })
    };
    let mut kernels: Vec<_> = own.kernels.iter().filter_map(loss).collect();
    kernels.sort_by_cached_key(|loss| (Reverse(loss.late_ns - loss.peer_ns), loss.name.clone()));
    Losses {
        launch_ns: sum(|charge| charge.launch_ns),
        compute_ns: (own.compute_ns - peers.compute_ns).saturating_add(hidden_ns),
        idle_ns: own.idle_ns - peers.idle_ns,
        upstream_ns,
        kernels,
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
