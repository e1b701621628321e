use super::*;
use crate::Pin;

/// Ranks whose kernels last `lengths`, with sidecars that name no process.
fn ranks(lengths: &[u64]) -> Tree {
    let tree = Tree::new();
    for (rank, &us) in (0..).zip(lengths) {
        let dir = format!("rank{rank}/d0");
        tree.capture(&dir, us).sidecar(&dir, sidecar(rank, 1));
    }
    tree
}

/// A numbered invocation 1 for each (pid, length of `sched`).
fn logs(invocations: &[(u64, u64)]) -> String {
    invocations.iter().map(|&(pid, us)| invocation(pid, 1, us, true)).collect()
}

fn pinned(pins: &[(u32, u64, Option<u64>)]) -> ReadOptions {
    let pins = pins.iter().map(|&(rank, pid, invocation)| Pin { rank, pid, invocation });
    ReadOptions { pins: pins.collect(), ..ReadOptions::default() }
}

#[test]
fn lengths_settle_the_matching_whatever_the_pids() {
    let tree = ranks(&[2000, 20, 1300]);
    let loaded = tree.write("a.log", logs(&[(7, 1303), (8, 23), (9, 2003)])).read();
    assert_eq!(pairs(&loaded), [Some("9:1"), Some("8:1"), Some("7:1")]);
    assert!(loaded.captures.iter().all(|it| note(it, "log_pairing").is_none()));
}

#[test]
fn equal_workloads_are_ambiguous_until_one_is_pinned() {
    let tree = ranks(&[1000, 1001]);
    let loaded = tree.write("a.log", logs(&[(7, 1003), (8, 1004)])).read();
    assert_eq!(pairs(&loaded), [None, None]);
    let problem = problem(&loaded.captures[1]).unwrap();
    assert!(
        problem.contains("(7:1, 8:1)") && problem.contains("--rank-pid 1=PID:INV"),
        "{problem}"
    );
    assert_eq!(
        pairs(&tree.read_with(&pinned(&[(0, 8, None)])).unwrap()),
        [Some("8:1"), Some("7:1")]
    );
}

/// Two ranks whose `d0` fits either process. In `d1`, `later_us` on by their counters, rank 0's
/// 2000 µs fit only pid 8. The logs put `d1` a second after `d0`.
fn with_a_neighbour(later_us: u64) -> Tree {
    let tree = ranks(&[10, 10]);
    for (rank, us) in [(0, 2000), (1, 1900)] {
        let (dir, rows) = (format!("rank{rank}/d1"), [row(0, 0, 1, 1_000_000 + later_us, us)]);
        tree.write(&format!("{dir}/{RECORDS}"), records(&rows, json!({})));
        tree.sidecar(&dir, sidecar(rank, 2));
    }
    tree.write("a.log", logs(&[(7, 13), (8, 13)]) + &invocation(8, 2, 2003, true));
    tree.write("b.log", invocation(7, 2, 1903, true));
    tree
}

fn first_dispatch(tree: &Tree) -> DispatchCaptures {
    let job = tree.job(".");
    job.read(&dispatch(&job, 0)).unwrap()
}

#[test]
fn another_dispatch_of_the_same_rank_settles_its_process() {
    let loaded = first_dispatch(&with_a_neighbour(1_000_000));
    assert_eq!(pairs(&loaded), [Some("8:1"), Some("7:1")]);
    assert!(loaded.captures.iter().all(|it| note(it, "log_pairing").is_none()));
}

#[test]
fn a_neighbour_of_another_job_or_with_a_lost_log_settles_nothing() {
    assert_eq!(pairs(&first_dispatch(&with_a_neighbour(60_000_000))), [None, None]);
    let lost = with_a_neighbour(1_000_000);
    assert_eq!(pairs(&first_dispatch(lost.write("b.log", ""))), [None, None]);
}

#[test]
fn one_tight_fit_does_not_settle_another_rank() {
    let loaded = ranks(&[1000, 700]).write("a.log", logs(&[(7, 1002), (8, 1600)])).read();
    assert_eq!(pairs(&loaded), [None, None]);
}

