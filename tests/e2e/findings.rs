//! What the replay finds on real jobs whose faults are known.

use std::path::PathBuf;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

fn analysed(input: PathBuf) -> Value {
    report(input, &["--align", "auto"]).exits(0).dispatch()
}

/// The first finding that blames ranks.
fn blame(dispatch: &Value) -> Option<&Value> {
    let blames = |it: &&Value| it["cause"] != "communication" && it["cause"] != "scheduling";
    list(&dispatch["findings"]).iter().find(blames)
}

/// What `finding` saves, in percent of the makespan.
fn percent(dispatch: &Value, finding: &Value) -> i64 {
    100 * int(&finding["saves_ns"]) / int(&dispatch["makespan_ns"])
}

#[test]
fn a_slow_loader_is_named_and_priced() {
    let capture = repository().join("fixtures/gloo_slow_loader");
    let text = run(&[&"report", &capture]).exits(0).stdout;
    let lines = Vec::from_iter(text.lines());
    assert!(
        lines[0].starts_with("Rank 1 slows every step. Without that, a step would take"),
        "{text}"
    );
    assert!(
        lines[1].starts_with("The cause is on the host: enumerate(DataLoader) takes"),
        "{text}"
    );

    let dispatch = analysed(capture);
    let finding = blame(&dispatch).unwrap();
    assert_eq!((&dispatch["answer"], &finding["pattern"]), (&json!("slowed"), &json!("steady")));
    assert!(list(&dispatch["steps"]).iter().all(|step| step["late_ranks"] == json!([1])));
    let range = int(&finding["saves_range_ns"][0])..=int(&finding["saves_range_ns"][1]);
    assert!(range.contains(&160_000_000), "{finding}");
    assert!(int(&dispatch["critical_path"]["host_ns"]) > 100_000_000);
}

#[test]
fn the_slowest_of_three_speeds_is_not_slow_in_turn() {
    let dispatch = analysed(repository().join("fixtures/gloo_hot_expert"));
    let finding = blame(&dispatch).unwrap();
    assert_eq!((&finding["ranks"], &finding["pattern"]), (&json!([1]), &json!("steady")));
    assert_eq!(finding["names"][0], "model::mixer_backward");
}

#[test]
fn an_operator_that_is_blocked_on_its_collective_is_waiting() {
    let dispatch = analysed(repository().join("fixtures/gloo_hot_expert"));
    // Rank 0 has 4 tokens fewer than rank 1, and a token takes 13.5 ms in each of the 3 steps.
    let waited_ms = |rank: usize| int(&dispatch["ranks"][rank]["exposed_wait_ns"]) / 1_000_000;
    assert!((150..190).contains(&waited_ms(0)) && waited_ms(1) < 20, "{dispatch}");
}

#[test]
fn a_cause_is_not_called_after_a_built_in_function_that_only_passes_the_call_on() {
    let dispatch = analysed(repository().join("fixtures/gloo_loader_stacks"));
    let names = list(&blame(&dispatch).unwrap()["names"]);
    assert_eq!(names[0], "torch/utils/data/dataloader.py(719): __next__");
    assert_eq!(names.last().unwrap(), "<built-in function sleep>");
}

/// Checks one recording against its truth, and gives the error of its saving in percent.
fn check_recording(reference: &PathBuf) -> Option<i64> {
    let truth = read_json(reference);
    let capture = reference.parent().unwrap().with_extension("");
    let name = capture.file_name().unwrap().to_str().unwrap();
    let dispatch = report(&capture, &[]).exits(0).dispatch();
    let finding = blame(&dispatch);
    if list(&truth["late_ranks"]).is_empty() {
        // These ranks take turns on one GPU, and so are really a little late in turn.
        let is_small = |it| name.starts_with("nccl") && percent(&dispatch, it) < 15;
        assert!(
            finding.is_none_or(is_small) && dispatch["answer"] != "undecided",
            "{name}: {finding:?}"
        );
        return None;
    }
    let finding = finding.unwrap_or_else(|| panic!("{name}: {}", dispatch["doubt"]));
    assert_eq!(finding["ranks"], truth["late_ranks"], "{name}");
    let word = truth["name_contains"].as_str().unwrap();
    assert!(finding["names"].to_string().contains(word), "{name}: {finding}");
    let measured = truth["saving_ns"].as_i64().filter(|_| name.starts_with("gloo"))?;
    Some((100 * (int(&finding["saves_ns"]) - measured) / measured).abs())
}

