//! Which group each of a rank's worker threads serves, as gloo does not record it.
//!
//! A group starts two threads when it is created, so threads and groups come in the same order.
//! But a thread that ran nothing is not in the capture, and that leaves a choice. A choice is ruled
//! out if the members would not have run the same calls, or if no offset between their clocks lets
//! every barrier hold. If several are left, presumptions decide, and the user is told: ranks on one
//! host read one clock, and a busy group uses both its threads. Calls that fit a group also fit any
//! part of it, and [`Search::claim`] decides between those.
//!
//! For example, rank 0 is in the groups `[0, 1, 2, 3]`, `[0, 2]` and `[0, 1]`, and shows two threads
//! that run one all-reduce a step. Rank 2 ends each of its own 30 ms before rank 0 starts one, while
//! their sends show that their clocks agree within 1 ms. So the threads are those of `[0, 1]`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use swimlane_clock::lower_median;
use swimlane_model::{Capture, CommCall, Group, Members, Peers};

use super::offset_range::{self, OffsetRange};
use super::thread_work::{STEADIER, ThreadWork};
use crate::matching::channel::Channel;
use crate::matching::steps::{made_in, shared_steps};

const THREADS_PER_GROUP: usize = 2;
/// Idle threads take turns, so a group with this many calls shows both of its own.
const BUSY_CALLS: usize = 2;
/// A rank with more groups or threads than this gets no choices, which keeps the work small.
const MAX_GROUPS_OR_THREADS: usize = 128;
/// How many of the ranks after it a rank is compared with, which keeps the work linear.
const MAX_PARTNERS: usize = 16;
/// How often what one group shows is passed on to the others. Real meshes settle in two or three.
const MAX_ROUNDS: usize = 16;

/// Some successive threads of one rank.
type Threads = Range<usize>;
/// For each rank and each of its groups, the threads that the group may own.
type Choices = Vec<Vec<Vec<Threads>>>;
/// A capture, and which of its groups is meant.
type Membership = (usize, usize);

/// The groups that the threads serve.
pub(super) struct Owners<'a> {
    /// By rank and thread, where one group is left.
    pub(super) by_thread: Vec<Vec<Option<&'a Arc<Group>>>>,
    /// The groups whose threads rest on a presumption.
    pub(super) presumed: BTreeSet<&'a Arc<Group>>,
}

/// Works out the owners. The `transfers` show how the ranks' clocks stand to each other.
pub(super) fn owners<'a>(ranks: &'a [Capture], transfers: &[Channel<'_>]) -> Owners<'a> {
    let search = Search::new(ranks, transfers);
    let mut choices = search.all_choices();
    search.try_narrowing(&mut choices, false, |choices| search.keep_right_sizes(choices));
    let proven = choices.clone();
    search.try_narrowing(&mut choices, true, |_| {});
    search.try_narrowing(&mut choices, false, |choices| search.keep_both_threads(choices));
    let mut tried = BTreeSet::new();
    while search.try_narrowing(&mut choices, false, |it| search.settle_largest(it, &mut tried)) {}

    let mut owners = Owners { by_thread: Vec::new(), presumed: BTreeSet::new() };
    for (at, capture) in ranks.iter().enumerate() {
        let mut by_thread = vec![None; search.work[at].len()];
        for (nth, group) in capture.worker_groups.iter().enumerate() {
            if let [threads] = &choices[at][nth][..] {
                by_thread[threads.clone()].fill(Some(group));
                owners.presumed.extend(Some(group).filter(|_| proven[at][nth].len() > 1));
            }
        }
        owners.by_thread.push(by_thread);
    }
    owners
}

struct Search<'a> {
    ranks: &'a [Capture],
    /// By rank and thread: the work of that thread alone, and with the next.
    work: Vec<Vec<[ThreadWork; THREADS_PER_GROUP]>>,
    no_work: ThreadWork,
    members: BTreeMap<&'a Group, Vec<Membership>>,
    offsets: BTreeMap<(usize, usize), OffsetRange>,
}

