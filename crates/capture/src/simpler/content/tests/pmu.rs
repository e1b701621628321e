use swimlane_model::Value as Argument;

use super::*;

const HEADER: &str = "thread_id,core_id,task_id,func_id,core_type,pmu_total_cycles,\
                      vec_busy_cycles,event_type,run_epoch";

/// Task 0x1a runs twice on core 1 and once on core 2, all in epoch 5.
fn with_pmu(text: &str) -> Capture {
    let rows =
        json!([[1, 26, 2, 300, 400, 0, 5], [1, 26, 1, 100, 200, 0, 5], [2, 26, 1, 150, 250, 0, 5]]);
    let files = Files::new(json!({ "aicore_tasks": rows }));
    files.write("pmu.csv", text);
    files.build()
}

/// Each kernel's arguments, in the order in which the kernels started.
fn arguments(capture: &Capture) -> Vec<String> {
    let text = |(name, value)| match value {
        Argument::Uint(value) => format!("{}={value}", &capture.strings[name]),
        other => panic!("{other:?}"),
    };
    let slices = capture.drawing.slices.iter();
    slices.map(|slice| Vec::from_iter(capture.args.get(slice.args).map(text)).join(" ")).collect()
}

#[test]
fn each_row_goes_to_its_execution_however_the_file_was_saved() {
    let text =
        format!("{HEADER}\n0,2,0x1a,0,1,30,,2,5\n0,1,0x001a,0,1,10,1,2,5\n0,1,0x1a,0,1,20,2,2,5\n");
    for text in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
        text.replace("0x1a", "\"0x1a\""),
        text.clone() + ",,,,,,,,\n\n",
        text,
    ] {
        let capture = with_pmu(&text);
        let expected = [
            "pmu_total_cycles=10 vec_busy_cycles=1 event_type=2",
            "pmu_total_cycles=30 event_type=2",
            "pmu_total_cycles=20 vec_busy_cycles=2 event_type=2",
        ];
        assert_eq!(arguments(&capture), expected);
        assert!(capture.notes.is_empty());
    }
}

#[test]
fn rows_that_cannot_be_told_apart_or_are_another_run_s_are_left_out_and_counted() {
    let capture = with_pmu(&format!(
        "{HEADER}\n0,1,0x1a,0,1,10,1,2,5\n0,2,0x1a,0,1,99,9,2,4\n0,2,0x1a,0,1,30,3,2,5"
    ));
    assert_eq!(arguments(&capture), ["", "pmu_total_cycles=30 vec_busy_cycles=3 event_type=2", ""]);
    assert_eq!(codes(&capture), ["unusable_pmu"]);
    assert!(capture.notes[0].message.starts_with("2 of the 3 rows"));
}

#[test]
fn a_broken_file_is_named_and_the_records_are_still_drawn() {
    for (text, cause) in [
        ("a,b\n1,2".to_owned(), "no column core_id"),
        (
            format!("{HEADER}\n0,1,0x1a,0,1,many,1,2,5"),
            "pmu_total_cycles is not a number in line 2",
        ),
        (format!("{HEADER}\n0,1,0x1a"), "line: 2"),
    ] {
        let capture = with_pmu(&text);
        assert_eq!(arguments(&capture), ["", "", ""]);
        let message = &capture.notes[0].message;
        assert!(message.contains("pmu.csv is not used") && message.contains(cause), "{message}");
    }
}
