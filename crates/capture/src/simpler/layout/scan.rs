//! From the listed files and folders to the runs that they belong to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::names;
use super::nodes;
use super::place::Place;
use crate::Unused;
use crate::discover::identity::Identity;
use crate::discover::path_hints::{name, numbered, parent, real};
use crate::discover::walk::Search;

/// The captures of one host: a run, or one `nodeN` folder of it.
pub(super) struct Host {
    pub(super) root: PathBuf,
    /// The capture folders, by their rank folder.
    pub(super) ranks: BTreeMap<Option<PathBuf>, Vec<Found>>,
}

/// A capture's folder at or around the user's paths.
pub(super) struct Found {
    pub(super) place: Place,
    /// The records files in it that the user named. They stand for the folder.
    pub(super) named: Vec<PathBuf>,
}

/// The hosts of each run, by the run's folder. Each of `files` marks a capture's folder.
pub(super) fn runs(
    files: Vec<Identity>,
    search: &Search<'_>,
    unused: &mut Vec<Unused>,
) -> Vec<(PathBuf, Vec<Host>)> {
    let mut marked = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for Identity { path, .. } in files {
        let named = marked.entry(capture_dir(&path)).or_default();
        named.extend(search.is_given(&path).then_some(path));
    }

    let mut hosts = Hosts::default();
    let mut outside_ranks = Vec::new();
    for (dir, named) in marked {
        let found = Found { place: Place::of(&dir), named };
        let is_unnamed = found.named.is_empty() && !search.is_given(&dir);
        if is_unnamed && found.place.rank_dir.is_none() {
            outside_ranks.push(found)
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
    for found in outside_ranks {
        if hosts.is_misnamed_part(&found.place.dir) {
            let reason = "it lies in a run but is not named rank<N>/d<K>; give its path to \
                          convert it alone";
            unused.push(Unused::new(&found.place.dir, reason));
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
            let new = || Host { root: root.clone(), ranks: BTreeMap::new() };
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

    /// The `nodeN` folders of one job are one run. One alone is a run like any other.
    fn into_runs(self) -> Vec<(PathBuf, Vec<Host>)> {
        let mut runs = BTreeMap::<_, Vec<Host>>::new();
        for (real_root, host) in self.by_root {
            let is_node =
                numbered(&host.root, "node").is_some() && host.ranks.keys().any(Option::is_some);
            let folder = if is_node { real(&nodes::run_folder(&host.root)) } else { real_root };
            runs.entry((is_node, folder)).or_default().push(host);
        }
        let root = |hosts: &[Host]| {
            let (first, above) = (&hosts[0].root, |host: &Host| real(&parent(&host.root)));
            match hosts {
                [_] => first.clone(),
                _ if hosts.iter().all(|host| above(host) == above(&hosts[0])) => parent(first),
                _ => nodes::run_folder(first),
            }
        };
        runs.into_values().map(|hosts| (root(&hosts), hosts)).collect()
    }
}
