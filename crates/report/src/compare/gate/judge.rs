//! Metrics against a gate.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Check, Comparison, Direction, Entry, Gate};
use crate::compare::metrics::{Metrics, Name, Series};
use crate::compare::stat::Stat;
use crate::compare::{change, label, number, percent};
use crate::document::Column::{Left, Right};
use crate::document::{Document, Table};
use crate::words::count;
use crate::{Length, Printable, SCHEMA_VERSION};

/// The threshold between two runs, where the gate gives none.
const DEFAULT_THRESHOLD: f64 = 0.05;
/// Values have two decimals, so less than this is the rounding of floats, and equality passes.
const ROUNDING: f64 = 1e-9;
const SHORT_ROWS: usize = 20;

/// What a gate made of a run.
#[derive(Debug, Serialize)]
pub struct Judgement {
    schema_version: u32,
    passed: bool,
    metrics: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Row {
    name: String,
    stat: Stat,
    unit: &'static str,
    value: Option<f64>,
    baseline: Option<f64>,
    change: Option<f64>,
    threshold: Option<f64>,
    improvement_direction: Option<Direction>,
    status: Status,
}

/// In the order in which they deserve attention. The first two fail the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Regression,
    Missing,
    /// The change lies within the clock bound, which reaches beyond the threshold.
    Undecided,
    /// The earlier run's value is zero, so no fraction says how much it grew.
    Undetermined,
    /// The earlier run lacks it.
    New,
    Pass,
    /// The gate gives no baseline for it.
    Unchecked,
}

impl Gate {
    /// Judges `run` against the gate's own baselines.
    pub fn check(&self, run: &Metrics) -> Judgement {
        self.judge(&[run], |name, check| {
            let comparison = check.comparison.unwrap_or_default();
            let threshold = comparison.baseline.map(|_| comparison.threshold.unwrap_or(0.0));
            Row::new(name, check.stat, run.series.get(name), Comparison { threshold, ..comparison })
        })
    }

    /// Judges `after` against `before`, with the gate's thresholds.
    pub fn compare(&self, before: &Metrics, after: &Metrics) -> Judgement {
        self.judge(&[before, after], |name, check| {
            let (given, earlier) = (check.comparison.unwrap_or_default(), before.series.get(name));
            let comparison = Comparison {
                baseline: earlier.and_then(|series| check.stat.of(&series.samples)),
                threshold: given.threshold.or(Some(DEFAULT_THRESHOLD)),
                improvement_direction: given.improvement_direction.or(Some(Direction::Less)),
                clock_bound: earlier.map(|series| series.clock_bound),
            };
            let mut row = Row::new(name, check.stat, after.series.get(name), comparison);
            row.status = match row.status {
                Status::Unchecked => Status::New,
                _ if row.baseline == Some(0.0) && row.value > Some(0.0) => Status::Undetermined,
                status => status,
            };
            row
        })
    }

    /// Whether any metric has a baseline, without which [`Gate::check`] checks nothing.
    pub fn has_baselines(&self) -> bool {
        let mut checks = self.metrics.iter().flat_map(|entry| &entry.stats);
        checks.any(|check| check.comparison.is_some_and(|comparison| comparison.baseline.is_some()))
    }

    fn judge(&self, runs: &[&Metrics], row: impl Fn(&Name, &Check) -> Row) -> Judgement {
        let mut rows = Vec::new();
        for entry in &self.metrics {
            for name in entry.names(runs) {
                rows.extend(entry.stats.iter().map(|check| row(&name, check)));
            }
        }
        rows.sort_by_key(|row| row.status);
        Judgement {
            schema_version: SCHEMA_VERSION,
            passed: !rows.iter().any(Row::fails),
            metrics: rows,
        }
    }
}

impl Entry {
    /// The metrics that it stands for. A pattern that matches none is itself a missing metric.
    fn names(&self, runs: &[&Metrics]) -> BTreeSet<Name> {
        let Some(pattern) = &self.pattern else {
            return self.name.iter().map(|name| Name::new(name)).collect();
        };
        let all = runs.iter().flat_map(|run| run.series.keys());
        let matches: BTreeSet<_> =
            all.filter(|name| pattern.is_match(&name.text)).cloned().collect();
        if matches.is_empty() { [Name::new(&format!("/{pattern}/"))].into() } else { matches }
    }
}

