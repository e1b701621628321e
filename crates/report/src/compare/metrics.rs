//! The numbers by which runs are compared: one sample of each for every dispatch.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use statrs::statistics::Statistics;

use super::tally::{Findings, is_decided};
use crate::programs::{by_program, short_name};
use crate::{Dispatch, Finding, Rank, Report};

pub(super) const MAKESPAN: &str = "makespan_us";
pub(super) const START_SKEW: &str = "start_skew_us";
pub(super) const WAIT_SHARE: &str = "wait_share_pct";
pub(super) const FINDINGS_SHARE: &str = "findings_share_pct";
const BALANCED: &str = "balanced_us";
const SPAN: &str = "span_us";
const FASTEST_RANK: &str = "fastest_rank_us";
const COMPUTE: &str = "compute_us";

/// The metrics of a report.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    pub(super) series: BTreeMap<Name, Series>,
    pub(super) findings: Findings,
    /// How many dispatches gave samples.
    pub(super) dispatches: usize,
    /// The program that they ran, if that is one and was recorded.
    pub(super) program: Option<String>,
    /// Each program's own metrics, if there are several. `series` then pools them, and serves only
    /// for comparing with a gate or a saved report that does not tell programs apart.
    pub(super) by_program: Vec<Self>,
}

/// A metric's name. Those of the whole dispatch sort before those of kernels.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name {
    pub(super) of_kernel: bool,
    pub(super) text: String,
}

impl Name {
    pub(super) fn new(text: &str) -> Self {
        Self { of_kernel: text.starts_with("kernel/"), text: text.to_owned() }
    }

    pub(super) fn unit(&self) -> &'static str {
        if [WAIT_SHARE, FINDINGS_SHARE].contains(&self.text.as_str()) { "%" } else { "us" }
    }
}

/// The samples of one metric, in the order of the dispatches.
#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub(super) samples: Vec<f64>,
    /// The most by which misplaced clocks can have changed a sample. Zero for what is measured on
    /// one clock, and infinite where the ranks have no bound.
    pub(super) clock_bound: f64,
    /// The greatest standard error of a sample, as far as its own dispatch shows that.
    pub(super) own_error: f64,
    /// Whether it is the time of a kernel that waits, and so depends on the other ranks.
    pub(super) waits: bool,
    /// For a kernel, how often a rank ran it, summed over the dispatches.
    pub(super) executions: f64,
}

impl Series {
    fn widen_bound(&mut self, bound: f64) {
        self.clock_bound = self.clock_bound.max(bound);
    }
}

/// The metrics of a program that did not run.
pub(super) static NOT_RUN: LazyLock<Metrics> = LazyLock::new(Metrics::default);

impl Metrics {
    /// The metrics of `report`. A refused dispatch gives those that need neither alignment nor links.
    pub fn of(report: &Report) -> Self {
        let read: Vec<_> = report.dispatches.iter().filter(|it| !it.ranks.is_empty()).collect();
        let of_one = |of_one: &Vec<&Dispatch>| Self {
            program: of_one[0].program.clone(),
            ..Self::sampled(of_one)
        };
        match &by_program(&read)[..] {
            [only] => of_one(only),
            programs => {
                Self { by_program: programs.iter().map(of_one).collect(), ..Self::sampled(&read) }
            }
        }
    }

    /// The metrics of each program.
    pub(super) fn programs(&self) -> &[Self] {
        if self.by_program.is_empty() { std::slice::from_ref(self) } else { &self.by_program }
    }

    /// What stands for its program in a gate and in results.
    pub(super) fn identity(&self) -> &str {
        self.program.as_deref().unwrap_or(short_name(None))
    }

    /// What identifies each of [`Self::programs`].
    pub(super) fn identities(&self) -> Vec<Option<&str>> {
        self.programs().iter().map(|one| one.program.as_deref()).collect()
    }

    fn sampled(dispatches: &[&Dispatch]) -> Self {
        let mut metrics = Self::default();
        for dispatch in dispatches {
            metrics.dispatches += 1;
            metrics.findings.add(dispatch);
            let each = |part: fn(&Rank) -> Option<i64>| dispatch.ranks.iter().filter_map(part);
            metrics.add_length(SPAN, each(|rank| rank.span_ns).max(), 0.0);
            metrics.add_length(FASTEST_RANK, Dispatch::fastest_of(&dispatch.ranks), 0.0);
            if tells_waiting_from_work(dispatch) {
                metrics.add_length(COMPUTE, each(|rank| rank.compute_ns).max(), 0.0);
                metrics.add_wait_share(&dispatch.ranks);
            }
            metrics.add_kernels(&dispatch.ranks);
            if dispatch.is_merged() {
                metrics.add_across(dispatch);
            }
        }
        metrics
    }

