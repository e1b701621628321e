use super::*;

const WALL: &str = "chip.run.runner_run.device_wall";

/// The statements, as (order, host reading, own reading).
fn statements(capture: &Capture) -> Vec<(Order, i64, i64)> {
    let all = &capture.clock.calibration.statements;
    all.iter().map(|it| (it.order, it.host.0, it.own.0)).collect()
}

fn identified(us: u64, log: &str) -> Capture {
    let sidecar = with(sidecar(0, 1), json!({ "host_pid": 7 }));
    let tree = Tree::new();
    tree.capture("rank0/d0", us).sidecar("rank0/d0", sidecar).write("host.7.log", log).read_one()
}

#[test]
fn phases_narrow_the_window_through_their_possible_origins() {
    // The kernel is ticks 50,000,000 to 50,025,000, and `sched` has 4 µs to spare. So the origin
    // is 200 to 204 µs before the kernel, and the last phase ends 50 to 54 µs after it.
    let capture = identified(500, &invocation(7, 1, 504, true));
    let (began, ended) = (50_000_000 - 10_000 + 3, 50_025_000 + 2_500 - 2);
    let expected =
        [(Order::HostFirst, 1_000_000_000, began), (Order::OwnFirst, 1_100_000_001, ended)];
    assert_eq!(statements(&capture), expected);
    let claim = &capture.clock.calibration.statements[1].claim;
    assert!(
        claim.contains("chip.run.runner_run of pid 7 inv 1 in") && claim.ends_with("host.7.log")
    );
}

#[test]
fn the_wall_is_a_length_unless_it_has_cycles() {
    let window = line(7, 1, "chip.run.runner_run", (1_000_000, 100_000), "");
    let capture = identified(500, &(window.clone() + &line(7, 1, WALL, (0, 90_000), "clk=dev")));
    assert_eq!(
        statements(&capture).iter().map(|it| it.2).collect::<Vec<_>>(),
        [50_000_001, 50_025_000]
    );

    let cycles = "clk=dev dev_start_cycle=49000000 dev_end_cycle=53500000 dev_cnt_hz=50000000";
    let capture = identified(500, &(window + &line(7, 1, WALL, (0, 90_000), cycles)));
    assert_eq!(
        statements(&capture).iter().map(|it| it.2).collect::<Vec<_>>(),
        [49_000_001, 53_500_000]
    );
}

#[test]
fn only_a_sound_launch_marker_moves_the_start() {
    for (marker, start) in
        [((1_000_300, 0), 1_000_300), ((1_000_300, 5), 1_000_000), ((9, 0), 1_000_000)]
    {
        let marker = line(7, 1, "chip.run.runner_run.aicpu_launch", marker, "");
        let capture = identified(500, &(marker + &invocation(7, 1, 504, true)));
        assert_eq!(statements(&capture)[0].1, start * 1000);
    }
}

#[test]
fn records_too_long_for_their_own_invocation_are_never_placed_quietly() {
    // Longer than the window: the statements contradict each other.
    let capture = identified(150_000, &invocation(7, 1, 504, true));
    let [(_, opens, first), (_, closes, last)] = statements(&capture)[..] else { panic!() };
    assert!(problem(&capture).is_none() && (last - first) * 20 > closes - opens);

    // Longer than `sched` alone, which no statement can express.
    let capture = identified(600, &invocation(7, 1, 504, true));
    assert!(problem(&capture).unwrap().contains("they last 600.00 µs and its sched 504.00 µs"));
    assert_eq!(statements(&capture), []);
}

#[test]
fn a_saved_alignment_serves_only_without_a_log_and_for_its_own_records() {
    let tree = Tree::new();
    let save = |cycles: u64| {
        let saved = json!({
            "status": "bounded", "device_anchor_cycles": cycles, "host_anchor_ns": 9_000_100_000_u64,
            "host_anchor_min_ns": 9_000_000_000_u64, "host_anchor_max_ns": 9_000_500_000_u64,
        });
        let rows = [row(0, 0, 1, 1_000_000, 500)];
        tree.write(RECORDS, records(&rows, json!({ "clock_alignment": saved }))).read_one()
    };
    assert!(problem(&save(70_000_000)).is_some());
    let capture = save(50_000_000);
    let expected = [
        (Order::HostFirst, 8_999_999_798, 50_000_001),
        (Order::OwnFirst, 9_000_500_202, 50_000_000),
    ];
    assert_eq!(statements(&capture), expected);
    assert!(note(&capture, "saved_alignment").is_some());

    let capture = tree.write("host.7.log", invocation(7, 1, 504, true)).read_one();
    assert!(capture.clock.calibration.statements.iter().all(|it| it.method == "host log"));
}

#[test]
fn host_orchestration_bounds_one_side_only() {
    let submit = json!({ "submit_idx": 0, "task_id": 0, "start_host_ns": 700, "end_host_ns": 900 });
    let records = records(&[row(0, 0, 1, 1_000_000, 500)], json!({}));
    let records = with(records, json!({ "host_orchestrator_phases": [[submit]] }));
    let capture = Tree::new().write(RECORDS, records).read_one();
    assert_eq!(statements(&capture), [(Order::HostFirst, 900, 50_000_001)]);
    assert!(problem(&capture).unwrap().contains("no host log"));
}

#[test]
fn relative_times_and_replays_convert_alone_only() {
    let task = json!({ "task_id": 0, "core_id": 0, "start_time_us": 1.0, "end_time_us": 2.0 });
    let replay = json!({ "collection": { "recorded_window": true } });
    for records in
        [json!({ "version": 1, "tasks": [task] }), records(&[row(0, 0, 1, 9, 5)], replay)]
    {
        let tree = Tree::new();
        let capture =
            tree.write(RECORDS, records).write("a.log", invocation(7, 1, 9, true)).read_one();
        assert_eq!(statements(&capture), []);
        assert!(capture.clock.calibration.problem.unwrap().alone_only);
    }
}
