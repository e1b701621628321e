//! Running the command, and finding or making its inputs.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// How one run of the command ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code().expect("killed by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Asserts the exit code.
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr holds each of `phrases`.
    #[track_caller]
    pub(crate) fn says(self, phrases: &[&str]) -> Self {
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in:\n{}", self.stderr);
        }
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The one dispatch in its JSON.
    #[track_caller]
    pub(crate) fn dispatch(&self) -> Value {
        let mut json = self.json();
        assert_eq!(list(&json["dispatches"]).len(), 1, "{}", self.stdout);
        let dispatch = json["dispatches"][0].take();
        assert_no_record_is_lost(&dispatch);
        dispatch
    }
}

/// Asserts that on each rank, records read = records drawn + records left out.
#[track_caller]
fn assert_no_record_is_lost(dispatch: &Value) {
    let ranks = dispatch["ranks"].as_array().into_iter().flatten();
    for counts in ranks.flat_map(|rank| [&rank["kernel_rows"], &rank["records"]]) {
        let left_out = counts["left_out"].as_object().into_iter().flatten();
        let left_out: i64 = left_out.map(|(_, count)| int(count)).sum();
        let drawn = counts["drawn"].as_i64();
        assert_eq!(counts["read"].as_i64(), drawn.map(|drawn| drawn + left_out), "{counts}");
    }
}

/// The command, to be run from the repository's root.
pub(crate) fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_swimlane-merge"));
    command.current_dir(repository());
    command
}

/// The command, run by a shell after `setup`.
pub(crate) fn after(setup: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        &format!("{setup}; exec \"$@\""),
        "sh",
        env!("CARGO_BIN_EXE_swimlane-merge"),
    ]);
    shell
}

/// Runs the command with arguments of any mix of strings and paths.
pub(crate) fn run(args: &[&dyn AsRef<OsStr>]) -> Ran {
    Ran::of(command().args(args))
}

/// `swimlane-merge merge INPUT -o SCRATCH/ --json FLAGS`, with the folder that holds the traces.
pub(crate) fn merge(input: impl AsRef<Path>, flags: &[&str]) -> (Ran, TempDir) {
    let out = scratch();
    let mut command = command();
    command.arg("merge").arg(input.as_ref()).arg("-o").arg(out.path()).arg("--json").args(flags);
    (Ran::of(&mut command), out)
}

/// `swimlane-merge report INPUT --format json FLAGS`.
pub(crate) fn report(input: impl AsRef<Path>, flags: &[&str]) -> Ran {
    Ran::of(command().arg("report").arg(input.as_ref()).args(["--format", "json"]).args(flags))
}

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The README's example run.
pub(crate) fn fixture() -> PathBuf {
    repository().join("fixtures/dfx_outputs")
}

/// A file or folder of the public captures, which must be there.
pub(crate) fn public(name: &str) -> PathBuf {
    let root = std::env::var_os("SWIMLANE_CAPTURES")
        .expect("set SWIMLANE_CAPTURES to the public captures");
    let path = repository().join(root).join(name);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

pub(crate) fn scratch() -> TempDir {
    tempfile::tempdir().unwrap()
}

/// Every file below `folder`, sorted.
pub(crate) fn files(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect()
}

/// A writable copy of `folder`, without the traces that were left in it.
pub(crate) fn copy_of(folder: impl AsRef<Path>) -> TempDir {
    let copy = scratch();
    for file in
        files(&folder).into_iter().filter(|file| file.extension() != Some("pftrace".as_ref()))
    {
        let target = copy.path().join(file.strip_prefix(&folder).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, fs::read(file).unwrap()).unwrap();
    }
    copy
}

/// Writes a simulated job into a new folder.
pub(crate) fn simulate(job: &swimlane_sim::Job) -> (TempDir, swimlane_sim::Truth) {
    let folder = scratch();
    let truth = job.write(folder.path()).unwrap();
    (folder, truth)
}

pub(crate) fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Rewrites a JSON file.
pub(crate) fn edit_json(path: impl AsRef<Path>, edit: impl FnOnce(&mut Value)) {
    let mut json = read_json(&path);
    edit(&mut json);
    fs::write(path, json.to_string()).unwrap();
}

#[track_caller]
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

#[track_caller]
pub(crate) fn int(value: &Value) -> i64 {
    value.as_i64().unwrap_or_else(|| panic!("not an integer: {value}"))
}

/// The text under `key` in each object of a list, such as the codes of warnings.
pub(crate) fn each<'a>(objects: &'a Value, key: &str) -> Vec<&'a str> {
    list(objects).iter().map(|object| object[key].as_str().unwrap()).collect()
}

/// Loads `trace` in Perfetto's trace processor, asserts that it is sound, and gives each query's rows.
pub(crate) fn perfetto(trace: impl AsRef<Path>, queries: &[&str]) -> Vec<Value> {
    let mut command = Command::new(repository().join("tools/perfetto-sql"));
    let ran = Ran::of(command.arg("--check").arg(trace.as_ref()).args(queries)).exits(0);
    ran.stdout.lines().map(|rows| serde_json::from_str(rows).unwrap()).collect()
}
