//! The answer, in sentences.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use swimlane_model::names::short;
use swimlane_timeline::wording;

use super::{findings, verdict};
use crate::words::{at_most, capital, count, duration, lead, share};
use crate::{
    Across, Answer, Dispatch, Doubt, DoubtReason, Grade, RankId, StartSkew, Status, Uncertainty,
};

/// How many findings the answer gives. The table of findings has them all.
const FINDINGS: usize = 2;

/// The answer, and the command that would decide it if it is undecided.
pub(super) fn with_command(of: &Dispatch) -> Vec<String> {
    let advice = of.suggestion.as_ref().filter(|_| of.is_merged());
    let command = advice.map(|advice| format!("To say so: {}", advice.command));
    dispatch(of).into_iter().chain(command).collect()
}

/// A sentence on each of the greatest findings that slow every rank, if the answer has none.
pub(super) fn other_findings(dispatch: &Dispatch) -> impl Iterator<Item = String> {
    let others = dispatch.findings.iter().filter(|it| !it.blames_ranks());
    let others = others.take(if dispatch.blame().is_some() { FINDINGS } else { 0 });
    others.flat_map(|finding| findings::sentences(dispatch, finding)).map(|it| also(&it))
}

fn also(sentence: &str) -> String {
    let mut letters = sentence.chars();
    let first = letters.next().unwrap_or_default().to_ascii_lowercase();
    format!("Also, {first}{}", letters.as_str())
}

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
    let mut lines = Vec::new();
    for finding in shown.iter().take(FINDINGS) {
        let mut sentences = findings::sentences(dispatch, finding);
        // Otherwise its cause could be read as that of the finding before it.
        if let Some(opening) = sentences.first_mut().filter(|_| !lines.is_empty()) {
            *opening = also(opening);
        }
        lines.append(&mut sentences);
    }
    match (answer, dispatch.doubt) {
        (Answer::Undecided, doubt) => {
            lines.splice(..0, undecided(dispatch, doubt.unwrap_or_default()));
        }
        (Answer::Slowed | Answer::Balanced, _) if dispatch.ranks.len() == 1 => {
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
    let sample = dispatch.unreplayed_ranks.map(|others| {
        let here = dispatch.ranks.len();
        let verdict = match dispatch.absent_ranks < others {
            true => "came to their calls no later",
            false => "may be late too, and would then have to be mended as well",
        };
        format!("This is from a replay of {here} ranks. The other {others} {verdict}.")
    });
    let absence = (uncaptured(dispatch) > 0)
        .then(|| format!("{}, and may be late too.", capital(&absent(dispatch))));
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
    [sample, absence, loss, clocks].into_iter().flatten()
}

/// How many ranks are absent for another reason than that they are outside a sample.
fn uncaptured(dispatch: &Dispatch) -> usize {
    let others = dispatch.absent_ranks.checked_sub(dispatch.unreplayed_ranks.unwrap_or(0));
    others.unwrap_or(dispatch.absent_ranks)
}

/// Such as "rank 5 is absent" or "12 ranks are not replayed".
fn absent(dispatch: &Dispatch) -> String {
    let uncaptured = uncaptured(dispatch);
    let verb = if uncaptured == 1 { "is" } else { "are" };
    if uncaptured == 0 {
        format!("{} ranks are not replayed", dispatch.absent_ranks)
    } else if dispatch.absent.len() == uncaptured {
        format!("{} {verb} absent", findings::in_words(dispatch.absent.iter().copied()))
    } else {
        format!("{} {verb} absent", count(uncaptured, "rank"))
    }
}

/// That `dispatch` has no answer, as the start of a sentence.
pub(super) fn stopped(dispatch: &Dispatch) -> String {
    let code = dispatch.refusal.as_ref().map(|refusal| format!("was refused ({})", refusal.code));
    let (noun, what) = (capital(&dispatch.noun()), code.unwrap_or_else(|| "failed".into()));
    format!("{noun} {} {what}, so the late rank is unavailable", dispatch.name)
}

fn not_merged(dispatch: &Dispatch) -> Vec<String> {
    let why = dispatch.refusal.as_ref().map(|refusal| &refusal.message).or(dispatch.error.as_ref());
    let why = why.into_iter().flat_map(|why| why.lines()).map(|line| format!("  {line}"));
    std::iter::once(stopped(dispatch) + ":").chain(why).collect()
}

fn balanced(dispatch: &Dispatch) -> String {
    let whole = dispatch.makespan_ns.unwrap_or_default();
    let left = whole.saturating_sub(dispatch.balanced_ns.unwrap_or(whole));
    format!("No rank stands out: bringing all to the usual pace would save {}.", share(left, whole))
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
        let (name, saves) = (short(&best.name), duration(best.saves_ns));
        let share = share(best.saves_ns, whole);
        format!("The kernel to speed up is {name}: twice as fast, it would save {saves} ({share}).")
    });
    std::iter::once(opening).chain(best).collect()
}

