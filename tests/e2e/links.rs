//! Links: inferred, declared, disproved, and as the only evidence.

use std::fs;

use serde_json::{Value, json};
use swimlane_sim::{Comm, DispatchTruth, Evidence, Job, Straggler};

use crate::support::*;

const WAITS: [&str; 2] = ["attn_allreduce_wait", "mlp_allreduce_wait"];

pub(crate) fn straggling(comm: Comm) -> Job {
    let straggler = Some(Straggler::delayed(2, "down_proj", 500_000));
    Job { comm, straggler, evidence: Evidence::Logs, decoys: true, ..Job::default() }
}

fn with_links(dispatch: &Value) -> i64 {
    int(&dispatch["uncertainty_ns"]["with_links"])
}

/// Asserts that the ranks' first kernels are misplaced by no more than `with_links`.
#[track_caller]
pub(crate) fn assert_sound(dispatch: &Value, truth: &DispatchTruth) {
    let ranks = list(&dispatch["ranks"]).iter().zip(&truth.ranks);
    let errors: Vec<_> =
        ranks.map(|(rank, truth)| int(&rank["start_ns"]) - truth.start_ns).collect();
    let spread = errors.iter().max().unwrap() - errors.iter().min().unwrap();
    assert!(spread <= with_links(dispatch), "{errors:?} against {}", with_links(dispatch));
}

#[test]
fn signals_are_inferred_from_structure_and_decoys_are_not() {
    let (run, truth) = simulate(&straggling(Comm::AllPeers));
    let dispatch = report(&run, &[]).exits(0).dispatch();
    assert_eq!(each(&dispatch["links"], "name"), WAITS);
    assert_eq!(each(&dispatch["links"], "basis"), ["inferred"; 2]);
    assert_eq!(each(&dispatch["assumptions"], "code"), ["all_peers"]);
    assert_eq!(dispatch["late_rank"], 2);
    assert!(with_links(&dispatch) < 100_000);
    assert_sound(&dispatch, &truth.dispatches[0]);

    let plain = report(&run, &["--no-infer"]).exits(0).dispatch();
    assert_eq!((&plain["links"], &plain["late_rank"]), (&json!([]), &Value::Null));
    assert_eq!(plain["uncertainty_ns"]["with_links"], Value::Null);
}

#[test]
fn a_built_in_collective_is_a_barrier() {
    let (run, truth) = simulate(&straggling(Comm::Collective));
    let dispatch = report(&run, &[]).exits(0).dispatch();
    assert_eq!(
        (each(&dispatch["links"], "kind"), &dispatch["late_rank"]),
        (vec!["barrier"], &json!(2))
    );
    assert_sound(&dispatch, &truth.dispatches[0]);
}

#[test]
fn a_declared_rule_replaces_what_would_be_inferred() {
    let (run, _) = simulate(&straggling(Comm::AllPeers));
    let dispatch = report(&run, &["--signal", "mlp_*_push=mlp_*_wait"]).exits(0).dispatch();
    assert_eq!(each(&dispatch["links"], "name"), WAITS);
    assert_eq!(each(&dispatch["links"], "basis"), ["inferred", "declared"]);
}

#[test]
fn a_false_rule_is_refused_by_name() {
    let (run, _) = simulate(&straggling(Comm::AllPeers));
    let ran = report(&run, &["--barrier", "*_proj", "--barrier", "*_push"]).exits(3);
    assert_eq!(
        ran.says(&["--barrier '*_p"]).dispatch()["refusal"]["code"],
        "contradictory_evidence"
    );
}

#[test]
fn a_rule_that_matches_nothing_is_reported() {
    let ran = report(fixture(), &["--dispatch", "d3", "--barrier", "allredcue"]).exits(0);
    ran.says(&["rule_unmatched", "--barrier 'allredcue' matches no task", "attn_allreduce_wait"]);
}

#[test]
fn some_folders_of_a_run_are_not_taken_for_a_whole_job() {
    let (run, _) = simulate(&straggling(Comm::Groups(2)));
    for file in files(&run).iter().filter(|file| file.ends_with("dispatch_identity.json")) {
        edit_json(file, |id| (id["group_index"], id["group_size"]) = (json!(0), json!(1)));
    }
    let other = run.path().join("rank2");
    let dispatch = report(run.path().join("rank1"), &[other.to_str().unwrap()]).exits(0).dispatch();
    assert_eq!(dispatch["links"], json!([]));
    assert_eq!(each(&dispatch["warnings"], "code"), ["partial_ranks", "unknown_peers"]);
}

