//! `swimlane-merge report`.

use std::path::PathBuf;

use clap::ValueEnum;
use swimlane_report::{Length, Report};

use super::console;
use super::inputs::Inputs;
use super::progress::Progress;
use crate::failure::{Exit, Failure};
use crate::plan::{Plan, Request};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A run's folder, a folder above it, one capture's folder, or files
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Style,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print every row of every table
    #[arg(long)]
    full: bool,
    /// Print the statistics table of simpler's converter, for one capture
    #[arg(long, conflicts_with_all = ["format", "json", "full"])]
    classic: bool,
    #[command(flatten)]
    inputs: Inputs,
}

/// How a result is printed.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Style {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let request = args.inputs.request(args.paths);
    if args.classic {
        return classic(&request, args.inputs.verbose);
    }
    let report = analyse(&request)?;
    console::diagnose(&report, args.inputs.verbose);
    let length = if args.full { Length::Full } else { Length::Short };
    console::print(&match if args.json { Style::Json } else { args.format } {
        Style::Text => report.text(length),
        Style::Json => report.to_json(),
        Style::Markdown => report.markdown(length),
    })?;
    Ok(Exit::of(&report))
}

/// Reads and places each dispatch in turn.
pub(super) fn analyse(request: &Request) -> Result<Report, Failure> {
    let progress = Progress::start();
    let plan = Plan::new(request)?;
    progress.size_to(&plan);
    let accounts = plan.steps().inspect(|&step| progress.begin(step)).map(|step| step.account());
    Ok(plan.report(accounts.collect()))
}

fn classic(request: &Request, verbose: bool) -> Result<Exit, Failure> {
    let plan = Plan::new(request)?;
    let steps: Vec<_> = plan.steps().collect();
    let step = match steps.as_slice() {
        [step] if step.dispatch.members.len() <= 1 => step,
        _ => {
            let message = "`--classic` is the table of one capture. Name its file or folder, or \
                           choose it with `--dispatch` and `--ranks`.";
            return Err(Failure::Usage(message.to_owned()));
        }
    };
    let (account, table) = match step.place() {
        Ok(timeline) => (step.merged(&timeline), swimlane_compat::classic_table(&timeline)),
        Err(stopped) => (*stopped, String::new()),
    };
    let report = plan.report(vec![account]);
    console::diagnose(&report, verbose);
    console::print(&console::plain_lines(&table))?;
    Ok(Exit::of(&report))
}
