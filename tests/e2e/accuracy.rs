//! The findings on simulated training jobs, against what running them without the fault saves.

use rayon::prelude::*;
use serde_json::{Value, json};
use swimlane_sim::{Fault, FaultTruth, Slowdown, TrainingJob, TrainingTruth};

use crate::support::*;

/// A fault must be found if it costs this percentage of the job. The report's own limit is 3.
const MUST_FIND_PERCENT: i64 = 5;

/// One random job, and what the report says about it.
struct Trial {
    seed: u64,
    truth: TrainingTruth,
    answer: Value,
    /// The first finding that blames ranks.
    blame: Option<Value>,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let folder = scratch();
        let truth = TrainingJob::random(seed).write(&folder).unwrap();
        let dispatch = report(&folder, &["--align", "auto"]).exits(0).dispatch();
        let blames = |it: &&Value| it["cause"] != "communication" && it["cause"] != "scheduling";
        let blame = list(&dispatch["findings"]).iter().find(blames).cloned();
        Self { seed, truth, answer: dispatch["answer"].clone(), blame }
    }

    /// Its fault, if that is costly enough to be found, or if something was found.
    fn fault(&self) -> Option<&FaultTruth> {
        let is_costly =
            |it: &FaultTruth| 100 * it.saving_ns >= MUST_FIND_PERCENT * self.truth.makespan_ns;
        self.truth.faults.first().filter(|fault| is_costly(fault) || self.blame.is_some())
    }
}

/// Prints the seeds of the `trials` of which `holds` is false, and gives the percentage of the others.
fn percent(what: &str, trials: &[&Trial], holds: impl Fn(&Trial) -> bool) -> f64 {
    let failed = Vec::from_iter(trials.iter().filter(|it| !holds(it)).map(|it| it.seed));
    let (all, good) = (trials.len(), trials.len() - failed.len());
    println!("{what}: {good} of {all}. Not with the seeds {failed:?}");
    100.0 * good as f64 / all as f64
}

#[test]
#[ignore = "a thousand simulated jobs take minutes"]
fn the_findings_hold_on_a_thousand_training_jobs() {
    let trials: Vec<_> = (0..1000).into_par_iter().map(Trial::new).collect();
    let healthy = Vec::from_iter(trials.iter().filter(|it| it.truth.faults.is_empty()));
    let faulty = Vec::from_iter(trials.iter().filter(|it| it.fault().is_some()));
    assert!(healthy.len() > 350 && faulty.len() > 450);
    let found = |what, holds: fn(&Value, &FaultTruth) -> bool| {
        percent(what, &faulty, |it| {
            it.blame.as_ref().zip(it.fault()).is_some_and(|(a, b)| holds(a, b))
        })
    };

    let blameless = percent("Healthy jobs that name no rank", &healthy, |it| it.blame.is_none());
    let decided = percent("Healthy jobs that are decided", &healthy, |it| it.answer != "undecided");
    let in_range = found("True saving inside the range", |finding, fault| {
        let range = &finding["saves_range_ns"];
        (int(&range[0])..=int(&range[1])).contains(&fault.saving_ns)
    });
    let ranks = found("Right ranks", |finding, fault| finding["ranks"] == json!(fault.late_ranks));
    let causes = found("Right cause and name", |finding, fault| {
        let is_named = |word: &String| finding["names"].to_string().contains(word);
        finding["cause"] == fault.cause && fault.name.as_ref().is_none_or(is_named)
    });
    assert!(blameless >= 99.0 && decided >= 99.0 && in_range >= 95.0);
    assert!(ranks >= 95.0 && causes >= 95.0);

    // A range could hold the truth just by being wide.
    let width_percent = |finding: &Value| {
        let range = &finding["saves_range_ns"];
        100 * (int(&range[1]) - int(&range[0])) / int(&finding["saves_ns"])
    };
    let mut widths = Vec::from_iter(faulty.iter().flat_map(|it| &it.blame).map(width_percent));
    widths.sort_unstable();
    let median = widths[widths.len() / 2];
    println!("The median range is as wide as {median}% of its saving");
    assert!(median < 50);
}

#[test]
fn a_stall_in_one_step_is_not_taken_for_the_scatter_of_all_ranks() {
    for trial in [168, 626, 860].map(Trial::new) {
        assert_eq!(trial.blame.unwrap()["ranks"], json!(trial.truth.faults[0].late_ranks));
    }
}

#[test]
fn slow_cards_are_one_finding_and_none_of_their_kernels_is_taken_for_a_wait() {
    // Two slow cards in one tensor-parallel group, and three that are slow in turn.
    for trial in [356, 261].map(Trial::new) {
        let (fault, finding) = (&trial.truth.faults[0], trial.blame.unwrap());
        assert_eq!(finding["ranks"], json!(fault.late_ranks));
        assert!(
            (int(&finding["saves_ns"]) - fault.saving_ns).abs() < fault.saving_ns / 10,
            "{finding}"
        );
    }
}