#[test]
fn a_missing_log_does_not_lend_another_rank_s() {
    let loaded = ranks(&[2000, 1300]).write("a.log", logs(&[(7, 2003)])).read();
    assert_eq!(pairs(&loaded), [None, None]);
    assert!(problem(&loaded.captures[1]).unwrap().contains("no rank's log is missing"));
}

#[test]
fn a_tight_fit_needs_a_clear_margin_and_is_labelled() {
    for (other, expected) in [(45_000, Some("7:2")), (4_950, None)] {
        let log = invocation(7, 1, other, true) + &invocation(7, 2, 4_890, true);
        let capture = Tree::new().capture("rank0/d0", 4_820).write("a.log", log).read_one();
        assert_eq!(paired(&capture), expected);
        assert_eq!(note(&capture, "unpaired_log").is_some(), expected.is_none());
        assert_eq!(note(&capture, "log_pairing").is_some(), expected.is_some());
    }
}

#[test]
fn ranks_share_a_run() {
    let tree = Tree::new();
    tree.capture("rank0/d0", 1000).capture("rank1/d0", 2000);
    tree.write("rank0/d0/a.log", invocation(7, 1, 1003, true) + &invocation(7, 2, 1003, true));
    tree.write("rank1/d0/a.log", invocation(8, 1, 1500, true) + &invocation(8, 2, 2003, true));
    assert_eq!(pairs(&tree.read()), [Some("7:2"), Some("8:2")]);

    tree.write("rank0/d0/a.log", invocation(7, 1, 1003, true));
    assert_eq!(pairs(&tree.read()), [None, None]);
}

#[test]
fn the_parent_s_spans_tell_unnumbered_invocations_apart() {
    let tree = Tree::new();
    tree.capture("rank0/d1", 500)
        .sidecar("rank0/d1", with(sidecar(0, 2), json!({ "host_pid": 7 })));
    tree.write("host.7.log", (1..=3).map(|inv| invocation(7, inv, 503, false)).collect::<String>());
    assert_eq!(paired(&tree.read_one()), None);

    let task = "run_id=2 task_slot=0 group_index=0 worker_id=0 dispatch_id=2";
    let dispatch = line(5, 2, "node.dispatch", (1_999_000, 5), task);
    tree.write("host.5.log", dispatch + &line(5, 2, "node.complete", (2_200_000, 5), task));
    assert_eq!(paired(&tree.read_one()), Some("7:2"));
}

#[test]
fn an_invocation_with_other_numbers_is_never_taken() {
    let capture = ranks(&[500]).write("a.log", invocation(7, 2, 503, true)).read_one();
    assert!(problem(&capture).unwrap().contains("has its identity"));
}

#[test]
fn a_reused_pid_gives_two_invocations() {
    let later = invocation(7, 1, 900, true).replace("ts=1000000000", "ts=5000000000");
    let capture = ranks(&[897]).write("a.log", logs(&[(7, 503)]) + &later).read_one();
    assert_eq!(capture.clock.calibration.statements[0].host.0, 5_000_000_000);
}

#[test]
fn invocations_that_a_pin_cannot_tell_apart_get_another_remedy() {
    let later = logs(&[(7, 503)]).replace("ts=1000000000", "ts=5000000000");
    let tree = ranks(&[500]);
    let problem = problem(&tree.write("a.log", logs(&[(7, 503)]) + &later).read_one()).unwrap();
    assert!(problem.contains("(7:1 at ts=1000000000, 7:1 at ts=5000000000)"), "{problem}");
    assert!(problem.contains("--host-log") && !problem.contains("--rank-pid"), "{problem}");
    assert_eq!(paired(&tree.write("a.log", later).read_one()), Some("7:1"));
}

#[test]
fn bad_pins_are_errors() {
    let tree = ranks(&[500, 500]);
    tree.sidecar("rank1/d0", with(sidecar(1, 1), json!({ "host_pid": 8 })));
    tree.write("a.log", logs(&[(7, 503), (8, 503)]) + &invocation(7, 2, 503, true));
    for (pins, why) in [
        (&[(2, 7, None)][..], "no such rank"),
        (&[(0, 9, None)], "no such invocation"),
        (&[(0, 7, Some(3))], "no such invocation"),
        (&[(0, 7, Some(2))], "another dispatch"),
        (&[(1, 7, None)], "process 8 ran it"),
        (&[(0, 8, None), (1, 8, None)], "two ranks"),
        (&[(0, 7, None), (0, 8, None)], "pinned twice"),
    ] {
        let error = tree.read_with(&pinned(pins)).unwrap_err();
        assert!(error.cause.contains(why), "{error}");
    }
}

