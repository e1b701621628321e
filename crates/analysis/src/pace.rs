//! The usual pace: how long each node would have taken on an ordinary rank.
//!
//! What every rank ran equally often in a step is compared execution by execution. The usual length
//! is the *lower* median, so that half of the ranks, or one of two, can be slow: of 15, 16, 75 and
//! 76 ms it is 16. All the rest is compared by its total. That covers an extra kernel or a garbage
//! collection, for which the other ranks count as zero, and stages that run different programs.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use swimlane_model::Link;

use crate::graph::{Graph, Kind, Node};
use crate::job::Job;
use crate::loads::{Load, Loads};
use crate::numbers::{Index, lower_median, median_of};
use crate::periods::Periods;
use crate::thresholds::{IN_STEP_NS, PROMPT, SLOW_TRANSFER};

/// The nodes of one place in the program within one period.
pub(crate) struct Series {
    pub(crate) kind: Kind,
    period: usize,
    /// Those of each rank that has any, in program order.
    pub(crate) by_rank: Vec<Vec<Index>>,
    /// The length of the longest.
    pub(crate) longest: f64,
}

/// Sorts the nodes that can be compared between ranks into series.
pub(crate) fn line_up(graph: &Graph, periods: &Periods) -> Vec<Series> {
    if graph.ranks.len() < 2 {
        return Vec::new();
    }
    let of_rank = |rank| {
        let mut own = FxHashMap::<_, (Vec<Index>, f64)>::default();
        for id in graph.of_rank(rank) {
            let node = &graph.nodes[id];
            if let (Some(period), Kind::Work | Kind::Gap | Kind::Host) = (periods.of(id), node.kind)
            {
                let (nodes, longest) = own.entry((period, node.kind, graph.place(id))).or_default();
                nodes.push(Index::new(id));
                *longest = longest.max(node.length);
            }
        }
        own
    };
    let ranks: Vec<_> = (0..graph.ranks.len()).into_par_iter().map(of_rank).collect();
    let mut all = FxHashMap::default();
    for (key @ (period, kind, _), (nodes, longest)) in ranks.into_iter().flatten() {
        let series =
            all.entry(key).or_insert(Series { kind, period, by_rank: Vec::new(), longest });
        series.by_rank.push(nodes);
        series.longest = series.longest.max(longest);
    }
    all.into_values().collect()
}

pub(crate) struct Pace<'a> {
    pub(crate) periods: &'a Periods,
    /// For each node, its length at the usual pace. It is empty if there is only one rank.
    usual: Vec<f64>,
    /// For each node, how much longer it takes than for an even share of an all-to-all. It is empty
    /// if no shares are known to be uneven.
    pub(crate) surplus: Vec<f64>,
    pub(crate) loads: Loads,
    /// For each period, the ranks that recorded work in it.
    pub(crate) peers: Vec<Vec<usize>>,
}

impl<'a> Pace<'a> {
    pub(crate) fn new(job: &Job<'_>, graph: &Graph, periods: &'a Periods, all: &[Series]) -> Self {
        let rank_of = |nodes: &Vec<Index>| graph.nodes[nodes[0].get()].rank();
        let compared = if graph.ranks.len() > 1 { &graph.nodes[..] } else { &[] };
        let lengths = || compared.iter().map(|node| node.length).collect();
        let (peers, usual) = rayon::join(|| peers(graph, periods), lengths);
        let mut pace = Self { periods, usual, peers, surplus: Vec::new(), loads: Loads::default() };
        let mut rest = FxHashMap::<_, Vec<_>>::default();
        let mut meetings = FxHashMap::default();
        for series in all {
            let peers = &pace.peers[series.period];
            let is_peer = |nodes: &&Vec<Index>| peers.binary_search(&rank_of(nodes)).is_ok();
            let by_rank = Vec::from_iter(series.by_rank.iter().filter(is_peer));
            if by_rank.len() == peers.len() && by_rank.iter().all(|it| it.len() == by_rank[0].len())
            {
                let Some(&first) = peers.first() else { continue };
                let meetings = meetings.entry(first).or_insert_with(|| ends_of_calls(graph, first));
                pace.compare_one_by_one(graph, &by_rank, meetings);
            } else if periods.is_whole(series.period) {
                rest.entry((series.period, series.kind == Kind::Work)).or_default().push(by_rank);
            }
        }
        for ((period, _), series) in rest {
            pace.compare_by_total(graph, period, &series);
        }
        let loads = Loads::new(job, graph);
        loads.uneven.iter().for_each(|load| pace.allow_for(graph, load));
        pace.shorten_lingering(job, graph);
        Self { loads, ..pace }
    }

    /// The length of `node`, whose index is `id`, at the usual pace.
    #[inline(always)]
    pub(crate) fn usual(&self, id: usize, node: &Node) -> f64 {
        self.usual.get(id).copied().unwrap_or(node.length)
    }

    /// `meetings` are the times at which the first rank's calls end.
    fn compare_one_by_one(&mut self, graph: &Graph, by_rank: &[&Vec<Index>], meetings: &[f64]) {
        let met = |node: &Index| meetings.partition_point(|&it| it < graph.nodes[node.get()].end);
        let (mut first, mut lengths) = (0, Vec::with_capacity(by_rank.len()));
        for run in by_rank[0].chunk_by(|a, b| met(a) == met(b)) {
            let (run, mut of_medians) = (first..first + run.len(), 0.0);
            for nth in run.clone() {
                lengths.clear();
                lengths.extend(by_rank.iter().map(|nodes| self.usual[nodes[nth].get()]));
                let usual = lower_median(&mut lengths);
                by_rank.iter().for_each(|nodes| self.usual[nodes[nth].get()] = usual);
                of_medians += usual;
            }
            first = run.end;
            if run.len() > 1 {
                self.keep_total(graph, by_rank.iter().map(|nodes| &nodes[run.clone()]), of_medians);
            }
        }
    }

