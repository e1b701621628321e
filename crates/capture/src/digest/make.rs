//! Making the digests of what lies at some paths.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;

use itertools::Itertools;
use swimlane_model::{Rank, Source};

use super::file::{self, Block, Blocks, ENDING};
use super::stored::{
    Header, Host, HostDispatch, Membership, StoredCapture, StoredSource, TraceFile,
};
use crate::discover::group;
use crate::discover::identity::Identity;
use crate::discover::order::natural_order;
use crate::discover::path_hints::name;
use crate::discover::walk::Search;
use crate::format::Format;
use crate::inventory::{self, Finder};
use crate::run::{Run, Unused};
use crate::{ReadError, ReadOptions, input, parallel, simpler};

/// So much of a trace's name is kept in its digest's, which must stay a legal file name.
const NAME_CHARACTERS: usize = 48;

/// One of several processes that share the work: the `index`-th of `count`, counted from 0.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard
            .filter(|it| it.index < it.count)
            .ok_or("expected I/N with I from 0 to N-1, such as 0/8")
    }
}

/// The digests that one shard has to make.
pub struct Digests {
    /// This shard's digests.
    pub own: Vec<Digest>,
    /// How many all shards make.
    pub total: usize,
    /// What looked like an input and was passed over.
    pub unused: Vec<Unused>,
}

/// A digest that is yet to be made.
pub struct Digest {
    /// Its path below the output folder. It depends only on the trace, and not on where that lies.
    pub name: PathBuf,
    subject: Subject,
    root: PathBuf,
    membership: Membership,
    options: Arc<ReadOptions>,
}

enum Subject {
    Trace {
        file: Box<Identity>,
        was_named: bool,
        format: &'static dyn Format,
    },
    /// The sources of `run` that are on one host, by their dispatches, and the files beside them.
    Host {
        run: Arc<Run>,
        node: Option<u32>,
        dispatches: Vec<Vec<usize>>,
        files: Arc<[PathBuf]>,
    },
}

/// A run's folder, and the name and subject of each of its digests.
type PlannedRun = (PathBuf, BTreeMap<String, Subject>);

impl Digests {
    /// Finds what `shard` has to digest at `paths`. `dispatches` gives the members of each dispatch
    /// of a run. Only the first bytes of the other shards' traces are read.
    pub fn plan(
        paths: &[PathBuf],
        options: &ReadOptions,
        shard: Shard,
        dispatches: impl Fn(&Run) -> Vec<Vec<usize>>,
    ) -> Result<Self, ReadError> {
        let (mut planned, mut unused) = (Vec::<PlannedRun>::new(), Vec::new());
        let search = Search::walk(paths, options, &mut unused)?;
        for (format, files) in inventory::claim(&search, &mut unused) {
            match format {
                Finder::Digests => {}
                Finder::ByFile(format) => {
                    for (root, files) in group::originals_by_folder(files, &search, &mut unused) {
                        planned.push((root, by_file(files, format, &search)));
                    }
                }
                Finder::Simpler => {
                    for run in simpler::runs(files, &search, &mut unused) {
                        planned.push((run.root.clone(), by_host(dispatches(&run), run, &search)));
                    }
                }
            }
        }
        planned.sort_by_cached_key(|(root, _)| natural_order(root));
        unused.sort();
        let total = planned.iter().map(|(_, subjects)| subjects.len()).sum();
        Ok(Self { own: share(planned, shard, options), total, unused })
    }

    /// Calls `make` on each digest, on as many at a time as fit in memory.
    pub fn each<T: Send>(&self, make: impl Fn(&Digest) -> T + Sync) -> Vec<T> {
        let made = parallel::read_all(&self.own, Digest::input, |digest| Ok(make(digest)));
        made.unwrap_or_default()
    }
}

