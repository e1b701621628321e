//! The command line: one file a command.

mod analyse;
mod check;
mod console;
mod diff;
mod digest;
mod inputs;
mod list;
mod merge;
mod progress;
mod report;
mod serve;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub(crate) use self::inputs::parse_dispatch;
use crate::failure::{Exit, Failure};

const AFTER_HELP: &str = "\
Examples:
  swimlane-merge dfx_outputs --dispatch d3    write dfx_outputs/swimlane_d3.pftrace
  swimlane-merge report dfx_outputs           say which rank was late, where and why
  swimlane-merge list dfx_outputs             show the dispatches

Exit status: 0 done, 1 unreadable or unwritable, 2 usage, 3 refused, 4 regression.";

/// Puts the per-rank traces of a multi-card job on one clock, and says which rank held the others up.
#[derive(Parser)]
#[command(name = "swimlane-merge", version, after_help = AFTER_HELP)]
#[command(args_conflicts_with_subcommands = true, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    merge: merge::MergeArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Write a Perfetto trace of each dispatch (the default command)
    Merge(merge::MergeArgs),
    /// Show the dispatches, their ranks, and whether each can merge
    List(list::ListArgs),
    /// Say who waited for whom, and write no trace
    Report(report::ReportArgs),
    /// Compare two runs, and tell change from noise
    Diff(diff::DiffArgs),
    /// Judge a run against a gate file, or write that file from a good run
    Check(check::CheckArgs),
    /// Reduce each rank's trace to a small file that the other commands read
    Digest(digest::DigestArgs),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the `swimlane-merge` command. `args` begins with the program's name.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let exit = match Cli::try_parse_from(&args) {
        Ok(cli) => {
            let mut command = cli.command.unwrap_or(Command::Merge(cli.merge));
            if let Some(inputs) = command.inputs() {
                inputs.arguments.extend(args.iter().skip(1).map(|it| it.display().to_string()));
                inputs.warn_of_unknown_codes();
            }
            command.run().unwrap_or_else(|failure| {
                console::tell("error", &failure.to_string());
                failure.exit()
            })
        }
        Err(error) => {
            // There is nowhere left to report a failure to print.
            let _ = error.print();
            if error.use_stderr() { Exit::Usage } else { Exit::Done }
        }
    };
    ExitCode::from(exit as u8)
}

impl Command {
    fn inputs(&mut self) -> Option<&mut inputs::InputArgs> {
        match self {
            Self::Merge(args) => Some(&mut args.inputs),
            Self::List(args) => (!args.locate).then_some(&mut args.inputs),
            Self::Report(args) => Some(&mut args.inputs),
            Self::Diff(args) => Some(&mut args.inputs),
            Self::Check(args) => Some(&mut args.inputs),
            Self::Digest(_) | Self::Completions { .. } => None,
        }
    }

    fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Merge(args) => merge::run(args),
            Self::List(args) => list::run(args),
            Self::Report(args) => report::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Check(args) => check::run(args),
            Self::Digest(args) => digest::run(&args),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "swimlane-merge", &mut script);
                console::print(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
            }
        }
    }
}
