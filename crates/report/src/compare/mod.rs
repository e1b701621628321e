//! Runs against each other and against a baseline. All of it works on reports, fresh or saved.

mod diff;
mod findings;
mod gate;
mod metrics;
mod pairs;
mod stat;
mod tally;
mod tensorboard;

pub use diff::Diff;
pub use gate::{Gate, Judgement};
pub use metrics::Metrics;

use crate::programs::short_name;
use crate::words::clip;

/// How many rows a short table has, and how many characters a metric's name has there.
const SHORT_ROWS: usize = 20;
const SHORT_NAME: usize = 70;

/// A metric's name for a table, after its program if it has one. A long kernel name is cut, and not
/// the ending that tells its metrics apart.
fn label(program: Option<&str>, name: &str, width: usize) -> String {
    let name = match name.rsplit_once('/').filter(|(_, ending)| ending.len() < width / 2) {
        Some((kernel, ending)) => format!("{}/{ending}", clip(kernel, width - ending.len() - 1)),
        None => clip(name, width),
    };
    if program.is_some() { format!("{}: {name}", clip(short_name(program), width)) } else { name }
}

/// A value for a table.
fn number(value: Option<f64>) -> String {
    value.map_or_else(|| "-".into(), |value| format!("{value:.2}"))
}

/// The change from `before` to `after` as a fraction, unless `before` is zero.
fn change(before: f64, after: f64) -> Option<f64> {
    Some((after - before) / before.abs()).filter(|change| change.is_finite())
}

/// A change for a table.
fn percent(change: Option<f64>) -> String {
    change.map_or_else(|| "-".into(), |change| format!("{:+.1}%", change * 100.0))
}
