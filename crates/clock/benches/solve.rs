//! Times the solver on simulated jobs: `cargo bench -p swimlane-clock [-- PART_OF_A_NAME]`.

#![allow(clippy::unwrap_used)]
#![expect(clippy::cast_possible_truncation, reason = "simulated truth is in floating point")]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/solver/job.rs"]
mod job;
#[path = "../tests/solver/relay.rs"]
mod relay;

use std::hint::black_box;
use std::time::Instant;

use job::{Job, Pattern, Plan, Statement, Tie};
use relay::Relay;
use swimlane_clock::Ticks;

const COLUMNS: [&str; 9] =
    ["solve", "draw", "bound", "recorded", "gaps", "total", "refute", "time, ns", "bound, µs"];

fn main() {
    println!("Wall/CPU milliseconds, but for the last two columns. CPU time needs Linux.");
    println!("`time` is the CPU time to map a reading, of the host and of a device.");
    print_row("clocks x links", COLUMNS.map(String::from));
    let filter =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let base = Plan { devices: 64, links: 10_000, wander_ppm: 2.0, ..Plan::BASE };
    for plan in [
        Plan { devices: 8, links: 200, ..base },
        Plan { devices: 16, links: 7_700, ..base },
        Plan { links: 2_500, ..base },
        base,
        Plan { tie: Tie::Anchors, ..base },
        Plan { tie: Tie::WallClocks, ..base },
        Plan { pattern: Pattern::Mixed, ..base },
        Plan { devices: 1_024, links: 20, ..base },
        Plan { devices: 1_024, links: 20, tie: Tie::Anchors, ..base },
        Plan { devices: 1_024, links: 20_480, pattern: Pattern::Ring, ..base },
        Plan { devices: 8, links: 160_000, pattern: Pattern::Ring, ..base },
    ] {
        let name = format!("{} x {} {:?}, {:?}", plan.devices, plan.links, plan.pattern, plan.tie);
        if name.contains(&filter) {
            run(&name, Job::new(plan));
        }
    }
    for (clocks, links) in [(2, 40_000), (2, 160_000), (64, 2_500), (64, 10_000)] {
        for (has_barriers, kind) in [(true, "Barriers"), (false, "Ring")] {
            let name = format!("{clocks} x {links} {kind}, in turn");
            if name.contains(&filter) {
                run_relay(&name, Relay { clocks, links, has_barriers });
            }
        }
    }
}

fn run_relay(name: &str, relay: Relay) {
    let (clocks, evidence) = relay.evidence();
    let (solution, solve) = timed(|| evidence.solve().unwrap());
    let (placement, draw) = timed(|| solution.place());
    let (_, bound) = timed(|| solution.pair_bound(&placement, &clocks).unwrap());

    let evidence = relay.hurried(70);
    let (_, refute) = timed(|| evidence.solve().err().unwrap());

    let [solve, draw, bound, refute] = [solve, draw, bound, refute].map(cost);
    print_row(name, [solve, draw, bound, String::new(), String::new(), String::new(), refute]);
}

fn cost([wall, cpu]: [f64; 2]) -> String {
    format!("{wall:.0}/{cpu:.0}")
}

/// Makes the calls that a merge makes, and then has the job refuted.
fn run(name: &str, mut job: Job) {
    let (devices, arrivals) = (job.devices(), job.arrivals());
    let (evidence, recorded) = (job.evidence(true), job.evidence(false));
    let (solution, solve) = timed(|| evidence.solve().unwrap());
    let (placement, draw) = timed(|| solution.place());
    let (width, bound) = timed(|| solution.pair_bound(&placement, &devices).unwrap());
    let (_, proven) = timed(|| {
        let proven = recorded.solve().unwrap();
        let bounds: Vec<_> = devices.iter().map(|&clock| proven.bound(&placement, clock)).collect();
        (bounds, proven.pair_bound(&placement, &devices))
    });
    let (_, gaps) = timed(|| solution.gaps(&arrivals));
    let total = [0, 1].map(|kind| [solve, draw, bound, proven, gaps].map(|t| t[kind]).iter().sum());

    let extent = job.counters[2].clock.extent;
    let [plain, drawn] = [&job.counters[0], &job.counters[2]].map(|counter| {
        let (mapping, step) = (placement.mapping(counter.id), extent.length() / 10_000_000);
        let readings = (0..10_000_000).map(|i| black_box(Ticks(extent.start.0 + step * i)));
        timed(|| readings.map(|ticks| mapping.time(ticks)).max()).1[1] / 10.0
    });

    let (late, early) = (job.counters[1].before(15e9), job.counters[2].after(10e9));
    job.statements.push(Statement::Order(late, early));
    let false_evidence = job.evidence(true);
    let (_, refute) = timed(|| false_evidence.solve().err().unwrap());

    let costs = [solve, draw, bound, proven, gaps, total, refute].map(cost);
    print_row(
        name,
        costs.into_iter().chain([format!("{plain:.0}/{drawn:.0}"), (width / 1000).to_string()]),
    );
}

fn print_row(name: &str, cells: impl IntoIterator<Item = String>) {
    let cells: String = cells.into_iter().map(|cell| format!("{cell:>11}")).collect();
    println!("{name:<36}{cells}");
}

/// The result, and the milliseconds of wall time and of CPU time that it took.
fn timed<T>(work: impl FnOnce() -> T) -> (T, [f64; 2]) {
    let (cpu, start) = (cpu_ms(), Instant::now());
    (black_box(work()), [start.elapsed().as_secs_f64() * 1e3, cpu_ms() - cpu])
}

/// The user and system time of all threads so far, which Linux counts in hundredths of a second.
fn cpu_ms() -> f64 {
    let Ok(stat) = std::fs::read_to_string("/proc/self/stat") else { return f64::NAN };
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
    fields.skip(11).take(2).map(|field| field.parse::<f64>().unwrap() * 10.0).sum()
}
