//! What becomes of one file's events.

use proptest::prelude::*;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, ClockKind, SliceId, Subject, Value, View};

use super::build::{START, SpaceBuilder, id, text};
use super::{codes, load_one, read_all};
use crate::xplane::wire::{Event, StatValue};
use crate::{DispatchCaptures, ReadError, ReadOptions};

fn gpu() -> SpaceBuilder {
    let launch = |correlation| [("correlation_id", id(correlation)), ("hlo_op", text("fusion.1"))];
    SpaceBuilder::new()
        .plane("/device:GPU:3")
        .line("Stream #7(Kernel)")
        .event("gemm", 300, 400, &launch(u64::MAX))
        .event("relu", 400, 450, &launch(u64::MAX >> 32))
        .line("XLA Ops")
        .event("fusion.1", 300, 450, &[])
        .plane("/host:CPU")
        .line("python")
        .event("step", 0, 90, &[("_pt", id(15)), ("_p", id(1))])
        .event("other", 90, 95, &[("_pt", id(7)), ("_p", id(1))])
        .line("worker")
        .event("region", 100, 200, &[("_ct", id(15)), ("_c", id(1))])
        .event("launch_a", 110, 120, &launch(u64::MAX))
        .event("launch_b", 130, 140, &launch(u64::MAX >> 32))
}

fn read(bytes: &[u8], options: &ReadOptions) -> Result<DispatchCaptures, ReadError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.xplane.pb");
    std::fs::write(&path, bytes).unwrap();
    read_all(&path, options)
}

fn task_names(capture: &Capture) -> Vec<&str> {
    capture.tasks.iter().map(|task| &capture.strings[task.name]).collect()
}

fn span(start: i64, end: i64) -> Span {
    Span::new(Ticks(start), Ticks(end))
}

#[test]
fn kernels_on_a_stream_are_tasks_in_a_chain() {
    let capture = load_one(gpu());
    assert_eq!(task_names(&capture), ["gemm", "relu"]);
    let ids: Vec<_> = capture.tasks.ids().collect();
    assert_eq!(capture.tasks[ids[0]].runs_on, capture.tasks[ids[1]].runs_on);
    assert_eq!((capture.records.drawn, capture.kernel_rows.drawn), (8, 2));

    let slice = capture.drawing.slices[capture.tasks[ids[0]].slice.unwrap()];
    let lane = capture.drawing.lanes[slice.lane];
    assert_eq!((lane.view, &capture.strings[lane.group.unwrap()]), (View::Worker, "GPU 3"));
    let (name, value) = capture.args.get(slice.args).next().unwrap();
    assert_eq!((&capture.strings[name], value), ("correlation_id", Value::Uint(u64::MAX)));
}

#[test]
fn arrows_follow_whole_ids_and_their_types() {
    let capture = load_one(gpu());
    let name = |slice: SliceId| &capture.strings[capture.drawing.slices[slice].name];
    let arrows: Vec<_> =
        capture.drawing.flows.iter().map(|flow| (name(flow.from), name(flow.to))).collect();
    assert_eq!(arrows, [("launch_a", "gemm"), ("launch_b", "relu"), ("step", "region")]);
}

#[test]
fn a_report_gets_the_same_tasks_and_accounts_without_slices() {
    let drawn = load_one(gpu());
    let options = ReadOptions { draw: false, ..ReadOptions::default() };
    let bare = read(&gpu().encode(), &options).unwrap().captures.remove(0);
    assert!(
        bare.drawing.slices.is_empty()
            && bare.drawing.lanes.is_empty()
            && bare.drawing.flows.is_empty()
    );
    assert_eq!(task_names(&bare), task_names(&drawn));
    assert_eq!((bare.records, bare.clock.extent), (drawn.records, drawn.clock.extent));
}

#[test]
fn times_count_from_the_start_of_the_capture_unless_they_are_absolute() {
    let event = Event { offset_ps: 1_999, duration_ps: 1_002, ..Event::default() };
    let read = |space: SpaceBuilder, line_start| {
        let space = space.plane("/host:CPU").line_from("main", line_start);
        let capture = load_one(space.raw_event("f", event.clone(), &[]));
        (
            capture.drawing.slices.first().unwrap().span,
            capture.clock.kind,
            capture.clock.calibration.problem.is_some(),
        )
    };
    let absolute = (span(START + 51, START + 53), ClockKind::Wall, false);
    assert_eq!(read(SpaceBuilder::new(), 50), absolute);
    assert_eq!(read(SpaceBuilder::new(), START + 50), absolute);
    assert_eq!(read(SpaceBuilder::default(), START + 50), absolute);
    assert_eq!(read(SpaceBuilder::default(), 50), (span(51, 53), ClockKind::Counter, true));
}

#[test]
fn events_without_a_time_are_counted_by_reason() {
    let total = Event { num_occurrences: Some(0), duration_ps: 5000, ..Event::default() };
    let capture = load_one(
        SpaceBuilder::new()
            .plane("/device:GPU:0")
            .line("Stream #1")
            .event("good", 0, 5, &[])
            .event("backward", 9, 8, &[])
            .raw_event("total", total, &[])
            .line_from("Stream #2", i64::MAX)
            .event("far", 0, 5, &[]),
    );
    assert_eq!(capture.records.left_out, [("aggregate", 1), ("impossible_time", 2)].into());
    assert_eq!((capture.records.read, capture.drawing.slices.len()), (4, 1));
    assert_eq!(capture.kernel_rows, capture.records);
}

