//! A simulated job: drifting counters, the evidence that they would leave, and the truth.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use swimlane_clock::{Anchor, Clock, ClockId, Evidence, Origin, Rate, Reading, Span, Ticks};

pub(crate) const MAX_DRIFT_PPM: u32 = 100;

/// What ties the devices to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tie {
    Anchors,
    Containment,
    /// Nothing, and their origins are seconds apart.
    Nothing,
    /// Nothing, but they are wall clocks a few milliseconds apart.
    WallClocks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    Barriers,
    /// Barriers of some devices, and signals from one to another.
    Mixed,
    /// Signals from each device to the next.
    Ring,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    pub(crate) seed: u64,
    pub(crate) devices: usize,
    pub(crate) links: usize,
    pub(crate) length_ns: f64,
    /// Each device's mean drift is within this.
    pub(crate) drift_ppm: f64,
    /// And its drift swings around the mean by this much.
    pub(crate) wander_ppm: f64,
    pub(crate) tie: Tie,
    pub(crate) host: Origin,
    pub(crate) pattern: Pattern,
}

impl Plan {
    pub(crate) const BASE: Self = Self {
        seed: 0,
        devices: 4,
        links: 20,
        length_ns: 20e9,
        drift_ppm: 50.0,
        wander_ppm: 0.0,
        tie: Tie::Containment,
        host: Origin::Reference,
        pattern: Pattern::Barriers,
    };

