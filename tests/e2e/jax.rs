//! XSpace files from JAX, TensorFlow and XProf.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{
    copy_of, each, files, int, list, merge, perfetto, public, read_json, report, repository,
};

fn recorded_run() -> PathBuf {
    repository().join("fixtures/jax_cpu")
}

fn spaces(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    files(folder).into_iter().filter(|file| file.extension() == Some("pb".as_ref())).collect()
}

/// Replaces the first run of bytes `old` in process 1's file by as many others.
fn patch_process_1(run: &Path, old: &[u8], new: &[u8]) {
    let file = spaces(run.join("proc1")).remove(0);
    let mut bytes = fs::read(&file).unwrap();
    let at = bytes.windows(old.len()).position(|run| run == old).unwrap();
    bytes[at..at + old.len()].copy_from_slice(new);
    fs::write(file, bytes).unwrap();
}

/// The nine bytes in which a file holds a time of this century.
fn varint(ns: i64) -> Vec<u8> {
    (0..9).map(|n| u8::try_from(ns >> (7 * n) & 0x7f).unwrap() | u8::from(n < 8) << 7).collect()
}

fn corrections(dispatch: &Value) -> Vec<i64> {
    list(&dispatch["ranks"]).iter().map(|rank| int(&rank["correction_ns"])).collect()
}

#[test]
fn collectives_link_two_processes_and_name_the_late_one() {
    let dispatch = merge(recorded_run(), &["--strict"]).0.exits(0).dispatch();
    let mut links: Vec<_> = (list(&dispatch["links"]).iter())
        .map(|link| json!([link["name"], link["kind"], link["basis"], link["count"]]))
        .collect();
    links.sort_by_key(Value::to_string);
    let expected = [
        json!(["all_gather.7", "barrier", "inferred", 20]),
        json!(["ppermute.3", "signal", "inferred", 40]),
        json!(["psum_invariant.7", "barrier", "inferred", 20]),
    ];
    assert_eq!(links, expected);
    assert_eq!(dispatch["late_rank"], 1);
    assert_eq!(dispatch["uncertainty_ns"]["proven"], Value::Null);
    // The processes shared a clock, so the truth is where they were recorded.
    assert_eq!(corrections(&dispatch), [0, 0]);

    let reported = report(recorded_run(), &[]).exits(0).dispatch();
    for key in ["links", "uncertainty_ns", "late_rank"] {
        assert_eq!(reported[key], dispatch[key], "{key}");
    }
}

#[test]
fn a_wrong_wall_clock_is_corrected_to_within_the_bound() {
    const PROFILE_START: i64 = 1_798_175_686_110_004_997;
    for error in [7_300_000, -45_000_000] {
        let run = copy_of(recorded_run());
        patch_process_1(run.path(), &varint(PROFILE_START), &varint(PROFILE_START + error));
        let dispatch = merge(run.path(), &[]).0.exits(0).dispatch();
        let (moved, bound) =
            (corrections(&dispatch), int(&dispatch["uncertainty_ns"]["with_links"]));
        let left = error + moved[1] - moved[0];
        assert!(left.abs() <= bound && bound < 500_000, "off by {left} ns, bound {bound} ns");
        assert_eq!(dispatch["late_rank"], 1);
    }
}

#[test]
fn two_hosts_merge_only_by_causality() {
    let run = copy_of(recorded_run());
    patch_process_1(run.path(), b"\x22\x02vm", b"\x22\x02v2");
    let refused = merge(run.path(), &[]).0.exits(3).dispatch();
    assert_eq!(refused["refusal"]["code"], "mixed_hosts");
    let merged = merge(run.path(), &["--align", "causal"]).0.exits(0).dispatch();
    assert_eq!(merged["late_rank"], 1);
}

#[test]
#[ignore = "needs the public captures"]
fn processes_without_ops_merge_with_no_bound_and_a_warning() {
    let dispatch = merge(public("jax/jax06_cpu2"), &[]).0.exits(0).dispatch();
    assert_eq!(dispatch["uncertainty_ns"], json!({ "proven": null, "with_links": null }));
    assert_eq!(each(&dispatch["warnings"], "code"), ["wall_clock_only", "no_device_ops"]);
    assert_eq!((list(&dispatch["ranks"]).len(), &dispatch["late_rank"]), (2, &Value::Null));
}

#[test]
#[ignore = "needs the public captures"]
fn unrelated_runs_in_one_folder_get_a_trace_each() {
    for (folder, count) in [("jax/xplane_tracelens", 4), ("jax/xplane_xprof", 2)] {
        let (ran, out) = merge(public(folder), &[]);
        let json = ran.exits(0).json();
        let ranks: Vec<_> =
            list(&json["dispatches"]).iter().map(|d| list(&d["ranks"]).len()).collect();
        assert_eq!((ranks, files(out.path()).len()), (vec![1; count], count));
    }
}

