//! Which logged invocation each capture of a dispatch is.
//!
//! A capture's shortlist is what agrees with its identity. Of those, its candidates can hold its
//! records. The ranks must then get one candidate each, from different processes, in only one way.

mod matching;
mod shortlist;

use rustc_hash::FxHashSet;

use shortlist::Candidate;
pub(super) use shortlist::{Shortlist, bad_pin};

use swimlane_clock::words::precisely;

use super::clock::{Evidence, Fit, Footprint, Misfit, problem};
use super::log::HostLog;
use super::reader::Member;
use crate::{Note, Uncalibrated};

/// How many invocations a message lists.
const LISTED: usize = 6;
const RIGHT_LOG: &str = "Check that the logs and the records are from one run";

/// A capture's invocation, or why it has none.
#[derive(Clone, Debug)]
pub(super) enum Pairing {
    /// Without a `fit` the invocation is certain and too short, which the solver will show.
    Paired {
        invocation: usize,
        fit: Option<Fit>,
    },
    Unpaired(Uncalibrated),
    /// The logs hold no invocation at all, or the capture has no use for one.
    NoLog,
}

/// What is known of one capture.
pub(super) struct Claim<'a> {
    pub(super) member: &'a Member,
    pub(super) shortlist: &'a Shortlist,
    pub(super) evidence: &'a Evidence,
}

