//! The first promise: every placement has a bound, and the truth is inside it.

use std::path::Path;

use serde_json::Value;
use swimlane_sim::{Comm, Evidence, Job, Submission};

use crate::support::*;

#[track_caller]
fn assert_within_bound(rank: &Value, drawn_ns: i64, true_ns: i64) {
    let (earlier, later) = (int(&rank["clock"]["earlier_ns"]), int(&rank["clock"]["later_ns"]));
    let error = true_ns - drawn_ns;
    assert!(-earlier <= error && error <= later, "{error} ns is outside [-{earlier}, {later}]");
}

#[test]
fn counters_seconds_apart_come_out_with_their_true_skew() {
    let job = Job {
        ranks: 2,
        counter_offset_ns: vec![0, 11_560_000_000],
        launch_skew_ns: vec![0, 1_600_000],
        jitter_ns: 0,
        evidence: Evidence::Anchors,
        comm: Comm::None,
        ..Job::default()
    };
    let dispatch = report(simulate(&job).0, &[]).exits(0).dispatch();
    let skew = int(&dispatch["ranks"][1]["start_ns"]) - int(&dispatch["ranks"][0]["start_ns"]);
    let bound = int(&dispatch["uncertainty_ns"]["proven"]);
    assert!(bound < 100_000 && (skew - 1_600_000).abs() <= bound, "{skew} ± {bound}");
}

#[test]
fn every_kind_of_evidence_holds_the_truth() {
    let evidence = [Evidence::Anchors, Evidence::Logs, Evidence::Both];
    for (seed, evidence) in (0..12).zip(evidence.into_iter().cycle()) {
        let job = Job {
            seed,
            evidence,
            dispatches: 2,
            steps: 1,
            max_drift_ppm: 90,
            launch_marker: seed % 2 == 0,
            device_cycles: seed % 4 == 1,
            stale_rows: seed >= 9,
            submission: if seed % 5 == 0 { Submission::OneByOne } else { Submission::Group },
            ..Job::default()
        };
        let (run, truth) = simulate(&job);
        let json = report(&run, &[]).exits(0).json();
        assert_eq!(list(&json["dispatches"]).len(), 2);
        for (dispatch, truth) in list(&json["dispatches"]).iter().zip(&truth.dispatches) {
            for (rank, truth) in list(&dispatch["ranks"]).iter().zip(&truth.ranks) {
                assert_within_bound(rank, int(&rank["start_ns"]), truth.start_ns);
                assert_eq!(rank["kernel_rows"]["drawn"], truth.rows);
                assert_eq!(rank["kernel_rows"]["read"], truth.rows + truth.stale_rows);
            }
        }
    }
}

/// Asserts that no bound of `run`, which has anchors, is wider with its host logs than without.
#[track_caller]
fn assert_logs_never_widen(run: &Path) {
    let bare = copy_of(run);
    for log in files(&bare).iter().filter(|file| file.extension() == Some("log".as_ref())) {
        std::fs::remove_file(log).unwrap();
    }
    let [with, without] =
        [run, bare.path()].map(|run| report(run, &["--no-infer"]).exits(0).json());
    for (with, without) in list(&with["dispatches"]).iter().zip(list(&without["dispatches"])) {
        let [with, without] = [with, without].map(|it| int(&it["uncertainty_ns"]["proven"]));
        assert!(with <= without, "{with} ns with logs, {without} ns without");
    }
}

#[test]
fn a_device_phase_far_from_the_records_does_not_widen_their_bound() {
    let (run, _) = simulate(&Job { evidence: Evidence::Both, steps: 1, ..Job::default() });
    for log in files(&run).iter().filter(|file| file.extension() == Some("log".as_ref())) {
        let text = std::fs::read_to_string(log).unwrap();
        let long_wall = |line: &str| {
            let wall = line.split_once(".device_wall ts=0 dur=");
            wall.map_or(line.to_owned(), |(head, rest)| {
                format!("{head}.device_wall ts=0 dur=9{rest}")
            })
        };
        let longer: String = text.split_inclusive('\n').map(long_wall).collect();
        std::fs::write(log, longer).unwrap();
    }
    assert_logs_never_widen(run.path());
}

#[test]
#[ignore = "needs the public captures"]
fn the_recorded_logs_do_not_widen_the_anchors_bound() {
    assert_logs_never_widen(&public("simpler/sim-dual-domain-3rank"));
}

/// The kernels of one rank as Perfetto shows them: (start, end), sorted by end.
fn drawn_ends(rows: &Value, rank: &Value) -> Vec<i64> {
    let name = format!("rank {}", rank["rank"]);
    let mut ends: Vec<_> = list(rows)
        .iter()
        .filter(|row| row["rank"] == name)
        .map(|row| int(&row["end_ns"]))
        .collect();
    ends.sort_unstable();
    ends
}

