//! A job of which there is only a log of each rank's calls, with no work to replay.
//!
//! Such logs show a hang without any clock. Of a job that ran they show at most who came last.

mod hang;

use swimlane_clock::Gap;
use swimlane_model::Link;

use crate::job::Job;
use crate::results::{Analysis, Answer, Doubt, Grade, Outcome};

/// Gives `analysis` its answer, and takes out of its outcomes what the bars cannot show.
pub(crate) fn conclude(job: &Job<'_>, analysis: &mut Analysis) {
    for (link, outcome) in job.links.iter().zip(&mut analysis.outcomes) {
        judge_by_lengths(job, link, outcome);
    }
    analysis.findings = hang::find(job);
    let first = analysis.findings.first().and_then(|finding| finding.ranks.first());
    analysis.late_rank = (0..job.ranks.len()).find(|&rank| Some(&job.id(rank)) == first);
    analysis.answer = if analysis.findings.is_empty() {
        Answer::Undecided(Doubt::CallsOnly)
    } else {
        Answer::Hung
    };
}

/// The members of a barrier leave it at about the same time, so the one that was in it most briefly
/// came last. Their ends differ by less than its own length, which is all transfer.
fn judge_by_lengths(job: &Job<'_>, link: &Link, outcome: &mut Outcome) {
    (outcome.grade, outcome.cost_ns, outcome.lead.estimate_ns) = (Grade::Undecided, 0, 0);
    outcome.lead.bounds = Gap { min_ns: None, max_ns: None };
    let lengths = link.members.iter().map(|member| {
        let log = job.ranks[member.capture].capture.call_log.as_ref()?;
        Some((log.entries.get(member.sends.and(member.waits)?.index())?.lasted_ns?, member.capture))
    });
    let mut lengths = lengths.collect::<Option<Vec<_>>>().unwrap_or_default();
    lengths.sort_unstable();
    if let [(shortest, last), (next, _), ..] = lengths[..]
        && next - shortest > shortest
        && job.absent_ranks == 0
    {
        let lead = next - shortest;
        (outcome.last, outcome.sender, outcome.grade) = (last, last, Grade::Likely);
        (outcome.lead.estimate_ns, outcome.cost_ns) = (lead, lead);
    }
}
