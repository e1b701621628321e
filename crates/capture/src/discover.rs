//! From the paths that the user gave to the jobs below them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::{FORMATS, ReadError, ReadOptions, Run, natural_order};

/// What was found below the user's paths.
#[derive(Default)]
pub struct Inventory {
    /// The runs, in the [`natural_order`] of their folders.
    pub runs: Vec<Run>,
    /// What looked like an input and was passed over.
    pub unused: Vec<Unused>,
}

/// A file or folder that was not used.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unused {
    /// The file or folder.
    pub path: PathBuf,
    /// Why not: a clause with no full stop.
    pub reason: String,
}

/// A format's way to pick out its captures. It leaves alone the files of other formats.
pub(crate) type Find = fn(&Search<'_>) -> Result<Inventory, ReadError>;

/// Everything at or below the user's paths, listed once for all formats.
pub(crate) struct Search<'a> {
    /// The paths as given: files or folders.
    pub(crate) paths: &'a [PathBuf],
    /// The regular files that are not an earlier format's captures, sorted.
    pub(crate) files: Vec<PathBuf>,
    /// The folders, sorted.
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) options: &'a ReadOptions,
}

/// Finds the captures at or below `paths`, without parsing their records.
pub fn discover(paths: &[PathBuf], options: &ReadOptions) -> Result<Inventory, ReadError> {
    let mut inventory = Inventory::default();
    let mut search = Search { paths, files: Vec::new(), folders: Vec::new(), options };
    let mut seen = HashSet::new();
    for path in paths {
        let real = path.canonicalize().map_err(|error| ReadError::io(path, &error))?;
        if seen.insert(real) {
            search.list(path, &mut inventory.unused);
        }
    }
    for listed in [&mut search.files, &mut search.folders] {
        listed.sort();
        listed.dedup();
    }
    for find in FORMATS {
        let found = find(&search)?;
        let sources = found.runs.iter().flat_map(|job| &job.sources);
        let taken: HashSet<_> = sources.map(|source| source.path.as_os_str()).collect();
        search.files.retain(|file| !taken.contains(file.as_os_str()));
        inventory.runs.extend(found.runs);
        inventory.unused.extend(found.unused);
    }
    inventory.runs.sort_by_cached_key(|job| natural_order(&job.root));
    inventory.unused.sort();
    Ok(inventory)
}

impl Search<'_> {
    fn list(&mut self, path: &Path, unused: &mut Vec<Unused>) {
        // The linked folders already entered: a few links to each other have very many paths.
        let mut entered = HashSet::new();
        let wanted = |entry: &DirEntry| {
            let linked_folder = entry.path_is_symlink() && entry.file_type().is_dir();
            let again = linked_folder
                && entry.path().canonicalize().is_ok_and(|real| !entered.insert(real));
            entry.depth() == 0 || !(is_hidden(entry) || again)
        };
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => self.folders.push(entry.into_path()),
                Ok(entry) if entry.file_type().is_file() => self.files.push(entry.into_path()),
                Ok(_) => {}
                Err(error) => unused.push(Unused {
                    path: error.path().unwrap_or(path).to_owned(),
                    reason: match error.io_error() {
                        Some(cause) => format!("it cannot be read: {cause}"),
                        None => "it is a link to a folder above it".to_owned(),
                    },
                }),
            }
        }
    }
}

/// Covers version control, editors' copies, macOS's `._*` files and our own unfinished outputs.
fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}
