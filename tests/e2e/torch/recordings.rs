//! Real PyTorch jobs whose ranks all read one clock, so that the true placement is known.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use super::{bound, corrections, spread};
use crate::support::{each, files, list, public, report, scratch};

/// How far each rank's clock is set ahead, in nanoseconds.
const SHIFTS: [[i64; 4]; 2] =
    [[0, 20_000_000, -7_300_000, 11_000_000], [4_000_000, -19_000_000, 300_000, -2_500_000]];

fn recordings() -> Vec<PathBuf> {
    let folders = fs::read_dir(public("faults")).unwrap().map(|entry| entry.unwrap().path());
    let mut folders = Vec::from_iter(folders.filter(|it| it.is_dir() && it.extension().is_none()));
    folders.sort();
    assert!(folders.len() >= 35);
    folders
}

/// A copy of `recording` in which each rank has a host of its own, whose clock is off.
fn on_own_hosts(recording: &Path, shifts: [i64; 4]) -> TempDir {
    const BASE: &str = "\"baseTimeNanoseconds\":";
    let copy = scratch();
    for (rank, (path, shift)) in files(recording).iter().zip(shifts).enumerate() {
        let text = swimlane_capture::read_text(path).unwrap();
        let text = text.replace("\"host_name\"", "\"first_host_name\"");
        let (before, after) = text.split_once(BASE).unwrap();
        let after = after.trim_start();
        let (base, after) = after.split_at(after.find(|it: char| !it.is_ascii_digit()).unwrap());
        let base = base.parse::<i64>().unwrap() + shift;
        let text = format!("{before}\"host_name\": \"host{rank}\", {BASE} {base}{after}");
        fs::write(copy.path().join(format!("rank{rank}.json")), text).unwrap();
    }
    copy
}

#[track_caller]
fn assert_all_linked(dispatch: &Value, recording: &Path) {
    let warnings = each(&dispatch["warnings"], "code");
    for code in
        ["unlinked_calls", "link_dropped", "ambiguous_order", "clock_step", "wall_clock_only"]
    {
        assert!(!warnings.contains(&code), "{}: {}", recording.display(), dispatch["warnings"]);
    }
    assert!(!list(&dispatch["links"]).is_empty(), "{}", recording.display());
}

#[test]
#[ignore = "needs the public captures"]
fn every_call_of_a_real_job_is_linked_and_no_rank_is_moved() {
    for recording in recordings() {
        let dispatch = report(&recording, &[]).exits(0).dispatch();
        assert_all_linked(&dispatch, &recording);
        assert_eq!(corrections(&dispatch), [0; 4], "{}", recording.display());
    }
}

#[test]
#[ignore = "needs the public captures"]
fn real_jobs_on_shifted_clocks_are_placed_within_the_bound() {
    for (recording, shifts) in recordings().iter().zip(SHIFTS.into_iter().cycle()) {
        let shifted = on_own_hosts(recording, shifts);
        let dispatch = report(&shifted, &["--align", "auto"]).exits(0).dispatch();
        assert_all_linked(&dispatch, recording);
        let errors = corrections(&dispatch).into_iter().zip(shifts).map(|(moved, off)| moved + off);
        assert!(spread(errors) <= bound(&dispatch), "{}", recording.display());
    }
}
