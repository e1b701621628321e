//! Paths, selectors, output names and exit codes.

use std::fs;
use std::io::Read;
use std::time::{Duration, SystemTime};

use serde_json::json;
use swimlane_sim::{Evidence, Job};

use crate::support::*;

fn traces(folder: impl AsRef<std::path::Path>) -> Vec<String> {
    let names = files(folder)
        .into_iter()
        .map(|file| file.file_name().unwrap().to_str().unwrap().to_owned());
    names.filter(|name| name.contains("swimlane") && !name.starts_with("chip_")).collect()
}

#[test]
fn the_main_job_writes_one_trace_and_one_screen() {
    let folder = copy_of(fixture());
    let ran = run(&[&folder.path(), &"--dispatch", &"d3"]).exits(0);
    assert_eq!(traces(&folder), ["swimlane_d3.pftrace"]);
    assert!(
        ran.stdout.contains("swimlane_d3.pftrace") && ran.stdout.to_lowercase().contains("rank 2")
    );
    assert!(ran.stdout.lines().count() <= 24, "{}", ran.stdout);
    assert_eq!(ran.stderr, "");
}

#[test]
fn with_no_selector_each_dispatch_gets_a_trace_and_a_second_run_is_the_same() {
    let folder = copy_of(fixture());
    let first = run(&[&folder.path(), &"--json"]).exits(0);
    assert_eq!(
        traces(&folder),
        ["d0", "d1", "d2", "d3"].map(|name| format!("swimlane_{name}.pftrace"))
    );
    run(&[&folder.path(), &"--dispatch", &"d0", &"-o", &folder.path().join("rank0/mine.json")])
        .exits(0);
    assert_eq!(
        run(&[&folder.path(), &"--json"]).exits(0).json()["dispatches"],
        first.json()["dispatches"]
    );
}

#[test]
fn a_lone_capture_is_written_beside_itself() {
    let folder = copy_of(fixture());
    for input in ["rank1/d3", "rank1/d3/chip_swimlane_records.json"] {
        let dispatch = run(&[&folder.path().join(input), &"--json"]).exits(0).dispatch();
        assert_eq!(dispatch["output"], json!(folder.path().join("rank1/d3/swimlane.pftrace")));
        assert_eq!(list(&dispatch["ranks"]).len(), 1);
    }
}

#[test]
fn neither_the_order_of_paths_nor_the_thread_count_changes_a_byte() {
    let out = scratch();
    let trace = |ranks: [u32; 4], threads: &str| {
        let mut command = command();
        command.args(ranks.map(|rank| format!("fixtures/dfx_outputs/rank{rank}/d3")));
        Ran::of(
            command.arg("-o").arg(out.path().join("x.pftrace")).env("RAYON_NUM_THREADS", threads),
        )
        .exits(0);
        fs::read(out.path().join("x.pftrace")).unwrap()
    };
    assert!(trace([0, 1, 2, 3], "1") == trace([2, 0, 3, 1], "5"));
}

#[test]
fn a_capture_that_is_read_and_written_in_parts_gives_the_same_bytes() {
    let (folder, _) = simulate(&Job::benchmark(1, 40_000));
    let trace = |threads: &str| {
        Ran::of(command().arg(folder.path()).env("RAYON_NUM_THREADS", threads)).exits(0);
        fs::read(folder.path().join("swimlane.pftrace")).unwrap()
    };
    let in_parts = trace("3");
    // On one line it has no seam to be cut at.
    let records = folder.path().join("rank0/d0/chip_swimlane_records.json");
    fs::write(&records, fs::read_to_string(&records).unwrap().replace('\n', " ")).unwrap();
    assert!(trace("1") == in_parts);
}

#[test]
fn shuffled_rows_and_log_lines_give_the_same_bytes() {
    let folder = copy_of(fixture());
    let trace = || {
        run(&[&folder.path(), &"--dispatch", &"d3"]).exits(0);
        fs::read(folder.path().join("swimlane_d3.pftrace")).unwrap()
    };
    let clean = trace();
    for file in files(&folder) {
        if file.ends_with("d3/chip_swimlane_records.json") {
            edit_json(&file, |records| {
                for list in [
                    "/aicore_tasks",
                    "/aicpu_tasks",
                    "/scheduler_tasks/records",
                    "/metadata/clock_anchors/samples",
                ] {
                    if let Some(rows) =
                        records.pointer_mut(list).and_then(|rows| rows.as_array_mut())
                    {
                        rows.reverse();
                        rows.rotate_left(2);
                    }
                }
            });
        } else if file.ends_with("d3/deps.json") {
            edit_json(&file, |graph| graph["edges"].as_array_mut().unwrap().reverse());
        } else if file.extension() == Some("log".as_ref()) {
            let text = fs::read_to_string(&file).unwrap();
            fs::write(
                &file,
                text.lines().rev().map(|line| format!("{line}\n")).collect::<String>(),
            )
            .unwrap();
        }
    }
    assert!(trace() == clean);
}

#[test]
fn a_gz_ending_compresses_the_same_trace() {
    let out = scratch();
    let [plain, zipped] = ["x.pftrace", "x.pftrace.gz"].map(|name| {
        run(&[&fixture(), &"--dispatch", &"d3", &"-o", &out.path().join(name)]).exits(0);
        fs::read(out.path().join(name)).unwrap()
    });
    let mut unzipped = Vec::new();
    flate2::read::GzDecoder::new(zipped.as_slice()).read_to_end(&mut unzipped).unwrap();
    assert!(unzipped == plain && zipped.len() < plain.len());
}

