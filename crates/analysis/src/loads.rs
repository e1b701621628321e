//! Work that an all-to-all hands out unevenly, as a mixture of experts does with its tokens.
//!
//! Say that four ranks receive 12, 4, 4 and 4 tokens, and work on them for 120, 40, 40 and 40 ms.
//! The first is no slower than its peers: all take 10 ms for a token. Nor would mending it save
//! 80 ms, since the tokens must go somewhere. With even shares all would take 60 ms.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use swimlane_model::{Operation, Shares};

use crate::exchanges::Exchange;
use crate::graph::{Graph, Kind};
use crate::job::Job;
use crate::numbers::{median_of, most};

/// One rank's work from an uneven all-to-all until its next all-to-all.
pub(crate) struct Load {
    pub(crate) nodes: Vec<usize>,
    /// How long that usually takes, for the share that the rank received.
    pub(crate) usual: f64,
    /// How much of that is from the part above an even share. It is negative for a smaller share.
    pub(crate) surplus: f64,
}

/// What the all-to-alls of a job hand out.
#[derive(Default)]
pub(crate) struct Loads {
    /// Those whose shares are recorded and uneven.
    pub(crate) uneven: Vec<Load>,
    /// Where shares are not recorded, a slow rank may be one with more work. This is how much
    /// longer its peers would then take with even shares, at most.
    pub(crate) open: f64,
}

impl Loads {
    pub(crate) fn new(job: &Job<'_>, graph: &Graph) -> Self {
        let ranks = LazyCell::new(|| {
            Vec::from_iter((0..job.ranks.len()).map(|rank| Work::of(job, graph, rank)))
        });
        // The groups that reach one point of the program are compared with each other.
        let (mut by_point, mut open) = (BTreeMap::<_, Vec<_>>::new(), vec![0.0; job.ranks.len()]);
        for exchange in Exchange::all(job, job.links).iter().filter(|it| !it.is_return) {
            let work = exchange.calls.iter().map(|(&rank, call)| {
                let (turn, nodes) =
                    ranks[rank].after(graph, graph.task(rank, call.waits?)?.body)?;
                Some(((job.stages[rank], ranks[rank].exchanges.len(), turn), nodes))
            });
            let Some((points, work)) = work.collect::<Option<(Vec<_>, Vec<_>)>>() else { continue };
            let times = Vec::from_iter(work.iter().map(|nodes| length(graph, nodes)));
            if let Some(shares) = exchange.shares(job) {
                let slope = slope(&shares, &times).unwrap_or(0.0);
                let surpluses = shares.iter().map(|share| slope * (share - 1.0));
                by_point.entry(points[0]).or_default().extend(work.into_iter().zip(surpluses));
            } else if exchange.calls.values().any(|call| call.shares != Shares::Even) {
                let least = times.iter().copied().fold(f64::INFINITY, f64::min);
                let mean = times.iter().sum::<f64>() / times.len() as f64;
                exchange.calls.keys().for_each(|&rank| open[rank] += mean - least);
            }
        }
        let mut uneven = Vec::new();
        for work in by_point.into_values().filter(|work| work.iter().any(|it| it.1 != 0.0)) {
            let even = median_of(work.iter().map(|(nodes, more)| length(graph, nodes) - more));
            for (nodes, surplus) in work {
                uneven.push(Load { nodes: nodes.to_vec(), usual: even + surplus, surplus });
            }
        }
        Self { uneven, open: most(open) }
    }
}

fn length(graph: &Graph, nodes: &[usize]) -> f64 {
    nodes.iter().map(|&node| graph.nodes[node].length).sum()
}

/// The time for a share is read off the members that were quickest for theirs, one above an even
/// share and one below. A slow card only adds time, and so is neither. `None` if shares are even.
fn slope(shares: &[f64], times: &[f64]) -> Option<f64> {
    let members = shares.iter().copied().zip(times.iter().copied());
    let (above, below): (Vec<_>, Vec<_>) = members.partition(|&(share, _)| share > 1.0);
    let (share, time) = above.into_iter().min_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0)))?;
    let slopes = below.iter().map(|(less, sooner)| (time - sooner) / (share - less));
    // Time grows no faster than the share does.
    let limits = below.iter().map(|(share, time)| time / share).chain([time / share]);
    Some(limits.fold(most(slopes), f64::min))
}

/// One rank's work, and the times at which its all-to-alls begin, both in time order.
struct Work {
    nodes: Vec<usize>,
    exchanges: Vec<f64>,
}

impl Work {
    fn of(job: &Job<'_>, graph: &Graph, rank: usize) -> Self {
        let is_work = |&node: &usize| graph.nodes[node].kind == Kind::Work;
        let mut nodes = Vec::from_iter(graph.of_rank(rank).filter(is_work));
        nodes.sort_by(|&a, &b| graph.nodes[a].end.total_cmp(&graph.nodes[b].end));
        let calls = job.ranks[rank].capture.calls.iter();
        let tasks = calls.filter(|call| call.operation == Some(Operation::AllToAll));
        let starts = tasks.filter_map(|call| graph.task(rank, call.sends?));
        let mut exchanges = Vec::from_iter(starts.map(|task| graph.nodes[task.start].end));
        exchanges.sort_by(f64::total_cmp);
        Self { nodes, exchanges }
    }

    /// Which of the rank's all-to-alls is the next after `call`, and the work that ends in between.
    fn after(&self, graph: &Graph, call: usize) -> Option<(usize, &[usize])> {
        let from = graph.nodes[call].end;
        let turn = self.exchanges.partition_point(|&start| start < from);
        let until = *self.exchanges.get(turn)?;
        let ended_by = |time| self.nodes.partition_point(|&node| graph.nodes[node].end <= time);
        Some((turn, self.nodes.get(ended_by(from)..ended_by(until))?))
    }
}
