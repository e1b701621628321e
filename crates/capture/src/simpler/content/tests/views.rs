//! Lanes, arrows and counters.

use swimlane_model::FlowKind;

use super::*;
use crate::FlowDetail;

/// Task 1 runs on the matrix core, and then two blocks of task 2 on the vector cores.
fn two_tasks() -> Files {
    let submit = |task: u64| json!({ "task_id": task, "start_cycles": 10 * task, "end_cycles": 10 * task + 5 });
    let mut second = node(2, [-1, 1, -1]);
    second["block_num"] = 2.into();
    Files::new(json!({
        "chip_swimlane_level": 4,
        "aicore_tasks": [[0, 1, 1, 120, 200, 5], [1, 2, 1, 330, 400, 5], [2, 2, 1, 320, 410, 5]],
        "aicpu_tasks": [[0, 1, 105, 215], [1, 1, 305, 425], [2, 1, 306, 426]],
        "aicpu_scheduler_phases": [[
            phase("dispatch", 100, 110, None), phase("complete", 210, 220, None),
            phase("dispatch", 300, 310, None), phase("complete", 420, 430, None),
        ]],
        "aicpu_orchestrator_phases": [[submit(1), submit(2)]],
    }))
    .with_graph(json!([node(1, [0, -1, -1]), second]), &[(1, 2), (1, 2)])
}

/// The starts of the two slices of each arrow of one kind.
fn arrows(capture: &Capture, kind: FlowKind) -> Vec<(i64, i64)> {
    let start = |slice| capture.drawing.slices[slice].span.start.0;
    let of_kind = capture.drawing.flows.iter().filter(|flow| flow.kind == kind);
    of_kind.map(|flow| (start(flow.from), start(flow.to))).collect()
}

#[test]
fn an_edge_is_one_arrow_to_the_earliest_block() {
    let capture = two_tasks().build();
    assert_eq!(
        (capture.drawing.flows.len(), arrows(&capture, FlowKind::Dependency)),
        (1, vec![(115, 315)])
    );
}

#[test]
fn all_arrows_follow_a_task_through_the_scheduler() {
    let mut files = two_tasks();
    files.options.flows = FlowDetail::All;
    // Without a record of which thread served a core, the dispatches give it away.
    for core_to_thread in [json!([0, 0, 0]), Value::Null] {
        files.records["metadata"]["core_to_thread"] = core_to_thread;
        let capture = files.build();
        let of = |kind| arrows(&capture, kind);
        assert_eq!(of(FlowKind::Dependency), [(115, 315), (105, 305)]);
        assert_eq!(of(FlowKind::Submit), [(10, 100), (20, 300)]);
        assert_eq!(of(FlowKind::Complete), [(115, 210), (315, 420), (105, 210), (305, 420)]);
        assert_eq!(of(FlowKind::Ready), [(210, 300)]);
        let dispatches = [(100, 115), (100, 105), (300, 315), (300, 306), (300, 325), (300, 305)];
        assert_eq!(of(FlowKind::Dispatch), dispatches);
    }
}

#[test]
fn overhead_is_ready_work_beside_an_idle_core() {
    let mut files = two_tasks();
    files.options.overhead = true;
    let capture = files.build();
    let samples = |name| {
        let counter =
            capture.drawing.counters.iter().find(|c| &capture.strings[c.name] == name).unwrap();
        counter.samples.iter().map(|&(at, value)| (at.0, value)).collect::<Vec<_>>()
    };
    assert_eq!(samples("oh_aiv_idle"), [(120, 2.0), (320, 1.0), (330, 0.0), (400, 1.0)]);
    assert_eq!(samples("oh_has_overhead"), [(120, 0.0), (200, 1.0), (305, 0.0)]);
    assert_eq!((samples("oh_all_overhead"), capture.drawing.counters.len()), (vec![(120, 0.0)], 8));
    files.context.deps = None;
    assert_eq!(codes(&files.build()), ["no_overhead"]);
}

#[test]
fn cores_that_take_turns_count_once_each() {
    let mut files = Files::new(json!({
        "chip_swimlane_level": 2,
        "aicore_tasks": [[1, 1, 1, 100, 150], [2, 2, 1, 200, 250], [1, 3, 2, 300, 350]],
        "aicpu_tasks": [[1, 1, 90, 160], [2, 1, 190, 260], [1, 2, 290, 360]],
    }))
    .with_graph(json!([1, 2, 3].map(|id| node(id, [-1, 1, -1]))), &[(1, 2), (2, 3)]);
    files.options.overhead = true;
    let capture = files.build();
    let mut counters = capture.drawing.counters.iter();
    let idle = counters.find(|it| &capture.strings[it.name] == "oh_aiv_idle").unwrap();
    let values: Vec<_> = idle.samples.iter().map(|&(_, value)| value).collect();
    assert_eq!(values, [1.0, 2.0, 1.0, 2.0, 1.0]);
}

