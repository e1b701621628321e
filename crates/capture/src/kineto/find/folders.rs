//! Which traces make up one job, going by where they lie.
//!
//! The traces of a folder are one job. Sibling folders are one job too if no rank is in two of
//! them, as when each node writes to its own.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::Candidate;
use crate::kineto::paths;

/// Each job's folder and its traces.
pub(super) fn jobs(
    candidates: Vec<Candidate>,
    given: &[PathBuf],
) -> Vec<(PathBuf, Vec<Candidate>)> {
    let (named, found): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|file| file.named);
    let mut homes: BTreeMap<PathBuf, Vec<Candidate>> = BTreeMap::new();
    for file in found {
        homes.entry(home(&file).to_owned()).or_default().push(file);
    }
    // The jobs that may still grow, by the folder that they have reached; the deepest come last.
    let place = |folder: &Path| (folder.components().count(), folder.to_owned());
    let mut open: BTreeMap<_, _> =
        homes.into_iter().map(|(home, files)| (place(&home), vec![files])).collect();
    let mut jobs = vec![named];
    while let Some(((depth, folder), parts)) = open.pop_last() {
        if depth > 0 && complement_each_other(&parts) {
            let parent = place(folder.parent().unwrap_or(Path::new("")));
            open.entry(parent).or_default().push(parts.into_iter().flatten().collect());
        } else if complement_each_other(&parts) {
            jobs.push(parts.into_iter().flatten().collect());
        } else {
            jobs.extend(parts);
        }
    }
    jobs.into_iter().filter_map(|files| Some((root(&files, given)?, files))).collect()
}

/// The folder that a trace shares with those of the other ranks.
fn home(file: &Candidate) -> &Path {
    let path = &file.input.path;
    paths::rank_folder(path, file.input.rank).unwrap_or(path).parent().unwrap_or(path)
}

fn complement_each_other(parts: &[Vec<Candidate>]) -> bool {
    let sizes: HashSet<_> = parts.iter().flatten().map(Candidate::world_size).collect();
    let mut seen = HashSet::new();
    let mut all_new = |part: &Vec<Candidate>| {
        let ranks: HashSet<_> = part.iter().map(|file| file.input.rank).collect();
        ranks.into_iter().all(|rank| rank.is_some_and(|rank| seen.insert(rank)))
    };
    sizes.len() == 1 && parts.iter().all(&mut all_new)
}

/// The folder above all of `files`, but not above a path of the user's that holds them all.
fn root(files: &[Candidate], given: &[PathBuf]) -> Option<PathBuf> {
    let first = files.first()?;
    let holds_all = |folder: &Path| files.iter().all(|file| file.input.path.starts_with(folder));
    let common = home(first).ancestors().find(|folder| holds_all(folder)).unwrap_or(Path::new(""));
    let limit = given.iter().find(|path| path.starts_with(common) && holds_all(path));
    let root = match limit {
        Some(file) if first.named => file.parent().unwrap_or(common),
        Some(folder) => folder,
        None => common,
    };
    Some(if root.as_os_str().is_empty() { PathBuf::from(".") } else { root.to_owned() })
}
