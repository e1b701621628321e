//! The sets of ranks that are replayed together or not at all.
//!
//! A pipeline cannot be replayed without one of its stages, and a slow host is named only if all its
//! ranks are there. So a *block* is a host, or under model parallelism one replica of the model.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use swimlane_model::grouped;

use super::sketch::Sketch;

/// A set of up to so many ranks is likely a host, or shares a layer of the model.
const CLOSE_RANKS: usize = 16;
/// With fewer blocks than this, a sample would be most of the job.
const FEWEST_BLOCKS: usize = 8;

/// The blocks of `sketches`, as indexes into those. A large group is kept whole only if its block
/// then has at most `room` ranks. There are none if the pipelines alone leave too few.
pub(super) fn of(sketches: &[Sketch], room: usize) -> Option<Vec<Vec<usize>>> {
    let most = sketches.len() / FEWEST_BLOCKS;
    let index = |rank: &u32| sketches.binary_search_by_key(rank, |sketch| sketch.rank).ok();
    let pairs = sketches.iter().enumerate().flat_map(|(at, sketch)| {
        sketch.partners.iter().filter_map(index).map(move |partner| vec![at, partner])
    });
    let mut blocks = Vec::from_iter((0..sketches.len()).map(|at| vec![at]));
    blocks = joined(&blocks, &Vec::from_iter(pairs), most)?;
    for ((_, size), sets) in by_shape(sketches) {
        let largest = blocks.iter().map(Vec::len).fold(room, usize::max);
        let limit = if size <= CLOSE_RANKS { most } else { largest.min(most) };
        blocks = joined(&blocks, &sets, limit).unwrap_or(blocks);
    }
    Some(blocks)
}

/// The hosts and the groups, by the stride between their ranks and their size. Those of one shape
/// are one axis of the job's mesh, and the axis with the least stride communicates most.
fn by_shape(sketches: &[Sketch]) -> BTreeMap<(usize, usize), Vec<Vec<usize>>> {
    let (mut hosts, mut groups) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (at, sketch) in sketches.iter().enumerate() {
        sketch.host.iter().for_each(|host| hosts.entry(host).or_default().push(at));
        sketch.groups.iter().for_each(|group| groups.entry(group).or_default().push(at));
    }
    let sets = hosts.into_values().chain(groups.into_values()).filter(|set| set.len() > 1);
    grouped(sets.map(|set| ((set[1] - set[0], set.len()), set)))
}

/// `blocks` joined so that each of `sets` lies in one, unless one then has over `limit` ranks.
fn joined(blocks: &[Vec<usize>], sets: &[Vec<usize>], limit: usize) -> Option<Vec<Vec<usize>>> {
    let mut together = UnionFind::<usize>::new(blocks.iter().map(Vec::len).sum());
    for pair in blocks.iter().chain(sets).flat_map(|set| set.windows(2)) {
        together.union(pair[0], pair[1]);
    }
    let joined = grouped(together.into_labeling().into_iter().zip(0..));
    joined.values().all(|block| block.len() <= limit).then(|| joined.into_values().collect())
}