impl Row {
    fn new(name: &Name, stat: Stat, series: Option<&Series>, comparison: Comparison) -> Self {
        let Comparison { baseline, threshold, improvement_direction, clock_bound } = comparison;
        let value = series.and_then(|series| stat.of(&series.samples));
        let status = match (value, baseline.zip(threshold)) {
            (None, _) => Status::Missing,
            (_, None) => Status::Unchecked,
            (Some(value), Some((baseline, threshold))) => {
                let worse_by = match improvement_direction {
                    Some(Direction::Less) => value - baseline,
                    Some(Direction::Greater) => baseline - value,
                    None => (value - baseline).abs(),
                };
                let tolerance = baseline * threshold + ROUNDING;
                let doubt =
                    series.map_or(0.0, |series| series.clock_bound) + clock_bound.unwrap_or(0.0);
                if (value - baseline).abs() <= doubt && worse_by + doubt > tolerance {
                    Status::Undecided
                } else if worse_by > tolerance {
                    Status::Regression
                } else {
                    Status::Pass
                }
            }
        };
        let change = baseline.zip(value).and_then(|(baseline, value)| change(baseline, value));
        let (unit, name) = (name.unit(), name.text.clone());
        Self { name, stat, unit, value, baseline, change, threshold, improvement_direction, status }
    }

    fn fails(&self) -> bool {
        self.status <= Status::Missing
    }

    fn cells(&self, width: usize) -> [String; 7] {
        let sign = match self.improvement_direction {
            Some(Direction::Less) => "+",
            Some(Direction::Greater) => "-",
            None => "±",
        };
        let status = match self.status {
            Status::Regression => "REGRESSION",
            Status::Missing => "MISSING",
            Status::Undecided => "undecided: within the clock bound",
            Status::Undetermined => "undetermined",
            Status::New => "new",
            Status::Pass => "pass",
            Status::Unchecked => "unchecked",
        };
        [
            label(&self.name, width),
            self.stat.name().into(),
            number(self.baseline),
            number(self.value),
            percent(self.change),
            self.threshold
                .map_or_else(|| "-".into(), |share| format!("{sign}{:.1}%", share * 100.0)),
            status.into(),
        ]
    }
}

impl Judgement {
    /// Whether nothing regressed and nothing is missing.
    pub fn passed(&self) -> bool {
        self.passed
    }
}

impl Printable for Judgement {
    fn document(&self, length: Length) -> Document {
        let mut document = Document::default();
        let with = |status| self.metrics.iter().filter(|row| row.status == status).count();
        let kinds = [
            (Status::Regression, "regressed"),
            (Status::Missing, "missing"),
            (Status::Undecided, "undecided"),
            (Status::Pass, "passed"),
        ];
        let counts = kinds.iter().filter(|(status, _)| with(*status) > 0);
        let counts: String =
            counts.map(|(status, word)| format!(", {} {word}", with(*status))).collect();
        let all = count(self.metrics.len(), "metric");
        document.line(format!("{}: {all}{counts}.", if self.passed { "PASS" } else { "FAIL" }));

        // Every failure is shown, however many there are.
        let short = self.metrics.iter().filter(|row| row.fails()).count().max(SHORT_ROWS);
        let (limit, width) =
            if length == Length::Short { (short, 70) } else { (usize::MAX, usize::MAX) };
        let columns = [
            Left("metric"),
            Left("stat"),
            Right("baseline"),
            Right("current"),
            Right("change"),
            Right("threshold"),
            Left("status"),
        ];
        document.table(Table::new(
            columns,
            self.metrics.iter().take(limit).map(|row| row.cells(width)),
        ));
        if limit < self.metrics.len() {
            document.line(format!("Showing {limit} of {all}; --full shows all."));
        }
        document
    }
}
