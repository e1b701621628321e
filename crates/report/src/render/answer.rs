//! The answer, in sentences.

use super::{findings, verdict};
use crate::words::{at_most, capital, count, duration, interval, lead, share};
use crate::{Across, Answer, Dispatch, Doubt, DoubtReason, Grade, StartSkew, Status, Uncertainty};

/// How many findings the answer gives. The table of findings has them all.
const FINDINGS: usize = 2;

/// What to change first and what that gains; or why that is not known, and what would decide it.
pub(super) fn dispatch(dispatch: &Dispatch) -> Vec<String> {
    let answer = match (dispatch.status, dispatch.answer) {
        (Status::Refused | Status::Failed, _) => return not_merged(dispatch),
        (Status::Merged, None) => return verdict::lines(dispatch),
        (Status::Merged, Some(answer)) => answer,
    };
    let (blames, others): (Vec<_>, Vec<_>) =
        dispatch.findings.iter().partition(|finding| finding.blames_ranks());
    let shown = if blames.is_empty() { &others } else { &blames };
    let sentences = |finding| findings::sentences(dispatch, finding);
    let mut lines = Vec::from_iter(shown.iter().copied().take(FINDINGS).flat_map(sentences));
    match (answer, dispatch.doubt) {
        (Answer::Undecided, doubt) => {
            lines.splice(..0, undecided(dispatch, doubt.unwrap_or_default()));
        }
        _ if dispatch.ranks.len() == 1 => {
            lines.splice(..0, one_card(dispatch));
        }
        (Answer::Balanced, _) => lines.push(balanced(dispatch)),
        (Answer::Slowed | Answer::Hung, _) => {}
    }
    if answer != Answer::Undecided {
        lines.extend(caveats(dispatch));
    }
    lines
}

/// What the answer does not cover. The last of some ranks must not pass for the last of all.
fn caveats(dispatch: &Dispatch) -> impl Iterator<Item = String> {
    let absence = (dispatch.absent_ranks > 0)
        .then(|| format!("{} absent, and may be late too.", capital(&absent(dispatch))));
    let most_lost = dispatch.ranks.iter().max_by_key(|rank| rank.unrecorded_ns);
    let loss = most_lost.filter(|rank| rank.unrecorded_ns > 0).map(|rank| {
        let lost = duration(rank.unrecorded_ns);
        format!(
            "This covers only a part of the job: the records of {} are lost for {lost}.",
            rank.id
        )
    });
    let clocks = dispatch.too_wide_bound().map(|bound| {
        format!(
            "These times assume that ranks leave a link together. By the clocks alone, a rank may \
             be {} off.",
            at_most(bound)
        )
    });
    [absence, loss, clocks].into_iter().flatten()
}

