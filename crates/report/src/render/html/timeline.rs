//! The costliest step, with a row for each of a few ranks.

use maud::{Markup, html};
use swimlane_model::names::short;

use super::heat_map::late_ranks;
use super::{legend, placed};
use crate::words::{capital, count, duration};
use crate::{Dispatch, ExcerptRow, plain};

/// For each activity: its letter in an excerpt, its class and its meaning.
const ACTIVITIES: [(u8, &str, &str); 3] = [
    (b'c', "compute", "compute or communication"),
    (b'w', "wait", "waiting for others"),
    (b'i', "idle", "idle"),
];

pub(super) fn of(dispatch: &Dispatch) -> Markup {
    let Some(excerpt) = &dispatch.excerpt else { return html! {} };
    let step = dispatch.steps.iter().find(|step| Some(step.number) == excerpt.step);
    let blamed = late_ranks(dispatch);
    let is_late = |row: &ExcerptRow| {
        blamed.contains(&row.id) && step.is_none_or(|step| step.late_ranks.contains(&row.id.rank))
    };
    let mut meanings = Vec::from(ACTIVITIES.map(|(_, class, meaning)| (class, meaning)));
    if excerpt.rows.iter().any(|row| row.activity.contains('-')) {
        meanings.push(("unstarted", "not yet started, or done"));
    }
    meanings.push(("path", "on the critical path"));
    html! {
        section {
            h2 {
                @match excerpt.step {
                    Some(number) => { "The costliest step, number " (number) },
                    None => (capital(&dispatch.work())),
                }
                ", from start to end"
            }
            table.ranks.timeline {
                thead { tr { th {} td { .axis { span { "0" } span { (duration(excerpt.length_ns)) } } } } }
                @for row in &excerpt.rows {
                    tr.late[is_late(row)] {
                        th { (row.id) }
                        td { .lane.unstarted { (activity(row)) (path(row, excerpt.length_ns)) } }
                    }
                }
            }
            (legend(&meanings))
            @if excerpt.rows.len() < dispatch.ranks.len() {
                p.note {
                    "Showing " (excerpt.rows.len()) " of " (count(dispatch.ranks.len(), "rank"))
                    ". The trace has them all."
                }
            }
        }
    }
}

fn activity(row: &ExcerptRow) -> Markup {
    let letters = row.activity.as_bytes();
    let runs = letters.chunk_by(|a, b| a == b).scan(0, |next, run| {
        *next += run.len();
        Some((*next - run.len(), run))
    });
    html! {
        svg viewBox={ "0 0 " (letters.len()) " 1" } preserveAspectRatio="none" {
            @for (start, run) in runs {
                @if let Some((_, class, _)) = ACTIVITIES.iter().find(|it| it.0 == run[0]) {
                    rect class=(class) x=(start) width=(run.len()) height="1" {}
                }
            }
        }
    }
}

fn path(row: &ExcerptRow, length_ns: i64) -> Markup {
    html! {
        @for stretch in &row.path {
            @let name = plain(&short(&stretch.name)).into_owned();
            @let end_ns = stretch.at_ns.saturating_add(stretch.length_ns);
            i.path style=(placed(stretch.at_ns, end_ns, length_ns))
                title={ (name) ": " (duration(stretch.length_ns)) } {
                span { (name) }
            }
        }
    }
}
