//! Evidence that cannot hold is named.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use swimlane_clock::{Anchor, Evidence, Origin};

use crate::cases::{clock, span, us};
use crate::job::{Job, Plan, Statement};
use crate::relay::Relay;

#[test]
fn a_cycle_is_named_in_order_with_what_it_fails_by() {
    let mut evidence = Evidence::new();
    let [a, b, c] = [0, 1, 2].map(|_| evidence.add_clock(clock(Origin::Unknown, 0, 0)));
    evidence.order(us(c, 10), us(a, 0), "c to a");
    evidence.order(us(a, 0), us(c, 500), "harmless");
    evidence.order(us(b, 10), us(c, 0), "b to c");
    evidence.order(us(a, 10), us(b, 0), "a to b");
    let contradiction = evidence.solve().unwrap_err();
    assert_eq!(contradiction.labels, ["a to b", "b to c", "c to a"]);
    assert_eq!(contradiction.clocks, [a, b, c]);
    // Three stretches of 10 µs, less 100 ppm.
    assert_eq!(contradiction.by_ns, 29_997);
}

#[test]
fn anchors_that_need_more_than_the_drift_bound_contradict_themselves() {
    let mut evidence = Evidence::new();
    let [host, device] =
        [Origin::Reference, Origin::Unknown].map(|s| evidence.add_clock(clock(s, 0, 0)));
    let anchor =
        |host, device| [Anchor { host: span(host, host + 10), device: span(device, device) }];
    evidence.anchors(host, device, &anchor(0, 0), &anchor(1_000_000, 1_000_200), "anchors");
    assert_eq!(evidence.solve().unwrap_err().labels, ["anchors"]);
}

#[test]
fn one_false_link_among_thousands_is_found_with_few_others() {
    let mut job = Job::new(Plan { devices: 16, links: 2000, ..Plan::BASE });
    let starts = vec![job.counters[3].before(10.001e9)];
    let ends = vec![job.counters[9].after(10e9)];
    job.statements.push(Statement::Link { starts, ends, is_barrier: false });
    let labels = job.evidence(true).solve().unwrap_err().labels;
    assert!(labels.contains(&(job.statements.len() - 1)) && labels.len() <= 3, "{labels:?}");

    job.statements = labels.iter().map(|&label| job.statements[label].clone()).collect();
    assert!(job.evidence(true).solve().is_err());
}

#[test]
fn every_statement_that_is_named_is_needed() {
    for seed in 0..300 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut none = Evidence::new();
        let clocks = [0; 6].map(|_| none.add_clock(clock(Origin::Unknown, 0, 0)));
        let mut reading = || us(clocks[rng.random_range(0..6)], rng.random_range(0..1000));
        let links = [0; 8].map(|_| ([reading(), reading()], [reading(), reading()]));
        let solve = |labels: &[usize]| {
            let mut evidence = none.clone();
            labels.iter().for_each(|&at| evidence.link(&links[at].0, &links[at].1, &[], at));
            evidence.solve()
        };
        let named = solve(&[0, 1, 2, 3, 4, 5, 6, 7]).expect_err("at random they hold").labels;
        assert!(solve(&named).is_err(), "seed {seed}");
        for at in 0..named.len() {
            assert!(solve(&[&named[..at], &named[at + 1..]].concat()).is_ok(), "seed {seed}");
        }
    }
}

#[test]
fn a_cycle_that_changes_clock_at_each_of_thousands_of_links_is_found_exactly() {
    // Handed on at every link, a limit loses 10 ppm, and the first clock gains 90 / 8 = 11.25.
    for has_barriers in [true, false] {
        let relay = Relay { clocks: 8, links: 4000, has_barriers };
        assert!(relay.hurried(21).solve().is_ok());
        let labels = relay.hurried(22).solve().err().unwrap().labels;
        assert!(labels.len() > 3000 && labels.contains(&4000) && labels.contains(&4001));
    }
}
