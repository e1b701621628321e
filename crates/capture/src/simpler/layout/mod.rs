//! Finding simpler's captures in every layout that it and pypto have used.

mod folder;
mod graphs;
mod listing;
mod logs;
mod names;
mod place;
mod program;
mod scan;
mod unreadable;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use folder::Folder;
use listing::Disk;
use logs::{Elsewhere, Gatherer};
use place::{Place, parent, real};
use program::Build;
use scan::{Found, Host};
use swimlane_model::Rank;

use super::reader::{Member, RunReader};
use crate::discover::Search;
use crate::{Coverage, Inventory, ReadError, ReadOptions, Run, Source, Unused};

/// The runs at or around the user's paths.
pub(crate) fn find(search: &Search<'_>) -> Result<Inventory, ReadError> {
    let mut inventory = Inventory::default();
    let runs = scan::runs(search, &mut inventory.unused);
    let elsewhere = Elsewhere::new(search);
    let folder =
        |path: &PathBuf| if path.is_dir() { path.clone() } else { scan::capture_dir(path) };
    let captures = search.paths.iter().filter(|path| path.is_dir() || !names::may_be_log(path));
    let given: HashSet<_> = captures.map(|path| real(&folder(path))).collect();
    for (root, hosts) in runs {
        let mut builder = Builder::new(search.options, &mut inventory.unused);
        for host in hosts {
            builder.add_host(host, &elsewhere);
        }
        inventory.runs.extend(builder.finish(root, &given));
    }
    Ok(inventory)
}

/// A job under construction.
struct Builder<'a> {
    options: &'a ReadOptions,
    unused: &'a mut Vec<Unused>,
    disk: Disk,
    sources: Vec<Source>,
    empty_ranks: Vec<(Rank, PathBuf)>,
    run: RunReader,
}

impl<'a> Builder<'a> {
    fn new(options: &'a ReadOptions, unused: &'a mut Vec<Unused>) -> Self {
        let (disk, run) = (Disk::default(), RunReader::new(options.clone()));
        Self { options, unused, disk, sources: Vec::new(), empty_ranks: Vec::new(), run }
    }

    fn add_host(&mut self, host: Host, elsewhere: &Elsewhere<'_>) {
        let Host { root, node, ranks } = host;
        self.list_ranks(&root, node);
        let mut logs = Gatherer::new(&root, elsewhere, &mut self.disk);
        let build = Build::above(&root);
        for (rank_dir, found) in ranks {
            let (folders, named) = self.read_folders(rank_dir.as_deref(), found);
            let lenders = graphs::lenders(&folders);
            let lent: HashSet<_> = lenders.iter().flatten().collect();
            // A rank's folder, or the outer dK of a nested layout, only holds other captures.
            let holders: HashSet<_> =
                folders.iter().flat_map(|f| f.place.around().skip(1)).collect();
            let sources_before = self.sources.len();
            for (index, (folder, named)) in folders.iter().zip(named).enumerate() {
                logs.visit(folder, &mut self.disk, self.unused);
                let dir = folder.place.dir.as_path();
                let bare_rank = folder.place.rank_dir.as_deref() == Some(dir);
                let serves_others = bare_rank || lent.contains(&index) || holders.contains(dir);
                if folder.has_records() || !named.is_empty() || !serves_others {
                    let lender = lenders[index].map(|lender| &folders[lender]);
                    self.add_folder(folder, named, lender, node, &build);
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
                if names::numbered(dir, "d").is_some_and(|index| !known.contains(&index)) {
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
        lender: Option<&Folder>,
        node: Option<u32>,
        build: &Build,
    ) {
        let (place, sidecar) = (&folder.place, folder.identity());
        let choice = if named.is_empty() {
            folder.choose(self.options.form, self.unused)
        } else {
            Ok(named)
        };
        let (paths, missing) = match choice {
            Ok(paths) => (paths, None),
            Err(missing) => (vec![place.dir.join(names::RECORDS[0])], Some(missing)),
        };
        let (program, context) = program::describe(folder, lender, build, &mut self.disk);
        let moved_out = sidecar.filter(|_| place.rank_dir.is_none()).map(|sidecar| sidecar.rank);
        let rank = place.rank.or(moved_out).map(|number| Rank { node, number });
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
                program: sidecar.and_then(|sidecar| sidecar.digest.clone()).or(program.clone()),
                world_size: None,
            });
            self.run.members.push(Member {
                path,
                retained: epoch.is_some(),
                rank,
                node,
                folders: place.around().filter(|dir| *dir != place.root).map(Into::into).collect(),
                sidecar: folder.sidecar.clone(),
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
        let (sources, empty_ranks, reader) = (self.sources, self.empty_ranks, Box::new(self.run));
        Some(Run { root, sources, empty_ranks, coverage, reader })
    }

    /// Notes the rank folders of the host at `root`, and of the nodes beside it. A node that is
    /// named alone has no number, but is still part of the run.
    fn list_ranks(&mut self, root: &Path, node: Option<u32>) {
        let mut hosts = vec![(node, root.to_owned())];
        let real_root = real(root);
        if let Some(own) = node.or_else(|| names::numbered(&real_root, "node")) {
            let above = if node.is_some() { parent(root) } else { parent(&real_root) };
            for dir in &self.disk.list(&above).folders {
                let other = names::numbered(dir, "node").filter(|&other| other != own);
                let new = other.filter(|&other| !self.run.folders.contains_key(&Some(other)));
                hosts.extend(new.map(|other| (Some(other), dir.clone())));
            }
        }
        for (node, dir) in hosts {
            let listing = self.disk.list(&dir);
            let ranks = listing.folders.iter().filter_map(|dir| names::numbered(dir, "rank"));
            self.run.folders.insert(node, ranks.collect());
        }
    }
}
