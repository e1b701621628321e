//! The main job: each dispatch of a plan to its trace.

use std::path::{Path, PathBuf};

use swimlane_capture::FlowDetail;
use swimlane_clock::{Span, Time};
use swimlane_emit::Written;
use swimlane_model::Note;
use swimlane_report::{self as report, Report};
use swimlane_timeline::{Timeline, combinable, strict};

use crate::failure::Failure;
use crate::output::{self, Format, Guard};
use crate::plan::{Plan, Request, Step};
use crate::window::{Window, kernels_span};

/// What to write.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    /// A file, or a folder to write into. None means each run's folder.
    pub(crate) output: Option<PathBuf>,
    /// Whether all dispatches go into one trace.
    pub(crate) combine: bool,
    pub(crate) window: Window,
}

impl Target {
    pub(crate) fn format(&self) -> Format {
        self.output.as_deref().map_or(Format::Perfetto, Format::of)
    }

    /// The readers of Chrome JSON expect every arrow that simpler's converter draws.
    pub(crate) fn default_flows(&self) -> FlowDetail {
        match self.format() {
            Format::Perfetto => FlowDetail::Logical,
            Format::ChromeJson => FlowDetail::All,
        }
    }
}

/// What a conversion did.
pub(crate) struct Converted {
    pub(crate) report: Report,
    /// Each trace that was written, with the time in which its kernels ran.
    pub(crate) traces: Vec<(PathBuf, Option<Span<Time>>)>,
}

/// Writes the traces of `plan`, calling `begin` before each step. One dispatch is in memory at a
/// time, unless they are combined.
pub(crate) fn convert(
    plan: &Plan,
    request: &Request,
    target: &Target,
    mut begin: impl FnMut(Step<'_>),
) -> Result<Converted, Failure> {
    let given = target.output.as_deref();
    let batches: Vec<(PathBuf, Vec<Step<'_>>)> = match plan.runs.as_slice() {
        _ if !target.combine => output::paths(plan, given)?
            .into_iter()
            .zip(plan.steps().map(|step| vec![step]))
            .collect(),
        [run] => vec![(output::combined_path(run, given), plan.steps().collect())],
        runs => {
            return Err(Failure::Usage(format!(
                "`--combine` takes the dispatches of one run, but there are {} runs. Name one's folder.",
                runs.len()
            )));
        }
    };
    let mut writer = Writer {
        request,
        window: &target.window,
        given,
        guard: Guard::new(plan, request),
        traces: Vec::new(),
    };
    let mut accounts = Vec::new();
    for (path, steps) in batches {
        accounts.extend(writer.batch(&path, &steps, &mut begin));
    }
    Ok(Converted { report: plan.report(accounts), traces: writer.traces })
}

struct Writer<'a> {
    request: &'a Request,
    window: &'a Window,
    /// The user's `-o`.
    given: Option<&'a Path>,
    guard: Guard,
    traces: Vec<(PathBuf, Option<Span<Time>>)>,
}

impl Writer<'_> {
    /// Places `steps`, writes those that merge into `path`, and accounts for each.
    fn batch(
        &mut self,
        path: &Path,
        steps: &[Step<'_>],
        begin: &mut impl FnMut(Step<'_>),
    ) -> Vec<report::Dispatch> {
        let mut timelines = Vec::new();
        let mut place = |step: Step<'_>| {
            begin(step);
            let timeline = match step.place() {
                Ok(timeline) => timeline,
                Err(stopped) => return Some(*stopped),
            };
            if let Some(Err(refusal)) = timelines.first().map(|first| combinable(first, &timeline))
            {
                return Some(step.refused(&refusal, &[]));
            }
            timelines.push(timeline);
            None
        };
        let stopped: Vec<_> = steps.iter().map(|&step| place(step)).collect();
        let placed = steps.iter().zip(&stopped).filter(|(_, stopped)| stopped.is_none());
        let placed: Vec<_> = placed.map(|(&step, _)| step).collect();
        let traces_before = self.traces.len();
        let mut written = self.write(path, &placed, timelines).into_iter();
        let mut accounts: Vec<_> =
            stopped.into_iter().filter_map(|s| s.or_else(|| written.next())).collect();
        if self.traces.len() == traces_before && path.is_file() {
            for refusal in accounts.iter_mut().filter_map(|account| account.refusal.as_mut()) {
                let older = path.display();
                refusal.message += &format!("\n{older} is an older trace, and was left as it was.");
            }
        }
        accounts
    }

    fn write(
        &mut self,
        path: &Path,
        steps: &[Step<'_>],
        mut timelines: Vec<Timeline>,
    ) -> Vec<report::Dispatch> {
        if timelines.is_empty() {
            return Vec::new();
        }
        let warning: Vec<Note> = self.window.warning(&timelines).into_iter().collect();
        if let Some(refusal) =
            self.request.merge.strict.as_ref().and_then(|allowed| strict(&warning, allowed))
        {
            return steps.iter().map(|step| step.refused(&refusal, &[])).collect();
        }
        timelines[0].notes.extend(warning);
        let encode = || {
            self.guard.allow(path)?;
            // What has a name of our choosing came with the capture, and may lead anywhere.
            if self.given != Some(path) {
                output::detach(path).map_err(|error| Failure::write(path, &error))?;
            }
            output::write(path, |out| match Format::of(path) {
                Format::Perfetto => {
                    swimlane_emit::write_perfetto(&timelines, &self.window.over(&timelines), out)
                        .map(Some)
                }
                Format::ChromeJson => {
                    swimlane_compat::write_chrome_json(&timelines, out).map(|()| None)
                }
            })
        };
        let written = match encode() {
            Ok(written) => written,
            Err(failure) => return steps.iter().map(|step| step.failed(&failure)).collect(),
        };
        self.traces.push((path.to_owned(), kernels_span(&timelines)));
        let account = |(at, (step, timeline)): (usize, (&Step<'_>, &Timeline))| {
            let mut account = step.merged(timeline);
            account.output = Some(path.display().to_string());
            if let Some(written) = &written {
                enter(written, at, &mut account);
            }
            account
        };
        steps.iter().zip(&timelines).enumerate().map(account).collect()
    }
}

/// Enters what the writer wrote and left out of timeline `at` in its account.
fn enter(written: &Written, at: usize, account: &mut report::Dispatch) {
    (account.slices, account.flows) = (Some(written.slices), Some(written.flows));
    for (rank, omitted) in account.ranks.iter_mut().zip(&written.captures[at]) {
        for (reason, &count) in &omitted.kernel_rows {
            rank.kernel_rows.leave_out(reason, count);
            rank.records.leave_out(reason, count);
        }
    }
}
