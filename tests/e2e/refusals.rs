//! What cannot be placed is refused: exit 3, no trace, and a message to act on.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use swimlane_sim::{Evidence, Job, Submission};

use crate::support::*;

const RECORDS: &str = "rank2/d0/chip_swimlane_records.json";
const SIDECAR: &str = "rank2/d0/dispatch_identity.json";

fn small(evidence: Evidence) -> Job {
    Job { evidence, steps: 1, ..Job::default() }
}

/// Asserts a refusal that blames `ranks`, and gives the run for a look at its message.
#[track_caller]
fn refused(input: &Path, flags: &[&str], code: &str, ranks: &[u32]) -> Ran {
    let (ran, out) = merge(input, flags);
    let ran = ran.exits(3);
    let dispatch = ran.dispatch();
    assert_eq!(dispatch["status"], "refused");
    assert_eq!(
        (&dispatch["refusal"]["code"], &dispatch["refusal"]["ranks"]),
        (&json!(code), &json!(ranks)),
        "{}",
        ran.stderr
    );
    assert_eq!(files(&out).len(), 0);
    ran
}

fn samples(metadata: &mut Value, position: &str, edit: fn(&mut Value)) {
    let samples = metadata["clock_anchors"]["samples"].as_array_mut().unwrap();
    samples
        .iter_mut()
        .filter(|s| s["position"].as_str().unwrap().starts_with(position))
        .for_each(edit);
}

fn shift(sample: &mut Value, keys: &[&str], by: i64) {
    for key in keys {
        sample[key] = json!(int(&sample[key]) + by);
    }
}

/// Each way in which anchors can fail.
const BROKEN_ANCHORS: [fn(&mut Value); 10] = [
    |m| m["host_timestamp_quantization_ns"] = json!(-1),
    |m| m["clock_anchors"] = json!("none"),
    |m| m["clock_anchors"]["samples"] = json!(3),
    |m| m["clock_anchors"]["device_timestamp_unit"] = json!("furlongs"),
    |m| m["clock_anchors"]["raw_device_timestamp_unit"] = json!("fortnights"),
    |m| samples(m, "pre", |s| s["error"] = json!({"stage": "record_event", "code": -5})),
    |m| samples(m, "post", |s| s["device_cycles"] = Value::Null),
    |m| samples(m, "post", |s| shift(s, &["host_before_ns", "host_after_ns"], -5_000_000_000)),
    |m| samples(m, "post", |s| shift(s, &["device_cycles"], -250_000_000)),
    |m| samples(m, "", |s| shift(s, &["device_cycles"], 250_000_000)),
];

#[test]
fn each_failure_of_anchors_is_refused_without_a_log() {
    let mut messages = std::collections::BTreeSet::new();
    for fault in BROKEN_ANCHORS {
        let (run, _) = simulate(&small(Evidence::Anchors));
        edit_json(run.path().join(RECORDS), |records| fault(&mut records["metadata"]));
        let ran = refused(run.path(), &[], "uncalibrated_rank", &[2]).says(&[
            "rank 2",
            RECORDS,
            "--align causal",
        ]);
        messages.insert(ran.stderr.replace(run.path().to_str().unwrap(), ""));
    }
    assert_eq!(messages.len(), BROKEN_ANCHORS.len(), "each has its own cause: {messages:#?}");
}

#[test]
fn a_log_makes_up_for_failed_anchors_with_a_warning() {
    for fault in BROKEN_ANCHORS {
        let (run, _) = simulate(&small(Evidence::Both));
        edit_json(run.path().join(RECORDS), |records| fault(&mut records["metadata"]));
        let dispatch = report(&run, &[]).exits(0).dispatch();
        assert!(each(&dispatch["warnings"], "code").contains(&"failed_anchors"));
        assert!(int(&dispatch["uncertainty_ns"]["proven"]) > 100_000_000);
    }
}

#[test]
fn ranks_with_no_evidence_are_refused_but_each_converts_alone() {
    let (run, truth) = simulate(&small(Evidence::None));
    let dispatch = refused(run.path(), &[], "uncalibrated_rank", &[0, 1, 2, 3]).dispatch();
    // What needs no alignment is still there.
    assert_eq!(
        int(&dispatch["ranks"][1]["kernel_rows"]["read"]),
        i64::try_from(truth.dispatches[0].ranks[1].rows).unwrap()
    );
    assert!(int(&dispatch["ranks"][1]["compute_ns"]) > 0);

    for (input, flags) in
        [(run.path().to_owned(), &["--ranks", "1"][..]), (run.path().join("rank1/d0"), &[])]
    {
        let alone = merge(input, flags).0.exits(0).dispatch();
        assert_eq!(
            (&alone["ranks"][0]["rank"], &alone["ranks"][0]["clock"]),
            (&json!(1), &Value::Null)
        );
    }
}

