use super::*;

const LATER_US: u64 = 14_000_000;

/// Three tasks of 100 µs, one after another on `core`.
fn run(core: u32, start_us: u64) -> Vec<Value> {
    (0..3).map(|task| row(core, task, task + 1, start_us + task * 101, 100)).collect()
}

fn tree(rows: &[Value]) -> Tree {
    let tree = Tree::new();
    tree.write(RECORDS, records(rows, json!({})));
    tree
}

#[test]
fn earlier_runs_are_left_out_with_or_without_a_log() {
    for stale_core in [0, 1] {
        let tree = tree(
            &[run(0, 2 * LATER_US), run(stale_core, LATER_US), run(2, 9)[1..].to_vec()].concat(),
        );
        let alone = tree.read_one();
        assert_eq!((stale_rows(&alone), alone.executions.len()), (5, 3));
        assert!(note(&alone, "stale_rows").unwrap().contains("inferred"));

        let logged = tree.write("a.log", invocation(7, 1, 305, true)).read_one();
        assert_eq!((stale_rows(&logged), paired(&logged)), (5, Some("7:1")));
        assert!(!note(&logged, "stale_rows").unwrap().contains("inferred"));
    }
}

#[test]
fn an_idle_gap_is_never_cut() {
    let other_task = [row(0, 0, 1, 9, 100), row(1, 1, 1, LATER_US, 100)];
    let more_blocks = [
        row(0, 0, 1, 9, 9),
        row(0, 1, 2, 20, 9),
        row(0, 0, 3, LATER_US, 9),
        row(0, 1, 4, LATER_US + 10, 9),
    ];
    let late_block = [row(0, 0, 1, 9, 100), row(1, 0, 1, LATER_US, 100)];
    for rows in [&other_task[..], &more_blocks, &late_block] {
        assert_eq!(stale_rows(&tree(rows).read_one()), 0, "{rows:?}");
    }
    for rows in [&other_task[..], &more_blocks] {
        let capture = tree(rows).write("a.log", invocation(7, 1, 305, true)).read_one();
        assert_eq!((stale_rows(&capture), paired(&capture)), (0, None), "{rows:?}");
    }
}

#[test]
fn a_pause_in_the_fresh_run_is_kept_when_stale_rows_go() {
    let fresh = [
        row(1, 0, 1, LATER_US, 9),
        row(0, 1, 1, LATER_US + 5000, 9),
        row(0, 2, 2, LATER_US + 5010, 9),
    ];
    let capture = tree(&[&run(0, 9)[..], &fresh].concat()).read_one();
    assert_eq!((stale_rows(&capture), capture.executions.len()), (3, 3));
}

#[test]
fn the_graph_says_how_many_rows_a_task_may_have() {
    for (blocks, stale) in [(1, 3), (2, 0)] {
        let task = |id| json!({ "task_id": id, "kernel_ids": [0, -1, -1], "block_num": blocks });
        let graph = json!({ "tasks": [task(0), task(1), task(2)], "edges": [] });
        let tree = tree(&[run(0, 9), run(1, LATER_US)].concat());
        assert_eq!(stale_rows(&tree.write("deps.json", graph).read_one()), stale);
    }
}

#[test]
fn rows_that_fit_the_invocation_stay() {
    let tree = tree(&[run(0, 9), run(1, 50_000)].concat());
    assert_eq!(stale_rows(&tree.read_one()), 3);
    assert_eq!(stale_rows(&tree.write("a.log", invocation(7, 1, 50_400, true)).read_one()), 0);
}

#[test]
fn a_restart_that_cannot_be_explained_is_told() {
    let capture = tree(&[row(0, 7, 1, 9, 100), row(0, 3, 1, LATER_US, 100)]).read_one();
    assert_eq!(stale_rows(&capture), 0);
    assert!(note(&capture, "mixed_runs").is_some());
}

#[test]
fn one_task_that_keeps_coming_back_seconds_apart_is_stale() {
    let rows = Vec::from_iter((0..4).map(|n| row(n, 0, 1, 9 + u64::from(n) * LATER_US, 170)));
    let capture = tree(&rows).read_one();
    assert_eq!((stale_rows(&capture), capture.executions.len()), (3, 1));
    assert_eq!(note(&capture, "mixed_runs"), None);
}

