//! Anchors alone, against the usual way to use them: a line through the best sample of each group.

use swimlane_clock::{Anchor, Origin};

use crate::job::{Job, Plan, Statement, Tie};
use crate::soundness::check_drawing;

/// The usual bound for one clock: half the shortest round trip of the worse group, plus the width
/// of the reading.
fn usual_bound(job: &Job, statement: &Statement) -> f64 {
    let Statement::Anchors(device, groups) = statement else { panic!("only anchors here") };
    let tick_ns = job.counter(*device).tick_ns();
    let error = |a: &Anchor| a.host.length() as f64 / 2.0 + a.device.length() as f64 * tick_ns;
    groups.iter().map(|group| group.iter().map(error).fold(f64::MAX, f64::min)).fold(0.0, f64::max)
}

#[test]
fn no_wider_than_the_usual_bound_plus_the_drift_allowances() {
    for seed in 0..200 {
        let plan = Plan { links: 0, tie: Tie::Anchors, host: Origin::Reference, ..Plan::any(seed) };
        let job = Job::new(plan);
        let solution = job.evidence(false).solve().unwrap();
        let placement = solution.place();
        check_drawing(&job, &placement);
        let mut usual: Vec<_> = job.statements.iter().map(|s| usual_bound(&job, s)).collect();
        usual.sort_by(|a, b| b.total_cmp(a));
        // 5 ppm of half the time between the groups, and 100 ppm of the time that a group takes.
        let allowance = 5e-6 * (plan.length_ns + 6e5) / 2.0 + 1e-4 * 2e5;
        let bound = solution.pair_bound(&placement, &job.devices()).unwrap() as f64;
        assert!(bound <= usual[0] + usual[1] + 2.0 * allowance, "{bound} for {usual:?}: {plan:?}");
    }
}

#[test]
fn one_group_leaves_the_rate_bound_and_the_nominal_rate() {
    for missing in [0, 1] {
        let mut job = Job::new(Plan { devices: 1, links: 0, tie: Tie::Anchors, ..Plan::BASE });
        let Statement::Anchors(_, groups) = &mut job.statements[0] else { panic!("no anchors") };
        groups[missing].clear();
        let solution = job.evidence(false).solve().unwrap();
        let (placement, device) = (solution.place(), &job.counters[1]);
        let bound = solution.bound(&placement, device.id).unwrap();
        // 100 ppm of 20 s.
        for side in [bound.earlier_ns, bound.later_ns] {
            assert!((2_000_000..2_030_000).contains(&side), "{bound:?}");
        }
        let drawn = placement.mapping(device.id).span(device.clock.extent).length();
        assert!((drawn - device.clock.rate.ns(device.clock.extent.length())).abs() <= 1);
    }
}
