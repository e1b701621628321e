//! Several dispatches side by side.

use super::{Page, answer, findings, heaviest, interest};
use crate::document::Table;
use crate::programs::short_name;
use crate::words::{at_most, capital, count, duration};
use crate::{Across, Answer, Dispatch, Report};

impl Page {
    pub(super) fn dispatches(&mut self, report: &Report) {
        let label = report.labeller();
        self.document.lines(opening(report));
        self.list(report, 16);
        let detailed = self.detailed(report);
        for dispatch in &detailed {
            self.document.title(format!("{} {}", capital(&report.noun()), label(dispatch)));
            self.dispatch(dispatch);
        }
        self.document.lines(rest(report, detailed.len()));
    }

    /// A row for each of the `limit` dispatches that matter most.
    pub(super) fn list(&mut self, report: &Report, limit: usize) {
        let listed = heaviest(&report.dispatches, self.length.limit(limit), interest);
        self.document.table_out_of(table(report, listed), report.dispatches.len(), report.noun());
    }

    /// The dispatches to show in detail.
    pub(super) fn detailed<'a>(&self, report: &'a Report) -> Vec<&'a Dispatch> {
        let mut detailed = heaviest(&report.dispatches, self.length.limit(1), interest);
        if let Some(worst) = worst(report).filter(|_| !detailed.iter().any(|d| d.is_merged())) {
            detailed.push(worst);
        }
        detailed
    }
}

/// How to see the other dispatches, if only `shown` are given in detail.
pub(super) fn rest(report: &Report, shown: usize) -> Option<String> {
    let all = count(report.dispatches.len(), report.noun());
    (shown < report.dispatches.len()).then(|| {
        format!(
            "Showing {shown} of {all} in detail; --dispatch picks another, and --full shows all."
        )
    })
}

/// The merged dispatch whose late rank cost most.
fn worst(report: &Report) -> Option<&Dispatch> {
    let merged = report.dispatches.iter().filter(|dispatch| dispatch.is_merged());
    merged.rev().max_by_key(|dispatch| interest(dispatch))
}

/// Whether one rank is always the late one: a line for each of the first few programs.
fn by_program(across: &Across, noun: &str) -> Vec<String> {
    const LISTED: usize = 8;
    if across.programs.is_empty() {
        return vec![answer::across(across, noun)];
    }
    let line = |one: &Across| {
        let answer = match one.late_ranks.first() {
            Some(late) if one.merged == 1 && late.times_straggler > 0 => {
                format!("{} held the others up in its one dispatch.", capital(&late.id))
            }
            Some(_) if one.merged == 1 => "No rank stands out in its one dispatch.".to_owned(),
            _ => answer::across(one, noun),
        };
        format!("Program {}: {answer}", short_name(one.program.as_deref()))
    };
    let mut lines: Vec<_> = across.programs.iter().take(LISTED).map(line).collect();
    if across.programs.len() > LISTED {
        lines.push(format!("The JSON has all {} programs.", across.programs.len()));
    }
    lines
}

/// The answer over all dispatches, then that of the worst if it has a straggler or advice.
pub(super) fn opening(report: &Report) -> Vec<String> {
    let mut lines: Vec<_> =
        report.across.iter().flat_map(|it| by_program(it, report.noun())).collect();
    let has_news = |worst: &Dispatch| worst.has_straggler() || worst.suggestion.is_some();
    if let Some(worst) = worst(report).filter(|worst| lines.is_empty() || has_news(worst)) {
        lines.push(format!("In {}:", report.labeller()(worst)));
        lines.extend(answer::with_command(worst).iter().map(|line| format!("  {line}")));
    }
    let lost = report.dispatches.iter().filter(|dispatch| !dispatch.is_merged()).count();
    if lost > 0 {
        let all = count(report.dispatches.len(), report.noun());
        lines.push(format!("{lost} of {all} could not be merged."));
    }
    lines
}

pub(super) fn table<'a>(report: &Report, dispatches: Vec<&'a Dispatch>) -> Table<'a, Dispatch> {
    let compared = |of: &Dispatch, ns: i64| of.too_wide_bound().is_none().then(|| duration(ns));
    Table::of(dispatches)
        .left(report.noun(), report.labeller())
        .right("ranks", |it| it.is_merged().then(|| it.ranks.len().to_string()))
        .right("makespan", |it| compared(it, it.makespan_ns?))
        .right("start skew", |it| compared(it, it.start_skew.as_ref()?.skew_ns))
        .right("proven", |it| it.uncertainty_ns.proven.map(at_most))
        .right("with links", |it| it.uncertainty_ns.with_links.map(at_most))
        .left("late rank", outcome)
}

fn outcome(dispatch: &Dispatch) -> String {
    if let Some(finding) = dispatch.blame() {
        let (who, what) = (findings::who(dispatch, finding), findings::what(finding));
        return format!("{who}: {what}, {}", duration(finding.saves_ns));
    }
    match (dispatch.late().zip(dispatch.verdict.as_ref()), &dispatch.refusal) {
        (_, Some(refusal)) => format!("refused: {}", refusal.code),
        _ if !dispatch.is_merged() => "failed".into(),
        (Some((late, verdict)), _) if verdict.minor => {
            format!("none stands out ({late}, {})", duration(verdict.cost_ns))
        }
        (Some((late, verdict)), _) => {
            format!("{late} cost {} ({})", duration(verdict.cost_ns), verdict.grade)
        }
        (None, _) if dispatch.ranks.len() < 2 => "-".into(),
        (None, _) if dispatch.answer == Some(Answer::Balanced) => "none stands out".into(),
        (None, _) => "undecided".into(),
    }
}
