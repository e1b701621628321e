//! The regression gate of OpenXLA's benchmark platform, on our metrics.

mod baseline;
mod judge;
#[cfg(test)]
mod tests;

use regex_lite::Regex;
use serde::{Deserialize, Deserializer, Serialize};
use swimlane_timeline::wording::toml_fault;

pub use self::judge::Judgement;
use super::stat::Stat;

/// The version of the gate file that this release writes, and the newest that it reads.
const VERSION: u32 = 1;

/// Which metrics to judge, and how.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    /// Checked before the rest is parsed, since a newer file may not parse.
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default, alias = "metric")]
    metrics: Vec<Entry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Option<String>,
    /// The program that it is for.
    program: Option<String>,
    #[serde(default, deserialize_with = "regex")]
    pattern: Option<Regex>,
    /// A metric's name fixes its unit, so this only tells the reader.
    #[serde(rename = "unit")]
    _unit: Option<String>,
    stats: Vec<Check>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Check {
    stat: Stat,
    comparison: Option<Comparison>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Comparison {
    #[serde(default, deserialize_with = "amount")]
    baseline: Option<f64>,
    #[serde(default, deserialize_with = "amount")]
    threshold: Option<f64>,
    improvement_direction: Option<Direction>,
    /// The clock bound of the run that gave the baseline.
    #[serde(default, deserialize_with = "amount")]
    clock_bound: Option<f64>,
}

/// Which way is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Direction {
    Less,
    Greater,
}

impl Gate {
    /// Parses a gate file, or says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        if let Some(newer) = toml::from_str::<Version>(text).ok().filter(|v| v.version > VERSION) {
            return Err(format!(
                "it is of version {}, which needs a newer swimlane-merge",
                newer.version
            ));
        }
        let gate: Self = toml::from_str(text).map_err(|error| toml_fault(text, &error))?;
        if gate.metrics.is_empty() {
            return Err("it has no [[metrics]], so it could never fail".to_owned());
        }
        let faulty = |entry: &Entry| {
            entry.name.is_some() == entry.pattern.is_some() || entry.stats.is_empty()
        };
        match gate.metrics.iter().position(faulty) {
            Some(at) => {
                Err(format!("metric {} needs either a `name` or a `pattern`, and `stats`", at + 1))
            }
            None => Ok(gate),
        }
    }
}

/// A number, bare or as the platform writes it: `{ value = 0.3 }`.
fn amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number")]
    enum Amount {
        Bare(f64),
        Wrapped { value: f64 },
    }
    let (Amount::Bare(value) | Amount::Wrapped { value }) = Amount::deserialize(deserializer)?;
    // Nothing exceeds a NaN, so the gate would pass for ever.
    if value.is_finite() && value >= 0.0 {
        Ok(Some(value))
    } else {
        Err(serde::de::Error::custom("expected a finite number that is not negative"))
    }
}

fn regex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map(Some).map_err(serde::de::Error::custom)
}