#[test]
fn chosen_logs_replace_those_found() {
    let tree = ranks(&[500]);
    tree.write("a.log", logs(&[(7, 503)])).write("elsewhere/console", logs(&[(8, 503)]));
    let choose = |below| {
        tree.read_with(&ReadOptions { host_logs: vec![tree.path(below)], ..ReadOptions::default() })
    };
    assert_eq!(pairs(&choose("elsewhere/console").unwrap()), [Some("8:1")]);
    assert!(choose("missing").unwrap_err().cause.contains("no such file"));
    assert!(choose("rank0/d0/dispatch_identity.json").unwrap_err().cause.contains("no [STRACE]"));
}

/// A log of one process with a thousand unnumbered invocations, the n-th as `edit` changes it.
fn long_log(sched_us: impl Fn(u64) -> u64, edit: impl Fn(u64, String) -> String) -> String {
    (1..=1000).map(|inv| edit(inv, invocation(7, inv, sched_us(inv), false))).collect()
}

#[test]
fn among_many_invocations_the_tightest_is_found_and_equal_ones_stay_ambiguous() {
    let tree = Tree::new();
    let sched_us = |inv| if inv == 700 { 503 } else { 400 + inv % 2 * 5000 };
    tree.capture("rank0/d0", 500).write("a.log", long_log(sched_us, |_, it| it));
    assert_eq!(paired(&tree.read_one()), Some("7:700"));

    let equal = tree.write("a.log", long_log(|_| 503, |_, it| it)).read_one();
    assert!(problem(&equal).unwrap().contains("and many more"));
    let short = tree.write("a.log", long_log(|_| 400, |_, it| it)).read_one();
    assert!(problem(&short).unwrap().contains("can hold its records"));
}

#[test]
fn among_many_equal_invocations_one_is_found_by_epoch_cycles_or_host_time() {
    let tree = Tree::new();
    let found = |records: Value, log: String| {
        let capture = tree.write(RECORDS, records).write("a.log", log).read_one();
        assert_eq!((paired(&capture), note(&capture, "log_pairing")), (Some("7:700"), None));
    };
    let kernel = [row(0, 0, 1, 700_000_200, 500)];

    let epoch = |inv, it: String| format!("{} run_epoch={inv}\n", it.trim_end());
    found(records(&[json!([0, 0, 1, 1000, 26_000, 0, 700])], json!({})), long_log(|_| 503, epoch));

    let cycles = |inv: u64, it: String| {
        let [start, end] = [0, 763].map(|us| (inv * 1_000_000 + us) * TICKS_PER_US);
        it.replacen("clk=dev", &format!("clk=dev dev_start_cycle={start} dev_end_cycle={end}"), 1)
    };
    found(records(&kernel, json!({})), long_log(|_| 503, cycles));

    let upload =
        json!({ "start_host_ns": 699_999_995_000_u64, "end_host_ns": 699_999_996_000_u64 });
    let uploaded = with(records(&kernel, json!({})), json!({ "host_device_uploads": [upload] }));
    found(uploaded, long_log(|_| 503, |_, it| it));
}

#[test]
fn a_log_from_outside_the_run_is_only_assumed_to_be_its_own() {
    for (log, assumed) in [("run/host.7.log", false), ("other_run/host.7.log", true)] {
        let tree = Tree::new();
        tree.capture("run/rank0/d0", 500).write(log, logs(&[(7, 503)]));
        tree.sidecar("run/rank0/d0", with(sidecar(0, 1), json!({ "host_pid": 7 })));
        let capture = tree.read_one();
        assert_eq!(paired(&capture), Some("7:1"));
        assert_eq!(note(&capture, "log_pairing").is_some_and(|it| it.contains("outside")), assumed);
    }
}