#[test]
fn a_report_needs_nothing_drawn() {
    let mut files = two_tasks();
    let drawn = files.build();
    files.options.draw = false;
    let bare = files.build();
    assert_eq!(
        (bare.drawing.slices.len(), bare.drawing.lanes.len(), bare.drawing.flows.len()),
        (0, 0, 0)
    );
    assert_eq!(
        (bare.executions.len(), &bare.edges, &bare.records),
        (3, &drawn.edges, &drawn.records)
    );
    assert_eq!(bare.extent(swimlane_model::Domain::Own), drawn.extent(swimlane_model::Domain::Own));
}

#[test]
fn streams_go_by_their_ids_and_unknown_kinds_are_drawn() {
    let files = Files::new(json!({
        "aicore_tasks": [[0, 1, 1, 200, 300]],
        "scheduler_records": { "streams": [
            { "producer": "aicpu", "scheduler_id": 2,
              "records": [phase("brand_new", 10, 20, None), phase("dispatch", 20, 30, None)],
              "metrics": [{ "record_index": 1, "shared_at_end": [4, 5.0, "6"], "pop_hit": "1" }, { "record_index": 99 }] },
            { "producer": "aicore", "scheduler_id": 2, "worker_id": 37,
              "records": [phase("state_probe", 40, 50, Some(1))] },
        ]},
    }));
    assert_eq!(files.records().unwrap().sched_range().unwrap().end.0, 30);
    let capture = files.build();
    assert_eq!(
        slices(&capture, View::Scheduler),
        [
            "Sched_2 brand_new() 10..20",
            "Sched_2 dispatch() 20..30",
            "Scheduler_37 state_probe(t1) 40..50"
        ]
    );
    assert_eq!(
        capture.drawing.counters.iter().map(|c| c.samples[0].1).collect::<Vec<_>>(),
        [4.0, 5.0, 6.0]
    );
}

#[test]
fn tasks_without_kernels_are_drawn_on_the_aicpu() {
    let capture = Files::new(json!({
        "aicore_tasks": [],
        "aicpu_scheduler_phases": [[
            phase("dummy_task", 50, 50, Some(2)), phase("predicated_skip", 60, 60, Some(3)),
        ]],
        "aicpu_orchestrator_phases": [[{ "task_id": 1, "start_cycles": 10, "end_cycles": 20 }]],
    }))
    .with_graph(json!([node(2, [-1; 3]), node(3, [4, -1, -1])]), &[(1, 2), (2, 3), (3, 9)])
    .build();
    assert_eq!(
        slices(&capture, View::Worker),
        ["AICPU_0 dummy(t2) 50..50", "AICPU_0 func_4_e(t3) 60..60", "AICPU_1 alloc(t1) 10..20"]
    );
    assert_eq!(arrows(&capture, FlowKind::Dependency), [(50, 60), (10, 50)]);
    assert!(capture.tasks.iter().all(|task| !task.lacks_executions));
}

#[test]
fn a_host_built_graph_has_its_own_views() {
    let node = 1_u64 << 62 | 7 << 32;
    let mut files = Files::new(json!({
        "aicore_tasks": [[0, node, 1, 200, 300], [0, node + 4, 2, 400, 500]],
        "aicpu_scheduler_phases": [[phase("graph_prepare", 100, 150, Some(7))]],
        "host_orchestrator_phases": [[{ "task_id": 7, "start_host_ns": 9000, "end_host_ns": 9010 }]],
        "host_device_uploads": [{ "phase": "sm_h2d", "start_host_ns": 9020, "end_host_ns": 9030 }],
        "aicpu_lifecycle_records": [
            { "aicpu_thread_id": 1, "exit_wait_start_cycles": 600, "exit_wait_end_cycles": 700,
              "config_start_cycles": 0, "topology_complete_cycles": 0 },
            { "aicpu_thread_id": 2, "worker_id": 5, "register_release_cycles": 90 },
        ],
    }));
    files.records["metadata"]["runtime"] = "host_build_graph".into();
    assert_eq!(files.records().unwrap().host_extent().unwrap().length(), 30);
    let capture = files.build();
    assert_eq!(slices(&capture, View::GraphExecution), ["Graph_0 GraphExecution(t7) 100..500"]);
    let on_host = ["H2D sm_h2d() 9020..9030", "Host_0 submit(t7) 9000..9010"];
    assert_eq!(slices(&capture, View::Orchestrator), on_host);
    let stages =
        ["AICPU Thread 1 exit_wait() 600..700", "AICPU Thread 2 register_release() 90..90"];
    assert_eq!(slices(&capture, View::Lifecycle), stages);
    assert_eq!(capture.extent(swimlane_model::Domain::Own).unwrap().end.0, 700);
}

#[test]
fn a_long_list_of_neighbours_is_cut_and_says_so() {
    let edges: Vec<_> = (2..42).map(|after| (1, after)).collect();
    let capture = two_tasks().with_graph(json!([node(1, [0, -1, -1])]), &edges).build();
    let last = capture.args.get(capture.tasks.first().unwrap().args).last();
    let Some((_, swimlane_model::Value::Text(list))) = last else { panic!("{last:?}") };
    let list = &capture.strings[list];
    assert!(list.starts_with("40: [t2, t3, ") && list.ends_with("t33, and 8 more]"), "{list}");
}
