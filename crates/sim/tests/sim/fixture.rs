use std::path::Path;

use swimlane_sim::Job;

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
