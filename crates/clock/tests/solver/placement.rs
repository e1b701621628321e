//! Which of the legal places a clock is drawn at.

use swimlane_clock::{Anchor, Evidence, Origin, Placement};

use crate::cases::{clock, span, us};
use crate::job::{Job, Pattern, Plan, Statement, Tie};
use crate::plain::{drawn, instants};
use crate::soundness::check_drawing;

/// The most by which two devices are truly misplaced against each other.
fn true_misplacement(job: &Job, placement: &Placement) -> f64 {
    let spread = |readings: Vec<_>| {
        let errors = readings.iter().map(|&r| job.truth(r) - drawn(placement, r) as f64);
        errors.clone().fold(f64::MIN, f64::max) - errors.fold(f64::MAX, f64::min)
    };
    instants(job, placement, 50).into_iter().map(spread).fold(0.0, f64::max)
}

#[test]
fn durations_are_the_devices_own_whenever_a_constant_offset_fits() {
    let plans = (0..200).map(|seed| Plan { drift_ppm: 0.0, wander_ppm: 0.0, ..Plan::any(seed) });
    for job in plans.filter(|plan| plan.tie != Tie::Anchors).map(Job::new) {
        let placement = job.evidence(true).solve().unwrap().place();
        for counter in &job.counters {
            let own = counter.clock.extent.length() as f64 * counter.tick_ns();
            let drawn = placement.mapping(counter.id).span(counter.clock.extent).length();
            assert!((drawn as f64 - own).abs() < 1.0, "{drawn} for {own}: {:?}", job.plan);
        }
    }
}

#[test]
fn containment_draws_at_the_earliest_legal_time() {
    for (links, host) in [
        (0, Origin::Reference),
        (20, Origin::Reference),
        (0, Origin::Unknown),
        (20, Origin::Unknown),
    ] {
        let job = Job::new(Plan { links, host, length_ns: 5e6, ..Plan::BASE });
        let placement = job.evidence(true).solve().unwrap().place();
        let delays = job.statements.iter().filter_map(|statement| match *statement {
            Statement::Order(launch, first) if launch.clock == job.counters[0].id => {
                Some(drawn(&placement, first) - drawn(&placement, launch))
            }
            _ => None,
        });
        // Linked devices move together, so only one of them can be at its limit.
        assert_eq!(if links == 0 { delays.max() } else { delays.min() }, Some(0), "{:?}", job.plan);
    }
}

#[test]
fn drift_that_no_constant_offset_fits_is_followed() {
    for tie in [Tie::WallClocks, Tie::Nothing, Tie::Containment, Tie::Anchors] {
        for (seed, drift_ppm) in [(1, 50.0), (2, 50.0), (3, 97.0), (4, 97.0)] {
            let job = Job::new(Plan { seed, links: 400, drift_ppm, tie, ..Plan::BASE });
            let placement = job.evidence(true).solve().unwrap().place();
            check_drawing(&job, &placement);
            let misplacement = true_misplacement(&job, &placement);
            assert!(misplacement < 20e3, "{misplacement} ns: {:?}", job.plan);
        }
    }
}

#[test]
fn signals_alone_follow_drift_too() {
    let job =
        Job::new(Plan { links: 2000, pattern: Pattern::Ring, tie: Tie::Nothing, ..Plan::BASE });
    let placement = job.evidence(true).solve().unwrap().place();
    let misplacement = true_misplacement(&job, &placement);
    assert!(misplacement < 20e3, "{misplacement} ns");
}

/// Where three wall clocks' zeros are drawn, after a barrier that each leaves at its own reading.
fn wall_clock_shifts(leaves_us: [i64; 3]) -> [i64; 3] {
    let mut evidence = Evidence::new();
    let clocks = leaves_us.map(|left| (evidence.add_clock(clock(Origin::Wall, 0, 9_000)), left));
    let ends = clocks.map(|(clock, left)| us(clock, left));
    evidence.link(&clocks.map(|(clock, left)| us(clock, left - 100)), &ends, &ends, ());
    let placement = evidence.solve().unwrap().place();
    clocks.map(|(clock, _)| drawn(&placement, us(clock, 0)))
}

#[test]
fn wall_clocks_stay_where_they_are_if_every_link_holds() {
    assert_eq!(wall_clock_shifts([1_000, 1_090, 1_040]), [0, 0, 0]);
}

#[test]
fn wall_clocks_that_links_disprove_move_to_the_median_one() {
    assert_eq!(wall_clock_shifts([1_000, 5_000, 1_250]), [250_000, -3_750_000, 0]);
}

#[test]
fn leaves_that_anchors_allow_meet_in_the_middle() {
    let mut evidence = Evidence::new();
    let host = evidence.add_clock(clock(Origin::Reference, 0, 0));
    // By the middles of their anchors, which are good to 10 µs, they leave at 500 and 508 µs.
    let ends = [(7_000, 500), (3_000, 508)].map(|(zero_us, left_us)| {
        let device = evidence.add_clock(clock(Origin::Unknown, zero_us, zero_us + 1_000));
        let [opening, closing] = [0, 1_000].map(|at_us| {
            let [own, before, after] =
                [zero_us + at_us, at_us - 10, at_us + 10].map(|us| us * 1000);
            [Anchor { host: span(before, after), device: span(own, own) }]
        });
        evidence.anchors(host, device, &opening, &closing, ());
        us(device, zero_us + left_us)
    });
    evidence.link(&ends.map(|end| end.clock.at(end.ticks.plus(-100_000))), &ends, &ends, ());
    let placement = evidence.solve().unwrap().place();
    assert_eq!(ends.map(|end| drawn(&placement, end)), [504_000; 2]);
}

#[test]
fn leaves_that_anchors_disprove_are_ignored() {
    let mut job = Job::new(Plan { links: 0, length_ns: 3e7, tie: Tie::Anchors, ..Plan::BASE });
    let alone = job.evidence(true).solve().unwrap().place();
    let devices = job.counters[1..].iter();
    let starts = devices.clone().map(|counter| counter.before(1e6)).collect();
    let ends: Vec<_> = devices.zip([5e6, 9e6, 14e6, 22e6]).map(|(c, time)| c.after(time)).collect();
    job.statements.push(Statement::Link { starts, ends: ends.clone(), is_barrier: true });
    let linked = job.evidence(true).solve().unwrap().place();
    assert!(ends.iter().all(|&end| drawn(&linked, end) == drawn(&alone, end)));
}
