//! A replay of some ranks of a large job, against what the simulator knows and a replay of all.

use serde_json::{Value, json};
use swimlane_sim::{Fault, Slowdown, TrainingJob};

use crate::support::*;

fn ddp() -> TrainingJob {
    TrainingJob { replicas: 128, hosts: 32, layers: 2, steps: 3, ..TrainingJob::default() }
}

fn hybrid() -> TrainingJob {
    TrainingJob { replicas: 32, stages: 2, tensor_ranks: 2, microbatches: 2, hosts: 64, ..ddp() }
}

fn slow(ranks: &[usize]) -> Fault {
    Fault::steady(ranks, Slowdown::Device { percent: 150 })
}

/// The report from a sample of 32 ranks, and what the job's first fault really cost.
fn sampled(job: &TrainingJob) -> (Value, i64) {
    let folder = scratch();
    let truth = job.write(&folder).unwrap();
    let dispatch = report(&folder, &["--align", "auto", "--replay", "32"]).exits(0).dispatch();
    let replayed = list(&dispatch["ranks"]).len();
    assert!(replayed <= 64 && dispatch["unreplayed_ranks"] == 128 - replayed, "{replayed}");
    assert!(each(&dispatch["warnings"], "code").contains(&"sampled_ranks"));
    (dispatch, truth.faults.first().map_or(0, |fault| fault.saving_ns))
}

#[test]
fn a_sample_has_the_slow_ranks_and_prices_them_as_the_whole_job_would() {
    let one_stall =
        Fault { steps: vec![1], ..Fault::steady(&[77], Slowdown::Loader { ns: 30_000_000 }) };
    for (job, fault) in [
        (ddp(), slow(&[84, 85, 86, 87])),
        (ddp(), one_stall.clone()),
        (ddp(), slow(&[5, 45, 77, 120])),
        (TrainingJob { seq: false, sharded: true, ..ddp() }, slow(&[3])),
        (hybrid(), slow(&[101])),
        (hybrid(), one_stall),
    ] {
        let ranks = json!(fault.ranks);
        let (dispatch, true_ns) = sampled(&TrainingJob { faults: vec![fault], ..job });
        let finding = list(&dispatch["findings"]).iter().find(|it| it["ranks"] == ranks);
        let saves_ns = int(&finding.unwrap_or_else(|| panic!("{ranks}: {dispatch}"))["saves_ns"]);
        assert_eq!((&dispatch["answer"], &dispatch["absent_ranks"]), (&json!("slowed"), &json!(0)));
        assert!((saves_ns - true_ns).abs() < true_ns / 10, "{ranks}: {saves_ns}, not {true_ns}");
    }
}

#[test]
fn a_healthy_job_is_balanced() {
    for job in [ddp(), hybrid()] {
        assert_eq!(sampled(&job).0["answer"], "balanced");
    }
}

#[test]
fn slow_ranks_that_do_not_fit_in_the_sample_are_never_cleared() {
    for (job, slow_ranks) in [(ddp(), 0..48), (ddp(), 0..80), (ddp(), 0..124), (hybrid(), 64..128)]
    {
        let faults = vec![slow(&Vec::from_iter(slow_ranks.clone()))];
        let (dispatch, _) = sampled(&TrainingJob { faults, ..job });
        assert_ne!(dispatch["answer"], "balanced", "{slow_ranks:?}");
        assert_eq!(dispatch["absent_ranks"], dispatch["unreplayed_ranks"], "{slow_ranks:?}");
        assert!(list(&dispatch["findings"]).iter().all(|it| it["saves_range_ns"][0] == 0));
    }
}

#[test]
fn a_missing_file_is_not_confused_with_the_ranks_outside_the_sample() {
    let folder = scratch();
    TrainingJob { faults: vec![slow(&[77])], ..ddp() }.write(&folder).unwrap();
    std::fs::remove_file(folder.path().join("rank77.pt.trace.json")).unwrap();
    let text = run(&[&"report", &folder.path(), &"--align=auto", &"--replay=32"]).exits(0).stdout;
    assert!(text.contains("rank 77 is absent") && text.contains("The captures of all"), "{text}");
}

#[test]
fn stalls_on_ever_other_ranks_are_no_all_clear() {
    let ranks = Vec::from_iter((0..32).map(|host| 4 * host));
    let fault =
        Fault { in_turn: true, ..Fault::steady(&ranks, Slowdown::Loader { ns: 6_000_000 }) };
    let (dispatch, _) =
        sampled(&TrainingJob { steps: 32, layers: 1, faults: vec![fault], ..ddp() });
    assert_eq!(dispatch["answer"], "undecided");
    assert_eq!(dispatch["absent_ranks"], dispatch["unreplayed_ranks"]);
}

#[test]
fn digests_give_the_same_sample_and_a_small_job_has_none() {
    let (traces, digests) = (scratch(), scratch());
    TrainingJob { faults: vec![slow(&[9])], ..ddp() }.write(&traces).unwrap();
    run(&[&"digest", &traces.path(), &"-o", &digests.path()]).exits(0);
    let [from_traces, from_digests] = [&traces, &digests]
        .map(|input| report(input, &["--align", "auto", "--replay", "32"]).exits(0).dispatch());
    assert_eq!(from_traces["findings"], from_digests["findings"]);
    assert_eq!(list(&report(&digests, &["--align", "auto"]).dispatch()["ranks"]).len(), 128);
}