    /// A plan of any kind.
    pub(crate) fn any(seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut pick = |count: usize| rng.random_range(0..count);
        Self {
            seed,
            devices: 2 + pick(5),
            links: [0, 1, 3, 12, 30][pick(5)],
            length_ns: [1e6, 3e7, 1e9, 20e9][pick(4)],
            drift_ppm: [0.0, 20.0, 97.0][pick(3)],
            wander_ppm: [0.0, 2.0][pick(2)],
            tie: [Tie::Anchors, Tie::Containment, Tie::Nothing, Tie::WallClocks][pick(4)],
            host: [Origin::Reference, Origin::Reference, Origin::Unknown][pick(3)],
            pattern: [Pattern::Barriers, Pattern::Mixed, Pattern::Ring][pick(3)],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Counter {
    pub(crate) id: ClockId,
    pub(crate) clock: Clock,
    /// The reading at true time zero.
    origin: i64,
    drift: f64,
    wander: f64,
    radians_per_ns: f64,
}

impl Counter {
    pub(crate) fn tick_ns(&self) -> f64 {
        1e9 / self.clock.rate.hz() as f64
    }

    /// When the counter reached `ticks`.
    pub(crate) fn truth(&self, ticks: Ticks) -> f64 {
        let nominal = (ticks.0 - self.origin) as f64 * self.tick_ns();
        let wander = self.wander * (nominal * self.radians_per_ns).sin() / self.radians_per_ns;
        nominal * (1.0 + self.drift) + wander
    }

    /// The last value that it reached by `time`.
    pub(crate) fn before(&self, time: f64) -> Reading {
        let mut ticks = Ticks(self.origin);
        loop {
            match ((time - self.truth(ticks)) / self.tick_ns()).floor() as i64 {
                0 => return self.id.at(ticks),
                step @ (-1 | 1) => return self.id.at(ticks.plus(step.min(0))),
                step => ticks = ticks.plus(step),
            }
        }
    }

    /// A value that it reached just after `time`.
    pub(crate) fn after(&self, time: f64) -> Reading {
        self.id.at(self.before(time).ticks.plus(2))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Order(Reading, Reading),
    Anchors(ClockId, [Vec<Anchor>; 2]),
    Link { starts: Vec<Reading>, ends: Vec<Reading>, is_barrier: bool },
}

pub(crate) struct Job {
    pub(crate) plan: Plan,
    /// The host, which keeps true time, and then the devices.
    pub(crate) counters: Vec<Counter>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) rng: ChaCha8Rng,
}

impl Job {
    pub(crate) fn new(plan: Plan) -> Self {
        let rng = ChaCha8Rng::seed_from_u64(plan.seed);
        let mut job = Self { plan, counters: Vec::new(), statements: Vec::new(), rng };
        let mut ids = Evidence::<()>::new();
        let extent = Span::new(Ticks(0), Ticks(plan.length_ns as i64));
        let clock = Clock {
            rate: Rate::NANOSECONDS,
            max_drift_ppm: MAX_DRIFT_PPM,
            extent,
            origin: plan.host,
        };
        let id = ids.add_clock(clock);
        job.counters.push(Counter {
            id,
            clock,
            origin: 0,
            drift: 0.0,
            wander: 0.0,
            radians_per_ns: 1.0,
        });
        (0..plan.devices).for_each(|_| job.add_device(ids.add_clock(clock)));
        (0..plan.links).for_each(|index| job.add_link(index));
        job
    }

    pub(crate) fn devices(&self) -> Vec<ClockId> {
        self.counters[1..].iter().map(|counter| counter.id).collect()
    }

    pub(crate) fn counter(&self, id: ClockId) -> &Counter {
        &self.counters[self.counters.partition_point(|counter| counter.id < id)]
    }

    pub(crate) fn truth(&self, reading: Reading) -> f64 {
        self.counter(reading.clock).truth(reading.ticks)
    }

    /// The statements, labelled with their indices.
    pub(crate) fn evidence(&self, with_links: bool) -> Evidence<usize> {
        let mut evidence = Evidence::new();
        self.counters.iter().for_each(|counter| _ = evidence.add_clock(counter.clock));
        for (label, statement) in self.statements.iter().enumerate() {
            match statement {
                Statement::Order(earlier, later) => evidence.order(*earlier, *later, label),
                Statement::Anchors(device, [opening, closing]) => {
                    evidence.anchors(self.counters[0].id, *device, opening, closing, label);
                }
                Statement::Link { starts, ends, is_barrier } if with_links => {
                    evidence.link(starts, ends, if *is_barrier { ends } else { &[] }, label);
                }
                Statement::Link { .. } => {}
            }
        }
        evidence
    }

    /// Each link's first start, paired with each of its others.
    pub(crate) fn arrivals(&self) -> Vec<(Reading, Reading)> {
        let starts = self.statements.iter().filter_map(|statement| match statement {
            Statement::Link { starts, .. } => starts.split_first(),
            _ => None,
        });
        starts.flat_map(|(&first, rest)| rest.iter().map(move |&other| (first, other))).collect()
    }

    fn add_device(&mut self, id: ClockId) {
        let Plan { length_ns, drift_ppm, wander_ppm, tie, .. } = self.plan;
        let rng = &mut self.rng;
        let (hz, origin, kind) = match tie {
            Tie::WallClocks => {
                (1_000_000_000, rng.random_range(-9_000_000..9_000_000), Origin::Wall)
            }
            _ => {
                let hz = [50_000_000, 24_000_000, 1_850_000_000][rng.random_range(0..3)];
                (hz, rng.random_range(0..1 << 40), Origin::Unknown)
            }
        };
        let rate = Rate::from_hz(hz).unwrap();
        let mut counter = Counter {
            id,
            clock: Clock { rate, origin: kind, ..self.counters[0].clock },
            origin,
            drift: rng.random_range(-1.0..1.0) * drift_ppm * 1e-6,
            wander: wander_ppm * 1e-6,
            radians_per_ns: rng.random_range(3.0..30.0) / length_ns,
        };
        let (first, last) = (counter.before(0.0), counter.after(length_ns));
        counter.clock.extent = Span::new(first.ticks, last.ticks);
        let host = self.counters[0].id;
        match tie {
            Tie::Anchors => {
                let groups = [-3e5, length_ns + 1e5].map(|time| anchors(rng, &counter, time));
                self.statements.push(Statement::Anchors(id, groups));
            }
            Tie::Containment => {
                let launch = host.at(Ticks(-rng.random_range(1_000..300_000)));
                let done =
                    host.at(Ticks(length_ns as i64 + rng.random_range(100_000_000..120_000_000)));
                self.statements
                    .extend([Statement::Order(launch, first), Statement::Order(last, done)]);
            }
            Tie::Nothing | Tie::WallClocks => {}
        }
        self.counters.push(counter);
    }

    fn add_link(&mut self, index: usize) {
        let Self { plan, counters, rng, .. } = self;
        let period = plan.length_ns / (plan.links + 1) as f64;
        let release = period * (index + 1) as f64;
        let mut members: Vec<_> = counters[1..].iter().collect();
        let is_barrier = match plan.pattern {
            Pattern::Barriers => true,
            Pattern::Mixed => {
                members.shuffle(rng);
                members.truncate(rng.random_range(2..=plan.devices));
                rng.random()
            }
            Pattern::Ring => {
                members.rotate_left(index % plan.devices);
                members.truncate(2);
                false
            }
        };
        let (senders, receivers) =
            if is_barrier { (&*members, &*members) } else { members.split_at(1) };
        let last = rng.random_range(0..senders.len());
        let starts = senders.iter().enumerate().map(|(place, counter)| {
            let wait =
                if place == last { 0.0 } else { rng.random_range(0.0..(period / 2.0).min(2e6)) };
            counter.before(release - wait)
        });
        let starts = starts.collect();
        let ends =
            receivers.iter().map(|c| c.after(release + rng.random_range(2e3..6e3))).collect();
        self.statements.push(Statement::Link { starts, ends, is_barrier });
    }
}

/// Three samples in a row, from `time` on.
fn anchors(rng: &mut ChaCha8Rng, counter: &Counter, time: f64) -> Vec<Anchor> {
    let sample = |index: i32| {
        let before = time + f64::from(index) * 7e4;
        let after = before + rng.random_range(2e4..6e4);
        let read = rng.random_range(before + 1.0..after - 1.0);
        Anchor {
            host: Span::new(Ticks(before as i64), Ticks(after as i64)),
            device: Span::new(counter.before(read).ticks, counter.after(read).ticks),
        }
    };
    (0..3).map(sample).collect()
}
