//! From the files below the user's paths to jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use swimlane_model::Rank;

use super::layout::{self, File};
use super::peek::{Outline, is_xspace};
use super::reader::SpaceReader;
use crate::discover::Search;
use crate::file::read_bytes;
use crate::{Coverage, Inventory, ReadError, Run, Source, Unused};

pub(crate) fn find(search: &Search<'_>) -> Result<Inventory, ReadError> {
    let given: BTreeSet<&Path> = search.paths.iter().map(PathBuf::as_path).collect();
    let spaces = search.files.par_iter().filter(|path| is_wanted(path, &given));
    let files: Vec<_> =
        spaces.map(|path| File { path: path.clone(), outline: Outline::of(path) }).collect();

    let mut unused = Vec::new();
    // The key of the files that the user named together, wherever they lie, is `None`.
    let mut runs = BTreeMap::<Option<PathBuf>, Vec<File>>::new();
    for file in files {
        let mut own_paths = file.path.ancestors().take_while(|up| up.starts_with(file.logdir()));
        let named = given.len() > 1 && own_paths.any(|path| given.contains(path));
        runs.entry((!named).then(|| file.run_folder().to_owned())).or_default().push(file);
    }
    let jobs = runs.into_values().map(|files| job(without_copies(files, &mut unused), search));
    Ok(Inventory { runs: jobs.collect(), unused })
}

/// The usual name is enough, so that a damaged file is reported rather than passed over.
fn is_wanted(path: &Path, given: &BTreeSet<&Path>) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.ends_with(".xplane.pb")
        || (given.contains(path) || name.ends_with(".pb")) && is_xspace(path)
}

/// A copy overlaps its original in time, and would pass for a second rank.
fn without_copies(files: Vec<File>, unused: &mut Vec<Unused>) -> Vec<File> {
    let mut first_of = BTreeMap::new();
    let mut is_new = |file: &File| {
        let Some(window) = file.outline.window else { return true };
        let key = (window, file.outline.host.clone());
        let first: &PathBuf = first_of.entry(key).or_insert_with(|| file.path.clone());
        let is_copy = *first != file.path && read_bytes(first).ok() == read_bytes(&file.path).ok();
        if is_copy {
            let reason = format!("it is a copy of {}", first.display());
            unused.push(Unused { path: file.path.clone(), reason });
        }
        !is_copy
    };
    files.into_iter().filter(|file| is_new(file)).collect()
}

fn job(files: Vec<File>, search: &Search<'_>) -> Run {
    let windows = layout::windows(&files);
    let ranks = layout::ranks(&files, &windows);
    let mut sources = vec![Source::default(); files.len()];
    for (window, number) in windows.iter().zip(0..) {
        for &member in window {
            // Loose files that share a folder and nothing else are not windows of one run.
            let in_a_run = ranks[member].is_some() || files[member].session().is_some();
            sources[member] = Source {
                path: files[member].path.clone(),
                rank: ranks[member].map(|rank| Rank::new(rank.number())),
                index: (in_a_run && windows.len() > 1).then_some(number),
                ..Source::default()
            };
        }
    }
    Run {
        root: root(&files, search),
        sources,
        empty_ranks: Vec::new(),
        coverage: Coverage::AnySubset,
        reader: Box::new(SpaceReader { files, ranks, options: search.options.clone() }),
    }
}

/// The run's folder, but never one above what the user's paths have in common.
fn root(files: &[File], search: &Search<'_>) -> PathBuf {
    let run = common_folder(files.iter().map(File::run_folder));
    let given = common_folder(search.paths.iter().map(|path| match path.parent() {
        Some(folder) if path.is_file() => folder,
        _ => path,
    }));
    let root = if given.starts_with(run) { given } else { run };
    if root.as_os_str().is_empty() { PathBuf::from(".") } else { root.to_owned() }
}

fn common_folder<'a>(folders: impl Iterator<Item = &'a Path>) -> &'a Path {
    let none = Path::new("");
    folders
        .reduce(|a, b| a.ancestors().find(|up| b.starts_with(up)).unwrap_or(none))
        .unwrap_or(none)
}
