//! Dispatches of different programs are compared program by program.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::*;

/// Saves a report with a dispatch for each (program, µs). Its rank 0 runs one kernel for that long,
/// and its rank 1 for twice as long.
fn saved(folder: &Path, name: &str, dispatches: &[(Option<&str>, i64)]) -> PathBuf {
    let dispatch = |&(program, us): &(Option<&str>, i64)| {
        let rank = |rank: i64| {
            let ns = us * 1000 * (rank + 1);
            json!({ "rank": rank, "span_ns": ns, "kernels": [{ "name": "k", "count": 1, "total_exec_ns": ns }] })
        };
        json!({ "status": "merged", "program": program, "ranks": [rank(0), rank(1)] })
    };
    save(&folder.join(name), dispatches.iter().map(dispatch).collect())
}

fn save(file: &Path, dispatches: Value) -> PathBuf {
    fs::write(file, format!(r#"{{"schema_version": 1, "dispatches": {dispatches}}}"#)).unwrap();
    file.to_owned()
}

/// The program of each row of `fastest_rank_us`, with its value under `key`.
fn fastest(result: &Value, key: &str) -> Value {
    let rows = list(&result["metrics"]).iter().filter(|row| row["name"] == "fastest_rank_us");
    rows.map(|row| json!([row["program"], row[key]])).collect()
}

const A: Option<&str> = Some("a");
const B: Option<&str> = Some("b");

#[test]
fn diff_compares_each_program_with_itself_or_its_new_build() {
    let folder = scratch();
    let before = saved(folder.path(), "before.json", &[(A, 10), (B, 1000), (A, 10)]);
    let diff = |after: &[_]| {
        run(&[&"diff", &before, &saved(folder.path(), "after.json", after), &"--json"])
            .exits(0)
            .json()
    };
    let reordered = diff(&[(B, 1000), (B, 1000), (A, 20)]);
    assert_eq!(fastest(&reordered, "change"), json!([["a", 1.0], ["b", 0.0]]));

    let rebuilt = diff(&[(Some("c"), 15), (B, 1000)]);
    assert_eq!(fastest(&rebuilt, "change"), json!([["c", 0.5], ["b", 0.0]]));
    assert_eq!(rebuilt["notes"], json!(["Program c is taken to be a new build of a."]));

    assert_eq!(fastest(&diff(&[(B, 1000)]), "verdict"), json!([["a", "gone"], ["b", "untested"]]));
    assert!(diff(&[(None, 10)])["notes"][0].as_str().unwrap().contains("pooled"));
}

#[test]
fn a_gate_holds_each_program_to_its_own_baseline() {
    let folder = scratch();
    let (good, gate) =
        (saved(folder.path(), "good.json", &[(A, 10), (B, 1000)]), folder.path().join("gate.toml"));
    run(&[&"check", &good, &"--write-baseline", &gate]).exits(0);
    for (dispatches, code, statuses) in [
        (&[(B, 1000), (B, 1000), (A, 10)][..], 0, json!([["a", "pass"], ["b", "pass"]])),
        (&[(A, 20), (B, 900)], 4, json!([["a", "regression"], ["b", "pass"]])),
        (&[(B, 1000)], 4, json!([["a", "missing"], ["b", "pass"]])),
    ] {
        let now = saved(folder.path(), "now.json", dispatches);
        let checked = run(&[&"check", &now, &"--gate", &gate, &"--json"]);
        let compared = run(&[&"diff", &good, &now, &"--gate", &gate, &"--json"]);
        for ran in [checked, compared] {
            assert_eq!(fastest(&ran.exits(code).json(), "status"), statuses);
        }
    }
}

#[test]
fn a_gate_that_names_no_program_still_passes_the_run_that_it_was_written_from() {
    let folder = scratch();
    let (old, gate) = (
        saved(folder.path(), "old.json", &[(None, 10), (None, 1000)]),
        folder.path().join("gate.toml"),
    );
    run(&[&"check", &old, &"--write-baseline", &gate]).exits(0);
    let same = saved(folder.path(), "same.json", &[(A, 10), (B, 1000)]);
    let text = run(&[&"check", &same, &"--gate", &gate]).exits(0).stdout;
    assert!(text.contains("pool the run's 2 programs"), "{text}");

    let slower = saved(folder.path(), "slower.json", &[(A, 1000), (B, 10)]);
    let result = run(&[&"diff", &same, &slower, &"--gate", &gate, &"--json"]).exits(4).json();
    assert_eq!(fastest(&result, "status"), json!([["a", "regression"], ["b", "pass"]]));
}

#[test]
fn with_one_dispatch_a_side_the_kernels_are_ordered_by_time() {
    let folder = scratch();
    let side = |name: &str, kernels: &[(&str, i64, i64)]| {
        let kernel = |&(name, count, us): &(&str, i64, i64)| json!({ "name": name, "count": count, "total_exec_ns": count * us * 1000 });
        let ranks = json!([{ "kernels": Vec::from_iter(kernels.iter().map(kernel)) }]);
        save(&folder.path().join(name), json!([{ "status": "merged", "ranks": ranks }]))
    };
    let before = side("before.json", &[("tiny", 1, 1), ("large", 1, 500), ("often", 100, 10)]);
    let after = side(
        "after.json",
        &[("tiny", 1, 3), ("large", 1, 450), ("often", 100, 11), ("added", 1, 5)],
    );
    let result = run(&[&"diff", &before, &after, &"--json"]).exits(0).json();
    let order = ["often", "large", "added", "tiny"].map(|name| format!("kernel/{name}/mean_us"));
    assert_eq!(each(&result["metrics"], "name"), order);
    assert_eq!(result["metrics"][0]["total_change_us"], 100.0);
}

#[test]
fn a_report_names_each_dispatch_s_program_and_counts_late_ranks_by_it() {
    let job = copy_of(fixture());
    for file in files(&job).iter().filter(|file| file.ends_with("d3/dispatch_identity.json")) {
        edit_json(file, |sidecar| sidecar["callable_digest"] = json!("ab".repeat(32)));
    }
    let json = report(&job, &[]).exits(0).json();
    let (dispatch, programs) = (&json["dispatches"][3], list(&json["across"]["programs"]));
    assert_eq!(dispatch["program"], "ab".repeat(32));
    let spans = list(&dispatch["ranks"]).iter().map(|rank| int(&rank["span_ns"]));
    assert_eq!(Some(int(&dispatch["fastest_rank_ns"])), spans.min());
    assert_eq!(Vec::from_iter(programs.iter().map(|it| int(&it["merged"]))), [3, 1]);
    assert_eq!(programs[1]["late_ranks"][0]["rank"], 2);
    let text = run(&[&"report", &job.path()]).exits(0).stdout;
    assert!(text.contains("Program abababab: Rank 2 "), "{text}");
}
