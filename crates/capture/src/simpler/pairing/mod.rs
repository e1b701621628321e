//! Which logged invocation each capture of a dispatch is.
//!
//! A capture's shortlist is what agrees with its identity. Of those, its candidates can hold its
//! records. The ranks must then get one candidate each, from different processes, in only one way.
//! Where that leaves a choice, the same rank's `neighbours` in time may settle it.
//!
//! For example, two ranks' records last 1,000 and 700 µs, and their sidecars name no process. The log
//! has that dispatch twice: pid 7 scheduled for 1,002 µs, and pid 8 for 703. Only pid 7 can hold
//! rank 0's records. Rank 1's would fit either, but pid 7 is taken, so they are pid 8's.

mod candidates;
mod matching;
mod neighbours;
mod pin;
mod shortlist;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use candidates::{Candidate, PairingConstraints};
pub(super) use neighbours::Neighbour;
pub(super) use pin::check_pins;
pub(super) use shortlist::Shortlist;

use swimlane_clock::words::precisely;
use swimlane_model::text::first_few;
use swimlane_model::{Code, Note, Uncalibrated};

use super::clock::{ClockEvidence, Misfit, Pairing, problem};
use super::log::HostLog;
use super::member::MemberFiles;

/// How many invocations a message lists.
const LISTED: usize = 6;
const RIGHT_LOG: &str = "Check that the logs and the records are from one run";

/// What is known of one capture that is to be paired.
pub(super) struct PairingInput<'a> {
    pub(super) member: &'a MemberFiles,
    pub(super) shortlist: Shortlist,
    pub(super) evidence: ClockEvidence,
}

/// Pairs the captures that one host made of one dispatch. A guess comes with a note.
/// `neighbours` gives those of the n-th input. They are read on demand, so it is asked sparingly.
pub(super) fn pair<'a, N: Iterator<Item = &'a Neighbour>>(
    inputs: &[PairingInput<'_>],
    neighbours: impl Fn(usize) -> N,
    log: &'a HostLog,
    ppm: u32,
) -> Vec<(Pairing<'a>, Option<Note>)> {
    let (settled, mut lists): (Vec<_>, Vec<_>) = inputs.iter().map(|it| it.start(log, ppm)).unzip();
    let certain = lists.iter().zip(&settled).filter(|(_, settled)| settled.is_some());
    let mut certain: Vec<_> = certain.map(|(list, _)| list.clone()).collect();
    let certain_stand = matching::eliminate(&mut certain, log);
    // A sidecar has settled the run already, and a list that is cut short may lack the true one.
    let unnumbered = inputs.iter().zip(&mut lists).filter(|(input, list)| {
        input.member.identity().is_none() && !list.iter().any(|it| it.truncated)
    });
    let mut unnumbered: Vec<_> = unnumbered.map(|(_, list)| list).collect();
    let mut possible =
        matching::share_a_run(&mut unnumbered, log) && matching::eliminate(&mut lists, log);
    if possible && lists.iter().any(|list| list.len() > 1) {
        for (index, (input, list)) in inputs.iter().zip(&mut lists).enumerate() {
            input.narrow_by_neighbours(neighbours(index), list, log, ppm);
        }
        possible = matching::eliminate(&mut lists, log);
    }
    let guesses = if possible { guess(&lists, log) } else { None };

    // With as many processes as ranks, none can be mistaken for one whose log is missing.
    let pools = inputs.iter().flat_map(|it| &it.shortlist.pools);
    let pids: FxHashSet<_> = pools.map(|pool| pool.pid).collect();
    let all_present = pids.len() == inputs.len();
    let nothing_else = inputs.len() == 1 && log.invocations.len() == 1 && !log.is_outside_run;

    let decide = |(rank, (input, settled)): (usize, (&PairingInput<'_>, Option<Pairing<'a>>))| {
        let guessed = guesses.as_ref().and_then(|guesses| guesses[rank]);
        let (chosen, note) = match (settled, &lists[rank][..], guessed) {
            (Some(settled), list, _) if certain_stand || list.is_empty() => return (settled, None),
            (_, list, _) if !possible => {
                return (Pairing::Unpaired(input.conflict(list, log)), None);
            }
            (_, &[only], _) => {
                let proven = only.tied_in_time && (input.shortlist.pid.is_some() || all_present);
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
            (_, list, _) => return (Pairing::Unpaired(input.ambiguity(list, log)), None),
        };
        let invocation = &log.invocations[chosen.invocation];
        (Pairing::Paired { invocation, fit: Some(chosen.fit) }, note)
    };
    inputs.iter().zip(settled).enumerate().map(decide).collect()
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
    let window = &log.invocations[chosen.invocation].window;
    let doubt = if log.is_outside_run { "; that log lies outside the run's folder" } else { "" };
    let message = format!(
        "its records are taken to be those of pid {} inv {} in {}, because {why}{doubt}",
        window.pid,
        window.inv,
        log.spans.file(window).display()
    );
    Note::assumption(Code::LogPairing, message)
}

impl PairingInput<'_> {
    /// The pairing, if the other ranks have no say in it; and the candidates.
    fn start<'a>(&self, log: &'a HostLog, ppm: u32) -> (Option<Pairing<'a>>, Vec<Candidate>) {
        let Self { shortlist, evidence, .. } = self;
        let placeable = evidence.unplaceable.is_none() && !log.invocations.is_empty();
        let Some(records) = evidence.extents.filter(|_| placeable) else {
            return (Some(Pairing::NoLog), Vec::new());
        };
        let constraints = PairingConstraints { evidence, records, ppm };
        if let Some(index) = shortlist.certain() {
            let (pairing, only) = confirm(index, &constraints, log);
            return (Some(pairing), Vec::from_iter(only));
        }
        let (candidates, misfit) = constraints.candidates(shortlist, log);
        let none = candidates.is_empty().then(|| Pairing::Unpaired(self.absence(misfit, log)));
        (none, candidates)
    }

    /// Narrows its candidates by one neighbour after another, until one candidate is left.
    fn narrow_by_neighbours<'a>(
        &self,
        mut neighbours: impl Iterator<Item = &'a Neighbour>,
        list: &mut Vec<Candidate>,
        log: &HostLog,
        ppm: u32,
    ) {
        while list.len() > 1
            && !list.iter().any(|it| it.truncated)
            && let Some((neighbour, records)) = neighbours.next().zip(self.evidence.extents)
        {
            neighbour.narrow(list, &records, log, ppm);
        }
    }

    fn absence(&self, misfit: Option<(usize, Misfit)>, log: &HostLog) -> Uncalibrated {
        if let Some((index, misfit)) = misfit {
            let label = log.invocations[index].label();
            let cause =
                format!("no invocation in the host logs can hold its records ({label}: {misfit})");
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
        if has_namesakes(list, log) {
            let remedy = "Several jobs used the same pids. Remove the other jobs' lines from the \
                          logs, or pass this job's alone with --host-log";
            return problem(cause, remedy);
        }
        let pin = format!("which it is with --rank-pid {}=PID:INV", self.member.number());
        match self.member.node {
            Some(node) => {
                problem(cause, format!("Name the folder node{node} alone, and say {pin}"))
            }
            None => problem(cause, format!("Say {pin}")),
        }
    }

    fn conflict(&self, list: &[Candidate], log: &HostLog) -> Uncalibrated {
        let cause = format!(
            "the host logs do not give each rank its own process in one run (its records fit {})",
            labels(list, log)
        );
        problem(cause, format!("{RIGHT_LOG}, and that no rank's log is missing"))
    }
}

