//! The contents of folders, each listed once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::names;
use crate::discover::path_hints::name;
use crate::discover::walk::entries;

/// What one folder holds, sorted, without hidden entries.
#[derive(Debug, Default)]
pub(super) struct Listing {
    pub(super) files: Vec<PathBuf>,
    pub(super) folders: Vec<PathBuf>,
    /// The name maps among the files. Every capture below a folder asks for them.
    pub(super) name_maps: Vec<PathBuf>,
}

impl Listing {
    /// The file called `wanted`, or failing that its compressed copy.
    pub(super) fn file(&self, wanted: &str) -> Option<&PathBuf> {
        self.files.iter().find(|file| name(file) == wanted)
    }

    /// The files that may be host logs.
    pub(super) fn logs(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().filter(|file| names::may_be_log(file)).cloned()
    }
}

/// Lists folders on demand: a capture given alone needs files from outside the user's paths.
#[derive(Default)]
pub(super) struct Disk(HashMap<PathBuf, Rc<Listing>>);

impl Disk {
    /// The contents of `dir`; none if it cannot be read.
    pub(super) fn list(&mut self, dir: &Path) -> Rc<Listing> {
        Rc::clone(self.0.entry(dir.to_owned()).or_insert_with(|| Rc::new(read(dir))))
    }
}

fn read(dir: &Path) -> Listing {
    let mut listing = Listing::default();
    for entry in entries(dir, 1).flatten().filter(|entry| entry.depth() == 1) {
        if entry.file_type().is_dir() {
            listing.folders.push(entry.into_path());
        } else if entry.file_type().is_file() {
            listing.files.push(entry.into_path());
        }
    }
    listing.name_maps = listing.files.iter().filter(|f| names::is_name_map(f)).cloned().collect();
    listing.name_maps.dedup_by(|copy, plain| name(copy) == name(plain));
    listing
}
