//! The time between two groups of anchors, worked by hand. Simulated clocks seldom go to its edge.

use swimlane_clock::{Anchor, ClockId, Evidence, Origin};

use crate::cases::{assert_just_over, clock, span, us};
use crate::plain::drawn;

const SECOND: i64 = 1_000_000;

/// A host, and a device that is drawn for `extent_us` and read at 0 and at 20 s, each to ±10 µs.
/// The host shows 7 s at the first reading, and has gained `gain_us` by the second.
fn anchored(extent_us: [i64; 2], gain_us: i64) -> (Evidence<()>, ClockId, ClockId) {
    anchored_apart(20 * SECOND, extent_us, gain_us)
}

fn anchored_apart(
    apart_us: i64,
    extent_us: [i64; 2],
    gain_us: i64,
) -> (Evidence<()>, ClockId, ClockId) {
    let mut evidence = Evidence::new();
    let host = evidence.add_clock(clock(Origin::Reference, 0, 0));
    let device = evidence.add_clock(clock(Origin::Unknown, extent_us[0], extent_us[1]));
    let [opening, closing] =
        [(0, 7 * SECOND), (apart_us, 7 * SECOND + apart_us + gain_us)].map(|(at, on_host)| {
            let [at, before, after] = [at, on_host - 10, on_host + 10].map(|us| us * 1000);
            [Anchor { host: span(before, after), device: span(at, at) }]
        });
    evidence.anchors(host, device, &opening, &closing, ());
    (evidence, host, device)
}

#[test]
fn the_doubt_grows_by_5_ppm_between_anchors_and_by_the_rate_bound_outside() {
    let (evidence, host, device) = anchored([0, 20 * SECOND], 400);
    let solution = evidence.solve().unwrap();
    for (at_us, gain_ns, doubt_ns) in [
        (-SECOND, 0, 110_000),
        (0, 0, 10_000),
        (3_300_000, 66_000, 26_500),
        (10 * SECOND, 200_000, 60_000),
        (19_900_000, 398_000, 10_500),
        (21 * SECOND, 400_000, 110_000),
    ] {
        let gap = solution.gaps(&[(us(host, 7 * SECOND + at_us), us(device, at_us))])[0];
        assert_just_over(gap.max_ns.unwrap(), gain_ns + doubt_ns);
        assert_just_over(-gap.min_ns.unwrap(), doubt_ns - gain_ns);
    }
}

#[test]
fn the_bound_is_the_worst_doubt_over_what_is_drawn() {
    for (extent_us, doubt_ns) in [
        ([0, 20 * SECOND], 60_000),
        ([SECOND, 4_100_000], 30_500),
        ([9_900_000, 10_200_000], 60_000),
        ([16_100_000, 17 * SECOND], 29_500),
    ] {
        let (evidence, _, device) = anchored(extent_us, 400);
        let solution = evidence.solve().unwrap();
        let placement = solution.place();
        assert!(drawn(&placement, us(device, 10 * SECOND)).abs_diff(17_000_200_000) <= 1);
        let bound = solution.bound(&placement, device).unwrap();
        assert_just_over(bound.earlier_ns, doubt_ns);
        assert_just_over(bound.later_ns, doubt_ns);
    }
}

#[test]
fn equally_wide_anchors_give_the_slope_between_their_middles() {
    for (gain_us, expected_ns) in [(0, 0), (2, 2_000), (15, 15_000), (-400, -400_000)] {
        let (evidence, _, device) = anchored([0, 20 * SECOND], gain_us);
        let placement = evidence.solve().unwrap().place();
        let length = placement.mapping(device).span(span(0, 20_000_000_000)).length();
        assert!((length - 20_000_000_000).abs_diff(expected_ns) <= 1, "{length} for {gain_us}");
    }
}

#[test]
fn noise_between_close_anchors_stretches_nothing() {
    for gain_us in [-8, 8] {
        let (evidence, _, device) = anchored_apart(10_000, [0, 10_000], gain_us);
        let placement = evidence.solve().unwrap().place();
        let drawn = placement.mapping(device).span(span(0, 10_000_000));
        assert_eq!(drawn.length(), 10_000_000);
        assert!(drawn.start.ns().abs_diff(7_000_000_000 + gain_us * 500) <= 1, "{drawn:?}");
    }
}

#[test]
fn other_statements_are_held_against_the_corridor() {
    for (at_us, edge_us) in [(5 * SECOND, 100 + 35), (10 * SECOND, 200 + 60)] {
        for (beyond_us, holds) in [(-1, true), (1, false)] {
            let (mut evidence, host, device) = anchored([0, 20 * SECOND], 400);
            let on_host = us(host, 7 * SECOND + at_us + edge_us + beyond_us);
            evidence.order(on_host, us(device, at_us), ());
            assert_eq!(evidence.solve().is_ok(), holds, "{beyond_us} µs beyond at {at_us}");
        }
    }
}
