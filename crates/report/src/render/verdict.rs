//! A verdict in sentences, for a report that was saved with no findings.

use swimlane_model::names::short;

use crate::words::{at_most, capital, duration, interval, share};
use crate::{Cause, Dispatch, Grade, Verdict};

pub(super) fn lines(dispatch: &Dispatch) -> Vec<String> {
    let mut lines = verdict(dispatch);
    lines.push("This report was saved without findings; those need the captures.".into());
    lines
}

fn verdict(dispatch: &Dispatch) -> Vec<String> {
    let Some((late, verdict)) = dispatch.late().zip(dispatch.verdict.as_ref()) else {
        return vec!["The late rank is undecided.".into()];
    };
    let whole = dispatch.makespan_ns.unwrap_or_default();
    let cost = format!(
        "{} ({} of the dispatch)",
        duration(verdict.cost_ns),
        share(verdict.cost_ns, whole)
    );
    if verdict.minor {
        return vec![format!(
            "No rank stands out: the latest, {late}, cost the others only {cost}."
        )];
    }
    let link = short(&verdict.link);
    let opening = format!("{} held the others up by {cost}, most at {link}.", capital(&late));
    vec![opening, sureness(verdict), cause(verdict)]
}

fn sureness(verdict: &Verdict) -> String {
    let last = if verdict.slow_sender { "last to finish sending" } else { "last" };
    match (verdict.grade, verdict.late_by_ns) {
        (Grade::Certain, Some(by)) => {
            format!("It was certainly {last} there, by {}.", interval(by))
        }
        _ => format!(
            "It was likely {last} there: no rank came more than {} after it, and the estimate \
             assumes that ranks leave a link together.",
            at_most(verdict.margin_ns)
        ),
    }
}

fn cause(verdict: &Verdict) -> String {
    match (verdict.cause, verdict.kernels.first()) {
        (Cause::LaunchSkew, _) => {
            format!("The cause is launch skew: starting late cost {}.", duration(verdict.launch_ns))
        }
        (Cause::Compute, Some(worst)) => format!(
            "The cause is slower compute: {} took {} longer than on its peers.",
            short(&worst.name),
            duration(worst.lost_ns)
        ),
        (Cause::Idle, _) => format!(
            "The cause lies between kernels: it ran nothing for {} longer than its peers.",
            duration(verdict.idle_ns)
        ),
        (Cause::Upstream, _) => format!(
            "The cause lies at the link before: all had come, but it went on {} later than its peers.",
            duration(verdict.upstream_ns)
        ),
        (Cause::Compute | Cause::Unknown, _) => "The capture does not show the cause.".into(),
    }
}
