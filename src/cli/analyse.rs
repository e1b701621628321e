//! The report on some paths, which may be captures or saved reports, and how to print a result.

use std::path::PathBuf;

use clap::ValueEnum;
use swimlane_capture::natural_order;
use swimlane_report::{Dispatch, Length, Printable, Report};
use swimlane_timeline::{Replayed, Selector};

use super::console;
use super::inputs::InputArgs;
use super::progress::Progress;
use crate::failure::Failure;
use crate::plan::{Plan, Request};
use crate::saved;

/// How a result is printed.
#[derive(Clone, Copy, clap::Args)]
pub(super) struct PrintArgs {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: PrintFormat,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print every row of every table
    #[arg(long)]
    full: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum PrintFormat {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

impl PrintArgs {
    pub(super) fn print(self, result: &impl Printable) -> Result<(), Failure> {
        let length = if self.full { Length::Full } else { Length::Short };
        console::print(&match if self.json { PrintFormat::Json } else { self.format } {
            PrintFormat::Text => result.text(length),
            PrintFormat::Json => result.to_json(),
            PrintFormat::Markdown => result.markdown(length),
            PrintFormat::Html => result.html(length),
        })
    }
}

/// The report on `paths`. Its warnings and refusals are printed.
pub(super) fn report_on(
    paths: Vec<PathBuf>,
    inputs: &InputArgs,
    replayed: Replayed,
) -> Result<Report, Failure> {
    let request = Request { replayed, ..inputs.request(paths) };
    let saved: Vec<_> = request.paths.iter().map(|path| saved::reports_at(path)).collect();
    let any_named = request.paths.iter().zip(&saved).any(|(path, saved)| saved.contains(path));
    let all_saved = !saved.is_empty() && saved.iter().all(|reports| !reports.is_empty());
    let progress = Progress::start();
    let report = match (any_named, all_saved) {
        (true, true) => read_saved(saved.concat(), &request)?,
        (true, false) => {
            return Err(Failure::Usage(
                "give either saved reports or captures, not both.".to_owned(),
            ));
        }
        // A report that was saved into its run's folder does not stand in for the run.
        (false, _) => match Plan::new(&request) {
            Ok(plan) => {
                progress.set_total(&plan);
                let all_work = plan.work().inspect(|&work| progress.begin(work));
                plan.report(all_work.map(|work| work.report()).collect())
            }
            Err(Failure::NoCaptures(_)) if all_saved => read_saved(saved.concat(), &request)?,
            Err(failure) => return Err(failure),
        },
    };
    drop(progress);
    console::diagnose(&report, inputs.verbose);
    Ok(report)
}

/// The chosen dispatches of saved reports, as one report.
fn read_saved(mut files: Vec<PathBuf>, request: &Request) -> Result<Report, Failure> {
    if request.ranks.is_some()
        || !request.merge.rules.declared.is_empty()
        || request.merge.strict.is_some()
    {
        let message = "`--ranks`, rules and `--strict` need the captures, not a saved report.";
        return Err(Failure::Usage(message.to_owned()));
    }
    let chosen = |dispatch: &Dispatch| match &request.selector {
        None => true,
        Some(id @ Selector::Id(..)) => dispatch.id == Some(id.to_string()),
        Some(name) => dispatch.name == name.to_string(),
    };
    let (mut dispatches, mut unused) = (Vec::new(), Vec::new());
    // The order of the paths is not that of the runs, since a shell puts `run10` before `run9`.
    files.sort_by_cached_key(|path| natural_order(path));
    for file in &files {
        let report = saved::read(file)?;
        dispatches.extend(report.dispatches.into_iter().filter(chosen));
        unused.extend(report.unused);
    }
    match &request.selector {
        Some(selector) if dispatches.is_empty() => {
            Err(Failure::Usage(format!("the saved reports have no dispatch {selector}.")))
        }
        _ => Ok(Report::new(dispatches, unused)),
    }
}
