//! Sampled hardware counters.

use std::collections::BTreeMap;

use swimlane_clock::Ticks;
use swimlane_model::{Counter, Domain, Strings, Sym, Value, View};

use super::metadata::number;

/// Whether every event of the line called `name` is a sample.
pub(super) fn is_counter_line(name: &str) -> bool {
    name == "_counters_" || name.starts_with("counters_")
}

/// The (series, value) pairs among the stats of a sample that has no `counter_value`.
pub(super) fn values<'a>(
    stats: &'a [(Sym, Value)],
    strings: &'a Strings,
) -> impl Iterator<Item = (Option<Sym>, f64)> {
    let is_measured = |name: &str| !name.ends_with("_id") && !name.ends_with("_ps");
    let measured = stats.iter().filter(move |(name, _)| is_measured(&strings[*name]));
    measured.filter_map(|&(name, value)| Some((Some(name), number(value)?)))
}

/// What tells one counter from another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CounterTrack {
    pub(super) view: View,
    pub(super) group: Option<Sym>,
    pub(super) name: Sym,
    pub(super) series: Option<Sym>,
}

/// The samples of each counter, in any order.
pub(super) type Counters = BTreeMap<CounterTrack, Vec<(Ticks, f64)>>;

pub(super) fn finish(counters: Counters) -> Vec<Counter> {
    let counters = counters.into_iter().map(|(track, mut samples)| {
        let CounterTrack { view, group, name, series } = track;
        samples.sort_by_key(|&(at, _)| at);
        Counter { view, group, name, series, domain: Domain::Own, samples }
    });
    counters.collect()
}
