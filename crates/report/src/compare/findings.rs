//! Which findings came and went between two sides.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::pairs::Pair;
use crate::document::Table;
use crate::programs::short_name;
use crate::render::findings::{in_words, place, what};
use crate::render::html::BeforeAndAfter;
use crate::words::{capital, duration};
use crate::{Finding, FindingCause};

/// One finding, on both sides.
#[derive(Debug, Serialize)]
pub(super) struct Change {
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    program: Option<String>,
    ranks: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<u32>,
    cause: FindingCause,
    names: Vec<String>,
    before_ns: Option<i64>,
    after_ns: Option<i64>,
    #[serde(skip)]
    description: String,
}

/// In the order in which they deserve attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Status {
    Came,
    Went,
    /// One side has it, and no dispatch of the other is decided.
    Undecided,
    Stayed,
}

/// Every finding of either side, by status and then the costliest first.
pub(super) fn changes(pairs: &[Pair<'_>]) -> Vec<Change> {
    let mut changes = Vec::new();
    for &Pair { program, before, after } in pairs {
        let (before, after) = (&before.findings, &after.findings);
        let only_before = before.all.iter().filter(|finding| after.cost_ns(finding).is_none());
        for finding in after.all.iter().chain(only_before) {
            let (before_ns, after_ns) = (before.cost_ns(finding), after.cost_ns(finding));
            let status = match (before_ns, after_ns) {
                (Some(_), Some(_)) => Status::Stayed,
                (None, _) if before.is_decided => Status::Came,
                (_, None) if after.is_decided => Status::Went,
                _ => Status::Undecided,
            };
            let Finding { ranks, nodes, cause, names, .. } = finding.clone();
            let (program, description) = (program.map(Into::into), describe(finding, program));
            changes.push(Change {
                status,
                program,
                ranks,
                nodes,
                cause,
                names,
                before_ns,
                after_ns,
                description,
            });
        }
    }
    changes.sort_by_key(|it| (it.status, Reverse(it.before_ns.max(it.after_ns))));
    changes
}

/// Such as "a slower host on rank 2: enumerate(DataLoader)".
fn describe(finding: &Finding, program: Option<&str>) -> String {
    let mut text = what(finding).to_owned();
    if finding.blames_ranks() {
        text += &format!(" on {}", in_words(finding.ids()));
    }
    if program.is_some() {
        text += &format!(" in program {}", short_name(program));
    }
    text + &place(finding).map(|place| format!(": {place}")).unwrap_or_default()
}

/// A sentence on the costliest finding that came and one on the costliest that went, by their costs.
pub(super) fn headlines(changes: &[Change]) -> impl Iterator<Item = String> {
    let sentence = |(status, verb)| {
        let change = changes.iter().find(|change| change.status == status)?;
        let cost_ns = change.before_ns.or(change.after_ns)?;
        let (cost, what) = (duration(cost_ns), capital(&change.description));
        Some((cost_ns, format!("A finding of {cost} a dispatch {verb}. {what}.")))
    };
    let kinds = [(Status::Came, "came"), (Status::Went, "went")];
    let sentences = kinds.into_iter().filter_map(sentence);
    sentences.sorted_by_key(|&(cost_ns, _)| Reverse(cost_ns)).map(|(_, sentence)| sentence)
}

/// The first `limit` of `changes`, to be drawn.
pub(super) fn bars(changes: &[Change], limit: usize) -> Vec<BeforeAndAfter> {
    let bars = |change: &Change| BeforeAndAfter {
        name: capital(&change.description),
        remark: change.status.to_string(),
        sides: [change.before_ns, change.after_ns].map(|ns| ns.map(|ns| (ns as f64, duration(ns)))),
    };
    changes.iter().take(limit).map(bars).collect()
}

/// The first `limit` of `changes`, in a table.
pub(super) fn table(changes: &[Change], limit: usize) -> Table<'_, Change> {
    Table::of(changes.iter().take(limit))
        .left("status", |change| change.status.to_string())
        .right("before", |change| change.before_ns.map(duration))
        .right("after", |change| change.after_ns.map(duration))
        .left("finding", |change| change.description.clone())
}
