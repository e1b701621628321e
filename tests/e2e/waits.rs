//! Waits that only the times show, and the flags that are suggested where they do not.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use swimlane_sim::{Comm, Evidence, Job};

use crate::links::straggling;
use crate::support::*;

const US: i64 = 1_000;

/// The dispatch that `input` gives with `flags` and with the flags that those suggest.
fn as_advised(input: &Path, flags: &[&str]) -> Value {
    let first = report(input, flags).dispatch();
    let suggested = list(&first["suggested_flags"]).iter().map(|flag| flag.as_str().unwrap());
    let all = Vec::from_iter(flags.iter().copied().chain(suggested));
    assert!(all.len() > flags.len(), "{first}");
    let second = report(input, &all).exits(0).dispatch();
    assert_eq!(second["suggested_flags"], json!([]));
    second
}

fn uncalibrated(comm: Comm) -> tempfile::TempDir {
    simulate(&Job { evidence: Evidence::None, ..straggling(comm) }).0
}

#[test]
fn a_refusal_opens_with_the_command_that_works() {
    let run = uncalibrated(Comm::AllPeers);
    let (ran, out) = merge(&run, &[]);
    let ran = ran.exits(3).says(&["That places the ranks by their communication", ", within "]);
    assert!(files(&out).is_empty());
    let dispatch = ran.dispatch();
    assert_eq!(dispatch["answer"], "undecided");
    assert_eq!(dispatch["suggested_flags"], json!(["--align", "auto"]));
    let opening = dispatch["refusal"]["message"].as_str().unwrap().lines().next().unwrap();
    assert!(opening.starts_with("this works: swimlane-merge merge "), "{opening}");
    assert!(opening.ends_with(" --json --align auto"), "{opening}");

    for given in [&[][..], &["--align", "host"], &["--strict"]] {
        assert_eq!(as_advised(run.path(), given)["late_rank"], 2, "{given:?}");
    }
}

#[test]
fn a_flag_that_would_be_refused_too_is_not_advised() {
    let run = uncalibrated(Comm::None);
    for given in [&[][..], &["--align", "auto"], &["--align", "causal"]] {
        let ran = report(&run, given).exits(3);
        assert_eq!(ran.dispatch()["suggested_flags"], json!([]));
        assert!(!ran.stderr.contains("--align"), "{}", ran.stderr);
    }
}

#[test]
fn the_rules_file_can_say_how_to_align() {
    let run = uncalibrated(Comm::AllPeers);
    fs::write(run.path().join("swimlane-merge.toml"), "align = \"auto\"\n").unwrap();
    assert_eq!(report(&run, &[]).exits(0).dispatch()["late_rank"], 2);
    report(&run, &["--align", "host"]).exits(3);
}

#[test]
fn auto_and_causal_keep_what_the_default_places() {
    let (run, _) = simulate(&Job { host_id: false, ..straggling(Comm::None) });
    let default = report(&run, &[]).exits(0).dispatch();
    for align in ["auto", "causal"] {
        let dispatch = report(&run, &["--align", align]).exits(0).dispatch();
        assert_eq!(dispatch["uncertainty_ns"], default["uncertainty_ns"], "{align}");
    }
}

#[test]
fn a_collective_with_no_graph_and_no_name_is_found_from_its_times() {
    let job = Job {
        kernel_names: false,
        steps: 4,
        evidence: Evidence::None,
        ..straggling(Comm::Collective)
    };
    let (run, truth) = simulate(&job);
    let dispatch = report(&run, &["--align", "auto"]).exits(0).dispatch();
    assert!(each(&dispatch["assumptions"], "code").contains(&"wait_from_times"), "{dispatch}");
    assert_eq!((&dispatch["answer"], &dispatch["late_rank"]), (&json!("slowed"), &json!(2)));
    crate::links::assert_sound(&dispatch, &truth.dispatches[0]);
}

