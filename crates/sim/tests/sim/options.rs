//! Each option of a simpler job does what it says.

use std::collections::BTreeSet;
use std::io::ErrorKind;

use serde_json::json;
use swimlane_sim::{Comm, Evidence, Job, Regression, Schema, Straggler, Submission};

use crate::files::{Run, int, items, json, spread, tree};

fn quiet() -> Job {
    Job { jitter_ns: 0, ..Job::default() }
}

fn all_text(job: Job) -> String {
    let files = tree(Run::new(job).dir.path());
    files.into_values().map(|bytes| String::from_utf8(bytes).unwrap()).collect()
}

#[test]
fn a_delay_reaches_the_next_link_in_full_and_only_in_its_dispatch() {
    for (kernel, link) in [("o_proj", "attn_allreduce_wait"), ("down_proj", "mlp_allreduce_wait")] {
        let straggler = Some(Straggler::delayed(1, kernel, 90_000).only_in(&[1]));
        let run = Run::new(Job { dispatches: 2, blocks: 12, straggler, ..quiet() });
        for (index, dispatch) in run.truth.dispatches.iter().enumerate() {
            assert_eq!(dispatch.straggler.is_some(), index == 1);
            for found in &dispatch.links {
                let delay = if index == 1 && found.name == link { 90_000 } else { 0 };
                assert!((spread(found) - delay).abs() <= 20, "{found:?}");
                assert!(delay == 0 || found.last_rank() == Some(1));
            }
        }
    }
}

#[test]
fn launch_skew_and_counter_offsets_are_as_set() {
    let run = Run::new(Job {
        ranks: 2,
        counter_offset_ns: vec![0, 11_560_000_000],
        drift_ppm: vec![0, 0],
        launch_skew_ns: vec![0, 1_000_000],
        straggler: Some(Straggler::launched_late(1, 600_000)),
        ..quiet()
    });
    let ranks = &run.truth.dispatches[0].ranks;
    assert_eq!(ranks[1].start_ns - ranks[0].start_ns, 1_600_000);
    let first_cycle = |rank| run.capture(0, rank).rows().iter().map(|row| row.start).min().unwrap();
    assert_eq!(20 * (first_cycle(1) - first_cycle(0)), 11_561_600_000);
}

#[test]
fn ranks_take_turns_at_being_last() {
    let run = Run::new(Job { take_turns_ns: 60_000, ..Job::default() });
    let last: Vec<_> =
        run.truth.dispatches[0].links.iter().filter_map(|link| link.last_rank()).collect();
    assert_eq!(last, [0, 1, 2, 3]);
}

#[test]
fn a_regression_slows_one_kernel_on_every_rank() {
    let busy = |regression, kernel| -> i64 {
        let run = Run::new(Job { regression, ..quiet() });
        let rows = run.captures().flat_map(|capture| {
            let task = int(&capture.tasks_of(kernel)[0]["task_id"]);
            capture.rows().into_iter().filter(move |row| row.task == task)
        });
        rows.map(|row| row.end - row.start).sum()
    };
    let slow = || Some(Regression { kernel: "swiglu".into(), percent: 130 });
    let percent = |kernel| 100 * busy(slow(), kernel) / busy(None, kernel);
    assert!((127..=133).contains(&percent("swiglu")));
    assert!((99..=100).contains(&percent("q_proj")));
}

#[test]
fn signals_and_decoys_have_their_shapes() {
    let run = Run::new(Job { comm: Comm::Groups(2), decoys: true, ..Job::default() });
    let capture = run.capture(0, 3);
    let last_arg = |kernel| items(&capture.tasks_of(kernel)[0]["args"]).last().unwrap();
    for (writer, access, reader, shape) in [
        ("attn_allreduce_push", "INOUT", "attn_allreduce_wait", [2, 1]),
        ("kv_cache_append", "INOUT", "kv_cache_wait", [16, 64]),
        ("down_proj_reduce", "OUTPUT", "expert_count_wait", [4, 1]),
    ] {
        let (written, read) = (last_arg(writer), last_arg(reader));
        assert_eq!((&written["type"], &written["tensor_id"]), (&json!(access), &read["tensor_id"]));
        assert_eq!(
            json!([read["idx"], read["type"], read["dtype"], read["shape"]]),
            json!([0, "INPUT", "INT32", shape])
        );
    }
    let args = items(&capture.deps["tasks"]).iter().flat_map(|task| items(&task["args"]));
    let used: BTreeSet<_> = args.map(|arg| arg["tensor_id"].as_str()).collect();
    let mut listed: Vec<_> =
        items(&capture.deps["tensors"]).iter().map(|t| t["tensor_id"].as_str()).collect();
    listed.sort_unstable();
    assert!(listed.iter().eq(&used));
}

