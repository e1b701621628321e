//! Bounds are no wider than the evidence makes them.

use swimlane_clock::{Origin, Reading};

use crate::job::{Job, Pattern, Plan, Statement, Tie};
use crate::plain::{self, Plain, drawn};

/// Plans that [`Plain`] can follow: it knows nothing of the time between anchors.
fn plain_plans() -> impl Iterator<Item = Plan> {
    (0..).map(Plan::any).filter(|plan| plan.tie != Tie::Anchors)
}

fn assert_gaps_are_exact(job: &Job, pairs: &[(Reading, Reading)]) {
    let plain = Plain::new(job, pairs.iter().flat_map(|&(a, b)| [a, b]));
    let gaps = job.evidence(true).solve().unwrap().gaps(pairs);
    for (&(a, b), gap) in pairs.iter().zip(gaps) {
        for (ours, from, to) in [(gap.max_ns, a, b), (gap.min_ns.map(|min| -min), b, a)] {
            let exact = plain.longest_from(from)(to);
            assert_eq!(ours.is_some(), exact.is_some(), "{:?}", job.plan);
            let excess = ours.unwrap_or(0) as f64 - exact.unwrap_or(0.0);
            assert!((-1e-3..1.1).contains(&excess), "{excess}: {:?}", job.plan);
        }
    }
}

/// What the worst instant can add to the worst of `steps` samples, and rounding.
fn between_samples(job: &Job, steps: i64) -> f64 {
    // Two clocks, each with a drift bound and a drawn slope, over half a step.
    (job.plan.length_ns + 2e7) / steps as f64 * 2e-4 + 4.0
}

#[test]
fn small_gaps_are_exact() {
    for job in plain_plans().take(80).map(Job::new) {
        let mut pairs = job.arrivals();
        pairs.truncate(10);
        let at = |index: usize, share| job.counters[index].before(job.plan.length_ns * share);
        pairs.extend([
            (at(1, 0.1), at(2, 0.77)),
            (at(2, 1.3), at(0, 0.5)),
            (at(1, 0.9), at(1, 0.2)),
        ]);
        assert_gaps_are_exact(&job, &pairs);
    }
}

#[test]
fn eight_clocks_with_200_links_are_still_exact() {
    let job = Job::new(Plan { devices: 8, links: 200, ..Plan::BASE });
    assert_gaps_are_exact(&job, &job.arrivals().into_iter().step_by(150).collect::<Vec<_>>());
}

#[test]
fn small_pair_bounds_are_exact() {
    const STEPS: i64 = 60;
    let is_linked = |plan: &Plan| plan.links >= 12 && plan.devices <= 4;
    for job in plain_plans().filter(is_linked).take(20).map(Job::new) {
        let solution = job.evidence(true).solve().unwrap();
        let placement = solution.place();
        let ours = solution.pair_bound(&placement, &job.devices());
        let sampled = plain::pair_bound(&job, &placement, STEPS);
        assert_eq!(ours.is_some(), sampled.is_some());
        let excess = ours.unwrap_or(0) as f64 - sampled.unwrap_or(0.0);
        assert!((-0.1..between_samples(&job, STEPS)).contains(&excess), "{excess}: {:?}", job.plan);
    }
}

#[test]
fn bounds_on_the_reference_are_exact() {
    const STEPS: i64 = 200;
    let is_on_host = |plan: &Plan| plan.tie == Tie::Containment && plan.host == Origin::Reference;
    for job in plain_plans().filter(is_on_host).take(20).map(Job::new) {
        let solution = job.evidence(true).solve().unwrap();
        let placement = solution.place();
        let (zero, device) = (job.counters[0].before(0.0), &job.counters[1]);
        let extent = device.clock.extent;
        let readings =
            (0..=STEPS).map(|i| device.id.at(extent.start.plus(extent.length() * i / STEPS)));
        let plain = Plain::new(&job, readings.clone().chain([zero]));
        let latest = plain.longest_from(zero);
        let errors = readings.map(|reading| {
            let drawn = drawn(&placement, reading) as f64;
            [latest(reading).unwrap() - drawn, plain.longest_from(reading)(zero).unwrap() + drawn]
        });
        let sampled = errors.fold([0.0_f64; 2], |a, b| [a[0].max(b[0]), a[1].max(b[1])]);
        let bound = solution.bound(&placement, device.id).unwrap();
        for excess in [bound.later_ns as f64 - sampled[0], bound.earlier_ns as f64 - sampled[1]] {
            assert!(
                (-0.1..between_samples(&job, STEPS)).contains(&excess),
                "{excess}: {:?}",
                job.plan
            );
        }
    }
}

#[test]
fn large_pair_bounds_are_within_three_times_exact() {
    for (seed, pattern) in (0..).zip([Pattern::Barriers, Pattern::Mixed, Pattern::Ring]) {
        for length_ns in [1e8, 20e9] {
            let job =
                Job::new(Plan { seed, devices: 10, links: 270, length_ns, pattern, ..Plan::BASE });
            let solution = job.evidence(true).solve().unwrap();
            let placement = solution.place();
            let ours = solution.pair_bound(&placement, &job.devices()).unwrap() as f64;
            let ratio = ours / plain::pair_bound(&job, &placement, 2).unwrap();
            assert!((1.0..=3.0).contains(&ratio), "{ratio}: {:?}", job.plan);
        }
    }
}

#[test]
fn in_a_large_graph_nobody_arrives_after_a_peer_has_left() {
    let job = Job::new(Plan { devices: 12, links: 300, ..Plan::BASE });
    let solution = job.evidence(true).solve().unwrap();
    for statement in &job.statements {
        let Statement::Link { starts, ends, .. } = statement else { continue };
        let waited =
            (ends[7].ticks - starts[7].ticks) as f64 * job.counter(ends[7].clock).tick_ns();
        let gap = solution.gaps(&[(starts[7], starts[9])])[0];
        assert!(gap.max_ns.unwrap() as f64 <= waited * 1.0001 + 1.1);
    }
}

#[test]
fn a_long_job_keeps_tens_of_microseconds_however_far_its_clocks_drift() {
    for (seed, devices) in (0..).zip([2, 4, 8]) {
        let plan =
            Plan { seed, devices, links: 2000, drift_ppm: 95.0, wander_ppm: 4.0, ..Plan::BASE };
        let job = Job::new(plan);
        let solution = job.evidence(true).solve().unwrap();
        let bound = solution.pair_bound(&solution.place(), &job.devices()).unwrap();
        assert!(bound < 100_000, "{bound} ns: {plan:?}");
    }
}
