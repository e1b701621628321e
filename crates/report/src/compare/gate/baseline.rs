//! A gate file from a good run.

use statrs::statistics::Statistics;

use super::{Gate, VERSION};
use crate::compare::metrics::{
    FINDINGS_SHARE, MAKESPAN, Metrics, Name, START_SKEW, Series, WAIT_SHARE,
};
use crate::compare::stat::Stat;
use crate::plain_json;
use crate::words::count;

/// One run does not show how the next will differ, so nothing is held tighter than this.
const LEAST_THRESHOLD: f64 = 0.10;
/// With fewer dispatches than this, their scatter says too little.
const ENOUGH_DISPATCHES: usize = 3;
const LEAST_THRESHOLD_OF_FEW: f64 = 0.20;
/// How many standard deviations of the run's own noise pass.
const DEVIATIONS: f64 = 4.0;
/// Ten ticks of a 50 MHz counter.
const LEAST_TOLERANCE_US: f64 = 0.2;
/// Skew and waiting are near zero in a good run, and vary by multiples of themselves. They may
/// grow by this share of the whole dispatch.
const SHARE_OF_DISPATCH: f64 = 0.10;
/// A good run has no finding, and a baseline of 0 could not grow. This one is written instead.
const LEAST_FINDINGS_SHARE: f64 = 1.0;

impl Gate {
    /// The text of a gate that `good`, and runs like it, pass. None if it has nothing to judge.
    pub fn baseline(good: &Metrics) -> Option<String> {
        let of_program = |one: &Metrics| -> String {
            let makespan = one.get(MAKESPAN).and_then(|series| Stat::Median.of(&series.samples));
            let program = match good.identities()[..] {
                [None] => String::new(),
                _ => format!("program = {}\n", toml::Value::from(one.identity())),
            };
            let gated = one.series.iter().filter(|(_, series)| !series.waits);
            gated.filter_map(|(name, series)| entry(name, &program, series, makespan)).collect()
        };
        let entries: String = good.programs().iter().map(of_program).collect();
        let head = format!(
            "# Written by `swimlane-merge check --write-baseline` from {}. Edit it freely.\n\
             # A threshold is a fraction of the baseline: 0.1 lets a metric grow by 10%.\n\
             version = {VERSION}\n",
            count(good.dispatches, "dispatch"),
        );
        (!entries.is_empty()).then(|| head + &entries)
    }
}

/// `program` is the line that names the entry's program, if it has one.
fn entry(name: &Name, program: &str, series: &Series, makespan: Option<f64>) -> Option<String> {
    let lowest = if name.text == FINDINGS_SHARE { LEAST_FINDINGS_SHARE } else { 0.0 };
    // A threshold is a fraction, so a baseline of zero would leave no tolerance.
    let baseline = Some(Stat::Median.of(&series.samples)?.max(lowest)).filter(|&it| it > 0.0)?;
    let (least, noise) = match series.samples.as_slice() {
        samples if samples.len() >= ENOUGH_DISPATCHES => (LEAST_THRESHOLD, samples.std_dev()),
        samples => (LEAST_THRESHOLD_OF_FEW, samples.population_std_dev().max(series.own_error)),
    };
    let floor = match name.text.as_str() {
        START_SKEW => SHARE_OF_DISPATCH * makespan?,
        WAIT_SHARE | FINDINGS_SHARE => SHARE_OF_DISPATCH * 100.0,
        _ => LEAST_TOLERANCE_US,
    };
    let threshold = ((floor.max(DEVIATIONS * noise) / baseline * 100.0).ceil() / 100.0).max(least);
    let clock_bound = match series.clock_bound {
        bound if bound.is_infinite() => return None,
        bound if bound > 0.0 => format!(", clock_bound = {:.2}", (bound * 100.0).ceil() / 100.0),
        _ => String::new(),
    };
    Some(format!(
        "\n[[metrics]]\nname = {}\n{program}unit = \"{}\"\n[[metrics.stats]]\nstat = \"MEDIAN\"\n\
         comparison = {{ baseline = {baseline:.2}, threshold = {threshold:.2}, \
         improvement_direction = \"LESS\"{clock_bound} }}\n",
        // A JSON string is a TOML string too, and always takes one line.
        plain_json(&serde_json::Value::from(name.text.as_str()).to_string()),
        name.unit(),
    ))
}
