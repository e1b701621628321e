//! Captures that share an identity and still cannot be one dispatch.

use std::collections::BTreeMap;

use swimlane_capture::Source;
use swimlane_model::grouped;

use super::{describe, group_position, rank};
use crate::wording::{choosing, explain};
use crate::{Refusal, RefusalCode};

/// Two captures that claim one rank, or one place in the group.
pub(super) fn duplicated(chosen: &[&Source]) -> Option<Refusal> {
    let in_group = |source: &Source| source.submission.as_ref().is_some_and(|id| id.group_size > 1);
    let (mut ranks, mut places) = (BTreeMap::new(), BTreeMap::new());
    let (earlier, later, claim) = chosen.iter().find_map(|&source| {
        if let Some(earlier) = ranks.insert(rank(source), source) {
            return Some((earlier, source, "the same rank"));
        }
        let earlier =
            places.insert(group_position(source).filter(|_| in_group(source))?, source)?;
        Some((earlier, source, "the same place in the group"))
    })?;
    let message = explain(
        &format!("two captures claim {claim} in one dispatch, so they are of different runs"),
        [earlier, later].map(|source| format!("{}: {}", rank(source), source.path.display())),
        "Keep each run in a folder of its own, or name the files to merge",
    );
    Some(Refusal::new(RefusalCode::AmbiguousDispatch, [rank(earlier), rank(later)], message))
}

/// Members of groups of two sizes, as when a run is written over one that had more ranks.
pub(super) fn different_sizes(chosen: &[&Source]) -> Option<Refusal> {
    let size = |source: &Source| source.submission.as_ref().map_or(1, |id| id.group_size);
    let differ = |a, b| rank(a).node == rank(b).node && size(a) != size(b);
    let pair = chosen.windows(2).find(|pair| differ(pair[0], pair[1]))?;
    let message = explain(
        "the captures disagree on the size of their group, so they are of different runs",
        pair.iter().map(|source| describe(source, &format!("one of {}", size(source)))),
        "Remove the rank folders that an earlier run left, and keep each run in a folder of its own",
    );
    Some(Refusal::new(RefusalCode::AmbiguousDispatch, pair.iter().copied().map(rank), message))
}

pub(super) fn different_programs(chosen: &[&Source]) -> Option<Refusal> {
    let programs = chosen.iter().filter_map(|&source| Some((source.program.as_ref()?, source)));
    let mut programs = Vec::from_iter(grouped(programs));
    programs.sort_by_key(|(_, sources)| (std::cmp::Reverse(sources.len()), rank(sources[0])));
    let [(_, most), odd @ ..] = programs.as_slice() else { return None };
    if odd.is_empty() {
        return None;
    }
    let subset = choosing(most.iter().map(|source| (rank(source), &*source.path)));
    let message = explain(
        "the ranks ran different programs, so these captures are not one step",
        programs
            .iter()
            .map(|(program, sources)| describe(sources[0], &format!("program {program:.24}"))),
        &format!("Choose the ranks of one program, as in {subset}"),
    );
    let odd = odd.iter().flat_map(|(_, sources)| sources).map(|source| rank(source));
    Some(Refusal::new(RefusalCode::DifferentPrograms, odd, message))
}
