//! The page of a comparison of two runs.

use maud::{Markup, html};

use super::{header, legend, page, percent};
use crate::document::Document;
use crate::plain;

const SIDES: [(&str, &str); 2] = [("before", "before"), ("after", "after")];

/// One thing on both sides of a comparison.
pub(crate) struct BeforeAndAfter {
    pub(crate) name: String,
    /// What became of it.
    pub(crate) remark: String,
    /// Its size on each side that has it, as a number and in words.
    pub(crate) sides: [Option<(f64, String)>; 2],
}

/// A page with the `answer`, some titled `charts` and the `tables`.
pub(crate) fn comparison(
    answer: &[String],
    charts: &[(&str, Vec<BeforeAndAfter>)],
    tables: &Document,
) -> String {
    let body = html! {
        (header(answer))
        @for (title, rows) in charts.iter().filter(|(_, rows)| !rows.is_empty()) {
            section { h2 { (title) } (chart(rows)) (legend(&SIDES)) }
        }
        (tables.html())
    };
    page(answer.first().map_or("", String::as_str), &body)
}

fn chart(rows: &[BeforeAndAfter]) -> Markup {
    let sizes = rows.iter().flat_map(|row| row.sides.iter().flatten());
    let greatest = sizes.map(|&(size, _)| size).fold(0.0, f64::max);
    html! {
        .bars {
            @for row in rows {
                div { (plain(&row.name)) small { (row.remark) } }
                div {
                    @for (side, (class, _)) in row.sides.iter().zip(SIDES) {
                        @let width = percent(side.as_ref().map_or(0.0, |side| side.0), greatest);
                        .track.half { i class=(class) style={ "width:" (width) } {} }
                    }
                }
                div {
                    @for (side, (_, when)) in row.sides.iter().zip(SIDES) {
                        div { (side.as_ref().map_or("none", |side| &side.1)) " " (when) }
                    }
                }
            }
        }
    }
}