/// The example run without one file of rank 2's `d3`. With `unlike`, that rank cannot borrow
/// another's: it lost its last row, and rank 3 calls its kernels otherwise.
fn without(lost: &str, unlike: bool) -> tempfile::TempDir {
    let run = copy_of(fixture());
    fs::remove_file(run.path().join("rank2/d3").join(lost)).unwrap();
    if unlike && lost == "deps.json" {
        edit_json(run.path().join("rank2/d3/chip_swimlane_records.json"), |records| {
            let rows = records["aicore_tasks"].as_array_mut().unwrap();
            rows.sort_by_key(|row| int(&row[4]));
            rows.pop();
        });
    } else if unlike {
        edit_json(run.path().join("rank3/d3/name_map.json"), |map| {
            map["callable_id_to_name"]["0"] = json!("another_name");
        });
    }
    run
}

#[test]
fn a_rank_without_a_graph_or_names_borrows_them_from_its_like() {
    let rule =
        ["--dispatch", "d3", "--no-infer", "--signal", "mlp_allreduce_push=mlp_allreduce_wait"];
    for lost in ["deps.json", "name_map.json"] {
        for flags in [&rule[..2], &rule] {
            let ran = report(without(lost, false), flags).exits(0);
            assert_eq!(ran.stderr.contains("rank 2: with no task graph"), lost == "deps.json");
            let (borrowed, whole) = (ran.dispatch(), report(fixture(), flags).dispatch());
            assert!(each(&borrowed["assumptions"], "code").contains(&"borrowed_program"));
            assert_eq!((&borrowed["late_rank"], &borrowed["links"]), (&json!(2), &whole["links"]));
        }
    }
}

#[test]
fn a_straggler_without_a_graph_or_names_is_not_cleared() {
    for lost in ["deps.json", "name_map.json"] {
        let run = without(lost, true);
        let ran = report(&run, &["--dispatch", "d3"]).exits(0);
        assert_eq!(ran.stderr.contains("--enable-dep-gen"), lost == "deps.json");
        assert_eq!(ran.stderr.contains("rank 2: with no task graph"), lost == "deps.json");
        let lack = format!("({lost}) for rank 2");
        let dispatch = ran.says(&["missing_member", "_wait on rank 2", &lack]).dispatch();
        assert_eq!((&dispatch["links"], &dispatch["late_rank"]), (&json!([]), &Value::Null));

        let whole = fixture().join("rank0/d3").join(lost);
        let flag = if lost == "deps.json" { "--deps-json" } else { "--func-names" };
        let ran = report(&run, &["--dispatch", "d3", flag, whole.to_str().unwrap()]).exits(0);
        assert_eq!(ran.dispatch()["late_rank"], 2);
    }
}

#[test]
fn a_rank_that_a_rule_misses_is_told() {
    let flags = ["--dispatch", "d3", "--no-infer", "--barrier", "down_proj"];
    let phrases = ["missing_member", "nothing that ran on rank 2", "(name_map.json) for rank 2"];
    report(without("name_map.json", true), &flags).says(&phrases);
}

#[test]
fn a_refusal_says_which_ranks_lack_the_names_that_a_rule_needs() {
    let (run, _) = simulate(&Job { evidence: Evidence::None, ..straggling(Comm::AllPeers) });
    for rank in 0..4 {
        let lost = if rank == 1 { "deps.json" } else { "name_map.json" };
        fs::remove_file(run.path().join(format!("rank{rank}/d0/{lost}"))).unwrap();
    }
    edit_json(run.path().join("rank1/d0/chip_swimlane_records.json"), |records| {
        records["aicore_tasks"].as_array_mut().unwrap().pop();
    });
    let ran = report(&run, &["--align", "causal", "--no-infer", "--barrier", "down_proj"]);
    let dispatch = ran.exits(3).dispatch();
    let message = dispatch["refusal"]["message"].as_str().unwrap();
    for phrase in ["(deps.json) for rank 1,", "(name_map.json) for ranks 0, 2, 3,"] {
        assert!(message.contains(phrase), "{message}");
    }
}

#[test]
fn a_sender_that_left_no_rows_is_told() {
    let (run, _) = simulate(&straggling(Comm::Collective));
    let capture = run.path().join("rank2/d0");
    let names = read_json(capture.join("name_map.json"));
    let mut names = names["callable_id_to_name"].as_object().unwrap().iter();
    let (id, _) = names.find(|(_, name)| name.as_str().unwrap().starts_with("builtin_")).unwrap();
    let runs_it = |task: &&Value| list(&task["kernel_ids"]).contains(&id.parse().unwrap());
    let graph = read_json(capture.join("deps.json"));
    let task = list(&graph["tasks"]).iter().find(runs_it).unwrap()["task_id"].as_str().unwrap();
    let task: Value = task.parse().unwrap();
    edit_json(capture.join("chip_swimlane_records.json"), |records| {
        records["aicore_tasks"].as_array_mut().unwrap().retain(|row| row[1] != task);
    });
    report(&run, &[]).exits(0).says(&["missing_member", "were recorded on rank 2"]);
}

