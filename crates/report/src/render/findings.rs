//! One finding, in sentences.

use itertools::Itertools;
use swimlane_model::Rank;
use swimlane_model::names::{is_built_in, short};
use swimlane_model::text::first_few;
use swimlane_timeline::wording;

use super::NAME_LIMIT;
use crate::words::{capital, clip, duration, share};
use crate::{Detail, Dispatch, Finding, FindingCause, Pattern, RankId, Share};

/// What `finding` is and what mending it would save, and then its cause.
pub(super) fn sentences(dispatch: &Dispatch, finding: &Finding) -> Vec<String> {
    let (who, without) = (capital(&who(dispatch, finding)), without(dispatch, finding));
    let whole = dispatch.makespan_ns.unwrap_or_default();
    let opening = match finding.cause {
        FindingCause::Compute | FindingCause::Host => {
            format!("{who} {}. Without that, {without}.", slows(dispatch, finding))
        }
        FindingCause::LaunchSkew => {
            let last = dispatch.late().filter(|_| dispatch.blame() == Some(finding));
            let last =
                last.filter(|_| finding.ranks.len() > 1).map(|last| format!(", {last} last"));
            format!(
                "{who} started late{}. With an even start, {without}.",
                last.unwrap_or_default()
            )
        }
        FindingCause::Missing => hang(finding),
        FindingCause::Communication if finding.detail.is_none() => {
            let exposed = dispatch.ranks.iter().filter_map(|rank| rank.collective_ns).max();
            let exposed = exposed.unwrap_or(0).max(finding.saves_ns);
            format!(
                "Communication that nothing overlaps takes {} ({}), most in {}. Without it, {without}.",
                duration(exposed),
                share(exposed, whole),
                first_name(finding).unwrap_or_default()
            )
        }
        FindingCause::Communication | FindingCause::Scheduling => {
            let (cost, share) = (duration(finding.saves_ns), share(finding.saves_ns, whole));
            let of = if dispatch.steps.is_empty() { dispatch.work() } else { "the time" };
            let place =
                place(finding).map(|place| format!(", most in {place}")).unwrap_or_default();
            format!("{} costs {cost} ({share} of {of}){place}.", capital(&what(finding)))
        }
    };
    std::iter::once(opening).chain(cause(dispatch, finding)).collect()
}

fn first_name(finding: &Finding) -> Option<String> {
    finding.names.first().map(|name| short(name))
}

fn hang(finding: &Finding) -> String {
    let who = in_words(finding.ids());
    let call = first_name(finding).unwrap_or_default();
    let how = match finding.detail {
        Some(Detail::Stalled) => {
            format!("{who} stopped in calls that the others have ended, and those wait in {call}")
        }
        Some(Detail::Mismatch) => format!("{who} disagreed with the others on {call}"),
        Some(Detail::Uncaptured) => format!("{who} left no capture, and the others wait in {call}"),
        // A log of calls does not say how long anyone waited.
        _ if finding.saves_ns == 0 => format!("{who} never joined {call}"),
        _ => {
            let waited = duration(finding.saves_ns);
            format!("{who} never joined this {call}; the others waited {waited}")
        }
    };
    format!("The job hung: {how}.")
}

/// The sort of thing that `finding` is, in a few words.
pub(crate) fn what(finding: &Finding) -> &'static str {
    match (finding.cause, finding.detail) {
        (_, Some(Detail::UnevenShares)) => "uneven all-to-all shares",
        (FindingCause::Compute, _) => "slower compute",
        (FindingCause::Host, None | Some(Detail::Untraced)) => "a slower host",
        (FindingCause::Host, Some(Detail::Lingering)) => "leaving calls late",
        (FindingCause::Host, _) => "longer gaps",
        (FindingCause::LaunchSkew, _) => "launch skew",
        (FindingCause::Missing, _) => "a hang",
        (_, Some(Detail::SlowGroup)) => "a group that is slower than its like",
        (FindingCause::Communication, _) => "communication that nothing overlaps",
        (_, Some(Detail::Bubble)) => "the pipeline's bubble",
        (FindingCause::Scheduling, _) => "time between kernels",
    }
}

pub(crate) fn in_words(ranks: impl Iterator<Item = RankId>) -> String {
    let ranks = Vec::from_iter(ranks.map(Rank::from));
    match ranks.as_slice() {
        [a, b] if a.node.is_none() => format!("ranks {} and {}", a.number, b.number),
        _ => wording::ranks(&ranks),
    }
}

/// The ranks of `finding`, by the name of their host, stage or group if they are one.
pub(super) fn who(dispatch: &Dispatch, finding: &Finding) -> String {
    match &finding.set {
        _ if finding.ranks.len() == dispatch.ranks.len() && finding.ranks.len() > 1 => {
            "all ranks".to_owned()
        }
        Some(set) => format!("{} ({})", in_words(finding.ids()), clip(set, NAME_LIMIT)),
        None => in_words(finding.ids()),
    }
}

fn slows(dispatch: &Dispatch, finding: &Finding) -> String {
    let slow = if finding.ranks.len() == 1 { "slows" } else { "slow" };
    match (finding.pattern, finding.steps.as_deref()) {
        (Some(Pattern::Moving), _) => "are slow in turn".to_owned(),
        (_, None) => format!("{slow} {}", dispatch.work()),
        (_, Some([step])) => format!("{slow} step {step}"),
        (_, Some(steps)) if steps.len() == dispatch.steps.len() => format!("{slow} every step"),
        (Some(Pattern::Steady), Some(steps)) => {
            format!("{slow} {} of {} steps", steps.len(), dispatch.steps.len())
        }
        (_, Some(steps)) => format!("{slow} steps {}", first_few(steps, 6, ", ")),
    }
}

