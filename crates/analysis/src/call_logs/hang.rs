//! Which ranks stopped a job, going by the calls that had not ended.
//!
//! A rank with an open call is taken to wait for others, and so is not to blame for the calls that
//! it never made. Say that rank 0 is in a call that rank 1 never made, and rank 1 in one that rank 3
//! never made. If rank 3 has no open call, it is the one to look at.
//!
//! A rank is *stalled* if its oldest open call is one that its peers have ended. It cannot be
//! waiting for them, so its device or its process has stopped.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_model::{
    CommCall, Group, LoggedCall, Members, Operation, Peers, Progress, Rank, WaitEnd,
};

use crate::job::Job;
use crate::results::{Cause, Finding};

/// One rank's record of one call.
#[derive(Clone, Copy)]
struct Part<'a> {
    rank: u32,
    call: &'a CommCall,
    logged: &'a LoggedCall,
    name: &'a str,
    data: Option<&'a str>,
}

/// Where one member of a group stands with one of its calls.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// It has not made the call, or has not begun it although its peers are seen to have.
    Missing,
    Open,
    Ended,
    /// Its log does not say.
    Unknown,
    NoCapture,
}

/// One call that some rank has not ended.
struct OpenCall<'a> {
    /// Such as `all_reduce 12 of group 0`.
    title: String,
    /// The records of the members that made it, if it is a collective, or else of one end.
    parts: Vec<Part<'a>>,
    members: BTreeMap<u32, Standing>,
    /// Whether it is the oldest open call of some rank.
    is_oldest: bool,
}

impl OpenCall<'_> {
    fn those(&self, standing: Standing) -> impl Iterator<Item = u32> {
        self.members.iter().filter(move |it| *it.1 == standing).map(|(&rank, _)| rank)
    }

    fn has(&self, standing: Standing) -> bool {
        self.those(standing).next().is_some()
    }

    /// Whether what some members have done shows that every member did its part.
    fn was_joined_by_all(&self) -> bool {
        let ended = self.those(Standing::Ended).count();
        ended > 0
            && (ended + 1 == self.members.len()
                || self.parts[0].call.operation.is_some_and(needs_all_members))
    }
}

struct Logs<'a> {
    job: &'a Job<'a>,
    /// Each captured rank's calls in order, with its index among the captures.
    ranks: BTreeMap<u32, (usize, Vec<Part<'a>>)>,
    /// The collectives by group and number. A batch stands here with its first item.
    groups: BTreeMap<&'a Group, BTreeMap<u64, BTreeMap<u32, Part<'a>>>>,
}

