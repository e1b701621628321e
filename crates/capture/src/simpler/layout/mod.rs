//! Finding simpler's captures in every layout that it and pypto have used.

mod folder;
mod graphs;
mod listing;
mod logs;
mod names;
mod nodes;
mod place;
mod program;
mod scan;
mod unreadable;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use folder::Folder;
use listing::Disk;
use logs::{HostLogFinder, LogIndex};
use place::Place;
use scan::{Found, Host};
use swimlane_model::{Coverage, Rank, Source};

use super::member::MemberFiles;
use super::reader::RunReader;
use crate::discover::identity::{Identity, Probe};
use crate::discover::path_hints::{numbered, parent, real};
use crate::discover::walk::Search;
use crate::{Location, Run, Unused};

/// A file that the user named must hold records. Any other counts if it marks a capture's folder,
/// since a rank that crashed leaves only its sidecar.
pub(crate) fn probe(path: &Path, search: &Search<'_>) -> Probe {
    let is_capture = if search.is_given(path) {
        names::is_records(path) || names::holds_records(path)
    } else {
        names::marks_capture(path)
    };
    let identity = || Identity { path: path.to_owned(), ..Identity::default() };
    if is_capture { Probe::Captures(vec![identity()]) } else { Probe::Other }
}

/// Where the run lies that `file` is part of, going by its path.
pub(crate) fn locate(file: &Path) -> Location {
    let Place { root, rank_dir, .. } = Place::of(&scan::capture_dir(file));
    let is_on_node = rank_dir.is_some() && numbered(&root, "node").is_some();
    let run = if is_on_node { nodes::run_folder(&root) } else { root };
    Location { run, needs_folder: rank_dir.is_some() }
}

/// The runs that `files` are part of. A run can reach beyond the user's paths.
pub(crate) fn runs(
    files: Vec<Identity>,
    search: &Search<'_>,
    unused: &mut Vec<Unused>,
) -> Vec<Run> {
    let (found, logs) = (scan::runs(files, search, unused), LogIndex::new(search));
    let folder =
        |path: &Path| if path.is_dir() { path.to_owned() } else { scan::capture_dir(path) };
    let captures = search.given.iter().filter(|path| path.is_dir() || !names::may_be_log(path));
    let given: HashSet<_> = captures.map(|path| real(&folder(path))).collect();
    let build = |(root, hosts): (PathBuf, Vec<Host>)| {
        let (disk, run) = (Disk::default(), RunReader::new(search.options.clone()));
        let mut builder =
            Builder { unused, disk, sources: Vec::new(), empty_ranks: Vec::new(), run };
        builder.add_hosts(hosts, &logs);
        builder.finish(root, &given)
    };
    found.into_iter().filter_map(build).collect()
}

/// A run under construction.
struct Builder<'a> {
    unused: &'a mut Vec<Unused>,
    disk: Disk,
    sources: Vec<Source>,
    empty_ranks: Vec<(Rank, PathBuf)>,
    run: RunReader,
}

