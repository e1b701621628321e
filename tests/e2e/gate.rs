//! `diff` and `check`: a planted slowdown is named, and noise is called noise.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use swimlane_sim::{
    Comm, Evidence, Fault, Job, Regression, Slowdown, Straggler, TorchJob, TrainingJob,
};
use tempfile::TempDir;

use crate::support::*;

fn healthy(seed: u64) -> Job {
    Job { seed, dispatches: 4, steps: 1, level: 2, evidence: Evidence::Logs, ..Job::default() }
}

fn slower(seed: u64) -> Job {
    Job { regression: Some(Regression { kernel: "swiglu".into(), percent: 130 }), ..healthy(seed) }
}

fn written(job: &Job) -> TempDir {
    simulate(job).0
}

/// Writes the gate of `good` into its own folder.
fn baseline(good: &TempDir) -> PathBuf {
    let gate = good.path().join("gate.toml");
    run(&[&"check", &good.path(), &"--gate", &gate, &"--write-baseline"]).exits(0);
    gate
}

fn check(input: impl AsRef<Path>, gate: &Path, format: &str) -> Ran {
    run(&[&"check", &input.as_ref(), &"--gate", &gate, &"--format", &format])
}

fn diff(before: impl AsRef<Path>, after: impl AsRef<Path>) -> Value {
    run(&[&"diff", &before.as_ref(), &after.as_ref(), &"--json"]).exits(0).json()
}

