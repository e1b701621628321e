//! Device records that cannot be true, or are lost, in an otherwise sound PyTorch job.

use std::path::Path;

use serde_json::{Value, json};
use swimlane_capture::{ReadOptions, discover};
use swimlane_sim::{Straggler, TorchJob};
use tempfile::TempDir;

use crate::support::{each, edit_json, int, list, public, report, scratch};

/// Four ranks on one clock, with 24 all-reduces. Rank 2 loses 300 µs before each.
fn job() -> TempDir {
    let straggler = Some(Straggler::delayed(2, "up_gemm", 300_000));
    let folder = scratch();
    TorchJob { steps: 6, straggler, ..TorchJob::default() }.write(folder.path()).unwrap();
    folder
}

fn edit_events(job: &Path, rank: usize, edit: impl FnOnce(&mut Vec<Value>)) {
    let file = job.join(format!("rank{rank}.pt.trace.json"));
    edit_json(file, |trace| edit(trace["traceEvents"].as_array_mut().unwrap()));
}

/// The kernels whose names hold `name`.
fn kernels<'a>(events: &'a mut [Value], name: &str) -> impl Iterator<Item = &'a mut Value> {
    let is_named = move |event: &Value| event["name"].as_str().unwrap().contains(name);
    events.iter_mut().filter(move |event| event["cat"] == "kernel" && is_named(event))
}

fn add_us(event: &mut Value, key: &str, us: f64) {
    event[key] = json!(event[key].as_f64().unwrap() + us);
}

/// Asserts that no rank is moved by more than the profiler's own error, and that `late` is named.
#[track_caller]
fn assert_unmoved(dispatch: &Value, late: i64) {
    for rank in list(&dispatch["ranks"]) {
        assert!(int(&rank["correction_ns"]).abs() <= 20_000, "{}", rank["correction_ns"]);
    }
    assert_eq!(
        (&dispatch["late_rank"], &dispatch["findings"][0]["ranks"]),
        (&json!(late), &json!([late]))
    );
}

/// Asserts that a fault in one kernel of rank 0 costs that record, and nothing else.
#[track_caller]
fn assert_left_out(name: &str, fault: impl FnOnce(&mut Value), why: &str) {
    let job = job();
    let sound = report(&job, &[]).exits(0).dispatch();
    assert_eq!(each(&sound["warnings"], "code"), [""; 0]);
    edit_events(job.path(), 0, |events| fault(kernels(events, name).nth(9).unwrap()));

    let dispatch = report(&job, &[]).exits(0).says(&["rank 0: ", why, name]).dispatch();
    assert!(each(&dispatch["warnings"], "code").contains(&"impossible_records"));
    assert_eq!(dispatch["ranks"][0]["kernel_rows"]["left_out"], json!({"impossible_time": 1}));
    assert_eq!(dispatch["makespan_ns"], sound["makespan_ns"]);
    // The saving covers only what was recorded, so it may shrink, but not grow.
    let [saves_ns, in_full] = [&dispatch, &sound].map(|it| int(&it["findings"][0]["saves_ns"]));
    assert!((in_full * 3 / 4..=in_full).contains(&saves_ns), "{saves_ns} of {in_full}");
    assert_eq!(dispatch["links"][0]["count"], 24 - i64::from(name == "ncclDevKernel"));
    assert_unmoved(&dispatch, 2);
}

#[test]
fn a_collective_of_no_length_is_left_out() {
    assert_left_out("ncclDevKernel", |kernel| kernel["dur"] = json!(0), "cannot take no time");
}

#[test]
fn a_kernel_that_runs_over_later_ones_is_left_out() {
    for name in ["qkv_gemm", "ncclDevKernel"] {
        assert_left_out(name, |kernel| add_us(kernel, "dur", 9e6), "cannot run over later ones");
    }
}

#[test]
fn one_kernel_before_its_launch_is_left_out() {
    for name in ["qkv_gemm", "ncclDevKernel"] {
        assert_left_out(name, |kernel| add_us(kernel, "ts", -9e4), "before its launch");
    }
}

#[test]
fn kernels_of_one_graph_may_run_side_by_side() {
    let job = job();
    edit_events(job.path(), 0, |events| {
        let long = kernels(events, "up_gemm").next().unwrap().clone();
        let mut short = long.clone();
        add_us(&mut short, "ts", 1.0);
        short["dur"] = json!(2);
        assert!(long["dur"].as_f64().unwrap() > 150.0);
        events.push(short);
    });
    assert_eq!(each(&report(&job, &[]).exits(0).dispatch()["warnings"], "code"), [""; 0]);
}

