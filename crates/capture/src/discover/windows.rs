//! Which of a run's files were recorded together.
//!
//! A folder can hold several profiling windows of one job, and several attempts at it. Wall clocks
//! may be off, so they are asked last: world sizes come first, then step numbers, then each rank's
//! own order. Say that rank 0 has files at 10 s and 20 s, and rank 1 at 17 s and 27 s. Both have
//! two, and no file covers the same time as one of another turn, so the first goes with the first.
//! If rank 1 had only a file at 20 s, the times would decide, and it would join rank 0's second.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use swimlane_clock::Ticks;

use super::identity::{Identity, Process};
use super::walk::Search;
use crate::ReadError;

/// Events further apart than this are taken to be of different runs, not of clocks that are off.
const MAX_GAP_NS: i64 = 60_000_000_000;

/// Files that were recorded together: at least one, and at most one of each process.
pub(super) type Window = Vec<Identity>;

/// The usual case, which needs no more than the start of each file.
pub(super) fn is_plainly_one(files: &[Identity], search: &Search<'_>) -> bool {
    let ranks: BTreeSet<_> = files.iter().filter_map(Identity::rank).collect();
    let sizes: BTreeSet<_> = files.iter().filter_map(|file| file.world_size).collect();
    let starts: BTreeSet<_> = files.iter().filter_map(Identity::start).collect();
    let spread = starts.first().zip(starts.last()).map_or(0, |(first, last)| last - first);
    let are_close = spread <= MAX_GAP_NS || files.iter().all(|file| search.is_given(&file.path));
    files.len() == 1 || (ranks.len() == files.len() && sizes.len() <= 1 && are_close)
}

/// The windows of `files` in time order, each in the order of its paths.
pub(super) fn split(
    mut files: Vec<Identity>,
    search: &Search<'_>,
) -> Result<Vec<Window>, ReadError> {
    files.sort_by_key(Identity::start);
    let is_known = |file: &Identity| matches!(file.process, Process::Rank(_) | Process::Named(_));
    let (known, others): (Vec<_>, Vec<_>) = files.into_iter().partition(is_known);
    let mut windows = Vec::new();
    for alike in by_world_size(known).into_iter().flat_map(by_steps) {
        windows.extend(by_order_or_time(alike)?.into_iter().flat_map(split_at_gaps));
    }
    require_ranks(&others, &windows, search)?;
    windows.extend(others.into_iter().map(|file| vec![file]));
    windows.iter_mut().for_each(|window| window.sort_by(|a, b| a.path.cmp(&b.path)));
    windows.sort_by_cached_key(|window| window.iter().map(Identity::start).min());
    Ok(windows)
}

/// Whether the job may have had ranks that `window` lacks.
pub(super) fn lacks_ranks(window: &Window) -> bool {
    window[0].world_size.is_none_or(|size| window.len() < size as usize)
}

fn by_world_size(files: Vec<Identity>) -> Vec<Vec<Identity>> {
    let sizes: BTreeSet<_> = files.iter().filter_map(|file| file.world_size).collect();
    let only = sizes.first().copied().filter(|_| sizes.len() == 1);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (position, file) in files.into_iter().enumerate() {
        let size = file.world_size.or(only);
        // A job of one rank shares a window with nobody.
        groups.entry((size, (size == Some(1)).then_some(position))).or_default().push(file);
    }
    groups.into_values().collect()
}

/// Groups the files whose step numbers overlap, if all have some.
fn by_steps(mut files: Vec<Identity>) -> Vec<Vec<Identity>> {
    if files.iter().any(|file| file.steps.is_none()) {
        return vec![files];
    }
    let steps = |file: &Identity| file.steps.clone().unwrap_or(0..=0).into_inner();
    files.sort_by_key(steps);
    chunks(files, |group, file| steps(file).0 <= steps(&group[0]).1)
}