#[test]
fn different_host_ids_are_refused() {
    let (run, _) = simulate(&small(Evidence::Anchors));
    edit_json(run.path().join(RECORDS), |records| {
        records["metadata"]["host_clock_domain_id"] = json!("linux-boot-id:another");
    });
    refused(run.path(), &[], "mixed_hosts", &[0, 1, 2, 3]).says(&[
        "rank 2",
        "another",
        RECORDS,
        "--align causal",
    ]);
}

#[test]
fn remedies_on_several_nodes_name_folders_since_ranks_cannot_choose_one() {
    let (run, _) = simulate(&Job { hosts: 2, ..small(Evidence::Logs) });
    let names_folders = |flags: &[&str], code: &str, folders: &str| {
        let ran = report(&run, flags).exits(3).says(&[code, folders]);
        let (_, remedies) = ran.stderr.split_once('\n').unwrap();
        assert!(!remedies.contains("--ranks"), "{}", ran.stderr);
    };
    names_folders(&["--ranks", "0"], "mixed_hosts", "such as node0");
    report(run.path().join("node0"), &["--ranks", "0"]).exits(0);

    fs::remove_file(run.path().join("node1/rank1/d0/chip_swimlane_records.json")).unwrap();
    names_folders(&[], "missing_rank", "`node0/rank0 node0/rank1 node1/rank0`");
    let mut named = command();
    named.current_dir(&run).args(["report", "node0/rank0", "node0/rank1", "node1/rank0"]);
    Ran::of(named.args(["--align", "causal", "--signal", "*_push=*reduce_wait"])).exits(0);
}

#[test]
fn host_times_far_apart_are_refused_when_there_is_no_id() {
    let (run, _) = simulate(&Job { host_id: false, ..small(Evidence::Anchors) });
    assert!(
        each(&report(&run, &[]).exits(0).dispatch()["assumptions"], "code").contains(&"same_host")
    );
    edit_json(run.path().join(RECORDS), |records| {
        samples(&mut records["metadata"], "", |s| {
            shift(s, &["host_before_ns", "host_after_ns"], 61_000_000_000)
        });
    });
    let ran = merge(&run, &[]).0.exits(3).says(&["rank 2", RECORDS]);
    assert_eq!(ran.dispatch()["refusal"]["code"], "mixed_hosts");
}

#[test]
fn ranks_of_one_host_that_lie_far_apart_get_a_warning() {
    let (run, _) = simulate(&small(Evidence::Anchors));
    edit_json(run.path().join(RECORDS), |records| {
        samples(&mut records["metadata"], "", |s| {
            shift(s, &["host_before_ns", "host_after_ns"], 61_000_000_000)
        });
    });
    merge(&run, &[]).0.exits(0).says(&["mixed_runs", "rank 2 began"]);
}

#[test]
fn an_incomplete_group_is_refused() {
    let (run, _) = simulate(&small(Evidence::Both));
    fs::remove_dir_all(run.path().join("rank2")).unwrap();
    refused(run.path(), &[], "missing_rank", &[2]).says(&["4 members", "--ranks 0-1,3"]);
    let subset = merge(&run, &["--ranks", "0-1,3"]).0.exits(0).dispatch();
    assert_eq!(
        list(&subset["ranks"]).iter().map(|rank| int(&rank["rank"])).collect::<Vec<_>>(),
        [0, 1, 3]
    );
}

#[test]
fn a_rank_folder_with_no_records_is_refused() {
    for submission in [Submission::Group, Submission::OneByOne] {
        let (run, _) = simulate(&Job { submission, ..small(Evidence::Both) });
        fs::remove_file(run.path().join(RECORDS)).unwrap();
        refused(run.path(), &[], "missing_rank", &[2]).says(&["rank 2", "rank2/d0"]);
        fs::remove_dir_all(run.path().join("rank2/d0")).unwrap();
        refused(run.path(), &[], "missing_rank", &[2]).says(&["rank 2", "rank2"]);
    }
}

#[test]
fn a_folder_name_of_several_dispatches_is_refused() {
    let (run, _) = simulate(&Job { ranks: 4, ..small(Evidence::Anchors) });
    for rank in 0..4 {
        edit_json(run.path().join(format!("rank{rank}/d0/dispatch_identity.json")), |sidecar| {
            sidecar["task_slot"] = json!(rank / 2);
            sidecar["group_index"] = json!(rank % 2);
            sidecar["group_size"] = json!(2);
        });
    }
    refused(run.path(), &["--dispatch", "d0"], "ambiguous_dispatch", &[0, 1, 2, 3])
        .says(&["--dispatch-id 1:0", "--dispatch-id 1:1"]);
    let second = report(&run, &["--dispatch-id", "1:1"]).exits(0).dispatch();
    assert_eq!((&second["name"], &second["ranks"][0]["rank"]), (&json!("run1_task1"), &json!(2)));
}