#[test]
fn combine_gives_one_trace_of_dispatches_that_share_a_clock() {
    let (ran, out) = merge(fixture(), &["--combine"]);
    assert_eq!(each(&ran.exits(0).json()["dispatches"], "status"), ["merged"; 4]);
    assert_eq!(traces(&out), ["swimlane_combined.pftrace"]);

    let (folder, _) =
        simulate(&Job { ranks: 1, dispatches: 2, evidence: Evidence::None, ..Job::default() });
    let ran = merge(&folder, &["--combine"]).0.exits(3).says(&["Leave out `--combine`"]);
    assert_eq!(each(&ran.json()["dispatches"], "status"), ["merged", "refused"]);
}

#[test]
fn a_folder_above_several_runs_merges_each() {
    let top = scratch();
    for name in ["a/dfx_outputs", "b é/dfx_outputs"] {
        Job { ranks: 2, steps: 1, ..Job::default() }.write(top.path().join(name)).unwrap();
    }
    let (ran, out) = merge(&top, &[]);
    ran.exits(0);
    assert_eq!(traces(&out), ["swimlane_a_d0.pftrace", "swimlane_b é_d0.pftrace"]);
}

#[test]
fn with_no_path_the_newest_run_is_taken() {
    let top = scratch();
    Ran::of(command().current_dir(&top)).exits(1).says(&["outputs/", "build_output/"]);
    for (name, age) in
        [("outputs/z_old", 900), ("build_output/new/dfx_outputs", 0), ("outputs/old", 60)]
    {
        Job { ranks: 2, steps: 1, ..Job::default() }.write(top.path().join(name)).unwrap();
        for file in files(top.path().join(name)) {
            fs::File::open(file)
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
    }
    let ran = Ran::of(command().current_dir(&top).arg("--json"))
        .exits(0)
        .says(&["not used: outputs/old"]);
    assert_eq!(ran.dispatch()["output"], "build_output/new/dfx_outputs/swimlane_d0.pftrace");
}

#[test]
fn list_says_whether_each_dispatch_can_merge() {
    let folder = copy_of(fixture());
    fs::remove_file(folder.path().join("rank0/d1/chip_swimlane_records.json")).unwrap();
    let ran = Ran::of(command().current_dir(&folder).args(["list", "."])).exits(0);
    insta::assert_snapshot!(ran.stdout, @r"
    .
      dispatch  id   in  members    can merge
      d0        1:0  d0  ranks 0-3  yes
      d1        2:0  d1  ranks 0-3  no, missing_rank: not every rank has records
      d2        3:0  d2  ranks 0-3  yes
      d3        4:0  d3  ranks 0-3  yes
    ");
    let listed = run(&[&"list", &folder.path(), &"--json"]).exits(0).json();
    assert_eq!(
        each(&listed["dispatches"], "status"),
        ["mergeable", "refused", "mergeable", "mergeable"]
    );
    assert_eq!(traces(&folder).len(), 0);
}

#[test]
fn other_dispatches_records_are_not_parsed() {
    let folder = copy_of(fixture());
    fs::write(folder.path().join("rank0/d0/chip_swimlane_records.json"), vec![b'{'; 5 << 20])
        .unwrap();
    merge(&folder, &["--dispatch", "d3"]).0.exits(0);
    let listed = run(&[&"list", &folder.path(), &"--json"]).exits(0).json();
    assert_eq!(each(&listed["dispatches"], "status"), ["complete"; 4]);
    let verified = run(&[&"list", &folder.path(), &"--json", &"--verify"]).exits(0).json();
    assert_eq!(verified["dispatches"][0]["status"], "failed");
}

#[test]
fn rows_that_a_window_leaves_out_are_counted() {
    for (flags, reason) in [
        (["--to", "100us"], "outside_window"),
        (["--views", "host"], "view_not_selected"),
        (["--detail", "tasks"], "folded_into_task"),
    ] {
        let dispatch =
            merge(fixture(), &[&["--dispatch", "d3"], &flags[..]].concat()).0.exits(0).dispatch();
        let rows = &dispatch["ranks"][0]["kernel_rows"];
        assert!(int(&rows["left_out"][reason]) > 0, "{rows}");
        assert_eq!(int(&rows["read"]), int(&rows["drawn"]) + int(&rows["left_out"][reason]));
    }
    merge(fixture(), &["--dispatch", "d3", "--to", "500"]).0.exits(0).says(&["empty_window"]);
}

#[test]
fn wrong_usage_exits_with_2_and_says_what_to_do() {
    let cases: [(&[&str], &str); 9] = [
        (&["--dispatch", "d9"], "there are d0, d1, d2, d3"),
        (&["--dispatch", "d1", "--dispatch-id", "1:0"], "cannot be used with"),
        (&["--dispatch-id", "7"], "such as 4:0"),
        (&["--ranks", "9"], "swimlane-merge list"),
        (&["--signal", "push"], "SENDER=WAIT"),
        (&["-o", "one.pftrace"], "--combine"),
        (&["--open"], "--dispatch"),
        (&["--from", "2ms", "--to", "1ms"], "later than"),
        (&["-o", "x.json", "--views", "worker"], "not to Chrome JSON"),
    ];
    let folder = copy_of(fixture());
    for (flags, advice) in cases {
        Ran::of(command().current_dir(&folder).arg(".").args(flags)).exits(2).says(&[advice]);
    }
    assert_eq!(traces(&folder).len(), 0);
}

#[test]
fn a_path_without_captures_exits_with_1() {
    run(&[&"no/such/folder"]).exits(1).says(&["no/such/folder", "no such file"]);
    run(&[&scratch().path()]).exits(1).says(&["no captures found"]);
    let (ran, out) = merge(fixture(), &["--dispatch", "d3"]);
    ran.exits(0);
    run(&[&files(&out)[0]]).exits(1).says(&["A converted trace is not an input"]);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&[&"completions", &shell]).exits(0).stdout.contains("dispatch-id"));
    }
}