/// Numbers the digests of each run, and keeps those of `shard`. Several runs get a folder each.
fn share(planned: Vec<PlannedRun>, shard: Shard, options: &ReadOptions) -> Vec<Digest> {
    let (has_folders, options) = (planned.len() > 1, Arc::new(options.clone()));
    let mut own = Vec::new();
    for (nth, (root, subjects)) in planned.into_iter().enumerate() {
        let folder = PathBuf::from(if has_folders { format!("run{nth}") } else { String::new() });
        let set = hash(subjects.keys().map(String::as_bytes));
        let count = subjects.len().try_into().unwrap_or(u32::MAX);
        let numbered = subjects.into_iter().zip(0..);
        for ((name, subject), position) in
            numbered.filter(|(_, at)| at % shard.count == shard.index)
        {
            let membership = Membership { set, count, position, shards: shard.count };
            let (name, root, options) = (folder.join(name), root.clone(), options.clone());
            own.push(Digest { name, subject, root, membership, options });
        }
    }
    own
}

fn by_file(
    files: Vec<Identity>,
    format: &'static dyn Format,
    search: &Search<'_>,
) -> BTreeMap<String, Subject> {
    let are_several = files.len() > 1;
    let (mut subjects, mut uses) = (BTreeMap::new(), HashMap::<_, usize>::new());
    for file in files {
        let who = format!("{:?} {:?} {}", file.host, file.start(), name(&file.path));
        let label = match file.rank() {
            Some(rank) => format!("rank{rank}"),
            None => {
                name(&file.path).trim_start_matches('.').chars().take(NAME_CHARACTERS).collect()
            }
        };
        let mut stem = format!("{label}-{:016x}", hash([who.as_bytes()]));
        // Files in different folders can agree in all of that.
        let uses = uses.entry(stem.clone()).or_default();
        *uses += 1;
        if *uses > 1 {
            stem = format!("{stem}-{uses}");
        }
        let was_named = are_several && search.is_given(&file.path);
        let subject = Subject::Trace { file: Box::new(file), was_named, format };
        subjects.insert(format!("{stem}.{ENDING}"), subject);
    }
    subjects
}

fn by_host(
    dispatches: Vec<Vec<usize>>,
    run: Run,
    search: &Search<'_>,
) -> BTreeMap<String, Subject> {
    let is_ours = |file: &Path| file.extension().is_some_and(|it| it == ENDING || it == "pftrace");
    let beside = search.files.iter().filter(|it| it.starts_with(&run.root) && !is_ours(it));
    let (files, run): (Arc<[_]>, _) = (beside.cloned().collect(), Arc::new(run));
    let sources = run.sources.iter().into_grouping_map_by(|source| node(source));
    let first_on = sources.min_by_key(|_, it| (it.missing.is_some(), it.rank, it.index));
    let subject = |(on, first): (Option<u32>, &Source)| {
        let here = |members: &Vec<usize>| {
            Vec::from_iter(members.iter().copied().filter(|&it| node(&run.sources[it]) == on))
        };
        let dispatches = dispatches.iter().map(here).filter(|it| !it.is_empty()).collect();
        let label = on.map_or("host".to_owned(), |node| format!("node{node}"));
        let name = format!("{label}-{:016x}.{ENDING}", hash([&*input::read_head(&first.path)]));
        (name, Subject::Host { run: run.clone(), node: on, dispatches, files: files.clone() })
    };
    first_on.into_iter().map(subject).collect()
}

fn node(source: &Source) -> Option<u32> {
    source.rank?.node
}

