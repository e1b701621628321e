//! The answer, in sentences.

use super::NAME_LIMIT;
use crate::words::{at_most, capital, clip, count, duration, interval, lead, share};
use crate::{
    Across, Cause, Dispatch, Grade, Rank, RankId, StartSkew, Status, Uncertainty, Verdict,
};

/// Ranks that wait for this share of a dispatch, in percent, are not in step.
const HEAVY_WAIT_PERCENT: i64 = 10;

/// Who held the others up, where, by how much and how surely; or why that is not known.
pub(super) fn dispatch(dispatch: &Dispatch) -> Vec<String> {
    let mut lines = finding(dispatch);
    lines.extend(absence(dispatch));
    lines
}

/// The last of some ranks must not pass for the last of all.
fn absence(dispatch: &Dispatch) -> Option<String> {
    let here = dispatch.ranks.len();
    (dispatch.absent_ranks > 0 && !dispatch.links.is_empty()).then(|| {
        let all = here.saturating_add(dispatch.absent_ranks);
        format!("Only {here} of the {all} ranks are here, so the late one may be another.")
    })
}

fn finding(dispatch: &Dispatch) -> Vec<String> {
    match (dispatch.status, dispatch.late().zip(dispatch.verdict.as_ref())) {
        (Status::Refused | Status::Failed, _) => not_merged(dispatch),
        (Status::Merged, Some((late, verdict))) if verdict.minor => minor(dispatch, late, verdict),
        (Status::Merged, Some((late, verdict))) => straggler(dispatch, late, verdict),
        (Status::Merged, None) if dispatch.ranks.len() < 2 => {
            vec!["There is one rank, so none can be late.".into()]
        }
        (Status::Merged, None) if dispatch.links.is_empty() => unlinked(dispatch),
        (Status::Merged, None) => undecided(dispatch),
    }
}

fn not_merged(dispatch: &Dispatch) -> Vec<String> {
    let (what, why) = match &dispatch.refusal {
        Some(refusal) => (format!("was refused ({})", refusal.code), refusal.message.as_str()),
        None => ("failed".into(), dispatch.error.as_deref().unwrap_or_default()),
    };
    let opening = format!("Dispatch {} {what}, so the late rank is unavailable:", dispatch.name);
    std::iter::once(opening).chain(why.lines().map(|line| format!("  {line}"))).collect()
}

fn straggler(dispatch: &Dispatch, late: RankId, verdict: &Verdict) -> Vec<String> {
    let (cost, link) = (cost(dispatch, verdict), clip(&verdict.link, NAME_LIMIT));
    let opening = format!("{} held the others up by {cost}, most at {link}.", capital(&late));
    let mut lines = vec![opening, sureness(verdict), cause(verdict)];
    lines.extend(rival(dispatch, late, verdict));
    lines.extend(heavy_waiting(dispatch, charged_ns(dispatch)));
    lines
}

/// The costliest of several ranks that are late in turn must not pass for the only one.
fn rival(dispatch: &Dispatch, late: RankId, verdict: &Verdict) -> Option<String> {
    let (cost_ns, next) = costliest(dispatch.ranks.iter().filter(|rank| rank.id != late))?;
    (cost_ns > verdict.cost_ns / 2)
        .then(|| format!("It was not alone: {next} cost {}.", duration(cost_ns)))
}

fn costliest<'a>(ranks: impl Iterator<Item = &'a Rank>) -> Option<(i64, RankId)> {
    ranks.filter_map(|rank| Some((rank.cost_ns?, rank.id))).max()
}

fn minor(dispatch: &Dispatch, late: RankId, verdict: &Verdict) -> Vec<String> {
    let cost = cost(dispatch, verdict);
    let opening = format!("No rank stands out: the latest, {late}, cost the others only {cost}.");
    std::iter::once(opening).chain(heavy_waiting(dispatch, 0)).collect()
}

