//! Over which stretch of the program a rank's lead at a link built up.

use swimlane_clock::{Solution, Span, Time};

use super::linger::{Leaver, lingered_ns};
use super::outcome::Judged;
use super::{IN_STEP_NS, Inputs, Moment, Rank, RankTime};
use crate::{Link, Member};

/// A dispatch whose links have been judged.
pub(super) struct History<'a> {
    pub(super) ranks: &'a [Rank<'a>],
    pub(super) links: &'a [Link],
    solution: &'a Solution,
    pub(super) judged: &'a [Judged],
    pub(super) times: &'a [RankTime],
    /// By rank, in time order.
    exits: Vec<Vec<Exit>>,
    /// By rank, which of its exits are in step.
    in_step: Vec<Vec<usize>>,
}

/// A rank's leaving a link in which it had a wait.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Exit {
    time: Time,
    link: usize,
    /// Whether the link brought it into step with others.
    is_in_step: bool,
}

/// The way to a link, on its last sender and on the runner-up. It starts where they arrived at the
/// last link that brought the sender into step, or else at launch.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub(super) own: Span<Time>,
    pub(super) peer: Span<Time>,
    pub(super) from_launch: bool,
    /// Whether the two play the same part at both ends. A sender and its receiver need not be at
    /// the same place in their programs.
    pub(super) is_alike: bool,
    /// How much later than the runner-up the last sender left the link at the start, when no rank
    /// held it there any more.
    pub(super) lingered_ns: i64,
}

impl<'a> History<'a> {
    pub(super) fn new(
        ranks: &'a [Rank<'a>],
        &Inputs { links, solution, .. }: &Inputs<'a>,
        judged: &'a [Judged],
        times: &'a [RankTime],
    ) -> Self {
        let mut exits = vec![Vec::new(); ranks.len()];
        for (index, (link, judged)) in links.iter().zip(judged).enumerate() {
            let exit =
                |member: &Member| Some((member.capture, ranks[member.capture].exit(member)?));
            let all: Vec<_> = link.members.iter().filter_map(exit).collect();
            let Some(first) = all.iter().map(|(_, (time, _))| *time).min() else { continue };
            let longest_ns = all.iter().map(|(_, (_, waited_ns))| *waited_ns).max().unwrap_or(0);
            let changed_pace = judged.outcome.cost_ns > 0 || longest_ns > IN_STEP_NS;
            for (rank, (time, waited_ns)) in all {
                // One that leaves well after the others, and not for waiting, takes its lag along.
                let caught_up = time - first - waited_ns <= IN_STEP_NS.max(longest_ns / 4);
                exits[rank].push(Exit { time, link: index, is_in_step: changed_pace && caught_up });
            }
        }
        exits.iter_mut().for_each(|exits| exits.sort_unstable());
        let in_step =
            exits.iter().map(|exits| (0..exits.len()).filter(|&at| exits[at].is_in_step).collect());
        Self { ranks, links, solution, judged, times, in_step: in_step.collect(), exits }
    }

    pub(super) fn stretch(&self, link: usize) -> Stretch {
        let Judged { last, runner_up, .. } = self.judged[link];
        let alike = |own: usize, peer: usize| {
            let part = |link, rank| {
                self.member(link, rank).map(|it| (it.sends.is_some(), it.waits.is_some()))
            };
            part(own, last.rank) == part(peer, runner_up.rank)
        };
        let up_to = |end: Moment, start: Option<Time>| {
            Span::new(start.map_or(end.time, |start| start.min(end.time)), end.time)
        };
        let Some(at) = self.place_of_start(link) else {
            let launch = |end: Moment| up_to(end, self.times[end.rank].span.map(|all| all.start));
            let (own, peer, is_alike) = (launch(last), launch(runner_up), alike(link, link));
            return Stretch { own, peer, from_launch: true, is_alike, lingered_ns: 0 };
        };
        let start = self.exits[last.rank][at].link;
        let twin = self.twin(link, at);
        let from = self.arrival(start, last.rank);
        let leaver = |link: usize, rank| {
            Leaver::new(&self.links[link], self.member(link, rank)?, self.ranks)
        };
        let leavers = leaver(start, last.rank).zip(twin.and_then(|it| leaver(it, runner_up.rank)));
        Stretch {
            own: up_to(last, from),
            peer: up_to(runner_up, twin.map_or(from, |twin| self.arrival(twin, runner_up.rank))),
            from_launch: false,
            is_alike: alike(link, link) && twin.is_some_and(|twin| alike(start, twin)),
            lingered_ns: leavers.map_or(0, |(own, peer)| lingered_ns(&own, &peer, self.solution)),
        }
    }

    /// Which of its exits starts the stretch of the last sender of `link`.
    fn place_of_start(&self, link: usize) -> Option<usize> {
        let last = self.judged[link].last;
        let (in_step, passed) = (&self.in_step[last.rank], self.passed(last));
        let before = &in_step[..in_step.partition_point(|&at| at < passed)];
        before.iter().copied().rfind(|&at| self.exits[last.rank][at].link != link)
    }

    /// The link that is to the runner-up of `link` what exit `at` is to its last sender.
    fn twin(&self, link: usize, at: usize) -> Option<usize> {
        let Judged { last, runner_up, .. } = self.judged[link];
        let start = self.exits[last.rank][at].link;
        let member = self.member(start, runner_up.rank);
        // In a ring or another subgroup it waits in a link of its own, as many links back.
        let own_link = || {
            let back = self.passed(last) - at;
            let twin = self.exits[runner_up.rank][self.passed(runner_up).checked_sub(back)?].link;
            (self.links[twin].name == self.links[start].name).then_some(twin)
        };
        match member {
            Some(member) if member.waits.is_some() => Some(start),
            _ => own_link().or(member.map(|_| start)),
        }
    }

    fn arrival(&self, link: usize, rank: usize) -> Option<Time> {
        let member = self.member(link, rank)?;
        Some(self.ranks[rank].placed.task_span(member.sends.or(member.waits)?)?.start)
    }

    fn member(&self, link: usize, rank: usize) -> Option<&'a Member> {
        let members = &self.links[link].members;
        Some(&members[members.binary_search_by_key(&rank, |member| member.capture).ok()?])
    }

    /// How many links a rank had left by `moment`.
    fn passed(&self, moment: Moment) -> usize {
        self.exits[moment.rank].partition_point(|exit| exit.time <= moment.time)
    }
}

impl Rank<'_> {
    /// When it left the wait of `member`, and how long it had waited.
    pub(super) fn exit(&self, member: &Member) -> Option<(Time, i64)> {
        let stay = self.waiting.stay(member.waits?)?;
        Some((self.own().time(stay.release), self.ns(stay.waited)))
    }
}