#[test]
fn different_programs_are_refused() {
    for submission in [Submission::Group, Submission::OneByOne] {
        let (run, _) = simulate(&Job { submission, ..small(Evidence::Anchors) });
        edit_json(run.path().join(SIDECAR), |sidecar| {
            sidecar["callable_digest"] = json!("7".repeat(64))
        });
        refused(run.path(), &["--dispatch", "d0"], "different_programs", &[2])
            .says(&[RECORDS, "7777", "--ranks"]);
    }
}

#[test]
fn anchors_that_contradict_the_log_are_refused() {
    let (run, _) = simulate(&small(Evidence::Both));
    edit_json(run.path().join(RECORDS), |records| {
        samples(&mut records["metadata"], "", |s| {
            shift(s, &["host_before_ns", "host_after_ns"], -50_000_000)
        });
    });
    refused(run.path(), &[], "contradictory_evidence", &[2]).says(&["anchors", RECORDS, "host."]);
    let alone = report(&run, &["--ranks", "2"]).exits(0).dispatch();
    assert!(each(&alone["warnings"], "code").contains(&"own_clock"));
    assert_eq!(alone["ranks"][0]["clock"], Value::Null);
}

#[test]
fn a_clock_beyond_the_rate_bound_is_refused_until_that_is_raised() {
    let job = Job { drift_ppm: vec![0, 0, 5000], task_ns: 10_000_000, ..small(Evidence::Anchors) };
    let (run, _) = simulate(&job);
    refused(run.path(), &[], "contradictory_evidence", &[2]).says(&["`--max-drift-ppm 5000`"]);
    for ppm in ["5000", "6000"] {
        report(&run, &["--max-drift-ppm", ppm]).exits(0);
    }
}

#[test]
fn logs_that_fit_several_ranks_are_refused_until_pinned() {
    let job = Job {
        host_pid: false,
        jitter_ns: 0,
        max_drift_ppm: 0,
        comm: swimlane_sim::Comm::None,
        ranks: 2,
        ..small(Evidence::Logs)
    };
    let (run, truth) = simulate(&job);
    let pids: Vec<_> = truth.dispatches[0].ranks.iter().map(|rank| rank.pid).collect();
    // Without the parent's log, nothing but the fit is left, and both logs fit both ranks alike.
    let log = |pid: usize| run.path().join(format!("host.{pid}.log"));
    for file in files(&run)
        .into_iter()
        .filter(|file| file.extension() == Some("log".as_ref()) && *file != log(pids[0]))
    {
        fs::remove_file(file).unwrap();
    }
    let twin = fs::read_to_string(log(pids[0]))
        .unwrap()
        .replace(&format!("id={}", pids[0]), &format!("id={}", pids[1]));
    fs::write(log(pids[1]), twin).unwrap();
    fs::copy(
        run.path().join("rank0/d0/chip_swimlane_records.json"),
        run.path().join("rank1/d0/chip_swimlane_records.json"),
    )
    .unwrap();

    refused(run.path(), &[], "uncalibrated_rank", &[0, 1]).says(&["--rank-pid"]);
    report(&run, &["--rank-pid", &format!("0={}", pids[0])]).exits(0);
}

#[test]
fn strict_refuses_what_is_not_allowed() {
    let (run, _) = simulate(&Job { host_id: false, ..small(Evidence::Anchors) });
    refused(run.path(), &["--strict", "--allow", "all_peers"], "strict", &[])
        .says(&["--allow same_host"]);
    let allowed = merge(&run, &["--strict", "--allow", "all_peers,same_host"]).0.exits(0);
    assert!(!allowed.stderr.contains("allows nothing"), "{}", allowed.stderr);
    refused(run.path(), &["--strict", "--allow", "all_peers,samehost"], "strict", &[])
        .says(&["`--allow samehost` allows nothing", "The nearest are same_host, "]);
}

#[test]
fn good_dispatches_are_written_and_the_lowest_code_wins() {
    let folder = copy_of(fixture());
    run(&[&folder.path(), &"--dispatch", &"d1"]).exits(0);
    let older = fs::read(folder.path().join("swimlane_d1.pftrace")).unwrap();
    fs::remove_file(folder.path().join("rank0/d1/chip_swimlane_records.json")).unwrap();
    run(&[&folder.path()]).exits(3).says(&["swimlane_d1.pftrace is an older trace"]);
    assert_eq!(fs::read(folder.path().join("swimlane_d1.pftrace")).unwrap(), older);

    fs::write(folder.path().join("rank3/d2/chip_swimlane_records.json"), "{\"metadata\": {")
        .unwrap();
    let (ran, out) = merge(&folder, &[]);
    let ran = ran.exits(1).says(&["rank3/d2/chip_swimlane_records.json", "cut short at line 1"]);
    assert_eq!(
        each(&ran.json()["dispatches"], "status"),
        ["merged", "refused", "failed", "merged"]
    );
    assert_eq!(
        files(&out),
        ["d0", "d3"].map(|name| out.path().join(format!("swimlane_{name}.pftrace")))
    );
}
