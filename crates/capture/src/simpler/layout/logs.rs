//! Which files may hold a host's spans.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::folder::Folder;
use super::listing::Disk;
use super::names;
use super::place::stays_inside;
use crate::Unused;
use crate::discover::path_hints::{name, parent};
use crate::discover::walk::Search;
use crate::simpler::log::LogFiles;

/// The logs among the user's paths, wherever they lie.
pub(super) struct LogIndex<'a> {
    /// Those that the user named.
    named: Vec<&'a PathBuf>,
    by_name: HashMap<&'a str, Vec<&'a PathBuf>>,
    by_folder: HashMap<PathBuf, Vec<&'a PathBuf>>,
}

impl<'a> LogIndex<'a> {
    pub(super) fn new(search: &'a Search<'_>) -> Self {
        let logs = || search.files.iter().filter(|file| names::may_be_log(file));
        Self {
            named: logs().filter(|log| search.is_given(log)).collect(),
            by_name: logs().into_group_map_by(|&log| name(log)),
            by_folder: logs().into_group_map_by(|log| parent(log)),
        }
    }
}

/// Gathers the logs of one host, capture by capture.
pub(super) struct HostLogFinder<'a> {
    root: &'a Path,
    index: &'a LogIndex<'a>,
    visited: HashSet<PathBuf>,
    pids: HashSet<u64>,
    files: LogFiles,
}

impl<'a> HostLogFinder<'a> {
    pub(super) fn new(root: &'a Path, index: &'a LogIndex<'a>, disk: &mut Disk) -> Self {
        let mut files = LogFiles::default();
        files.own.extend(index.named.iter().map(|&log| log.clone()));
        files.own.extend(disk.list(&root.join("logs")).logs());
        // A captured stderr usually lies where the job was started, above the run's folder.
        let above = root.ancestors().skip(1).filter_map(|dir| index.by_folder.get(dir));
        files.spare.extend(above.flatten().map(|&log| log.clone()));
        Self { root, index, visited: HashSet::new(), pids: HashSet::new(), files }
    }

    pub(super) fn visit(&mut self, folder: &Folder, disk: &mut Disk, unused: &mut Vec<Unused>) {
        for dir in folder.place.around() {
            if self.visited.insert(dir.to_owned()) {
                let listing = disk.list(dir);
                self.files.own.extend(listing.logs());
                self.files.phases.extend(listing.file(names::HOST_PHASES).cloned());
            }
        }
        let Some(sidecar) = folder.identity() else { return };
        self.pids.extend(sidecar.pid);
        for path in sidecar.logs.iter().map(|named| folder.place.dir.join(named)) {
            if !stays_inside(&path, self.root) {
                let reason = "a sidecar names it as a host log, but it is missing or lies \
                              outside the run's folder";
                unused.push(Unused::new(&path, reason));
            } else if path.is_dir() {
                let logs = disk.list(&path);
                self.files.own.extend(logs.logs().filter(|log| stays_inside(log, self.root)));
            } else {
                self.files.own.push(path);
            }
        }
    }

    /// The logs. A process keeps writing to the folder of its first run, so one that has no log
    /// here may have it under another run, unless pids can collide because there are `nodes`.
    pub(super) fn finish(mut self, nodes: bool) -> LogFiles {
        let here: HashSet<_> = self.files.own.iter().map(|log| name(log).to_owned()).collect();
        let wanted = self.pids.iter().map(|pid| format!("host.{pid}.log"));
        for name in wanted.filter(|name| !nodes && !here.contains(name)) {
            let logs = self.index.by_name.get(name.as_str()).into_iter().flatten();
            self.files.spare.extend(logs.map(|&log| log.clone()));
        }
        self.files
    }
}
