//! Every generation of row, and every way in which one can be wrong.

use super::*;

fn left_out(capture: &Capture) -> Vec<(&str, u64)> {
    capture.records.left_out.iter().map(|(&reason, &count)| (reason, count)).collect()
}

#[test]
fn every_generation_gives_the_same_bars() {
    let g0 = json!({ "metadata": null, "tasks": [{
        "task_id": 7, "func_id": -1, "core_id": 0, "core_type": "aic", "start_time_us": 0.2,
        "end_time_us": 0.3, "dispatch_time_us": 0.15, "finish_time_us": 0.35,
    }]});
    let generations = [
        g0,
        json!({ "aicore_tasks": [[0, 7, 1, 200, 300]], "aicpu_tasks": [[0, 1, 150, 350]] }),
        json!({
            "aicore_tasks": [[0, "7", 1, "200", 300.0, 0]],
            "scheduler_tasks": { "schema_version": 1, "records": [[0, 1, 150, 350]] },
        }),
        json!({
            "aicore_tasks": [[0, 7, 1, 200, 300, 0, 4]],
            "scheduler_tasks": { "records": [[0, 1, 150, 350, 4]], "new": [] },
            "aicore_protocol": { "version": "x" },
        }),
    ];
    for (generation, keys) in generations.into_iter().enumerate() {
        let files = Files::new(keys);
        assert_eq!(files.records().unwrap().relative, generation == 0);
        let capture = files.build();
        assert_eq!(slices(&capture, View::Worker), ["AIC_0 task(t7) 200..300"]);
        assert_eq!(slices(&capture, View::SchedulerView), ["AIC_0 task(t7) 150..350"]);
        assert_eq!((capture.records.read, capture.records.drawn), (2, 2));
    }
}

#[test]
fn the_oldest_files_hold_their_own_graph() {
    let row = |id: u64, start: f64, fanout: &[u64]| {
        json!({ "task_id": id, "func_id": id, "core_id": 5, "core_type": "aic",
                "start_time_us": start, "end_time_us": start + 1.0, "fanout": fanout })
    };
    let capture = Files::new(json!({ "tasks": [row(0, 0.0, &[1]), row(1, 2.0, &[])] })).build();
    let bars = ["AIC_5 func_0_a(t0) 0..1000", "AIC_5 func_1_b(t1) 2000..3000"];
    assert_eq!(slices(&capture, View::Worker), bars);
    assert_eq!(capture.drawing.flows.len(), 1);
}

