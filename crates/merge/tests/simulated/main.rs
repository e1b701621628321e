//! The whole way from files to verdict, against simulated jobs whose true times are known.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, missing_docs)]

mod checks;
mod scenario;

use std::ops::Range;

use rayon::prelude::*;
use swimlane_sim::{Comm, Evidence, Job, Model, Straggler};
use swimlane_timeline::{Cause, Grade};

use scenario::Scenario;

fn check_seeds(seeds: Range<u64>) {
    let count = seeds.end - seeds.start;
    let failure = |seed| {
        let scenario = Scenario::seeded(seed);
        let problem = scenario.run().and_then(|run| checks::all(&scenario, &run)).err()?;
        Some(format!("seed {seed}: {problem}\n  {scenario:?}"))
    };
    let failures: Vec<_> = seeds.into_par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {count} failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn a_few_dozen_jobs_keep_every_promise() {
    check_seeds(0..36);
}

#[test]
fn a_slow_kernel_in_a_ring_is_compared_with_the_same_stretch_of_a_peer() {
    check_seeds(727..728);
}

#[test]
fn slow_compute_in_a_job_that_repeats_itself_is_no_wait() {
    [110, 229, 273, 376, 430, 482, 749].into_iter().for_each(|seed| check_seeds(seed..seed + 1));
}

#[test]
fn a_loosely_placed_ring_shows_no_launch_skew_that_is_not_there() {
    [61, 151, 253, 283].into_iter().for_each(|seed| check_seeds(seed..seed + 1));
}

#[test]
#[ignore = "takes minutes"]
fn a_thousand_jobs_keep_every_promise() {
    check_seeds(0..1000);
}

#[test]
fn a_long_job_keeps_a_tight_bound_if_each_rank_is_sometimes_last() {
    let scenario = Scenario::from(Job {
        model: Model::Transformer,
        steps: 250,
        take_turns_ns: 40_000_000,
        // The clocks drift 3.2 ms apart, and only host logs tie them down.
        drift_ppm: vec![80, -80, 30, -10],
        evidence: Evidence::Logs,
        level: 1,
        ..scenario::tiny()
    });
    let run = scenario.run().unwrap();
    checks::all(&scenario, &run).unwrap();
    let rank = &run.truth.ranks[0];
    assert!(rank.end_ns - rank.start_ns > 20_000_000_000);
    let bound = run.timeline.uncertainty.with_links_ns.unwrap();
    assert!(bound < 100_000, "{bound} ns");
}

#[test]
fn launch_skew_is_charged_once_and_apart_from_a_slow_kernel() {
    let job = Job {
        steps: 3,
        jitter_ns: 0,
        launch_skew_ns: vec![0, 1_600_000],
        straggler: Some(Straggler::delayed(1, "down_proj", 100_000)),
        ..scenario::tiny()
    };
    let analysis = Scenario::from(job).run().unwrap().timeline.analysis;
    let verdict = analysis.verdict.unwrap();
    assert_eq!((analysis.late_rank, verdict.cause), (Some(1), Some(Cause::LaunchSkew)));
    let near = |ns: i64, expected: i64| (ns - expected).abs() < 10_000;
    assert!(near(analysis.ranks[1].cost_ns, 1_900_000), "{:?}", analysis.ranks[1]);
    assert!(near(verdict.losses.launch_ns, 1_600_000), "{verdict:?}");
    assert!(near(verdict.losses.compute_ns, 300_000), "{verdict:?}");
    assert_eq!(verdict.losses.kernels[0].name, "down_proj");
}

#[test]
fn without_links_a_late_start_is_named_but_nobody_is_blamed() {
    let job = Job { comm: Comm::None, launch_skew_ns: vec![0, 0, 1_600_000], ..scenario::tiny() };
    let analysis = Scenario::from(job).run().unwrap().timeline.analysis;
    let start = analysis.start.unwrap();
    assert_eq!((analysis.late_rank, start.last, start.grade), (None, 2, Grade::Certain));
}

#[test]
fn noise_is_not_a_straggler() {
    for seed in 0..8 {
        let run = Scenario::from(Job { seed, ..scenario::tiny() }).run().unwrap();
        let verdict = run.timeline.analysis.verdict;
        assert!(verdict.as_ref().is_none_or(|verdict| verdict.minor), "seed {seed}: {verdict:?}");
    }
}