impl Builder<'_> {
    /// Adds a run's hosts, and notes the rank folders of its other nodes. A node that is named alone
    /// has no number, but is still part of the run.
    fn add_hosts(&mut self, hosts: Vec<Host>, logs: &LogIndex<'_>) {
        let nodes = nodes::around(&hosts[0].root, &mut self.disk);
        let mut others: HashMap<_, _> = nodes.into_iter().map(|(node, dir)| (dir, node)).collect();
        let are_several = hosts.len() > 1;
        for host in hosts {
            let node = others.remove(&real(&host.root)).or_else(|| numbered(&host.root, "node"));
            self.add_host(host, node.filter(|_| are_several), logs);
        }
        others.into_iter().for_each(|(dir, node)| self.list_ranks(&dir, Some(node)));
    }

    fn add_host(&mut self, Host { root, ranks }: Host, node: Option<u32>, logs: &LogIndex<'_>) {
        self.list_ranks(&root, node);
        let mut logs = HostLogFinder::new(&root, logs, &mut self.disk);
        let build = program::build_folder(&root);
        for (rank_dir, found) in ranks {
            let (folders, named) = self.read_folders(rank_dir.as_deref(), found);
            let graph_folders = graphs::graph_folders(&folders);
            let graph_passes: HashSet<_> = graph_folders.iter().flatten().collect();
            // A rank's folder, or the outer dK of a nested layout, only holds other captures.
            let holders: HashSet<_> =
                folders.iter().flat_map(|f| f.place.around().skip(1)).collect();
            let sources_before = self.sources.len();
            for (index, (folder, named)) in folders.iter().zip(named).enumerate() {
                logs.visit(folder, &mut self.disk, self.unused);
                let dir = folder.place.dir.as_path();
                let bare_rank = folder.place.rank_dir.as_deref() == Some(dir);
                let serves_others =
                    bare_rank || graph_passes.contains(&index) || holders.contains(dir);
                if folder.has_records() || !named.is_empty() || !serves_others {
                    let graph_pass = graph_folders[index].map(|graph_pass| &folders[graph_pass]);
                    self.add_folder(folder, named, graph_pass, node, build.as_deref());
                }
            }
            let number = folders.first().and_then(|folder| folder.place.rank);
            if let Some((number, dir)) = number.zip(rank_dir)
                && self.sources.len() == sources_before
            {
                self.empty_ranks.push((Rank { node, number }, dir));
            }
        }
        self.run.add_host(node, logs.finish(node.is_some()));
    }

    /// The folders found, each with the files that the user named in it; then, if one of them
    /// lacks a graph, the rank's other folders, which may hold it.
    fn read_folders(
        &mut self,
        rank_dir: Option<&Path>,
        found: Vec<Found>,
    ) -> (Vec<Folder>, Vec<Vec<PathBuf>>) {
        let read = |found: Found| (Folder::read(found.place, &mut self.disk), found.named);
        let (mut folders, named): (Vec<_>, Vec<_>) = found.into_iter().map(read).unzip();
        if let Some(rank_dir) = rank_dir.filter(|_| folders.iter().any(graphs::lacks_graph)) {
            let known: HashSet<_> = folders.iter().filter_map(|f| f.place.index).collect();
            for dir in &self.disk.list(rank_dir).folders {
                if numbered(dir, "d").is_some_and(|index| !known.contains(&index)) {
                    folders.push(Folder::read(Place::of(dir), &mut self.disk));
                }
            }
        }
        (folders, named)
    }

    fn add_folder(
        &mut self,
        folder: &Folder,
        named: Vec<PathBuf>,
        graph_pass: Option<&Folder>,
        node: Option<u32>,
        build: Option<&Path>,
    ) {
        let (place, sidecar) = (&folder.place, folder.identity());
        let choice = if named.is_empty() {
            folder.choose(self.run.options.form, self.unused)
        } else {
            Ok(named)
        };
        let (paths, missing) = match choice {
            Ok(paths) => (paths, None),
            Err(missing) => (vec![place.dir.join(names::RECORDS[0])], Some(missing)),
        };
        let (program, context) = program::describe(folder, graph_pass, build, &mut self.disk);
        let moved_out = sidecar.filter(|_| place.rank_dir.is_none()).map(|sidecar| sidecar.rank);
        let rank = place.rank.or(moved_out).map(|number| Rank { node, number });
        let program = sidecar.and_then(|sidecar| sidecar.digest.clone()).or(program);
        let several = paths.len() > 1;
        for (ordinal, path) in (0..).zip(paths) {
            let epoch = names::retained_epoch(&path);
            let own_index = epoch.and_then(|epoch| u32::try_from(epoch).ok()).unwrap_or(ordinal);
            self.sources.push(Source {
                path: path.clone(),
                missing: missing.clone(),
                rank,
                index: place.index.or(several.then_some(own_index)),
                submission: sidecar.map(|sidecar| sidecar.submission.clone()),
                program: program.clone(),
                ..Source::default()
            });
            self.run.members.push(MemberFiles {
                path,
                retained: epoch.is_some(),
                rank,
                node,
                folders: place.around().filter(|dir| *dir != place.root).map(Into::into).collect(),
                sidecar: folder.sidecar.clone(),
                program: program.clone(),
                context: context.clone(),
            });
        }
    }

    fn finish(mut self, root: PathBuf, given: &HashSet<PathBuf>) -> Option<Run> {
        unreadable::adopt(&mut self.sources, &self.run.members);
        let whole_run = root.ancestors().any(|dir| given.contains(&real(dir)))
            && self.sources.iter().any(|source| parent(&source.path) != root);
        let coverage = if whole_run { Coverage::EveryRank } else { Coverage::Chosen };
        // The trace of a part of a run goes into that part, so as not to replace the whole's.
        let members = &self.run.members;
        let holds_all = |dir: &&PathBuf| members.iter().all(|it| it.folders.contains(dir));
        let mut parts = members.first()?.folders.iter().rev().filter(holds_all);
        let part = parts.find(|dir| given.contains(&real(dir)));
        let root = part.filter(|_| !given.contains(&real(&root))).cloned().unwrap_or(root);
        let Self { sources, empty_ranks, run, .. } = self;
        let reader = Box::new(move |_: &Run, members: &[usize]| run.read(members));
        Some(Run { root, sources, empty_ranks, coverage, digested: None, reader })
    }

    /// Notes the numbers of the rank folders in `host_folder`, whether or not the user named them.
    fn list_ranks(&mut self, host_folder: &Path, node: Option<u32>) {
        let listing = self.disk.list(host_folder);
        let ranks = listing.folders.iter().filter_map(|dir| numbered(dir, "rank"));
        self.run.folders.insert(node, ranks.collect());
    }
}
