//! `swimlane-merge check`.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use swimlane_capture::{ReadError, read_text};
use swimlane_report::{Gate, Metrics};

use swimlane_timeline::Replayed;

use super::analyse::{PrintArgs, report_on};
use super::console;
use super::inputs::InputArgs;
use crate::failure::{Exit, Failure};
use crate::output;

const NEW_GATE: &str = "Correct it, or write a new one from a good run with `--write-baseline`";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("job").required(true).multiple(true))]
pub(super) struct CheckArgs {
    /// A run, a folder of runs, or saved JSON reports
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The gate file, in TOML
    #[arg(long, value_name = "FILE", group = "job")]
    gate: Option<PathBuf>,
    /// Take this run as good and write the gate file, to FILE or else to that of --gate
    #[arg(long, value_name = "FILE", num_args = 0..=1, group = "job")]
    #[expect(clippy::option_option, reason = "clap's type for a flag whose value is optional")]
    write_baseline: Option<Option<PathBuf>>,
    /// Also write every metric into DIR as TensorBoard scalar events
    #[arg(long, value_name = "DIR", group = "job")]
    tensorboard: Option<PathBuf>,
    #[command(flatten)]
    printing: PrintArgs,
    #[command(flatten)]
    pub(super) inputs: InputArgs,
}

pub(super) fn run(args: CheckArgs) -> Result<Exit, Failure> {
    let (gate, baseline) = match (args.gate, args.write_baseline) {
        (gate, None) => (gate.as_deref().map(read_gate_with_baselines).transpose()?, None),
        (Some(file), Some(None)) | (None, Some(Some(file))) => (None, Some(file)),
        _ => {
            return Err(Failure::Usage(
                "name the gate file once: `check PATH --gate FILE --write-baseline`.".to_owned(),
            ));
        }
    };
    let report = report_on(args.paths, &args.inputs, Replayed::All)?;
    let (metrics, exit) = (Metrics::of(&report), Exit::of(&report));
    if let Some(folder) = &args.tensorboard {
        write_events(folder, &metrics)?;
    }
    match baseline {
        Some(file) if exit == Exit::Done => write_baseline(&file, &metrics)?,
        Some(_) => console::tell(
            "error",
            "no baseline was written: it needs a run in which every dispatch merges.",
        ),
        None => {}
    }
    let Some(gate) = gate else { return Ok(exit) };
    let judgement = gate.check(&metrics);
    args.printing.print(&judgement)?;
    Ok(exit.and(Exit::of_gate(&judgement)))
}

pub(super) fn read_gate(path: &Path) -> Result<Gate, ReadError> {
    let text = read_text(path)?;
    Gate::parse(&text).map_err(|cause| ReadError::new(path, cause, NEW_GATE))
}

fn read_gate_with_baselines(path: &Path) -> Result<Gate, ReadError> {
    let gate = Some(read_gate(path)?).filter(Gate::has_baselines);
    gate.ok_or_else(|| {
        ReadError::new(path, "no metric has a baseline, so it checks nothing", NEW_GATE)
    })
}

fn write_baseline(path: &Path, metrics: &Metrics) -> Result<(), Failure> {
    let refuse = |cause: &str, remedy| Failure::Write {
        path: path.to_owned(),
        cause: cause.to_owned(),
        remedy,
    };
    let is_gate = |text: String| text.is_empty() || text.contains("[[metric");
    if path.is_file() && !read_text(path).is_ok_and(is_gate) {
        return Err(refuse("it exists and is not a gate file", "Name another file"));
    }
    let text = Gate::baseline(metrics)
        .ok_or_else(|| refuse("the run has no metrics", "Use a run in which kernels ran"))?;
    output::write(path, |out| out.write_all(text.as_bytes()))?;
    console::tell("wrote", &path.display().to_string());
    Ok(())
}

fn write_events(folder: &Path, metrics: &Metrics) -> Result<(), Failure> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let name =
        format!("events.out.tfevents.{}.swimlane-merge.{}", now.as_secs(), std::process::id());
    output::write(&folder.join(name), |out| {
        out.write_all(&metrics.tensorboard_events(now.as_secs_f64()))
    })
}