#[test]
#[ignore = "needs the public captures"]
fn every_planted_fault_is_found_and_priced() {
    let mut truths = files(public("faults"));
    truths.retain(|file| file.ends_with("truth.json"));
    assert!(truths.len() >= 35);
    let mut errors: Vec<_> = truths.par_iter().filter_map(check_recording).collect();
    errors.sort_unstable();
    assert!(errors[errors.len() / 2] < 10 && errors[errors.len() - 1] < 25, "{errors:?}");
}

#[test]
#[ignore = "needs the public captures"]
fn production_jobs_give_what_their_paper_found() {
    for (name, ranks, saving) in
        [("slow-worker-16rank", json!([0]), 45..58), ("heavy-stage-8rank", json!([6, 7]), 14..28)]
    {
        let dispatch = analysed(public("production").join(name));
        let finding = blame(&dispatch).unwrap();
        assert_eq!(finding["ranks"], ranks, "{name}");
        assert!(saving.contains(&percent(&dispatch, finding)), "{finding}");
    }
    let dispatch = analysed(public("production/uneven-batches-64rank"));
    assert!(list(&dispatch["findings"]).iter().all(|it| list(&it["ranks"]).len() >= 32));
    let left = 100 * int(&dispatch["balanced_ns"]) / int(&dispatch["makespan_ns"]);
    assert!((50..76).contains(&left), "{left}");
}

#[test]
#[ignore = "needs the public captures"]
fn slow_ranks_are_called_by_their_host() {
    let dispatch = analysed(public("../cases/slow-host"));
    let finding = blame(&dispatch).unwrap();
    assert_eq!(
        (&finding["ranks"], &finding["set"]),
        (&json!([8, 9, 10, 11]), &json!("host node0002"))
    );
    assert!((7_000_000..7_400_000).contains(&int(&finding["saves_ns"])), "{finding}");
}

#[test]
#[ignore = "needs the public captures"]
fn a_hang_names_the_rank_that_never_joined() {
    let capture = public("../cases/hung-job");
    let text = run(&[&"report", &capture, &"--align", &"auto"]).exits(0).stdout;
    assert!(
        text.contains("rank 3 never joined this all_reduce; the others waited 600 s"),
        "{text}"
    );
    let dispatch = analysed(capture);
    assert_eq!((&dispatch["answer"], &dispatch["late_rank"]), (&json!("hung"), &json!(3)));
    assert_eq!(dispatch["findings"][0]["cause"], "missing");
}

#[test]
#[ignore = "needs the public captures"]
fn communication_comes_first_where_it_costs_most() {
    let dispatch = analysed(public("../cases/long-transfer"));
    assert_eq!(
        (&dispatch["answer"], &dispatch["findings"][0]["cause"]),
        (&json!("balanced"), &json!("communication"))
    );
    assert!(dispatch["late_rank"] != 3 && dispatch["verdict"]["minor"] == true);

    let text = run(&[&"report", &public("torch/ascend_msinsight_level1")]).exits(0).stdout;
    assert!(text.starts_with("Communication that nothing overlaps takes 97.6 ms (69%)"), "{text}");
}

#[test]
#[ignore = "needs the public captures"]
fn what_was_not_recorded_is_blamed_on_nobody_else() {
    let text = |case: &str| run(&[&"report", &public(case), &"--align", &"auto"]).exits(0).stdout;
    let absent = text("../cases/straggler-file-missing");
    assert!(absent.starts_with("The late rank is undecided: rank 5 is absent"), "{absent}");
    let lost = text("../cases/lost-gpu-records");
    assert!(lost.starts_with("Rank 5 slows "), "{lost}");
    assert!(
        lost.contains("covers only a part of the job: the records of rank 5 are lost"),
        "{lost}"
    );
}

#[test]
#[ignore = "needs the public captures"]
fn one_card_gets_its_floor_and_its_waits() {
    let card = &analysed(public("simpler/hw-decode-fwd-layers"))["one_card"];
    let us = |key: &str| (int(&card[key]) + 500) / 1_000;
    assert_eq!(["floor_ns", "data_wait_ns", "core_wait_ns"].map(us), [423, 103, 34]);
    assert_eq!(card["speedups"][0]["name"], "fa_fused_aic");
}
