//! Digests stand in for the traces that they were made from.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{
    Ran, command, copy_of, each, files, fixture, int, list, merge, public, report, repository, run,
    scratch, simulate,
};

const GLOO: &str = "fixtures/gloo_slow_loader";
const FIXTURES: [&str; 5] = [
    GLOO,
    "fixtures/dfx_outputs",
    "fixtures/jax_cpu",
    "fixtures/jax_mesh",
    "fixtures/gloo_hang_dumps",
];

fn digest_into(input: impl AsRef<Path>, folder: &Path, flags: &[&str]) -> Ran {
    let mut command = command();
    Ran::of(
        command.arg("digest").arg(input.as_ref()).arg("-o").arg(folder).arg("--json").args(flags),
    )
}

fn digest(input: impl AsRef<Path>) -> TempDir {
    let folder = scratch();
    digest_into(input, folder.path(), &[]).exits(0);
    folder
}

/// The exit code and the whole report, apart from the folder that was named.
fn findings(input: &Path, flags: &[&str]) -> (i32, Value) {
    let ran = report(input, flags);
    let text = ran.json()["dispatches"].take();
    let Value::Array(mut dispatches) = text else { panic!("{ran:?}") };
    assert!(!dispatches.is_empty());
    for dispatch in dispatches.iter_mut().filter_map(Value::as_object_mut) {
        dispatch.remove("run");
        if let Some(suggestion) = dispatch.get_mut("suggestion") {
            suggestion["command"].take();
        }
    }
    (ran.code, dispatches.into())
}

#[track_caller]
fn assert_same_report(input: &Path, digests: &Path, flags: &[&str]) {
    let (from_traces, from_digests) = (findings(input, flags), findings(digests, flags));
    let [want, got] = [&from_traces, &from_digests].map(|(_, report)| format!("{report:#}"));
    let difference = want.lines().zip(got.lines()).find(|(want, got)| want != got);
    assert!(from_traces == from_digests, "{}: {difference:?}", input.display());
}

#[test]
fn the_report_on_digests_is_that_on_their_traces() {
    for input in FIXTURES.map(Path::new) {
        let digests = digest(input);
        for flags in [&[][..], &["--ranks", "1"], &["--align", "causal"]] {
            assert_same_report(input, digests.path(), flags);
        }
    }
}

#[test]
fn each_host_of_a_simpler_run_has_one_digest() {
    let (one, run) = (copy_of(fixture()), scratch());
    let other = copy_of(fixture());
    fs::rename(one.path(), run.path().join("node0")).unwrap();
    fs::rename(other.path(), run.path().join("node1")).unwrap();
    let digests = digest(run.path());
    assert_eq!(files(&digests).len(), 2);
    for flags in [&[][..], &["--align", "auto"]] {
        assert_same_report(run.path(), digests.path(), flags);
    }
    fs::remove_file(&files(&digests)[1]).unwrap();
    report(&digests, &[]).exits(3).says(&["lacks 1 of its 2 digests"]);
}

#[test]
fn ranks_that_digest_their_own_traces_make_one_run() {
    for input in [GLOO, "fixtures/jax_cpu"] {
        let digests = scratch();
        for file in files(input) {
            digest_into(file, digests.path(), &[]).exits(0);
        }
        assert_same_report(Path::new(input), digests.path(), &[]);
    }
}

#[test]
fn list_diff_and_check_take_digests() {
    let (digests, gates) = (digest(fixture()), scratch());
    let (digests, gate) = (digests.path(), gates.path().join("gate.toml"));
    let listed = run(&[&"list", &digests, &"--json"]).exits(0).json();
    assert_eq!(each(&listed["dispatches"], "name"), ["d0", "d1", "d2", "d3"]);
    assert_eq!(each(&listed["dispatches"], "status"), ["mergeable"; 4]);

    let diff = |after: &Path| run(&[&"diff", &fixture(), &after]).exits(0).stdout;
    let folder = |path: &Path| path.display().to_string();
    assert_eq!(diff(digests).replace(&folder(digests), &folder(&fixture())), diff(&fixture()));

    run(&[&"check", &fixture(), &"--dispatch=d0", &"--write-baseline", &gate]).exits(0);
    run(&[&"check", &digests, &"--dispatch=d0", &"--gate", &gate]).exits(0);
    run(&[&"check", &digests, &"--dispatch=d3", &"--gate", &gate]).exits(4);
}

