//! The report as one page. It has no script and fetches nothing, and `maud` escapes every name.

mod comparison;
mod findings;
mod heat_map;
mod rows;
mod time_spent;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub(crate) use self::comparison::{BeforeAndAfter, comparison};
use super::{Length, Medium, Page, answer, detail, overview};
use crate::document::Document;
use crate::words::{capital, count};
use crate::{Dispatch, Report, plain};

/// Even if a name did become markup, the browser would run and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// A whole page around `body`.
pub(crate) fn page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                // Without an icon, a browser asks the server for one.
                link rel="icon" href="data:,";
                title { (plain(title)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { main { (body) } }
        }
    };
    page.into_string()
}

pub(crate) fn report(report: &Report, length: Length) -> String {
    let (lines, body) = match report.dispatches.as_slice() {
        [] => (vec!["There are no dispatches.".to_owned()], html! {}),
        [only] => (answer::with_command(only), dispatch(only, length)),
        _ => (overview::opening(report), dispatches(report, length)),
    };
    let unused = written(length, |page| page.unused(report));
    page(lines.first().map_or("", String::as_str), &html! { (header(&lines)) (body) (unused) })
}

/// The answer, whose first sentence is the page's heading.
fn header(lines: &[String]) -> Markup {
    let Some((first, others)) = lines.split_first() else { return html! {} };
    let (heading, rest) = first.split_at(first.find(". ").map_or(first.len(), |stop| stop + 1));
    html! {
        header {
            h1 { (plain(heading)) }
            @if !rest.is_empty() { p { (plain(rest)) } }
            @for line in others { p { (plain(line)) } }
        }
    }
}

fn dispatches(report: &Report, length: Length) -> Markup {
    let (label, detailed) = (report.labeller(), blank(length).detailed(report));
    html! {
        (heat_map::of_dispatches(report))
        h2 { "Each " (report.noun()) }
        (written(length, |page| page.list(report, 16)))
        @for one in &detailed {
            article {
                h2.title { (capital(&report.noun())) " " (plain(&label(one))) }
                @for line in answer::with_command(one) { p { (plain(&line)) } }
                (dispatch(one, length))
            }
        }
        @if let Some(rest) = overview::rest(report, detailed.len()) { p.note { (rest) } }
    }
}

/// All of `dispatch` but its answer.
fn dispatch(dispatch: &Dispatch, length: Length) -> Markup {
    if !dispatch.has_measured_times() {
        return written(length, |page| page.small_print(dispatch));
    }
    html! {
        p.note {
            (count(dispatch.ranks.len(), "rank")) ". "
            (plain(&detail::length(dispatch).unwrap_or_default()))
            @if !dispatch.warnings.is_empty() {
                " " b { "See " (count(dispatch.warnings.len(), "warning")) " below." }
            }
        }
        (findings::bars(dispatch))
        .pair { (heat_map::of_steps(dispatch)) (time_spent::bars(dispatch)) }
        (timeline::of(dispatch))
        (written(length, |page| page.communication(dispatch)))
        (written(length, |page| page.trust(dispatch)))
        details open[dispatch.one_card.is_some()] {
            summary { "The ranks, links, critical path and kernels in figures" }
            (written(length, |page| page.tables(dispatch)))
        }
    }
}

fn blank(length: Length) -> Page {
    Page { document: Document::default(), length, medium: Medium::File }
}

/// Some sections of the text report.
fn written(length: Length, write: impl FnOnce(&mut Page)) -> Markup {
    let mut page = blank(length);
    write(&mut page);
    page.document.html()
}

/// `part` of `whole` as a CSS percentage, which lies between 0 and 100 whatever they are.
fn percent(part: f64, whole: f64) -> String {
    let percent = if whole > 0.0 { (100.0 * part / whole).clamp(0.0, 100.0) } else { 0.0 };
    format!("{percent:.2}%")
}

/// The CSS that places a bar from `start` to `end` on a track of length `whole`.
fn placed(start: i64, end: i64, whole: i64) -> String {
    let [left, width] =
        [start, end.saturating_sub(start)].map(|ns| percent(ns as f64, whole as f64));
    format!("left:{left};width:{width}")
}

/// What each colour means, as (class, meaning).
fn legend(entries: &[(&str, &str)]) -> Markup {
    html! { p.legend { @for (class, meaning) in entries { span { i class=(class) {} (meaning) } } } }
}
