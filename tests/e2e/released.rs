//! What 240d8e9 released still works. Additions are free; nothing here may go or change its type.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::Value;

use crate::support::{
    Ran, command, each, fixture, list, public, read_json, report, repository, run, scratch,
};

fn released(name: &str) -> PathBuf {
    repository().join("fixtures/released/240d8e9").join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(released(name)).unwrap()
}

#[test]
fn every_flag_is_still_offered() {
    let flags = text("flags.txt");
    assert_eq!(flags.lines().count(), 5);
    for line in flags.lines() {
        let (name, flags) = line.split_once(' ').unwrap();
        let help = run(&[&name, &"--help"]).exits(0).stdout;
        // A flag's own line starts with it, or with its short form.
        let offered = help.lines().flat_map(|line| line.split_whitespace().take(2));
        let offered: BTreeSet<_> = offered.collect();
        for flag in flags.split(' ') {
            assert!(offered.contains(flag), "`{name}` has lost {flag}");
        }
    }
}

#[test]
fn short_flags_and_the_values_of_flags_are_still_accepted() {
    for args in [
        "-v -o x -k x --align host --detail blocks --flows none --from 1ms --to 5",
        "--align causal --detail tasks --flows logical --dispatch d3:fixed --ranks 0,2-5",
        "--flows all --dispatch-id 4:0:retained --rank-pid 0=1:2 --signal a=b --barrier a*",
        "--views host,orchestrator,graph,graph-execution,lifecycle,scheduler,scheduler-view",
        "--views worker,worker-view --max-drift-ppm 100000",
        "report --format text",
        "report --format json",
        "report --format markdown",
        "report --format md",
    ] {
        // A usage error would be 2.
        Ran::of(command().args(args.split(' ')).arg("no_such_run")).exits(1).says(&["no_such_run"]);
    }
    run(&[&"completions", &"bash"]).exits(0);
    run(&[&"--no-such-flag"]).exits(2);
}

#[test]
fn every_code_can_still_be_allowed() {
    let codes = Vec::from_iter(text("codes.txt").lines().map(str::to_owned)).join(",");
    let ran = report(fixture(), &["--dispatch", "d3", "--strict", "--allow", &codes]).exits(0);
    assert!(!ran.stderr.contains("allows nothing"), "{}", ran.stderr);
}

/// Adds a line such as `.dispatches[].name string` for `value` and for all that is in it.
fn describe(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| describe(&format!("{path}[]"), item, lines));
            "array"
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, item)| describe(&format!("{path}.{key}"), item, lines));
            "object"
        }
    };
    // What was null may now have a value, so `null` stands for any type.
    lines.extend([format!("{path} {kind}"), format!("{path} null")]);
}

#[test]
fn exit_codes_and_json_keys_are_kept() {
    let (cases, out) = (text("json-keys.txt"), scratch());
    assert_eq!(cases.split("\n\n").count(), 8);
    for case in cases.split("\n\n") {
        let (title, keys) = case.split_once('\n').unwrap();
        let (code, args) = title.strip_prefix("exit ").unwrap().split_once(": ").unwrap();
        let args = args.split(' ').map(|arg| arg.replace("SCRATCH", out.path().to_str().unwrap()));
        let json = Ran::of(command().args(args)).exits(code.parse().unwrap()).json();
        let mut found = BTreeSet::new();
        describe("", &json, &mut found);
        let lost: Vec<_> = keys.lines().filter(|&key| !found.contains(key)).collect();
        assert!(lost.is_empty(), "{title} has lost {lost:?}");
    }
}

/// Asserts that `new` holds all that `old` does.
fn assert_holds(new: &Value, old: &Value, path: &str) {
    match old {
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(key, old)| assert_holds(&new[key], old, &format!("{path}.{key}")));
        }
        Value::Array(items) => {
            assert_eq!(list(new).len(), items.len(), "{path}");
            list(new).iter().zip(items).for_each(|(new, old)| assert_holds(new, old, path));
        }
        _ => assert_eq!(new, old, "{path}"),
    }
}