#[test]
fn shards_share_the_work_and_a_missing_one_is_named() {
    let digests = scratch();
    let shard = |shard| digest_into(GLOO, digests.path(), &["--shard", shard]);
    assert_eq!(list(&shard("0/3").exits(0).json()["written"]).len(), 1);
    assert_eq!(list(&shard("2/3").exits(0).json()["written"]).len(), 0);
    let refused = report(&digests, &[]).exits(3).says(&["shard 1/3", "rank 1", "`--ranks 0`"]);
    assert_eq!(refused.dispatch()["refusal"]["code"], "missing_rank");
    report(&digests, &["--ranks", "0"]).exits(0);

    shard("1/3").exits(0);
    assert_same_report(Path::new(GLOO), digests.path(), &[]);
    shard("3/3").exits(2).says(&["from 0 to N-1"]);
}

#[test]
fn a_rerun_makes_only_what_is_missing_damaged_or_out_of_date() {
    let (run, digests) = (copy_of(GLOO), scratch());
    let rerun = || {
        let result = digest_into(&run, digests.path(), &[]).exits(0).json();
        ["written", "kept"].map(|key| list(&result[key]).len())
    };
    assert_eq!((rerun(), rerun()), ([2, 0], [0, 2]));
    let first = &files(&digests)[0];
    let whole = fs::read(first).unwrap();
    fs::remove_file(first).unwrap();
    assert_eq!(rerun(), [1, 1]);
    fs::write(first, &whole[..whole.len() - 1]).unwrap();
    assert_eq!(rerun(), [1, 1]);
    let older = fs::File::options().write(true).open(first).unwrap();
    older.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(rerun(), [1, 1]);
    assert_eq!(fs::read(first).unwrap(), whole);
}

#[test]
fn a_trace_that_cannot_be_read_leaves_no_digest_and_the_others_are_made() {
    let (run, digests) = (copy_of(GLOO), scratch());
    let last = &files(&run)[1];
    let whole = fs::read(last).unwrap();
    fs::write(last, &whole[..whole.len() - 100]).unwrap();
    digest_into(&run, digests.path(), &[]).exits(1).says(&["rank1.pt.trace.json.gz", "cut short"]);
    assert_eq!(files(&digests).len(), 1);
    report(&digests, &[]).exits(3);

    fs::write(last, whole).unwrap();
    digest_into(&run, digests.path(), &[]).exits(0);
    assert_same_report(run.path(), digests.path(), &[]);
}

#[test]
fn a_damaged_digest_is_refused_wherever_the_damage_is() {
    let digests = digest(GLOO);
    let file = &files(&digests)[1];
    let (whole, name) = (fs::read(file).unwrap(), file.to_str().unwrap());
    for at in [0, 20, 29, 40, whole.len() / 2, whole.len() - 1] {
        let mut changed = whole.clone();
        changed[at] ^= 4;
        for damaged in [&changed, &whole[..at]] {
            fs::write(file, damaged).unwrap();
            report(&digests, &[]).exits(1).says(&[name, "damaged"]);
        }
    }
    fs::write(file, [&whole[..16], &[2], &whole[17..]].concat()).unwrap();
    report(&digests, &[]).exits(1).says(&["version 2", "Upgrade"]);
}

#[test]
fn digests_of_different_runs_in_one_folder_are_refused() {
    let job = |seed| {
        let folder = scratch();
        let mut job = swimlane_sim::TrainingJob::random(1);
        job.seed = seed;
        job.write(folder.path()).unwrap();
        folder
    };
    let (one, other) = (job(1), job(2));
    let (digests, others) = (digest(&one), digest(&other));
    let (replaced, stranger) = (&files(&digests)[1], &files(&others)[1]);
    fs::copy(stranger, digests.path().join("stranger.swimdigest")).unwrap();
    report(&digests, &[]).exits(1).says(&["mixed", "stranger.swimdigest"]);
    fs::remove_file(replaced).unwrap();
    report(&digests, &[]).exits(1).says(&["mixed", "stranger.swimdigest"]);

    let (simpler, _) = simulate(&swimlane_sim::Job::example());
    digest_into(&simpler, others.path(), &[]).exits(0);
    report(&others, &[]).exits(1).says(&["mixed", "different profilers"]);
}

