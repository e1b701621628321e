//! Who came last to one link, and what that cost the others.

use swimlane_capture::TaskId;
use swimlane_clock::{Gap, Span, Time};

use super::collective::is_collective;
use super::lead::{self, besides, latest};
use super::{Grade, IN_STEP_NS, Inputs, Moment, NOTICEABLE_NS, Outcome, Rank};
use crate::{Lead, Link, Member};

/// The margin that is still small for a collective whose members' durations point to one rank.
const SMALL_MARGIN_NS: i64 = 50_000;

/// A link's outcome, with what it takes to explain it.
pub(super) struct Judged {
    pub(super) outcome: Outcome,
    /// When the last member arrived, and the member before it.
    pub(super) last: Moment,
    pub(super) runner_up: Moment,
    /// The best estimate of the time between the two.
    pub(super) lead_ns: i64,
}

/// One member's part.
struct Part {
    sends: bool,
    /// The start of its sender, or of its wait if it only waits.
    arrival: Moment,
    /// The end of its sender, or its arrival if it only waits.
    ready: Moment,
    stay: Option<Stay>,
    /// The waiting in its sender. A collective can keep a sender until the data is taken.
    kept: Option<Stay>,
}

#[derive(Clone, Copy)]
struct Stay {
    /// From the start of the wait to the release, as drawn.
    span: Span<Time>,
    waited_ns: i64,
    is_open: bool,
}

/// A member that may be to blame.
#[derive(Clone, Copy)]
struct Suspect {
    last: Moment,
    runner_up: Moment,
    lead_ns: i64,
    cost_ns: i64,
}

