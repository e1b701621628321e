//! Two sides against each other, with noise called noise.

use std::collections::BTreeSet;

use serde::Serialize;
use statrs::statistics::Statistics;

use super::findings::{self, Change};
use super::metrics::{Metrics, Name, Series};
use super::pairs::{Pair, pairs};
use super::stat::{adjust_for_many, welch};
use super::{SHORT_NAME, SHORT_ROWS, change, label, number, percent};
use crate::document::{Document, Table};
use crate::render::html::{self, BeforeAndAfter};
use crate::words::{count, duration};
use crate::{Length, Printable, SCHEMA_VERSION};

/// The chance, over all metrics together, of calling noise a change.
const SIGNIFICANCE: f64 = 0.05;
/// Two runs on real hardware always differ by this much, however steady each is.
const LEAST_CHANGE: f64 = 0.01;
const DRAWN_ROWS: usize = 8;
/// The metrics that are lengths of a whole dispatch, and so can share a scale.
const LENGTHS: [&str; 3] = ["makespan_us", "balanced_us", "fastest_rank_us"];

/// How each metric differs between two sides, and which findings came and went.
#[derive(Debug, Serialize)]
pub struct Diff {
    schema_version: u32,
    before_dispatches: usize,
    after_dispatches: usize,
    /// Whether some program ran at least twice on each side.
    #[serde(skip)]
    can_test: bool,
    /// What was assumed in comparing the sides' programs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    findings: Vec<Change>,
    metrics: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Row {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<String>,
    unit: &'static str,
    before: Option<f64>,
    after: Option<f64>,
    change: Option<f64>,
    /// For a kernel, the time that a rank gains or loses over all its executions in a dispatch.
    #[serde(skip_serializing_if = "Option::is_none")]
    total_change_us: Option<f64>,
    p_value: Option<f64>,
    verdict: Verdict,
    #[serde(skip)]
    of_kernel: bool,
    #[serde(skip)]
    waits: bool,
    #[serde(skip)]
    clock_bound: f64,
}

/// In the order in which they deserve attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Verdict {
    Worse,
    Better,
    Gone,
    New,
    /// A side has one dispatch, so nothing says how much it varies.
    Untested,
    /// The change lies within the clocks' bounds.
    #[strum(to_string = "undecided: within the clock bound")]
    Undecided,
    Noise,
}

impl Diff {
    /// Compares the means of each metric.
    pub fn new(before: &Metrics, after: &Metrics) -> Self {
        let (pairs, notes) = pairs(before, after);
        let mut rows = Vec::new();
        for &pair in &pairs {
            let names: BTreeSet<_> =
                pair.before.series.keys().chain(pair.after.series.keys()).collect();
            rows.extend(names.into_iter().map(|name| Row::new(name, pair)));
        }
        adjust_for_many(rows.iter_mut().filter_map(|row| row.p_value.as_mut()));
        for row in &mut rows {
            row.verdict = row.judge();
        }
        let can_test = pairs.iter().any(|it| it.before.dispatches.min(it.after.dispatches) > 1);
        // A wait grows because some other kernel did, so it comes after that.
        let key = |row: &Row| row.of_kernel.then_some((can_test.then_some(row.verdict), row.waits));
        let size = |row: &Row| row.total_change_us.map_or(0.0, f64::abs);
        rows.sort_by(|a, b| key(a).cmp(&key(b)).then(size(b).total_cmp(&size(a))));
        Self {
            schema_version: SCHEMA_VERSION,
            before_dispatches: before.dispatches,
            after_dispatches: after.dispatches,
            can_test,
            notes,
            findings: findings::changes(&pairs),
            metrics: rows,
        }
    }

    /// What became of the job comes before what became of its kernels.
    fn opening(&self) -> impl Iterator<Item = String> {
        let [first, method] = self.answer();
        let (before, after) = if self.can_test { (Some(first), None) } else { (None, Some(first)) };
        let job = self.length().into_iter().chain(findings::headlines(&self.findings));
        before.into_iter().chain(job).chain(after).chain([method]).chain(self.notes.clone())
    }

    /// How the makespan changed, if there is one program and the clocks and the noise allow that.
    fn length(&self) -> Option<String> {
        let makespans = Vec::from_iter(self.metrics.iter().filter(|row| row.name == LENGTHS[0]));
        let [row] = makespans[..] else { return None };
        let is_change = matches!(row.verdict, Verdict::Worse | Verdict::Better | Verdict::Untested);
        let [before, after] = [row.before?, row.after?].map(|us| duration(whole_ns(us)));
        (is_change && before != after).then(|| {
            format!("The makespan went from {before} to {after} ({}).", percent(row.change))
        })
    }

