//! What a merge did, on one screen.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{answer, heaviest, interest, overview};
use crate::document::Document;
use crate::words::{at_most, clip, count};
use crate::{Dispatch, Rank, Report, Rows};

const DISPATCHES: usize = 6;
const ASSUMPTIONS: usize = 3;
const MESSAGE_LIMIT: usize = 180;

pub(super) fn document(report: &Report) -> Document {
    let mut document = Document::default();
    let mut facts = Vec::new();
    match report.dispatches.as_slice() {
        [] => document.line("There are no dispatches."),
        // The reason is an error message, and goes where those go.
        [only] if !only.is_merged() => document.line(match &only.refusal {
            Some(refusal) => {
                format!("{}: refused ({}); no trace written.", only.name, refusal.code)
            }
            None => format!("{}: failed; no trace written.", only.name),
        }),
        [only] => {
            document.lines(answer::with_command(only));
            facts.push(("merged", format!("{}, {}", only.name, count(only.ranks.len(), "rank"))));
            facts.extend(alignment(only));
        }
        all => {
            document.lines(overview::opening(report));
            document.table(overview::table(report, heaviest(all, DISPATCHES, interest)));
            if all.len() > DISPATCHES {
                let all = count(all.len(), report.noun());
                facts.push(("listed", format!("{DISPATCHES} of {all}; --json lists all")));
            }
        }
    }
    facts.extend(small_print(report));
    facts.extend(outputs(report).map(|text| ("wrote", text)));
    document.lines(lines(facts));
    document
}

/// A key, and what there is to say under it.
pub(super) type Fact = (&'static str, String);

pub(super) fn lines(facts: Vec<Fact>) -> impl Iterator<Item = String> {
    facts.into_iter().map(|(key, text)| format!("{key:<8}  {text}"))
}

/// How well the ranks of `dispatch` are aligned, if it has several on one clock.
pub(super) fn alignment(dispatch: &Dispatch) -> Option<Fact> {
    (dispatch.is_merged() && dispatch.ranks.len() > 1)
        .then(|| ("aligned", answer::bounds(dispatch)))
}

/// What was moved, assumed, left out and passed over on the way to the merged dispatches.
pub(super) fn small_print(report: &Report) -> Vec<Fact> {
    let merged = Vec::from_iter(report.dispatches.iter().filter(|it| it.is_merged()));
    let ranks = || merged.iter().flat_map(|dispatch| &dispatch.ranks);
    let mut facts = Vec::from_iter(corrections(ranks()).map(|text| ("moved", text)));
    facts.extend(assumptions(&merged).into_iter().map(|text| ("assumes", text)));
    facts.extend(left_out(ranks()).map(|text| ("left out", text)));
    let warnings: usize = merged.iter().map(|dispatch| dispatch.warnings.len()).sum();
    if warnings > 0 {
        facts.push(("warnings", format!("{warnings}, on stderr")));
    }
    if !report.unused.is_empty() {
        let files = count(report.unused.len(), "file");
        facts.push(("not used", format!("{files}; --json lists all")));
    }
    facts
}

fn corrections<'a>(ranks: impl Iterator<Item = &'a Rank>) -> Option<String> {
    let most = ranks.filter_map(|rank| rank.correction_ns).map(i64::unsigned_abs).max()?;
    (most > 0).then(|| format!("wall clocks by up to {}, so that the links hold", at_most(most)))
}

/// One line for each kind of assumption, and the rest by name.
fn assumptions(dispatches: &[&Dispatch]) -> Vec<String> {
    let mut kinds = BTreeMap::new();
    for note in dispatches.iter().flat_map(|dispatch| &dispatch.assumptions) {
        kinds.entry(note.code.as_str()).or_insert(note.message.as_str());
    }
    let explained = if kinds.len() > ASSUMPTIONS { ASSUMPTIONS - 1 } else { ASSUMPTIONS };
    let line = |(code, message)| clip(&format!("{code}: {message}"), MESSAGE_LIMIT);
    let mut lines: Vec<_> = kinds.iter().take(explained).map(line).collect();
    let rest: Vec<_> = kinds.into_keys().skip(explained).collect();
    if !rest.is_empty() {
        lines.push(rest.join(", "));
    }
    lines
}

/// The kernel rows and the records that are not drawn, by reason.
pub(super) fn left_out<'a>(ranks: impl Iterator<Item = &'a Rank> + Clone) -> Option<String> {
    let rows = account(ranks.clone().map(|rank| &rank.kernel_rows), "kernel row");
    let records = account(ranks.map(|rank| &rank.records), "record");
    match (rows, records) {
        (Some((rows, text)), Some((records, all))) if records > rows => {
            Some(format!("{text}; in all, {all}"))
        }
        (Some((_, text)), _) | (None, Some((_, text))) => Some(text),
        (None, None) => None,
    }
}

fn account<'a>(ledgers: impl Iterator<Item = &'a Rows>, noun: &str) -> Option<(u64, String)> {
    let (mut read, mut reasons) = (0_u64, BTreeMap::<&str, u64>::new());
    for ledger in ledgers {
        read = read.saturating_add(ledger.read);
        for (reason, &count) in &ledger.left_out {
            let sum = reasons.entry(reason).or_default();
            *sum = sum.saturating_add(count);
        }
    }
    let lost = reasons.values().copied().reduce(u64::saturating_add)?;
    let reasons = reasons.iter().map(|(reason, count)| format!("{count} {reason}")).join(", ");
    Some((lost, format!("{lost} of {} ({reasons})", count(read, noun))))
}

fn outputs(report: &Report) -> Option<String> {
    let merged = report.dispatches.iter().filter(|it| it.is_merged());
    let paths = Vec::from_iter(merged.filter_map(|it| it.output.as_deref()).dedup());
    Some(match paths.as_slice() {
        [] => return None,
        [only] => (*only).to_owned(),
        [first, second] => format!("{first} and {second}"),
        [first, .., last] => format!("{} traces, {first} to {last}", paths.len()),
    })
}