/// The pairing with an invocation that is the capture's by its identity.
fn confirm<'a>(
    index: usize,
    constraints: &PairingConstraints<'_>,
    log: &'a HostLog,
) -> (Pairing<'a>, Option<Candidate>) {
    let invocation = &log.invocations[index];
    // Anchors that disagree with the log are for the solver to show.
    let agreement = constraints.agreement(invocation);
    let why = match constraints.records.fit(invocation, constraints.ppm) {
        Err(Misfit::TooLong { name: "runner_run", .. }) => {
            return (Pairing::Paired { invocation, fit: None }, None);
        }
        Err(misfit) => misfit.to_string(),
        Ok(_) if agreement.epoch == Some(false) => "they have another run_epoch".to_owned(),
        Ok(_) if agreement.host_records == Some(false) => {
            "the host's records lie outside it".to_owned()
        }
        Ok(fit) => {
            let only = Candidate { invocation: index, fit, tied_in_time: true, truncated: false };
            return (Pairing::Paired { invocation, fit: Some(fit) }, Some(only));
        }
    };
    let cause = format!(
        "its records cannot be those of its invocation {} in {}: {why}",
        invocation.label(),
        log.spans.file(&invocation.window).display()
    );
    (Pairing::Unpaired(problem(cause, RIGHT_LOG)), None)
}

/// Whether two candidates have one pid and `inv`, so that `--rank-pid` cannot tell them apart.
fn has_namesakes(list: &[Candidate], log: &HostLog) -> bool {
    !list.iter().map(|it| log.invocations[it.invocation].label()).all_unique()
}

fn labels(list: &[Candidate], log: &HostLog) -> String {
    let with_times = has_namesakes(list, log);
    let label = |it: &Candidate| {
        let invocation = &log.invocations[it.invocation];
        let (label, start) = (invocation.label(), invocation.window.span.start.0);
        if with_times { format!("{label} at ts={start}") } else { label }
    };
    if list.len() > LISTED && list.iter().any(|it| it.truncated) {
        return format!("{} and many more", list[..LISTED].iter().map(label).join(", "));
    }
    first_few(list.iter().map(label), LISTED, ", ")
}