#[test]
fn stale_rows_repeat_tasks_of_seconds_earlier() {
    let run = Run::new(Job { stale_rows: true, schema: Schema::New, level: 1, ..Job::default() });
    for capture in run.captures() {
        let truth = capture.truth;
        let (stale, fresh): (Vec<_>, Vec<_>) =
            items(&capture.records["aicore_tasks"]).iter().partition(|row| row[6] == 1);
        assert_eq!((stale.len(), fresh.len()), (truth.stale_rows, truth.rows));
        assert!(!stale.is_empty());
        for row in stale {
            assert!(
                (12..28)
                    .contains(&((truth.start_ns - truth.host_ns(int(&row[4]))) / 1_000_000_000))
            );
            assert!(fresh.iter().any(|other| other[1] == row[1]));
        }
    }
}

#[test]
fn hosts_have_their_own_folders_ids_and_clocks() {
    let run = Run::new(Job { hosts: 2, ..Job::default() });
    let [first, second] = [1, 3].map(|rank| run.capture(0, rank));
    assert_eq!(second.truth.dir, std::path::Path::new("node1/rank1/d0"));
    assert_ne!(
        first.records["metadata"]["host_clock_domain_id"],
        second.records["metadata"]["host_clock_domain_id"]
    );
    assert!(second.span("chip.run").start() - first.span("chip.run").start() > 3_600_000_000_000);
}

#[test]
fn sidecars_follow_the_submission() {
    for (submission, expected) in
        [(Submission::Group, [0, 2, 4]), (Submission::OneByOne, [2, 0, 1])]
    {
        let run = Run::new(Job { submission, ..Job::default() });
        let sidecar = json(&run.capture(0, 2).dir.join("dispatch_identity.json"));
        assert_eq!(
            ["task_slot", "group_index", "group_size"].map(|key| int(&sidecar[key])),
            expected
        );
    }
}

#[test]
fn each_switch_removes_its_part_of_the_files() {
    let full =
        || Job { ranks: 1, steps: 1, schema: Schema::New, device_cycles: true, ..Job::default() };
    let everything = all_text(full());
    for (job, part) in [
        (Job { evidence: Evidence::Logs, ..full() }, "clock_anchors"),
        (Job { evidence: Evidence::Anchors, ..full() }, "[STRACE]"),
        (Job { host_id: false, ..full() }, "host_clock_domain_id"),
        (Job { host_pid: false, ..full() }, "host_pid"),
        (Job { launch_marker: false, ..full() }, "aicpu_launch"),
        (Job { device_cycles: false, ..full() }, "dev_start_cycle"),
        (Job { kernel_names: false, ..full() }, "o_proj"),
        (Job { data_tensors: false, ..full() }, "BFLOAT16"),
        (Job { comm: Comm::Collective, ..full() }, "INT32"),
        (Job { schema: Schema::Old, ..full() }, "\"run_epoch\""),
        (Job { level: 3, ..full() }, "aicpu_orchestrator_phases"),
        (Job { level: 2, ..full() }, "scheduler_records"),
        (Job { level: 1, ..full() }, "scheduler_tasks"),
    ] {
        assert!(everything.contains(part) && !all_text(job).contains(part), "{part}");
    }
}

#[test]
fn the_seed_decides_the_bytes() {
    let text = |seed| all_text(Job { seed, ..Job::default() });
    assert!(text(7) == text(7) && text(7) != text(8));
}

#[test]
fn the_benchmark_has_its_stated_proportions() {
    let run = Run::new(Job::benchmark(1, 2_000));
    let capture = run.capture(0, 0);
    let tasks = items(&capture.deps["tasks"]).len();
    let phases: usize = (0..3).map(|thread| capture.phases(thread).len()).sum();
    assert_eq!((capture.truth.rows, tasks, run.truth.dispatches[0].links.len()), (2_108, 281, 20));
    assert_eq!((phases, items(&capture.deps["edges"]).len()), (2 * tasks, 3 * tasks - 8));
}

#[test]
fn an_impossible_job_is_rejected_before_anything_is_written() {
    let dir = tempfile::tempdir().unwrap();
    for (job, problem) in [
        (Job { ranks: 0, ..quiet() }, "ranks is 0"),
        (Job { hosts: 3, ..quiet() }, "hosts must divide"),
        (Job { comm: Comm::Groups(0), ..quiet() }, "size must divide"),
        (Job { cores: 10, ..quiet() }, "multiple of 3"),
        (Job { straggler: Some(Straggler::launched_late(4, 1)), ..quiet() }, "rank is 4"),
        (Job { straggler: Some(Straggler::delayed(0, "gemm", 1)), ..quiet() }, "no kernel gemm"),
    ] {
        let error = job.write(&dir).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(problem), "{error}");
    }
    assert!(tree(dir.path()).is_empty());
}
