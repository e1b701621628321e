//! Times the solver on simulated jobs: `cargo bench -p swimlane-clock [-- PART_OF_A_NAME]`.

#![allow(clippy::unwrap_used)]
#![expect(clippy::cast_possible_truncation, reason = "simulated truth is in floating point")]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/solver/job.rs"]
mod job;

use std::hint::black_box;
use std::time::Instant;

use job::{Job, Pattern, Plan, Statement, Tie};

fn main() {
    println!("Milliseconds, but for the last two columns.");
    println!(
        "{:<38}{:>8}{:>8}{:>8}{:>8}{:>8}{:>9}{:>8}{:>10}{:>10}",
        "clocks x links",
        "solve",
        "draw",
        "bound",
        "gaps",
        "total",
        "recorded",
        "refute",
        "time, ns",
        "bound, µs"
    );
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let base = Plan { devices: 64, links: 10_000, wander_ppm: 2.0, ..Plan::BASE };
    for plan in [
        Plan { devices: 8, links: 200, ..base },
        Plan { links: 1_000, ..base },
        Plan { devices: 8, ..base },
        base,
        Plan { tie: Tie::Anchors, ..base },
        Plan { tie: Tie::WallClocks, ..base },
        Plan { pattern: Pattern::Mixed, ..base },
        Plan { devices: 1_024, links: 20, ..base },
        Plan { devices: 1_024, links: 20, tie: Tie::Anchors, ..base },
        Plan { devices: 1_024, links: 20_480, pattern: Pattern::Ring, ..base },
    ] {
        let name = format!("{} x {} {:?}, {:?}", plan.devices, plan.links, plan.pattern, plan.tie);
        if filter.as_ref().is_none_or(|filter| name.contains(filter)) {
            run(&name, Job::new(plan));
        }
    }
}

fn run(name: &str, mut job: Job) {
    let (devices, arrivals) = (job.devices(), job.arrivals());
    let (evidence, recorded) = (job.evidence(true), job.evidence(false));
    let (solution, solve) = timed(|| evidence.solve().unwrap());
    let (drawing, draw) = timed(|| solution.draw());
    let (width, bound) = timed(|| solution.pair_bound(&drawing, &devices).unwrap());
    let (_, gaps) = timed(|| solution.gaps(&arrivals));
    let (_, proven) = timed(|| recorded.solve().unwrap().pair_bound(&drawing, &devices));

    let (mapping, extent) = (drawing.mapping(devices[1]), job.counters[2].clock.extent);
    let readings = (0..1_000_000).map(|i| extent.start.plus(extent.length() / 1_000_000 * i));
    let (_, time) = timed(|| readings.map(|ticks| mapping.time(ticks)).max());

    let (late, early) = (job.counters[1].before(11e9), job.counters[2].after(10e9));
    job.statements.push(Statement::Order(late, early));
    let false_evidence = job.evidence(true);
    let (_, refute) = timed(|| false_evidence.solve().unwrap_err());

    println!(
        "{name:<38}{solve:>8.0}{draw:>8.0}{bound:>8.0}{gaps:>8.0}{:>8.0}{proven:>9.0}{refute:>8.0}{time:>10.1}{:>10}",
        solve + draw + bound + gaps,
        width / 1000,
    );
}

/// The result, and the milliseconds that it took.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (black_box(work()), start.elapsed().as_secs_f64() * 1e3)
}
