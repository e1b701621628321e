//! One file at a time.

use serde_json::json;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, View};

use super::*;

fn read(content: impl ToString) -> Result<Capture, ReadError> {
    Ok(load(&folder([("a.pt.trace.json", content)]))?.captures.remove(0))
}

/// A file with one operator, whose other fields are `fields`, and `rest` after the events.
fn with_fields(fields: &str, rest: &str) -> String {
    let start = r#"{"schemaVersion": 1, "traceEvents": [{"ph": "X", "cat": "cpu_op", "pid": 1, "#;
    format!("{start}{fields}}}]{rest}}}")
}

fn task_names(capture: &Capture) -> Vec<&str> {
    capture.tasks.iter().map(|task| &capture.strings[task.name]).collect()
}

#[test]
fn each_era_gives_exact_unix_time_and_its_imprecision() {
    let late_base = r#", "baseTimeNanoseconds": 1711964646000000000"#;
    for (ts, rest, start, imprecision) in [
        ("1694128201435418", "", 1_694_128_201_435_418_000, 2000),
        ("1712195495519689.047", "", 1_712_195_495_519_689_047, 250),
        ("4458676522690.655", late_base, 1_716_423_322_522_690_655, 0),
    ] {
        let capture = read(with_fields(&format!(r#""ts": {ts}, "dur": 2.0"#), rest)).unwrap();
        let expected = Span::new(Ticks(start), Ticks(start + 2000));
        assert_eq!(
            (capture.drawing.slices.first().unwrap().span, capture.clock.extent),
            (expected, Some(expected))
        );
        assert_eq!(capture.clock.imprecision, imprecision);
    }
}

#[test]
fn invalid_json_with_a_plain_meaning_is_mended_with_a_warning() {
    for (fields, name) in [
        (r#""name": "a", "args": {"Process Group Description": , "x": }"#, "a"),
        (r#""name": "a: nan", "args": {"memory bandwidth (GB/s)": -inf, "x": NaN}"#, "a: nan"),
        ("\"name\": \"a\x01\n\\\"b\"", "a\x01\n\"b"),
        (r#""name": "C:\Users\u1\\x""#, r"C:\Users\u1\x"),
    ] {
        let capture = read(with_fields(&format!(r#""ts": 1, "dur": 1, {fields}"#), "")).unwrap();
        assert_eq!(
            (task_names(&capture), codes(&capture.notes)),
            (vec![name], vec!["repaired_json"])
        );
    }
}

#[test]
fn other_invalid_json_is_explained() {
    let whole = with_fields(r#""ts": 1, "dur": 1"#, "");
    for (content, cause) in [
        (with_fields(r#""name": "say "hi" now", "ts": 1"#, ""), "quote that is not escaped"),
        (with_fields(r#""ts": 1"#, ", INFO: tracing stopped"), "other text is mixed"),
        (with_fields(r#""ts": 1"#, ","), "ends with a comma"),
        (whole.repeat(2), "more follows the end"),
        (whole[..whole.len() - 9].to_owned(), "cut short"),
        (String::new(), "cut short"),
    ] {
        let error = read(content).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}

#[test]
fn every_event_is_drawn_or_left_out_for_a_reason() {
    const T: i64 = 7_000_000_000;
    let flow = |phase, id, pid, tid, ts| json!({"ph": phase, "cat": "ac2g", "id": id, "pid": pid, "tid": tid, "ts": ts});
    let events = [
        cpu("cuda_runtime", "cudaLaunchKernel", 1, (T, T + 5), json!({"correlation": 1})),
        cpu("cuda_runtime", "cudaEventQuery", 1, (T, T), json!({"correlation": 2})),
        kernel("gemm", 7, (T + 9, T + 20), json!({"correlation": 1, "grid": [1, 2]})),
        flow("s", 1, PID, 1, T),
        flow("f", 1, 0, 7, T + 9),
        flow("f", 2, PID, 1, T),
        kernel("lost", 7, (0, 3), json!({})),
        kernel("backwards", 7, (T, T - 1), json!({})),
        cpu("Trace", "PyTorch Profiler (0)", 1, (T, T + 99), json!({})),
        json!({"ph": "C", "name": "power", "pid": 0, "ts": T, "args": {"W": 3.5}}),
        json!({"ph": "M", "name": "process_labels", "pid": 0, "args": {"labels": "GPU 3"}}),
        json!({"ph": "O", "name": "snapshot"}),
    ];
    let capture = read(trace(0, 1, &events)).unwrap();
    let reasons = [
        ("invalid_time", 2),
        ("metadata", 1),
        ("profiler_marker", 1),
        ("unknown_phase", 1),
        ("unpaired_flow", 1),
    ];
    assert_eq!((capture.records.read, &capture.records.left_out), (12, &reasons.into()));
    assert_eq!(
        (capture.drawing.slices.len(), capture.drawing.flows.len(), capture.drawing.counters.len()),
        (3, 1, 1)
    );
    assert_eq!((capture.kernel_rows.read, capture.kernel_rows.drawn), (3, 1));

    let [from, to] = [capture.drawing.flows[0].from, capture.drawing.flows[0].to]
        .map(|id| capture.drawing.slices[id]);
    assert_eq!(
        [from.name, to.name].map(|name| &capture.strings[name]),
        ["cudaLaunchKernel", "gemm"]
    );
    let lane = capture.drawing.lanes[to.lane];
    assert_eq!((lane.view, &capture.strings[lane.group.unwrap()]), (View::Worker, "GPU 3"));
    assert_eq!(capture.args.get(to.args).len(), 2);
}

#[test]
fn a_report_gets_the_same_tasks_and_accounts_without_slices() {
    let events = [operator("aten::mm", (1, 9)), kernel("gemm", 7, (5, 20), json!({"stream": 7}))];
    let dir = folder([("a.json", trace(0, 1, &events))]);
    let options = ReadOptions { draw: false, ..ReadOptions::default() };
    let bare = discover(&[dir.path().to_owned()], &options).unwrap().runs[0].read(&[0]).unwrap();
    let (bare, drawn) = (&bare.captures[0], &load(&dir).unwrap().captures[0]);
    assert_eq!((bare.drawing.slices.len(), drawn.drawing.slices.len()), (0, 2));
    assert_eq!((task_names(bare), &bare.records), (vec!["gemm"], &drawn.records));
    assert_eq!(bare.clock.extent, drawn.clock.extent);
}

#[test]
fn with_no_device_the_outermost_operators_are_the_tasks() {
    let events = [
        step(1, (1, 99)),
        operator("aten::linear", (10, 20)),
        operator("aten::addmm", (11, 19)),
        operator("aten::relu", (20, 30)),
        cpu("user_annotation", "gloo:all_reduce", 2, (35, 60), json!({})),
        cpu("cpu_op", "aten::copy_", 2, (40, 50), json!({})),
    ];
    let capture = read(trace(0, 1, &events)).unwrap();
    assert_eq!(task_names(&capture), ["aten::linear", "aten::relu", "gloo:all_reduce"]);
}

#[test]
fn a_sync_record_orders_two_streams() {
    let call = |name, at, id| {
        json!({"ph": "X", "cat": "cuda_runtime", "name": name, "pid": 1, "tid": 1, "ts": at, "dur": 1,
               "args": {"correlation": id}})
    };
    let mut wait = kernel(
        "Stream Wait Event",
        7,
        (6, 7),
        json!({
            "correlation": 4, "wait_on_stream": 20, "wait_on_cuda_event_record_corr_id": 2,
        }),
    );
    wait["cat"] = "cuda_sync".into();
    let events = [
        call("cudaLaunchKernel", 1, 1),
        call("cudaEventRecord", 3, 2),
        call("cudaLaunchKernel", 4, 3),
        call("cudaStreamWaitEvent", 6, 4),
        call("cudaLaunchKernel", 8, 5),
        kernel("awaited", 20, (21, 50), json!({"correlation": 1})),
        kernel("beside", 7, (22, 30), json!({"correlation": 3})),
        wait,
        kernel("after", 7, (51, 60), json!({"correlation": 5})),
    ];
    let capture = read(trace(0, 1, &events)).unwrap();
    let edges = capture.edges.iter().map(|&(a, b)| [a, b].map(|task| capture.task_name(task)));
    assert_eq!(Vec::from_iter(edges), [["awaited", "after"]]);
    let streams = Vec::from_iter(capture.tasks.iter().map(|task| task.runs_on));
    assert!(streams[0] != streams[1] && streams[1] == streams[2], "{streams:?}");
}

#[test]
fn frames_lose_their_addresses_and_end_with_their_callers() {
    let frame = |name, at, length| json!({"ph": "X", "cat": "python_function", "name": name, "pid": 1, "tid": 1, "ts": at, "dur": length});
    let events = [
        json!({"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": 900, "dur": 5}),
        frame("step", 100, 500),
        frame("<built-in method run of Engine object at 0x7f12>", 200, 9_000),
        frame("short", 700, 50),
        frame("detail", 710, 10),
    ];
    let capture = read(trace(0, 1, &events)).unwrap();
    let events =
        capture.host_events.iter().map(|it| (&capture.strings[it.name], it.span.length() / 1000));
    let run = "<built-in method run of Engine object>";
    assert_eq!(Vec::from_iter(events), [("step", 500), (run, 400), ("short", 50), ("aten::mm", 5)]);
}

#[test]
fn ascend_has_kernels_and_numbered_collectives() {
    let slice = |name, pid, ts: &str, args| json!({"ph": "X", "name": name, "pid": pid, "tid": 2, "ts": ts, "dur": 1.5, "args": args});
    let process =
        |pid, name| json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}});
    let events = json!([
        slice("MatMul", 8, "1736412474700000.010", json!({"Task Type": "AI_CORE"})),
        slice("EVENT_WAIT", 8, "1736412474700002.010", json!({"Task Type": "EVENT_WAIT_SQE"})),
        slice("hcom_allReduce__868_3_0", 9, "1736412474700004.010", json!({"count": 8})),
        process(8, "Ascend Hardware"),
        process(9, "HCCL"),
    ]);
    let dir = folder([
        ("npu_1_2_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json", events),
        ("npu_1_2_ascend_pt/profiler_info_5.json", json!({})),
    ]);
    let capture = load(&dir).unwrap().captures.remove(0);
    assert_eq!(capture.rank, Some(swimlane_model::Rank::new(5)));
    assert_eq!(task_names(&capture), ["MatMul", "hcom_allReduce"]);
    assert_eq!(capture.calls[0].turn, swimlane_model::SequenceKey::SinceRecordingBegan(3));
}
