//! `swimlane-merge list`.

use std::path::PathBuf;

use serde_json::json;
use swimlane_report::{Status, plain, plain_json};
use swimlane_timeline::{RefusalCode, wording};

use super::console;
use super::inputs::Inputs;
use super::progress::Progress;
use crate::failure::{Exit, Failure};
use crate::plan::{Plan, Step};

/// Records of this size are placed in the blink of an eye. Larger ones are parsed only on request.
const QUICK_BYTES: u64 = 4 << 20;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A run's folder, or a folder above it
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Read the records and check the clocks, however large the run
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    inputs: Inputs,
}

/// Whether a dispatch can merge.
enum Verdict {
    Mergeable,
    /// Its identities are in order; its records were not read.
    Complete,
    Refused {
        code: String,
        message: String,
    },
    Failed(String),
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    args.inputs.warn_of_unknown_codes();
    let progress = Progress::start();
    let plan = Plan::new(&args.inputs.request(args.paths))?;
    progress.size_to(&plan);
    let verify = args.verify || plan.steps().map(Step::bytes).sum::<u64>() <= QUICK_BYTES;
    let steps = plan.steps().inspect(|&step| progress.begin(step));
    let rows: Vec<_> = steps.map(|step| (step, Verdict::of(step, verify))).collect();
    drop(progress);

    let report = plan.report(Vec::new());
    console::diagnose(&report, args.inputs.verbose);
    console::print(&if args.json { to_json(&rows) } else { table(&rows) })?;
    Ok(Exit::Done)
}

impl Verdict {
    fn of(step: Step<'_>, verify: bool) -> Self {
        let refused = |code: RefusalCode, message: &str| Self::Refused {
            code: code.name().to_owned(),
            message: message.to_owned(),
        };
        match &step.dispatch.refusal {
            Some(refusal) => refused(refusal.code, &refusal.message),
            None if !verify => Self::Complete,
            None => match step.place() {
                Ok(_) => Self::Mergeable,
                Err(stopped) => match (stopped.status, stopped.refusal) {
                    (Status::Refused, Some(refusal)) => {
                        Self::Refused { code: refusal.code, message: refusal.message }
                    }
                    _ => Self::Failed(stopped.error.unwrap_or_default()),
                },
            },
        }
    }

    fn words(&self) -> String {
        match self {
            Self::Mergeable => "yes".to_owned(),
            Self::Complete => "complete; `--verify` checks its clocks".to_owned(),
            Self::Refused { code, message } => {
                let cause = message.lines().next().unwrap_or_default();
                format!("no, {code}: {}", cause.trim_end_matches(':'))
            }
            Self::Failed(error) => format!("no: {error}"),
        }
    }
}

fn ids(step: Step<'_>) -> impl Iterator<Item = String> {
    step.dispatch.ids.iter().map(|(run, slot)| format!("{run}:{slot}"))
}

fn to_json(rows: &[(Step<'_>, Verdict)]) -> String {
    let entry = |(step, verdict): &(Step<'_>, Verdict)| {
        let Step { run, dispatch } = *step;
        let files =
            dispatch.members.iter().map(|&at| run.job.sources[at].path.display().to_string());
        let (status, refusal, error) = match verdict {
            Verdict::Mergeable => ("mergeable", None, None),
            Verdict::Complete => ("complete", None, None),
            Verdict::Refused { code, message } => {
                ("refused", Some(json!({ "code": code, "message": message })), None)
            }
            Verdict::Failed(error) => ("failed", None, Some(error)),
        };
        json!({
            "name": dispatch.name,
            "run": run.job.root.display().to_string(),
            "ids": Vec::from_iter(ids(*step)),
            "ranks": Vec::from_iter(dispatch.ranks.iter().map(|rank| rank.number)),
            "files": Vec::from_iter(files),
            "status": status,
            "refusal": refusal,
            "error": error,
        })
    };
    let dispatches = Vec::from_iter(rows.iter().map(entry));
    plain_json(format!("{:#}", json!({ "schema_version": 1, "dispatches": dispatches })))
}

fn table(rows: &[(Step<'_>, Verdict)]) -> String {
    let cells = |(step, verdict): &(Step<'_>, Verdict)| {
        let dispatch = step.dispatch;
        let id = match dispatch.ids.len() {
            0 => "-".to_owned(),
            1 => ids(*step).collect(),
            _ => ids(*step).take(1).chain([" (one by one)".to_owned()]).collect(),
        };
        let folders = wording::list(dispatch.indexes.iter().map(|index| format!("d{index}")), " ");
        [dispatch.name.clone(), id, folders, wording::ranks(&dispatch.ranks), verdict.words()]
    };
    let mut text = String::new();
    for rows in rows.chunk_by(|(a, _), (b, _)| a.run.job.root == b.run.job.root) {
        let head = ["dispatch", "id", "in", "members", "can merge"].map(str::to_owned);
        let lines: Vec<_> = [head].into_iter().chain(rows.iter().map(cells)).collect();
        let width = |column: usize| {
            lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
        };
        let [a, b, c, d] = [0, 1, 2, 3].map(width);
        text += &format!("{}\n", plain(&rows[0].0.run.job.root.display().to_string()));
        for [name, id, folders, ranks, verdict] in &lines {
            text += &plain(&format!("  {name:a$}  {id:b$}  {folders:c$}  {ranks:d$}  {verdict}"));
            text.push('\n');
        }
    }
    text
}
