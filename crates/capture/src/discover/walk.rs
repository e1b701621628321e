//! Listing everything at or below the user's paths, once for all formats.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::path_hints::file_name;
use crate::run::Unused;
use crate::{ReadError, ReadOptions, input};

/// The user's paths and options, and what lies at or below those paths.
pub(crate) struct Search<'a> {
    /// The paths as given: files or folders.
    pub(crate) given: HashSet<&'a Path>,
    /// The regular files, sorted.
    pub(crate) files: Vec<PathBuf>,
    /// The folders, sorted.
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) options: &'a ReadOptions,
    /// Whether a probe must make do with the start of a file.
    pub(crate) is_glance: bool,
}

impl<'a> Search<'a> {
    /// Lists `paths`. What cannot be listed goes to `unused`.
    pub(crate) fn walk(
        paths: &'a [PathBuf],
        options: &'a ReadOptions,
        unused: &mut Vec<Unused>,
    ) -> Result<Self, ReadError> {
        let (mut files, mut folders, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for path in paths {
            input::require_file_or_folder(path)?;
            if !seen.insert(path.canonicalize().map_err(|error| ReadError::io(path, &error))?) {
                continue;
            }
            for entry in entries(path, usize::MAX) {
                match entry {
                    Ok(entry) if entry.file_type().is_dir() => folders.push(entry.into_path()),
                    Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
                    Ok(_) => {}
                    Err(error) => {
                        let reason = match error.io_error() {
                            Some(cause) => format!("it cannot be read: {cause}"),
                            None => "it is a link to a folder above it".to_owned(),
                        };
                        unused.push(Unused::new(error.path().unwrap_or(path), reason));
                    }
                }
            }
        }
        for listed in [&mut files, &mut folders] {
            listed.sort();
            listed.dedup();
        }
        Ok(Self {
            given: paths.iter().map(PathBuf::as_path).collect(),
            files,
            folders,
            options,
            is_glance: false,
        })
    }

    /// A search that has found `files`, and looks at no more of them than it must.
    pub(crate) fn glance(files: &[PathBuf], options: &'a ReadOptions) -> Self {
        let mut files = files.to_vec();
        files.sort();
        Self { given: HashSet::new(), files, folders: Vec::new(), options, is_glance: true }
    }

    /// Whether the user named this very file or folder.
    pub(crate) fn is_given(&self, path: &Path) -> bool {
        self.given.contains(path)
    }

    /// The listed files that lie directly in `folder` and whose names begin with `prefix`.
    pub(crate) fn files_in(&self, folder: &Path, prefix: &str) -> impl Iterator<Item = &PathBuf> {
        let first = folder.join(prefix);
        let from = self.files.partition_point(|file| *file < first);
        let alike = move |file: &&PathBuf| {
            let below = file.strip_prefix(folder).ok().and_then(|below| below.iter().next());
            below.is_some_and(|name| file_name(Path::new(name)).starts_with(prefix))
        };
        self.files[from..]
            .iter()
            .take_while(alike)
            .filter(move |file| file.parent() == Some(folder))
    }
}

/// `path` and what lies up to `depth` levels below it, in the order of their names. Links are
/// followed. Hidden entries are left out: version control, editors' copies, macOS's `._*` files and
/// our own unfinished outputs.
pub(crate) fn entries(
    path: &Path,
    depth: usize,
) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    // A linked folder is entered once, since a few links to each other make very many paths.
    let mut entered = HashSet::new();
    let wanted = move |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let enters_link =
            entry.path_is_symlink() && entry.file_type().is_dir() && entry.depth() < depth;
        let again =
            enters_link && entry.path().canonicalize().is_ok_and(|real| !entered.insert(real));
        entry.depth() == 0 || !(is_hidden || again)
    };
    let walk = WalkDir::new(path).max_depth(depth).follow_links(true).sort_by_file_name();
    walk.into_iter().filter_entry(wanted)
}