/// Asserts that a saved report reads back whole and compares with itself, and gives its text.
fn reopened(saved: &PathBuf) -> String {
    assert_holds(&report(saved, &[]).exits(0).json(), &read_json(saved), "");
    run(&[&"diff", saved, saved]).exits(0);
    run(&[&"report", saved, &"--format", &"markdown"]).exits(0);
    run(&[&"report", saved]).exits(0).stdout
}

#[test]
fn saved_reports_still_say_what_they_said() {
    let example = reopened(&released("example-report.json"));
    assert!(example.starts_with("Rank 2 ") && example.contains("316 µs"), "{example}");
    let group = reopened(&released("group-report.json"));
    assert!(group.lines().next().unwrap().contains("undecided"), "{group}");
}

#[test]
fn gate_files_still_judge() {
    let check = |report, gate| run(&[&"check", &released(report), &"--gate", &released(gate)]);
    let passed = check("group-report.json", "group-gate.toml").exits(0);
    assert!(passed.stdout.starts_with("PASS: 6 metrics"), "{}", passed.stdout);
    let failed = check("example-report.json", "example-gate.toml").exits(4);
    assert!(failed.stdout.starts_with("FAIL: 35 metrics, 6 regressed"), "{}", failed.stdout);
}

#[test]
fn a_rules_file_still_declares_links() {
    // The fixture has other kernels than the file was written for.
    let (folder, rules) = (scratch(), text("deepseek-rules.toml"));
    let file = folder.path().join("rules.toml");
    fs::write(&file, rules.replace("*_complete", "mlp_allreduce_wait")).unwrap();
    let flags = ["--dispatch", "d3", "--rules", file.to_str().unwrap()];
    let dispatch = report(fixture(), &flags).exits(0).dispatch();
    assert!(each(&dispatch["links"], "basis").contains(&"declared"), "{dispatch}");
}

#[test]
#[ignore = "needs the public captures"]
fn the_deepseek_report_and_rules_still_work() {
    let said = reopened(&public("../released/240d8e9/deepseek-report.json"));
    assert!(said.starts_with("Rank 1 ") && said.contains("1.76 ms"), "{said}");
    let rules = released("deepseek-rules.toml");
    let flags = ["--rules", rules.to_str().unwrap()];
    let dispatch = report(public("simpler/hw-dsv4-csa-2rank-excerpt"), &flags).exits(0).dispatch();
    assert!(each(&dispatch["links"], "basis").contains(&"declared"), "{dispatch}");
    assert_eq!(dispatch["late_rank"], 1);
}

/// Each item is named with its type, so a change fails to compile.
#[test]
fn the_library_keeps_its_items() {
    use swimlane_merge::{Dispatch, Error, Merged, Options, Status};
    fn is_data<T: Clone + std::fmt::Debug + Send + Sync>(_: &T) {}
    fn is_error<T: std::error::Error + Send + Sync + 'static>(_: T) {}

    let out = scratch();
    let mut options = Options::default();
    options.dispatch = Some(String::from("d3"));
    options.output = Some(out.path().join("d3.pftrace"));
    options.strict = false;
    let merged: Merged = swimlane_merge::merge(fixture(), &options).unwrap();
    let (dispatches, json): (&Vec<Dispatch>, &String) = (&merged.dispatches, &merged.json);
    assert_eq!(serde_json::from_str::<Value>(json).unwrap()["schema_version"], 1);
    let Dispatch { name, status, output, problem, proven_ns, with_links_ns, late_rank, .. } =
        dispatches[0].clone();
    assert_eq!((name, problem), (String::from("d3"), None::<String>));
    assert_eq!((status, &output, late_rank), (Status::Merged, &options.output, Some(2_u32)));
    assert!(Some(0_u64) < with_links_ns && with_links_ns <= proven_ns);
    is_data(&(options.clone(), merged, Status::Failed));

    options.strict = true;
    let refused = swimlane_merge::merge(fixture(), &options).unwrap();
    assert_eq!(refused.dispatches[0].status, Status::Refused);
    is_error::<Error>(swimlane_merge::merge("no_such_run", &options).unwrap_err());
    assert_eq!(swimlane_merge::run(["swimlane-merge", "list", "no_such_run"]), ExitCode::from(1));
}
