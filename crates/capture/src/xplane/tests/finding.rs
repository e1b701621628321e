//! Which files go together, and under which ranks.

use std::path::PathBuf;

use tempfile::TempDir;

use super::build::{SpaceBuilder, id, text};
use super::{codes, inventory};
use crate::Inventory;

/// Writes (path, host, start, stop) for each file.
fn folder(files: &[(&str, &str, i64, i64)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for &(path, host, start, stop) in files {
        let space = SpaceBuilder::recorded(start, stop).host(host).plane("/host:CPU").line(path);
        space.write(&folder.path().join(path));
    }
    folder
}

fn found_in(folder: &TempDir) -> Inventory {
    inventory(&[folder.path().to_owned()])
}

/// The (rank, window) of each source of the only job, in the order of their paths.
fn identities(found: &Inventory) -> Vec<(Option<u32>, Option<u32>)> {
    assert_eq!(found.runs.len(), 1);
    found.runs[0].sources.iter().map(|s| (s.rank.map(|rank| rank.number), s.index)).collect()
}

#[test]
fn windows_go_by_time_and_not_by_folder_name() {
    let folder = folder(&[
        ("proc0/plugins/profile/00_10/vm.xplane.pb", "vm", 0, 10),
        ("proc0/plugins/profile/00_30/vm.xplane.pb", "vm", 20, 30),
        ("proc1/plugins/profile/00_31/vm.xplane.pb", "vm", 21, 31),
    ]);
    let found = found_in(&folder);
    assert_eq!(identities(&found), [(Some(0), Some(0)), (Some(0), Some(1)), (Some(1), Some(1))]);
    assert_eq!(found.runs[0].root, folder.path());
}

#[test]
fn unrelated_files_in_one_folder_have_no_rank() {
    let folder = folder(&[("a.xplane.pb", "x", 0, 1), ("b.xplane.pb", "y", 5, 6)]);
    assert_eq!(identities(&found_in(&folder)), [(None, None), (None, None)]);
}

#[test]
fn runs_side_by_side_are_jobs_of_their_own() {
    let folder =
        folder(&[("a/proc0/x.xplane.pb", "vm", 0, 9), ("b/proc1/x.xplane.pb", "vm", 1, 9)]);
    assert_eq!(found_in(&folder).runs.len(), 2);
}

#[test]
fn windows_that_lie_apart_are_one_run_only_on_different_clocks() {
    let apart =
        |host| folder(&[("proc0/x.xplane.pb", "a", 0, 1), ("proc1/x.xplane.pb", host, 5, 6)]);
    assert_eq!(identities(&found_in(&apart("a"))), [(Some(0), Some(0)), (Some(1), Some(1))]);
    let folder = apart("b");
    let found = found_in(&folder);
    assert_eq!(identities(&found), [(Some(0), None), (Some(1), None)]);
    assert_eq!(codes(&found.runs[0].read(&[0, 1]).unwrap().notes), ["same_window"]);
}

#[test]
fn hosts_that_share_a_logdir_are_numbered_by_a_stated_guess() {
    let folder = folder(&[
        ("plugins/profile/t/gpu10.xplane.pb", "gpu10:6003", 0, 2),
        ("plugins/profile/t/gpu9.xplane.pb", "gpu9:6003", 1, 2),
    ]);
    let found = found_in(&folder);
    assert_eq!(identities(&found), [(Some(1), None), (Some(0), None)]);
    let loaded = found.runs[0].read(&[1, 0]).unwrap();
    assert_eq!(codes(&loaded.notes), ["rank_order"]);
    assert_eq!(loaded.captures[0].host.as_deref(), Some("gpu9"));
}

#[test]
fn named_files_are_known_by_their_bytes_and_ranked_by_their_devices() {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<PathBuf> = ["x/one.bin", "y/two"].map(|name| folder.path().join(name)).into();
    for (path, ordinal) in paths.iter().zip([4097, 0]) {
        let op = [("hlo_op", text("add")), ("device_ordinal", id(ordinal))];
        SpaceBuilder::new().plane("/host:CPU").line("pool").event("add", 0, 1, &op).write(path);
    }
    assert_eq!(identities(&inventory(&paths)), [(Some(2), None), (Some(0), None)]);
    assert!(found_in(&folder).runs.is_empty());
}

#[test]
fn the_json_twin_and_other_files_are_listed_as_unused() {
    let folder = folder(&[("vm.xplane.pb", "vm", 0, 1)]);
    let path = |name| folder.path().join(name);
    std::fs::copy(path("vm.xplane.pb"), path("vm2.xplane.pb")).unwrap();
    for name in ["vm.trace.json.gz", "lost.trace.json.gz"] {
        let json = r#"{"metadata": {"highres-ticks": true}, "traceEvents": []}"#;
        std::fs::write(path(name), json).unwrap();
    }
    let found = found_in(&folder);
    assert_eq!(identities(&found), [(None, None)]);
    let unused: Vec<_> = found.unused.into_iter().map(|unused| unused.path).collect();
    assert_eq!(unused, ["lost.trace.json.gz", "vm.trace.json.gz", "vm2.xplane.pb"].map(path));
}

#[test]
fn a_cut_file_fails_its_dispatch() {
    let folder = folder(&[("proc0/x.xplane.pb", "vm", 0, 2), ("proc1/x.xplane.pb", "vm", 1, 2)]);
    let cut = folder.path().join("proc1/x.xplane.pb");
    std::fs::write(&cut, &std::fs::read(&cut).unwrap()[..10]).unwrap();
    let found = found_in(&folder);
    assert_eq!(identities(&found), [(Some(0), None), (Some(1), None)]);
    assert_eq!(found.runs[0].read(&[0, 1]).unwrap_err().path, cut);
}
