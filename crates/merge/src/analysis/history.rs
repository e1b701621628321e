//! When each rank was last brought into step with others.

use swimlane_clock::Time;

use super::outcome::Judged;
use super::{Moment, Rank};
use crate::{Link, Member};

/// A link that cost nothing, and at which nobody waited this long, changed no rank's pace.
const IN_STEP_NS: i64 = 10_000;

/// A dispatch whose links have been judged.
pub(super) struct History<'a> {
    pub(super) ranks: &'a [Rank<'a>],
    pub(super) links: &'a [Link],
    pub(super) judged: &'a [Judged],
    /// By rank, in time order.
    exits: Vec<Vec<Exit>>,
    /// By rank, which of its exits are from links that brought their members into step.
    in_step: Vec<Vec<usize>>,
}

/// A rank's leaving a link in which it had a wait.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Exit {
    pub(super) time: Time,
    pub(super) link: usize,
    pub(super) waited_ns: i64,
}

impl<'a> History<'a> {
    pub(super) fn new(ranks: &'a [Rank<'a>], links: &'a [Link], judged: &'a [Judged]) -> Self {
        let mut exits = vec![Vec::new(); ranks.len()];
        for (index, link) in links.iter().enumerate() {
            for member in &link.members {
                exits[member.capture].extend(Exit::of(index, member, ranks));
            }
        }
        exits.iter_mut().for_each(|exits| exits.sort_unstable());
        let changed_pace =
            |link: &Judged| link.outcome.cost_ns > 0 || link.longest_wait_ns > IN_STEP_NS;
        let in_step = exits.iter().map(|exits| {
            (0..exits.len()).filter(|&at| changed_pace(&judged[exits[at].link])).collect()
        });
        Self { ranks, links, judged, in_step: in_step.collect(), exits }
    }

    /// Where the last sender of `link` was last brought into step, unless that was at launch.
    pub(super) fn start_of(&self, link: usize) -> Option<Exit> {
        self.place_of_start(link).map(|at| self.exits[self.judged[link].last.rank][at])
    }

    /// Where the runner-up of `link` was at that same point of the program, if that is known.
    pub(super) fn peer_start_of(&self, link: usize) -> Option<Exit> {
        let Judged { last, runner_up, .. } = self.judged[link];
        let at = self.place_of_start(link)?;
        let start = self.exits[last.rank][at];
        if let Some(member) = self.member(start.link, runner_up.rank) {
            return Exit::of(start.link, member, self.ranks);
        }
        // In a ring or another subgroup it has a link of its own there, as many links back.
        let back = self.passed(last) - at;
        let twin = self.exits[runner_up.rank][self.passed(runner_up).checked_sub(back)?];
        (self.links[twin.link].name == self.links[start.link].name).then_some(twin)
    }

    pub(super) fn member(&self, link: usize, rank: usize) -> Option<&'a Member> {
        let members = &self.links[link].members;
        Some(&members[members.binary_search_by_key(&rank, |member| member.capture).ok()?])
    }

    fn place_of_start(&self, link: usize) -> Option<usize> {
        let last = self.judged[link].last;
        let (in_step, passed) = (&self.in_step[last.rank], self.passed(last));
        let before = &in_step[..in_step.partition_point(|&at| at < passed)];
        before.iter().copied().rfind(|&at| self.exits[last.rank][at].link != link)
    }

    /// How many links a rank had left by `moment`.
    fn passed(&self, moment: Moment) -> usize {
        self.exits[moment.rank].partition_point(|exit| exit.time <= moment.time)
    }
}

impl Exit {
    fn of(link: usize, member: &Member, ranks: &[Rank<'_>]) -> Option<Self> {
        let rank = &ranks[member.capture];
        let stay = rank.waiting.stay(member.waits?)?;
        Some(Self { time: rank.own().time(stay.release), link, waited_ns: rank.ns(stay.waited) })
    }
}