/// FNV-1a. Names and sets must hash alike in every release, which the standard hashers do not promise.
fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let bytes = parts.into_iter().flat_map(|part| part.iter().chain(&[0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |sum, &byte| {
        (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

impl Digest {
    /// The digest's bytes, or `None` if the file at `path` is already just that.
    pub fn make(&self, path: &Path) -> Result<Option<Vec<u8>>, ReadError> {
        let (stamp, changed) = self.stamp();
        let is_current = |(header, _): &(Header, _)| {
            header.stamp == stamp && path.metadata().and_then(|it| it.modified()).ok() >= changed
        };
        let (mut header, blocks) = match read_whole(path).ok().filter(is_current) {
            Some((header, _)) if self.is_in_set(header.membership) => return Ok(None),
            // The run has gained or lost a file, so only the header is out of date.
            Some(done) => done,
            None => self.read()?,
        };
        header.root = self.root.to_string_lossy().into_owned();
        (header.membership, header.stamp) = (self.membership, stamp);
        header.captures = blocks.len() as u64;
        Ok(Some(file::assemble(&header, &blocks)))
    }

    /// A rerun may have another number of shards.
    fn is_in_set(&self, found: Membership) -> bool {
        Membership { shards: self.membership.shards, ..found } == self.membership
    }

    /// A file whose size stands for the memory that making it takes.
    pub fn input(&self) -> &Path {
        match &self.subject {
            Subject::Trace { file, .. } => &file.path,
            Subject::Host { run, dispatches, .. } => {
                dispatches.first().map_or(&run.root, |members| &run.sources[members[0]].path)
            }
        }
    }

    /// A hash of the inputs' sizes and of the flags, and the time of the inputs' last change.
    fn stamp(&self) -> (u64, Option<SystemTime>) {
        let (files, flags): (Vec<_>, _) = match &self.subject {
            Subject::Trace { file, .. } => (vec![&file.path], String::new()),
            Subject::Host { run, files, .. } => {
                let ReadOptions { func_names, kernel_config, deps_json, host_logs, .. } =
                    &*self.options;
                let named =
                    [func_names, kernel_config, deps_json].into_iter().flatten().chain(host_logs);
                let records = run.sources.iter().map(|source| &source.path);
                let files = files.iter().chain(records).chain(named).unique();
                (files.collect(), format!("{:?}", self.options))
            }
        };
        let found = Vec::from_iter(files.into_iter().filter_map(|file| file.metadata().ok()));
        let sizes = Vec::from_iter(found.iter().flat_map(|file| file.len().to_le_bytes()));
        (hash([&*sizes, flags.as_bytes()]), found.iter().filter_map(|it| it.modified().ok()).max())
    }

    fn read(&self) -> Result<(Header, Vec<Block>), ReadError> {
        match &self.subject {
            Subject::Trace { file, was_named, format } => {
                let mut file = Identity::clone(file);
                let source = Source {
                    path: file.path.clone(),
                    part: file.part,
                    rank: file.likely_rank().map(Rank::new),
                    world_size: file.world_size,
                    host: file.host.clone(),
                    ..Source::default()
                };
                let block = Block::of(&StoredCapture::of(&format.read(&source, &self.options)?));
                if file.is_partial {
                    format.scan(&mut file);
                }
                file.rank_from_records = format.rank_from_records(&file);
                let trace = Some(TraceFile::of(&file, *was_named));
                Ok((Header { trace, ..Header::default() }, vec![block]))
            }
            Subject::Host { run, node: on, dispatches, .. } => {
                let here = run.sources.iter().enumerate().filter(|(_, it)| node(it) == *on);
                let mut sources =
                    BTreeMap::from_iter(here.map(|(at, it)| (at, StoredSource::of(it))));
                let (mut host, mut blocks) =
                    (Host::of(run, self.options.max_drift_ppm), Vec::new());
                for (members, dispatch) in dispatches.iter().zip(0..) {
                    let read = run.read(members)?;
                    host.dispatches.push(HostDispatch::of(&read));
                    for (&member, capture) in members.iter().zip(&read.captures) {
                        let place = (Some(blocks.len() as u64), Some(dispatch));
                        sources.entry(member).and_modify(|it| (it.block, it.dispatch) = place);
                        blocks.push(Block::of(&StoredCapture::of(capture)));
                    }
                }
                host.sources = sources.into_values().collect();
                Ok((Header { host: Some(host), ..Header::default() }, blocks))
            }
        }
    }
}

/// The digest at `path`, if all its checksums hold.
fn read_whole(path: &Path) -> Result<(Header, Vec<Block>), ReadError> {
    input::require_file_or_folder(path)?;
    let mut file = Blocks::open(path)?;
    let header: Header = file.message()?;
    let blocks = (0..header.captures).map(|_| file.block()).collect::<Result<_, _>>()?;
    Ok((header, blocks))
}
