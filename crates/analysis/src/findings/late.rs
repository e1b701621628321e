//! Which ranks took longer than usual, beyond the scatter that all ranks have.
//!
//! A *cell* is one rank in one period. Its excess is the sum over its nodes of their length less
//! the usual one, so noise, which goes both ways, mostly cancels. Sets of ranks are found from the
//! cells and only then priced: of two equally slow ranks, neither would save anything alone.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::graph::{Kind, Node};
use crate::numbers::{lower_median, median_of, most, sums};
use crate::replay::Replay;
use crate::results::Cause;
use crate::thresholds::{
    AS_BAD, BEYOND_SCATTER, NOTICEABLE_NS, PRICED_SETS, PROMPT, SHARE_OF_WORST,
};

/// One rank that is late for one cause.
#[derive(Clone, Debug)]
pub(super) struct Suspect {
    pub(super) rank: usize,
    pub(super) cause: Cause,
    /// For each period, whether it is late in it.
    pub(super) periods: Vec<bool>,
    /// Its excess over those.
    pub(super) excess: f64,
}

/// What an excess in `node` is put down to.
pub(super) fn cause_of(node: &Node) -> Option<Cause> {
    match node.kind {
        Kind::Start => Some(Cause::LaunchSkew),
        Kind::Work => Some(Cause::Compute),
        Kind::Host => Some(Cause::Host),
        Kind::Gap => Some(Cause::Idle),
        Kind::Transfer => Some(Cause::Lingering),
        _ => None,
    }
}

impl Suspect {
    /// A rank that loses these `times` in its periods. It is late where that is more than slight.
    fn from_periods(rank: usize, cause: Cause, times: &[f64]) -> Self {
        let slight = PROMPT * most(times.iter().copied());
        let periods = times.iter().map(|&time| time > slight).collect();
        Self { rank, cause, periods, excess: times.iter().map(|time| time.max(0.0)).sum() }
    }

    /// A rank that has `lost` so much in each node. What it gains in some comes off its excess.
    pub(super) fn losing(
        replay: &Replay<'_>,
        rank: usize,
        cause: Cause,
        lost: impl Fn(usize) -> f64,
    ) -> Self {
        let periods = replay.pace.periods;
        let mut times = vec![0.0; periods.count];
        for id in replay.graph.of_rank(rank) {
            periods.of(id).into_iter().for_each(|period| times[period] += lost(id));
        }
        Self { excess: times.iter().sum(), ..Self::from_periods(rank, cause, &times) }
    }

    /// The nodes in which it is late.
    pub(super) fn nodes(&self, replay: &Replay<'_>) -> impl Iterator<Item = usize> {
        replay.graph.of_rank(self.rank).filter(|&node| {
            let period = replay.pace.periods.of(node);
            cause_of(&replay.graph.nodes[node]) == Some(self.cause)
                && (self.cause == Cause::LaunchSkew || period.is_some_and(|it| self.periods[it]))
        })
    }
}

/// The sets of suspects that lose most of their time at the same place, the worst set first.
pub(super) fn sets(replay: &Replay<'_>) -> Vec<Vec<Suspect>> {
    let mut by_place = BTreeMap::<_, Vec<_>>::new();
    let causes = [Cause::Compute, Cause::Host, Cause::Idle, Cause::Lingering];
    let all: Vec<_> = causes.into_par_iter().flat_map_iter(|it| suspects(replay, it)).collect();
    for suspect in all {
        let places = suspect.nodes(replay).map(|it| (replay.graph.place(it), replay.excess(it)));
        // A slow card loses about as much in several kernels, and noise decides which is the worst.
        let places = sums(places);
        let mut as_bad = places.iter().take_while(|(_, excess)| *excess >= AS_BAD * places[0].1);
        let has_a_set =
            |(place, _): &&(u64, f64)| by_place.contains_key(&(suspect.cause, Some(*place)));
        let place = as_bad.find(has_a_set).or(places.first()).map(|&(place, _)| place);
        by_place.entry((suspect.cause, place)).or_default().push(suspect);
    }
    let late_starter = |rank| {
        let periods = Vec::from_iter((0..replay.pace.periods.count).map(|period| period == 0));
        Suspect { rank, cause: Cause::LaunchSkew, periods, excess: replay.launch_lag(rank) }
    };
    let starters = Vec::from_iter((0..replay.job.ranks.len()).map(late_starter));
    let mut sets = Vec::new();
    for set in by_place.into_values().chain([starters]) {
        let least = SHARE_OF_WORST * worst(&set);
        let (worse, mut lesser): (Vec<_>, Vec<_>) =
            set.into_iter().partition(|it| it.excess >= least);
        let least = SHARE_OF_WORST * worst(&lesser);
        lesser.retain(|it| it.excess >= least && it.cause != Cause::LaunchSkew);
        sets.extend([worse, lesser]);
    }
    sets.sort_by(|a, b| worst(b).total_cmp(&worst(a)));
    // Ranks that are slow throughout differ in their worst place, and could make a set each.
    let mut rest = sets.split_off(sets.len().min(PRICED_SETS)).concat();
    let least = SHARE_OF_WORST * sets.first().map_or(0.0, |set| worst(set));
    rest.retain(|suspect| suspect.excess >= least);
    sets.extend((!rest.is_empty()).then_some(rest));
    sets
}

pub(super) fn worst(set: &[Suspect]) -> f64 {
    most(set.iter().map(|suspect| suspect.excess))
}