#[test]
fn modules_loops_and_instructions_are_drawn_but_are_no_tasks() {
    let capture = load_one(
        SpaceBuilder::new()
            .plane("/device:TPU:0")
            .line("XLA Modules")
            .event("step(7)", 0, 100, &[])
            .line("XLA Ops")
            .event("%scan = (s32[]) while((s32[]) %t), body=%b", 0, 100, &[])
            .event("%dot = f32[2] dot(f32[2] %a, f32[2] %b)", 10, 90, &[])
            .line("MXU0 Instructions")
            .event("%ar = f32[2] all-reduce(f32[2] %a), replica_groups={}", 20, 30, &[]),
    );
    assert_eq!(task_names(&capture), ["%dot = f32[2] dot(f32[2] %a, f32[2] %b)"]);
    assert_eq!(
        (capture.drawing.slices.len(), capture.drawing.lanes.len(), capture.kernel_rows.read),
        (4, 3, 1)
    );
    assert_eq!(
        capture.drawing.slices.iter().filter(|slice| slice.subject != Subject::None).count(),
        1
    );
}

#[test]
fn a_cpu_op_that_hands_its_work_on_lasts_until_its_marker() {
    let op = [("hlo_op", text("psum.1")), ("device_ordinal", id(2048)), ("_p", id(9))];
    let capture = load_one(
        SpaceBuilder::new()
            .plane("/host:CPU")
            .line("pool/1")
            .event("psum.1", 10, 20, &op)
            .line("pool/2")
            .event("end: psum.1", 500, 501, &[("_c", id(9))]),
    );
    assert_eq!(capture.tasks.first().unwrap().span, Some(span(START + 10, START + 500)));
    let views: Vec<_> = capture.drawing.lanes.iter().map(|lane| lane.view).collect();
    assert_eq!(views, [View::Worker, View::Host]);
}

#[test]
fn devices_are_shown_in_the_order_of_their_numbers() {
    let on = |device| [("hlo_op", text("add")), ("device_ordinal", id(device))];
    let thread = SpaceBuilder::new().plane("/host:CPU").line("pool");
    let capture = load_one(thread.event("add", 0, 1, &on(1)).event("add", 1, 2, &on(0)));
    let lanes = capture
        .drawing
        .lanes
        .iter()
        .map(|lane| (&capture.strings[lane.group.unwrap()], lane.order));
    assert_eq!(lanes.collect::<Vec<_>>(), [("CPU 1", 1), ("CPU 0", 0)]);
}

#[test]
fn samples_become_counters_in_time_order() {
    let capture = load_one(
        SpaceBuilder::new()
            .plane("/device:TPU:0")
            .line("_counters_")
            .event("hbm", 20, 20, &[("read", StatValue::Real(0.5)), ("written", id(7))])
            .event("hbm", 10, 10, &[("read", StatValue::Int(-1)), ("device_offset_ps", id(3))])
            .event("hbm", 30, 30, &[("read", StatValue::Real(f64::NAN)), ("unit", text("B"))])
            .line("counters_0")
            .event("stalls", 5, 6, &[("performance_counter_id", id(4)), ("counter_value", id(12))]),
    );
    let at = |ns| Ticks(START + ns);
    let counters = capture.drawing.counters.iter().map(|counter| {
        let series = &capture.strings[counter.series.unwrap_or_default()];
        (&capture.strings[counter.name], series, counter.samples.clone())
    });
    let expected = [
        ("hbm", "read", vec![(at(10), -1.0), (at(20), 0.5)]),
        ("hbm", "written", vec![(at(20), 7.0)]),
        ("stalls", "", vec![(at(5), 12.0)]),
    ];
    assert_eq!(counters.collect::<Vec<_>>(), expected);
    assert_eq!(capture.records.left_out, [("sample_without_value", 1)].into());
    assert!(capture.drawing.slices.is_empty());
}

#[test]
fn the_profilers_own_complaints_are_passed_on() {
    let mut space = gpu();
    space.0.warnings.push("too many activity events".into());
    assert_eq!(codes(&load_one(space).notes), ["profiler_reported"]);
}

#[test]
fn damage_is_named() {
    let cause = |bytes: &[u8]| read(bytes, &ReadOptions::default()).unwrap_err().cause;
    let mut space = gpu();
    space.0.planes.rotate_left(1);
    let whole = space.encode();
    assert!(cause(&whole[..whole.len() / 2]).contains("cut short"));
    assert!(cause(String::from_utf8_lossy(&whole).as_bytes()).contains("`ef bf bd`"));
    assert!(cause(b"").contains("no planes"));
}

proptest! {
    #[test]
    fn a_changed_file_is_an_error_or_adds_up(changes: Vec<(prop::sample::Index, u8)>) {
        let mut bytes = gpu().encode();
        for (position, byte) in changes.iter().take(3) {
            *position.get_mut(&mut bytes) = *byte;
        }
        if let Ok(DispatchCaptures { captures, .. }) = read(&bytes, &ReadOptions::default()) {
            prop_assert_eq!(captures[0].records.drawn, captures[0].drawing.slices.len() as u64);
            prop_assert_eq!(captures[0].kernel_rows.drawn, captures[0].executions.len() as u64);
        }
    }
}