#[test]
fn a_repeat_seconds_apart_that_stays_is_warned_of() {
    let once = [row(0, 0, 1, 9, 100), row(1, 0, 1, LATER_US, 100)];
    let with_another_task = [row(0, 0, 1, 9, 100), row(2, 1, 1, 9, 9), row(1, 0, 1, LATER_US, 100)];
    for rows in [&once[..], &with_another_task] {
        let capture = tree(rows).read_one();
        assert_eq!(stale_rows(&capture), 0);
        assert!(note(&capture, "mixed_runs").unwrap().contains("idle for 14.0"));
    }
    let near = tree(&[row(0, 0, 1, 9, 100), row(1, 0, 1, 50_000, 100)]).read_one();
    assert_eq!((stale_rows(&near), note(&near, "mixed_runs")), (0, None));
}

#[test]
fn an_older_epoch_is_stale_however_near() {
    let rows = [json!([0, 5, 1, 1000, 1100, 0, 3]), json!([1, 6, 1, 1101, 1200, 0, 4])];
    let capture = tree(&rows).read_one();
    assert_eq!((stale_rows(&capture), capture.executions.first().unwrap().span.start.0), (1, 1101));
}

/// `run`, after two rows of a larger program on `core`, with a log of a 305 µs schedule.
fn after_another_program(core: u32) -> Tree {
    let stale = [row(core, 7, 4, 9, 100), row(core, 8, 5, 110, 100)];
    let tree = Tree::new();
    tree.write(
        &format!("rank0/d0/{RECORDS}"),
        records(&[&stale[..], &run(0, LATER_US)].concat(), json!({})),
    );
    tree.write("a.log", invocation(7, 1, 305, true));
    tree
}

fn graph_of(ids: &[u64]) -> Value {
    let task = |id| json!({ "task_id": id, "kernel_ids": [0, -1, -1], "block_num": 1 });
    json!({ "tasks": Vec::from_iter(ids.iter().map(task)), "edges": [] })
}

#[test]
fn rows_of_another_program_go_on_a_second_sign() {
    let (by_graph, by_fit) = (after_another_program(1), after_another_program(1));
    by_graph.write("rank0/d0/deps.json", graph_of(&[0, 1, 2]));
    by_fit.sidecar("rank0/d0", sidecar(0, 1));
    let by_count = after_another_program(0);
    for (tree, sign) in [(by_graph, "graph lacks"), (by_fit, "fill its"), (by_count, "afresh")] {
        let capture = tree.read_one();
        assert_eq!((stale_rows(&capture), paired(&capture)), (2, Some("7:1")), "{sign}");
        assert!(note(&capture, "stale_rows").unwrap().contains(sign));
    }
}

#[test]
fn without_a_second_sign_they_stay_and_are_named_as_a_cause() {
    let [no_identity, loose, own_tasks] = [1; 3].map(after_another_program);
    loose.sidecar("rank0/d0", sidecar(0, 1)).write("a.log", invocation(7, 1, 5000, true));
    own_tasks.sidecar("rank0/d0", sidecar(0, 1));
    own_tasks.write("rank0/d0/deps.json", graph_of(&[0, 1, 2, 7, 8]));
    for tree in [&no_identity, &loose, &own_tasks] {
        let capture = tree.read_one();
        assert_eq!(stale_rows(&capture), 0);
        assert!(problem(&capture).unwrap().contains("may hold 2 stale rows"));
    }
    let certain = loose.sidecar("rank0/d0", with(sidecar(0, 1), json!({ "host_pid": 7 })));
    assert!(certain.read_one().clock.calibration.statements[1].claim.contains("2 stale rows"));
}

#[test]
fn a_graph_that_lacks_tasks_cuts_nothing_that_the_log_has_room_for() {
    let tree = tree(&[&[row(1, 7, 1, 9, 100)][..], &run(0, 50_000)].concat());
    assert_eq!(stale_rows(&tree.write("deps.json", graph_of(&[0, 1, 2])).read_one()), 0);
    assert_eq!(stale_rows(&tree.write("a.log", invocation(7, 1, 50_400, true)).read_one()), 0);
}
