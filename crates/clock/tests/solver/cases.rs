//! Cases small enough to work by hand.

use swimlane_clock::{
    Anchor, Bound, Clock, ClockId, Evidence, Gap, Origin, Rate, Reading, Span, Ticks,
};

use crate::plain::drawn;

pub(crate) fn span(start: i64, end: i64) -> Span {
    Span::new(Ticks(start), Ticks(end))
}

/// The reading of a nanosecond clock at `us` microseconds.
pub(crate) fn us(clock: ClockId, us: i64) -> Reading {
    clock.at(Ticks(us * 1000))
}

/// A nanosecond clock that is drawn from `from` to `to` microseconds.
pub(crate) fn clock(origin: Origin, from: i64, to: i64) -> Clock {
    Clock {
        rate: Rate::NANOSECONDS,
        max_drift_ppm: 100,
        extent: span(from * 1000, to * 1000),
        origin,
    }
}

/// Limits that are worked by hand are exact; the solver's may be rounded outward.
#[track_caller]
pub(crate) fn assert_just_over(actual: impl Into<i128>, exact: i128) {
    let actual = actual.into();
    assert!((exact..=exact + 2).contains(&actual), "{actual} is not just over {exact}");
}

/// The worked case of `docs/clocks.md`.
#[test]
fn two_barriers_turn_milliseconds_into_microseconds() {
    let mut recorded = Evidence::new();
    let host = recorded.add_clock(clock(Origin::Reference, 0, 120_000));
    let a = recorded.add_clock(clock(Origin::Unknown, 0, 5_000));
    let b = recorded.add_clock(clock(Origin::Unknown, 900_000, 904_000));
    for (device, first, last) in [(a, 0, 5_000), (b, 900_000, 904_000)] {
        recorded.order(us(host, 0), us(device, first), "launch");
        recorded.order(us(device, last), us(host, 120_000), "return");
    }
    let mut linked = recorded.clone();
    for [a_start, a_end, b_start, b_end] in
        [[1_000, 2_004, 901_000, 901_004], [4_000, 4_006, 902_800, 903_006]]
    {
        let ends = [us(a, a_end), us(b, b_end)];
        linked.link(&[us(a, a_start), us(b, b_start)], &ends, &ends, "barrier");
    }
    let (proven, with_links) = (recorded.solve().unwrap(), linked.solve().unwrap());
    let placement = with_links.place();

    assert_eq!([us(a, 0), us(b, 900_000)].map(|r| drawn(&placement, r)), [0, 1_000_000]);
    assert_just_over(proven.pair_bound(&placement, &[a, b]).unwrap(), 116_000_600);
    assert_just_over(with_links.pair_bound(&placement, &[a, b]).unwrap(), 6_801);
    let gap = with_links.gaps(&[(us(a, 1_000), us(b, 901_000))])[0];
    assert_just_over(-gap.min_ns.unwrap(), -993_499);
    assert_just_over(gap.max_ns.unwrap(), 1_004_101);
}

#[test]
fn counters_11_56_s_apart_show_their_true_skew_of_1_60_ms() {
    let mut evidence = Evidence::new();
    let host = evidence.add_clock(clock(Origin::Reference, 0, 0));
    let firsts =
        [(400_000_000, 7_001_000_000), (978_000_000, 7_002_600_000)].map(|(origin, start)| {
            // Both count at 50 MHz, and show `origin` when the host shows 7 s.
            let ticks = |ns: i64| origin + (ns - 7_000_000_000) / 20;
            let extent = span(ticks(start), ticks(start + 5_000_000));
            let rate = Rate::from_hz(50_000_000).unwrap();
            let device = evidence.add_clock(Clock { rate, extent, ..clock(Origin::Unknown, 0, 0) });
            let lead = 10_000 + origin % 17_000;
            let [opening, closing] = [7_000_000_000, 7_010_000_000].map(|ns| {
                [Anchor {
                    host: span(ns - lead, ns - lead + 56_000),
                    device: span(ticks(ns), ticks(ns) + 50),
                }]
            });
            evidence.anchors(host, device, &opening, &closing, ());
            device.at(extent.start)
        });
    let solution = evidence.solve().unwrap();
    let placement = solution.place();
    let bound = solution.pair_bound(&placement, &firsts.map(|first| first.clock)).unwrap();
    let skew = drawn(&placement, firsts[1]) - drawn(&placement, firsts[0]);
    assert!(skew.abs_diff(1_600_000) <= bound && bound <= 58_100, "{skew} within {bound}");
}

