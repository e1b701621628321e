//! Which of a run's files were recorded together.
//!
//! A folder can hold several profiling windows of one job, and several attempts at it. Wall clocks
//! may be off, so they are asked last: world sizes come first, then step numbers, then each rank's
//! own order. Say that rank 0 has files at 10 s and 20 s, and rank 1 at 17 s and 27 s. Both have
//! two, and no file covers the same time as one of another turn, so the first goes with the first.
//! If rank 1 had only a file at 20 s, the times would decide, and it would join rank 0's second.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::identity::{Identity, MAX_GAP_NS, Process};
use super::replicas::{self, group_by};
use super::walk::Search;
use crate::ReadError;
use crate::run::Unused;

/// The ranks of one host share its clock, so those that work together overlap. A pause this long
/// between their traces is that between two attempts: no job is started again more quickly.
const MAX_GAP_ON_HOST_NS: i64 = 1_000_000_000;

/// Files that were recorded together: at least one, and at most one of each process.
pub(super) type Window = Vec<Identity>;

/// The usual case, which needs no more than the start of each file.
pub(super) fn is_plainly_one(files: &[Identity], search: &Search<'_>) -> bool {
    let ranks: BTreeSet<_> = files.iter().filter_map(Identity::rank).collect();
    let have_one_size = files.iter().filter_map(|file| file.world_size).all_equal();
    let starts = files.iter().filter_map(Identity::start).minmax().into_option();
    let are_close = || {
        let in_order = files.iter().cloned().sorted_by_key(Identity::start);
        starts.is_none_or(|(first, last)| last - first <= MAX_GAP_NS)
            && first_gap(in_order.as_slice()).is_none()
    };
    let are_named = files.iter().all(|file| search.is_given(&file.path));
    files.len() == 1 || (ranks.len() == files.len() && have_one_size && (are_named || are_close()))
}

/// The windows of `files` in time order, each in the order of its paths. Front ends go to `unused`.
pub(super) fn split(
    mut files: Vec<Identity>,
    search: &Search<'_>,
    unused: &mut Vec<Unused>,
) -> Result<Vec<Window>, ReadError> {
    files.sort_by_key(Identity::start);
    let is_known = |file: &Identity| matches!(file.process, Process::Rank(_) | Process::Named(_));
    let (known, mut others): (Vec<_>, Vec<_>) = files.into_iter().partition(is_known);
    let mut windows = Vec::new();
    for alike in by_world_size(known).into_iter().flat_map(replicas::by_label).flat_map(by_steps) {
        for job in replicas::by_job(alike)? {
            windows.extend(by_order_or_time(job).into_iter().flat_map(split_at_gaps));
        }
    }
    let reason =
        "it has no rank and no device work, like a server's front end; name it alone to convert it";
    let front_ends = others.extract_if(.., |file| windows.iter().any(|it| is_front_end(file, it)));
    unused.extend(front_ends.map(|file| Unused::new(&file.path, reason)));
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
    let only = files.iter().filter_map(|file| file.world_size).all_equal_value().ok();
    group_by(files, |file| {
        let size = file.world_size.or(only);
        // A job of one rank shares a window with nobody.
        (size, (size == Some(1)).then(|| file.path.clone()))
    })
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
fn by_order_or_time(mut files: Vec<Identity>) -> Vec<Window> {
    // The files of one session stay side by side, however far apart their hosts' clocks are.
    let mut sessions = HashMap::new();
    files.sort_by_key(Identity::start);
    files.sort_by_cached_key(|file| match file.session.clone() {
        Some(session) => (*sessions.entry(session.clone()).or_insert(file.start()), Some(session)),
        None => (file.start(), None),
    });

    let (mut of_rank, mut turns) = (HashMap::<_, usize>::new(), Vec::new());
    for file in &files {
        let earlier = of_rank.entry(file.likely_rank()).or_default();
        turns.push(*earlier);
        *earlier += 1;
    }
    let can_go_by_order = of_rank.values().all_equal() && !of_rank.contains_key(&None);

    let mut present = BTreeSet::new();
    let mut groups = chunks(turns.into_iter().zip(files).collect(), |group, (_, file)| {
        let (first, last) = (&group[0].1, &group[group.len() - 1].1);
        if group.len() == 1 {
            present = BTreeSet::from([first.process.clone()]);
        }
        (share_session(last, file) || first.coincides_with(file))
            && present.insert(file.process.clone())
    });
    if can_go_by_order && groups.iter().all(|group| group.iter().all(|it| it.0 == group[0].0)) {
        groups = group_by(groups.into_iter().flatten().collect(), |&(turn, _)| turn);
    }
    groups.into_iter().map(|group| group.into_iter().map(|(_, file)| file).collect()).collect()
}

/// Cuts `window` wherever a file began long after the earlier ones of its host had ended. Different
/// hosts' clocks can be any distance apart, and merging them takes the user's word.
fn split_at_gaps(mut window: Window) -> Vec<Window> {
    let mut windows = Vec::new();
    while let Some((earlier, later)) = first_gap(&window) {
        // The files of other hosts that lie between the two go with the nearer one.
        let cut = (earlier + 1..=later).max_by_key(|&at| window[at - 1].gap_to(&window[at]));
        let rest = window.split_off(cut.unwrap_or(later));
        windows.push(std::mem::replace(&mut window, rest));
    }
    windows.push(window);
    windows
}

/// The positions of the first two of `files` that are too far apart. They are in time order.
fn first_gap(files: &[Identity]) -> Option<(usize, usize)> {
    let end = |&at: &usize| files[at].times.map(|times| times.end);
    // The file that ends last, on each host and on any. One that names no host may be of any.
    let (mut last_on, mut last) = (HashMap::new(), None);
    for (at, file) in files.iter().enumerate() {
        let on_host = [&file.host, &None].map(|host| last_on.get(host).copied());
        let earlier =
            if file.host.is_some() { on_host.into_iter().flatten().max_by_key(end) } else { last };
        if let Some(earlier) = earlier.filter(|_| !share_session(&files[at - 1], file)) {
            let max_gap = match &files[earlier].host {
                _ if file.has_exact_times => 0,
                Some(_) if file.host.is_some() => MAX_GAP_ON_HOST_NS,
                _ => MAX_GAP_NS,
            };
            if files[earlier].times.zip(file.times).is_some_and(|(a, b)| b.start - a.end > max_gap)
            {
                return Some((earlier, at));
            }
        }
        let own = last_on.entry(&file.host).or_insert(at);
        *own = std::cmp::max_by_key(*own, at, end);
        last = last.into_iter().chain([at]).max_by_key(end);
    }
    None
}

/// Whether `file` is of a process that served the ranks of `window` without being one of them.
fn is_front_end(file: &Identity, window: &Window) -> bool {
    let could_be_a_rank = lacks_ranks(window) && window.iter().all(|rank| !rank.has_device_work);
    let is_beside = file.times.is_some() && window.iter().any(|rank| rank.is_near(file));
    file.process == Process::Unknown && !file.has_device_work && !could_be_a_rank && is_beside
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
        let next = unranked.get(position + 1).filter(|next| next.backend == file.backend);
        let together =
            |other: &&&Identity| search.is_given(&file.path) || file.coincides_with(other);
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

fn share_session(a: &Identity, b: &Identity) -> bool {
    a.session.is_some() && a.session == b.session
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
