//! Ranks by steps: how much longer than usual each took, and where a finding has it as late.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::rows::Rows;
use super::{legend, percent};
use crate::words::duration;
use crate::{Dispatch, Finding, Rank, RankId, Report, plain};

/// With more steps than this, neighbours share a column.
const COLUMNS: usize = 64;
/// Up to this many columns are wide enough for a name and a figure each.
const ROOMY_COLUMNS: usize = 10;
/// The darkest shade is at least a step's length over this, so that a balanced job looks pale.
const LEAST_SCALE: i64 = 5;

/// A step or a dispatch.
struct Column {
    name: String,
    length_ns: i64,
    /// The excess of each rank for which it is known, and whether that rank is late.
    cells: BTreeMap<RankId, (i64, bool)>,
}

/// The ranks that some finding blames.
pub(super) fn late_ranks(dispatch: &Dispatch) -> BTreeSet<RankId> {
    let blames = dispatch.findings.iter().filter(|finding| finding.blames_ranks());
    blames.flat_map(Finding::ids).collect()
}

/// The map of one dispatch. One without steps has one column.
pub(super) fn of_steps(dispatch: &Dispatch) -> Markup {
    if dispatch.steps.is_empty() {
        return map(&dispatch.ranks, &[whole(dispatch, dispatch.work().to_owned())], "");
    }
    let blamed = late_ranks(dispatch);
    let columns = dispatch.steps.iter().enumerate().map(|(nth, step)| {
        let late = BTreeSet::from_iter(&step.late_ranks);
        let cell = |rank: &Rank| {
            let is_late = late.contains(&rank.id.rank) && blamed.contains(&rank.id);
            Some((rank.id, (*rank.excess_ns.get(nth)?, is_late)))
        };
        let cells = dispatch.ranks.iter().filter_map(cell).collect();
        Column { name: step.number.to_string(), length_ns: step.span_ns, cells }
    });
    map(&dispatch.ranks, &Vec::from_iter(columns), "step")
}

/// The map of several dispatches, which are the steps of their program.
pub(super) fn of_dispatches(report: &Report) -> Markup {
    let all = report.dispatches.iter().flat_map(|dispatch| &dispatch.ranks);
    let by_id = BTreeMap::from_iter(all.map(|rank| (rank.id, rank)));
    let ranks = Vec::from_iter(by_id.into_values().cloned());
    let columns = report.dispatches.iter().map(|dispatch| whole(dispatch, dispatch.name.clone()));
    map(&ranks, &Vec::from_iter(columns), report.noun())
}

fn whole(dispatch: &Dispatch, name: String) -> Column {
    let late = late_ranks(dispatch);
    let cell = |rank: &Rank| {
        let excess_ns = rank.excess_ns.iter().copied().reduce(i64::saturating_add)?;
        Some((rank.id, (excess_ns, late.contains(&rank.id))))
    };
    let cells = dispatch.ranks.iter().filter_map(cell).collect();
    Column { name, length_ns: dispatch.makespan_ns.unwrap_or_default(), cells }
}

/// `noun` says what the columns are, if there are several.
fn map(ranks: &[Rank], columns: &[Column], noun: &str) -> Markup {
    let cells = || columns.iter().flat_map(|column| &column.cells);
    let Some(most_ns) = cells().map(|(_, &(ns, _))| ns).max().filter(|_| ranks.len() > 1) else {
        return html! {};
    };
    let longest_ns = columns.iter().map(|column| column.length_ns).max().unwrap_or(0);
    let scale_ns = most_ns.max(longest_ns / LEAST_SCALE);
    let late = cells().filter(|(_, (_, is_late))| *is_late).map(|(&id, _)| id).collect();
    let rows = Rows::new(ranks, &late);
    let shared = Vec::from_iter(columns.chunks(columns.len().div_ceil(COLUMNS)));
    let has_room = shared.len() <= ROOMY_COLUMNS && !rows.are_thin();
    let titles = html! {
        @for under_one_name in shared.chunks(shared.len().div_ceil(ROOMY_COLUMNS)) {
            th.step.first[shared.len() > ROOMY_COLUMNS] colspan=(under_one_name.len()) {
                (plain(&under_one_name[0][0].name))
            }
        }
    };
    let row = |ranks: &[&Rank]| {
        html! { @for columns in &shared { (cell(ranks, columns, scale_ns, has_room)) } }
    };
    html! {
        section.heat {
            h2 { "How much longer than its peers each rank took" @if !noun.is_empty() { ", by " (noun) } }
            (rows.table(&titles, row))
            (legend(&[("shades", &format!("0 to {} longer", duration(scale_ns))), ("late", "late")]))
            @if rows.are_shared() || shared.len() < columns.len() {
                p.note { "A cell that stands for several ranks or steps shows the worst." }
            }
        }
    }
}

fn cell(ranks: &[&Rank], columns: &[Column], scale_ns: i64, has_room: bool) -> Markup {
    let known =
        columns.iter().flat_map(|it| ranks.iter().filter_map(|rank| it.cells.get(&rank.id)));
    let Some((ns, is_late)) = known.copied().reduce(|a, b| (a.0.max(b.0), a.1 || b.1)) else {
        return html! { td.unknown title="unknown" { @if has_room { "?" } } };
    };
    html! {
        td.late[is_late] style={ "--shade:" (percent(ns as f64, scale_ns as f64)) } title={ "+" (duration(ns)) } {
            @if is_late && has_room { "+" (duration(ns)) }
        }
    }
}