#[test]
#[ignore = "needs the public captures"]
fn eight_cards_give_their_late_rank_whatever_the_kernels_are_called() {
    let named = public("simpler/hw-moe-8rank-excerpt");
    let renamed = copy_of(&named);
    for file in files(&renamed).iter().filter(|file| file.ends_with("name_map.json")) {
        edit_json(file, |map| {
            for (id, name) in map["callable_id_to_name"].as_object_mut().unwrap() {
                *name = format!("k{id}").into();
            }
        });
    }
    for run in [named.as_path(), renamed.path()] {
        report(run, &[]).exits(3);
        let dispatch = as_advised(run, &[]);
        assert!(int(&dispatch["uncertainty_ns"]["with_links"]) <= 45 * US);
        assert_eq!(
            (int(&dispatch["late_rank"]), (int(&dispatch["fastest_rank_ns"]) + US / 2) / US),
            (1, 485)
        );
        assert!(list(&dispatch["ranks"]).iter().all(|rank| int(&rank["compute_ns"]) <= 130 * US));
        let (skew, makespan) = (&dispatch["findings"][0], int(&dispatch["makespan_ns"]));
        assert_eq!(skew["cause"], "launch_skew");
        assert!(int(&skew["saves_ns"]) >= makespan * 9 / 10, "{skew}");
        assert!((470..=510).contains(&((makespan - int(&skew["saves_ns"])) / US)), "{skew}");
    }
}

#[test]
#[ignore = "needs the public captures"]
fn spinning_is_not_compute_so_an_earlier_start_passes_the_gate() {
    let capture = public("simpler/hw-moe-2rank-excerpt");
    let dispatch = report(&capture, &["--align", "auto"]).exits(0).dispatch();
    assert_eq!(dispatch["late_rank"], 0);
    assert!((160 * US..=180 * US).contains(&int(&dispatch["start_skew"]["skew_ns"])));
    assert!(int(&dispatch["ranks"][1]["compute_ns"]) < 65 * US);
    assert!(!each(&dispatch["links"], "name").contains(&"moe_signal_clear"));

    // All that rank 1 did before its first wait ended moves by 100 µs, which is 5,000 ticks.
    let earlier = copy_of(&capture);
    edit_json(earlier.path().join("rank1/d0/chip_swimlane_records.json"), |records| {
        let rows = records["aicore_tasks"].as_array_mut().unwrap();
        let released = rows.iter().map(|row| int(&row[3])).min().unwrap() + 10_000;
        for time in rows.iter_mut().flat_map(|row| &mut row.as_array_mut().unwrap()[3..=4]) {
            *time = (int(time) - if int(time) < released { 5_000 } else { 0 }).into();
        }
    });
    let gate = earlier.path().join("gate.toml");
    run(&[&"check", &capture, &"--align", &"auto", &"--gate", &gate, &"--write-baseline"]).exits(0);
    let judged =
        run(&[&"check", &earlier.path(), &"--align", &"auto", &"--gate", &gate, &"--json"]).json();
    for name in ["compute_us", "fastest_rank_us"] {
        let metric = list(&judged["metrics"]).iter().find(|metric| metric["name"] == name).unwrap();
        assert_eq!(metric["status"], "pass", "{metric}");
    }
}

#[test]
#[ignore = "needs the public captures"]
fn one_uneven_task_is_suspected_and_the_rule_for_it_is_tried() {
    let capture = public("simpler/hw-alltoallv-4rank");
    let dispatch = report(&capture, &[]).exits(0).dispatch();
    assert_eq!((&dispatch["answer"], &dispatch["late_rank"]), (&json!("undecided"), &Value::Null));
    assert_eq!(dispatch["suggested_flags"], json!(["--barrier", "r1t1"]));
    assert_eq!(dispatch["critical_path"], Value::Null);
    let text = run(&[&"report", &capture]).exits(0).stdout;
    assert!(text.contains("If r1t1 is a barrier, rank 3 came last by about 1.04 ms."), "{text}");
    assert_eq!(as_advised(&capture, &[])["late_rank"], 3);
    assert_eq!(report(public("../cases/pypto-builtin-name"), &[]).dispatch()["late_rank"], 3);
}

#[test]
#[ignore = "needs the public captures"]
fn an_all_reduce_that_absorbs_a_delay_is_a_wait_under_any_name() {
    let named = public("../cases/custom-allreduce-blame");
    let renamed = copy_of(&named);
    for file in files(&renamed) {
        let text = fs::read_to_string(&file).unwrap();
        assert!(text.contains("vllm::cross_device_reduce_1stage"));
        fs::write(file, text.replace("vllm::cross_device_reduce_1stage", "acme::mix")).unwrap();
    }
    for run in [named.as_path(), renamed.path()] {
        let finding = &report(run, &[]).exits(0).dispatch()["findings"][0];
        assert_eq!((&finding["ranks"], &finding["names"][0]), (&json!([1]), &json!("gemm")));
        assert!((4_700 * US..=4_900 * US).contains(&int(&finding["saves_ns"])), "{finding}");
    }
}
