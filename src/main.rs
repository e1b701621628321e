//! The `swimlane-merge` command.

#[global_allocator]
static ALLOCATOR: swimlane_memory::Allocator = swimlane_memory::Allocator;

fn main() -> std::process::ExitCode {
    swimlane_memory::tune_allocator();
    swimlane_memory::watch_control_group();
    swimlane_merge::run(std::env::args_os())
}