fn cost(dispatch: &Dispatch, verdict: &Verdict) -> String {
    let whole = dispatch.makespan_ns.unwrap_or_default();
    format!("{} ({} of the dispatch)", duration(verdict.cost_ns), share(verdict.cost_ns, whole))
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
            clip(&worst.name, NAME_LIMIT),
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

/// Two ranks that are late together have no lead over each other, and must not pass for health.
///
/// `explained_ns` is the waiting that the answer has already accounted for.
fn heavy_waiting(dispatch: &Dispatch, explained_ns: i64) -> Option<String> {
    let waits = || dispatch.ranks.iter().filter_map(|rank| Some((rank.exposed_wait_ns?, rank.id)));
    let ((most_ns, most), (least_ns, least)) = (waits().max()?, waits().min()?);
    let whole = dispatch.makespan_ns?;
    let (unexplained_ns, heavy_ns) = (most_ns - explained_ns, whole / 100 * HEAVY_WAIT_PERCENT);
    if unexplained_ns <= explained_ns.max(heavy_ns) {
        return None;
    }
    let at_links = dispatch.links.iter().map(|link| link.cost_ns).fold(0, i64::saturating_add);
    let why = if dispatch.absent_ranks > 0 {
        "it may have waited for a rank that is not here"
    } else if at_links - charged_ns(dispatch) > unexplained_ns / 2 {
        "those that came last had waited themselves, as in a pipeline or in calls with no link"
    } else {
        "several ranks may be late together or in turn, or the communication itself is slow"
    };
    let contrast = if most_ns - least_ns > heavy_ns {
        format!(", and {least} only {}", duration(least_ns))
    } else {
        String::new()
    };
    let (waited, share) = (duration(most_ns), share(most_ns, whole));
    Some(format!("Still, {most} waited {waited} ({share} of the dispatch){contrast}: {why}."))
}

fn charged_ns(dispatch: &Dispatch) -> i64 {
    dispatch.ranks.iter().filter_map(|rank| rank.cost_ns).fold(0, i64::saturating_add)
}

fn undecided(dispatch: &Dispatch) -> Vec<String> {
    let none_cost = dispatch.links.iter().all(|link| link.cost_ns == 0);
    let (opening, explained_ns) = match costliest(dispatch.ranks.iter()) {
        _ if none_cost && dispatch.absent_ranks > 0 => {
            ("None of these ranks is seen to have held another up.".into(), 0)
        }
        _ if none_cost => {
            ("No rank was late: at no link did another rank wait for the last sender.".into(), 0)
        }
        Some((cost_ns, rank)) if cost_ns > 0 => {
            let opening = format!(
                "The late rank is undecided: {rank} cost the others {} on the estimate, but the \
                 clocks cannot show that it came last.",
                duration(cost_ns)
            );
            (opening, cost_ns)
        }
        _ => {
            let opening = "The late rank is undecided: no rank that came last to a link took \
                           longer than its peers on the way.";
            (opening.into(), 0)
        }
    };
    std::iter::once(opening).chain(heavy_waiting(dispatch, explained_ns)).collect()
}

fn unlinked(dispatch: &Dispatch) -> Vec<String> {
    let mut lines = vec!["The late rank is undecided: no link between the ranks is known.".into()];
    lines.extend(dispatch.start_skew.as_ref().map(start));
    lines.push("Name the communication with --barrier KERNEL or --signal SENDER=WAIT.".into());
    lines
}

/// How far apart the ranks began, and who began last.
pub(super) fn start(skew: &StartSkew) -> String {
    let apart = duration(skew.skew_ns);
    match (skew.last, skew.late_by_ns, skew.grade) {
        (Some(last), Some(by), Grade::Certain) => {
            format!(
                "The ranks started {apart} apart; {last} was certainly last, by {}.",
                interval(by)
            )
        }
        (Some(last), Some(by), _) => {
            format!("The ranks started {apart} apart; {last} was likely last, by {}.", lead(by))
        }
        (_, Some(_), _) => {
            format!("Which rank started last is undecided; they are drawn {apart} apart.")
        }
        (_, None, _) => format!("The ranks are drawn starting {apart} apart, with no error bound."),
    }
}

/// How far the ranks can be misplaced against each other.
pub(super) fn bounds(uncertainty: Uncertainty) -> String {
    match (uncertainty.proven.map(at_most), uncertainty.with_links.map(at_most)) {
        (Some(proven), Some(linked)) if linked != proven => {
            format!("within {proven} by recorded evidence, and {linked} if the links hold")
        }
        (Some(proven), _) => format!("within {proven} by recorded evidence"),
        (None, Some(linked)) => {
            format!("within {linked} if the links hold; recorded evidence gives no bound")
        }
        (None, None) => "with no bound, since the inputs state no clock error".into(),
    }
}

/// Whether one rank is always the late one.
pub(super) fn across(across: &Across) -> String {
    let all = count(across.linked, "dispatch");
    let Some(worst) = across.late_ranks.first() else {
        return if across.linked == 0 {
            "The late rank is undecided: no link between ranks is known in any dispatch.".into()
        } else {
            format!("No late rank was found in {all} with links.")
        };
    };
    let mut stragglers = across.late_ranks.iter().filter(|rank| rank.times_straggler > 0);
    match (across.always_late, stragglers.next(), stragglers.count()) {
        (Some(always), straggler, _) => format!(
            "{} was the late rank in {}, and cost the others {}{} in all.",
            capital(&always),
            if across.linked == 2 { "both dispatches".into() } else { format!("all {all}") },
            if straggler.is_some() { "" } else { "only " },
            duration(worst.cost_ns)
        ),
        (None, None, _) => format!("No rank stands out in {all}, and none is always the late one."),
        (None, Some(straggler), others) => format!(
            "{} held the others up in {} of {all}{}; no rank is always the late one.",
            capital(&straggler.id),
            straggler.times_straggler,
            match others {
                0 => String::new(),
                others => format!(", and {} at other times", count(others, "other rank")),
            }
        ),
    }
}
