//! From the files of one run to its sources, each with a rank and the number of its window.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use swimlane_model::{Code, Note, Rank, Source};

use super::identity::Identity;
use super::path_hints::{name, stage};
use super::ranks::{self, RankFrom};
use super::walk::Search;
use super::windows::{self, Window};
use super::{replicas, runs};
use crate::ReadError;
use crate::format::Format;
use crate::input::have_same_bytes;
use crate::run::{Run, Unused};

/// Sorts `files` into runs and profiling windows, by their folders, steps and times.
pub(crate) fn into_runs(
    format: &'static dyn Format,
    files: Vec<Identity>,
    search: &Search<'_>,
    unused: &mut Vec<Unused>,
) -> Result<Vec<Run>, ReadError> {
    let folders = originals_by_folder(files, search, unused);
    let run = |(root, files)| {
        let options = search.options.clone();
        let sources = sources(files, search, Some(format), unused)?;
        Ok(Run::by_file(root, sources, None, move |_, source| format.read(source, &options)))
    };
    folders.into_iter().map(run).collect()
}

/// The sources of the run that `files` make up, window by window. Front ends go to `unused`.
/// `format` is asked for what only the whole of a file shows. Digests have stored that already.
pub(crate) fn sources(
    mut files: Vec<Identity>,
    search: &Search<'_>,
    format: Option<&dyn Format>,
    unused: &mut Vec<Unused>,
) -> Result<Vec<Source>, ReadError> {
    let rank_count = files.iter().filter_map(Identity::likely_rank).collect::<BTreeSet<_>>().len();
    let windows = if windows::is_plainly_one(&files, search) {
        vec![files]
    } else {
        if let Some(format) = format {
            files.par_iter_mut().filter(|file| file.is_partial).for_each(|file| format.scan(file));
        }
        windows::split(files, search, unused)?
    };
    let from_records =
        |file: &Identity| format.map_or(file.rank_from_records, |it| it.rank_from_records(file));
    let ranks = ranks::number(&windows, from_records);
    let mut sources = Vec::new();
    let names = replicas::names(&windows);
    for (((window, ranks), name), index) in windows.iter().zip(ranks).zip(names).zip(0..) {
        // The stages do different work, so a comparison must not pool them.
        let program = replicas::shared(window, stage).filter(|_| name.is_some());
        let notes = window_notes(window, &ranks, rank_count);
        let least_world_size = window.iter().filter_map(|file| file.least_world_size).max();
        for (file, rank) in window.iter().zip(ranks) {
            // Loose files that share a folder and nothing else are not windows of one run.
            let is_loose =
                file.process_name().is_some() && rank.is_none() && file.session.is_none();
            sources.push(Source {
                path: file.path.clone(),
                part: file.part,
                rank: rank.map(|(number, _)| Rank::new(number)),
                rank_from: rank.and_then(|(_, from)| from.describe()),
                index: (windows.len() > 1 && !is_loose).then_some(index),
                window_name: name.clone(),
                program: program.map(str::to_owned),
                world_size: file.world_size.or(least_world_size),
                host: file.host.clone(),
                notes: notes.clone(),
                ..Source::default()
            });
        }
    }
    Ok(sources)
}

/// Each run's folder and its files, but for those that only repeat others.
pub(crate) fn originals_by_folder(
    mut files: Vec<Identity>,
    search: &Search<'_>,
    unused: &mut Vec<Unused>,
) -> Vec<(PathBuf, Vec<Identity>)> {
    leave_out_merged(&mut files, unused);
    let mut runs = runs::by_folder(files, search);
    runs.iter_mut().for_each(|(_, files)| leave_out_copies(files, unused));
    runs
}

/// Leaves out the files in which another tool has merged the others of their folder. Such a file
/// repeats the first rank's identity, and would pass for that rank.
fn leave_out_merged(files: &mut Vec<Identity>, unused: &mut Vec<Unused>) {
    let single = files.iter().filter(|file| !file.is_merged);
    let folders: HashSet<_> =
        single.flat_map(|file| file.path.ancestors()).map(Path::to_owned).collect();
    let is_beside =
        |file: &Identity| file.path.parent().is_some_and(|folder| folders.contains(folder));
    let merged = files.extract_if(.., |file| file.is_merged && is_beside(file));
    let reason = "it seems to be a merge of several ranks' traces, which are read instead";
    unused.extend(merged.map(|file| Unused::new(&file.path, reason)));
}

/// A copy covers the same time as its original, and would pass for another rank or another run.
fn leave_out_copies(files: &mut Vec<Identity>, unused: &mut Vec<Unused>) {
    let mut originals = HashMap::<_, PathBuf>::new();
    let uncompressed = |path: &PathBuf| path.with_file_name(name(path));
    files.retain(|file| {
        let key = (file.rank(), file.host.clone(), file.start());
        let (path, original) =
            (&file.path, originals.entry(key).or_insert_with(|| file.path.clone()));
        let is_copy = original != path
            && (uncompressed(original) == uncompressed(path)
                || file.times.is_some() && have_same_bytes(original, path));
        if is_copy {
            unused.push(Unused::new(path, format!("it is a copy of {}", original.display())));
        }
        !is_copy
    });
}

/// What the user should know about how `window` was put together, in a run of `rank_count` ranks.
fn window_notes(
    window: &Window,
    ranks: &[Option<(u32, RankFrom)>],
    rank_count: usize,
) -> Vec<Note> {
    let mut notes = Vec::new();
    if window[0].likely_rank().is_some()
        && window.len() < rank_count
        && windows::lacks_ranks(window)
    {
        notes.push(Note::warning(
            Code::SeparateWindows,
            "the other ranks' traces differ in world size, step numbers or time, and were taken as \
             other runs or windows; if they do belong together, pass just those files",
        ));
    }
    if ranks.iter().flatten().any(|&(_, from)| from == RankFrom::Order) {
        notes.push(Note::assumption(
            Code::RankOrder,
            "xplane files record no run or rank, so those recorded together are taken to be one \
             run and numbered by host name and path; to choose the numbers, put them in folders \
             rank0, rank1...",
        ));
    }
    if window[0].is_grouped_by_host {
        notes.push(Note::assumption(
            Code::GroupedByHost,
            "several jobs wrote the same ranks at once, and the files of one host are taken to be \
             one job; if they are not, pass the files of one job",
        ));
    }
    let profiled =
        || window.iter().filter(|file| file.has_exact_times).filter_map(|file| file.times);
    let (last_start, first_stop) =
        (profiled().map(|it| it.start).max(), profiled().map(|it| it.end).min());
    if let Some((start, stop)) = last_start.zip(first_stop).filter(|(start, stop)| start > stop) {
        let message = format!(
            "by the recorded clocks one profiler stopped {} ms before another started; the files \
             are taken to be of one run all the same",
            (start - stop) / 1_000_000
        );
        notes.push(Note::assumption(Code::SameWindow, message));
    }
    notes
}
