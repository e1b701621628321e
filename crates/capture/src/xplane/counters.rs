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

#[derive(Default)]
pub(super) struct Counters(BTreeMap<CounterTrack, Vec<(Ticks, f64)>>);

impl Counters {
    pub(super) fn add(&mut self, track: CounterTrack, at: Ticks, value: f64) {
        self.0.entry(track).or_default().push((at, value));
    }

    pub(super) fn finish(self) -> Vec<Counter> {
        let counters =
            self.0.into_iter().map(|(CounterTrack { view, group, name, series }, mut samples)| {
                samples.sort_by_key(|&(at, _)| at);
                Counter { view, group, name, series, domain: Domain::Own, samples }
            });
        counters.collect()
    }
}