/// The findings, one for each way in which ranks are to blame. There are none if it did not hang.
pub(super) fn find(job: &Job<'_>) -> Vec<Finding> {
    let logs = Logs::new(job);
    let calls = logs.open_calls();
    // A rank that ended a call which another had not yet made was logged at a later time.
    if calls.iter().any(|call| call.was_joined_by_all() && call.has(Standing::Missing))
        || logs.groups.values().any(was_ended_before_all_made_it)
    {
        return Vec::new();
    }
    if let Some(finding) = calls.iter().find_map(disagreement) {
        return vec![finding];
    }
    let (passed, stuck): (Vec<_>, Vec<_>) = calls.iter().partition(|it| it.was_joined_by_all());
    let is_oldest = |part: &&Part<'_>| logs.is_oldest_open(part);
    let behind = passed.iter().flat_map(|call| call.parts.iter().filter(is_oldest));
    let stalled = BTreeSet::from_iter(behind.map(|part| part.rank));
    let waiting = stuck.iter().flat_map(|call| call.those(Standing::Open));
    let waiting = BTreeSet::from_iter(waiting.filter(|rank| !stalled.contains(rank)));

    let blame = |cause, is_to_blame: &dyn Fn(&OpenCall<'_>, u32, Standing) -> bool| {
        let (mut ranks, mut first) = (BTreeSet::new(), None);
        for &call in
            stuck.iter().filter(|it| it.those(Standing::Open).any(|it| waiting.contains(&it)))
        {
            let blamed = call.members.iter().filter(|&(&rank, &it)| is_to_blame(call, rank, it));
            for (&rank, _) in blamed {
                ranks.insert(rank);
                first = first
                    .filter(|it: &&OpenCall<'_>| it.is_oldest || !call.is_oldest)
                    .or(Some(call));
            }
        }
        let last = ranks.first().and_then(|rank| logs.ranks.get(rank)?.1.last());
        let names = [first?.title.clone()].into_iter().chain(last.map(title));
        Some(finding(cause, ranks, names.collect()))
    };
    let is_idle = |rank| !waiting.contains(&rank) && !stalled.contains(&rank);
    let found = [
        blame(Cause::Missing, &|_, rank, it| it == Standing::Missing && is_idle(rank)),
        blame(Cause::Stalled, &|_, rank, it| it != Standing::Ended && stalled.contains(&rank)),
    ];
    let found = Vec::from_iter(found.into_iter().flatten());
    if !found.is_empty() {
        return found;
    }
    // Every rank here waits: for one that is not here, or else for another in a different call.
    let absent =
        || blame(Cause::Uncaptured, &|call, _, it| call.is_oldest && it == Standing::NoCapture);
    let circle = || blame(Cause::Missing, &|call, _, it| call.is_oldest && it == Standing::Missing);
    absent().or_else(circle).into_iter().collect()
}

/// Whether some member was seen to end one of a group's `calls` that needs all members, although
/// another member's log stops before that call.
fn was_ended_before_all_made_it(calls: &BTreeMap<u64, BTreeMap<u32, Part<'_>>>) -> bool {
    let numbered =
        || calls.iter().flat_map(|(&number, it)| it.values().map(move |it| (number, it)));
    let last_made = BTreeMap::from_iter(numbered().map(|(number, part)| (part.rank, number)));
    let made_by_all = last_made.into_values().min();
    numbered().any(|(number, Part { call, .. })| {
        Some(number) > made_by_all
            && call.wait_end == WaitEnd::OwnEnd
            && call.operation.is_some_and(needs_all_members)
    })
}

/// An all-to-all may have empty shares, which nobody waits for.
fn needs_all_members(operation: Operation) -> bool {
    operation.is_barrier() && operation != Operation::AllToAll
}

/// Blames the members that made another call than most did, or all of them if no call has most.
fn disagreement(call: &OpenCall<'_>) -> Option<Finding> {
    let mut sides = BTreeMap::<_, Vec<u32>>::new();
    call.parts.iter().for_each(|it| sides.entry((it.name, it.data)).or_default().push(it.rank));
    let mut sides = Vec::from_iter(sides);
    sides.sort_by_key(|(_, ranks)| ranks.len());
    let (most, others) = sides.split_last()?;
    let is_tie = others.last()?.1.len() == most.1.len();
    let blamed = if is_tie { &sides } else { others };
    let versions = sides.iter().map(|((name, data), ranks)| {
        let data = data.map(|data| format!(" of {data}")).unwrap_or_default();
        format!("{name}{data} on rank {}", ranks[0])
    });
    let names = [title(call.parts.iter().find(|it| it.rank == most.1[0])?)].into_iter();
    let ranks = blamed.iter().flat_map(|(_, ranks)| ranks).copied().collect();
    Some(finding(Cause::Mismatch, ranks, names.chain(versions).collect()))
}

/// A log does not say how long anyone waited, so nothing is priced.
fn finding(cause: Cause, ranks: BTreeSet<u32>, names: Vec<String>) -> Finding {
    Finding {
        cause,
        is_mixed: false,
        ranks: ranks.into_iter().map(Rank::new).collect(),
        set: None,
        names,
        nested: 0,
        longer_ns: None,
        steps: None,
        pattern: None,
        saves_ns: 0,
        saves_range_ns: [0; 2],
    }
}

fn title(part: &Part<'_>) -> String {
    match (&part.call.peers, part.call.turn.number()) {
        (Peers::Group(group), Some(number)) => format!("{} {number} of {}", part.name, group.name),
        (Peers::Rank(group, peer), _) => {
            let sends = part.call.operation == Some(Operation::Send);
            let (from, to) = if sends { (part.rank, *peer) } else { (*peer, part.rank) };
            format!("the send from rank {from} to rank {to} in {}", group.name)
        }
        _ => part.name.to_owned(),
    }
}

impl<'a> Logs<'a> {
    fn new(job: &'a Job<'a>) -> Self {
        let mut logs = Self { job, ranks: BTreeMap::new(), groups: BTreeMap::new() };
        for (at, input) in job.ranks.iter().enumerate() {
            let (rank, capture) = (job.id(at).number, input.capture);
            let entries = capture.call_log.iter().flat_map(|log| &log.entries);
            let parts = Vec::from_iter(capture.calls.iter().zip(entries).map(|(call, logged)| {
                let data = logged.data.map(|data| &capture.strings[data]);
                Part { rank, call, logged, name: &capture.strings[call.name], data }
            }));
            for &part in &parts {
                if let (Peers::Group(group), Some(turn)) =
                    (&part.call.peers, part.call.turn.number())
                {
                    let calls = logs.groups.entry(group).or_default();
                    calls.entry(turn).or_default().entry(rank).or_insert(part);
                }
            }
            // Only the open calls and the very last one are looked up by rank.
            let count = parts.len();
            let kept = parts.into_iter().zip(1..);
            let kept = kept.filter(|(part, nth)| part.logged.progress.is_open() || *nth == count);
            logs.ranks.insert(rank, (at, kept.map(|(part, _)| part).collect()));
        }
        logs
    }

    fn is_oldest_open(&self, part: &Part<'_>) -> bool {
        let oldest =
            self.ranks[&part.rank].1.first().filter(|it| it.logged.progress != Progress::Ended);
        oldest.is_some_and(|oldest| std::ptr::eq(oldest.call, part.call))
    }

    /// The collectives in the order of their groups and numbers, and then the transfers.
    fn open_calls(&self) -> Vec<OpenCall<'a>> {
        let collectives = self.groups.iter().flat_map(|(group, calls)| self.of_group(group, calls));
        let parts = self.ranks.values().flat_map(|(_, parts)| parts);
        let transfers = parts.filter(|it| it.logged.progress.is_open()).filter_map(|part| {
            let Peers::Rank(group, peer) = &part.call.peers else { return None };
            let is_other_end = |other: &Part<'_>| {
                other.logged.progress.is_open()
                    && other.call.operation != part.call.operation
                    && matches!(&other.call.peers, Peers::Rank(its, rank) if its == group && *rank == part.rank)
            };
            let standing = match self.ranks.get(peer) {
                None => Standing::NoCapture,
                Some((_, parts)) if parts.iter().any(is_other_end) => Standing::Open,
                Some(_) => Standing::Missing,
            };
            Some(self.open_call(vec![*part], [(*peer, standing), (part.rank, Standing::Open)].into()))
        });
        collectives.chain(transfers).collect()
    }

    fn open_call(&self, parts: Vec<Part<'a>>, members: BTreeMap<u32, Standing>) -> OpenCall<'a> {
        let is_oldest = parts.iter().any(|part| self.is_oldest_open(part));
        OpenCall { title: title(&parts[0]), parts, members, is_oldest }
    }

    fn of_group(
        &self,
        group: &Group,
        calls: &BTreeMap<u64, BTreeMap<u32, Part<'a>>>,
    ) -> Vec<OpenCall<'a>> {
        let mut last_made = BTreeMap::new();
        for (&number, parts) in calls {
            last_made.extend(parts.keys().map(|&rank| (rank, number)));
        }
        let greatest = calls.keys().last().copied();
        let members: Vec<u32> = match &group.members {
            Members::Ranks(ranks) => ranks.iter().collect(),
            Members::Everyone => (0..).take(self.ranks.len() + self.job.absent_ranks).collect(),
            _ => last_made.keys().copied().collect(),
        };
        // Where a member stands with a call of which its log has no entry.
        let without_entry = |rank: u32, number: u64| {
            let Some(&(at, _)) = self.ranks.get(&rank) else { return Standing::NoCapture };
            let log = self.job.ranks[at].capture.call_log.as_ref();
            let last_ended = log.and_then(|log| log.last_ended.get(&group.name)).copied();
            match last_made.get(&rank) {
                Some(&last) if last > number => Standing::Ended,
                // A group's transfers have numbers of their own, and this may be one of those.
                None if last_ended > greatest => Standing::Unknown,
                _ if (Some(number)..=greatest).contains(&last_ended) => Standing::Ended,
                _ => Standing::Missing,
            }
        };
        let unended = calls
            .iter()
            .filter(|(_, parts)| parts.values().any(|it| it.logged.progress != Progress::Ended));
        let open = unended.map(|(&number, parts)| {
            let is_timed = parts.values().any(|it| it.logged.progress == Progress::Started);
            let lacks = |rank: &u32| {
                !parts.contains_key(rank) && without_entry(*rank, number) == Standing::Missing
            };
            // A dropped call failed if some member never made it, or made another.
            let kinds = BTreeSet::from_iter(parts.values().map(|it| (it.name, it.data)));
            let is_lacking = members.iter().any(lacks);
            let has_failed = kinds.len() > 1 || is_lacking;
            let standing = |rank: u32| match parts.get(&rank).map(|part| part.logged.progress) {
                None => without_entry(rank, number),
                Some(Progress::Queued) if is_timed => Standing::Missing,
                Some(Progress::Queued | Progress::Started) => Standing::Open,
                Some(Progress::Dropped) if has_failed => Standing::Open,
                Some(Progress::Dropped) => Standing::Unknown,
                // Calls can overlap, so a rank that only went on to another may have failed in this.
                Some(Progress::Ended)
                    if parts[&rank].call.wait_end != WaitEnd::OwnEnd && is_lacking =>
                {
                    Standing::Unknown
                }
                Some(Progress::Ended) => Standing::Ended,
            };
            let standings = members.iter().map(|&rank| (rank, standing(rank))).collect();
            let mut call = self.open_call(parts.values().copied().collect(), standings);
            // Calls that overlap fail together, and only the last shows that. The first is to blame.
            if parts.values().all(|it| it.logged.progress == Progress::Dropped) {
                let lacking = members.iter().copied().filter(lacks);
                let last = lacking.filter_map(|rank| last_made.get(&rank).copied()).max();
                let first = last.and_then(|last| calls.range(last + 1..).next()?.1.values().next());
                call.title = first.map_or(call.title, title);
            }
            call
        });
        open.filter(|call| call.has(Standing::Open)).collect()
    }
}
