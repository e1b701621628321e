use serde_json::Value;

use super::*;
use crate::Printable;
use crate::compare::metrics::{Metrics, Name, Series};

/// A run with one sample of one metric.
fn run(name: &str, value: f64, clock_bound: f64) -> Metrics {
    let series = Series { samples: vec![value], clock_bound, ..Series::default() };
    Metrics { series: [(Name::new(name), series)].into(), dispatches: 1, ..Metrics::default() }
}

fn gate(selector: &str, comparison: &str) -> Gate {
    let text = format!(
        "[[metrics]]\n{selector}\nstats = [{{ stat = 'MEAN', comparison = {{ {comparison} }} }}]"
    );
    Gate::parse(&text).unwrap()
}

fn status(judgement: &Judgement) -> String {
    let json: Value = serde_json::from_str(&judgement.to_json()).unwrap();
    let status = json["metrics"][0]["status"].as_str().unwrap().to_owned();
    assert_eq!(judgement.passed(), status != "regression" && status != "missing");
    status
}

#[test]
fn each_direction_has_its_limit_and_equality_passes() {
    for (direction, expected) in [
        (", improvement_direction = 'LESS'", ["pass", "pass", "pass", "regression"]),
        (", improvement_direction = 'GREATER'", ["regression", "pass", "pass", "pass"]),
        ("", ["regression", "pass", "pass", "regression"]),
    ] {
        let gate = gate(
            "name = 'm'",
            &format!("baseline = {{ value = 1.1 }}, threshold = 0.1{direction}"),
        );
        let statuses =
            [0.98, 0.99, 1.214, 1.22].map(|value| status(&gate.check(&run("m", value, 0.0))));
        assert_eq!(statuses, expected, "{direction}");
    }
}

#[test]
fn a_baseline_of_zero_has_no_tolerance() {
    let gate = gate("name = 'm'", "baseline = 0, threshold = 5");
    assert_eq!(
        [0.0, 0.01].map(|value| status(&gate.check(&run("m", value, 0.0)))),
        ["pass", "regression"]
    );
}

#[test]
fn a_missing_metric_fails() {
    for selector in ["name = 'ern'", "pattern = '^ern'"] {
        assert_eq!(
            status(&gate(selector, "baseline = 1").check(&run("kernel/a", 1.0, 0.0))),
            "missing"
        );
    }
    assert_eq!(
        status(&gate("pattern = 'ern'", "baseline = 1").check(&run("kernel/a", 1.0, 0.0))),
        "pass"
    );
}

#[test]
fn a_change_within_the_clock_bound_is_undecided() {
    let gate = gate(
        "name = 'm'",
        "baseline = 100, threshold = 0.1, improvement_direction = 'LESS', clock_bound = 2",
    );
    for (value, bound, expected) in [
        (150.0, 48.0, "undecided"),
        (150.0, 47.0, "regression"),
        (100.0, 500.0, "undecided"),
        (101.0, f64::INFINITY, "undecided"),
        (101.0, 5.0, "pass"),
    ] {
        assert_eq!(status(&gate.check(&run("m", value, bound))), expected, "{value} ± {bound}");
    }
}

#[test]
fn between_two_runs_the_static_baseline_is_ignored() {
    let gate = gate("name = 'm'", "baseline = 1");
    for (before, after, expected) in [
        (run("m", 100.0, 0.0), run("m", 105.0, 0.0), "pass"),
        (run("m", 100.0, 0.0), run("m", 50.0, 0.0), "pass"),
        (run("m", 100.0, 0.0), run("m", 105.01, 0.0), "regression"),
        (run("m", 100.0, 4.0), run("m", 108.0, 4.0), "undecided"),
        (run("m", 0.0, 0.0), run("m", 1.0, 0.0), "undetermined"),
        (run("other", 1.0, 0.0), run("m", 1.0, 0.0), "new"),
        (run("m", 1.0, 0.0), run("other", 1.0, 0.0), "missing"),
    ] {
        assert_eq!(status(&gate.compare(&before, &after)), expected);
    }
}

#[test]
fn a_gate_that_could_not_do_its_job_is_an_error() {
    let stats = "stats = [{ stat = 'MEAN' }]";
    for (text, fault) in [
        (String::new(), "no [[metrics]]"),
        ("version = 2\nnew = 1".into(), "newer swimlane-merge"),
        (format!("[[metrics]]\n{stats}"), "either a `name` or a `pattern`"),
        (format!("[[metrics]]\npattern = '('\n{stats}"), "line 2"),
        ("[[metrics]]\nname = 'm'\nstats = [{ stat = 'MAX' }]".into(), "unknown variant `MAX`"),
        (
            "[[metrics]]\nname = 'm'\nstats = [{ stat = 'MEAN', comparison = { baseline = nan } }]"
                .into(),
            "finite",
        ),
        (
            "[[metrics]]\nname = 'm'\nstats = [{ stat = 'MEAN', comparison = { treshold = 1 } }]"
                .into(),
            "`treshold`",
        ),
    ] {
        let error = Gate::parse(&text).unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
    assert!(!Gate::parse(&format!("[[metrics]]\nname = 'm'\n{stats}")).unwrap().has_baselines());
}

#[test]
fn a_long_kernel_name_is_cut_before_the_metric_is() {
    let run = run(&format!("kernel/{}/slowest_rank_us", "k".repeat(200)), 1.0, 0.0);
    let table = gate("pattern = 'k'", "baseline = 1").check(&run).text(crate::Length::Short);
    assert!(table.contains("kkk.../slowest_rank_us "), "{table}");
}

#[test]
fn a_written_baseline_keeps_any_kernel_name() {
    let name = "kernel/void f<\"a\", 'b'>(\\\n)/mean_us";
    let gate = Gate::parse(&Gate::baseline(&run(name, 50.0, 0.0)).unwrap()).unwrap();
    assert_eq!(
        [60.0, 60.01].map(|value| status(&gate.check(&run(name, value, 0.0)))),
        ["pass", "regression"]
    );
    assert_eq!(Gate::baseline(&Metrics::default()), None);
}