#[test]
fn a_device_whose_clock_is_early_is_moved_back_to_its_launches() {
    let job = job();
    edit_events(job.path(), 0, |events| {
        kernels(events, "").for_each(|kernel| add_us(kernel, "ts", -3000.0));
    });
    let dispatch =
        report(&job, &[]).exits(0).says(&["rank 0: ", "before their launches"]).dispatch();
    assert_eq!(each(&dispatch["warnings"], "code"), ["device_clock_moved"]);
    assert_unmoved(&dispatch, 2);
}

#[test]
fn one_false_kernel_does_not_decide_how_far_an_early_clock_is_moved() {
    let job = job();
    edit_events(job.path(), 0, |events| {
        kernels(events, "").for_each(|kernel| add_us(kernel, "ts", -3000.0));
        add_us(kernels(events, "qkv_gemm").nth(9).unwrap(), "ts", -9e4);
    });
    let dispatch = report(&job, &[]).exits(0).says(&["moved 2.9"]).dispatch();
    assert_eq!(each(&dispatch["warnings"], "code"), ["device_clock_moved", "impossible_records"]);
    assert_unmoved(&dispatch, 2);
}

#[test]
fn lost_kernels_are_warned_of_and_their_time_is_kept_as_unknown() {
    // Of its 192 kernels the rank loses the first 40, some in the middle, or all from the 60th.
    for lost in [0..40, 80..120, 60..192] {
        let job = job();
        let mut lost_us = Vec::new();
        edit_events(job.path(), 2, |events| {
            let mut all: Vec<_> = kernels(events, "").collect();
            all.sort_by_key(|kernel| int(&kernel["args"]["correlation"]));
            for kernel in &mut all[lost.clone()] {
                lost_us.push(kernel.take()["ts"].as_f64().unwrap());
            }
            events.retain(|event| !event.is_null());
        });
        let count = format!("records of {} of 192 launches", lost.len());
        let dispatch = report(&job, &[]).exits(0).says(&["rank 2: ", &count]).dispatch();
        assert!(each(&dispatch["warnings"], "code").contains(&"lost_records"));

        let runs = discover(&[job.path().to_owned()], &ReadOptions::default()).unwrap().runs;
        let unrecorded = runs[0].read(&[2]).unwrap().captures.remove(0).unrecorded;
        let (known_us, true_us) =
            (unrecorded[0].length() as f64 / 1000.0, lost_us[lost.len() - 1] - lost_us[0]);
        assert_eq!(unrecorded.len(), 1);
        assert!((known_us / true_us - 1.0).abs() < 0.15, "{known_us} of {true_us} µs");
    }
}

#[test]
fn launches_that_were_still_queued_are_not_lost() {
    let job = job();
    edit_events(job.path(), 2, |events| {
        let last = kernels(events, "").map(|it| int(&it["args"]["correlation"])).max().unwrap();
        events.retain(|event| {
            event["args"]["correlation"].as_i64() < Some(last - 3)
                || event["name"].as_str().unwrap().contains("Launch")
        });
    });
    let dispatch = report(&job, &[]).exits(0).dispatch();
    assert!(!each(&dispatch["warnings"], "code").contains(&"lost_records"));
}

#[test]
fn an_absent_rank_is_named() {
    let job = job();
    std::fs::remove_file(job.path().join("rank2.pt.trace.json")).unwrap();
    report(&job, &[])
        .exits(0)
        .says(&["partial_ranks", "3 of the 4 ranks are here, without rank 2;"]);
}

#[test]
#[ignore = "needs the cases beside the public captures"]
fn the_cases_of_false_and_lost_records_give_their_right_results() {
    for (case, late, saves_us, words) in [
        ("zero-length-collective", 1, 1800..2400, "impossible_records]: d0: rank 0: "),
        ("kernels-before-launch", 1, 2300..2500, "device_clock_moved]: d0: rank 0: "),
        ("lost-gpu-records", 5, 11_000..15_000, "lost_records]: d0: rank 5: "),
    ] {
        let dispatch =
            report(public(&format!("../cases/{case}")), &[]).exits(0).says(&[words]).dispatch();
        assert_unmoved(&dispatch, late);
        let found_us = int(&dispatch["findings"][0]["saves_ns"]) / 1000;
        assert!(saves_us.contains(&found_us), "{case}: {found_us} µs");
    }
    let late_clock = report(public("../cases/long-transfer"), &[]).exits(0);
    assert_ne!(late_clock.says(&["device_clock_moved]: d0: rank 3: "]).dispatch()["late_rank"], 3);
    let case = public("../cases/straggler-file-missing");
    report(case, &["--align", "causal"]).exits(0).says(&["without rank 5;"]);
}