#[test]
fn signals_both_ways_put_a_clock_in_the_middle_of_their_interval() {
    let mut evidence = Evidence::new();
    let host = evidence.add_clock(clock(Origin::Reference, 0, 0));
    let [a, b] = [0, 1].map(|_| evidence.add_clock(clock(Origin::Unknown, 0, 4_800)));
    for device in [a, b] {
        evidence.order(us(host, 0), us(device, 0), ());
        evidence.order(us(device, 4_800), us(host, 120_000), ());
    }
    // So b is between 1,000 and 1,059 µs behind a.
    evidence.link(&[us(b, 100)], &[us(a, 1_159)], &[], ());
    evidence.link(&[us(a, 4_000)], &[us(b, 3_000)], &[], ());
    let solution = evidence.solve().unwrap();
    let placement = solution.place();
    assert_eq!(drawn(&placement, us(a, 0)), 0);
    assert!(drawn(&placement, us(b, 0)).abs_diff(1_029_500) < 100);
    assert!((29_500..31_000).contains(&solution.pair_bound(&placement, &[a, b]).unwrap()));

    // Two barriers near the end narrow that to between 1,020 and 1,024.8 µs.
    for [a_start, a_end, b_start, b_end] in
        [[4_500, 4_600, 3_400, 3_480], [4_650, 4_700, 3_676, 3_690]]
    {
        let ends = [a.at(Ticks(a_end * 1000 + 800)), us(b, b_end)];
        evidence.link(&[us(a, a_start), us(b, b_start)], &ends, &ends, ());
    }
    let solution = evidence.solve().unwrap();
    assert!((2_400..=6_000).contains(&solution.pair_bound(&solution.place(), &[a, b]).unwrap()));
}

#[test]
fn one_side_is_not_a_bound() {
    let mut evidence = Evidence::new();
    let host = evidence.add_clock(clock(Origin::Reference, 0, 10));
    let [after, alone] = [0, 1].map(|_| evidence.add_clock(clock(Origin::Unknown, 50, 60)));
    evidence.order(us(host, 7), us(after, 50), ());
    let solution = evidence.solve().unwrap();
    let placement = solution.place();
    assert_eq!([after, alone].map(|clock| drawn(&placement, us(clock, 50))), [7_000, 50_000]);
    assert_eq!(solution.bound(&placement, host), Some(Bound { earlier_ns: 0, later_ns: 0 }));
    assert_eq!(solution.bound(&placement, after), None);
    assert_eq!(solution.pair_bound(&placement, &[host, after]), None);
    assert_eq!(solution.pair_bound(&placement, &[host, host]), None);
    let gaps = solution.gaps(&[(us(host, 0), us(after, 50)), (us(host, 0), us(alone, 50))]);
    assert_eq!(gaps, [Some(7_000), None].map(|min_ns| Gap { min_ns, max_ns: None }));
}

#[test]
fn clocks_that_are_never_drawn_together_are_compared_across_the_gap() {
    let mut evidence = Evidence::new();
    let a = evidence.add_clock(clock(Origin::Unknown, 0, 10));
    let b = evidence.add_clock(clock(Origin::Unknown, 1_000_000, 1_000_010));
    evidence.link(&[us(a, 10), us(b, 10)], &[us(a, 10), us(b, 10)], &[], ());
    let solution = evidence.solve().unwrap();
    assert_just_over(solution.pair_bound(&solution.place(), &[a, b]).unwrap(), 200_000);
}

#[test]
fn drawing_at_whole_nanoseconds_is_part_of_the_bound() {
    let mut evidence = Evidence::new();
    let host = evidence.add_clock(clock(Origin::Reference, 0, 0));
    let rate = Rate::from_hz(24_000_000).unwrap();
    let device =
        evidence.add_clock(Clock { rate, max_drift_ppm: 0, ..clock(Origin::Unknown, 0, 1) });
    evidence.link(&[us(host, 0), us(device, 0)], &[us(host, 0), us(device, 0)], &[], ());
    let solution = evidence.solve().unwrap();
    let placement = solution.place();
    // Its first tick comes at 41.67 ns.
    assert_eq!(drawn(&placement, device.at(Ticks(1))), 41);
    assert_eq!(solution.bound(&placement, device), Some(Bound { earlier_ns: 0, later_ns: 1 }));
    assert_eq!(solution.pair_bound(&placement, &[host, device]), Some(1));
}
