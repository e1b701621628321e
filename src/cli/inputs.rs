//! The arguments that every command shares: what to read, and how to place it.

use std::path::PathBuf;

use clap::ValueEnum;
use swimlane_capture::{Form, Pin, ReadOptions};
use swimlane_model::Code;
use swimlane_timeline::{Align, Options, RankSet, Rule, Rules, Selector};

use super::console;
use crate::plan::Request;

const CHOOSING: &str = "Choosing";
const LINKS: &str = "Clocks and links";
const FILES: &str = "Files of a simpler run (found without these, as a rule)";

#[derive(Clone, clap::Args)]
pub(super) struct InputArgs {
    /// The dispatch that has a capture in a dN folder, or a name that `list` prints
    #[arg(long, value_name = "dN", value_parser = parse_dispatch, help_heading = CHOOSING)]
    dispatch: Option<DispatchChoice>,
    /// The dispatch with this identity
    #[arg(long, value_name = "RUN_ID:TASK_SLOT", value_parser = parse_id, help_heading = CHOOSING)]
    #[arg(conflicts_with = "dispatch")]
    dispatch_id: Option<DispatchChoice>,
    /// Only these ranks, such as 0,2-5
    #[arg(long, help_heading = CHOOSING)]
    ranks: Option<RankSet>,
    /// Refuse a dispatch that has an assumption or a warning
    #[arg(long, help_heading = CHOOSING)]
    strict: bool,
    /// Accept these assumptions and warnings under --strict
    #[arg(long, value_name = "CODE", value_delimiter = ',', help_heading = CHOOSING)]
    allow: Vec<String>,

    /// No rank leaves this kernel before all have entered it: a name, a glob, or a label like r1t1
    #[arg(long, value_name = "KERNEL", value_parser = Rule::barrier, help_heading = LINKS)]
    barrier: Vec<Rule>,
    /// No rank's WAIT kernel ends before every rank's SENDER has started
    #[arg(long, value_name = "SENDER=WAIT", value_parser = Rule::signal, help_heading = LINKS)]
    signal: Vec<Rule>,
    /// The rules file [default: the nearest swimlane-merge.toml]
    #[arg(long, value_name = "FILE", help_heading = LINKS)]
    rules: Option<PathBuf>,
    /// Use only recorded and declared links
    #[arg(long, help_heading = LINKS)]
    no_infer: bool,
    /// What may place a rank [default: the rules file's `align`, or else host]
    #[arg(long, value_enum, overrides_with = "align", help_heading = LINKS)]
    align: Option<AlignArg>,
    #[command(flatten)]
    reading: ReadingArgs,

    /// Print every warning, and each rank's file, evidence and counts
    #[arg(short, long)]
    pub(super) verbose: bool,

    /// All the command's arguments, as they were typed.
    #[arg(skip)]
    pub(super) arguments: Vec<String>,
}

/// The arguments that act while the records are read.
#[derive(Clone, clap::Args)]
pub(super) struct ReadingArgs {
    /// How far each clock's rate may be from nominal
    #[arg(long, value_name = "PPM", default_value_t = 100, help_heading = LINKS)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=100_000))]
    max_drift_ppm: u32,

    /// A name map, from func id to kernel name
    #[arg(long, value_name = "FILE", help_heading = FILES)]
    func_names: Option<PathBuf>,
    /// A kernel_config.py to take names from; it is read, never run
    #[arg(short, long, value_name = "FILE", help_heading = FILES)]
    kernel_config: Option<PathBuf>,
    /// The task graph
    #[arg(long, value_name = "FILE", help_heading = FILES)]
    deps_json: Option<PathBuf>,
    /// A host log, instead of those in the run's folder; may be repeated
    #[arg(long, value_name = "FILE", help_heading = FILES)]
    host_log: Vec<PathBuf>,
    /// The host process, and the invocation, that ran a rank; may be repeated
    #[arg(long, value_name = "RANK=PID[:INV]", value_parser = parse_pin, help_heading = FILES)]
    rank_pid: Vec<Pin>,
}