fn undecided(dispatch: &Dispatch, Doubt { reason, open_ns, rank }: Doubt) -> Vec<String> {
    let (open_ns, whole) = (open_ns.unwrap_or(0), dispatch.makespan_ns.unwrap_or_default());
    let open = format!("{} ({} of {})", duration(open_ns), share(open_ns, whole), dispatch.work());
    let (why, remedy) = match reason {
        DoubtReason::NoLinks => (
            "no link between the ranks is known".to_owned(),
            "Name the communication with --barrier KERNEL or --signal SENDER=WAIT.",
        ),
        DoubtReason::SuspectedWait => {
            let name = dispatch.suspected_waits.first().map_or("a kernel", String::as_str);
            (
                format!("{} may be waiting for other ranks, or be slow", short(name)),
                "If it waits within groups of ranks, declare those in a rules file. If not, add --no-infer.",
            )
        }
        DoubtReason::UnlinkedCalls => (
            format!("calls with no link take {open}, and may be waiting"),
            "The warnings say why they have none. --barrier or --signal can link them.",
        ),
        DoubtReason::AbsentRanks => (
            format!(
                "{}, and {} waited {open} in calls that need {}",
                absent(dispatch),
                if dispatch.ranks.len() == 1 { "the rank here" } else { "the ranks here all" },
                if uncaptured(dispatch) == 1 { "it" } else { "them" },
            ),
            match uncaptured(dispatch) {
                0 => "A replay of more ranks would decide it: add --replay all, or a number.",
                _ => "The captures of all ranks would decide it.",
            },
        ),
        DoubtReason::LostRecords => (
            format!("records are lost for {open}"),
            "A profiler loses records when its buffers fill, and records no kernel that never ends.",
        ),
        DoubtReason::LateFinish => (
            format!(
                "the host of {} stalled for {} after the last kernel, and no call follows that \
                 would show the cost",
                rank.unwrap_or_default(),
                duration(open_ns)
            ),
            "The trace shows what it ran. A profile with one more step would decide it.",
        ),
        DoubtReason::CallsOnly => (
            "the calls show no rank that hung the job, and nothing records the work between them"
                .to_owned(),
            "A profile of a few steps would decide it.",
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
    if reason == DoubtReason::CallsOnly {
        lines.extend(last_to_calls(dispatch));
    }
    lines.push(dispatch.suggestion.as_ref().map_or(remedy, |advice| &advice.finds).to_owned());
    if dispatch.ranks.len() == 1 && reason != DoubtReason::CallsOnly {
        lines.extend(one_card(dispatch));
    }
    lines
}

/// Which ranks came last to how many calls, the most often first.
fn last_to_calls(dispatch: &Dispatch) -> Option<String> {
    let mut times = BTreeMap::<_, u64>::new();
    for member in dispatch.links.iter().flat_map(|link| &link.ranks).filter(|it| it.times_last > 0)
    {
        *times.entry(member.id).or_default() += member.times_last;
    }
    let all: u64 = dispatch.links.iter().map(|link| link.count).sum();
    let each = times.iter().sorted_by_key(|&(_, times)| Reverse(times));
    let each = wording::list(each.map(|(rank, times)| format!("{rank} to {times}")), ", ");
    (!times.is_empty())
        .then(|| format!("By the lengths of {all} calls, these ranks came clearly last: {each}."))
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
        (Some(last), Some(by), grade) => {
            format!("The ranks' starts {apart}. The last was {}.", latecomer(last, grade, by))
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

/// Who came last, and how long after the one before it.
pub(super) fn latecomer(rank: RankId, grade: Grade, by: [i64; 2]) -> String {
    let probably = if grade == Grade::Certain { "" } else { "probably " };
    format!("{probably}{rank}, by {}", lead(by))
}

/// How far the ranks can be misplaced against each other. The answer rests on the first bound.
pub(super) fn bounds(dispatch: &Dispatch) -> String {
    let Uncertainty { proven, with_links } = dispatch.uncertainty_ns;
    match (proven.map(at_most), with_links.map(at_most)) {
        (None, _) if dispatch.is_on_one_clock() => {
            "by the clock of the one host that they ran on, as recorded".into()
        }
        (Some(proven), Some(linked)) if linked != proven => {
            format!("within {linked} if the links hold; recorded evidence alone gives {proven}")
        }
        (Some(proven), _) => format!("within {proven} by recorded evidence"),
        (None, Some(linked)) => {
            format!("within {linked} if the links hold; recorded evidence gives no bound")
        }
        (None, None) => "with no bound, since the inputs state no clock error".into(),
    }
}

/// Whether one rank is always the late one.
pub(super) fn across(across: &Across, noun: &str) -> String {
    let all = count(across.linked, noun);
    if across.undecided > 0 && across.slowed == 0 {
        return format!("The late rank is undecided in {} of {all} with links.", across.undecided);
    }
    let Some(worst) = across.late_ranks.first() else {
        return if across.linked == 0 {
            format!("The late rank is undecided: no link between ranks is known in any {noun}.")
        } else {
            format!("No late rank was found in {all} with links.")
        };
    };
    let mut stragglers = across.late_ranks.iter().filter(|rank| rank.times_straggler > 0);
    match (across.always_late, stragglers.next(), stragglers.count()) {
        (Some(always), straggler, _) => format!(
            "{} was the late rank in {}, and cost the others {}{} in all.",
            capital(&always),
            all.strip_prefix("2 ").map_or(format!("all {all}"), |nouns| format!("both {nouns}")),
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
