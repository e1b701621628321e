//! When the surroundings fail: a clear message or the right result, and never a part of a trace.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use swimlane_sim::{Job, TorchJob};

use crate::support::*;

fn contents(folder: impl AsRef<Path>) -> Vec<(PathBuf, Vec<u8>)> {
    files(folder).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

/// Where the file system has no unnamed files, a killed merge may leave a hidden one.
fn visible(folder: impl AsRef<Path>) -> Vec<(PathBuf, Vec<u8>)> {
    let mut contents = contents(folder);
    contents.retain(|(file, _)| !file.file_name().unwrap().to_string_lossy().starts_with('.'));
    contents
}

#[test]
fn an_input_is_never_the_output() {
    let folder = copy_of(fixture());
    let elsewhere = scratch();
    let link = elsewhere.path().join("link.pftrace");
    symlink(folder.path().join("rank0/d3/chip_swimlane_records.json"), &link).unwrap();
    let before = contents(&folder);
    let inputs = before.iter().map(|(file, _)| file);
    let inputs = inputs.filter(|file| {
        file.parent().is_some_and(|at| at.ends_with("rank0/d3") || at == folder.path())
    });
    for input in inputs.chain([&link]) {
        run(&[&folder.path(), &"--dispatch", &"d3", &"-o", input])
            .exits(1)
            .says(&["Inputs are never changed"]);
        // A capture given alone still reads the logs above it.
        run(&[&folder.path().join("rank0/d3"), &"-o", input])
            .exits(1)
            .says(&["Inputs are never changed"]);
    }
    assert!(contents(&folder) == before);
}

#[test]
fn an_input_that_is_still_being_written_is_never_the_output() {
    let folder = copy_of(fixture());
    let [empty, cut] = ["rank0/d0/chip_swimlane_records.json", "host.1.log.gz"]
        .map(|name| folder.path().join(name));
    fs::write(&empty, "").unwrap();
    fs::write(&cut, b"\x1f\x8b\x08").unwrap();
    let before = contents(&folder);
    run(&[&folder.path(), &"--dispatch", &"d3", &"-o", &empty]).exits(1).says(&["of the inputs"]);
    run(&[&"check", &folder.path(), &"--dispatch", &"d3", &"--write-baseline", &cut])
        .exits(1)
        .says(&["not a gate file"]);
    assert!(contents(&folder) == before);
}

#[test]
fn a_link_is_written_through_only_if_the_user_names_it() {
    let (folder, elsewhere) = (copy_of(fixture()), scratch());
    let own = |name: &str| folder.path().join(format!("swimlane_{name}.pftrace"));
    let [target, link] = ["target", "link"].map(|name| elsewhere.path().join(name));
    fs::write(&target, "mine").unwrap();
    symlink(&target, own("d0")).unwrap();
    symlink("/dev/null", own("d1")).unwrap();
    symlink(own("d2"), own("d2")).unwrap();
    run(&[&folder.path()]).exits(0);
    assert_eq!(fs::read(&target).unwrap(), b"mine");
    let mode = |name| own(name).symlink_metadata().unwrap().permissions();
    assert_eq!(["d0", "d1", "d2"].map(mode), ["d3"; 3].map(mode));

    symlink(&target, &link).unwrap();
    run(&[&folder.path(), &"--dispatch", &"d3", &"-o", &link]).exits(0);
    assert!(link.is_symlink() && fs::read(&target).unwrap() == fs::read(own("d3")).unwrap());
}

#[test]
#[cfg(target_os = "linux")]
fn a_trace_is_not_mixed_with_the_summary() {
    let out = scratch();
    let stdout = out.path().join("stdout");
    symlink("/proc/self/fd/1", &stdout).unwrap();
    run(&[&fixture(), &"--dispatch", &"d3", &"-o", &stdout]).exits(1).says(&["standard output"]);
    Ran::of(after("exec >/dev/null").arg(fixture()).args(["--dispatch", "d3", "-o", "/dev/null"]))
        .exits(0);
}

#[test]
fn an_earlier_trace_may_be_replaced() {
    let folder = copy_of(fixture());
    for name in ["x.json", "x.json.gz", "x.perfetto-trace", "x.pb"] {
        for _ in 0..2 {
            run(&[&folder.path(), &"--dispatch", &"d3", &"-o", &folder.path().join(name)]).exits(0);
        }
    }
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_the_older_trace() {
    let folder = copy_of(fixture());
    run(&[&folder.path(), &"--dispatch", &"d3"]).exits(0);
    let before = contents(&folder);
    // Past the size limit a write fails if SIGXFSZ is ignored, and otherwise the process is killed.
    let failing = Ran::of(after("trap '' XFSZ; ulimit -f 8").arg(folder.path()));
    failing.exits(1).says(&["cannot write", "swimlane_d3.pftrace", "-o"]);
    assert!(contents(&folder) == before);

    let killed = after("ulimit -c 0; ulimit -f 8")
        .arg(folder.path())
        .args(["--dispatch", "d3"])
        .output()
        .unwrap();
    assert_eq!(killed.status.code(), None);
    assert!(visible(&folder) == before);
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_or_kill_in_mid_write_leaves_the_older_trace() {
    let (folder, _) = simulate(&Job::benchmark(2, 2000));
    let out = scratch();
    let trace = out.path().canonicalize().unwrap().join("x.json");
    run(&[&folder.path(), &"-o", &trace]).exits(0);
    let before = [contents(&folder), contents(&out)];
    let has_begun = |pid: u32| {
        let mut open = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        open.any(|fd| {
            let beside = |file: PathBuf| file != trace && file.parent() == trace.parent();
            fs::read_link(fd.path()).is_ok_and(beside)
                && fs::metadata(fd.path()).is_ok_and(|file| file.len() > 0)
        })
    };
    // The same trace is written again, so the outcome is the same if the merge ends first.
    for signal in ["INT", "KILL"] {
        let mut merge = command();
        merge.arg(folder.path()).arg("-o").arg(&trace).stdout(Stdio::null());
        let mut child = merge.spawn().unwrap();
        while child.try_wait().unwrap().is_none() {
            if has_begun(child.id()) {
                let kill = format!("kill -s {signal} {}", child.id());
                assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        child.wait().unwrap();
        assert!([contents(&folder), visible(&out)] == before, "{signal}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_or_an_unwritable_folder_says_what_to_do() {
    run(&[&fixture(), &"--dispatch", &"d3", &"-o", &"/dev/full"])
        .exits(1)
        .says(&["/dev/full", "Free some space"]);
    let under_a_file = repository().join("Cargo.toml/x.pftrace");
    run(&[&fixture(), &"--dispatch", &"d3", &"-o", &under_a_file]).exits(1).says(&["`-o FILE`"]);
    Ran::of(after("exec >/dev/full").arg("report").arg(fixture()))
        .exits(1)
        .says(&["standard output"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let out = scratch();
    let mut command = command();
    command.arg(fixture()).arg("-v").arg("-o").arg(out.path());
    assert!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
    assert_eq!(files(&out).len(), 4);
}

#[test]
fn merges_into_one_folder_at_once_leave_whole_traces() {
    let folder = copy_of(fixture());
    let clean = copy_of(fixture());
    let spawn = |_| command().arg(folder.path()).stdout(Stdio::null()).spawn().unwrap();
    for mut child in [0; 3].map(spawn) {
        assert!(child.wait().unwrap().success());
    }
    let together = contents(&folder);
    run(&[&folder.path()]).exits(0);
    assert!(contents(&folder) == together);
    assert_eq!(together.len(), files(&clean).len() + 4);
}

#[test]
fn a_capture_cut_at_any_point_names_its_file() {
    let (folder, _) = simulate(&Job { ranks: 2, steps: 1, ..Job::default() });
    let records = folder.path().join("rank1/d0/chip_swimlane_records.json");
    let whole = fs::read(&records).unwrap();
    for length in (0..whole.len() - 2).step_by(whole.len() / 12) {
        fs::write(&records, &whole[..length]).unwrap();
        let (ran, out) = merge(&folder, &[]);
        ran.exits(1).says(&["rank1/d0/chip_swimlane_records.json", "cut short", "still writing"]);
        assert_eq!(files(&out).len(), 0);
    }
}

#[test]
fn no_other_file_is_cut_unnoticed() {
    let cut = |file: &Path| {
        let whole = fs::read(file).unwrap();
        fs::write(file, &whole[..whole.len() / 2]).unwrap();
    };
    for (name, code) in [("dispatch_identity.json", 1), ("deps.json", 0), ("name_map.json", 0)] {
        let (folder, _) = simulate(&Job { ranks: 2, steps: 1, ..Job::default() });
        cut(&folder.path().join("rank1/d0").join(name));
        merge(&folder, &[]).0.exits(code).says(&[name, "cut short"]);
    }
    let torch = scratch();
    TorchJob { ranks: 2, steps: 1, ..TorchJob::default() }.write(torch.path()).unwrap();
    for folder in [torch, copy_of(repository().join("fixtures/jax_cpu"))] {
        let file = files(&folder).pop().unwrap();
        cut(&file);
        let (ran, out) = merge(&folder, &[]);
        ran.exits(1).says(&[file.to_str().unwrap(), "cut short", "wait"]);
        assert_eq!(files(&out).len(), 0);
    }
}

#[test]
fn links_are_followed_and_a_loop_is_passed_over() {
    let top = scratch();
    for file in fs::read_dir(fixture()).unwrap().map(Result::unwrap) {
        if file.path().extension() != Some("pftrace".as_ref()) {
            symlink(file.path(), top.path().join(file.file_name())).unwrap();
        }
    }
    symlink(".", top.path().join("again")).unwrap();
    symlink("ouroboros", top.path().join("ouroboros")).unwrap();
    report(top.path().join("ouroboros"), &[]).exits(1).says(&["ouroboros", "symbolic links"]);
    let linked = report(&top, &["--dispatch", "d3"])
        .exits(0)
        .says(&["not used", "again", "ouroboros"])
        .dispatch();
    let clean = report(fixture(), &["--dispatch", "d3"]).exits(0).dispatch();
    assert_eq!(
        (&linked["links"], &linked["uncertainty_ns"]),
        (&clean["links"], &clean["uncertainty_ns"])
    );
}