/// Pairs the captures that one host made of one dispatch. A guess comes with a note.
pub(super) fn pair(claims: &[Claim<'_>], log: &HostLog, ppm: u32) -> Vec<(Pairing, Option<Note>)> {
    let (settled, mut lists): (Vec<_>, Vec<_>) = claims.iter().map(|it| it.open(log, ppm)).unzip();
    let certain = lists.iter().zip(&settled).filter(|(_, settled)| settled.is_some());
    let mut certain: Vec<_> = certain.map(|(list, _)| list.clone()).collect();
    let certain_stand = matching::eliminate(&mut certain, log);
    let unnumbered = claims.iter().zip(&mut lists).filter(|(it, _)| it.member.identity().is_none());
    let mut unnumbered: Vec<_> = unnumbered.map(|(_, list)| list).collect();
    let possible =
        matching::share_a_run(&mut unnumbered, log) && matching::eliminate(&mut lists, log);
    let guesses = if possible { guess(&lists, log) } else { None };

    // With as many processes as ranks, none can be mistaken for one whose log is missing.
    let listed = claims.iter().flat_map(|it| &it.shortlist.invocations);
    let pids: FxHashSet<_> = listed.map(|&index| log.invocation(index).pid()).collect();
    let all_present = pids.len() == claims.len();
    let nothing_else = claims.len() == 1 && log.of(None).len() == 1;

    let decide = |(rank, (claim, settled)): (usize, (&Claim<'_>, Option<Pairing>))| {
        let guessed = guesses.as_ref().and_then(|guesses| guesses[rank]);
        let (chosen, note) = match (settled, &lists[rank][..], guessed) {
            (Some(settled), list, _) if certain_stand || list.is_empty() => return (settled, None),
            (_, list, _) if !possible => {
                return (Pairing::Unpaired(claim.conflict(list, log)), None);
            }
            (_, &[only], _) => {
                let proven = only.dated && (claim.shortlist.pid.is_some() || all_present);
                let why = "no other both holds the records and suits the rest of the dispatch";
                (only, (!proven && !nothing_else).then(|| assumption(only, why, log)))
            }
            (_, _, Some(best)) => {
                let why = format!(
                    "the records fill it to within {}, and fill no other that can hold them",
                    precisely(best.fit.spare)
                );
                (best, Some(assumption(best, &why, log)))
            }
            (_, list, _) => return (Pairing::Unpaired(claim.ambiguity(list, log)), None),
        };
        (Pairing::Paired { invocation: chosen.invocation, fit: Some(chosen.fit) }, note)
    };
    claims.iter().zip(settled).enumerate().map(decide).collect()
}

/// Each rank's tightest candidate, if every rank in doubt has one and they go together. One guess
/// never settles another rank, since a wrong one would then hide behind a full matching.
fn guess(lists: &[Vec<Candidate>], log: &HostLog) -> Option<Vec<Option<Candidate>>> {
    let pick = |list: &Vec<Candidate>| match list.len() {
        0 | 1 => Some(list.clone()),
        _ => matching::tightest(list).map(|best| vec![best]),
    };
    let mut picks: Vec<_> = lists.iter().map(pick).collect::<Option<_>>()?;
    let consistent = matching::share_a_run(&mut picks.iter_mut().collect::<Vec<_>>(), log)
        && matching::eliminate(&mut picks, log);
    consistent.then(|| picks.iter().map(|pick| pick.first().copied()).collect())
}

fn assumption(chosen: Candidate, why: &str, log: &HostLog) -> Note {
    let window = &log.invocation(chosen.invocation).window;
    let message = format!(
        "its records are taken to be those of pid {} inv {} in {}, because {why}",
        window.pid,
        window.inv,
        log.spans.file(window).display()
    );
    Note::assumption("log_pairing", message)
}

impl Claim<'_> {
    /// The pairing, if the other ranks have no say in it; and the candidates.
    fn open(&self, log: &HostLog, ppm: u32) -> (Option<Pairing>, Vec<Candidate>) {
        let Self { shortlist, evidence, .. } = self;
        let placeable = evidence.unplaceable.is_none() && !log.of(None).is_empty();
        let Some(records) = evidence.footprint.filter(|_| placeable) else {
            return (Some(Pairing::NoLog), Vec::new());
        };
        if let Some(index) = shortlist.certain() {
            return self.confirm(index, &records, log, ppm);
        }
        let (candidates, misfit) = shortlist.candidates(evidence, &records, log, ppm);
        let none = candidates.is_empty().then(|| Pairing::Unpaired(self.absence(misfit, log)));
        (none, candidates)
    }

    /// The pairing with an invocation that is the capture's by its identity.
    fn confirm(
        &self,
        index: usize,
        records: &Footprint,
        log: &HostLog,
        ppm: u32,
    ) -> (Option<Pairing>, Vec<Candidate>) {
        let invocation = log.invocation(index);
        // Anchors that disagree with the log are for the solver to show.
        let [epoch, host_records, _] = shortlist::ties(self.evidence, records, invocation, ppm);
        let why = match records.fit(invocation, ppm) {
            Err(Misfit::TooLong { name: "runner_run", .. }) => {
                return (Some(Pairing::Paired { invocation: index, fit: None }), Vec::new());
            }
            Err(misfit) => misfit.describe(),
            Ok(_) if epoch == Some(false) => "they have another run_epoch".to_owned(),
            Ok(_) if host_records == Some(false) => "the host's records lie outside it".to_owned(),
            Ok(fit) => {
                let pairing = Pairing::Paired { invocation: index, fit: Some(fit) };
                return (Some(pairing), vec![Candidate { invocation: index, fit, dated: true }]);
            }
        };
        let cause = format!(
            "its records cannot be those of its invocation {} in {}: {why}",
            invocation.label(),
            log.spans.file(&invocation.window).display()
        );
        (Some(Pairing::Unpaired(problem(cause, RIGHT_LOG))), Vec::new())
    }

    fn absence(&self, misfit: Option<(usize, Misfit)>, log: &HostLog) -> Uncalibrated {
        if let Some((index, misfit)) = misfit {
            let (label, why) = (log.invocation(index).label(), misfit.describe());
            let cause =
                format!("no invocation in the host logs can hold its records ({label}: {why})");
            return problem(cause, RIGHT_LOG);
        }
        let remedy = "Put that process's log in the run's folder, or pass it with --host-log";
        match self.shortlist.pid {
            Some(pid) if log.of(Some(pid)).is_empty() => {
                problem(format!("the host logs hold no invocation of its process {pid}"), remedy)
            }
            _ => problem("no invocation in the host logs has its identity and its time", remedy),
        }
    }

    fn ambiguity(&self, list: &[Candidate], log: &HostLog) -> Uncalibrated {
        let cause =
            format!("its records fit several invocations in the host logs ({})", labels(list, log));
        problem(cause, self.pin_remedy())
    }

    fn conflict(&self, list: &[Candidate], log: &HostLog) -> Uncalibrated {
        let cause = format!(
            "the host logs do not give each rank its own process in one run (its records fit {})",
            labels(list, log)
        );
        problem(cause, format!("{RIGHT_LOG}, and that no rank's log is missing"))
    }

    fn pin_remedy(&self) -> String {
        let rank = self.member.rank.unwrap_or_default().number;
        format!("Say which it is with --rank-pid {rank}=PID:INV")
    }
}

fn labels(list: &[Candidate], log: &HostLog) -> String {
    let label = |it: &Candidate| log.invocation(it.invocation).label();
    let listed = list.iter().take(LISTED).map(label).collect::<Vec<_>>().join(", ");
    match list.len().saturating_sub(LISTED) {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
