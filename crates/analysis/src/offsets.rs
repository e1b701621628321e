//! How far each rank is drawn from its likeliest place.
//!
//! Wall clocks that fit the links are drawn as recorded, and may still be off by a whole transfer.
//! A rank whose clock is ahead would then seem late to every call. But it also seems to *leave*
//! every barrier late, which measures the error. Likewise, a wait that was held up by its only
//! sender ends when that sender does, wherever within their bounds the two are drawn.

use std::collections::BTreeMap;

use swimlane_model::{ClockKind, Member};

use crate::inputs::Inputs;
use crate::numbers::lower_median;
use crate::thresholds::IN_STEP_NS;

/// One barrier's ends may differ because a member lingered.
const ENOUGH_BARRIERS: usize = 3;

/// For each rank, how much too late it is drawn.
pub(crate) fn offsets(inputs: &Inputs<'_>) -> Vec<f64> {
    let ranks = inputs.ranks;
    let mut neighbours = vec![Vec::new(); ranks.len()];
    for ((first, other), later_by) in measured(inputs) {
        neighbours[first].push((other, later_by));
        neighbours[other].push((first, -later_by));
    }
    let (mut offsets, mut is_placed) = (vec![0.0; ranks.len()], vec![false; ranks.len()]);
    let bound = inputs.bound_ns.map_or(f64::INFINITY, |ns| ns as f64);
    for root in 0..ranks.len() {
        // The ranks that links tie together move as one, and their middle one stays.
        let mut tied = Vec::from_iter((!is_placed[root]).then_some(root));
        is_placed[root] = true;
        for next in 0.. {
            let Some(&rank) = tied.get(next) else { break };
            for &(other, later_by) in &neighbours[rank] {
                if !std::mem::replace(&mut is_placed[other], true) {
                    offsets[other] = offsets[rank] + later_by;
                    tied.push(other);
                }
            }
        }
        let middle = lower_median(&mut Vec::from_iter(tied.iter().map(|&rank| offsets[rank])));
        tied.iter().for_each(|&rank| offsets[rank] = (offsets[rank] - middle).clamp(-bound, bound));
    }
    offsets
}

/// For pairs of ranks, how much later the second is drawn than the first.
fn measured(inputs: &Inputs<'_>) -> BTreeMap<(usize, usize), f64> {
    let ranks = inputs.ranks;
    let on_wall_clocks = ranks.iter().all(|rank| rank.capture.clock.kind == ClockKind::Wall);
    let end = |rank: usize, task| ranks[rank].mapping.time(ranks[rank].bar(task).end);
    let (mut barriers, mut pairs) = (BTreeMap::<_, Vec<f64>>::new(), BTreeMap::new());
    for link in inputs.links {
        let mut waits = link.members.iter().filter_map(|it| Some((it.capture, it.waits?)));
        let Some((first, wait)) = waits.next() else { continue };
        if link.is_mutual() {
            for (other, task) in waits.filter(|_| on_wall_clocks) {
                let later_by = end(other, task) - end(first, wait);
                barriers.entry((first, other)).or_default().push(later_by as f64);
            }
        } else if let [Member { capture: sender, sends: Some(sent), .. }, _]
        | [_, Member { capture: sender, sends: Some(sent), .. }] = link.members[..]
            && !inputs.is_collective(link)
            && ranks[first].ns(ranks[first].bar(wait)) > IN_STEP_NS
        {
            let later_by = (end(first, wait) - end(sender, sent)) as f64;
            pairs
                .entry((sender, first))
                .and_modify(|it| *it = later_by.min(*it))
                .or_insert(later_by);
        }
    }
    let barriers = barriers.into_iter().filter(|(_, ends)| ends.len() >= ENOUGH_BARRIERS);
    pairs.extend(barriers.map(|(pair, mut ends)| (pair, lower_median(&mut ends))));
    pairs
}
