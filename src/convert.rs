//! Merges each dispatch of a plan and writes its trace.

use std::path::{Path, PathBuf};

use swimlane_capture::FlowDetail;
use swimlane_clock::Span;
use swimlane_emit::{TraceOptions, Written};
use swimlane_model::Note;
use swimlane_report::{self as report, Report};
use swimlane_timeline::{Timeline, combinable, strict};

use crate::failure::Failure;
use crate::filter::{TraceFilter, kernels_span};
use crate::output::{self, OverwriteGuard, TraceFormat};
use crate::plan::{DispatchWork, Plan, Request};
use crate::rows_only::RowsOnly;

/// What to write.
#[derive(Clone, Debug, Default)]
pub(crate) struct OutputOptions {
    /// A file, or a folder to write into. None means each run's folder.
    pub(crate) output: Option<PathBuf>,
    /// Whether all dispatches go into one trace.
    pub(crate) combine: bool,
    pub(crate) filter: TraceFilter,
    /// Whether the user has said how much to draw, so that a large job is not thinned unasked.
    pub(crate) is_chosen: bool,
    pub(crate) rows_only: Option<RowsOnly>,
}

impl OutputOptions {
    /// Plans `request`, and settles whether its traces can show everything.
    pub(crate) fn plan(&mut self, mut request: Request) -> Result<Plan, Failure> {
        request.read.draw = self.rows_only.is_none();
        let (plan, is_json) = (Plan::new(&request)?, self.format() == TraceFormat::ChromeJson);
        let needed = RowsOnly::needed_for(&plan, self.is_chosen || is_json);
        if needed.is_some() && is_json {
            let message =
                "digests hold no slices to write as Chrome JSON. Pass the traces themselves.";
            return Err(Failure::Usage(message.to_owned()));
        }
        self.rows_only = self.rows_only.or(needed);
        // A run keeps the options with which it was found.
        if self.rows_only == Some(RowsOnly::TooLarge) && request.read.draw {
            return self.plan(request);
        }
        Ok(plan)
    }

    pub(crate) fn format(&self) -> TraceFormat {
        self.output.as_deref().map_or(TraceFormat::Perfetto, TraceFormat::of)
    }

    /// The readers of Chrome JSON expect every arrow that simpler's converter draws.
    pub(crate) fn default_flows(&self) -> FlowDetail {
        match self.format() {
            TraceFormat::Perfetto => FlowDetail::Logical,
            TraceFormat::ChromeJson => FlowDetail::All,
        }
    }
}

/// What a conversion did.
pub(crate) struct Converted {
    pub(crate) report: Report,
    /// Each trace that was written, with the part of its own time that holds the kernels.
    pub(crate) traces: Vec<(PathBuf, Option<Span<i64>>)>,
}

/// Writes the traces of `plan`, calling `begin` before each dispatch. One dispatch is in memory at
/// a time, unless they are combined.
pub(crate) fn convert(
    plan: &Plan,
    target: &OutputOptions,
    mut begin: impl FnMut(DispatchWork<'_>),
) -> Result<Converted, Failure> {
    let given = target.output.as_deref();
    let batches: Vec<(PathBuf, Vec<DispatchWork<'_>>)> = match plan.runs.as_slice() {
        _ if !target.combine => output::paths(plan, given)?
            .into_iter()
            .zip(plan.work().map(|work| vec![work]))
            .collect(),
        [run] => vec![(output::combined_path(run, given), plan.work().collect())],
        runs => {
            return Err(Failure::Usage(format!(
                "`--combine` takes the dispatches of one run, but there are {} runs. Name one's folder.",
                runs.len()
            )));
        }
    };
    let mut writer =
        TraceWriter { plan, target, guard: OverwriteGuard::new(plan), traces: Vec::new() };
    let mut reports = Vec::new();
    for (path, batch) in batches {
        reports.extend(writer.merge_and_write(&path, &batch, &mut begin));
    }
    Ok(Converted { report: plan.report(reports), traces: writer.traces })
}

struct TraceWriter<'a> {
    plan: &'a Plan,
    target: &'a OutputOptions,
    guard: OverwriteGuard,
    traces: Vec<(PathBuf, Option<Span<i64>>)>,
}

