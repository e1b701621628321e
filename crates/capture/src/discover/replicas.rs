//! Telling apart the jobs that wrote to one folder at one time, and naming their windows.
//!
//! A server runs replicas that each count their ranks from 0, and may record prefill and decode in
//! turns. Times cannot separate those files, so their names must. But a name is no proof:
//! `TP-0-DP-0` and `TP-1-DP-1` are ranks 0 and 1 of one job, which shares its experts between
//! them. So a part of the name separates files only where it keeps one rank from being there twice.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use swimlane_model::grouped;

use super::identity::Identity;
use super::path_hints::{replica, shared_name, stage};
use crate::ReadError;

/// The parts of a name that say what a window is.
const LABELS: [fn(&Path) -> Option<&str>; 2] = [replica, stage];

/// Separates `files` by replica and by stage, wherever one rank has files of two.
pub(super) fn by_label(files: Vec<Identity>) -> Vec<Vec<Identity>> {
    LABELS.into_iter().fold(vec![files], |parts, label| {
        let differ = |a: &Identity, b: &Identity| {
            label(&a.path).zip(label(&b.path)).is_some_and(|(x, y)| x != y) && a.is_near(b)
        };
        let split = |part: Vec<Identity>| match same_rank_pair(&part, differ) {
            Some(_) => group_by(part, |file| label(&file.path).map(str::to_owned)),
            None => vec![part],
        };
        parts.into_iter().flat_map(split).collect()
    })
}

/// Separates `files` until no rank is there twice at once: by the rest of their names, or else by
/// their hosts. Either counts only if it leaves at least one job whole.
pub(super) fn by_job(mut files: Vec<Identity>) -> Result<Vec<Vec<Identity>>, ReadError> {
    let Some((first, second)) = same_rank_pair(&files, Identity::coincides_with) else {
        return Ok(vec![files]);
    };
    let (other, rank) = (first.path.display(), first.rank().unwrap_or(0));
    let error = ReadError::new(
        &second.path,
        format!("it and {other} are both rank {rank}, and cover the same time"),
        "Pass the files of one run, with one for each rank",
    );
    let are_jobs = |parts: &Vec<Vec<Identity>>| {
        parts.iter().any(|part| is_whole(part))
            && parts.iter().all(|part| same_rank_pair(part, Identity::coincides_with).is_none())
    };
    let by_name = group_by(files.clone(), |file| shared_name(&file.path));
    files.iter_mut().for_each(|file| file.is_grouped_by_host = true);
    [by_name, group_by(files, |file| file.host.clone())].into_iter().find(are_jobs).ok_or(error)
}

/// The name of each of a run's `windows`: the replica and the stage that all its files have, where
/// the run has others too.
pub(super) fn names(windows: &[Vec<Identity>]) -> Vec<Option<String>> {
    let mut names = vec![Vec::new(); windows.len()];
    for label in LABELS {
        let labels = Vec::from_iter(windows.iter().map(|window| shared(window, label)));
        if !labels.iter().all_equal() {
            names.iter_mut().zip(labels).for_each(|(name, label)| name.extend(label));
        }
    }
    names.into_iter().map(|name| (!name.is_empty()).then(|| name.join("_"))).collect()
}

/// The `label` of all files of `window`, if they have the same.
pub(super) fn shared(window: &[Identity], label: fn(&Path) -> Option<&str>) -> Option<&str> {
    window.iter().map(|file| label(&file.path)).all_equal_value().ok()?
}

fn is_whole(job: &[Identity]) -> bool {
    let ranks: BTreeSet<_> = job.iter().filter_map(Identity::rank).collect();
    ranks.len() >= job[0].world_size.unwrap_or(2) as usize
}

/// The first two files of one rank that follow each other in time, and of which `test` holds.
fn same_rank_pair(
    files: &[Identity],
    test: impl Fn(&Identity, &Identity) -> bool,
) -> Option<(&Identity, &Identity)> {
    let ranked = files.iter().filter(|file| file.rank().is_some());
    let in_order = ranked.sorted_by_key(|file| (file.rank(), file.start()));
    in_order.tuple_windows().find(|(a, b)| a.rank() == b.rank() && test(a, b))
}

/// The items with equal keys, in the order of those keys.
pub(super) fn group_by<T, K: Ord>(items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    grouped(items.into_iter().map(|item| (key(&item), item))).into_values().collect()
}
