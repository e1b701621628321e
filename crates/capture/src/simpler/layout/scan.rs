//! From the listed files and folders to the runs that they belong to.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::names::{self, name, numbered};
use super::place::{Place, parent, real};
use crate::Unused;
use crate::discover::Search;

/// The captures of one host: a run, or one `nodeN` folder of it.
pub(super) struct Host {
    pub(super) root: PathBuf,
    pub(super) node: Option<u32>,
    /// The capture folders, by their rank folder.
    pub(super) ranks: BTreeMap<Option<PathBuf>, Vec<Found>>,
}

/// A capture's folder at or around the user's paths.
pub(super) struct Found {
    pub(super) place: Place,
    /// The records files in it that the user named. They stand for the folder.
    pub(super) named: Vec<PathBuf>,
}

/// The hosts of each run, by the run's folder.
pub(super) fn runs(search: &Search<'_>, unused: &mut Vec<Unused>) -> Vec<(PathBuf, Vec<Host>)> {
    let given: HashSet<&Path> = search.paths.iter().map(PathBuf::as_path).collect();
    let mut marked = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for file in &search.files {
        let is_given = given.contains(file.as_path());
        if is_given && (names::is_records(file) || names::holds_records(file)) {
            marked.entry(capture_dir(file)).or_default().push(file.clone());
        } else if !is_given && names::marks_capture(file) {
            marked.entry(capture_dir(file)).or_default();
        }
    }

    let mut hosts = Hosts::default();
    let mut strays = Vec::new();
    for (dir, named) in marked {
        let found = Found { place: Place::of(&dir), named };
        let unasked = found.named.is_empty() && !given.contains(dir.as_path());
        if unasked && found.place.rank_dir.is_none() {
            strays.push(found)
        } else {
            hosts.add(found)
        }
    }
    for dir in &search.folders {
        if numbered(dir, "d").or_else(|| numbered(dir, "rank")).is_some() {
            let found = Found { place: Place::of(dir), named: Vec::new() };
            let graph = || dir.join(names::GRAPH).is_file();
            if found.place.rank_dir.is_some() && (hosts.has(&found.place.root) || graph()) {
                hosts.add(found);
            }
        }
    }
    for found in strays {
        if hosts.is_misnamed_part(&found.place.dir) {
            let reason = "it lies in a run but is not named rank<N>/d<K>; give its path to \
                          convert it alone";
            unused.push(Unused { path: found.place.dir, reason: reason.to_owned() });
        } else {
            hosts.add(found);
        }
    }
    hosts.into_runs()
}

/// The capture's folder for one of its files.
pub(super) fn capture_dir(file: &Path) -> PathBuf {
    let dir = parent(file);
    let retained = || names::is_retained_folder(&dir) || names::is_retained_folder(&real(&dir));
    if names::retained_epoch(file).is_some() && retained() { parent(&dir) } else { dir }
}

#[derive(Default)]
struct Hosts {
    /// By the real path of their root, which the user may have spelled in several ways.
    by_root: BTreeMap<PathBuf, Host>,
    real_paths: HashMap<PathBuf, PathBuf>,
    /// The real root and the path below it of each folder added.
    added: BTreeSet<(PathBuf, PathBuf)>,
}

impl Hosts {
    fn real(&mut self, path: &Path) -> PathBuf {
        self.real_paths.entry(path.to_owned()).or_insert_with(|| real(path)).clone()
    }

    fn has(&mut self, root: &Path) -> bool {
        let root = self.real(root);
        self.by_root.contains_key(&root)
    }

    fn add(&mut self, found: Found) {
        let Place { root, dir, rank_dir, .. } = &found.place;
        let key = self.real(root);
        if self.added.insert((key.clone(), dir.strip_prefix(root).unwrap_or(dir).to_owned())) {
            let new = || Host { root: root.clone(), node: None, ranks: BTreeMap::new() };
            let host = self.by_root.entry(key).or_insert_with(new);
            let rank_dir = rank_dir.as_ref().map(|dir| host.root.join(name(dir)));
            host.ranks.entry(rank_dir).or_default().push(found);
        }
    }

    /// Whether `dir` is a copy such as `rank0/d3.old` or `rank0.old/d3` inside a known run.
    fn is_misnamed_part(&mut self, dir: &Path) -> bool {
        let above = parent(dir);
        name(&above).starts_with("rank") && self.has(&parent(&above))
            || name(dir).starts_with("rank") && self.has(&above)
    }

    /// Several `nodeN` folders side by side are one run. One alone is a run like any other.
    fn into_runs(self) -> Vec<(PathBuf, Vec<Host>)> {
        let mut runs = Vec::new();
        let mut nodes = BTreeMap::<PathBuf, Vec<Host>>::new();
        for mut host in self.by_root.into_values() {
            let has_ranks = host.ranks.keys().any(Option::is_some);
            host.node = numbered(&host.root, "node").filter(|_| has_ranks);
            match host.node {
                Some(_) => nodes.entry(real(&parent(&host.root))).or_default().push(host),
                None => runs.push((host.root.clone(), vec![host])),
            }
        }
        for mut hosts in nodes.into_values() {
            if let [only] = &mut hosts[..] {
                only.node = None;
                runs.push((only.root.clone(), hosts));
            } else {
                runs.push((parent(&hosts[0].root), hosts));
            }
        }
        runs
    }
}