/// The names of the metrics whose `key` is `value`, sorted.
fn metrics<'a>(result: &'a Value, key: &str, value: &str) -> Vec<&'a str> {
    let rows = list(&result["metrics"]).iter().filter(|row| row[key] == value);
    let mut names: Vec<_> = rows.map(|row| row["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

const SWIGLU: [&str; 2] = ["kernel/swiglu/mean_us", "kernel/swiglu/slowest_rank_us"];

#[test]
fn a_planted_slowdown_fails_the_gate_and_noise_passes() {
    for dispatches in [1, 4] {
        let good = written(&Job { dispatches, ..healthy(0) });
        let gate = baseline(&good);
        for seed in 1..6 {
            check(written(&Job { dispatches, ..healthy(seed) }), &gate, "text").exits(0);
        }
        let bad = written(&Job { dispatches, ..slower(7) });
        assert_eq!(
            metrics(&check(&bad, &gate, "json").exits(4).json(), "status", "regression"),
            SWIGLU
        );
        for format in ["text", "markdown"] {
            let table = check(&bad, &gate, format).exits(4).stdout;
            assert!(
                table.lines().any(|row| row.contains("swiglu") && row.contains("REGRESSION")),
                "{table}"
            );
        }
    }
}

#[test]
fn a_slowdown_on_one_rank_of_many_fails_too() {
    let job = |straggler| written(&Job { ranks: 8, dispatches: 3, straggler, ..healthy(3) });
    let good = job(None);
    let result = check(job(Some(Straggler::slowed(5, "swiglu", 130))), &baseline(&good), "json")
        .exits(4)
        .json();
    assert_eq!(metrics(&result, "status", "regression"), [SWIGLU[1]]);
}

#[test]
fn a_missing_kernel_fails_and_unbounded_skew_is_undecided() {
    let unlinked = Job { comm: Comm::None, ..healthy(0) };
    let good = written(&unlinked);
    let gate = baseline(&good);
    let skewed = written(&Job { launch_skew_ns: vec![0, 5_000_000], ..unlinked.clone() });
    let result = check(skewed, &gate, "json").exits(0).json();
    assert_eq!(metrics(&result, "status", "undecided"), ["makespan_us", "start_skew_us"]);

    let result =
        check(written(&Job { kernel_names: false, ..unlinked }), &gate, "json").exits(4).json();
    assert!(metrics(&result, "status", "missing").contains(&SWIGLU[0]));
}

#[test]
fn diff_names_the_kernel_and_calls_the_rest_noise() {
    let (before, again, after) = (written(&healthy(1)), written(&healthy(2)), written(&slower(3)));
    let same = diff(&before, &again);
    assert_eq!(
        metrics(&same, "verdict", "worse").len() + metrics(&same, "verdict", "better").len(),
        0
    );
    assert!(metrics(&same, "verdict", "noise").len() > 20);

    let of_kernels = |result: &Value, verdict| -> Vec<String> {
        metrics(result, "verdict", verdict)
            .into_iter()
            .filter(|name| name.starts_with("kernel/"))
            .map(Into::into)
            .collect()
    };
    assert_eq!(of_kernels(&diff(&before, &after), "worse"), SWIGLU);
    assert_eq!(of_kernels(&diff(&after, &before), "better"), SWIGLU);
    let text = run(&[&"diff", &before.path(), &after.path()]).exits(0).stdout;
    assert!(text.lines().next().unwrap().contains("kernel/swiglu/"), "{text}");

    let single =
        run(&[&"diff", &before.path(), &after.path(), &"--dispatch", &"d0", &"--json"]).json();
    assert!(metrics(&single, "verdict", "untested").contains(&SWIGLU[0]));

    let gate = baseline(&before);
    run(&[&"diff", &before.path(), &again.path(), &"--gate", &gate]).exits(0);
    run(&[&"diff", &before.path(), &after.path(), &"--gate", &gate]).exits(4);
}

#[test]
fn saved_reports_serve_as_well_as_their_captures() {
    let (before, after, saved) = (written(&healthy(1)), written(&slower(2)), scratch());
    let file = saved.path().join("before.json");
    let json = report(&before, &[]).exits(0).stdout;
    // As PowerShell's `>` would save it.
    fs::write(
        &file,
        format!("\u{feff}{json}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    )
    .unwrap();

    assert_eq!(diff(&file, &after), diff(&before, &after));
    assert_eq!(diff(&saved, &after), diff(&before, &after));
    assert_eq!(report(&file, &[]).exits(0).stdout, json);
    assert_eq!(report(&file, &["--dispatch", "d2"]).exits(0).dispatch()["name"], "d2");
    check(&file, &baseline(&before), "text").exits(0);

    fs::write(&file, &json[..json.len() / 2]).unwrap();
    report(&file, &[]).exits(1).says(&["before.json", "not a whole report"]);
}

#[test]
fn the_last_run_is_the_one_with_the_greatest_number() {
    let (runs, saved) = (scratch(), scratch());
    let mut spans = Vec::new();
    for (number, layers) in [(11, 3), (10, 2), (9, 1)] {
        let folder = runs.path().join(format!("run{number}"));
        TorchJob { ranks: 1, layers, ..TorchJob::default() }.write(&folder).unwrap();
        let ran = report(&folder, &[]).exits(0);
        spans.push(int(&ran.dispatch()["ranks"][0]["span_ns"]) as f64 / 1e3);
        fs::write(saved.path().join(format!("run{number}.json")), ran.stdout).unwrap();
    }
    let gate = runs.path().join("gate.toml");
    let stats = "stats = [{ stat = 'LAST_VALUE', comparison = { baseline = 1e9, threshold = 1 } }]";
    fs::write(&gate, format!("[[metrics]]\nname = 'span_us'\n{stats}")).unwrap();
    // The last is what a shell makes of `saved/*`.
    for paths in [vec![runs.path().to_owned()], vec![saved.path().to_owned()], files(&saved)] {
        let ran = Ran::of(command().args(["check", "--json", "--gate"]).arg(&gate).args(paths));
        let value = ran.exits(0).json()["metrics"][0]["value"].as_f64().unwrap();
        assert!((value - spans[0]).abs() < 0.01, "{value} of {spans:?}");
    }
}

#[test]
fn a_refused_dispatch_s_waiting_is_not_compared() {
    let good = scratch();
    TorchJob { seq: false, ..TorchJob::default() }.write(good.path()).unwrap();
    let gate = baseline(&good);
    let result = run(&[&"check", &good.path(), &"--gate", &gate, &"--json", &"--strict"]);
    let result = result.exits(3).json();
    assert!(metrics(&result, "status", "regression").is_empty());
    assert!(metrics(&result, "status", "missing").contains(&"wait_share_pct"));
    assert!(metrics(&result, "status", "pass").contains(&"span_us"));
}

#[test]
fn a_job_that_never_has_links_can_gate_its_waiting() {
    let good = written(&Job { comm: Comm::Groups(2), ..healthy(0) });
    let result = run(&[&"check", &good.path(), &"--gate", &baseline(&good), &"--json"]);
    assert!(metrics(&result.exits(0).json(), "status", "pass").contains(&"wait_share_pct"));
}

#[test]
fn a_baseline_needs_a_good_run_and_replaces_only_a_gate() {
    let good = written(&healthy(0));
    let sidecar = good.path().join("rank0/d0/dispatch_identity.json");
    run(&[&"check", &good.path(), &"--write-baseline", &sidecar])
        .exits(1)
        .says(&["not a gate file"]);
    let gate = baseline(&good);
    assert_eq!(baseline(&good), gate);

    fs::remove_dir_all(good.path().join("rank1/d2")).unwrap();
    let other = good.path().join("other.toml");
    run(&[&"check", &good.path(), &"--write-baseline", &other])
        .exits(3)
        .says(&["no baseline was written"]);
    assert!(!other.exists());
    check(&good, &gate, "text").exits(3);
    check(&good, &other, "text").exits(1).says(&["other.toml"]);
}

/// Writes a training job with these faults, each on its ranks.
fn training(kernel_ns: i64, faults: &[(usize, Slowdown)]) -> tempfile::TempDir {
    let faults = faults.iter().map(|(rank, slowdown)| Fault::steady(&[*rank], slowdown.clone()));
    let folder = scratch();
    TrainingJob { kernel_ns, faults: faults.collect(), ..TrainingJob::default() }
        .write(&folder)
        .unwrap();
    folder
}

const LOADER: Slowdown = Slowdown::Loader { ns: 9_000_000 };

#[test]
fn diff_says_which_findings_came_and_went() {
    let blamed = |before: &Path, after: &Path| -> Value {
        let result = run(&[&"diff", &before, &after, &"--json"]).exits(0).json();
        let blaming = list(&result["findings"]).iter().filter(|it| list(&it["ranks"]).len() == 1);
        blaming.map(|it| json!([it["status"], it["cause"], it["ranks"][0]])).collect()
    };
    let [loader, kernel] = [(2, LOADER), (1, Slowdown::Device { percent: 150 })]
        .map(|fault| training(1_000_000, &[fault]));
    let (loader, kernel) = (loader.path(), kernel.path());
    assert_eq!(blamed(loader, kernel), json!([["came", "compute", 1], ["went", "host", 2]]));
    assert_eq!(blamed(loader, loader), json!([["stayed", "host", 2]]));
    let text = run(&[&"diff", &kernel, &loader]).exits(0).stdout;
    assert!(
        text.contains("a dispatch came. A slower host on rank 2: enumerate(DataLoader)"),
        "{text}"
    );

    let fixed = run(&[&"diff", &loader, &training(1_000_000, &[]).path()]).exits(0).stdout;
    let opening = Vec::from_iter(fixed.lines().take(2));
    assert!(opening[0].starts_with("The makespan went") && opening[1].contains("went."), "{fixed}");

    // A side that says nothing about its ranks does not show that a finding went.
    let unlinked = scratch();
    TorchJob { collectives: false, ..TorchJob::default() }.write(&unlinked).unwrap();
    assert_eq!(blamed(loader, unlinked.path()), json!([["undecided", "host", 2]]));
}

#[test]
fn a_gate_tells_a_straggler_from_slower_code() {
    let folder = scratch();
    let gate = folder.path().join("gate.toml");
    run(&[&"check", &training(1_000_000, &[]).path(), &"--write-baseline", &gate]).exits(0);
    for (job, expected) in [
        (training(1_000_000, &[(2, LOADER)]), ["pass", "regression"]),
        (training(1_500_000, &[]), ["regression", "pass"]),
    ] {
        let result = run(&[&"check", &job.path(), &"--gate", &gate, &"--json"]).exits(4).json();
        let status = |name| {
            list(&result["metrics"]).iter().find(|it| it["name"] == name).unwrap()["status"].clone()
        };
        assert_eq!(["balanced_us", "findings_share_pct"].map(status), expected);
    }
}