    fn answer(&self) -> [String; 2] {
        let with = |verdict| self.metrics.iter().filter(move |row| row.verdict == verdict);
        let sides = format!(
            "Compared {} with {}",
            count(self.before_dispatches, "dispatch"),
            self.after_dispatches
        );
        if !self.can_test {
            let changed =
                |row: &&Row| !row.waits && row.total_change_us.is_some_and(|us| us != 0.0);
            let most = self.metrics.iter().find(changed).map(|row| {
                format!(
                    " Of the kernels, {} changed most ({} µs in all).",
                    row.label(SHORT_NAME),
                    row.total()
                )
            });
            let advice = "Telling a change from noise takes at least two a side.";
            return [format!("{sides}.{}", most.unwrap_or_default()), advice.to_owned()];
        }
        let (worse, better) = (with(Verdict::Worse).count(), with(Verdict::Better).count());
        let most = |verdict| with(verdict).min_by_key(|row| !row.of_kernel);
        let first = match most(Verdict::Worse).or_else(|| most(Verdict::Better)) {
            None => "Nothing changed by more than noise.".to_owned(),
            Some(row) => format!(
                "{} worse and {better} better; look first at {} ({}).",
                count(worse, "metric"),
                row.label(SHORT_NAME),
                percent(row.change)
            ),
        };
        [first, format!("{sides} by Welch's test, adjusted for the number of metrics.")]
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
fn whole_ns(us: f64) -> i64 {
    (us * 1000.0).round() as i64
}

impl Printable for Diff {
    fn document(&self, length: Length) -> Document {
        let mut document = Document::default();
        document.lines(self.opening());
        self.tables(&mut document, length);
        document
    }

    fn html(&self, length: Length) -> String {
        let [metrics, method] = self.answer();
        let lines =
            findings::headlines(&self.findings).chain(self.length()).chain([metrics, method]);
        let lines = Vec::from_iter(lines.chain(self.notes.iter().cloned()));
        let of_whole = self.metrics.iter().filter(|row| !row.of_kernel).take(SHORT_ROWS);
        let of_kernels = self.metrics.iter().filter(|row| row.of_kernel && !row.waits);
        let of_kernels = of_kernels.filter(|row| row.verdict != Verdict::Noise).take(DRAWN_ROWS);
        let lengths = of_whole.filter(|row| LENGTHS.contains(&row.name.as_str()));
        let charts = [
            ("What each finding costs", findings::bars(&self.findings, DRAWN_ROWS)),
            ("The whole job", lengths.map(Row::bars).collect()),
            ("The kernels that changed most", of_kernels.map(Row::bars).collect()),
        ];
        let mut tables = Document::default();
        tables.heading("Metrics and findings");
        self.tables(&mut tables, length);
        html::comparison(&lines, &charts, &tables)
    }
}

impl Diff {
    fn tables(&self, document: &mut Document, length: Length) {
        let limit = length.limit(SHORT_ROWS);
        let notable =
            |row: &&Row| length == Length::Full || !row.of_kernel || row.verdict != Verdict::Noise;
        let table = Table::of(self.metrics.iter().filter(notable).take(limit))
            .left("metric", |row| row.label(length.limit(SHORT_NAME)))
            .right("before", |row| number(row.before))
            .right("after", |row| number(row.after))
            .right("change", |row| percent(row.change))
            .right("in all, µs", Row::total)
            .right("p", |row| {
                row.p_value.map(|p| if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") })
            })
            .left("verdict", |row| row.verdict.to_string());
        document.table_out_of(table, self.metrics.len(), "metric");
        if !self.findings.is_empty() {
            let table = findings::table(&self.findings, limit);
            document.table_out_of(table, self.findings.len(), "finding");
        }
    }
}

impl Row {
    fn new(name: &Name, pair: Pair<'_>) -> Self {
        let (before, after) = (pair.before.series.get(name), pair.after.series.get(name));
        let mean = |series: &Series| series.samples.iter().mean();
        let total = |series: Option<&Series>| {
            series.map_or(0.0, |it| mean(it) * it.executions / it.samples.len() as f64)
        };
        let both = before.zip(after);
        Self {
            name: name.text.clone(),
            program: pair.program.map(Into::into),
            total_change_us: name.of_kernel.then(|| total(after) - total(before)),
            unit: name.unit(),
            before: before.map(mean),
            after: after.map(mean),
            change: both.and_then(|(before, after)| change(mean(before), mean(after))),
            p_value: both.and_then(|(before, after)| welch(&before.samples, &after.samples)),
            verdict: Verdict::Untested,
            of_kernel: name.of_kernel,
            waits: before.into_iter().chain(after).any(|series| series.waits),
            clock_bound: both.map_or(0.0, |(before, after)| before.clock_bound + after.clock_bound),
        }
    }

    fn judge(&self) -> Verdict {
        let (before, after) = match (self.before, self.after) {
            (Some(before), Some(after)) => (before, after),
            (Some(_), None) => return Verdict::Gone,
            (None, _) => return Verdict::New,
        };
        let gap = (after - before).abs();
        match self.p_value {
            // Where the clocks could hide a change that matters, it is not known to be noise.
            _ if gap <= self.clock_bound && self.clock_bound > LEAST_CHANGE * before => {
                Verdict::Undecided
            }
            None => Verdict::Untested,
            Some(p) if p > SIGNIFICANCE || gap <= LEAST_CHANGE * before => Verdict::Noise,
            Some(_) if after > before => Verdict::Worse,
            Some(_) => Verdict::Better,
        }
    }

    fn label(&self, width: usize) -> String {
        label(self.program.as_deref(), &self.name, width)
    }

    fn total(&self) -> String {
        self.total_change_us.map_or_else(|| "-".into(), |us| format!("{us:+.2}"))
    }

    fn bars(&self) -> BeforeAndAfter {
        let side = |value: Option<f64>| Some((value?, format!("{} {}", number(value), self.unit)));
        BeforeAndAfter {
            name: self.label(SHORT_NAME),
            remark: format!("{}, {}", percent(self.change), self.verdict),
            sides: [self.before, self.after].map(side),
        }
    }
}
