use std::path::Path;
use std::process::Command;

use swimlane_sim::{Job, Truth};

use crate::files::{Run, spread, tree};

#[test]
fn the_committed_fixture_is_what_the_simulator_writes() {
    let committed = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/dfx_outputs"));
    let written = tree(Run::new(Job::example()).dir.path());
    // Running the README's example leaves a trace beside the captures.
    let inputs = committed.keys().filter(|path| path.extension() != Some("pftrace".as_ref()));
    assert!(inputs.eq(written.keys()));
    for (path, bytes) in &written {
        assert!(committed[path] == *bytes, "{} differs; see fixtures/README.md", path.display());
    }
}

#[test]
fn the_fixture_has_one_late_arrival() {
    let run = Run::new(Job::example());
    let links = run.truth.dispatches.iter().flat_map(|d| d.links.iter().map(move |link| (d, link)));
    let late: Vec<_> = links
        .filter(|(_, link)| spread(link) > run.job.jitter_ns)
        .map(|(dispatch, link)| (dispatch.name.as_str(), link.name.as_str(), link.last_rank()))
        .collect();
    assert_eq!(late, [("d3", "mlp_allreduce_wait", Some(2))]);
}

fn simulator() -> Command {
    Command::new(env!("CARGO_BIN_EXE_swimlane-sim"))
}

#[test]
fn the_binary_writes_what_the_library_does() {
    let dir = tempfile::tempdir().unwrap();
    let args = ["small", "out", "--set", "ranks=2", "--set", "comm=ring", "--truth", "truth.json"];
    assert!(simulator().args(args).current_dir(&dir).status().unwrap().success());

    let run = Run::new(Job { ranks: 2, comm: swimlane_sim::Comm::Ring, ..Job::default() });
    let saved = std::fs::read(dir.path().join("truth.json")).unwrap();
    assert_eq!(serde_json::from_slice::<Truth>(&saved).unwrap(), run.truth);
    assert!(tree(&dir.path().join("out")) == tree(run.dir.path()));
}

#[test]
fn the_binary_names_a_field_that_does_not_exist() {
    let output = simulator().args(["small", "--show", "--set", "rank=2"]).output().unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("unknown field `rank`"));
}