/// How long the job would take: a step of it, if the cause is in most of them.
fn without(dispatch: &Dispatch, finding: &Finding) -> String {
    let whole = dispatch.makespan_ns.unwrap_or_default();
    let steps = i64::try_from(dispatch.steps.len()).unwrap_or(i64::MAX);
    let (subject, parts) = match (finding.pattern, steps) {
        (_, 0) if matches!(finding.cause, FindingCause::Compute | FindingCause::Host) => {
            ("it".to_owned(), 1)
        }
        (_, 0) => (dispatch.work().to_owned(), 1),
        (_, 1) => ("the step".to_owned(), 1),
        (Some(Pattern::Steady | Pattern::Moving), _) => ("a step".to_owned(), steps),
        _ if !finding.blames_ranks() => ("a step".to_owned(), steps),
        _ => (format!("the {steps} steps"), 1),
    };
    let [mended, now] =
        [whole.saturating_sub(finding.saves_ns), whole].map(|it| duration(it / parts));
    format!(
        "{subject} would take {mended} instead of {now} ({} less)",
        share(finding.saves_ns, whole)
    )
}

/// Who of the ranks of `finding` receives most in an all-to-all, as a sentence.
fn greatest_share(dispatch: &Dispatch, finding: &Finding) -> Option<String> {
    let shares = dispatch.communication.iter().filter_map(|it| Some((it.greatest_share?, it)));
    let own = shares.filter(|(share, _)| finding.ranks.contains(&share.rank));
    let (Share { rank, percent }, traffic) =
        own.max_by(|a, b| a.0.percent.total_cmp(&b.0.percent))?;
    Some(format!(
        " Rank {rank} gets up to {percent}% of what {} ranks exchange.",
        traffic.ranks.len()
    ))
}

fn cause(dispatch: &Dispatch, finding: &Finding) -> Option<String> {
    if finding.mixed && finding.detail == Some(Detail::UnevenShares) {
        let both = "The causes are uneven all-to-all shares and slower compute.";
        return Some(format!("{both} Mending only one of them saves less."));
    }
    if finding.mixed {
        let names = finding.names.iter().take(1).chain(finding.names.get(finding.nested + 1));
        let names = names.map(|name| short(name)).join(" and ");
        let among = if names.is_empty() { names } else { format!(", among them {names}") };
        return Some(format!(
            "They have different causes{among}. Mending only one of them saves less."
        ));
    }
    let name = first_name(finding);
    let longer = finding.longer_ns.map(duration);
    let when = if finding.pattern.is_some() && finding.cause != FindingCause::LaunchSkew {
        " in a step"
    } else {
        ""
    };
    let takes = name.as_ref().map(|name| match &longer {
        Some(longer) => format!("{name} takes {longer} longer there{when}"),
        None => format!("{name} varies most"),
    });
    Some(match (finding.cause, takes) {
        (_, takes) if finding.detail == Some(Detail::UnevenShares) => {
            let than = if longer.is_some() { " than with an even share" } else { "" };
            let most = greatest_share(dispatch, finding).unwrap_or_default();
            format!(
                "The cause is more work, from uneven all-to-all shares: {}{than}.{most}",
                takes?
            )
        }
        (FindingCause::Compute, takes) => format!("The cause is slower compute: {}.", takes?),
        (FindingCause::Host, _) if finding.detail == Some(Detail::Lingering) => format!(
            "The cause lies in {}: it goes on {} later there, although all have come.",
            name?, longer?
        ),
        (FindingCause::Host, _) if finding.detail == Some(Detail::Untraced) => format!(
            "The cause is on the host, which spends {}longer there in code that left no record. \
             Profile with with_stack=True to name it.",
            longer.map(|longer| format!("{longer} ")).unwrap_or_default()
        ),
        (FindingCause::Host, _) if finding.detail.is_some() => match longer {
            Some(longer) => format!(
                "The cause lies between kernels: nothing runs for {longer} longer before {}.",
                name?
            ),
            None => format!("The cause lies between kernels, most of all before {}.", name?),
        },
        (FindingCause::Host, takes) => {
            format!("The cause is on the host: {}{}.", takes?, within(finding))
        }
        (FindingCause::LaunchSkew, None) if finding.steps.is_some() => {
            "Nothing records why. It may be that the profiler took longer to start there."
                .to_owned()
        }
        (FindingCause::LaunchSkew, takes) => {
            format!("The last one's host log shows why: {}.", takes?)
        }
        (FindingCause::Missing, _) if finding.detail == Some(Detail::Mismatch) => {
            let versions = finding.names.iter().skip(1).map(|version| short(version));
            format!("That call is {}.", wording::list(versions, ", but "))
        }
        (FindingCause::Missing, _) => {
            let first = finding.ids().next()?;
            format!("The last thing that {first} did was {}.", short(finding.names.get(1)?))
        }
        (FindingCause::Communication | FindingCause::Scheduling, _) => return None,
    })
}

/// The first name of `finding`, with the innermost of those that are nested in it.
pub(crate) fn place(finding: &Finding) -> Option<String> {
    let is_gap = finding.blames_ranks() && finding.detail == Some(Detail::Gaps);
    let gap = if is_gap { "the gap before " } else { "" };
    Some(format!("{gap}{}{}", first_name(finding)?, within(finding)))
}

/// Such as ", in aten::mm": the innermost nested name, if that adds something.
fn within(finding: &Finding) -> String {
    match finding.names.get(1..=finding.nested) {
        Some([.., caller, leaf]) if is_built_in(leaf) => {
            format!(", in {} calling {}", short(caller), short(leaf))
        }
        Some([.., leaf]) if Some(short(leaf)) != first_name(finding) => {
            format!(", in {}", short(leaf))
        }
        _ => String::new(),
    }
}
