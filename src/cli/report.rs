//! `swimlane-merge report`.

use std::path::PathBuf;

use swimlane_timeline::Replayed;

use super::analyse::{PrintArgs, report_on};
use super::console;
use super::inputs::InputArgs;
use crate::failure::{Exit, Failure};
use crate::plan::{Plan, Request};

#[derive(clap::Args)]
pub(super) struct ReportArgs {
    /// A run's folder, a folder above it, one capture's folder, files, or saved JSON reports
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    printing: PrintArgs,
    /// Print the statistics table of simpler's converter, for one capture
    #[arg(long, conflicts_with_all = ["format", "json", "full"])]
    classic: bool,
    /// How many ranks to replay: a number, all, or auto, which takes a sample of a very large job
    #[arg(long, value_name = "RANKS", default_value = "auto", value_parser = parse_replayed)]
    replay: Replayed,
    #[command(flatten)]
    pub(super) inputs: InputArgs,
}

pub(super) fn run(args: ReportArgs) -> Result<Exit, Failure> {
    if args.classic {
        return classic(&args.inputs.request(args.paths), args.inputs.verbose);
    }
    let report = report_on(args.paths, &args.inputs, args.replay)?;
    args.printing.print(&report)?;
    Ok(Exit::of(&report))
}

fn parse_replayed(text: &str) -> Result<Replayed, &'static str> {
    match text {
        "all" => Ok(Replayed::All),
        "auto" => Ok(Replayed::AsManyAsFit),
        _ => {
            text.parse().map(Replayed::About).map_err(|_| "expected a number above 0, all or auto")
        }
    }
}

fn classic(request: &Request, verbose: bool) -> Result<Exit, Failure> {
    let plan = Plan::new(request)?;
    let all_work: Vec<_> = plan.work().collect();
    let work = match all_work.as_slice() {
        [work] if work.dispatch.members.len() <= 1 => work,
        _ => {
            let message = "`--classic` is the table of one capture. Name its file or folder, or \
                           choose it with `--dispatch` and `--ranks`.";
            return Err(Failure::Usage(message.to_owned()));
        }
    };
    let (dispatch_report, table) = match work.merge() {
        Ok(timeline) => (work.merged(&timeline), swimlane_compat::classic_table(&timeline)),
        Err(stopped) => (*stopped, String::new()),
    };
    let report = plan.report(vec![dispatch_report]);
    console::diagnose(&report, verbose);
    console::print(&table)?;
    Ok(Exit::of(&report))
}
