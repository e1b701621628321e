//! How much longer than usual each rank took in each step, for the report's heat map.

use super::late::cause_of;
use crate::graph::Kind;
use crate::numbers::{median_of, ns};
use crate::replay::Replay;
use crate::results::RankTime;

/// Fills in the excess and the stage of each of `ranks`. A late start counts in the first step.
pub(super) fn by_rank_and_step(replay: &Replay<'_>, ranks: &mut [RankTime]) {
    let periods = replay.pace.periods;
    let last = periods.numbers.len().saturating_sub(1);
    let mut steps = vec![vec![0.0; ranks.len()]; last + 1];
    for (id, node) in replay.graph.nodes.iter().enumerate() {
        let period = if node.kind == Kind::Start { Some(0) } else { periods.of(id) };
        if let Some(period) = period.filter(|_| cause_of(node).is_some()) {
            steps[period.min(last)][node.rank()] += replay.imbalance(id);
        }
    }
    for step in steps {
        // Every rank exceeds a lower median somewhere, so an ordinary rank's sum is not zero.
        let ordinary = median_of(step.iter().copied());
        for (rank, excess) in ranks.iter_mut().zip(step) {
            rank.excess_ns.push(ns(excess - ordinary).max(0));
        }
    }
    if replay.job.has_stages {
        ranks
            .iter_mut()
            .zip(&replay.job.stages)
            .for_each(|(rank, &stage)| rank.stage = Some(stage));
    }
}
