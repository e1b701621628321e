//! Wall clocks that are stepped or slewed while the profiler runs.

use std::path::Path;

use serde_json::{Value, json};
use swimlane_sim::{Straggler, TorchJob};

use super::{bound, drawn_arrivals, simulate, spread};
use crate::support::{Ran, each, edit_json, int, list, public, read_json, report, run, scratch};

/// About 75 ms and 40 all-reduces on hosts of two ranks. Rank 2 loses 300 µs before each.
fn job(hosts: usize, seq: bool) -> TorchJob {
    let straggler = Some(Straggler::delayed(2, "up_gemm", 300_000));
    TorchJob { ranks: 2 * hosts, hosts, steps: 10, seq, straggler, ..TorchJob::default() }
}

/// Steps the clock of `host` by `by_us`, `after_us` into rank 0's trace. No record's length
/// shrinks.
fn step(folder: &Path, host: usize, after_us: f64, by_us: f64) {
    let file = |rank| folder.join(format!("rank{rank}.pt.trace.json"));
    let first = read_json(file(0));
    let kernel = list(&first["traceEvents"]).iter().find(|event| event["cat"] == "kernel");
    let at = kernel.unwrap()["ts"].as_f64().unwrap() + after_us;
    for rank in [2 * host, 2 * host + 1] {
        edit_json(file(rank), |trace| {
            for event in trace["traceEvents"].as_array_mut().unwrap() {
                match (event["ts"].as_f64(), event["dur"].as_f64()) {
                    (Some(ts), _) if ts >= at => event["ts"] = json!(ts + by_us),
                    (Some(ts), Some(dur)) if ts + dur >= at && by_us > 0.0 => {
                        event["dur"] = json!(dur + by_us);
                    }
                    _ => {}
                }
            }
        });
    }
}

fn merge_to(trace: &Path, input: &Path) -> Ran {
    run(&[&input, &"-o", &trace, &"--json", &"--align", &"auto"]).exits(0)
}

/// Asserts that `steps`, as (host, µs into the job, µs), are found, and that they cost no link.
#[track_caller]
fn assert_found(job: &TorchJob, steps: &[(usize, f64, f64)], words: &[&str]) {
    let (input, truth) = simulate(job);
    steps.iter().for_each(|&(host, after_us, by_us)| step(input.path(), host, after_us, by_us));
    let out = scratch();
    let trace = out.path().join("merged.json");
    let dispatch = merge_to(&trace, input.path()).says(words).dispatch();
    let codes = each(&dispatch["warnings"], "code");
    assert_eq!(
        codes.iter().filter(|&&code| code == "clock_step").count(),
        steps.len(),
        "{codes:?}"
    );
    assert_eq!((&dispatch["links"][0]["count"], &dispatch["late_rank"]), (&json!(40), &json!(2)));
    let drawn = drawn_arrivals(&trace);
    let errors = truth.links.iter().enumerate().map(|(nth, link)| {
        spread(link.members.iter().map(|it| drawn[it.rank][nth] - it.wait_start_ns))
    });
    let mut errors: Vec<_> = errors.collect();
    errors.sort_unstable();
    let stepped_us: f64 = steps.iter().map(|step| step.2.abs()).sum();
    assert!(errors[39] <= bound(&dispatch), "{errors:?}");
    assert!(errors[35] <= 50_000, "{errors:?}");
    assert!((bound(&dispatch) as f64) < 1000.0 * stepped_us + 500_000.0);
}

#[test]
fn a_step_forward_is_found_whatever_its_size() {
    for seq in [true, false] {
        assert_found(&job(2, seq), &[], &[]);
        for by_us in [200.0, 480.0, 20_000.0, 3e6] {
            assert_found(
                &job(2, seq),
                &[(1, 31_000.0, by_us)],
                &["of ranks 2, 3 (host", "forward"],
            );
        }
    }
}

#[test]
fn the_host_that_stepped_is_the_one_that_disagrees_with_the_rest() {
    for seq in [true, false] {
        assert_found(&job(3, seq), &[(0, 31_000.0, 480.0)], &["of ranks 0, 1 (host", "forward"]);
        assert_found(&job(3, seq), &[(0, 31_000.0, -480.0)], &["of ranks 0, 1 (host", "back"]);
    }
}

#[test]
fn a_step_back_that_is_longer_than_a_call_keeps_the_truth_inside_the_bound() {
    let (input, _) = simulate(&job(2, true));
    let sound = report(&input, &["--align", "auto"]).exits(0).dispatch();
    step(input.path(), 1, 31_000.0, -5000.0);
    let stepped =
        report(&input, &["--align", "auto"]).exits(0).says(&["stepped back by about 5.0"]);
    let dispatch = stepped.dispatch();
    assert!(bound(&dispatch) > 5_000_000);
    assert!((int(&dispatch["makespan_ns"]) - int(&sound["makespan_ns"])).abs() < 50_000);
}

#[test]
fn several_steps_are_all_found() {
    let steps = [(1, 55_000.0, 900.0), (2, 40_000.0, -400.0), (1, 20_000.0, 5000.0)];
    assert_found(&job(3, true), &steps, &["of ranks 2, 3 (host", "of ranks 4, 5 (host"]);
}

#[test]
fn a_slewed_clock_is_refused_with_the_drift_that_would_do() {
    for seq in [true, false] {
        let drift_ppm = vec![0, 0, 900, 900];
        let job = TorchJob { kernel_ns: 4_000_000, straggler: None, drift_ppm, ..job(2, seq) };
        let (input, _) = simulate(&job);
        report(&input, &["--align", "auto"]).exits(3).says(&["`--max-drift-ppm 500`"]);
        let merged = report(&input, &["--align", "auto", "--max-drift-ppm", "500"]).exits(0);
        assert_eq!(each(&merged.dispatch()["warnings"], "code"), [""; 0]);
    }
}

#[test]
#[ignore = "needs the public captures"]
fn a_real_collective_with_two_ways_of_ending_is_no_step() {
    let dispatch = report(public("production/heavy-stage-8rank"), &[]).exits(0).dispatch();
    assert!(!each(&dispatch["warnings"], "code").contains(&"clock_step"));
}

#[test]
#[ignore = "needs the cases beside the public captures"]
fn the_case_of_a_stepped_clock_has_its_truth_inside_the_bound() {
    let out = scratch();
    let trace = out.path().join("merged.json");
    let merged = merge_to(&trace, &public("../cases/clock-step"));
    let dispatch =
        merged.says(&["ranks 4-7 (host node0001) stepped forward by about 4"]).dispatch();
    assert_eq!(each(&dispatch["warnings"], "code"), ["clock_step"]);
    assert_eq!(dispatch["late_rank"], 5);
    #[expect(clippy::cast_possible_truncation, reason = "these times are under a minute")]
    let error =
        |it: &Value| (it["ts"].as_f64().unwrap() * 1000.0) as i64 - int(&it["args"]["true_ns"]);
    let trace = read_json(trace);
    let kernels = list(&trace["traceEvents"]).iter().filter(|event| event["cat"] == "kernel");
    let worst = spread(kernels.map(error));
    assert!(worst <= 50_000 && worst <= bound(&dispatch), "{worst}");
}
