//! The report as a page, and as one screen of text.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use swimlane_sim::{Evidence, Job};

use crate::support::{Ran, each, fixture, report, repository, run, scratch, simulate};

const HOSTILE: &str = "</script><img src=x onerror=alert(1)>";

fn slow_loader() -> PathBuf {
    repository().join("fixtures/gloo_slow_loader")
}

fn page(input: &Path) -> String {
    run(&[&"report", &input, &"--format", &"html"]).exits(0).stdout
}

/// Opens `page` in Chromium, asserts that nothing went wrong, and looks for the `selectors`.
fn in_chromium(page: &str, selectors: &[&str]) -> Value {
    let folder = scratch();
    let file = folder.path().join("page.html");
    fs::write(&file, page).unwrap();
    let mut shot = Command::new(repository().join("tools/page-shot"));
    shot.arg(file).arg(folder.path().join("page.png"));
    shot.args(selectors.iter().flat_map(|selector| ["--find", selector]));
    let seen = Ran::of(&mut shot).exits(0).json();
    assert_eq!((&seen["errors"], &seen["requests"]), (&json!([]), &json!([])));
    seen
}

#[test]
fn a_saved_report_gives_the_same_page() {
    let folder = scratch();
    let saved = folder.path().join("report.json");
    for input in [slow_loader(), fixture()] {
        fs::write(&saved, report(&input, &[]).exits(0).stdout).unwrap();
        assert_eq!(page(&saved), page(&input));
    }
    let released = page(&repository().join("fixtures/released/240d8e9/example-report.json"));
    assert!(released.contains("<h1>Rank 2 held the others up by "), "{released}");
}

#[test]
fn the_excess_of_each_step_is_the_loader_s_sleep() {
    let dispatch = report(slow_loader(), &[]).dispatch();
    let excess = |rank: usize| -> Vec<i64> {
        serde_json::from_value(dispatch["ranks"][rank]["excess_ns"].clone()).unwrap()
    };
    assert_eq!(excess(0), [0; 4]);
    assert!(excess(1).iter().all(|ns| (35_000_000..45_000_000).contains(ns)), "{:?}", excess(1));
    let [waiter, late] = [0, 1].map(|rank| &dispatch["excerpt"]["rows"][rank]);
    assert!(each(&late["path"], "name")[0].starts_with("enumerate(DataLoader)"), "{late}");
    let waits = |row: &Value| row["activity"].as_str().unwrap().matches('w').count();
    assert!(waits(waiter) > 90 && waits(late) == 0, "{waiter} {late}");
}

#[test]
fn the_text_fits_one_screen_and_uses_pytorch_s_words() {
    let text = run(&[&"report", &slow_loader()]).exits(0).stdout;
    assert!(text.starts_with("Rank 1 slows every step.") && text.lines().count() <= 24, "{text}");
    assert!(!text.contains("aligned   within"), "{text}");
    let full = run(&[&"report", &slow_loader(), &"--full"]).exits(0).stdout;
    assert!(full.contains("process group") && !full.to_lowercase().contains("dispatch"), "{full}");
}

#[test]
fn a_refusal_is_printed_once_and_a_page_holds_it_too() {
    let (folder, _) = simulate(&Job { evidence: Evidence::None, ..Job::default() });
    let refusal = report(folder.path(), &[]).dispatch()["refusal"]["message"].take();
    let last_line = refusal.as_str().unwrap().lines().last().unwrap();
    let text = run(&[&"report", &folder.path()]);
    assert_eq!((text.stdout + &text.stderr).matches(last_line).count(), 1);
    let page = run(&[&"report", &folder.path(), &"--format", &"html"]).stdout;
    assert!(page.contains("was refused (uncalibrated_rank)") && page.contains(last_line), "{page}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_heat_map_marks_the_late_rank_in_each_step() {
    let seen = in_chromium(&page(&slow_loader()), &["h1", ".heat td.late", ".lane .path"]);
    assert!(each(&seen["found"][0], "text")[0].starts_with("Rank 1 slows every step."));
    assert_eq!(each(&seen["found"][1], "row"), ["rank 1"; 4]);
    assert!(each(&seen["found"][2], "text").contains(&"enumerate(DataLoader)"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_name_that_is_markup_is_shown_as_text() {
    let folder = scratch();
    let [before, after] = ["d0", "d3"].map(|dispatch| {
        let json = report(fixture(), &["--dispatch", dispatch]).exits(0).stdout;
        let saved = folder.path().join(format!("{dispatch}.json"));
        fs::write(&saved, json.replace("gate_up_proj", HOSTILE)).unwrap();
        saved
    });
    let diff = run(&[&"diff", &before, &after, &"--format", &"html"]).exits(0).stdout;
    for page in [page(&after), diff] {
        let seen = in_chromium(&page, &["img, script"]);
        assert_eq!(seen["found"][0], json!([]));
        assert!(seen["text"].as_str().unwrap().contains(HOSTILE), "{seen}");
    }
}