impl ReadingArgs {
    /// The options for reading with nothing to be drawn.
    pub(super) fn options(&self) -> ReadOptions {
        ReadOptions {
            draw: false,
            max_drift_ppm: self.max_drift_ppm,
            func_names: self.func_names.clone(),
            kernel_config: self.kernel_config.clone(),
            deps_json: self.deps_json.clone(),
            host_logs: self.host_log.clone(),
            pins: self.rank_pid.clone(),
            ..ReadOptions::default()
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum AlignArg {
    /// One host's clock, tightened by links
    Host,
    /// Links alone: for several hosts, or ranks with no calibration
    Causal,
    /// As host, and as causal where that would refuse
    Auto,
}

/// A dispatch, and perhaps the form of its records.
#[derive(Clone, Debug)]
pub(crate) struct DispatchChoice {
    pub(crate) selector: Selector,
    pub(crate) form: Option<Form>,
}

impl InputArgs {
    /// An unknown code is no error, since a script may name one from another version.
    pub(super) fn warn_of_unknown_codes(&self) {
        for name in self.allow.iter().filter(|name| name.parse::<Code>().is_err()) {
            let similarity = |code: &Code| strsim::jaro(&name.to_lowercase(), code.name());
            let mut codes = Code::ALL.to_vec();
            codes.sort_by(|a, b| similarity(b).total_cmp(&similarity(a)));
            let nearest = Vec::from_iter(codes.iter().take(3).map(|code| code.name())).join(", ");
            let message = format!(
                "`--allow {name}` allows nothing, since no assumption or warning has that code. \
                 The nearest are {nearest}"
            );
            console::tell("warning", &message);
        }
    }

    /// The request for `paths`, with nothing to be drawn.
    pub(super) fn request(&self, paths: Vec<PathBuf>) -> Request {
        let choice = self.dispatch.as_ref().or(self.dispatch_id.as_ref());
        let codes = self.allow.iter().filter_map(|name| name.parse().ok());
        let declared = self.barrier.iter().chain(&self.signal).cloned().collect();
        let align = self.align.map(|align| match align {
            AlignArg::Host => Align::Host,
            AlignArg::Causal => Align::Causal,
            AlignArg::Auto => Align::Auto,
        });
        Request {
            replayed: Default::default(),
            paths,
            selector: choice.map(|choice| choice.selector.clone()),
            ranks: self.ranks.clone(),
            read: ReadOptions {
                form: choice.and_then(|choice| choice.form),
                ..self.reading.options()
            },
            merge: Options {
                max_drift_ppm: self.reading.max_drift_ppm,
                rules: Rules { declared, no_infer: self.no_infer, align },
                strict: self.strict.then(|| codes.collect()),
            },
            rules_file: self.rules.clone(),
            arguments: self.arguments.clone(),
        }
    }
}

pub(crate) fn parse_dispatch(text: &str) -> Result<DispatchChoice, String> {
    let (name, form) = split_form(text.trim_end_matches('/'));
    let selector = match name.strip_prefix('d').unwrap_or(name).parse() {
        Ok(index) => Selector::Index(index),
        Err(_) if name.is_empty() => return Err("expected a dispatch, such as d3".to_owned()),
        Err(_) => Selector::Name(name.to_owned()),
    };
    Ok(DispatchChoice { selector, form })
}

fn parse_id(text: &str) -> Result<DispatchChoice, &'static str> {
    let (id, form) = split_form(text);
    let numbers =
        id.split_once(':').and_then(|(run, slot)| Some((run.parse().ok()?, slot.parse().ok()?)));
    let (run, slot) = numbers.ok_or("expected two numbers, such as 4:0")?;
    Ok(DispatchChoice { selector: Selector::Id(run, slot), form })
}

fn split_form(text: &str) -> (&str, Option<Form>) {
    match text.rsplit_once(':') {
        Some((rest, "fixed")) => (rest, Some(Form::Fixed)),
        Some((rest, "retained")) => (rest, Some(Form::Retained)),
        _ => (text, None),
    }
}

fn parse_pin(text: &str) -> Result<Pin, &'static str> {
    let pin = || {
        let (rank, process) = text.split_once('=')?;
        let (pid, invocation) = match process.split_once(':') {
            Some((pid, invocation)) => (pid, Some(invocation.parse().ok()?)),
            None => (process, None),
        };
        Some(Pin { rank: rank.parse().ok()?, pid: pid.parse().ok()?, invocation })
    };
    pin().ok_or("expected a rank and a pid, such as 0=2395110 or 0=2395110:22")
}
