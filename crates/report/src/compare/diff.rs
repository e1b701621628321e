//! Two sides against each other, with noise called noise.

use std::collections::BTreeSet;

use serde::Serialize;
use statrs::statistics::Statistics;

use super::metrics::{Metrics, Name, Series};
use super::stat::{adjust_for_many, welch};
use super::{change, label, number, percent};
use crate::document::Column::{Left, Right};
use crate::document::{Document, Table};
use crate::words::count;
use crate::{Length, Printable, SCHEMA_VERSION};

/// The chance, over all metrics together, of calling noise a change.
const SIGNIFICANCE: f64 = 0.05;
/// Two runs on real hardware always differ by this much, however steady each is.
const LEAST_CHANGE: f64 = 0.01;
const SHORT_ROWS: usize = 20;

/// How each metric differs between two sides.
#[derive(Debug, Serialize)]
pub struct Diff {
    schema_version: u32,
    before_dispatches: usize,
    after_dispatches: usize,
    metrics: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Row {
    name: String,
    unit: &'static str,
    before: Option<f64>,
    after: Option<f64>,
    change: Option<f64>,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Worse,
    Better,
    Gone,
    New,
    /// A side has one dispatch, so nothing says how much it varies.
    Untested,
    /// The change lies within the clocks' bounds.
    Undecided,
    Noise,
}

impl Diff {
    /// Compares the means of each metric.
    pub fn new(before: &Metrics, after: &Metrics) -> Self {
        let names: BTreeSet<_> = before.series.keys().chain(after.series.keys()).collect();
        let row = |name: &Name| Row::new(name, before.series.get(name), after.series.get(name));
        let mut rows: Vec<_> = names.into_iter().map(row).collect();
        adjust_for_many(rows.iter_mut().filter_map(|row| row.p_value.as_mut()));
        for row in &mut rows {
            row.verdict = row.judge();
        }
        // A wait grows because some other kernel did, so it comes after that.
        let key = |row: &Row| row.of_kernel.then_some((row.verdict, row.waits));
        let size = |row: &Row| row.change.filter(|_| row.of_kernel).map_or(0.0, f64::abs);
        rows.sort_by(|a, b| key(a).cmp(&key(b)).then(size(b).total_cmp(&size(a))));
        Self {
            schema_version: SCHEMA_VERSION,
            before_dispatches: before.dispatches,
            after_dispatches: after.dispatches,
            metrics: rows,
        }
    }

    fn answer(&self) -> [String; 2] {
        let with = |verdict| self.metrics.iter().filter(move |row| row.verdict == verdict);
        let sides = format!(
            "Compared {} with {}",
            count(self.before_dispatches, "dispatch"),
            self.after_dispatches
        );
        if self.before_dispatches.min(self.after_dispatches) < 2 {
            let advice = "Telling a change from noise takes at least two a side.";
            return [format!("{sides}."), advice.to_owned()];
        }
        let (worse, better) = (with(Verdict::Worse).count(), with(Verdict::Better).count());
        let most = |verdict| with(verdict).min_by_key(|row| !row.of_kernel);
        let first = match most(Verdict::Worse).or_else(|| most(Verdict::Better)) {
            None => "Nothing changed by more than noise.".to_owned(),
            Some(row) => format!(
                "{} worse and {better} better; look first at {} ({}).",
                count(worse, "metric"),
                label(&row.name, 70),
                percent(row.change)
            ),
        };
        [first, format!("{sides} by Welch's test, adjusted for the number of metrics.")]
    }
}

impl Printable for Diff {
    fn document(&self, length: Length) -> Document {
        let mut document = Document::default();
        document.lines(self.answer());
        let (limit, width) =
            if length == Length::Short { (SHORT_ROWS, 70) } else { (usize::MAX, usize::MAX) };
        let notable =
            |row: &&Row| length == Length::Full || !row.of_kernel || row.verdict != Verdict::Noise;
        let shown: Vec<_> = self.metrics.iter().filter(notable).take(limit).collect();
        let columns = [
            Left("metric"),
            Right("before"),
            Right("after"),
            Right("change"),
            Right("p"),
            Left("verdict"),
        ];
        document.table(Table::new(columns, shown.iter().map(|row| row.cells(width))));
        if shown.len() < self.metrics.len() {
            let all = count(self.metrics.len(), "metric");
            document.line(format!("Showing {} of {all}; --full shows all.", shown.len()));
        }
        document
    }
}

impl Row {
    fn new(name: &Name, before: Option<&Series>, after: Option<&Series>) -> Self {
        let mean = |series: &Series| series.samples.iter().mean();
        let both = before.zip(after);
        Self {
            name: name.text.clone(),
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

    fn cells(&self, width: usize) -> [String; 6] {
        let p = match self.p_value {
            None => "-".to_owned(),
            Some(p) if p < 0.001 => "<0.001".to_owned(),
            Some(p) => format!("{p:.3}"),
        };
        let verdict = match self.verdict {
            Verdict::Worse => "worse",
            Verdict::Better => "better",
            Verdict::Gone => "gone",
            Verdict::New => "new",
            Verdict::Untested => "untested",
            Verdict::Undecided => "undecided: within the clock bound",
            Verdict::Noise => "noise",
        };
        [
            label(&self.name, width),
            number(self.before),
            number(self.after),
            percent(self.change),
            p,
            verdict.into(),
        ]
    }
}
