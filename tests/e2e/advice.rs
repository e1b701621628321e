//! The rule that `unknown_peers` prints is true when it is followed.

use std::fs;
use std::path::Path;

use serde_json::json;
use swimlane_sim::{Comm, Evidence, Job};

use crate::links::{assert_sound, straggling};
use crate::support::*;

/// Writes the rule that `unknown_peers` prints, widened to both of the model's waits.
fn follow_advice(run: &Path) {
    let dispatch = report(run, &[]).exits(0).dispatch();
    let advice = each(&dispatch["warnings"], "message").concat();
    let rule = advice[advice.find("[[signal]]").unwrap()..].replace("attn_", "*");
    let as_windows_saves_it = format!("\u{feff}{}", rule.replace('\n', "\r\n"));
    fs::write(run.join("swimlane-merge.toml"), as_windows_saves_it).unwrap();
}

#[test]
fn subgroups_are_not_guessed_and_the_printed_rule_works() {
    let (run, truth) = simulate(&straggling(Comm::Groups(2)));
    let dispatch = report(&run, &[]).exits(0).dispatch();
    assert_eq!(
        (&dispatch["links"], each(&dispatch["warnings"], "code")),
        (&json!([]), vec!["unknown_peers"])
    );
    assert!(int(&dispatch["ranks"][3]["wait_ns"]) > 500_000, "waits count with or without links");

    follow_advice(run.path());
    let dispatch = report(&run, &[]).exits(0).dispatch();
    assert_eq!(
        (each(&dispatch["links"], "basis"), &dispatch["warnings"]),
        (vec!["declared"; 2], &json!([]))
    );
    assert_eq!(dispatch["late_rank"], 2);
    assert_sound(&dispatch, &truth.dispatches[0]);
}

#[test]
fn the_printed_rule_holds_for_deferred_waits() {
    for evidence in [Evidence::Logs, Evidence::Anchors] {
        let job = Job { deferred_waits: true, evidence, ..straggling(Comm::Groups(2)) };
        let (run, truth) = simulate(&job);
        follow_advice(run.path());
        let dispatch = report(&run, &[]).exits(0).dispatch();
        assert_eq!((&dispatch["warnings"], &dispatch["late_rank"]), (&json!([]), &json!(2)));
        let drawn = |rank: usize| int(&dispatch["ranks"][rank]["start_ns"]);
        let error = |rank: usize| drawn(rank) - truth.dispatches[0].ranks[rank].start_ns;
        assert!((error(2) - error(3)).abs() < 50_000, "{} and {}", error(2), error(3));
        assert!(int(&dispatch["ranks"][3]["wait_ns"]) > 500_000);
        assert_sound(&dispatch, &truth.dispatches[0]);

        edit_json(run.path().join("rank3/d0/deps.json"), |graph| graph["edges"] = json!([]));
        report(&run, &[]).exits(0).says(&["no_successor", "on rank 3 no task"]);
    }
}

#[test]
fn the_printed_groups_are_of_ranks_that_exist() {
    let (run, _) = simulate(&Job { evidence: Evidence::Anchors, ..straggling(Comm::Groups(2)) });
    for rank in 0..4 {
        let [old, new] = [rank, rank + 4].map(|rank| run.path().join(format!("rank{rank}")));
        fs::rename(old, &new).unwrap();
        edit_json(new.join("d0/dispatch_identity.json"), |id| id["chip_rank"] = json!(rank + 4));
    }
    report(&run, &[]).says(&["groups = [[4, 5], [6, 7]]"]);
    report(&run, &["--ranks", "5,7"]).says(&["groups = [[4, 5], [6, 7]]"]);
    follow_advice(run.path());
    assert_eq!(report(&run, &[]).exits(0).dispatch()["late_rank"], 6);
}