/// Such as "rank 5 is" or "12 ranks are".
fn absent(dispatch: &Dispatch) -> String {
    let verb = if dispatch.absent_ranks == 1 { "is" } else { "are" };
    if dispatch.absent.len() == dispatch.absent_ranks {
        format!("{} {verb}", findings::in_words(dispatch.absent.iter().copied()))
    } else {
        format!("{} {verb}", count(dispatch.absent_ranks, "rank"))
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

fn balanced(dispatch: &Dispatch) -> String {
    let whole = dispatch.makespan_ns.unwrap_or_default();
    let left = whole.saturating_sub(dispatch.balanced_ns.unwrap_or(whole));
    format!("No rank stands out: perfect balance would save {}.", share(left, whole))
}

fn one_card(dispatch: &Dispatch) -> Vec<String> {
    let Some((card, whole)) = dispatch.one_card.as_ref().zip(dispatch.makespan_ns) else {
        return vec!["The one rank here ran no kernel.".into()];
    };
    let floor = card.floor_ns.map(|floor| {
        let [floor, data, core] = [floor, card.data_wait_ns, card.core_wait_ns].map(duration);
        format!(
            " Its dependencies would allow {floor}. On the critical path, tasks waited {data} for \
             data and {core} for a core."
        )
    });
    let opening = format!("One card took {}.{}", duration(whole), floor.unwrap_or_default());
    let best = card.speedups.first().map(|best| {
        let (name, saves) = (findings::short(&best.name), duration(best.saves_ns));
        let share = share(best.saves_ns, whole);
        format!("The kernel to speed up is {name}: twice as fast, it would save {saves} ({share}).")
    });
    std::iter::once(opening).chain(best).collect()
}

fn undecided(dispatch: &Dispatch, Doubt { reason, open_ns }: Doubt) -> Vec<String> {
    let (open_ns, whole) = (open_ns.unwrap_or(0), dispatch.makespan_ns.unwrap_or_default());
    let open = format!("{} ({} of the dispatch)", duration(open_ns), share(open_ns, whole));
    let (why, remedy) = match reason {
        DoubtReason::NoLinks => (
            "no link between the ranks is known".to_owned(),
            "Name the communication with --barrier KERNEL or --signal SENDER=WAIT.",
        ),
        DoubtReason::SuspectedWait => {
            let name = dispatch.suspected_waits.first().map_or("a kernel", String::as_str);
            (
                format!("{} may be waiting for other ranks, or be slow", findings::short(name)),
                "If it waits within groups of ranks, declare those in a rules file. If not, add --no-infer.",
            )
        }
        DoubtReason::UnlinkedCalls => (
            format!("calls with no link take {open}, and may be waiting"),
            "The warnings say why they have none. --barrier or --signal can link them.",
        ),
        DoubtReason::AbsentRanks => (
            format!(
                "{} absent, and {} waited {open} in calls that need {}",
                absent(dispatch),
                if dispatch.ranks.len() == 1 { "the rank here" } else { "the ranks here all" },
                if dispatch.absent_ranks == 1 { "it" } else { "them" },
            ),
            "The captures of all ranks would decide it.",
        ),
        DoubtReason::LostRecords => (
            format!("records are lost for {open}"),
            "A profiler loses records when its buffers fill, and records no kernel that never ends.",
        ),
        DoubtReason::Clocks => (
            "the clocks are too far in doubt to show who waited for whom".to_owned(),
            "Capture a step that has a collective, or name one with --barrier KERNEL.",
        ),
    };
    let mut lines = vec![format!("The late rank is undecided: {why}.")];
    if dispatch.links.is_empty() {
        lines.extend(start(dispatch));
    }
    match &dispatch.suggestion {
        Some(advice) => {
            lines.extend([advice.finds.clone(), format!("To say so: {}", advice.command)])
        }
        None => lines.push(remedy.to_owned()),
    }
    if dispatch.ranks.len() == 1 {
        lines.extend(one_card(dispatch));
    }
    lines
}

/// How far apart the ranks began, and who began last, as far as the clocks show.
pub(super) fn start(dispatch: &Dispatch) -> Option<String> {
    let StartSkew { skew_ns, last, grade, late_by_ns } = *dispatch.start_skew.as_ref()?;
    let apart = match dispatch.too_wide_bound() {
        Some(bound) => {
            format!("are drawn {} apart, give or take {}", duration(skew_ns), at_most(bound))
        }
        None => format!("are {} apart", duration(skew_ns)),
    };
    Some(match (last, late_by_ns, grade) {
        (Some(last), Some(by), Grade::Certain) => {
            format!("The ranks' starts {apart}; {last} was certainly last, by {}.", interval(by))
        }
        (Some(last), Some(by), _) => {
            format!("The ranks' starts {apart}; {last} was likely last, by {}.", lead(by))
        }
        (_, Some(_), _) => format!("Which rank started last is undecided; their starts {apart}."),
        (_, None, _) => {
            format!(
                "The ranks are drawn starting {} apart, with no error bound.",
                duration(skew_ns)
            )
        }
    })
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
    if across.undecided > 0 && across.slowed == 0 {
        return format!("The late rank is undecided in {} of {all} with links.", across.undecided);
    }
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
