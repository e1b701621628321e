//! Checks the traces of `swimlane-merge` against Perfetto's own schema, with a protobuf library that
//! the writer does not use.
//!
//! Run `cargo test --manifest-path conformance/Cargo.toml`. It builds the command, unless
//! `$SWIMLANE_MERGE` names a built one.
#![cfg(test)]

mod decode;
mod schema;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use perfetto_protos::trace::Trace;
use protobuf::Message;
use serde_json::Value;

use decode::Decoded;

/// Merges the example job. Returns the trace and what the command says of it.
fn merge(flags: &[&str]) -> (Decoded, Value) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("out.pftrace");
    let mut command = env::var_os("SWIMLANE_MERGE").map(Command::new).unwrap_or_else(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--quiet", "--manifest-path"]).arg(root.join("Cargo.toml")).arg("--");
        cargo
    });
    command.arg(root.join("fixtures/dfx_outputs")).args(flags).args(["--json", "-o"]).arg(&file);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let trace = Trace::parse_from_bytes(&fs::read(file).unwrap()).unwrap();
    schema::assert_known(&trace);
    (Decoded::new(&trace), serde_json::from_slice(&output.stdout).unwrap())
}

/// Every kernel row that the command calls drawn is one slice under its rank's Worker View.
fn assert_kernels_match(trace: &Decoded, report: &Value) {
    let mut found = BTreeMap::<_, u64>::new();
    for slice in trace.slices.iter().filter(|slice| slice.args.contains_key("task")) {
        if let [groups @ .., rank, view, _] = &trace.path(slice.track)[..]
            && *view == "Worker View"
            && (slice.args.contains_key("kernel_ns") || slice.args.contains_key("blocks"))
        {
            // A lone dispatch has no group of its own.
            let lone = format!("dispatch {}", report["dispatches"][0]["name"].as_str().unwrap());
            let dispatch = groups.last().map_or(lone, |group| group.to_string());
            *found.entry(format!("{dispatch} > {rank}")).or_default() += 1;
        }
    }
    let mut claimed = BTreeMap::new();
    for dispatch in report["dispatches"].as_array().unwrap() {
        for rank in dispatch["ranks"].as_array().unwrap() {
            let key =
                format!("dispatch {} > rank {}", dispatch["name"].as_str().unwrap(), rank["rank"]);
            claimed.insert(key, rank["kernel_rows"]["drawn"].as_u64().unwrap());
        }
    }
    assert!(claimed.len() >= 4 && claimed.values().all(|&rows| rows > 0), "{claimed:?}");
    assert_eq!(found, claimed);
}

#[test]
fn one_dispatch() {
    let (trace, report) = merge(&["--dispatch", "d3"]);
    assert_kernels_match(&trace, &report);
    let info = trace.slices.iter().find(|slice| slice.name == "Trace info").unwrap();
    let proven = &report["dispatches"][0]["uncertainty_ns"]["proven"];
    assert_eq!(info.args["uncertainty_proven_ns"], proven.to_string());
    assert_eq!(trace.attributes["swimlane_merge.d3.uncertainty_proven_ns"], proven.to_string());
    assert_eq!(trace.attributes["swimlane_merge.d3.dispatch"], "d3");
    // Two links, each from its last sender to the three other ranks.
    let ends_a_link = |&&(_, target): &&(usize, usize)| {
        trace.slices[target].args.get("basis").is_some_and(|basis| basis == "inferred")
    };
    let rank = |slice: usize| trace.path(trace.slices[slice].track)[0];
    let crossing = trace.flows.iter().filter(ends_a_link).filter(|&&(a, b)| rank(a) != rank(b));
    assert_eq!(crossing.count(), 6);
}

#[test]
fn everything_that_can_be_drawn() {
    let (trace, report) = merge(&["--combine", "--flows", "all", "--overhead"]);
    assert_kernels_match(&trace, &report);
    assert!(trace.samples > 0 && !trace.flows.is_empty());
}

#[test]
fn whole_tasks() {
    let (trace, report) = merge(&["--dispatch", "d3", "--detail", "tasks"]);
    assert_kernels_match(&trace, &report);
}
