//! The `swimlane-merge` command.

fn main() -> std::process::ExitCode {
    swimlane_merge::run(std::env::args_os())
}