#[test]
fn digests_inside_their_run_change_nothing() {
    let run = copy_of(GLOO);
    let before = findings(run.path(), &[]);
    digest_into(&run, &run.path().join("digests"), &[]).exits(0);
    assert_eq!(findings(run.path(), &[]), before);
    assert_eq!(findings(&run.path().join("digests"), &[]), before);
}

#[test]
fn a_flag_that_digests_cannot_heed_is_refused() {
    report(digest(fixture()), &["--rank-pid", "0=1"]).exits(1).says(&["`--rank-pid`", "digest"]);
}

#[test]
fn merging_digests_draws_the_rows_and_gives_a_command_for_the_detail() {
    let digests = digest("fixtures/dfx_outputs");
    let (ran, out) = merge(&digests, &["--dispatch", "d3"]);
    let merged = ran.exits(0).dispatch();
    assert!(int(&merged["slices"]) > 4 && files(&out).len() == 1);
    assert!(list(&merged["ranks"]).iter().all(|rank| rank["records"]["drawn"] == 0));
    assert_eq!(each(&merged["warnings"], "code"), ["rows_only"]);

    assert!(each(&merged["warnings"], "message")[0].contains("`--detail suspects`"));
    run(&[&digests.path(), &"-o", &out.path().join("x.json")]).exits(2).says(&["no slices"]);
}

#[test]
fn one_flag_adds_the_suspects_and_a_peer_from_their_traces() {
    let folder = scratch();
    let mut job = swimlane_sim::TrainingJob::random(356);
    job.steps = 3;
    let late = job.write(folder.path()).unwrap().faults.remove(0).late_ranks;
    let simpler = (fixture(), &["--dispatch", "d3"][..], vec![2]);
    for (input, flags, late) in [simpler, (folder.path().to_owned(), &["--align", "auto"], late)] {
        let digests = digest(&input);
        for input in [input.as_path(), digests.path()] {
            let merged = merge(input, &[flags, &["--detail", "suspects"]].concat()).0;
            let merged = merged.exits(0).dispatch();
            let drawn = list(&merged["ranks"]).iter().filter(|it| it["kernel_rows"]["drawn"] != 0);
            let drawn = Vec::from_iter(drawn.map(|it| int(&it["rank"])));
            assert!(
                late.iter().all(|&rank| drawn.contains(&i64::try_from(rank).unwrap())),
                "{drawn:?}"
            );
            assert_eq!(drawn.len(), late.len() + 1);
        }
    }
    let digests = digest(&folder);
    drop(folder);
    let flags = ["--align", "auto", "--detail", "suspects"];
    merge(&digests, &flags).0.exits(1).says(&["no such file", "needs the traces themselves"]);
}

/// The samples are never made again: every later release must read these very bytes.
#[test]
fn digests_of_version_1_are_still_read() {
    for (name, flags, late) in [
        ("gloo_slow_loader", &[][..], 1),
        ("dfx_outputs", &["--dispatch", "d3"], 2),
        ("jax_mesh", &[], 1),
    ] {
        let stored = report(repository().join("fixtures/digests-v1").join(name), flags).exits(0);
        let fresh = report(repository().join("fixtures").join(name), flags).exits(0).dispatch();
        let stored = stored.dispatch();
        assert_eq!(stored["late_rank"], late, "{name}");
        assert_eq!(stored["makespan_ns"], fresh["makespan_ns"], "{name}");
    }
}

#[test]
#[ignore = "needs the public captures"]
fn public_captures_give_the_same_report_from_digests() {
    for kind in ["faults", "simpler", "jax", "production"] {
        let folders = fs::read_dir(public(kind)).unwrap().map(|entry| entry.unwrap().path());
        let runs = Vec::from_iter(folders.filter(|path| path.extension().is_none()));
        assert!(runs.len() >= 3);
        for run in runs {
            assert_same_report(&run, digest(&run).path(), &["--align", "auto"]);
        }
    }
}

#[test]
#[ignore = "needs the public captures"]
fn a_digest_is_under_a_hundredth_of_a_real_gpu_trace() {
    const JSON_BYTES: u64 = 53_733_385;
    let trace = public("torch/kineto_single_rank/hta_df_index_resolver.json.gz");
    let digests = digest(&trace);
    let size = files(&digests)[0].metadata().unwrap().len();
    assert!(size <= JSON_BYTES / 100, "{size}");
    assert_same_report(&trace, digests.path(), &[]);
}
