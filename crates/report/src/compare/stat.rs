//! Statistics of a few samples.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// The statistics that a gate can judge, as OpenXLA's benchmark platform defines them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Stat {
    Mean,
    Median,
    P90,
    P95,
    P99,
    Stddev,
    LastValue,
}

impl Stat {
    /// Its value, rounded to two decimals as on that platform.
    pub(super) fn of(self, samples: &[f64]) -> Option<f64> {
        let last = *samples.last()?;
        let value = match self {
            Self::Mean => samples.mean(),
            Self::Median => percentile(samples, 50),
            Self::P90 => percentile(samples, 90),
            Self::P95 => percentile(samples, 95),
            Self::P99 => percentile(samples, 99),
            Self::Stddev => samples.population_std_dev(),
            Self::LastValue => last,
        };
        Some((value * 100.0).round() / 100.0)
    }
}

/// By linear interpolation between the closest ranks. statrs interpolates differently.
fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let position = (sorted.len() - 1) * percent;
    let (below, above) = (sorted[position / 100], sorted[position.div_ceil(100)]);
    below + (above - below) * (position % 100) as f64 / 100.0
}

/// The two-sided p-value of Welch's test that two means are equal. It needs two samples a side.
pub(super) fn welch(a: &[f64], b: &[f64]) -> Option<f64> {
    if a.len() < 2 || b.len() < 2 {
        return None;
    }
    let [(a_error, a_count), (b_error, b_count)] =
        [a, b].map(|side| (side.variance() / side.len() as f64, side.len() as f64));
    let (gap, error) = ((a.mean() - b.mean()).abs(), a_error + b_error);
    if error <= 0.0 {
        return Some(if gap > 0.0 { 0.0 } else { 1.0 });
    }
    let freedom =
        error.powi(2) / (a_error.powi(2) / (a_count - 1.0) + b_error.powi(2) / (b_count - 1.0));
    Some(2.0 * StudentsT::new(0.0, 1.0, freedom).ok()?.sf(gap / error.sqrt()))
}

/// Holm's adjustment. Among a hundred kernels, a few would otherwise look changed by chance alone.
pub(super) fn adjust_for_many<'a>(p_values: impl IntoIterator<Item = &'a mut f64>) {
    let mut sorted: Vec<_> = p_values.into_iter().collect();
    sorted.sort_by(|a, b| a.total_cmp(b));
    let mut floor = 0.0_f64;
    for (remaining, p) in (1..=sorted.len()).rev().zip(sorted) {
        floor = floor.max(*p * remaining as f64).min(1.0);
        *p = floor;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_follow_the_platform() {
        let samples = [40.0, 10.0, 30.0, 20.004];
        let all = [
            Stat::Mean,
            Stat::Median,
            Stat::P90,
            Stat::P95,
            Stat::P99,
            Stat::Stddev,
            Stat::LastValue,
        ];
        assert_eq!(
            all.map(|stat| stat.of(&samples).unwrap()),
            [25.0, 25.0, 37.0, 38.5, 39.7, 11.18, 20.0]
        );
        assert_eq!(all.map(|stat| stat.of(&[])), [None; 7]);
        assert_eq!((Stat::P99.of(&[7.0]), Stat::Stddev.of(&[7.0])), (Some(7.0), Some(0.0)));
    }

    #[test]
    fn welch_matches_a_case_with_a_closed_form() {
        // t = 2√2 on 2 degrees of freedom, where p = 1 - t / √(t² + 2).
        let p = welch(&[0.0, 2.0], &[4.0, 6.0]).unwrap();
        assert!((p - (1.0 - 0.8_f64.sqrt())).abs() < 1e-9, "{p}");
        assert_eq!(
            (welch(&[1.0, 1.0], &[1.0, 1.0]), welch(&[1.0], &[2.0, 3.0])),
            (Some(1.0), None)
        );
    }

    #[test]
    fn holm_keeps_the_order_of_p_values() {
        let mut p_values = [0.75, 0.0625, 0.078125, 0.625];
        adjust_for_many(&mut p_values);
        assert_eq!(p_values, [1.0, 0.25, 0.25, 1.0]);
    }
}
