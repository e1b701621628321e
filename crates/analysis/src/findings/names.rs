//! Saying where time was lost, and what a set of ranks is called.

use rustc_hash::FxHashMap;
use swimlane_model::Link;
use swimlane_model::names::is_built_in;

use super::late::Suspect;
use crate::graph::Node;
use crate::job::Job;
use crate::numbers::{median_of, sums};
use crate::replay::Replay;
use crate::thresholds::{MAX_STEPS, PROMPT, SHARE_OF_WORST};

/// What the host's time is called where it is in no event.
pub(super) const UNTRACED: &str = "(untraced host code)";
/// How many names a finding lists beside the first and those nested in it.
const OTHER_NAMES: usize = 4;

pub(super) struct Named {
    pub(super) names: Vec<String>,
    pub(super) nested: usize,
    /// How much of the time is in the first name.
    pub(super) in_first: f64,
}

/// The names that hold most of `losses`, which are nodes with an amount of time each.
pub(super) fn greatest(replay: &Replay<'_>, losses: &[(usize, f64)]) -> Named {
    let name = |node| replay.graph.name(replay.job, node);
    let mut sums = sums(losses.iter().map(|&(node, time)| (name(node), time)));
    let in_first = sums.first().map_or(0.0, |&(_, time)| time);
    sums.retain(|&(_, time)| time > PROMPT * in_first);
    let shown = |(name, _): (&str, f64)| if name.is_empty() { UNTRACED } else { name }.to_owned();
    let names = sums.into_iter().take(1 + OTHER_NAMES).map(shown).collect();
    Named { names, nested: 0, in_first }
}

/// As [`greatest`], but it begins with the host's events that hold the loss, down to the leaf.
///
/// It goes down from the outermost event for as long as one name holds half of the loss. It then
/// leaves out the outer events of which the loss is only a part, such as the training loop, and
/// a built-in function that only passes the call on, such as `next`.
pub(super) fn down_to_the_leaf(replay: &Replay<'_>, losses: &[(usize, f64)]) -> Named {
    // Each distinct stack is a caller's stack and a name. Stack 0 is the empty one.
    let mut stacks = FxHashMap::<(usize, &str), usize>::default();
    let mut times = vec![(0.0, 0.0)];
    for losses in
        losses.chunk_by(|a, b| replay.graph.nodes[a.0].rank() == replay.graph.nodes[b.0].rank())
    {
        let rank = replay.graph.nodes[losses[0].0].rank();
        let (capture, callers) =
            (replay.job.ranks[rank].capture, &replay.graph.ranks[rank].callers);
        let mut lost = vec![0.0; callers.len()];
        for &(node, time) in losses {
            times[0].0 += time;
            replay.graph.nodes[node].event.into_iter().for_each(|it| lost[it.index()] += time);
        }
        for (event, caller) in callers.iter().enumerate().rev() {
            caller.iter().for_each(|caller| lost[caller.index()] += lost[event]);
        }
        let mut stack_of = Vec::with_capacity(callers.len());
        for ((event, caller), lost) in capture.host_events.iter().zip(callers).zip(lost) {
            let key = (caller.map_or(0, |it| stack_of[it.index()]), &capture.strings[event.name]);
            let stack = *stacks.entry(key).or_insert(times.len());
            times.resize(times.len().max(stack + 1), (0.0, 0.0));
            if lost != 0.0 {
                let length = capture.clock.rate.ns(event.span.length()) as f64;
                times[stack] = (times[stack].0 + lost, times[stack].1 + length);
            }
            stack_of.push(stack);
        }
    }
    let holds_half = |&(&(caller, _), &stack): &(&(usize, &str), &usize)| {
        times[stack].0 > times[caller].0.max(PROMPT * times[0].0) / 2.0
    };
    let inner: FxHashMap<_, _> = stacks
        .iter()
        .filter(holds_half)
        .map(|(&(caller, name), &it)| (caller, (it, name)))
        .collect();
    let chain = std::iter::successors(inner.get(&0), |(stack, _)| inner.get(stack));
    let chain = Vec::from_iter(chain.take(MAX_STEPS));
    let is_all_loss = |stack: usize| times[stack].0 > (1.0 - PROMPT) * times[stack].1;
    let first = chain.iter().position(|&&(stack, name)| is_all_loss(stack) && !is_built_in(name));
    let first = first.or_else(|| chain.iter().position(|&&(stack, _)| is_all_loss(stack)));
    let first = first.unwrap_or(chain.len().saturating_sub(1));
    let mut named = greatest(replay, losses);
    if let [&(stack, _), ..] = chain[first..] {
        let mut names = Vec::from_iter(chain[first..].iter().map(|(_, name)| (*name).to_owned()));
        named.names.retain(|name| !names.contains(name));
        (named.nested, named.in_first) = (names.len() - 1, times[stack].0);
        names.append(&mut named.names);
        named.names = names;
    }
    named
}