    /// Between two calls, one rank may run a kernel for 30 and 10 ms and another for 10 and 30, as
    /// with microbatches of many lengths. Neither is late, and neither could be done in 20 ms.
    fn keep_total<'n>(
        &mut self,
        graph: &Graph,
        runs: impl Iterator<Item = &'n [Index]> + Clone,
        of_medians: f64,
    ) {
        let length = |node: &Index| graph.nodes[node.get()].length;
        let usual = median_of(runs.clone().map(|run| run.iter().map(length).sum()));
        if usual > (1.0 + PROMPT) * of_medians {
            for run in runs {
                let scale = usual / run.iter().map(length).sum::<f64>().max(1.0);
                run.iter().for_each(|node| self.usual[node.get()] = scale * length(node));
            }
        }
    }

    /// Brings each rank's total over `series` down to the usual one. The cut falls on the places
    /// where the rank spent longer than its peers, in proportion.
    fn compare_by_total(&mut self, graph: &Graph, period: usize, series: &[Vec<&Vec<Index>>]) {
        let peers = &self.peers[period];
        let total =
            |nodes: &[Index]| nodes.iter().map(|it| graph.nodes[it.get()].length).sum::<f64>();
        let peer =
            |nodes: &[Index]| peers.partition_point(|&it| it < graph.nodes[nodes[0].get()].rank());
        let (mut totals, mut excesses) = (vec![0.0; peers.len()], vec![0.0; peers.len()]);
        let mut longer = Vec::new();
        for by_rank in series {
            let mut own = Vec::from_iter(by_rank.iter().map(|nodes| total(nodes)));
            // The peers that lack it count as zero, and are the lowest.
            let middle = ((peers.len().max(1) - 1) / 2).checked_sub(peers.len() - own.len());
            let usual = middle.filter(|&at| at < own.len());
            let usual = usual.map_or(0.0, |at| *own.select_nth_unstable_by(at, f64::total_cmp).1);
            for &nodes in by_rank {
                let own = total(nodes);
                totals[peer(nodes)] += own;
                if own > usual {
                    excesses[peer(nodes)] += own - usual;
                    longer.push((nodes, (own - usual) / own));
                }
            }
        }
        let usual_total = median_of(totals.iter().copied());
        for (nodes, share_of_excess) in longer {
            let cut = ((totals[peer(nodes)] - usual_total) / excesses[peer(nodes)]).clamp(0.0, 1.0);
            nodes.iter().for_each(|node| self.usual[node.get()] *= 1.0 - cut * share_of_excess);
        }
    }

    /// More work usually takes longer. That is put down to the nodes that differ from their peers.
    fn allow_for(&mut self, graph: &Graph, load: &Load) {
        let weight = |&id: &usize| {
            let length = graph.nodes[id].length;
            (length - self.usual[id]).abs() + PROMPT * length
        };
        let weights = Vec::from_iter(load.nodes.iter().map(weight));
        let all = weights.iter().sum::<f64>().max(1.0);
        let more = load.usual - load.nodes.iter().map(|&id| self.usual[id]).sum::<f64>();
        self.surplus.resize(graph.nodes.len(), 0.0);
        for (&id, weight) in load.nodes.iter().zip(weights) {
            self.usual[id] += more * weight / all;
            self.surplus[id] += load.surplus * weight / all;
        }
    }

    /// A member that stays in a link far longer than the others, although all have come, has
    /// stalled there. A link with a single waiter is compared with the others of its name.
    fn shorten_lingering(&mut self, job: &Job<'_>, graph: &Graph) {
        let waits = |link: &Link| {
            let tasks = link.members.iter().filter_map(|it| graph.task(it.capture, it.waits?));
            Vec::from_iter(tasks.map(|task| task.body))
        };
        let mut alike = Vec::from_iter(job.links.iter().filter(|it| it.is_mutual()).map(waits));
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for link in job.links.iter().filter(|link| !link.is_mutual() && !job.is_collective(link)) {
            by_name.entry(&link.name).or_default().extend(waits(link));
        }
        alike.extend(by_name.into_values());
        let allowance = IN_STEP_NS as f64 + job.bound_ns.unwrap_or(0) as f64;
        for nodes in alike {
            let usual = median_of(nodes.iter().map(|&node| graph.nodes[node].length));
            let lingers =
                |&node: &usize| graph.nodes[node].length > SLOW_TRANSFER * usual + allowance;
            nodes.into_iter().filter(lingers).for_each(|node| self.usual[node] = usual);
        }
    }
}

fn ends_of_calls(graph: &Graph, rank: usize) -> Vec<f64> {
    let nodes = graph.nodes[graph.of_rank(rank)].iter();
    let calls = nodes.filter(|node| matches!(node.kind, Kind::Transfer | Kind::Unlinked));
    let mut ends = Vec::from_iter(calls.map(|node| node.end));
    ends.sort_by(f64::total_cmp);
    ends
}

fn peers(graph: &Graph, periods: &Periods) -> Vec<Vec<usize>> {
    let mut peers = vec![Vec::new(); periods.count];
    for (id, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.task.is_some()) {
        let ranks = periods.of(id).map(|period| &mut peers[period]);
        if let Some(ranks) = ranks.filter(|ranks| ranks.last() != Some(&node.rank())) {
            ranks.push(node.rank());
        }
    }
    peers
}
