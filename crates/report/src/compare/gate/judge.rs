//! Metrics against a gate.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::{Check, Comparison, Direction, Entry, Gate};
use crate::compare::metrics::{Metrics, NOT_RUN, Name, Series};
use crate::compare::pairs::{Pair, pairs, rebuilt};
use crate::compare::stat::Stat;
use crate::compare::{SHORT_NAME, SHORT_ROWS, change, label, number, percent};
use crate::document::{Document, Table};
use crate::programs::{counterparts, short_name};
use crate::words::count;
use crate::{Length, Printable, SCHEMA_VERSION};

/// The threshold between two runs, where the gate gives none.
const DEFAULT_THRESHOLD: f64 = 0.05;
/// Values have two decimals, so less than this is the rounding of floats, and equality passes.
const ROUNDING: f64 = 1e-9;

/// What a gate made of a run.
#[derive(Debug, Serialize)]
pub struct Judgement {
    schema_version: u32,
    passed: bool,
    /// What was assumed in comparing programs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    metrics: Vec<Row>,
}

#[derive(Debug, Serialize)]
struct Row {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<String>,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Status {
    #[strum(to_string = "REGRESSION")]
    Regression,
    #[strum(to_string = "MISSING")]
    Missing,
    /// The change lies within the clock bound, which reaches beyond the threshold.
    #[strum(to_string = "undecided: within the clock bound")]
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
        let (gated, ran) = (self.places_in(run), run.programs());
        let mut notes = Vec::new();
        if ran.len() > 1 && self.metrics.iter().any(|entry| entry.program.is_none()) {
            notes.push(format!(
                "Metrics with no `program` pool the run's {} programs, as their baselines must \
                 have. A gate from --write-baseline judges each on its own.",
                ran.len()
            ));
        }
        for (place, one) in ran.iter().enumerate().filter(|_| !gated.is_empty()) {
            notes.extend(match gated.iter().find(|&(_, &found)| found == Some(place)) {
                Some((program, _)) => rebuilt(Some(program), one),
                None => Some(format!(
                    "The gate has nothing for program {}.",
                    short_name(one.program.as_deref())
                )),
            });
        }
        let subjects = |entry: &Entry| {
            let known = entry.program.as_deref().and_then(|it| gated.get_key_value(it));
            let after = known.map_or(run, |(_, place)| place.map_or(&NOT_RUN, |it| &ran[it]));
            let program =
                known.map(|(&program, _)| program).filter(|_| gated.len().max(ran.len()) > 1);
            vec![Pair { program, before: &NOT_RUN, after }]
        };
        self.judge(notes, subjects, |name, check, Pair { after: run, .. }| {
            let comparison = check.comparison.unwrap_or_default();
            let threshold = comparison.baseline.map(|_| comparison.threshold.unwrap_or(0.0));
            Row::new(name, check.stat, run.series.get(name), Comparison { threshold, ..comparison })
        })
    }

    /// Judges `after` against `before`, with the gate's thresholds.
    pub fn compare(&self, before: &Metrics, after: &Metrics) -> Judgement {
        let (gated, (pairs, notes)) = (self.places_in(before), pairs(before, after));
        let subjects = |entry: &Entry| {
            let place = entry.program.as_deref().and_then(|program| gated[program]);
            place.and_then(|it| pairs.get(it)).map_or_else(|| pairs.clone(), |&pair| vec![pair])
        };
        self.judge(notes, subjects, |name, check, Pair { before, after, .. }| {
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

    /// For each program that the gate names, the place of its counterpart among those of `run`.
    fn places_in(&self, run: &Metrics) -> BTreeMap<&str, Option<usize>> {
        let named = self.metrics.iter().filter_map(|entry| entry.program.as_deref());
        let named: Vec<_> = named.unique().map(Some).collect();
        let ran: Vec<_> = run.programs().iter().map(|one| Some(one.identity())).collect();
        named.iter().flatten().copied().zip(counterparts(&named, &ran)).collect()
    }

    /// Judges each entry on each of its `subjects`. It is missing if none has what it stands for.
    fn judge<'a>(
        &self,
        notes: Vec<String>,
        subjects: impl Fn(&Entry) -> Vec<Pair<'a>>,
        row: impl Fn(&Name, &Check, Pair<'a>) -> Row,
    ) -> Judgement {
        let mut rows = Vec::new();
        for entry in &self.metrics {
            let subjects = subjects(entry);
            let mut found: Vec<_> = subjects
                .iter()
                .flat_map(|&pair| entry.names(pair).into_iter().map(move |name| (name, pair)))
                .collect();
            if found.is_empty() {
                found.extend(subjects.first().map(|&pair| (entry.own_name(), pair)));
            }
            for (name, pair) in found {
                let row = |check| Row {
                    program: pair.program.map(Into::into),
                    ..row(&name, check, pair)
                };
                rows.extend(entry.stats.iter().map(row));
            }
        }
        rows.sort_by_key(|row| row.status);
        Judgement {
            schema_version: SCHEMA_VERSION,
            passed: !rows.iter().any(Row::fails),
            notes,
            metrics: rows,
        }
    }
}

impl Entry {
    /// The metrics of either side that it stands for.
    fn names(&self, pair: Pair<'_>) -> BTreeSet<Name> {
        let sides = [&pair.before.series, &pair.after.series];
        let Some(pattern) = &self.pattern else {
            let name =
                Some(self.own_name()).filter(|name| sides.iter().any(|it| it.contains_key(name)));
            return name.into_iter().collect();
        };
        let all = sides.into_iter().flat_map(BTreeMap::keys);
        all.filter(|name| pattern.is_match(&name.text)).cloned().collect()
    }

    /// Its name, or its pattern between slashes.
    fn own_name(&self) -> Name {
        match &self.pattern {
            Some(pattern) => Name::new(&format!("/{pattern}/")),
            None => Name::new(self.name.as_deref().unwrap_or_default()),
        }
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
        Self {
            name: name.text.clone(),
            program: None,
            stat,
            unit: name.unit(),
            value,
            baseline,
            change: baseline.zip(value).and_then(|(baseline, value)| change(baseline, value)),
            threshold,
            improvement_direction,
            status,
        }
    }

    fn fails(&self) -> bool {
        self.status <= Status::Missing
    }

    /// Its threshold, with the side on which that applies.
    fn allowance(&self) -> Option<String> {
        let sign = match self.improvement_direction {
            Some(Direction::Less) => "+",
            Some(Direction::Greater) => "-",
            None => "±",
        };
        Some(format!("{sign}{:.1}%", self.threshold? * 100.0))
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
        document.lines(self.notes.iter().cloned());

        // Every failure is shown, however many there are.
        let short = self.metrics.iter().filter(|row| row.fails()).count().max(SHORT_ROWS);
        let table = Table::of(self.metrics.iter().take(length.limit(short)))
            .left("metric", |row| {
                label(row.program.as_deref(), &row.name, length.limit(SHORT_NAME))
            })
            .left("stat", |row| row.stat.to_string())
            .right("baseline", |row| number(row.baseline))
            .right("current", |row| number(row.value))
            .right("change", |row| percent(row.change))
            .right("threshold", Row::allowance)
            .left("status", |row| row.status.to_string());
        document.table_out_of(table, self.metrics.len(), "metric");
        document
    }
}