#[test]
fn a_successor_that_did_not_wait_makes_no_constraint() {
    let (run, truth) = simulate(&straggling(Comm::AllPeers));
    let before = report(&run, &[]).exits(0).dispatch();
    for file in files(&run).iter().filter(|file| file.ends_with("deps.json")) {
        edit_json(file, |graph| {
            let ids: Vec<_> = list(&graph["tasks"]).iter().map(|t| t["task_id"].clone()).collect();
            let to_first = ids.iter().map(|id| json!({ "pred": id, "succ": ids[0] }));
            graph["edges"].as_array_mut().unwrap().extend(to_first);
        });
    }
    let after = report(&run, &[]).exits(0).dispatch();
    assert_eq!(with_links(&after), with_links(&before));
    assert_sound(&after, &truth.dispatches[0]);
}

#[test]
fn a_rule_can_name_any_kernel_of_a_task() {
    let flags = ["--dispatch", "d3", "--signal", "flash_attention_aiv=attn_allreduce_wait"];
    let dispatch = report(fixture(), &flags).exits(0).dispatch();
    assert_eq!(each(&dispatch["links"], "basis"), ["declared", "inferred"]);
}

#[test]
fn a_ring_is_dropped_when_disproved_and_holds_when_declared() {
    let (run, truth) = simulate(&Job { evidence: Evidence::Anchors, ..straggling(Comm::Ring) });
    let dispatch = report(&run, &[]).exits(0).dispatch();
    assert!(each(&dispatch["warnings"], "code").contains(&"link_dropped"));
    assert_eq!(dispatch["links"], json!([]));

    let rules = run.path().join("ring.toml");
    let ring = |peers| {
        fs::write(
            &rules,
            format!("[[signal]]\nsender = '*_push'\nwait = '*reduce_wait'\npeers = '{peers}'"),
        )
        .unwrap()
    };
    ring("previous");
    let dispatch = report(&run, &["--rules", rules.to_str().unwrap()]).exits(0).dispatch();
    assert_eq!(
        (&dispatch["warnings"], &dispatch["assumptions"], &dispatch["late_rank"]),
        (&json!([]), &json!([]), &json!(2))
    );
    assert_sound(&dispatch, &truth.dispatches[0]);
    // Rank 3 waits for rank 2, which is left out; that does not make rank 1 its neighbour.
    report(&run, &["--rules", rules.to_str().unwrap(), "--ranks", "0,1,3"]).exits(0);
    ring("next");
    report(&run, &["--rules", rules.to_str().unwrap()]).exits(3).says(&["ring.toml"]);
}

#[test]
fn one_disproved_step_of_a_ring_discredits_the_others() {
    // With one step, the ranks reach the first wait together and only the second is disproved.
    let (run, _) = simulate(&Job { steps: 1, evidence: Evidence::Both, ..straggling(Comm::Ring) });
    let ran = report(&run, &[]).exits(0).says(&["link_dropped", &WAITS.join(", "), "`peers`"]);
    let dispatch = ran.dispatch();
    assert_eq!((&dispatch["links"], &dispatch["assumptions"]), (&json!([]), &json!([])));
    assert_eq!(dispatch["uncertainty_ns"]["with_links"], Value::Null);
}

#[test]
fn a_bad_rules_file_names_its_fault() {
    let folder = copy_of(fixture());
    for (text, fault) in [
        ("[[barrier]]\nkernal = 'x'", "line 2: unknown field `kernal`"),
        ("[[barrier]]\nkernel = 'x'\ngroups = [[0, 1], [1]]", "rank 1 stands twice"),
        ("[[signal]]\nsender = '['\nwait = 'x'", "unclosed"),
    ] {
        fs::write(folder.path().join("swimlane-merge.toml"), text).unwrap();
        report(&folder, &[]).exits(1).says(&["swimlane-merge.toml", fault]);
    }
}

#[test]
fn causal_alignment_places_ranks_that_have_no_calibration() {
    let (run, truth) = simulate(&Job { evidence: Evidence::None, ..straggling(Comm::AllPeers) });
    let dispatch = merge(&run, &["--align", "causal"]).0.exits(0).dispatch();
    assert_eq!(
        (&dispatch["uncertainty_ns"]["proven"], &dispatch["late_rank"]),
        (&Value::Null, &json!(2))
    );
    assert_sound(&dispatch, &truth.dispatches[0]);

    let ran = report(&run, &["--align", "causal", "--no-infer"]).exits(3).says(&["--barrier"]);
    assert_eq!(ran.dispatch()["refusal"]["code"], "uncalibrated_rank");
}

