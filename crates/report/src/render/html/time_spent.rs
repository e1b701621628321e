//! Each rank's compute, communication, wait and idle, as one bar.

use maud::{Markup, html};

use super::heat_map::late_ranks;
use super::rows::Rows;
use super::{legend, percent};
use crate::render::detail;
use crate::words::duration;
use crate::{Dispatch, Rank};

/// The class and the meaning of each part of a bar.
const PARTS: [(&str, &str); 5] = [
    ("unstarted", "not yet started"),
    ("compute", "compute"),
    ("transfer", "communication"),
    ("wait", "waiting for others"),
    ("idle", "idle"),
];
/// A part that is shorter than the longest bar over this has no room for its figure.
const LABELLED: i64 = 8;

pub(super) fn bars(dispatch: &Dispatch) -> Markup {
    let parts = |rank: &Rank| parts(dispatch, rank);
    let total = |rank| parts(rank).into_iter().fold(0, i64::saturating_add);
    let longest_ns = dispatch.ranks.iter().map(total).max().unwrap_or(0);
    let rows = Rows::new(&dispatch.ranks, &late_ranks(dispatch));
    let are_thin = rows.are_thin();
    let bar = |ranks: &[&Rank]| {
        let count = i64::try_from(ranks.len()).unwrap_or(i64::MAX);
        html! { td { .stack {
            @for (nth, (class, meaning)) in PARTS.into_iter().enumerate() {
                @let ns = ranks.iter().map(|rank| parts(rank)[nth] / count).fold(0, i64::saturating_add);
                @if ns > 0 {
                    i class=(class) style={ "width:" (percent(ns as f64, longest_ns as f64)) }
                        title={ (meaning) ": " (duration(ns)) } {
                        @if !are_thin && ns > longest_ns / LABELLED { (duration(ns)) }
                    }
                }
            }
        } } }
    };
    let is_shown =
        |nth: usize| dispatch.ranks.iter().any(|rank| parts(rank)[nth] > longest_ns / 500);
    let shown = Vec::from_iter((0..PARTS.len()).filter(|&nth| is_shown(nth)).map(|nth| PARTS[nth]));
    html! {
        section {
            h2 { "Where each rank's time went, in all" }
            (rows.table(&html! { th.step { "\u{a0}" } }, bar))
            (legend(&shown))
            @if rows.are_shared() { p.note { "A bar that stands for several ranks shows their mean." } }
            @for caution in detail::cautions(dispatch) { p.note { (caution) } }
        }
    }
}

/// The time of each of [`PARTS`].
fn parts(dispatch: &Dispatch, rank: &Rank) -> [i64; 5] {
    let (start, compute) = (dispatch.start_of(rank), rank.compute_alone_ns());
    [start, compute, rank.collective_ns, rank.exposed_wait_ns, rank.idle_ns]
        .map(|ns| ns.unwrap_or(0).max(0))
}
