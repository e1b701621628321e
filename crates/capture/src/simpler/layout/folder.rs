//! One capture's folder: its identity, its graph, and which of its files hold the records.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use swimlane_model::text::first_few;

use super::listing::{Disk, Listing};
use super::names;
use super::place::Place;
use crate::discover::path_hints::name;
use crate::simpler::collection::Collection;
use crate::simpler::sidecar::Sidecar;
use crate::{Form, ReadError, Unused, read_text, text_head};

/// How many file names a message lists.
const LISTED: usize = 8;

/// A folder that a capture was written to, whether or not it holds records.
pub(super) struct Folder {
    pub(super) place: Place,
    pub(super) listing: Rc<Listing>,
    pub(super) sidecar: Result<Option<Sidecar>, ReadError>,
    /// The records under a fixed or a dated name.
    fixed: Vec<PathBuf>,
    retained: Vec<PathBuf>,
}

/// The records files to read, or why there are none.
pub(super) type Choice = Result<Vec<PathBuf>, String>;

impl Folder {
    pub(super) fn read(place: Place, disk: &mut Disk) -> Self {
        let listing = disk.list(&place.dir);
        let sidecar = listing.file(names::TIMING_SIDECAR).or_else(|| listing.file(names::SIDECAR));
        let sidecar = sidecar.map(|path| Sidecar::read(path, place.worker)).transpose();

        let named = names::RECORDS
            .iter()
            .flat_map(|&wanted| listing.files.iter().filter(move |file| name(file) == wanted));
        let tied_in_time = listing.files.iter().filter(|file| names::is_dated_records(file));
        let fixed = named.chain(tied_in_time).cloned().collect();

        let mut retained = listing.files.clone();
        for dir in listing.folders.iter().filter(|dir| names::is_retained_folder(dir)) {
            retained.extend_from_slice(&disk.list(dir).files);
        }
        retained.retain(|file| names::retained_epoch(file).is_some());
        retained.dedup_by(|copy, plain| **plain == copy.with_file_name(name(copy)));
        Self { place, listing, sidecar, fixed, retained }
    }

    pub(super) fn identity(&self) -> Option<&Sidecar> {
        self.sidecar.as_ref().ok()?.as_ref()
    }

    pub(super) fn graph(&self) -> Option<&PathBuf> {
        self.listing.file(names::GRAPH)
    }

    pub(super) fn has_records(&self) -> bool {
        !(self.fixed.is_empty() && self.retained.is_empty())
    }

    /// The records in the `form` asked for, or else the fixed form if there is one.
    pub(super) fn choose(&self, form: Option<Form>, unused: &mut Vec<Unused>) -> Choice {
        let mut pass_over = |path: &PathBuf, reason: String| unused.push(Unused::new(path, reason));
        let fixed = if self.fixed.is_empty() { Form::Retained } else { Form::Fixed };
        match (form.unwrap_or(fixed), self.fixed.first()) {
            _ if !self.has_records() => Err(format!("it is missing, and {}", self.contents())),
            (Form::Fixed, None) => {
                Err("it is missing, and its folder holds only a retained run's records".to_owned())
            }
            (Form::Fixed, Some(first)) => {
                for path in &self.retained {
                    let reason = "the records with the fixed name are read instead; add \
                                  `:retained` to the dispatch's name for this copy";
                    pass_over(path, reason.to_owned());
                }
                let mut chosen: Vec<PathBuf> = Vec::new();
                for path in &self.fixed {
                    let another =
                        |last: &PathBuf| names::is_dated_records(first) && name(last) != name(path);
                    match chosen.last().filter(|last| !another(last)) {
                        Some(last) => {
                            pass_over(path, format!("{} is read instead", last.display()))
                        }
                        None => chosen.push(path.clone()),
                    }
                }
                Ok(chosen)
            }
            (Form::Retained, _) if self.retained.is_empty() => {
                Err("it has no retained copy".to_owned())
            }
            (Form::Retained, _) => {
                for path in &self.fixed {
                    pass_over(path, "the retained records were asked for".to_owned());
                }
                self.own_retained(pass_over)
            }
        }
    }

    /// The retained file that the sidecar describes. A lone one is checked when it is read.
    fn own_retained(&self, mut pass_over: impl FnMut(&PathBuf, String)) -> Choice {
        let Some(sidecar) = self.identity().filter(|_| self.retained.len() > 1) else {
            return Ok(self.retained.clone());
        };
        let (own, others): (Vec<_>, Vec<_>) = self.retained.iter().cloned().partition(|path| {
            collection(path).and_then(|collection| collection.belongs_to(sidecar)) == Some(true)
        });
        for path in &others {
            pass_over(path, "it does not name the dispatch of the folder that it is in".to_owned());
        }
        match own.len() {
            1 => Ok(own),
            count => Err(format!(
                "it is not read; its folder holds {} retained records files, of which {count} name its dispatch, and \
                 exactly one must",
                self.retained.len()
            )),
        }
    }

    fn contents(&self) -> String {
        let entries = self.listing.files.iter().chain(&self.listing.folders);
        let held = entries.filter_map(|path| path.file_name()).map(|name| name.display());
        match first_few(held, LISTED, ", ") {
            names if names.is_empty() => "its folder is empty".to_owned(),
            names => format!("its folder holds only {names}"),
        }
    }
}

/// What a retained file says of itself. That comes first, unless its keys have been reordered.
fn collection(path: &Path) -> Option<Collection> {
    let peek = |text: String| Collection::peek(text.as_bytes());
    peek(text_head(path)).or_else(|| peek(read_text(path).ok()?))
}
