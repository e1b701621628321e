//! Who came last to one link, and what that cost the others.
//!
//! How long a rank waited is read off its own clock. Only the question of who came last compares
//! clocks, and its answer carries the solver's bounds.

mod lead;
mod parts;

use swimlane_clock::Gap;
use swimlane_model::Link;

pub(crate) use self::lead::start_skew;
use self::parts::{Parts, Suspect};
use crate::inputs::Inputs;
use crate::results::{Grade, Lead, Outcome};
use crate::thresholds::{IN_STEP_NS, SMALL_MARGIN_NS};

pub(crate) fn judge(link: &Link, inputs: &Inputs<'_>) -> Outcome {
    let solution = inputs.solution;
    let parts = Parts::new(link, inputs.ranks);
    let collective = inputs.is_collective(link);
    let by_start = parts.last_to_start(if collective { None } else { parts.lone_sender_s_lead() });
    let by_end = if collective { None } else { parts.slow_sender() };
    let by_end = by_end.filter(|slow| slow.cost_ns > by_start.cost_ns);
    let sender = by_end.unwrap_or(by_start);
    let receiver = if collective { parts.late_receiver() } else { None };
    let Suspect { last, runner_up, lead_ns, cost_ns } = receiver.unwrap_or(sender);

    let arrivals = parts.arrivals();
    let arrival = arrivals.iter().copied().find(|moment| moment.rank == last.rank).unwrap_or(last);
    let mut bounds = lead::bounds(arrival, &arrivals, solution);
    if by_end.is_some() {
        bounds = hull(bounds, lead::bounds(last, &parts.ends(), solution));
    }
    let lead = Lead { estimate_ns: last.time - runner_up.time, bounds };
    let most_ns = bounds.max_ns.unwrap_or(i64::MAX);
    // If the last of the ranks that are here waited too, an absent one came later still.
    let is_outdone =
        inputs.absent_ranks > 0 && !collective && parts.waited_ns(last.rank) > IN_STEP_NS;
    let cost_ns = if is_outdone { 0 } else { cost_ns.min(most_ns).max(0) };
    let lead_ns = lead_ns.min(most_ns);

    // A rank that found its signals waiting, while all others had to wait, was the one awaited. That
    // needs no alignment. In a collective it shows as much only if the members leave together.
    let allowed_ns = match (parts.all_waited_for(last.rank, cost_ns), collective) {
        (true, false) if by_end.is_some() || parts.clears_rivals_of(last.rank) => i64::MAX,
        (true, true) => SMALL_MARGIN_NS,
        _ => 0,
    };
    let grade =
        if cost_ns > 0 { lead::grade(bounds, lead_ns, allowed_ns) } else { Grade::Undecided };
    let (span, slow_sender) = (parts.span(arrival.time), by_end.is_some());
    Outcome { span, sender: sender.last.rank, last: last.rank, lead, grade, cost_ns, slow_sender }
}

fn hull(a: Gap, b: Gap) -> Gap {
    Gap { min_ns: a.min_ns.min(b.min_ns), max_ns: a.max_ns.zip(b.max_ns).map(|(a, b)| a.max(b)) }
}