/// The phases of its host log in which the last of the late `starters` lost much of its lag.
pub(super) fn slower_phases(job: &Job<'_>, starters: &[Suspect]) -> Named {
    let phases = |rank: usize| {
        let capture = job.ranks[rank].capture;
        capture.launch_phases.iter().map(|&(name, ns)| (&capture.strings[name], ns as f64))
    };
    let usual = |name: &str| {
        let total = |rank| phases(rank).filter(|it| it.0 == name).map(|it| it.1).sum();
        median_of((0..job.ranks.len()).map(total))
    };
    let last = starters.iter().max_by(|a, b| a.excess.total_cmp(&b.excess));
    let own = sums(last.into_iter().flat_map(|last| phases(last.rank)));
    let mut lost = sums(own.into_iter().map(|(name, own)| (name, own - usual(name))));
    lost.retain(|&(_, lost)| last.is_some_and(|last| lost >= SHARE_OF_WORST * last.excess));
    let names = lost.iter().map(|&(name, _)| name.to_owned()).collect();
    Named { names, nested: 0, in_first: lost.first().map_or(0.0, |&(_, lost)| lost) }
}

/// What `rank` was last seen to do: the name of its last task, or else of its last host event.
pub(super) fn last_of(replay: &Replay<'_>, rank: usize) -> Option<String> {
    let nodes = replay.graph.of_rank(rank).map(|id| (id, &replay.graph.nodes[id]));
    let standing = |node: &Node| (node.task.is_some(), node.event.is_some());
    let (last, _) =
        nodes.max_by(|a, b| standing(a.1).cmp(&standing(b.1)).then(a.1.end.total_cmp(&b.1.end)))?;
    Some(replay.graph.name(replay.job, last).to_owned()).filter(|name| !name.is_empty())
}

/// The host, stage or group that `ranks` are, if they are one and are not the whole job.
pub(super) fn of_set(job: &Job<'_>, ranks: &[usize]) -> Option<String> {
    let first = *ranks.first().filter(|_| ranks.len() > 1 && ranks.len() < job.ranks.len())?;
    let are = |test: &dyn Fn(usize) -> bool| {
        (0..job.ranks.len()).filter(|&it| test(it)).eq(ranks.iter().copied())
    };
    let host = |rank: usize| job.ranks[rank].capture.host.as_ref();
    if let Some(name) = host(first).filter(|_| are(&|rank| host(rank) == host(first))) {
        return Some(format!("host {name}"));
    }
    let stages = &job.stages;
    if job.has_stages && are(&|rank| stages[rank] == stages[first]) {
        return Some(format!("stage {}", stages[first]));
    }
    let is_them = |link: &&Link| {
        link.is_mutual() && link.members.iter().map(|it| it.capture).eq(ranks.iter().copied())
    };
    Some(job.links.iter().find(is_them)?.group.as_ref()?.name.clone())
}
