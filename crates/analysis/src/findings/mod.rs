//! From the replay to findings, and from those to the answer.

mod every_rank;
mod excess;
mod hang;
mod imbalance;
mod late;
mod majority;
mod names;
mod pricing;
mod uneven_shares;
mod verdict;

use std::cmp::Reverse;

use self::imbalance::Blame;
use self::late::Suspect;
use self::pricing::{Mended, Pricing};
use crate::critical_path::OnPath;
use crate::graph::Kind;
use crate::numbers::{most, ns};
use crate::replay::Replay;
use crate::results::{Analysis, Answer, Cause, Doubt, Finding, Grade, Outcome, RankTime};

/// Fills in the answer, the findings and the verdict of `analysis`.
pub(crate) fn conclude(replay: &Replay<'_>, path: &[OnPath], analysis: &mut Analysis) {
    let (job, pricing) = (replay.job, Pricing::new(replay));
    if let Some((finding, ranks)) = hang::find(&pricing) {
        let suspect =
            |rank| Suspect { rank, cause: Cause::Missing, periods: Vec::new(), excess: 1.0 };
        let blames = [Blame { finding, suspects: ranks.into_iter().map(suspect).collect() }];
        verdict::from_blames(replay, &blames, analysis);
        (analysis.answer, analysis.findings) = (Answer::Hung, blames.map(|it| it.finding).into());
        return;
    }
    let is_alone = job.ranks.len() + job.absent_ranks == 1;
    if job.has_suspected_waits || (job.links.is_empty() && !is_alone) {
        let doubt = match job.ranks.len() {
            _ if job.has_suspected_waits => Doubt::SuspectedWait,
            1 => Doubt::AbsentRanks(ns(exposed_calls(&pricing, &pricing.nothing))),
            _ => Doubt::NoLinks,
        };
        analysis.answer = Answer::Undecided(doubt);
        return;
    }

    let on_some_ranks = || {
        let (mut blames, mended) = imbalance::blames(&pricing, &analysis.outcomes);
        if blames.is_empty() {
            blames.extend(majority::find(&pricing));
        }
        uneven_shares::add(&pricing, &mut blames);
        blames.sort_by_key(|blame| Reverse(blame.finding.saves_ns));
        (blames, mended)
    };
    let ((blames, mended), on_every_rank) =
        rayon::join(on_some_ranks, || every_rank::findings(&pricing, path));
    let savings = blames.iter().map(|blame| blame.finding.saves_ns as f64);
    let residue = most(savings).max(pricing.recorded - pricing.evened);
    analysis.findings = on_every_rank;
    if let Some(doubt) = doubt(&pricing, &blames, &mended, analysis).filter(|_| !is_alone) {
        analysis.answer = Answer::Undecided(doubt);
    } else {
        // The replay's own length differs from the drawn one by what it took out of the clocks.
        analysis.balanced_ns = Some(ns(job.length - residue).max(0));
        analysis.answer = if blames.is_empty() { Answer::Balanced } else { Answer::Slowed };
        if blames.is_empty() {
            verdict::from_path(replay, path, residue, analysis);
        }
        verdict::from_blames(replay, &blames, analysis);
        mark_steps(replay, &blames, analysis);
        excess::by_rank_and_step(replay, &mut analysis.ranks);
        analysis.findings.extend(blames.into_iter().map(|blame| blame.finding));
    }
    analysis.findings.sort_by_key(|finding| Reverse(finding.saves_ns));
    for Finding { saves_ns, saves_range_ns: [least_ns, most_ns], .. } in &mut analysis.findings {
        // An absent rank may be just as late, and then nothing is saved.
        *least_ns = if job.absent_ranks > 0 { 0 } else { *least_ns };
        *most_ns = ns(job.length).min(*most_ns).max(*saves_ns);
    }
}

/// How much shorter the job would be, once `mended`, if no call took any time.
fn exposed_calls(pricing: &Pricing<'_>, mended: &Mended) -> f64 {
    pricing.length(mended) - pricing.length_without(mended, &[Kind::Transfer, Kind::Unlinked])
}

/// What could change the answer that `blames` give. `mended` is all that they would mend.
fn doubt(
    pricing: &Pricing<'_>,
    blames: &[Blame],
    mended: &Mended,
    analysis: &Analysis,
) -> Option<Doubt> {
    let job = pricing.replay.job;
    let found = blames.first().map_or(0.0, |blame| blame.finding.saves_ns as f64);
    let outweighs = |open: f64| pricing.matters(open) && open > found;
    // What looks like transfer may all be waiting for a rank that is not here.
    let exposed = (job.absent_ranks > 0).then(|| exposed_calls(pricing, &pricing.nothing));
    let limit = job.absent_could_cost_ns.map_or(f64::INFINITY, |ns| ns as f64);
    if let Some(exposed) = exposed.map(|it| it.min(limit)).filter(|&exposed| outweighs(exposed)) {
        return Some(Doubt::AbsentRanks(ns(exposed)));
    }
    let lost = job.lost.iter().map(|[start, end]| end - start).sum::<f64>();
    if blames.is_empty() && pricing.matters(lost) {
        return Some(Doubt::LostRecords(ns(lost.min(job.length))));
    }
    if blames.is_empty()
        && let Some((rank, stall)) = late::at_finish(pricing.replay)
        && pricing.matters(stall)
    {
        return Some(Doubt::LateFinish(job.id(rank), ns(stall)));
    }
    if pricing.without_unlinked.is_some() {
        let [left, balanced] =
            [mended, &pricing.every_rank].map(|it| pricing.length_without(it, &[Kind::Unlinked]));
        if blames.is_empty() || outweighs(left - balanced) {
            return Some(Doubt::UnlinkedCalls(ns(pricing.longest_unlinked().min(job.length))));
        }
    }
    // However loosely the clocks are tied, each rank's own shows how long it waited.
    let waited = |time: &RankTime| time.waits.iter().map(|&(_, ns)| ns as f64).sum::<f64>();
    let longest = most(analysis.ranks.iter().map(waited));
    let is_seen_late = |&Suspect { rank, .. }: &Suspect| {
        let was_last = |it: &Outcome| it.last == rank && it.grade != Grade::Undecided;
        let time = &analysis.ranks[rank];
        analysis.outcomes.iter().any(was_last)
            || (!time.waits.is_empty() && waited(time) < longest - found / 2.0)
    };
    let is_placed = job.has_mutual_links
        || blames.first().and_then(|blame| blame.suspects.first()).is_some_and(is_seen_late);
    job.bound_ns.filter(|&bound| !is_placed && outweighs(bound as f64)).map(|_| Doubt::Clocks)
}

fn mark_steps(replay: &Replay<'_>, blames: &[Blame], analysis: &mut Analysis) {
    for (period, step) in analysis.steps.iter_mut().enumerate() {
        let suspects = blames.iter().flat_map(|blame| &blame.suspects);
        let late = suspects.filter(|suspect| suspect.periods[period]);
        step.late_ranks.extend(late.map(|suspect| replay.job.id(suspect.rank)));
        step.late_ranks.sort_unstable();
        step.late_ranks.dedup();
    }
}