pub(super) fn judge(link: &Link, ranks: &[Rank<'_>], inputs: &Inputs<'_>) -> Judged {
    let solution = inputs.solution;
    let parts = Parts(link.members.iter().map(|member| Part::new(member, ranks)).collect());
    let collective = is_collective(link, |rank, task| ranks[rank].name(task));
    let by_start = parts.last_to_start(if collective { None } else { parts.lone_sender_s_lead() });
    let by_end = if collective { None } else { parts.slow_sender() };
    let by_end = by_end.filter(|slow| slow.cost_ns > by_start.cost_ns);
    let sender = by_end.unwrap_or(by_start);
    let receiver = if collective { parts.late_receiver() } else { None };
    let Suspect { last, runner_up, lead_ns, cost_ns } = receiver.unwrap_or(sender);

    let arrivals = parts.moments(|part| part.arrival);
    let arrival = arrivals.iter().copied().find(|moment| moment.rank == last.rank).unwrap_or(last);
    let mut bounds = lead::bounds(arrival, &arrivals, solution);
    if by_end.is_some() {
        bounds = hull(bounds, lead::bounds(last, &parts.moments(|part| part.ready), solution));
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
    Judged {
        outcome: Outcome {
            span,
            sender: sender.last.rank,
            last: last.rank,
            lead,
            grade,
            cost_ns,
            slow_sender,
        },
        last,
        runner_up,
        lead_ns,
    }
}

fn hull(a: Gap, b: Gap) -> Gap {
    Gap { min_ns: a.min_ns.min(b.min_ns), max_ns: a.max_ns.zip(b.max_ns).map(|(a, b)| a.max(b)) }
}

impl Part {
    fn new(member: &Member, ranks: &[Rank<'_>]) -> Self {
        let rank = &ranks[member.capture];
        let sender = member.sends.map(|task| rank.bar(task));
        let wait_start = member.waits.map(|task| rank.bar(task).start).unwrap_or_default();
        let bar = sender.unwrap_or(Span::new(wait_start, wait_start));
        let stay = |task: Option<TaskId>| {
            rank.waiting.stay(task?).map(|stay| Stay {
                span: rank.own().span(Span::new(stay.waited.start, stay.release)),
                waited_ns: rank.ns(stay.waited),
                is_open: stay.is_open,
            })
        };
        Self {
            sends: sender.is_some(),
            arrival: rank.moment(member.capture, bar.start),
            ready: rank.moment(member.capture, bar.end),
            stay: stay(member.waits),
            kept: stay(member.sends),
        }
    }
}

/// The members of one link: at least two.
struct Parts(Vec<Part>);

impl Parts {
    fn moments(&self, of: impl Fn(&Part) -> Moment) -> Vec<Moment> {
        self.0.iter().map(of).collect()
    }

    fn senders(&self) -> impl Iterator<Item = &Part> {
        self.0.iter().filter(|part| part.sends)
    }

    fn stays(&self) -> impl Iterator<Item = (usize, Stay)> {
        self.0.iter().filter_map(|part| Some((part.arrival.rank, part.stay?)))
    }

    fn stays_besides(&self, rank: usize) -> impl Iterator<Item = Stay> {
        self.stays().filter(move |&(other, _)| other != rank).map(|(_, stay)| stay)
    }

    fn waited_ns(&self, rank: usize) -> i64 {
        self.stays().find(|&(other, _)| other == rank).map_or(0, |(_, stay)| stay.waited_ns)
    }

    fn span(&self, last_arrival: Time) -> Span<Time> {
        let arrivals = self.0.iter().map(|part| part.arrival.time);
        let releases = self.stays().map(|(_, stay)| stay.span.end);
        Span::new(arrivals.fold(last_arrival, Time::min), releases.fold(last_arrival, Time::max))
    }

    /// The lead of a link's only sender by the members' own clocks, if it signals as it ends.
    ///
    /// Such a link has no two ends to align, so in a ring the drawn lead is a poor estimate.
    fn lone_sender_s_lead(&self) -> Option<i64> {
        let mut senders = self.senders();
        let sender = senders.next().filter(|_| senders.next().is_none())?;
        let waited_ns = self.stays_besides(sender.ready.rank).map(|stay| stay.waited_ns).min()?;
        Some(waited_ns - (sender.ready.time - sender.arrival.time))
    }

    /// The sender that started last. It costs its lead, as far as somebody spent that waiting.
    fn last_to_start(&self, least_lead_ns: Option<i64>) -> Suspect {
        let last = latest(self.senders().map(|part| part.arrival)).unwrap_or(self.0[0].arrival);
        let runner_up =
            latest(besides(last.rank, &self.moments(|part| part.arrival))).unwrap_or(last);
        let own_wait = self.waited_ns(last.rank);
        let held = |stay: Stay| {
            // A deferred wait at the program's end leaves no trace of lasting, but it must have.
            let until = if stay.is_open { last.time } else { stay.span.end.min(last.time) };
            // A sender may signal at its end, so that a wait for it can lie wholly after its start.
            (until - stay.span.start).max(stay.waited_ns - own_wait)
        };
        let held_ns = self.stays_besides(last.rank).map(held).max().unwrap_or(0);
        let lead_ns = (last.time - runner_up.time).max(least_lead_ns.unwrap_or(i64::MIN));
        let cost_ns = if held_ns > NOTICEABLE_NS { lead_ns.clamp(0, held_ns) } else { 0 };
        Suspect { last, runner_up, lead_ns, cost_ns }
    }

    /// The receiver that came last to a collective, if others stayed in it until then. Nothing
    /// obliges them to, but data that goes round a ring, or is too large to buffer, needs it.
    fn late_receiver(&self) -> Option<Suspect> {
        let arrivals = self.moments(|part| part.arrival);
        let last = latest(arrivals.iter().copied())?;
        if self.senders().any(|part| part.arrival.rank == last.rank) {
            return None;
        }
        let runner_up = latest(besides(last.rank, &arrivals))?;
        let others = self.0.iter().filter(|part| part.arrival.rank != last.rank);
        let stays = others.filter_map(|part| part.stay.or(part.kept));
        let held = |stay: Stay| stay.waited_ns - (runner_up.time - stay.span.start).max(0);
        let held_ns = stays.filter(|stay| stay.span.end >= last.time).map(held).max()?;
        let lead_ns = last.time - runner_up.time;
        let cost_ns = lead_ns.min(held_ns - self.waited_ns(last.rank));
        (cost_ns > IN_STEP_NS).then_some(Suspect { last, runner_up, lead_ns, cost_ns })
    }

    /// The sender that ended last, if that is because it ran longer and all others waited for it.
    fn slow_sender(&self) -> Option<Suspect> {
        let last = latest(self.senders().map(|part| part.ready))?;
        let runner_up = latest(besides(last.rank, &self.moments(|part| part.ready)))?;
        let longest = |is_last: bool| {
            let senders = self.senders().filter(|part| (part.ready.rank == last.rank) == is_last);
            senders.map(|part| part.ready.time - part.arrival.time).max()
        };
        let excess_ns = longest(true)? - longest(false)?;
        // A wait can end before its sender does, and the rest of the sender then costs nothing.
        let release = self.stays_besides(last.rank).map(|stay| stay.span.end).max()?;
        let waited_ns = self.stays_besides(last.rank).map(|stay| stay.waited_ns).max()?;
        let cost_ns = (last.time.min(release) - runner_up.time).min(waited_ns);
        let is_slow = excess_ns > cost_ns / 2 && self.all_waited_for(last.rank, cost_ns);
        let lead_ns = last.time - runner_up.time;
        (is_slow && cost_ns > NOTICEABLE_NS).then_some(Suspect {
            last,
            runner_up,
            lead_ns,
            cost_ns,
        })
    }

    /// Whether every other sender also waits. The times say nothing for one that only sends.
    fn clears_rivals_of(&self, rank: usize) -> bool {
        self.senders().all(|part| part.arrival.rank == rank || part.stay.is_some())
    }

    /// Whether, by their own clocks, all others waited longer than `rank` by most of `cost_ns`.
    fn all_waited_for(&self, rank: usize, cost_ns: i64) -> bool {
        let least = self.stays_besides(rank).map(|stay| stay.waited_ns).min();
        least.is_some_and(|least| least - self.waited_ns(rank) > NOTICEABLE_NS.max(cost_ns / 2))
    }
}