impl<'a> Search<'a> {
    fn new(ranks: &'a [Capture], transfers: &[Channel<'_>]) -> Self {
        let steps = shared_steps(ranks);
        let work_of = |capture: &Capture| {
            let mut calls = Vec::<Vec<&CommCall>>::new();
            for call in &capture.calls {
                if let Peers::OfWorkerThread { thread, .. } = call.peers {
                    calls.resize_with(calls.len().max(thread + 1), Vec::new);
                    let is_shared = steps.as_ref().is_none_or(|it| made_in(capture, call, it));
                    calls[thread].extend(is_shared.then_some(call));
                }
            }
            let work = |first, count| {
                ThreadWork::new(calls[first..].iter().take(count).flatten().copied(), capture)
            };
            (0..calls.len()).map(|first| [work(first, 1), work(first, 2)]).collect()
        };
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for (at, capture) in ranks.iter().enumerate() {
            for (nth, group) in capture.worker_groups.iter().enumerate() {
                members.entry(&**group).or_default().push((at, nth));
            }
        }
        let (work, no_work) = (ranks.iter().map(work_of).collect(), ThreadWork::default());
        let offsets = offset_range::of_transfers(transfers, ranks);
        Self { ranks, work, no_work, members, offsets }
    }

    fn work(&self, at: usize, threads: &Threads) -> &ThreadWork {
        let last = threads.len().checked_sub(1);
        last.map_or(&self.no_work, |last| &self.work[at][threads.start][last])
    }

    fn all_choices(&self) -> Choices {
        let of_rank = |(capture, work): (&Capture, &Vec<_>)| {
            let (groups, threads) = (capture.worker_groups.len(), work.len());
            let from =
                |start| (start..=threads.min(start + THREADS_PER_GROUP)).map(move |end| start..end);
            let is_small = groups.max(threads) <= MAX_GROUPS_OR_THREADS;
            let any = (0..=threads).filter(|_| is_small).flat_map(from);
            let mut choices = vec![Vec::from_iter(any); groups];
            keep_whole_layouts(&mut choices, threads);
            choices
        };
        self.ranks.iter().zip(&self.work).map(of_rank).collect()
    }

    /// Applies `narrow` and all that follows from it, unless that leaves some rank no choice at
    /// all. Returns whether the choices changed.
    fn try_narrowing(
        &self,
        choices: &mut Choices,
        trusts_hosts: bool,
        narrow: impl FnOnce(&mut Choices),
    ) -> bool {
        let count = |choices: &Choices| choices.iter().flatten().map(Vec::len).sum::<usize>();
        let is_open = |members: &&Vec<Membership>| {
            members.iter().any(|&(at, nth)| choices[at][nth].len() > 1)
        };
        let open = Vec::from_iter(self.members.values().filter(is_open));
        let mut narrowed = choices.clone();
        narrow(&mut narrowed);
        for _ in 0..MAX_ROUNDS {
            let before = count(&narrowed);
            for members in &open {
                self.keep_agreeing(members, &mut narrowed, trusts_hosts);
            }
            for (of_rank, work) in narrowed.iter_mut().zip(&self.work) {
                keep_whole_layouts(of_rank, work.len());
            }
            if count(&narrowed) == before {
                break;
            }
        }
        let mut old_and_new = choices.iter().flatten().zip(narrowed.iter().flatten());
        let is_better = count(&narrowed) < count(choices)
            && old_and_new.all(|(old, new)| old.is_empty() || !new.is_empty());
        if is_better {
            *choices = narrowed;
        }
        is_better
    }

    /// Keeps the choices of one group's `members` that fit each other. To stay linear in the number
    /// of ranks, each is compared only with the first.
    fn keep_agreeing(&self, members: &[Membership], choices: &mut Choices, trusts_hosts: bool) {
        let Some((&(first, nth), others)) = members.split_first() else { return };
        let fits = |own: &Threads, other: usize, theirs: &Threads| {
            let offsets = self.offsets(first, other, trusts_hosts);
            self.work(first, own).fits(self.work(other, theirs), offsets)
        };
        let mut kept = choices[first][nth].clone();
        kept.retain(|own| {
            others.iter().all(|&(at, nth)| choices[at][nth].iter().any(|it| fits(own, at, it)))
        });
        for &(at, nth) in others {
            choices[at][nth].retain(|theirs| kept.iter().any(|own| fits(own, at, theirs)));
        }
        choices[first][nth] = kept;
    }

    fn offsets(&self, first: usize, other: usize, trusts_hosts: bool) -> OffsetRange {
        let hosts = [first, other].map(|at| self.ranks[at].host.as_ref());
        if trusts_hosts && hosts[0].is_some() && hosts[0] == hosts[1] {
            return OffsetRange::ZERO;
        }
        self.offsets.get(&(first, other)).copied().unwrap_or(OffsetRange::ANY)
    }

    fn keep_right_sizes(&self, choices: &mut Choices) {
        for (group, members) in &self.members {
            let Members::Ranks(ranks) = &group.members else { continue };
            for &(at, nth) in members {
                choices[at][nth].retain(|threads| self.work(at, threads).suits_size(ranks.count()));
            }
        }
    }

    fn keep_both_threads(&self, choices: &mut Choices) {
        for &(at, nth) in self.members.values().flatten() {
            if choices[at][nth].len() > 1 {
                choices[at][nth]
                    .retain(|it| it.len() != 1 || self.work(at, it).calls() < BUSY_CALLS);
            }
        }
    }

    /// Settles the claims of the groups that are the largest still in doubt on all their members.
    /// Each group is `tried` once.
    fn settle_largest(&self, choices: &mut Choices, tried: &mut BTreeSet<&'a Group>) {
        let largest = Vec::from_iter(self.ranks.iter().zip(&*choices).map(|(capture, choices)| {
            let open = capture.worker_groups.iter().enumerate().filter(|&(nth, group)| {
                choices[nth].iter().any(|it| !it.is_empty())
                    && choices[nth].len() > 1
                    && !tried.contains(&**group)
            });
            open.min_by_key(|&(_, group)| Reverse(self.members[&**group].len())).map(|(nth, _)| nth)
        }));
        for (&group, members) in &self.members {
            if members.iter().all(|&(at, nth)| largest[at] == Some(nth)) {
                tried.insert(group);
                let most = |&(at, nth): &Membership| {
                    let most = choices[at][nth].iter().min_by_key(|it| Reverse(it.len()));
                    (at, most.cloned().unwrap_or_default())
                };
                let wanted = BTreeMap::from_iter(members.iter().map(most));
                let claim = self.claim(group, &wanted, choices);
                for &(at, nth) in members {
                    choices[at][nth].retain(|threads| match claim {
                        Claim::Granted => *threads == wanted[&at],
                        Claim::Yielded => !overlap(threads, &wanted[&at]),
                        Claim::Open => true,
                    });
                }
            }
        }
    }

    /// Whether `whole` gets the threads that it wants on each rank, where parts of it fit them too.
    ///
    /// The parts get them if two members of the whole cannot have met, or if their own members
    /// leave together and the whole's do not. The whole gets them if its members are seen to meet:
    /// their clocks are known, or they leave together.
    fn claim(&self, whole: &Group, wanted: &BTreeMap<usize, Threads>, choices: &Choices) -> Claim {
        let mut parts = BTreeSet::new();
        for (&at, threads) in wanted {
            let groups = self.ranks[at].worker_groups.iter().zip(&choices[at]);
            let rivals = groups.filter(|(rival, choices)| {
                choices.iter().any(|it| overlap(it, threads))
                    && rival.members != whole.members
                    && self.members[&***rival].len() > 1
            });
            parts.extend(rivals.map(|(rival, _)| &**rival));
        }
        if !parts.iter().all(|part| is_within(part, whole)) {
            return Claim::Open;
        }
        let work = |at: usize| wanted.get(&at).map_or(&self.no_work, |it| self.work(at, it));
        let end_scatters = |group: &Group| {
            let members = &self.members[group];
            members[1..].iter().map(|&(at, _)| work(members[0].0).end_scatter(work(at)))
        };
        let in_parts = lower_median(parts.iter().flat_map(|part| end_scatters(part)));
        let first = self.members[whole][0].0;
        let meets_first = |&at: &usize| {
            let offsets = self.offsets(first, at, true);
            (offsets.is_bounded() && work(first).fits(work(at), offsets))
                || work(first).leaves_with(work(at))
        };
        match in_parts.zip(lower_median(end_scatters(whole))) {
            None => Claim::Granted,
            _ if !self.all_fit(wanted) => Claim::Yielded,
            Some((in_parts, in_whole)) if in_parts < in_whole / STEADIER => Claim::Yielded,
            _ if wanted.keys().skip(1).all(meets_first) => Claim::Granted,
            _ => Claim::Open,
        }
    }

    /// Whether the `threads` of any two ranks fit each other. All can fit the first rank's and yet
    /// not do so, if that rank waited long in every call.
    fn all_fit(&self, threads: &BTreeMap<usize, Threads>) -> bool {
        let all = Vec::from_iter(threads.iter().map(|(&at, it)| (at, self.work(at, it))));
        let fits_later_ones = |nth: usize, trusts_hosts| {
            let (at, own) = all[nth];
            let mut later = all[nth + 1..].iter().take(MAX_PARTNERS);
            later.all(|&(other, theirs)| own.fits(theirs, self.offsets(at, other, trusts_hosts)))
        };
        let trusts_hosts = fits_later_ones(0, true);
        (0..all.len()).all(|nth| fits_later_ones(nth, trusts_hosts))
    }
}

/// Who gets the threads that both a group and parts of it may own.
#[derive(Clone, Copy)]
enum Claim {
    Granted,
    /// The parts get them.
    Yielded,
    Open,
}

fn overlap(a: &Threads, b: &Threads) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

fn is_within(part: &Group, whole: &Group) -> bool {
    let (Members::Ranks(part), Members::Ranks(whole)) = (&part.members, &whole.members) else {
        return false;
    };
    part.iter().all(|rank| whole.position(rank).is_some())
}

/// Keeps those of one rank's `choices` that are part of some way to deal out all its `threads` to
/// its groups in order.
fn keep_whole_layouts(choices: &mut [Vec<Threads>], threads: usize) {
    let mut starts = BTreeSet::from([0]);
    for of_group in choices.iter_mut() {
        of_group.retain(|it| starts.contains(&it.start));
        starts = of_group.iter().map(|it| it.end).collect();
    }
    let mut ends = BTreeSet::from([threads]);
    for of_group in choices.iter_mut().rev() {
        of_group.retain(|it| ends.contains(&it.end));
        ends = of_group.iter().map(|it| it.start).collect();
    }
}
