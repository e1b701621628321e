//! Values at the ends of their ranges give an answer or a contradiction, never a panic.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use swimlane_clock::{Anchor, Clock, ClockId, Evidence, Origin, Rate, Reading, Span, Ticks};

use crate::plain::drawn;

const TICKS: [i64; 10] =
    [i64::MIN, -Ticks::MAX.0, -1, 0, 1, 7, 1_000_003, 1 << 40, Ticks::MAX.0, i64::MAX];

struct Dice(ChaCha8Rng);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.0).unwrap()
    }

    fn up_to<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.random_range(0..=most)).map(|_| make(self)).collect()
    }

    fn span(&mut self) -> Span {
        Span::new(Ticks(self.pick(&TICKS)), Ticks(self.pick(&TICKS)))
    }

    fn clock(&mut self) -> Clock {
        Clock {
            rate: Rate::from_hz(self.pick(&[1, 3, 50_000_000, 1_000_000_000, u64::MAX])).unwrap(),
            max_drift_ppm: self.pick(&[0, 100, 500_000, 1_000_000, u32::MAX]),
            extent: self.span(),
            origin: self.pick(&[Origin::Reference, Origin::Unknown, Origin::Unknown, Origin::Wall]),
        }
    }

    fn readings(&mut self, most: usize, clocks: &[ClockId]) -> Vec<Reading> {
        self.up_to(most, |dice| dice.pick(clocks).at(Ticks(dice.pick(&TICKS))))
    }

    fn anchors(&mut self) -> Vec<Anchor> {
        self.up_to(1, |dice| Anchor { host: dice.span(), device: dice.span() })
    }
}

#[test]
fn extreme_values_are_survived() {
    let mut solved = 0;
    for seed in 0..6000 {
        let mut dice = Dice(ChaCha8Rng::seed_from_u64(seed));
        let mut evidence = Evidence::new();
        let clocks = [0; 4].map(|_| evidence.add_clock(dice.clock()));
        let links = dice.up_to(4, |dice| [0; 3].map(|_| dice.readings(3, &clocks)));
        for [starts, ends, exits] in &links {
            // Now and then enough copies to take the ways meant for large graphs.
            let copies = if seed % 40 == 0 { 300 } else { 1 };
            (0..copies).for_each(|_| evidence.link(starts, ends, exits, ()));
        }
        dice.up_to(2, |dice| {
            let (host, device) = (dice.pick(&clocks), dice.pick(&clocks));
            evidence.anchors(host, device, &dice.anchors(), &dice.anchors(), ());
        });
        let solution = match evidence.solve() {
            Ok(solution) => solution,
            Err(contradiction) => {
                assert!(!contradiction.labels.is_empty() && contradiction.by_ns > 0, "seed {seed}");
                continue;
            }
        };
        solved += 1;
        let placement = solution.place();
        for [starts, ends, _] in &links {
            let [starts, ends] =
                [starts, ends].map(|list| list.iter().map(|&r| drawn(&placement, r)));
            assert!(starts.max().zip(ends.min()).is_none_or(|(s, e)| s <= e), "seed {seed}");
        }
        for clock in clocks {
            assert!(
                TICKS.map(|ticks| drawn(&placement, clock.at(Ticks(ticks)))).is_sorted(),
                "seed {seed}"
            );
            solution.bound(&placement, clock);
            solution.pair_bound(&placement, &[clocks[0], clock]);
        }
        let pairs: Vec<_> = dice.readings(9, &clocks).windows(2).map(|w| (w[0], w[1])).collect();
        for gap in solution.gaps(&pairs) {
            assert!(gap.min_ns.zip(gap.max_ns).is_none_or(|(min, max)| min <= max), "seed {seed}");
        }
    }
    assert!(solved > 2000, "only {solved} cases went past the solver");
}

#[test]
fn rails_that_cross_between_their_steps_leave_no_gap_empty() {
    let span = |start, end| Span::new(Ticks(start), Ticks(end));
    let mut evidence = Evidence::new();
    let [host, device] = [Origin::Reference, Origin::Unknown].map(|origin| {
        let rate = Rate::from_hz(50_000_000).unwrap();
        evidence.add_clock(Clock {
            rate,
            max_drift_ppm: 1_000_000,
            extent: span(0, 20_000),
            origin,
        })
    });
    let opening = [
        Anchor { host: span(1 << 40, 1 << 41), device: span(305, 1 << 40) },
        Anchor { host: span(-2749, 7582), device: span(10_280, 1 << 40) },
    ];
    evidence.anchors(
        host,
        device,
        &opening,
        &[Anchor { host: span(1, 1), device: span(0, 0) }],
        (),
    );
    let reading = device.at(Ticks(10_000));
    let gap = evidence.solve().unwrap().gaps(&[(reading, reading)])[0];
    assert_eq!((gap.min_ns, gap.max_ns), (Some(0), Some(0)));
}

#[test]
fn no_clocks_at_all() {
    let solution = Evidence::<()>::new().solve().unwrap();
    assert_eq!(solution.pair_bound(&solution.place(), &[]), None);
}
