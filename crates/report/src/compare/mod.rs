//! Runs against each other and against a baseline. All of it works on reports, fresh or saved.

mod diff;
mod gate;
mod metrics;
mod stat;
mod tensorboard;

pub use diff::Diff;
pub use gate::{Gate, Judgement};
pub use metrics::Metrics;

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
