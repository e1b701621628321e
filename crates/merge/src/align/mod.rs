//! Placing the ranks of one dispatch on one clock, or refusing to.
//!
//! 1. `hosts` works out which ranks share a host clock, and `clocks` gives the solver every clock
//!    with its calibration.
//! 2. The ranks' calls are matched into links, and `constraints` turns those into statements.
//! 3. `solve` adds the statements by their strength, and drops inferred ones that cannot hold.
//! 4. `bounded` checks that no rank is left without a bound against the others.
//!
//! `clock_steps` corrects a wall clock that was stepped, and `explain` words the refusals.

mod bounded;
mod clock_steps;
mod clocks;
mod constraints;
mod explain;
mod hosts;
mod solve;

use itertools::Itertools;
use swimlane_analysis::{Analysis, Inputs, RankInput, analyse};
use swimlane_capture::DispatchCaptures;
use swimlane_clock::{Bound, ClockId, Placement, Solution};
use swimlane_model::{Capture, Code, Note, Rank};

use self::bounded::BoundCheck;
use self::clocks::Clocks;
use self::constraints::LinkConstraints;
use self::solve::{Solved, Solver};
use crate::dispatch::Roster;
use crate::matching::{self, Matched};
use crate::waiting::{Waiting, link_work};
use crate::{
    Align, Basis, Link, Options, Refusal, RefusalCode, SuspectedWait, TimeBase, Uncertainty,
};

/// Where the captures of one dispatch go, and how sure that is.
pub(crate) struct Alignment {
    pub(crate) base: TimeBase,
    pub(crate) placement: Placement,
    /// Each rank's own clock.
    pub(crate) own: Vec<ClockId>,
    /// Each capture's host clock, if that has a place on the timeline.
    pub(crate) host: Vec<Option<ClockId>>,
    /// Each rank's bound against the host's clock, by recorded evidence.
    pub(crate) bounds: Vec<Option<Bound>>,
    pub(crate) uncertainty: Uncertainty,
    /// All the evidence that was kept.
    pub(crate) solution: Solution,
    pub(crate) links: Vec<Link>,
    pub(crate) suspected: Vec<SuspectedWait>,
    pub(crate) waiting: Vec<Waiting>,
    pub(crate) notes: Vec<Note>,
}

impl Alignment {
    /// What held up the dispatch of `captures`, whose ranks are some of the `roster`.
    pub(crate) fn analyse(&self, captures: &[Capture], roster: Roster) -> Analysis {
        let ranks = captures.iter().zip(&self.own).zip(&self.waiting);
        let ranks = ranks.map(|((capture, &clock), waiting)| RankInput {
            capture,
            clock,
            mapping: self.placement.mapping(clock),
            stays: &waiting.stays,
        });
        analyse(&Inputs {
            ranks: &Vec::from_iter(ranks),
            links: &self.links,
            solution: &self.solution,
            bound_ns: self.uncertainty.with_links_ns.or(self.uncertainty.proven_ns),
            absent_ranks: roster.absent_beside(self.own.len()),
            absent_could_cost_ns: roster.absent_could_cost_ns(self.own.len()),
            has_suspected_waits: !self.suspected.is_empty(),
        })
    }
}

/// As [`align`], but if a wall clock turns out to have stepped, `loaded` is corrected first.
pub(crate) fn align_across_steps(
    loaded: &mut DispatchCaptures,
    roster: Roster,
    options: &Options,
) -> Result<Alignment, Refusal> {
    let aligned = align(loaded, roster, options);
    let rank_count = loaded.ranks().len();
    let ranks = &mut loaded.captures[..rank_count];
    if !clock_steps::can_step(ranks) {
        return aligned;
    }
    let contradict = match &aligned {
        Ok(alignment) => alignment.notes.iter().any(|note| note.code == Code::LinkDropped),
        Err(refusal) => refusal.code == RefusalCode::ContradictoryEvidence,
    };
    // The links that were refused or dropped are just those that would show a step.
    let matched: Vec<_>;
    let links = if let (Ok(alignment), false) = (&aligned, contradict) {
        &alignment.links
    } else {
        let families = matching::match_links(ranks, roster, &options.rules).families;
        matched = families.into_iter().flat_map(|family| family.links).collect();
        &matched
    };
    let step_notes = clock_steps::take_out(ranks, links, contradict, options.max_drift_ppm);
    if step_notes.is_empty() {
        return aligned;
    }
    loaded.notes.extend(step_notes);
    align(loaded, roster, options)
}

/// Places `loaded`, whose ranks are some of the `roster`.
pub(crate) fn align(
    loaded: &DispatchCaptures,
    roster: Roster,
    options: &Options,
) -> Result<Alignment, Refusal> {
    let on_host = || place(loaded, roster, options, false);
    let by_links = || place(loaded, roster, options, true);
    match options.rules.align.unwrap_or(Align::Host) {
        Align::Host => on_host(),
        Align::Auto => on_host().or_else(|it| if it.is_unplaced() { by_links() } else { Err(it) }),
        // Taking ranks with no host id to share a host can place those that links alone do not.
        Align::Causal => by_links().or_else(|refusal| on_host().map_err(|_| refusal)),
    }
}

