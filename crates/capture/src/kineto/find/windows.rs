//! Which of a job's traces were recorded together.
//!
//! A folder can hold several profiling windows of one run, and several runs. Step numbers come
//! first, since wall clocks may be off; then each rank's own order; then time.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use rayon::prelude::*;
use swimlane_model::{Code, Note};

use super::Candidate;
use crate::kineto::{Dialect, paths};
use crate::{ReadError, Unused};

/// Traces further apart than this are taken to be of different runs, not of clocks that are off.
const MAX_GAP_NS: i64 = 60_000_000_000;

type Window = Vec<Candidate>;

/// The windows in time order. Each has at most one trace of a rank.
pub(super) fn split(
    mut files: Vec<Candidate>,
    unused: &mut Vec<Unused>,
) -> Result<Vec<Window>, ReadError> {
    leave_out_zipped_copies(&mut files, unused);
    if files.len() == 1 || is_plainly_one_window(&files) {
        return Ok(vec![files]);
    }
    files.par_iter_mut().for_each(Candidate::scan);
    files.sort_by_key(start);
    let ranks = files.iter().filter_map(|file| file.input.rank).collect::<BTreeSet<_>>().len();
    let (ranked, unranked): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| file.input.rank.is_some());
    let mut windows = Vec::new();
    for same_size in by_world_size(ranked) {
        for same_steps in by_steps(same_size) {
            windows.extend(by_order_or_time(same_steps)?.into_iter().flat_map(split_at_gaps));
        }
    }
    require_ranks(&unranked, &windows)?;
    for window in windows.iter_mut().filter(|window| window.len() < ranks && lacks_ranks(window)) {
        window[0].input.note = Some(Note::warning(
            Code::SeparateWindows,
            "the other ranks' traces differ in world size, step numbers or time, and were taken as \
             other runs or windows; if they do belong together, pass just those files",
        ));
    }
    windows.extend(unranked.into_iter().map(|file| vec![file]));
    windows.sort_by_cached_key(|window| window.iter().map(start).min());
    Ok(windows)
}

fn leave_out_zipped_copies(files: &mut Vec<Candidate>, unused: &mut Vec<Unused>) {
    let identity =
        |file: &Candidate| (file.input.rank, file.header.times.clone().map(|t| *t.start()));
    let known: BTreeMap<_, _> =
        files.iter().map(|file| (file.input.path.clone(), identity(file))).collect();
    files.retain(|file| {
        let path = &file.input.path;
        let plain = path.with_file_name(paths::unzipped_name(path));
        let is_copy = plain != *path && known.get(&plain) == Some(&identity(file));
        if is_copy {
            let reason = format!("it is a zipped copy of {}", paths::name(&plain));
            unused.push(Unused { path: path.clone(), reason });
        }
        !is_copy
    });
}

/// The usual case, which needs no more than the start of each file.
fn is_plainly_one_window(files: &[Candidate]) -> bool {
    let ranks: BTreeSet<_> = files.iter().filter_map(|file| file.input.rank).collect();
    let sizes: BTreeSet<_> = files.iter().filter_map(Candidate::world_size).collect();
    let starts: BTreeSet<_> = files.iter().filter_map(start).collect();
    let spread = starts.first().zip(starts.last()).map_or(0, |(first, last)| last - first);
    ranks.len() == files.len()
        && sizes.len() <= 1
        && (spread <= MAX_GAP_NS || files.iter().all(|file| file.named))
}

fn by_world_size(files: Vec<Candidate>) -> Vec<Vec<Candidate>> {
    let sizes: BTreeSet<_> = files.iter().filter_map(Candidate::world_size).collect();
    let only = sizes.first().copied().filter(|_| sizes.len() == 1);
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (place, file) in files.into_iter().enumerate() {
        let size = file.world_size().or(only);
        // A job of one rank shares a window with nobody.
        groups.entry((size, (size == Some(1)).then_some(place))).or_default().push(file);
    }
    groups.into_values().collect()
}

/// Groups the files whose step numbers overlap, if all have some. Each group is in time order.
fn by_steps(mut files: Vec<Candidate>) -> Vec<Vec<Candidate>> {
    if files.iter().any(|file| file.header.steps.is_none()) {
        return vec![files];
    }
    let steps = |file: &Candidate| file.header.steps.clone().unwrap_or(0..=0).into_inner();
    files.sort_by_key(steps);
    let mut groups = runs(files, |group, file| steps(file).0 <= steps(&group[0]).1);
    groups.iter_mut().for_each(|group| group.sort_by_key(start));
    groups
}

