//! The slow, obvious way to the same answers: an edge for every pair, a search for every reading.

use std::collections::BTreeMap;

use petgraph::algo::dijkstra;
use petgraph::graph::{DiGraph, NodeIndex};
use swimlane_clock::{ClockId, Origin, Placement, Reading, Ticks};

use crate::job::{Job, MAX_DRIFT_PPM, Statement};

pub(crate) struct Plain<'a> {
    job: &'a Job,
    /// Each edge is a limit on a difference of times, less its true value, so none is negative.
    slack: DiGraph<(), f64>,
    nodes: BTreeMap<Reading, NodeIndex>,
}

impl<'a> Plain<'a> {
    /// Knows the readings of the job's orders and links, and the `extra` ones.
    pub(crate) fn new(job: &'a Job, extra: impl IntoIterator<Item = Reading>) -> Self {
        let mut plain = Self { job, slack: DiGraph::new(), nodes: BTreeMap::new() };
        extra.into_iter().for_each(|reading| _ = plain.node(reading));
        for (earlier, later) in orders(job) {
            plain.limit(later, earlier, 0.0);
        }
        let readings: Vec<_> = plain.nodes.keys().copied().collect();
        for pair in readings.windows(2).filter(|pair| pair[0].clock == pair[1].clock) {
            let counter = job.counter(pair[0].clock);
            let length = (pair[1].ticks - pair[0].ticks) as f64 * counter.tick_ns();
            let ppm = if counter.clock.origin == Origin::Reference { 0 } else { MAX_DRIFT_PPM };
            let drift = length * f64::from(ppm) * 1e-6;
            plain.limit(pair[0], pair[1], length + drift);
            plain.limit(pair[1], pair[0], drift - length);
        }
        plain
    }

    /// The most time that can have passed from `from` to any known reading.
    pub(crate) fn longest_from(&self, from: Reading) -> impl Fn(Reading) -> Option<f64> {
        let slack = dijkstra(&self.slack, self.nodes[&from], None, |edge| *edge.weight());
        move |to| Some(slack.get(&self.nodes[&to])? + self.job.truth(to) - self.job.truth(from))
    }

    fn node(&mut self, reading: Reading) -> NodeIndex {
        *self.nodes.entry(reading).or_insert_with(|| self.slack.add_node(()))
    }

    fn limit(&mut self, from: Reading, to: Reading, longest: f64) {
        let slack = longest - (self.job.truth(to) - self.job.truth(from));
        assert!(slack > -1e-3, "the simulated evidence is false by {slack} ns");
        let (from, to) = (self.node(from), self.node(to));
        self.slack.add_edge(from, to, slack.max(0.0));
    }
}

/// Every `(earlier, later)` that the job's statements spell out.
pub(crate) fn orders(job: &Job) -> Vec<(Reading, Reading)> {
    let host = job.counters[0].id;
    let pairs = |statement: &Statement| match statement {
        Statement::Order(earlier, later) => vec![(*earlier, *later)],
        Statement::Link { starts, ends, .. } => {
            starts.iter().flat_map(|&start| ends.iter().map(move |&end| (start, end))).collect()
        }
        Statement::Anchors(device, groups) => {
            let samples = groups.iter().flatten();
            let opens = samples.clone().map(|a| (host.at(a.host.start), device.at(a.device.end)));
            opens.chain(samples.map(|a| (device.at(a.device.start), host.at(a.host.end)))).collect()
        }
    };
    job.statements.iter().flat_map(pairs).collect()
}

/// The first reading of `clock` that is drawn at `ns` or later.
pub(crate) fn drawn_at(placement: &Placement, clock: ClockId, ns: i64) -> Reading {
    let (mut before, mut after) = (-(1_i64 << 50), 1 << 50);
    while after - before > 1 {
        let middle = before.midpoint(after);
        *(if drawn(placement, clock.at(Ticks(middle))) < ns { &mut before } else { &mut after }) =
            middle;
    }
    clock.at(Ticks(after))
}

pub(crate) fn drawn(placement: &Placement, reading: Reading) -> i64 {
    placement.mapping(reading.clock).time(reading.ticks).ns()
}

/// The devices' readings at `steps + 1` evenly spaced times, across all that is drawn of them.
pub(crate) fn instants(job: &Job, placement: &Placement, steps: i64) -> Vec<Vec<Reading>> {
    let spans = job.counters[1..].iter().map(|c| placement.mapping(c.id).span(c.clock.extent));
    let hull = spans.reduce(|a, b| a.hull(b)).unwrap();
    let readings = |step| {
        let ns = hull.start.ns() + hull.length() * step / steps;
        job.devices().into_iter().map(|clock| drawn_at(placement, clock, ns)).collect()
    };
    (0..=steps).map(readings).collect()
}

/// The worst misplacement that the evidence allows at [`instants`].
pub(crate) fn pair_bound(job: &Job, placement: &Placement, steps: i64) -> Option<f64> {
    let instants = instants(job, placement, steps);
    let plain = Plain::new(job, instants.iter().flatten().copied());
    let mut worst = 0.0_f64;
    for readings in &instants {
        for &a in readings {
            let longest = plain.longest_from(a);
            for &b in readings {
                worst = worst.max(longest(b)? - (drawn(placement, b) - drawn(placement, a)) as f64);
            }
        }
    }
    Some(worst)
}