    pub(super) fn get(&self, name: &str) -> Option<&Series> {
        self.series.get(&Name::new(name))
    }

    fn sample(&mut self, name: &str, value: f64) -> &mut Series {
        let series = self.series.entry(Name::new(name)).or_default();
        series.samples.push(value);
        series
    }

    /// Adds a sample of `ns`, if that is known. Misplaced clocks can have changed it by `bound_us`.
    fn add_length(&mut self, name: &str, ns: Option<i64>, bound_us: f64) {
        if let Some(ns) = ns {
            self.sample(name, us(ns)).widen_bound(bound_us);
        }
    }

    fn add_across(&mut self, dispatch: &Dispatch) {
        let bound = match dispatch.uncertainty_ns.with_links.or(dispatch.uncertainty_ns.proven) {
            _ if dispatch.ranks.len() == 1 => 0.0,
            Some(ns) => ns as f64 / 1e3,
            None => f64::INFINITY,
        };
        self.add_length(MAKESPAN, dispatch.makespan_ns, bound);
        self.add_length(START_SKEW, dispatch.start_skew.as_ref().map(|skew| skew.skew_ns), bound);
        // What an undecided dispatch would take without its stragglers is unknown, not its makespan.
        let balanced =
            dispatch.balanced_ns.filter(|_| is_decided(dispatch) && dispatch.ranks.len() > 1);
        self.add_length(BALANCED, balanced, bound);
        if let Some((makespan, balanced)) = dispatch.makespan_ns.filter(|&ns| ns > 0).zip(balanced)
        {
            // Savings do not add up: of two findings, each may save nothing while the other stays.
            let together = |worst: &Finding| makespan.saturating_sub(balanced).max(worst.saves_ns);
            let percent = 100.0 / us(makespan);
            let share = percent * us(dispatch.blame().map_or(0, together));
            self.sample(FINDINGS_SHARE, share).widen_bound(percent * bound);
        }
    }

    fn add_wait_share(&mut self, ranks: &[Rank]) {
        let all = |part: fn(&Rank) -> Option<i64>| ranks.iter().filter_map(part).map(us);
        let span: f64 = all(|rank| rank.span_ns).sum();
        // Where no wait was recognised the share is unknown, not zero.
        if span > 0.0 && ranks.iter().any(|rank| rank.waits > 0) {
            self.sample(WAIT_SHARE, 100.0 * all(|rank| rank.exposed_wait_ns).sum::<f64>() / span);
        }
    }

    /// By name, since function ids and task ids change on recompiling.
    fn add_kernels(&mut self, ranks: &[Rank]) {
        let kernels = ranks.iter().flat_map(|rank| &rank.kernels).filter(|kernel| kernel.count > 0);
        for (name, on_ranks) in kernels.into_group_map_by(|kernel| &kernel.name) {
            let means =
                || on_ranks.iter().map(|kernel| us(kernel.total_exec_ns) / kernel.count as f64);
            let runs: f64 = on_ranks.iter().map(|kernel| kernel.count as f64).sum();
            let pooled = on_ranks.iter().map(|kernel| us(kernel.total_exec_ns)).sum::<f64>() / runs;
            // Ranks repeat the same work, so their scatter is noise. That of one rank's runs may be shapes.
            let rank_error = match on_ranks.as_slice() {
                [only] => us(only.stddev_exec_ns) / runs.sqrt(),
                _ => means().std_dev(),
            };
            let mut add = |what: &str, value: f64, error: f64| {
                let series = self.sample(&format!("kernel/{name}/{what}"), value);
                series.own_error = series.own_error.max(error);
                series.executions += runs / on_ranks.len() as f64;
                series.waits |= on_ranks.iter().any(|kernel| kernel.waits);
            };
            add("mean_us", pooled, rank_error / (on_ranks.len() as f64).sqrt());
            // One slow rank among many hardly moves the mean.
            if ranks.len() > 1 {
                add("slowest_rank_us", means().fold(0.0, f64::max), rank_error);
            }
        }
    }
}

/// Only links show how much of a collective is transfer. In a refused dispatch all of it counts as
/// waiting, so neither waiting nor compute is the quantity that the job's other dispatches give.
fn tells_waiting_from_work(dispatch: &Dispatch) -> bool {
    dispatch.is_merged() || dispatch.ranks.iter().all(|rank| rank.waits == 0)
}

fn us(ns: i64) -> f64 {
    ns as f64 / 1e3
}
