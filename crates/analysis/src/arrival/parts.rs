//! The times of one link's members, and whom they point to.

use swimlane_clock::{Span, Time};
use swimlane_model::{Link, Member, TaskId};

use super::lead::{Moment, besides, latest};
use crate::inputs::RankInput;
use crate::thresholds::{IN_STEP_NS, NOTICEABLE_NS};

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
pub(super) struct Suspect {
    pub(super) last: Moment,
    pub(super) runner_up: Moment,
    pub(super) lead_ns: i64,
    pub(super) cost_ns: i64,
}

impl Part {
    fn new(member: &Member, ranks: &[RankInput<'_>]) -> Self {
        let rank = &ranks[member.capture];
        let sender = member.sends.map(|task| rank.bar(task));
        let wait_start = member.waits.map(|task| rank.bar(task).start).unwrap_or_default();
        let bar = sender.unwrap_or(Span::new(wait_start, wait_start));
        let stay = |task: Option<TaskId>| {
            rank.stay(task?).map(|stay| Stay {
                span: rank.mapping.span(Span::new(stay.waited.start, stay.release)),
                waited_ns: rank.ns(stay.waited),
                is_open: stay.is_open,
            })
        };
        Self {
            sends: sender.is_some(),
            arrival: Moment::new(ranks, member.capture, bar.start),
            ready: Moment::new(ranks, member.capture, bar.end),
            stay: stay(member.waits),
            kept: stay(member.sends),
        }
    }
}

/// The members of one link: at least two.
pub(super) struct Parts(Vec<Part>);

impl Parts {
    pub(super) fn new(link: &Link, ranks: &[RankInput<'_>]) -> Self {
        Self(link.members.iter().map(|member| Part::new(member, ranks)).collect())
    }

    pub(super) fn arrivals(&self) -> Vec<Moment> {
        self.0.iter().map(|part| part.arrival).collect()
    }

    /// When each had done its part in sending.
    pub(super) fn ends(&self) -> Vec<Moment> {
        self.0.iter().map(|part| part.ready).collect()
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

    pub(super) fn waited_ns(&self, rank: usize) -> i64 {
        self.stays().find(|&(other, _)| other == rank).map_or(0, |(_, stay)| stay.waited_ns)
    }

    pub(super) fn span(&self, last_arrival: Time) -> Span<Time> {
        let arrivals = self.0.iter().map(|part| part.arrival.time);
        let releases = self.stays().map(|(_, stay)| stay.span.end);
        Span::new(arrivals.fold(last_arrival, Time::min), releases.fold(last_arrival, Time::max))
    }

    /// The lead of a link's only sender by the members' own clocks, if it signals as it ends.
    ///
    /// Such a link has no two ends to align, so in a ring the drawn lead is a poor estimate.
    pub(super) fn lone_sender_s_lead(&self) -> Option<i64> {
        let mut senders = self.senders();
        let sender = senders.next().filter(|_| senders.next().is_none())?;
        let waited_ns = self.stays_besides(sender.ready.rank).map(|stay| stay.waited_ns).min()?;
        Some(waited_ns - (sender.ready.time - sender.arrival.time))
    }

    /// The sender that started last. It costs its lead, as far as somebody spent that waiting.
    pub(super) fn last_to_start(&self, least_lead_ns: Option<i64>) -> Suspect {
        let last = latest(self.senders().map(|part| part.arrival)).unwrap_or(self.0[0].arrival);
        let runner_up = latest(besides(last.rank, &self.arrivals())).unwrap_or(last);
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
    pub(super) fn late_receiver(&self) -> Option<Suspect> {
        let arrivals = self.arrivals();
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
    pub(super) fn slow_sender(&self) -> Option<Suspect> {
        let last = latest(self.senders().map(|part| part.ready))?;
        let runner_up = latest(besides(last.rank, &self.ends()))?;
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
    pub(super) fn clears_rivals_of(&self, rank: usize) -> bool {
        self.senders().all(|part| part.arrival.rank == rank || part.stay.is_some())
    }

    /// Whether, by their own clocks, all others waited longer than `rank` by most of `cost_ns`.
    pub(super) fn all_waited_for(&self, rank: usize, cost_ns: i64) -> bool {
        let least = self.stays_besides(rank).map(|stay| stay.waited_ns).min();
        least.is_some_and(|least| least - self.waited_ns(rank) > NOTICEABLE_NS.max(cost_ns / 2))
    }
}
