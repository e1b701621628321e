//! The tasks of one kernel, lined up across some ranks.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_model::{Capture, Sym, TaskId, WaitCandidate};

use super::thresholds::{CLOSER, NOTICEABLE_NS};
use crate::Member;
use crate::matching::{DRIFT_DIVISOR, Wait};

/// One rank's task, in nanoseconds of that rank's own clock.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occurrence {
    pub(super) member: Member,
    /// The start of its sending task, which is the task itself unless the graph shows another.
    pub(super) sent: i64,
    pub(super) start: i64,
    pub(super) end: i64,
}

impl Occurrence {
    fn new(member: Member, ranks: &[Capture]) -> Option<Self> {
        let capture = &ranks[member.capture];
        let (sending, waiting) = (member.sending(capture)?, member.waiting(capture)?);
        let [sent, start, end] =
            [sending.start, waiting.start, waiting.end].map(|it| capture.clock.rate.ns(it.0));
        Some(Self { member, sent, start, end })
    }

    pub(super) fn length(&self) -> i64 {
        self.end.saturating_sub(self.start)
    }
}

/// The tasks of one kernel on each rank of a group, the n-th with the n-th.
#[derive(Debug)]
pub(super) struct Series<'a> {
    /// What a rule would call the kernel.
    pub(super) name: &'a str,
    /// Whether the graph or the name suggests that it waits.
    pub(super) is_proposed: bool,
    /// Whether it is known to be a barrier among some ranks.
    pub(super) is_barrier: bool,
    /// For each place in the program, the task of each rank.
    pub(super) places: Vec<Vec<Occurrence>>,
    /// The sum over all places of the longest task less the shortest.
    pub(super) unevenness_ns: i64,
}

impl Series<'_> {
    /// Whether its tasks are among `tasks`, which are given with their ranks.
    pub(super) fn is_among(&self, tasks: &FxHashSet<(usize, TaskId)>) -> bool {
        let mut members = self.places.iter().take(1).flatten().map(|task| task.member);
        members.any(|it| it.waits.is_some_and(|task| tasks.contains(&(it.capture, task))))
    }

    /// For each rank, the sum of its tasks' lengths.
    pub(super) fn totals(&self) -> Vec<i64> {
        let mut totals = vec![0_i64; self.places.first().map_or(0, Vec::len)];
        for place in &self.places {
            for (total, task) in totals.iter_mut().zip(place) {
                *total = total.saturating_add(task.length());
            }
        }
        totals
    }

    /// The sum over all places of the shortest task, which is all that can be work if it waits.
    pub(super) fn least_ns(&self) -> i64 {
        let shortest = |place: &Vec<Occurrence>| place.iter().map(Occurrence::length).min();
        self.places.iter().filter_map(shortest).fold(0, i64::saturating_add)
    }

    /// Whether the lengths on `ranks` make up for how their starts move against each other from one
    /// place to the next, as a wait's must. Each rank's own clock shows that.
    pub(super) fn lengths_follow_starts(
        &self,
        ranks: impl IntoIterator<Item = usize> + Clone,
    ) -> bool {
        let (mut starts_ns, mut lengths_ns) = (0_i64, 0_i64);
        for (earlier, later) in self.places.iter().tuple_windows() {
            let change = |time: fn(&Occurrence) -> i64| {
                let of_rank = |rank: usize| time(&later[rank]).saturating_sub(time(&earlier[rank]));
                spread(ranks.clone().into_iter().map(of_rank))
            };
            let drift_ns = later[0].start.saturating_sub(earlier[0].start) / DRIFT_DIVISOR;
            let moved_ns = change(|task| task.start).saturating_sub(drift_ns.max(NOTICEABLE_NS));
            starts_ns = starts_ns.saturating_add(moved_ns.max(0));
            lengths_ns = lengths_ns.saturating_add(change(Occurrence::length));
        }
        lengths_ns >= starts_ns / CLOSER
    }

    /// Whether the longest tasks take at least half as long again as the shortest. Noise does not
    /// do that to a kernel, but waiting and real imbalance do.
    pub(super) fn varies_widely(&self) -> bool {
        self.unevenness_ns >= self.least_ns() / 2
    }
}

/// One rank's tasks that are not yet known to communicate, by the name that a rule would use.
pub(super) struct TasksByName<'a> {
    tasks: FxHashMap<&'a str, Vec<Member>>,
    /// One candidate of each name that is proposed as a wait.
    proposed: FxHashMap<&'a str, &'a WaitCandidate>,
}

