//! Some ranks of a run never pass for the whole of it.

use std::fs;
use std::path::Path;

use serde_json::json;
use swimlane_sim::{Comm, Evidence, Job, Straggler, Submission};

use crate::support::*;

/// Two pairs of ranks, submitted one by one, in which any two ranks look like a pair.
fn pairs(evidence: Evidence) -> Job {
    Job { comm: Comm::Groups(2), submission: Submission::OneByOne, evidence, ..Job::default() }
}

fn remove_ranks(run: &Path, ranks: [usize; 2]) {
    for rank in ranks {
        fs::remove_dir_all(run.join(format!("rank{rank}"))).unwrap();
    }
}

#[track_caller]
fn assert_partial(input: &Path, phrases: &[&str]) {
    let dispatch = report(input, &[]).exits(0).says(phrases).dispatch();
    assert_eq!(dispatch["links"], json!([]));
    assert_eq!(each(&dispatch["warnings"], "code"), ["partial_ranks", "unknown_peers"]);
}

#[test]
fn the_logs_show_ranks_whose_folders_are_lost() {
    let (run, _) = simulate(&pairs(Evidence::Logs));
    remove_ranks(run.path(), [1, 3]);
    assert_partial(run.path(), &["2 of the 4 ranks", "without ranks 1, 3", "parent's log"]);
    let stated = report(&run, &["--ranks", "0,2"]).exits(0).dispatch();
    assert_eq!(each(&stated["warnings"], "code"), ["unknown_peers"]);

    let is_parent = |file: &&_| fs::read_to_string(file).unwrap().contains("name=node.dispatch");
    fs::remove_file(files(&run).iter().find(is_parent).unwrap()).unwrap();
    assert_partial(run.path(), &["2 of the 4 ranks", "without rank 1", "chip processes"]);
}

#[test]
fn no_other_rank_is_blamed_for_a_lost_straggler() {
    let straggler = Some(Straggler::delayed(2, "down_proj", 500_000));
    let (run, _) = simulate(&Job { comm: Comm::AllPeers, straggler, ..pairs(Evidence::Logs) });
    fs::remove_dir_all(run.path().join("rank2")).unwrap();
    let dispatch = report(&run, &[]).exits(0).says(&["without rank 2", "--ranks"]).dispatch();
    assert_eq!((&dispatch["links"], &dispatch["late_rank"]), (&json!([]), &json!(null)));
    let stated = report(&run, &["--ranks", "0,1,3"]).exits(0).dispatch();
    assert_eq!((list(&stated["links"]).len(), &stated["absent_ranks"]), (2, &json!(1)));
    assert_eq!(stated["links"][1]["cost_ns"], 0, "all three waited for rank 2 there");
    let text = crate::support::run(&[&"report", &run.path(), &"--ranks=0,1,3"]).exits(0).stdout;
    assert!(text.starts_with("The late rank is undecided: rank 2 is absent"), "{text}");
    assert!(text.contains("the ranks here all waited"), "{text}");
}

#[test]
fn the_example_rule_is_about_the_ranks_that_are_here() {
    let (run, _) = simulate(&Job { ranks: 6, ..pairs(Evidence::Anchors) });
    remove_ranks(run.path(), [0, 1]);
    remove_ranks(run.path(), [2, 3]);
    report(&run, &["--ranks", "4-5"]).exits(0).says(&["groups = [[4, 5]]"]);
}

#[test]
fn without_logs_a_gap_in_the_numbers_shows_them() {
    for (lost, told) in [([1, 3], "without rank 1"), ([0, 3], "without rank 0")] {
        let (run, _) = simulate(&pairs(Evidence::Anchors));
        remove_ranks(run.path(), lost);
        assert_partial(run.path(), &[told]);
    }
}

#[test]
fn workers_that_the_parent_left_idle_are_not_missed() {
    let (run, _) = simulate(&pairs(Evidence::Logs));
    remove_ranks(run.path(), [0, 1]);
    for log in files(&run).iter().filter(|file| file.extension() == Some("log".as_ref())) {
        let text = fs::read_to_string(log).unwrap();
        let idle = |line: &&str| line.contains("worker_id=0") || line.contains("worker_id=1");
        fs::write(log, String::from_iter(text.split_inclusive('\n').filter(|it| !idle(it))))
            .unwrap();
    }
    let dispatch = report(&run, &[]).exits(0).dispatch();
    assert_eq!((list(&dispatch["links"]).len(), &dispatch["warnings"]), (2, &json!([])));
}

#[test]
fn one_node_is_not_taken_for_the_whole_run() {
    for submission in [Submission::Group, Submission::OneByOne] {
        let (run, _) = simulate(&Job { hosts: 2, submission, ..pairs(Evidence::Logs) });
        assert_partial(&run.path().join("node0"), &["without node 1 ranks 0, 1"]);
    }
}

#[test]
fn groups_are_not_counted_through_a_subset_of_several_nodes() {
    let (run, _) = simulate(&Job { hosts: 2, ..pairs(Evidence::Logs) });
    let rule = "[[signal]]\nsender = '*_push'\nwait = '*_wait'\ngroups = [[0, 1], [2, 3]]";
    fs::write(run.path().join("swimlane-merge.toml"), rule).unwrap();
    // The two ranks 0 are not a pair, so nothing places one against the other.
    let ran = report(&run, &["--align", "causal", "--ranks", "0"]).exits(3);
    assert_eq!(ran.dispatch()["refusal"]["code"], "uncalibrated_rank");
}

#[test]
#[ignore = "needs the public captures"]
fn four_logs_show_that_a_rank_of_the_all_to_all_is_lost() {
    for lost in [1, 3] {
        let run = copy_of(public("simpler/hw-alltoallv-4rank"));
        fs::remove_dir_all(run.path().join(format!("rank{lost}"))).unwrap();
        report(&run, &["--barrier", "r1t1"]).exits(0).says(&["partial_ranks", "3 of the 4 ranks"]);
    }
}
