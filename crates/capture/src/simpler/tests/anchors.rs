use swimlane_clock::{Span, Ticks};

use super::*;

/// A sample that read the counter at `device_us`, between `host_us` and 20 µs later.
fn sample(position: &str, host_us: u64, device_us: u64) -> Value {
    json!({
        "position": position, "sample_idx": 0, "error": null,
        "host_before_ns": host_us * 1000, "host_after_ns": (host_us + 20) * 1000,
        "device_cycles": device_us * TICKS_PER_US,
    })
}

fn opening() -> Value {
    sample("pre_host_orchestration", 1_000_100, 999_000)
}

fn closing() -> Value {
    sample("post_device_execution", 1_003_100, 1_002_000)
}

fn anchors(samples: &[Value]) -> Value {
    json!({ "device_timestamp_unit": "syscnt_cycles", "samples": samples })
}

/// A capture whose kernel runs for 500 µs from `start_us`.
fn tree(start_us: u64, metadata: Value) -> Tree {
    let tree = Tree::new();
    tree.write(RECORDS, records(&[row(0, 0, 1, start_us, 500)], metadata));
    tree
}

#[test]
fn a_sample_covers_what_its_clocks_cut_off() {
    let first = |metadata| {
        let capture = tree(1_000_000, metadata).read_one();
        capture.clock.calibration.anchors.unwrap().opening[0]
    };
    let span = |start, end| Span::new(Ticks(start), Ticks(end));
    let plain = anchors(&[opening(), closing()]);
    let exact = first(json!({ "clock_anchors": plain }));
    assert_eq!(exact.device, span(49_950_000, 49_950_001));
    assert_eq!(exact.host, span(1_000_100_000, 1_000_120_000));

    let coarse = with(plain, json!({ "raw_device_timestamp_unit": "device_uptime_us" }));
    let coarse = first(json!({ "clock_anchors": coarse, "host_timestamp_quantization_ns": 7 }));
    assert_eq!(coarse.device, span(49_949_950, 49_950_050));
    assert_eq!(coarse.host, span(1_000_099_993, 1_000_120_007));
}

#[test]
fn each_failure_has_its_cause_and_a_log_makes_up_for_it() {
    let good = anchors(&[opening(), closing()]);
    let failed = with(opening(), json!({ "error": { "stage": "record_event", "code": -1 } }));
    let closed_at =
        |host, device| anchors(&[opening(), sample("post_device_execution", host, device)]);
    let of = |anchors| json!({ "clock_anchors": anchors });
    for (metadata, cause) in [
        (with(of(good.clone()), json!({ "host_timestamp_quantization_ns": -1 })), "is -1"),
        (of(json!([1])), "not an object"),
        (of(json!({ "samples": 3 })), "no list of samples"),
        (of(json!({ "samples": [] })), "unknown device_timestamp_unit null"),
        (of(with(good, json!({ "raw_device_timestamp_unit": "ms" }))), "unknown raw_device"),
        (of(anchors(&[failed, closing()])), "opening anchor (pre_host_orchestration: record_event"),
        (of(anchors(&[opening(), json!("?")])), "no usable closing anchor"),
        (of(closed_at(1_000_100, 1_002_000)), "opening one on the host"),
        (of(closed_at(1_003_100, 999_000)), "opening one on the device"),
        (of(closed_at(1_001_000, 999_900)), "outside its anchors"),
    ] {
        let tree = tree(1_000_000, metadata);
        let capture = tree.read_one();
        assert!(capture.clock.calibration.anchors.is_none(), "{cause}");
        assert!(problem(&capture).unwrap().contains(cause), "{cause}: {:?}", problem(&capture));

        let capture = tree.write("host.7.log", invocation(7, 1, 505, true)).read_one();
        assert_eq!(problem(&capture), None, "{cause}");
        assert!(note(&capture, "failed_anchors").unwrap().contains(cause), "{cause}");
    }
}

#[test]
fn a_small_overhang_is_a_warning() {
    let metadata = json!({ "clock_anchors": anchors(&[opening(), closing()]) });
    let inside = tree(1_000_000, metadata.clone()).read_one();
    assert_eq!((problem(&inside), note(&inside, "outside_anchors")), (None, None));
    let over = tree(1_001_600, metadata).read_one();
    assert_eq!(problem(&over), None);
    assert!(note(&over, "outside_anchors").unwrap().contains("99.980 µs"));
}

#[test]
fn anchors_pick_the_invocation_and_make_doubt_about_it_harmless() {
    let tree = tree(1_000_000, json!({ "clock_anchors": anchors(&[opening(), closing()]) }));
    tree.write("host.7.log", invocation(7, 1, 505, false) + &invocation(7, 2, 505, false));
    assert_eq!(paired(&tree.read_one()), Some("7:1"));

    let capture = tree.write("host.8.log", invocation(8, 1, 505, false)).read_one();
    assert_eq!((paired(&capture), problem(&capture)), (None, None));
    assert!(note(&capture, "unpaired_log").unwrap().contains("7:1, 8:1"));
}
