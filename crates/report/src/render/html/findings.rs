//! The findings, as bars of the time that each would save.

use itertools::Itertools;
use maud::{Markup, html};

use super::placed;
use crate::render::{findings, savings};
use crate::words::{capital, duration, interval, share};
use crate::{Dispatch, Finding, FindingCause, Pattern, plain};

pub(super) fn bars(dispatch: &Dispatch) -> Markup {
    let whole = dispatch.makespan_ns.unwrap_or_default();
    // What blames ranks comes first, as it does in the answer.
    let findings = dispatch.findings.iter().sorted_by_key(|finding| !finding.blames_ranks());
    html! {
        @if !dispatch.findings.is_empty() {
            section {
                h2 { "What mending each cause would save, of " (duration(whole)) }
                .bars { @for finding in findings { (bar(dispatch, finding, whole)) } }
                p.note {
                    "The thin line is the range that the saving can lie in. "
                    (savings::balanced(dispatch).unwrap_or_default())
                }
            }
        }
    }
}

fn bar(dispatch: &Dispatch, finding: &Finding, whole: i64) -> Markup {
    let [least, most] = finding.saves_range_ns;
    let verb = if finding.cause == FindingCause::Missing { "lost " } else { "saves " };
    html! {
        div {
            b { (capital(&findings::what(finding))) }
            " on " (plain(&findings::who(dispatch, finding)))
            @if finding.pattern == Some(Pattern::Moving) { ", in turn" }
            @if let Some(place) = findings::place(finding) { small { code { (plain(&place)) } } }
        }
        .track {
            i class=(if finding.blames_ranks() { "blame" } else { "shared" })
                style=(placed(0, finding.saves_ns, whole)) {}
            i.range style=(placed(least, most, whole)) {}
        }
        div {
            (verb) b { (duration(finding.saves_ns)) } " (" (share(finding.saves_ns, whole)) ")"
            small { (interval(finding.saves_range_ns)) }
        }
    }
}
