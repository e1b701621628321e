//! Which files make up one run, going by where they lie.
//!
//! The files that the user names together are one run, and so are the files of one folder. Sibling
//! folders are one run too if no rank is in two of them, as when each host writes to its own. So
//! `a/node0` with ranks 0 and 1 joins `a/node1` with ranks 2 and 3, while `a` and `b`, which each
//! hold ranks 0 to 3, stay apart.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::identity::Identity;
use super::walk::Search;

/// Each run's folder and its files.
pub(crate) fn by_folder(
    files: Vec<Identity>,
    search: &Search<'_>,
) -> Vec<(PathBuf, Vec<Identity>)> {
    let (named, found): (Vec<_>, Vec<_>) = files.into_iter().partition(|it| is_named(it, search));
    // The runs that may still grow, by the folder that they have reached. The deepest come last.
    let by_depth = |folder: &Path| (folder.components().count(), folder.to_owned());
    let mut open = BTreeMap::<_, Vec<Vec<_>>>::new();
    for file in found {
        open.entry(by_depth(&file.run_folder)).or_insert_with(|| vec![Vec::new()])[0].push(file);
    }
    let mut runs = vec![named];
    while let Some(((depth, folder), parts)) = open.pop_last() {
        if !complement_each_other(&parts) {
            runs.extend(parts);
        } else if depth > 0 {
            let parent = by_depth(folder.parent().unwrap_or(Path::new("")));
            open.entry(parent).or_default().push(parts.into_iter().flatten().collect());
        } else {
            runs.push(parts.into_iter().flatten().collect());
        }
    }
    runs.into_iter().filter_map(|files| Some((root(&files, search)?, files))).collect()
}

/// Whether the user named the file itself or, among other paths, the folder of its process.
fn is_named(file: &Identity, search: &Search<'_>) -> bool {
    let own_folder = file.process_name().and_then(Path::parent).filter(|_| search.given.len() > 1);
    let own = own_folder.unwrap_or(&file.path);
    file.path.ancestors().take_while(|path| path.starts_with(own)).any(|path| search.is_given(path))
}

/// Whether all files have a rank and state one world size, and no rank is in two of `parts`.
fn complement_each_other(parts: &[Vec<Identity>]) -> bool {
    let files = || parts.iter().flatten();
    let mut ranks = parts.iter().flat_map(|part| part.iter().map(Identity::rank).unique());
    files().all(|file| file.rank().is_some())
        && files().map(|file| file.world_size).all_equal()
        && ranks.all_unique()
}

/// The folder above all of `files`, but not above the paths by which the user reached them.
fn root(files: &[Identity], search: &Search<'_>) -> Option<PathBuf> {
    let shared = common_folder(files.iter().map(|file| file.run_folder.as_path()))?;
    let given = common_folder(files.iter().filter_map(|file| {
        let outermost = file.path.ancestors().filter(|path| search.is_given(path)).last()?;
        if outermost == file.path { outermost.parent() } else { Some(outermost) }
    }))?;
    let root = if given.starts_with(shared) { given } else { shared };
    // A folder that the user named keeps their spelling.
    let root = search.given.get(root).copied().unwrap_or(root);
    Some(if root.as_os_str().is_empty() { PathBuf::from(".") } else { root.to_owned() })
}

fn common_folder<'a>(folders: impl Iterator<Item = &'a Path>) -> Option<&'a Path> {
    folders.reduce(|a, b| a.ancestors().find(|up| b.starts_with(up)).unwrap_or(Path::new("")))
}