/// With `causal`, ranks share a host clock only where that is recorded, and need no calibration.
fn place(
    loaded: &DispatchCaptures,
    roster: Roster,
    options: &Options,
    causal: bool,
) -> Result<Alignment, Refusal> {
    let (captures, ranks) = (&loaded.captures, loaded.ranks());
    let mut notes = Vec::new();
    if ranks.len() > 1 {
        if !causal {
            notes.extend(hosts::require_one(ranks)?);
        }
        explain::require_calibration(ranks, causal)?;
    }
    let cross_flows = loaded.cross_flows.iter().map(|it| [it.from.capture, it.to.capture]);
    let hosts =
        if causal { hosts::recorded_hosts(captures, cross_flows) } else { vec![0; captures.len()] };
    let Clocks { calibrated, base, own, host } =
        Clocks::new(captures, ranks.len(), &hosts, options.max_drift_ppm);

    let Matched { families, waits, mut disproved, suspected, notes: matching_notes, unlinked } =
        matching::match_links(ranks, roster, &options.rules);
    let mut waiting = Waiting::of_ranks(ranks, &waits);
    for &(at, task, work_ns) in suspected.iter().flat_map(|suspected| &suspected.tasks) {
        waiting[at].take_out_work(&ranks[at], vec![(task, work_ns)]);
    }
    let constraints = LinkConstraints { ranks, own: &own, waits: &waits, waiting: &waiting };
    let Solved { proven, with_links, dropped, reasons, unexplained_ns } =
        Solver { constraints, families: &families }.solve(calibrated)?;
    disproved.extend(reasons);
    let solution = with_links.as_ref().unwrap_or(&proven);
    let placement = solution.place();
    let bound_check = BoundCheck { ranks, own: &own, solution, placement: &placement };
    let kept = families.into_iter().enumerate().filter(|(at, _)| !dropped.contains(at));
    let families: Vec<_> = kept.map(|(_, family)| family).collect();
    let call_notes = matching::notes_on_calls(&families, &unlinked, ranks);
    let so_far = [&*loaded.notes, &call_notes, &matching_notes].concat();
    notes.splice(..0, call_notes);
    notes.extend(bound_check.require(&disproved, with_links.is_some(), &so_far)?);
    notes.extend(matching_notes);
    notes.extend(matching::notes_on(&families, ranks));
    for reason in &disproved {
        let message = format!("inferred links proved false and are not used: {reason}");
        notes.push(Note::warning(Code::LinkDropped, message));
    }
    notes.extend(note_on_hosts(&host));

    let mut links: Vec<_> = families.into_iter().flat_map(|family| family.links).collect();
    links.sort_by_cached_key(|link| {
        let arrivals = link.members.iter().filter_map(|member| {
            let task = &ranks[member.capture].tasks[member.sends.or(member.waits)?];
            Some(placement.mapping(own[member.capture]).time(task.span?.start))
        });
        arrivals.min()
    });
    for ((waiting, capture), work) in waiting.iter_mut().zip(ranks).zip(link_work(ranks, &links)) {
        waiting.take_out_work(capture, work);
    }
    let proven_ns = proven.pair_bound(&placement, &own);
    let with_links_ns = match &with_links {
        Some(solution) => {
            solution.pair_bound(&placement, &own).map(|ns| ns.min(proven_ns.unwrap_or(ns)))
        }
        None => proven_ns.filter(|_| links.iter().any(|link| link.basis == Basis::Recorded)),
    };
    let unsure_ns = clock_steps::total_ns(ranks).saturating_add(unexplained_ns);
    let widened = |bound_ns: u64| bound_ns.saturating_add(unsure_ns);
    Ok(Alignment {
        base,
        bounds: own.iter().map(|&clock| proven.bound(&placement, clock)).collect(),
        placement,
        own,
        host,
        uncertainty: Uncertainty {
            proven_ns: proven_ns.map(widened),
            with_links_ns: with_links_ns.map(widened),
        },
        solution: with_links.unwrap_or(proven),
        links,
        suspected,
        waiting,
        notes,
    })
}

fn note_on_hosts(host: &[Option<ClockId>]) -> Option<Note> {
    let message = "the ranks are not known to share a host clock. Times are those of the first \
                   host; the others' host spans are placed through their ranks, and only as well \
                   as those are calibrated";
    (!host.iter().flatten().all_equal()).then(|| Note::warning(Code::SeveralHosts, message))
}

fn rank(capture: &Capture) -> Rank {
    capture.rank.unwrap_or_default()
}