#[test]
fn a_late_start_in_the_first_stage_is_not_taken_for_the_pipelines_stagger() {
    let faults = vec![Fault::steady(&[1], Slowdown::LateStart { ns: 30_000_000 })];
    let pipeline = TrainingJob { replicas: 2, stages: 4, microbatches: 4, ..Default::default() };
    let folder = scratch();
    let truth = TrainingJob { steps: 3, faults, ..pipeline }.write(&folder).unwrap();
    let dispatch = report(&folder, &[]).exits(0).dispatch();
    let skew = list(&dispatch["findings"]).iter().find(|it| it["cause"] == "launch_skew").unwrap();
    assert_eq!(skew["ranks"], json!([1]));
    assert!((int(&skew["saves_ns"]) - truth.faults[0].saving_ns).abs() < 2_000_000, "{skew}");
    let text = run(&[&"report", &folder.path()]).exits(0).stdout;
    assert!(text.contains("the profiler took longer to start"), "{text}");
}

#[test]
fn a_stall_after_the_last_kernel_is_no_all_clear() {
    let with_stall_in = |step| {
        let stall = Fault::steady(&[1], Slowdown::Logging { ns: 300_000_000 });
        let faults = vec![Fault { steps: vec![step], ..stall }];
        let folder = scratch();
        TrainingJob { replicas: 4, steps: 3, faults, ..Default::default() }.write(&folder).unwrap();
        folder
    };
    let folder = with_stall_in(2);
    let dispatch = report(&folder, &[]).exits(0).dispatch();
    assert_eq!(dispatch["answer"], "undecided");
    assert_eq!(dispatch["doubt"]["reason"], "late_finish");
    assert!((200_000_000..310_000_000).contains(&int(&dispatch["doubt"]["open_ns"])));
    let text = run(&[&"report", &folder.path()]).exits(0).stdout;
    assert!(text.contains("the host of rank 1 stalled"), "{text}");

    // The remedy works: with a step after it, the stall is a finding.
    let dispatch = report(with_stall_in(1), &[]).exits(0).dispatch();
    assert_eq!(dispatch["findings"][0]["ranks"], json!([1]));
}

#[test]
fn mending_a_stage_that_was_healthy_before_the_recording_leaves_the_stagger() {
    let slow_card = Fault::steady(&[0], Slowdown::Device { percent: 200 });
    let faults = vec![Fault { steps: vec![0, 1], ..slow_card }];
    let pipeline = TrainingJob { replicas: 1, stages: 4, microbatches: 4, ..Default::default() };
    let folder = scratch();
    let job = TrainingJob { steps: 2, warm_up: true, faults, ..pipeline };
    let saving_ns = job.write(&folder).unwrap().faults[0].saving_ns;
    let dispatch = report(&folder, &[]).exits(0).dispatch();
    let slow = list(&dispatch["findings"]).iter().find(|it| it["cause"] == "compute").unwrap();
    assert!((int(&slow["saves_ns"]) - saving_ns).abs() < saving_ns / 10, "{saving_ns}: {slow}");
}

/// Checks that the report on `job` has its first fault, and gives that finding.
fn first_fault_is_found(job: &TrainingJob) -> Value {
    let folder = scratch();
    let fault = job.write(&folder).unwrap().faults.remove(0);
    let dispatch = report(&folder, &[]).exits(0).dispatch();
    let finding = list(&dispatch["findings"]).iter().find(|it| it["cause"] == fault.cause).unwrap();
    assert_eq!(finding["ranks"], json!(fault.late_ranks));
    let error_ns = int(&finding["saves_ns"]) - fault.saving_ns;
    assert!(error_ns.abs() < fault.saving_ns / 5, "{}: {finding}", fault.saving_ns);
    finding.clone()
}

#[test]
fn most_replicas_of_a_pipeline_are_slow() {
    let faults = vec![Fault::steady(&[1, 2, 4, 5], Slowdown::Device { percent: 170 })];
    let pipeline = TrainingJob { replicas: 3, stages: 2, microbatches: 4, ..Default::default() };
    first_fault_is_found(&TrainingJob { faults, ..pipeline });
}

#[test]
fn most_cards_are_slow_and_the_quick_one_has_a_slow_loader() {
    let cards = Fault::steady(&[1, 2, 3], Slowdown::Device { percent: 200 });
    let loader = Fault::steady(&[0], Slowdown::Loader { ns: 9_000_000 });
    first_fault_is_found(&TrainingJob { faults: vec![cards, loader], ..Default::default() });
}

#[test]
fn most_ranks_stall_in_one_step() {
    let stall = Fault::steady(&[1, 2, 3], Slowdown::Loader { ns: 60_000_000 });
    let faults = vec![Fault { steps: vec![2], ..stall }];
    let finding = first_fault_is_found(&TrainingJob { faults, ..Default::default() });
    assert_eq!(finding["pattern"], "occasional");
}