/// Puts each rank's n-th file with the others' n-th, if all have equally many and the clocks do
/// not show another pairing. Otherwise the files that cover the same time go together.
fn by_order_or_time(files: Vec<Candidate>) -> Result<Vec<Window>, ReadError> {
    let mut of_rank: BTreeMap<_, Vec<&Candidate>> = BTreeMap::new();
    let mut places = Vec::new();
    for file in &files {
        let earlier = of_rank.entry(file.input.rank).or_default();
        if let Some(last) = earlier.last().filter(|last| coincide(last, file)) {
            return Err(same_rank_twice(last, file));
        }
        places.push(earlier.len());
        earlier.push(file);
    }
    let equally_many = of_rank.values().map(Vec::len).collect::<BTreeSet<_>>().len() == 1;
    let placed = places.into_iter().zip(files).collect();
    let mut ranks = BTreeSet::new();
    let mut groups = runs(placed, |group: &[(usize, Candidate)], (_, file)| {
        if group.len() == 1 {
            ranks = BTreeSet::from([group[0].1.input.rank]);
        }
        coincide(&group[0].1, file) && ranks.insert(file.input.rank)
    });
    if equally_many && groups.iter().all(|group| group.iter().all(|file| file.0 == group[0].0)) {
        let mut placed: Vec<_> = groups.into_iter().flatten().collect();
        placed.sort_by_key(|&(place, _)| place);
        groups = runs(placed, |group, file| group[0].0 == file.0);
    }
    Ok(groups.into_iter().map(|group| group.into_iter().map(|(_, file)| file).collect()).collect())
}

/// Different hosts' clocks can be any distance apart, and merging them takes the user's word.
fn split_at_gaps(window: Window) -> Vec<Window> {
    runs(window, |group, file| {
        let last = &group[group.len() - 1];
        let hosts = last.header.host.as_ref().zip(file.header.host.as_ref());
        hosts.is_some_and(|(a, b)| a != b)
            || times(last).zip(times(file)).is_none_or(|(a, b)| b.start() - a.end() <= MAX_GAP_NS)
    })
}

/// Fails if a trace with no rank seems to be part of a job, since alone it would hide that.
fn require_ranks(unranked: &[Candidate], windows: &[Window]) -> Result<(), ReadError> {
    let backend = |file: &Candidate| file.header.distributed.as_ref().map(|it| it.backend.clone());
    let mut unranked: Vec<_> = unranked.iter().collect();
    unranked.retain(|file| file.input.dialect != Dialect::Jax);
    for (place, file) in unranked.iter().enumerate() {
        let next = unranked.get(place + 1).filter(|next| backend(next) == backend(file));
        let short = windows.iter().filter(|window| lacks_ranks(window)).map(|window| &window[0]);
        let together = |other: &&Candidate| file.named || coincide(file, other);
        if let Some(other) = next.copied().into_iter().chain(short).find(together) {
            return Err(ReadError::new(
                &file.input.path,
                format!(
                    "it seems to be of one job with {}, but neither distributedInfo nor its path \
                     gives its rank",
                    other.input.path.display()
                ),
                "Put the rank in each file's name, as in rank0.json, or pass one file alone",
            ));
        }
    }
    Ok(())
}

fn same_rank_twice(first: &Candidate, second: &Candidate) -> ReadError {
    ReadError::new(
        &second.input.path,
        format!(
            "it and {} are both rank {}, and cover the same time",
            first.input.path.display(),
            first.input.rank.unwrap_or(0)
        ),
        "Pass the files of one run, with one for each rank",
    )
}

fn lacks_ranks(window: &[Candidate]) -> bool {
    window[0].world_size().is_none_or(|size| window.len() < size as usize)
}

fn times(file: &Candidate) -> Option<&RangeInclusive<i64>> {
    file.header.times.as_ref()
}

fn start(file: &Candidate) -> Option<i64> {
    times(file).map(|times| *times.start())
}

/// Whether the two share at least half of the shorter one's time.
fn coincide(a: &Candidate, b: &Candidate) -> bool {
    times(a).zip(times(b)).is_some_and(|(a, b)| {
        let shared = a.end().min(b.end()) - a.start().max(b.start());
        shared >= (a.end() - a.start()).min(b.end() - b.start()) / 2
    })
}

/// Cuts `items` into groups: each joins the group before it if `joins` says so.
fn runs<T>(items: Vec<T>, mut joins: impl FnMut(&[T], &T) -> bool) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        match groups.last_mut() {
            Some(group) if joins(group, &item) => group.push(item),
            _ => groups.push(vec![item]),
        }
    }
    groups
}
