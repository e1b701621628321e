//! When the surroundings fail: a clear message or the right result, and never a part of a trace.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};

use swimlane_sim::Job;

use crate::support::*;

fn contents(folder: impl AsRef<Path>) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    files(folder).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

/// The command, run by a shell after `setup`.
fn after(setup: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        &format!("{setup}; exec \"$@\""),
        "sh",
        env!("CARGO_BIN_EXE_swimlane-merge"),
    ]);
    shell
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
    // Where the file system has no unnamed files, a hidden one may stay.
    let visible = |(file, _): &(std::path::PathBuf, _)| {
        !file.file_name().unwrap().to_string_lossy().starts_with('.')
    };
    assert!(contents(&folder).into_iter().filter(visible).eq(before));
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
fn links_are_followed_and_a_loop_is_passed_over() {
    let top = scratch();
    for file in fs::read_dir(fixture()).unwrap().map(Result::unwrap) {
        if file.path().extension() != Some("pftrace".as_ref()) {
            symlink(file.path(), top.path().join(file.file_name())).unwrap();
        }
    }
    symlink(".", top.path().join("again")).unwrap();
    symlink("ouroboros", top.path().join("ouroboros")).unwrap();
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

#[test]
fn names_from_inputs_stay_text_on_the_terminal() {
    let folder = copy_of(fixture());
    for file in
        files(&folder).into_iter().filter(|file| file.to_string_lossy().contains("name_map"))
    {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(file, text.replace("_proj", "\\u001b[2J\\u009b\\r")).unwrap();
    }
    let commands: [&[&str]; 4] = [
        &["merge", "-v"],
        &["report", "--full"],
        &["report", "--barrier", "none"],
        &["report", "--classic", "--ranks", "0"],
    ];
    for flags in commands {
        let ran =
            Ran::of(command().args(flags).arg(folder.path()).args(["--dispatch", "d3"])).exits(0);
        let printed = ran.stdout + &ran.stderr;
        assert!(
            printed.contains("[2J") && !printed.contains(|c: char| c.is_control() && c != '\n'),
            "{printed:?}"
        );
    }
}