#[test]
#[ignore = "needs the public captures and Perfetto"]
fn every_file_converts_alone_with_all_its_events() {
    // The slices of a rank's own lanes, without those that the merge adds.
    let query = "with recursive under(id) as (
                     select id from track where name in ('Host', 'Worker View')
                     union select track.id from track join under on track.parent_id = under.id)
                 select count(*) as slices from slice where track_id in under";
    let all = spaces(public("jax"));
    assert_eq!(all.len(), 12);
    for file in all {
        let (ran, _out) = merge(&file, &[]);
        let dispatch = ran.exits(0).dispatch();
        let records = &dispatch["ranks"][0]["records"];
        assert_eq!(records["left_out"], json!({}), "{}", file.display());
        let rows = perfetto(dispatch["output"].as_str().unwrap(), &[query]);
        assert_eq!(rows[0][0]["slices"], records["read"], "{}", file.display());
    }
}

#[test]
#[ignore = "needs the public captures"]
fn the_process_that_began_late_pays_for_that() {
    let dispatch = report(public("jax/jax08_cpu2"), &[]).exits(0).dispatch();
    assert_eq!(dispatch["late_rank"], 1);
    assert_eq!(dispatch["verdict"]["cause"], "launch_skew");
}

#[test]
#[ignore = "needs the public captures and Perfetto"]
fn each_step_is_drawn_inside_its_true_bracket() {
    let (ran, _out) = merge(public("jax/jax08_cpu2"), &[]);
    let dispatch = ran.exits(0).dispatch();
    let steps_of = |rank: usize| {
        format!(
            "with recursive under(id) as (
                 select id from track where name = 'rank {rank}'
                 union select track.id from track join under on track.parent_id = under.id)
             select ts, dur from slice where name = 'train' and track_id in under order by ts"
        )
    };
    let drawn = perfetto(dispatch["output"].as_str().unwrap(), &[&steps_of(0), &steps_of(1)]);
    for (rank, drawn) in drawn.iter().enumerate() {
        let truth = read_json(public(&format!("jax/jax08_cpu2.reference/truth{rank}.json")));
        assert_eq!(list(drawn).len(), 20);
        for (drawn, step) in list(drawn).iter().zip(list(&truth["steps"])) {
            let (start, end) = (int(&drawn["ts"]), int(&drawn["ts"]) + int(&drawn["dur"]));
            assert!(
                int(&step["real_before"]) <= start && end <= int(&step["real_after"]),
                "{step}"
            );
        }
    }
}

#[test]
fn a_shuffled_mesh_is_linked_by_its_device_assignment() {
    let dispatch =
        report(repository().join("fixtures/jax_mesh"), &["--strict", "--allow=same_steps"])
            .exits(0)
            .dispatch();
    let mut names = each(&dispatch["links"], "name");
    names.sort_unstable();
    names.dedup();
    let all = [
        "all-gather",
        "all-gather.1",
        "all-reduce",
        "all_gather.7",
        "ppermute.3",
        "psum_invariant.7",
    ];
    assert_eq!(names, all);
    assert_eq!((corrections(&dispatch), &dispatch["late_rank"]), (vec![0, 0], &json!(1)));
}

#[test]
#[ignore = "needs the public captures, and the cases beside them"]
fn newer_versions_are_linked_and_name_the_late_process() {
    for (run, link_count) in [
        ("jax/jax011_gpu2", 8),
        ("../cases/jax012-mesh-axes", 10),
        ("../cases/jax092-subgroups", 20),
        ("../cases/xla-own-all-reduce", 5),
    ] {
        let dispatch = report(public(run), &[]).exits(0).dispatch();
        let links: i64 = list(&dispatch["links"]).iter().map(|link| int(&link["count"])).sum();
        assert_eq!((links, &dispatch["warnings"]), (link_count, &json!([])), "{run}");
        assert_eq!(
            (corrections(&dispatch), &dispatch["late_rank"]),
            (vec![0, 0], &json!(1)),
            "{run}"
        );
    }
}

#[test]
#[ignore = "needs the cases beside the public captures"]
fn dropped_buffers_are_a_warning_that_strict_refuses() {
    let case = public("../cases/tpu-dropped-buffers");
    assert_eq!(each(&report(&case, &[]).exits(0).dispatch()["warnings"], "code"), ["lost_records"]);
    report(&case, &["--strict"]).exits(3).says(&["lost_records", "TPU:0"]);
}