/// The rank whose host stalls longest after the job's last task, and for how long. No replay can
/// price that, since the next call is not recorded. A stall that the rank has in an earlier step
/// too has been priced there.
pub(super) fn at_finish(replay: &Replay<'_>) -> Option<(usize, f64)> {
    let (graph, periods) = (replay.graph, replay.pace.periods);
    let last_step = periods.numbers.len().checked_sub(1)?;
    let stall = |rank: usize| {
        let (mut by_step, mut finish) = (vec![0.0; periods.count], 0.0);
        for id in graph.ranks[rank].host.clone().filter(|&id| graph.nodes[id].kind == Kind::Host) {
            let Some(step) = periods.of(id) else { continue };
            by_step[step] += replay.excess(id);
            finish = graph.nodes[id].end;
        }
        let unpriced = by_step[last_step] - most(by_step[..last_step].iter().copied());
        (rank, unpriced.min(finish - replay.job.length))
    };
    (0..graph.ranks.len()).map(stall).max_by(|a, b| a.1.total_cmp(&b.1))
}

/// The ranks that lose much to `cause` over several steps, if they are no more than half. A fault
/// that varies from step to step, or ranks of many speeds, can make a scatter that hides them.
pub(super) fn over_all_steps(replay: &Replay<'_>, cause: Cause) -> Option<Vec<Suspect>> {
    let suspect = |(rank, own): (usize, Vec<f64>)| Suspect::from_periods(rank, cause, &own);
    let mut set = Vec::from_iter(cells(replay, cause).0.into_iter().enumerate().map(suspect));
    let least = SHARE_OF_WORST * worst(&set);
    set.retain(|suspect| suspect.excess >= least);
    let has_steps = replay.pace.periods.numbers.len() > 1;
    (has_steps && 2 * set.len() <= replay.job.ranks.len()).then_some(set)
}

/// By rank and period: the sum of the excesses that are put down to `cause`, and of their squares.
fn cells(replay: &Replay<'_>, cause: Cause) -> (Vec<Vec<f64>>, Vec<Vec<f64>>) {
    let (ranks, periods) = (replay.job.ranks.len(), replay.pace.periods);
    let mut excess = vec![vec![0.0; periods.count]; ranks];
    let mut squares = excess.clone();
    for (id, node) in replay.graph.nodes.iter().enumerate() {
        if let Some(period) = periods.of(id).filter(|_| cause_of(node) == Some(cause)) {
            excess[node.rank()][period] += replay.excess(id);
            squares[node.rank()][period] += replay.excess(id).powi(2);
        }
    }
    (excess, squares)
}

fn suspects(replay: &Replay<'_>, cause: Cause) -> Vec<Suspect> {
    let (mut excess, squares) = cells(replay, cause);
    let least = step_to_step_scatter(replay, &excess).max(NOTICEABLE_NS as f64 / BEYOND_SCATTER);
    // An ordinary rank's nodes show how far a sum of them strays by chance.
    let mut scatter = Vec::new();
    for (period, peers) in replay.pace.peers.iter().enumerate() {
        let ordinary = median_of(peers.iter().map(|&rank| excess[rank][period]));
        peers.iter().for_each(|&rank| excess[rank][period] -= ordinary);
        scatter.push(median_of(peers.iter().map(|&rank| squares[rank][period])).sqrt());
    }
    let limits = Vec::from_iter(scatter.into_iter().map(|it| BEYOND_SCATTER * it.max(least)));
    let limit_of_total = limits.iter().map(|limit| limit * limit).sum::<f64>().sqrt();
    let ordinary_total = median_of(excess.iter().map(|own| own.iter().sum()));

    let suspect = |(rank, own): (usize, &Vec<f64>)| {
        let slight = PROMPT * most(own.iter().copied());
        let mut periods =
            Vec::from_iter(own.iter().zip(&limits).map(|(&own, it)| own > it.max(slight)));
        let mut excess = own.iter().zip(&periods).filter(|it| *it.1).map(|it| it.0).sum::<f64>();
        // A little in every step adds up to more than chance would.
        let total = own.iter().sum::<f64>() - ordinary_total;
        if total > limit_of_total && total - excess > limit_of_total.min(excess).max(slight) {
            periods.fill(true);
            excess = total;
        }
        (excess > 0.0).then_some(Suspect { rank, cause, periods, excess })
    };
    excess.iter().enumerate().filter_map(suspect).collect()
}

/// A rank's nodes can also stray together, which shows from one step to the next. A fault only
/// adds time, so this is measured on the steps in which a rank did better than it usually does.
fn step_to_step_scatter(replay: &Replay<'_>, excess: &[Vec<f64>]) -> f64 {
    /// From the median of such deviations to the standard deviation between two ranks.
    const TO_STANDARD_DEVIATION: f64 = 2.5;
    let peers = &replay.pace.peers[..replay.pace.periods.numbers.len()];
    let mut by_rank = vec![Vec::new(); excess.len()];
    for (period, peers) in peers.iter().enumerate() {
        // From the mean, one rank's stall would make all the others seem to have done better.
        let own = || peers.iter().map(|&rank| excess[rank][period]);
        let middle = median_of(own()).midpoint(-median_of(own().map(|excess| -excess)));
        peers.iter().for_each(|&rank| by_rank[rank].push(excess[rank][period] - middle));
    }
    let deviations = by_rank.into_iter().flat_map(|mut own| {
        let median = lower_median(&mut own);
        own.truncate(own.len().saturating_sub(1) / 2);
        own.into_iter().map(move |better| median - better)
    });
    TO_STANDARD_DEVIATION * median_of(deviations)
}