#[test]
#[ignore = "needs the public captures and Perfetto"]
fn every_kernel_of_the_recorded_runs_is_drawn_within_its_bound() {
    const KERNELS: &str = "select r.name as rank, s.ts + s.dur as end_ns from slice s \
        join track l on s.track_id = l.id join track v on l.parent_id = v.id \
        join track r on v.parent_id = r.id where v.name = 'Worker View' and l.name glob 'AI[CV]_*' \
        and s.name != 'waiting to run'";
    let truths = files(public("simpler")).into_iter().filter(|file| file.ends_with("truth.json"));
    let mut checked = 0;
    for truth in truths {
        let (ran, _out) = merge(truth.parent().unwrap().with_extension(""), &[]);
        let truth = read_json(truth);
        for dispatch in list(&ran.exits(0).json()["dispatches"]) {
            let rows = &perfetto(dispatch["output"].as_str().unwrap(), &[KERNELS])[0];
            assert!(list(&dispatch["ranks"]).len() > 1);
            for rank in list(&dispatch["ranks"]) {
                let base = int(&truth["base_cycles"][format!("rank{}", rank["rank"])]);
                let records = read_json(rank["file"].as_str().unwrap());
                let true_end = |row: &Value| (int(&row[4]) - base) * int(&truth["ns_per_cycle"]);
                let mut true_ends: Vec<_> =
                    list(&records["aicore_tasks"]).iter().map(true_end).collect();
                true_ends.sort_unstable();
                let drawn = drawn_ends(rows, rank);
                assert_eq!(drawn.len(), true_ends.len());
                for (drawn, true_ns) in drawn.into_iter().zip(true_ends) {
                    // The event lies anywhere in the tick that was read.
                    assert_within_bound(rank, drawn, true_ns);
                    assert_within_bound(rank, drawn, true_ns + int(&truth["ns_per_cycle"]) - 1);
                    checked += 1;
                }
            }
        }
    }
    assert!(checked >= 50, "only {checked} kernels");
}

#[test]
#[ignore = "needs the public captures"]
fn two_domains_give_their_four_groups() {
    let json = report(public("simpler/sim-dual-domain-3rank"), &[]).exits(0).json();
    let group = |dispatch: &Value| {
        let folders = each(&dispatch["ranks"], "file")
            .into_iter()
            .map(|file| &file[file.rfind("/rank").unwrap() + 1..][..8]);
        format!(
            "{} = {}",
            dispatch["id"].as_str().unwrap(),
            folders.collect::<Vec<_>>().join(" + ")
        )
    };
    let expected = [
        "1:0 = rank0/d0 + rank1/d0",
        "2:0 = rank1/d1 + rank2/d0",
        "3:0 = rank0/d1 + rank1/d2",
        "3:1 = rank1/d3 + rank2/d1",
    ];
    assert_eq!(list(&json["dispatches"]).iter().map(group).collect::<Vec<_>>(), expected);
}

#[test]
#[ignore = "needs the public captures and Perfetto"]
fn every_public_folder_converts_with_all_its_rows_accounted_for() {
    let mut folders: Vec<_> =
        std::fs::read_dir(public("simpler")).unwrap().map(|entry| entry.unwrap().path()).collect();
    folders.retain(|folder| folder.extension().is_none());
    assert!(folders.len() > 25);
    for folder in folders {
        // Some were recorded with no host log, and only their links place them.
        let (ran, _out) = merge(&folder, &["--align", "auto"]);
        if folder.ends_with("hw-moe-2rank-partial") {
            ran.exits(3).says(&[
                "missing_rank",
                "rank0/d0",
                "rank1/d0",
                "chip_swimlane_records.json",
            ]);
            continue;
        }
        for dispatch in list(&ran.exits(0).json()["dispatches"]) {
            let counts = "select (select count(*) from slice) as slices, (select count(*) from flow) as flows";
            let loaded = &perfetto(dispatch["output"].as_str().unwrap(), &[counts])[0][0];
            assert_eq!(
                (&loaded["slices"], &loaded["flows"]),
                (&dispatch["slices"], &dispatch["flows"])
            );
            for rank in list(&dispatch["ranks"]) {
                let rows = &rank["kernel_rows"];
                let in_file =
                    list(&read_json(rank["file"].as_str().unwrap())["aicore_tasks"]).len();
                let left_out: i64 = rows["left_out"].as_object().unwrap().values().map(int).sum();
                assert_eq!(rows["read"], in_file);
                assert_eq!(int(&rows["read"]), int(&rows["drawn"]) + left_out);
                assert_eq!(
                    list(&rank["kernels"]).iter().map(|k| int(&k["count"])).sum::<i64>(),
                    int(&rows["drawn"])
                );
            }
        }
    }
}
