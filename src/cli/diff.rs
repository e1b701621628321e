//! `swimlane-merge diff`.

use std::path::PathBuf;

use swimlane_report::{Diff, Metrics};

use swimlane_timeline::Replayed;

use super::analyse::{PrintArgs, report_on};
use super::check::read_gate;
use super::inputs::InputArgs;
use crate::failure::{Exit, Failure};

#[derive(clap::Args)]
pub(super) struct DiffArgs {
    /// A run, a folder of runs, a saved JSON report, or a folder of those
    before: PathBuf,
    /// The same for the other side
    after: PathBuf,
    /// Judge AFTER against BEFORE by this gate's thresholds, and exit with 4 on a regression
    #[arg(long, value_name = "FILE")]
    gate: Option<PathBuf>,
    #[command(flatten)]
    printing: PrintArgs,
    #[command(flatten)]
    pub(super) inputs: InputArgs,
}

pub(super) fn run(args: DiffArgs) -> Result<Exit, Failure> {
    let gate = args.gate.as_deref().map(read_gate).transpose()?;
    let before = report_on(vec![args.before], &args.inputs, Replayed::All)?;
    let after = report_on(vec![args.after], &args.inputs, Replayed::All)?;
    let exit = Exit::of(&before).and(Exit::of(&after));
    let (before, after) = (Metrics::of(&before), Metrics::of(&after));
    let Some(gate) = gate else {
        return args.printing.print(&Diff::new(&before, &after)).map(|()| exit);
    };
    let judgement = gate.compare(&before, &after);
    args.printing.print(&judgement)?;
    Ok(exit.and(Exit::of_gate(&judgement)))
}