#[test]
fn causal_alignment_refuses_when_its_only_links_prove_false() {
    let job = Job {
        evidence: Evidence::None,
        take_turns_ns: 900_000,
        steps: 6,
        ..straggling(Comm::Ring)
    };
    let ran = report(simulate(&job).0, &["--align", "causal"]).exits(3).says(&["allreduce_wait"]);
    assert_eq!(ran.dispatch()["refusal"]["code"], "contradictory_evidence");
}

#[test]
fn several_hosts_merge_only_causally() {
    for evidence in [Evidence::Logs, Evidence::Both] {
        let (run, truth) = simulate(&Job { hosts: 2, evidence, ..straggling(Comm::AllPeers) });
        assert_eq!(report(&run, &[]).exits(3).dispatch()["refusal"]["code"], "mixed_hosts");
        let dispatch = merge(&run, &["--align", "causal"]).0.exits(0).dispatch();
        assert_eq!(
            (&dispatch["late_node"], &dispatch["late_rank"]),
            (&dispatch["ranks"][2]["node"], &json!(0))
        );
        assert_eq!(each(&dispatch["warnings"], "code"), ["several_hosts"]);
        assert_eq!(dispatch["uncertainty_ns"]["proven"], Value::Null);
        assert_sound(&dispatch, &truth.dispatches[0]);
    }
}

#[test]
#[ignore = "needs the public captures"]
fn the_two_card_model_has_its_four_signals() {
    let run = public("simpler/hw-dsv4-csa-2rank-excerpt");
    let dispatch = report(&run, &[]).exits(0).dispatch();
    let waits = [
        ("cp_token_allgather_payload_wait", [1_056_060, 880]),
        ("cp_token_allgather_readback_wait", [46_660, 1_000]),
        ("o_group_a2a_wait", [662_540, 840]),
        ("tp_o_rs_wait", [920, 3_720]),
    ];
    assert_eq!(each(&dispatch["links"], "name"), waits.map(|(name, _)| name));
    for rank in 0..2 {
        assert_eq!(
            dispatch["ranks"][rank]["wait_ns"],
            waits.iter().map(|(_, ns)| ns[rank]).sum::<i64>()
        );
    }
    assert!((22_000..=46_000).contains(&with_links(&dispatch)), "{}", with_links(&dispatch));
    let first = &dispatch["links"][0];
    assert_eq!(
        (&dispatch["late_rank"], &first["late_rank"], &first["grade"]),
        (&json!(1), &json!(1), &json!("certain"))
    );
    assert!((int(&first["late_by_ns"][0])..int(&first["late_by_ns"][1])).contains(&1_070_000));

    let tight = with_links(&report(&run, &["--barrier", "*_complete"]).exits(0).dispatch());
    assert!((2_400..=6_000).contains(&tight), "{tight}");
    report(&run, &["--barrier", "*_wait"]).exits(3).says(&["--barrier '*_wait'"]);
}

#[test]
#[ignore = "needs the public captures"]
fn the_last_rank_at_the_all_to_all_is_named_under_any_numbering() {
    for numbers in [[0, 1, 2, 3], [3, 2, 0, 1], [1, 3, 2, 0]] {
        let run = copy_of(public("simpler/hw-alltoallv-4rank"));
        let folder = |name: &str, number: usize| run.path().join(format!("{name}{number}"));
        for old in 0..4 {
            fs::rename(folder("rank", old), folder("old", old)).unwrap();
        }
        for (old, new) in numbers.into_iter().enumerate() {
            fs::rename(folder("old", old), folder("rank", new)).unwrap();
            edit_json(folder("rank", new).join("d21/dispatch_identity.json"), |id| {
                id["chip_rank"] = json!(new)
            });
        }
        let dispatch = report(&run, &["--barrier", "r1t1"]).exits(0).dispatch();
        let link = &dispatch["links"][0];
        assert_eq!(
            (&dispatch["late_rank"], &link["grade"]),
            (&json!(numbers[3]), &json!("likely"))
        );
        assert!((-16_000..0).contains(&int(&link["late_by_ns"][0])), "{link}");
        let rows = |key: &str| {
            list(&dispatch["ranks"])
                .iter()
                .map(|rank| int(rank["kernel_rows"].pointer(key).unwrap()))
                .collect::<Vec<_>>()
        };
        assert_eq!((rows("/drawn"), rows("/left_out/stale").iter().sum()), (vec![3; 4], 14));
    }
}