/// Puts each rank's n-th file with the others' n-th, if all have equally many and the times do not
/// show another pairing. Otherwise the files that cover the same time go together.
fn by_order_or_time(mut files: Vec<Identity>) -> Result<Vec<Window>, ReadError> {
    // The files of one session stay side by side, however far apart their hosts' clocks are.
    let mut sessions = HashMap::new();
    files.sort_by_key(Identity::start);
    files.sort_by_cached_key(|file| match file.session.clone() {
        Some(session) => (*sessions.entry(session.clone()).or_insert(file.start()), Some(session)),
        None => (file.start(), None),
    });

    let (mut of_rank, mut turns) = (HashMap::<_, Vec<&Identity>>::new(), Vec::new());
    for file in &files {
        let earlier = of_rank.entry(file.likely_rank()).or_default();
        if let Some(last) = earlier.last().filter(|it| it.rank().is_some() && coincide(it, file)) {
            return Err(same_rank_twice(last, file));
        }
        turns.push(earlier.len());
        earlier.push(file);
    }
    let counts: BTreeSet<_> = of_rank.values().map(Vec::len).collect();
    let can_go_by_order = counts.len() == 1 && !of_rank.contains_key(&None);

    let mut present = BTreeSet::new();
    let mut groups = chunks(turns.into_iter().zip(files).collect(), |group, (_, file)| {
        let (first, last) = (&group[0].1, &group[group.len() - 1].1);
        if group.len() == 1 {
            present = BTreeSet::from([first.process.clone()]);
        }
        (share_session(last, file) || coincide(first, file)) && present.insert(file.process.clone())
    });
    if can_go_by_order && groups.iter().all(|group| group.iter().all(|it| it.0 == group[0].0)) {
        let mut by_turn: Vec<_> = groups.into_iter().flatten().collect();
        by_turn.sort_by_key(|&(turn, _)| turn);
        groups = chunks(by_turn, |group, (turn, _)| group[0].0 == *turn);
    }
    Ok(groups.into_iter().map(|group| group.into_iter().map(|(_, file)| file).collect()).collect())
}

/// Starts a new window at a file that began long after the earlier ones of its host had ended.
/// Different hosts' clocks can be any distance apart, and merging them takes the user's word.
fn split_at_gaps(window: Window) -> Vec<Window> {
    // When each host's files end. A file that names no host may be of any.
    let mut ends = HashMap::<Option<String>, Option<Ticks>>::new();
    let mut latest = None;
    chunks(window, |group, file| {
        if group.len() == 1 {
            (ends, latest) = (HashMap::new(), None);
        }
        let last = &group[group.len() - 1];
        let (end, of_host) =
            (last.times.map(|it| it.end), ends.entry(last.host.clone()).or_default());
        (*of_host, latest) = (end.max(*of_host), end.max(latest));
        let on_host = ends.get(&file.host).max(ends.get(&None)).copied().flatten();
        let end = if file.host.is_some() { on_host } else { latest };
        let max_gap = if file.has_exact_times { 0 } else { MAX_GAP_NS };
        share_session(last, file)
            || end.zip(file.times).is_none_or(|(end, it)| it.start - end <= max_gap)
    })
}

/// Fails if a file with no rank seems to be part of a job, since alone it would hide that.
fn require_ranks(
    files: &[Identity],
    windows: &[Window],
    search: &Search<'_>,
) -> Result<(), ReadError> {
    let unranked: Vec<_> = files.iter().filter(|file| file.process == Process::Unknown).collect();
    let incomplete: Vec<_> = windows.iter().filter(|it| lacks_ranks(it)).map(|it| &it[0]).collect();
    for (position, file) in unranked.iter().enumerate() {
        let next = unranked.get(position + 1).filter(|next| next.world_size == file.world_size);
        let together = |other: &&&Identity| search.is_given(&file.path) || coincide(file, other);
        if let Some(other) = next.into_iter().chain(&incomplete).find(together) {
            return Err(ReadError::new(
                &file.path,
                format!(
                    "it seems to be of one job with {}, but neither distributedInfo nor its path \
                     gives its rank",
                    other.path.display()
                ),
                "Put the rank in each file's name, as in rank0.json, or pass one file alone",
            ));
        }
    }
    Ok(())
}

fn same_rank_twice(first: &Identity, second: &Identity) -> ReadError {
    let (other, rank) = (first.path.display(), first.rank().unwrap_or(0));
    ReadError::new(
        &second.path,
        format!("it and {other} are both rank {rank}, and cover the same time"),
        "Pass the files of one run, with one for each rank",
    )
}

fn share_session(a: &Identity, b: &Identity) -> bool {
    a.session.is_some() && a.session == b.session
}

/// Whether both profilers were on at once. Where only the events' times are known, consecutive
/// windows can touch, so the two must share half of the shorter one.
fn coincide(a: &Identity, b: &Identity) -> bool {
    a.times.zip(b.times).is_some_and(|(x, y)| {
        let least = if a.has_exact_times { 1 } else { x.length().min(y.length()) / 2 };
        x.end.min(y.end) - x.start.max(y.start) >= least
    })
}

/// Cuts `items` into chunks: each item joins the chunk before it if `joins` says so.
fn chunks<T>(items: Vec<T>, mut joins: impl FnMut(&[T], &T) -> bool) -> Vec<Vec<T>> {
    let mut chunks: Vec<Vec<T>> = Vec::new();
    for item in items {
        match chunks.last_mut() {
            Some(chunk) if joins(chunk, &item) => chunk.push(item),
            _ => chunks.push(vec![item]),
        }
    }
    chunks
}