impl TraceWriter<'_> {
    /// Merges each of `batch`, writes those that merge into the one trace at `path`, and reports
    /// on each.
    fn merge_and_write(
        &mut self,
        path: &Path,
        batch: &[DispatchWork<'_>],
        begin: &mut impl FnMut(DispatchWork<'_>),
    ) -> Vec<report::Dispatch> {
        let (mut merged, mut timelines) = (Vec::new(), Vec::new());
        let mut merge = |work| {
            begin(work);
            let timeline = work.merge()?;
            if let Some(first) = timelines.first() {
                combinable(first, &timeline).map_err(|refusal| work.refused(&refusal, &[]))?;
            }
            merged.push(work);
            timelines.push(timeline);
            Ok::<_, Box<report::Dispatch>>(())
        };
        let stopped: Vec<_> = batch.iter().map(|&work| merge(work).err().map(|it| *it)).collect();
        let traces_before = self.traces.len();
        let all_failed = |failure| merged.iter().map(|work| work.failed(&failure)).collect();
        let mut written =
            self.write(path, &merged, timelines).unwrap_or_else(all_failed).into_iter();
        let mut reports: Vec<_> =
            stopped.into_iter().filter_map(|s| s.or_else(|| written.next())).collect();
        if self.traces.len() == traces_before && path.is_file() {
            for refusal in reports.iter_mut().filter_map(|report| report.refusal.as_mut()) {
                let older = report::plain(&path.to_string_lossy()).into_owned();
                refusal.message += &format!("\n{older} is an older trace, and was left as it was.");
            }
        }
        reports
    }

    /// Leaves in `timelines` what is to be drawn, and warns of that. Returns the warnings.
    fn thin(
        &self,
        batch: &[DispatchWork<'_>],
        timelines: &mut [Timeline],
    ) -> Result<Vec<Note>, Failure> {
        let mut warnings = Vec::new();
        for (&work, timeline) in batch.iter().zip(&mut *timelines) {
            if let Some(rows_only) = self.target.rows_only {
                let warning = rows_only.apply(work, timeline)?;
                timeline.notes.push(warning.clone());
                warnings.push(warning);
            }
        }
        let on_filter = self.target.filter.warning(timelines);
        timelines[0].notes.extend(on_filter.clone());
        warnings.extend(on_filter);
        Ok(warnings)
    }

    fn write(
        &mut self,
        path: &Path,
        batch: &[DispatchWork<'_>],
        mut timelines: Vec<Timeline>,
    ) -> Result<Vec<report::Dispatch>, Failure> {
        if timelines.is_empty() {
            return Ok(Vec::new());
        }
        let warnings = self.thin(batch, &mut timelines)?;
        let allowed = self.plan.request.merge.strict.as_ref();
        if let Some(refusal) = allowed.and_then(|allowed| strict(&warnings, allowed)) {
            return Ok(batch.iter().map(|work| work.refused(&refusal, &[])).collect());
        }
        let merged = batch.iter().zip(&timelines).map(|(work, timeline)| work.merged(timeline));
        let mut reports = Vec::from_iter(merged);
        let answers = reports.iter().map(report::Dispatch::headlines).collect();
        let options = TraceOptions { answers, ..self.target.filter.emit_options(&timelines) };
        self.guard.allow(path)?;
        // A link that has our default name may have come with the capture, and may lead anywhere.
        if self.target.output.as_deref() != Some(path) {
            output::detach(path).map_err(|error| Failure::write(path, &error))?;
        }
        let (view, written) = output::write(path, |out| match TraceFormat::of(path) {
            TraceFormat::Perfetto => swimlane_emit::write_perfetto(&timelines, &options, out)
                .map(|written| (written.first_view, Some(written))),
            TraceFormat::ChromeJson => swimlane_compat::write_chrome_json(&timelines, out)
                .map(|zero_ns| (view_of_json(&timelines, zero_ns), None)),
        })?;
        self.traces.push((path.to_owned(), view));
        for (at, report) in reports.iter_mut().enumerate() {
            report.output = Some(path.display().to_string());
            if let Some(written) = &written {
                record_written(written, at, report);
            }
        }
        Ok(reports)
    }
}

/// The kernels' time in Chrome JSON that counts from `zero_ns`. It is a little narrower, since that
/// file's times are rounded and Perfetto ignores a view that leaves the trace.
fn view_of_json(timelines: &[Timeline], zero_ns: i64) -> Option<Span<i64>> {
    let kernels = kernels_span(timelines)?;
    let [start, end] =
        [kernels.start, kernels.end].map(|at| at.ns().saturating_sub(zero_ns).max(0));
    let margin = (end - start) / 1000;
    Some(Span::new(start + margin, end - margin))
}

/// Adds to `report` what the writer wrote and left out of timeline `at`.
fn record_written(written: &Written, at: usize, report: &mut report::Dispatch) {
    (report.slices, report.flows) = (Some(written.slices), Some(written.flows));
    for (rank, omitted) in report.ranks.iter_mut().zip(&written.captures[at]) {
        for (reason, &count) in &omitted.kernel_rows {
            rank.kernel_rows.leave_out(reason, count);
            rank.records.leave_out(reason, count);
        }
    }
}
