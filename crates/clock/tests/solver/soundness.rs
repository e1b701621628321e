//! The truth is inside every bound, and every statement holds as drawn.

use rand::Rng;
use rand::seq::SliceRandom;
use swimlane_clock::{Placement, Reading, Solution, Ticks};

use crate::job::{Counter, Job, MAX_DRIFT_PPM, Plan, Statement};
use crate::plain::{drawn, instants, orders};

/// The error of the simulated truth itself.
const FLOAT_NS: f64 = 1e-3;

#[test]
fn small_jobs_of_every_kind() {
    (0..300).for_each(|seed| check(Plan::any(seed)));
}

#[test]
fn jobs_with_too_many_links_to_be_exact() {
    (300..340).for_each(|seed| check(Plan { links: 300, ..Plan::any(seed) }));
}

#[test]
fn jobs_with_too_many_clocks_to_be_exact() {
    (340..360).for_each(|seed| check(Plan { devices: 20, ..Plan::any(seed) }));
}

#[test]
fn the_order_of_statements_and_members_does_not_matter() {
    for seed in 0..60 {
        let mut job = Job::new(Plan::any(seed));
        let pairs = job.arrivals();
        let outcome = |job: &Job| {
            let solution = job.evidence(true).solve().unwrap();
            let placement = solution.place();
            (
                format!("{placement:?}"),
                solution.pair_bound(&placement, &job.devices()),
                solution.gaps(&pairs),
            )
        };
        let before = outcome(&job);
        job.statements.shuffle(&mut job.rng);
        for statement in &mut job.statements {
            match statement {
                Statement::Link { starts, ends, .. } => _ = (starts.reverse(), ends.reverse()),
                Statement::Anchors(_, groups) => {
                    groups.iter_mut().for_each(|group| group.reverse())
                }
                Statement::Order(..) => {}
            }
        }
        assert_eq!(outcome(&job), before, "{:?}", job.plan);
    }
}

fn check(plan: Plan) {
    let mut job = Job::new(plan);
    let solutions = [true, false].map(|with_links| job.evidence(with_links).solve().unwrap());
    let placements = solutions.each_ref().map(Solution::place);
    check_drawing(&job, &placements[0]);
    for solution in &solutions {
        check_gaps(&mut job, solution);
        for placement in &placements {
            check_bounds(&job, solution, placement);
            check_pair_bound(&job, solution, placement);
        }
    }
}

fn across(counter: &Counter) -> impl Iterator<Item = Reading> {
    let extent = counter.clock.extent;
    (0..=40).map(move |step| counter.id.at(extent.start.plus(extent.length() * step / 40)))
}

pub(crate) fn check_drawing(job: &Job, placement: &Placement) {
    let orders = orders(job);
    for &(earlier, later) in &orders {
        assert!(drawn(placement, earlier) <= drawn(placement, later), "{:?}", job.plan);
    }
    let mut readings: Vec<_> = orders.into_iter().flat_map(<[Reading; 2]>::from).collect();
    readings.extend(job.counters.iter().flat_map(across));
    readings.sort_unstable();
    readings.dedup();
    for pair in readings.windows(2).filter(|pair| pair[0].clock == pair[1].clock) {
        let own = (pair[1].ticks - pair[0].ticks) as f64 * job.counter(pair[0].clock).tick_ns();
        let stretch = (drawn(placement, pair[1]) - drawn(placement, pair[0])) as f64 - own;
        let allowed = own * f64::from(MAX_DRIFT_PPM) * 1e-6 + 1.01;
        assert!(stretch.abs() <= allowed, "{stretch} ns in {own}: {:?}", job.plan);
    }
}

fn check_bounds(job: &Job, solution: &Solution, placement: &Placement) {
    for counter in &job.counters {
        let Some(bound) = solution.bound(placement, counter.id) else {
            assert!(
                job.plan.host != swimlane_clock::Origin::Reference
                    || !solution.tied(job.counters[0].id, counter.id)
            );
            continue;
        };
        let allowed = -(bound.earlier_ns as f64) - FLOAT_NS..=bound.later_ns as f64 + FLOAT_NS;
        for reading in across(counter) {
            let error = job.truth(reading) - drawn(placement, reading) as f64;
            assert!(allowed.contains(&error), "{error} outside {bound:?}: {:?}", job.plan);
        }
    }
}

fn check_pair_bound(job: &Job, solution: &Solution, placement: &Placement) {
    let devices = job.devices();
    let bound = solution.pair_bound(placement, &devices);
    assert_eq!(bound.is_some(), devices.iter().all(|&clock| solution.tied(devices[0], clock)));
    let Some(bound) = bound else { return };
    for readings in instants(job, placement, 12) {
        let errors = readings.iter().map(|&r| job.truth(r) - drawn(placement, r) as f64);
        let spread = errors.clone().fold(f64::MIN, f64::max) - errors.fold(f64::MAX, f64::min);
        assert!(spread <= bound as f64 + 0.1, "{spread} > {bound}: {:?}", job.plan);
    }
}

fn check_gaps(job: &mut Job, solution: &Solution) {
    let mut pairs = job.arrivals();
    let mut anywhere = || {
        let counter = &job.counters[job.rng.random_range(0..job.counters.len())];
        let (extent, margin) = (counter.clock.extent, counter.clock.extent.length() / 4);
        counter.id.at(Ticks(job.rng.random_range(extent.start.0 - margin..extent.end.0 + margin)))
    };
    pairs.extend((0..40).map(|_| (anywhere(), anywhere())));
    for (&(a, b), gap) in pairs.iter().zip(solution.gaps(&pairs)) {
        let truth = job.truth(b) - job.truth(a);
        let holds = gap.min_ns.is_none_or(|min| min as f64 <= truth + FLOAT_NS)
            && gap.max_ns.is_none_or(|max| truth - FLOAT_NS <= max as f64);
        assert!(holds, "{truth} outside {gap:?}: {:?}", job.plan);
        assert!(gap.min_ns.and(gap.max_ns).is_some() || !solution.tied(a.clock, b.clock));
    }
}
