//! `swimlane-merge list`.

use std::path::PathBuf;

use serde_json::json;
use swimlane_capture::{Location, locate};
use swimlane_report::{Refusal, Table, plain, plain_json};
use swimlane_timeline::wording;

use super::console;
use super::inputs::InputArgs;
use super::progress::Progress;
use crate::failure::{Exit, Failure};
use crate::plan::{DispatchWork, Plan};

/// Records up to this size merge at once. Larger ones are parsed only with `--verify`.
const QUICK_BYTES: u64 = 4 << 20;

#[derive(clap::Args)]
pub(super) struct ListArgs {
    /// A run's folder, or a folder above it
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Read the records and check the clocks, however large the run
    #[arg(long)]
    verify: bool,
    /// Take each PATH as one file, and print as JSON the folder of its run, or null if it is no capture
    #[arg(long, conflicts_with = "verify")]
    pub(super) locate: bool,
    #[command(flatten)]
    pub(super) inputs: InputArgs,
}

/// Whether a dispatch can merge.
enum Mergeability {
    Mergeable,
    /// Its identities are in order; its records were not read.
    Complete,
    Refused(Refusal),
    Failed(String),
}

pub(super) fn run(args: ListArgs) -> Result<Exit, Failure> {
    if args.locate {
        return console::print(&locations(&args.paths)).map(|()| Exit::Done);
    }
    let progress = Progress::start();
    let plan = Plan::new(&args.inputs.request(args.paths))?;
    progress.set_total(&plan);
    let verify = args.verify || plan.work().map(DispatchWork::bytes).sum::<u64>() <= QUICK_BYTES;
    let all_work = plan.work().inspect(|&work| progress.begin(work));
    let rows: Vec<_> = all_work.map(|work| (work, Mergeability::of(work, verify))).collect();
    drop(progress);

    let report = plan.report(Vec::new());
    console::diagnose(&report, args.inputs.verbose);
    console::print(&if args.json { to_json(&rows) } else { table(&rows) })?;
    Ok(Exit::Done)
}

impl Mergeability {
    fn of(work: DispatchWork<'_>, verify: bool) -> Self {
        let stopped = match &work.dispatch.refusal {
            Some(refusal) => work.refused(refusal, &[]),
            None if !verify => return Self::Complete,
            None => match work.merge() {
                Ok(_) => return Self::Mergeable,
                Err(stopped) => *stopped,
            },
        };
        stopped.refusal.map_or(Self::Failed(stopped.error.unwrap_or_default()), Self::Refused)
    }

    fn words(&self) -> String {
        match self {
            Self::Mergeable => "yes".to_owned(),
            Self::Complete => "complete; `--verify` checks its clocks".to_owned(),
            Self::Refused(Refusal { code, message, .. }) => {
                let cause = message.lines().next().unwrap_or_default();
                format!("no, {code}: {}", cause.trim_end_matches(':'))
            }
            Self::Failed(error) => format!("no: {error}"),
        }
    }
}

fn locations(files: &[PathBuf]) -> String {
    let entry = |it: Location| json!({ "run": it.run.display().to_string(), "needs_folder": it.needs_folder });
    let files = Vec::from_iter(locate(files).into_iter().map(|location| location.map(entry)));
    plain_json(&format!("{:#}", json!({ "schema_version": 1, "files": files }))).into_owned()
}

fn ids(work: DispatchWork<'_>) -> impl Iterator<Item = String> {
    work.dispatch.ids.iter().map(|(run, slot)| format!("{run}:{slot}"))
}

fn to_json(rows: &[(DispatchWork<'_>, Mergeability)]) -> String {
    let entry = |(work, mergeability): &(DispatchWork<'_>, Mergeability)| {
        let DispatchWork { run, dispatch, .. } = *work;
        let files =
            dispatch.members.iter().map(|&at| run.input.sources[at].path.display().to_string());
        let (status, refusal, error) = match mergeability {
            Mergeability::Mergeable => ("mergeable", None, None),
            Mergeability::Complete => ("complete", None, None),
            Mergeability::Refused(Refusal { code, message, .. }) => {
                ("refused", Some(json!({ "code": code, "message": message })), None)
            }
            Mergeability::Failed(error) => ("failed", None, Some(error)),
        };
        json!({
            "name": dispatch.name,
            "run": run.input.root.display().to_string(),
            "ids": Vec::from_iter(ids(*work)),
            "ranks": Vec::from_iter(dispatch.ranks.iter().map(|rank| rank.number)),
            "files": Vec::from_iter(files),
            "status": status,
            "refusal": refusal,
            "error": error,
        })
    };
    let dispatches = Vec::from_iter(rows.iter().map(entry));
    plain_json(&format!("{:#}", json!({ "schema_version": 1, "dispatches": dispatches }))).into()
}

fn table(rows: &[(DispatchWork<'_>, Mergeability)]) -> String {
    let id = |work: DispatchWork<'_>| {
        Some(ids(work).next()? + if work.dispatch.ids.len() > 1 { " (one by one)" } else { "" })
    };
    let mut text = String::new();
    for rows in rows.chunk_by(|(a, _), (b, _)| a.run.input.root == b.run.input.root) {
        let table = Table::of(rows)
            .left("dispatch", |(work, _)| work.dispatch.name.clone())
            .left("id", |&(work, _)| id(work))
            .left("in", |(work, _)| {
                wording::list(work.dispatch.indexes.iter().map(|index| format!("d{index}")), " ")
            })
            .left("members", |(work, _)| wording::ranks(&work.dispatch.ranks))
            .left("can merge", |(_, mergeability)| mergeability.words());
        text += &format!("{}\n", plain(&rows[0].0.run.input.root.display().to_string()));
        for line in table.text() {
            text += &format!("  {line}\n");
        }
    }
    text
}
