//! Running the command line on a bundle.

use std::env::set_current_dir;
use std::sync::Once;

use crate::Bundle;

/// Between them, these reach every writer. A bundle's captures are in its folder `run`.
pub const ON_CAPTURES: &[&str] = &[
    "merge run -o out/ -v",
    "merge run -o out/ --json --overhead --flows all --align causal",
    "merge run -o out/ --combine --detail tasks --from 1us",
    "merge run -o out.json --combine --overhead",
    "report run --full --barrier *wait*",
    "report run --classic --ranks 0",
    "report run --format html --align auto --replay 1",
    "check run --write-baseline new.toml --tensorboard out",
    "diff run run --format html",
];

/// The commands that read `gate.toml` and `saved.json`, or the rules and the flags.
pub const ON_SETTINGS: &[&str] = &[
    "merge run -o out/",
    "list run",
    "check run --gate gate.toml",
    "check saved.json --gate gate.toml --format markdown",
    "check saved.json --write-baseline new.toml --tensorboard out",
    "report saved.json --full -v",
    "diff saved.json run --full",
    "diff run saved.json --gate gate.toml",
];

/// What a bundle's file `flags` may set, one to a line. None of them takes a path or opens a port.
const FLAGS: &[&str] = &[
    "--barrier=",
    "--dispatch=",
    "--dispatch-id=",
    "--from=",
    "--max-drift-ppm=",
    "--rank-pid=",
    "--ranks=",
    "--signal=",
    "--to=",
];

/// Unpacks `bundle` into a new folder, and there runs the one of `commands` that it chooses.
pub fn execute(bundle: &Bundle, commands: &[&str]) {
    static ONE_THREAD: Once = Once::new();
    ONE_THREAD.call_once(|| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
        pool.build_global().expect("nothing has used rayon yet");
    });

    let home = std::env::current_dir().expect("a current folder");
    let scratch = tempfile::tempdir().expect("a scratch folder");
    bundle.unpack(scratch.path());
    let flags = std::fs::read_to_string(scratch.path().join("flags")).unwrap_or_default();
    let flags = flags.lines().filter(|line| FLAGS.iter().any(|flag| line.starts_with(flag)));
    let command = commands[usize::from(bundle.choice) % commands.len()].split(' ');

    set_current_dir(&scratch).expect("the scratch folder");
    swimlane_merge::run(["swimlane-merge"].into_iter().chain(command).chain(flags));
    set_current_dir(home).expect("the former folder");
}
