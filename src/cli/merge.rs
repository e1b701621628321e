//! `swimlane-merge [merge]`.

use std::path::PathBuf;

use clap::ValueEnum;
use swimlane_capture::FlowDetail;
use swimlane_emit::Detail;
use swimlane_model::View;
use swimlane_report::Printable;

use super::console;
use super::inputs::InputArgs;
use super::progress::Progress;
use super::serve;
use crate::convert::{Converted, OutputOptions, convert};
use crate::failure::{Exit, Failure};
use crate::filter::{TimeArg, TraceFilter};
use crate::output::TraceFormat;
use crate::rows_only::RowsOnly;

const TRACE: &str = "What the trace shows";

#[derive(clap::Args)]
pub(super) struct MergeArgs {
    /// A run's folder, a folder above it, one capture's folder, or files
    /// [default: the newest run under outputs/ or build_output/]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The trace, or a folder for the traces. A .json ending gives Chrome JSON, and .gz compresses
    /// [default: swimlane_NAME.pftrace in the run's folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the report as JSON instead of the summary
    #[arg(long)]
    json: bool,
    /// Put all dispatches in one trace
    #[arg(long)]
    combine: bool,
    /// Open the trace in ui.perfetto.dev, serving it once on 127.0.0.1:9001
    #[arg(long)]
    open: bool,

    #[command(flatten)]
    pub(super) inputs: InputArgs,

    /// Only what runs from then: a time after the first kernel, like 2.5ms, or a timestamp in ns
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, help_heading = TRACE)]
    from: Option<TimeArg>,
    /// Only what runs until then
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, help_heading = TRACE)]
    to: Option<TimeArg>,
    /// Only these views, separated by commas
    #[arg(long, value_enum, value_delimiter = ',', help_heading = TRACE)]
    views: Option<Vec<ViewArg>>,
    /// How much to draw of each rank [default: blocks, or rows if the job is too large to open]
    #[arg(long, value_enum, help_heading = TRACE)]
    detail: Option<DetailArg>,
    /// Arrows inside a rank: one an edge, or the scheduler's for each block too
    /// [default: logical; all in Chrome JSON]
    #[arg(long, value_enum, help_heading = TRACE)]
    flows: Option<FlowsArg>,
    /// Add counters of idle cores, ready tasks and scheduler overhead
    #[arg(long, help_heading = TRACE)]
    overhead: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ViewArg {
    Host,
    Orchestrator,
    #[value(alias = "graph-execution")]
    Graph,
    Lifecycle,
    Scheduler,
    SchedulerView,
    #[value(alias = "worker-view")]
    Worker,
}

#[derive(Clone, Copy, ValueEnum)]
enum DetailArg {
    /// One bar for each block on its core
    Blocks,
    /// One bar for each task
    Tasks,
    /// Only the row of compute and waits
    Rows,
    /// That row, and everything of the suspects and of one typical peer
    Suspects,
}

#[derive(Clone, Copy, ValueEnum)]
enum FlowsArg {
    None,
    Logical,
    All,
}

pub(super) fn run(args: MergeArgs) -> Result<Exit, Failure> {
    let mut target = args.target()?;
    let mut request = args.inputs.request(args.paths);
    request.read.overhead = args.overhead;
    request.read.flows = match args.flows {
        None => target.default_flows(),
        Some(FlowsArg::None) => FlowDetail::None,
        Some(FlowsArg::Logical) => FlowDetail::Logical,
        Some(FlowsArg::All) => FlowDetail::All,
    };

    let progress = Progress::start();
    let plan = target.plan(request)?;
    if args.open && !args.combine && plan.work().count() > 1 {
        let message =
            "`--open` opens one trace. Choose a dispatch with `--dispatch`, or add `--combine`.";
        return Err(Failure::Usage(message.to_owned()));
    }
    progress.set_total(&plan);
    let Converted { report, traces } = convert(&plan, &target, |work| progress.begin(work))?;
    drop(progress);

    console::diagnose(&report, args.inputs.verbose);
    console::print(&if args.json { report.to_json() } else { report.summary() })?;
    if let Some((trace, view)) = traces.first().filter(|_| args.open) {
        serve::open(trace, *view)?;
    }
    Ok(Exit::of(&report))
}

impl MergeArgs {
    fn target(&self) -> Result<OutputOptions, Failure> {
        let view = |view: &ViewArg| match view {
            ViewArg::Host => View::Host,
            ViewArg::Orchestrator => View::Orchestrator,
            ViewArg::Graph => View::GraphExecution,
            ViewArg::Lifecycle => View::Lifecycle,
            ViewArg::Scheduler => View::Scheduler,
            ViewArg::SchedulerView => View::SchedulerView,
            ViewArg::Worker => View::Worker,
        };
        let filter = TraceFilter {
            from: self.from,
            to: self.to,
            views: self.views.as_ref().map(|views| views.iter().map(view).collect()),
            detail: match self.detail {
                Some(DetailArg::Tasks) => Detail::Tasks,
                _ => Detail::Blocks,
            },
        };
        let thinned =
            self.from.or(self.to).is_some() || self.views.is_some() || self.detail.is_some();
        let rows_only = match self.detail {
            Some(DetailArg::Rows) => Some(RowsOnly::AsAsked),
            Some(DetailArg::Suspects) => Some(RowsOnly::WithSuspects),
            _ => None,
        };
        let (output, combine) = (self.output.clone(), self.combine);
        let target = OutputOptions { output, combine, filter, is_chosen: thinned, rows_only };
        let problem = match (self.from, self.to) {
            _ if thinned && target.format() == TraceFormat::ChromeJson => {
                "`--from`, `--to`, `--views` and `--detail` apply to a Perfetto trace, not to Chrome JSON."
            }
            (Some(TimeArg::Offset(from)), Some(TimeArg::Offset(to)))
            | (Some(TimeArg::Absolute(from)), Some(TimeArg::Absolute(to)))
                if from > to =>
            {
                "`--from` is later than `--to`."
            }
            _ => return Ok(target),
        };
        Err(Failure::Usage(problem.to_owned()))
    }
}
