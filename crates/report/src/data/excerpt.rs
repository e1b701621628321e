//! A small timeline, whose size does not depend on that of the job.

use serde::{Deserialize, Serialize};

use super::RankId;

/// What a few ranks did in the costliest step, or in the whole of a dispatch without steps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Excerpt {
    /// The step's number.
    pub step: Option<u64>,
    /// How long it took.
    pub length_ns: i64,
    /// The ranks that are shown, in order.
    pub rows: Vec<ExcerptRow>,
}

/// One rank of an [`Excerpt`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExcerptRow {
    /// Which rank.
    #[serde(flatten)]
    pub id: RankId,
    /// What it mostly did in each of some equal parts of the time: `c` for compute or transfer,
    /// `w` for wait, `i` for idle, and `-` before its first kernel or after its last.
    pub activity: String,
    /// Its long stretches on the critical path, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Stretch>,
}

/// A kernel on the critical path, or what the host did there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stretch {
    /// Its name.
    pub name: String,
    /// When it starts, after the excerpt does.
    pub at_ns: i64,
    /// How much of it lies in the excerpt.
    pub length_ns: i64,
}