impl<'a> TasksByName<'a> {
    /// Lists every rank. Labels stand in for names if some rank calls all its tasks the same.
    pub(super) fn of_ranks(
        ranks: &'a [Capture],
        waits: &[BTreeMap<TaskId, Wait>],
        linked: &FxHashSet<(usize, TaskId)>,
    ) -> Vec<Self> {
        let is_nameless = |capture: &Capture| {
            capture.kernels.len() == 1
                && capture.kernels.iter().all(|kernel| kernel.func_id.is_none())
                && capture.tasks.iter().all(|task| task.label != Sym::default())
        };
        let by_label = ranks.iter().any(is_nameless);
        let ranks = ranks.par_iter().zip(waits).enumerate();
        ranks
            .map(|(at, (capture, waits))| Self::new(at, capture, waits, linked, by_label))
            .collect()
    }

    fn new(
        at: usize,
        capture: &'a Capture,
        waits: &BTreeMap<TaskId, Wait>,
        linked: &FxHashSet<(usize, TaskId)>,
        by_label: bool,
    ) -> Self {
        let candidates: FxHashMap<_, _> =
            capture.candidates.iter().map(|candidate| (candidate.waits, candidate)).collect();
        let senders: FxHashSet<_> = capture.calls.iter().filter_map(|call| call.sends).collect();
        let (mut tasks, mut proposed) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
        for (id, task) in capture.tasks.entries() {
            let name = if by_label { task.label } else { task.name };
            let candidate = candidates.get(&id).filter(|_| !linked.contains(&(at, id)));
            if let Some(candidate) = candidate {
                proposed.insert(&capture.strings[name], *candidate);
            } else if senders.contains(&id) || waits.contains_key(&id) {
                continue;
            }
            let sends = Some(candidate.map_or(id, |candidate| candidate.sends));
            tasks.entry(name).or_default().push(Member { capture: at, sends, waits: Some(id) });
        }
        let tasks = tasks.into_iter().map(|(name, tasks)| (&capture.strings[name], tasks));
        Self { tasks: tasks.collect(), proposed }
    }

    /// How many ranks are thought to take part in the kernel `name`, if anything says.
    pub(super) fn proposed_ranks(&self, name: &str) -> Option<u32> {
        self.proposed.get(name)?.ranks
    }
}

/// The kernels that every rank of `group` ran equally often, but not for equally long, and the
/// known barriers. One that nothing proposes must be uneven by over `least_ns`. The most uneven
/// come first.
pub(super) fn uneven<'a>(
    group: &[usize],
    tasks: &[TasksByName<'a>],
    ranks: &[Capture],
    least_ns: i64,
) -> Vec<Series<'a>> {
    let Some(&first) = group.first() else { return Vec::new() };
    let line_up = |(&name, own): (&&'a str, &Vec<Member>)| {
        let of_rank = |&at: &usize| tasks[at].tasks.get(name).filter(|it| it.len() == own.len());
        let by_rank: Vec<_> = group.iter().map(of_rank).collect::<Option<_>>()?;
        // A place at which some rank left no record says nothing.
        let place = |nth| by_rank.iter().map(|it| Occurrence::new(it[nth], ranks)).collect();
        let length = |member: Member| {
            let capture = &ranks[member.capture];
            let waiting = member.sending(capture).and(member.waiting(capture));
            waiting.map(|span| capture.clock.rate.ns(span.length())).ok_or(())
        };
        let spread_at = |nth| {
            by_rank.iter().map(|it| length(it[nth])).process_results(|lengths| spread(lengths)).ok()
        };
        let spreads = Vec::from_iter((0..own.len()).filter_map(spread_at));
        let unevenness_ns = spreads.iter().copied().fold(0, i64::saturating_add);
        let is_proposed = group.iter().all(|&at| tasks[at].proposed.contains_key(name));
        let is_uneven = spreads.iter().any(|&ns| ns > NOTICEABLE_NS)
            && (is_proposed || unevenness_ns > least_ns);
        let is_barrier = is_proposed && tasks[first].proposed[name].is_barrier;
        (is_uneven || is_barrier).then(|| Series {
            name,
            is_proposed,
            is_barrier,
            places: (0..own.len()).filter_map(place).collect(),
            unevenness_ns,
        })
    };
    let mut all: Vec<_> = tasks[first].tasks.par_iter().filter_map(line_up).collect();
    all.sort_by_key(|series| (std::cmp::Reverse(series.unevenness_ns), series.name));
    all
}

/// The greatest of `values` less the least.
pub(super) fn spread(values: impl Iterator<Item = i64>) -> i64 {
    values.minmax().into_option().map_or(0, |(least, most)| most.saturating_sub(least))
}