#[test]
fn what_is_not_understood_is_an_error() {
    let row = json!([[0, 7, 1, 200, 300]]);
    for (keys, cause) in [
        (json!({ "task_events": row }), "no `aicore_tasks`"),
        (json!({ "aicore_tasks": [], "task_events": row }), "no device record"),
        (json!({ "aicore_tasks": [[0, 7, 1, 0, 300]] }), "none of its 1 kernel rows"),
        (json!({ "aicore_tasks": [[0, 7, 1, 200, 300, 0, 1, 9]] }), "invalid length 8"),
        (json!({ "aicore_tasks": [[0, 7, 1, 200]] }), "invalid length 4"),
        (json!({ "aicore_tasks": [[-1, 7, 1, 200, 300]] }), "core -1 is outside 0 to 4095"),
        (json!({ "aicore_tasks": row, "metadata": { "clock_freq_hz": 0 } }), "clock_freq_hz"),
        (
            json!({ "aicore_tasks": row, "scheduler_tasks": { "schema_version": 2, "records": [] } }),
            "schema version 2",
        ),
    ] {
        let error = Files::new(keys).records().unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}

#[test]
fn defective_rows_are_counted_and_unmatched_kernels_still_drawn() {
    let capture = Files::new(json!({
        "chip_swimlane_level": 2,
        "aicore_tasks": [
            [0, 1, 1, 200, 300, 20], [0, 1, 1, 200, 300, 20], [0, 2, 2, 500, 400, 0],
            [0, 3, 3, 600, u64::MAX, 0], [1, 4, 1, 700, 800, 900],
        ],
        "aicpu_tasks": [[0, 1, 150, 350], [2, 1, 150, 350], [0, 2, 0, 450]],
    }))
    .build();
    let bars = ["AIC_0 task(t1) 180..300", "AIV_1 task(t4) 700..800"];
    assert_eq!(slices(&capture, View::Worker), bars);
    assert_eq!(left_out(&capture), [("duplicate", 1), ("invalid_time", 3), ("no_core_row", 1)]);
    assert_eq!(capture.records.drawn, capture.drawing.slices.len() as u64);
    let warnings = ["invalid_records", "invalid_records", "unmatched_rows", "unmatched_rows"];
    assert_eq!(codes(&capture), warnings);
}

#[test]
fn repeated_keys_are_joined_by_time() {
    let scheduled = |rows: Value| {
        let seen = json!([[0, 1, 110, 2200], [0, 1, 100, 1200]]);
        let capture = Files::new(json!({ "aicore_tasks": rows, "aicpu_tasks": seen })).build();
        slices(&capture, View::SchedulerView)
    };
    let (first, second) = (json!([0, 1, 1, 200, 1000]), json!([0, 2, 1, 1100, 2000]));
    let bars = ["AIC_0 task(t1) 100..1200", "AIC_0 task(t2) 110..2200"];
    assert_eq!(scheduled(json!([second, first])), bars);
    assert_eq!(scheduled(json!([second])), bars[1..]);
}

#[test]
fn rows_of_different_runs_are_not_joined() {
    for (row, seen) in [
        (json!([0, 1, 1, 200, 300, 0, 2]), json!([0, 1, 150, 350, 1])),
        (json!([0, 1, 1, 200, 300, 0, 0]), json!([0, 1, 150, 350])),
        (json!([0, 1, 1, 900_000_200, 900_000_300]), json!([0, 1, 150, 350])),
    ] {
        let capture = Files::new(json!({ "aicore_tasks": [row], "aicpu_tasks": [seen] })).build();
        assert_eq!(left_out(&capture), [("no_core_row", 1)]);
    }
}

#[test]
fn stale_records_of_every_kind_are_left_out() {
    let files = Files::new(json!({
        "aicore_tasks": [[0, 1, 1, 20, 30], [0, 1, 1, 200, 300]],
        "aicpu_tasks": [[0, 1, 15, 35], [0, 1, 150, 350]],
        "aicpu_scheduler_phases": [[phase("dispatch", 10, 16, None), phase("dispatch", 140, 160, None)]],
        "aicpu_orchestrator_phases": [[{ "task_id": 1, "start_cycles": 5, "end_cycles": 8 }]],
        "aicpu_lifecycle_records": [{ "config_start_cycles": 1, "topology_complete_cycles": 2 }],
    }));
    let mut records = files.records().unwrap();
    let ends = |span: Option<swimlane_clock::Span>| span.map(|span| (span.start.0, span.end.0));
    assert_eq!(ends(records.extent()), Some((1, 350)));
    records.leave_out_stale(|span, _| span.end.0 < 100);
    assert_eq!(ends(records.extent()), Some((140, 350)));
    assert_eq!((ends(records.sched_range()), records.orch_range()), (Some((140, 160)), None));
    let capture = build(records, Default::default(), &files.options);
    assert_eq!(
        (capture.kernel_rows.left_out["stale"], left_out(&capture)),
        (1, vec![("stale", 5)])
    );
    assert_eq!(slices(&capture, View::SchedulerView), ["AIC_0 task(t1) 150..350"]);
}

#[test]
fn every_mark_of_loss_is_a_warning() {
    let mut files = Files::new(json!({
        "aicore_tasks": [[0, 1, 1, 200, 300]],
        "scheduler_records": { "streams": [{
            "scheduler_id": 2, "records": [], "capture": { "committed": 0, "dropped": 9 },
        }]},
    }));
    files.records["metadata"]["host_capture"] = json!({ "status": "dropped", "expected_records": 4, "dropped_records": 4, "error": "pool_overflow" });
    let messages: Vec<_> = files.build().notes.into_iter().map(|note| note.message).collect();
    assert_eq!(
        messages,
        [
            "scheduler 2 lost 9 of its phase records",
            "the host orchestrator kept 0 of 4 submits and dropped 4 records (pool_overflow)",
        ]
    );
}
