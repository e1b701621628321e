//! One host's logs, parsed once and indexed for every way in which a capture asks for them.

mod grammar;
mod invocation;
mod parent;
mod spans;

use std::hash::Hash;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use swimlane_clock::Span;

pub(super) use grammar::attributes;
pub(super) use invocation::Invocation;
pub(super) use parent::{Handover, Parents};
pub(super) use spans::{Logged, Spans};

use crate::{Note, ReadError};

/// An invocation's run id and dispatch id, if it logged them.
type Numbers = Option<(u64, u64)>;

/// Where one host's spans may be.
#[derive(Debug, Default)]
pub(super) struct LogFiles {
    /// Files of the run that may hold spans.
    pub(super) own: Vec<PathBuf>,
    /// Files from outside the run, to read if its own hold no invocation.
    pub(super) spare: Vec<PathBuf>,
    /// Each `host_phase_records.jsonl`.
    pub(super) phases: Vec<PathBuf>,
}

/// What a host's processes logged.
#[derive(Debug)]
pub(super) struct HostLog {
    pub(super) spans: Spans,
    pub(super) parents: Parents,
    /// In the order of their windows' starts, as are the lists of indexes below.
    invocations: Vec<Invocation>,
    all: Vec<usize>,
    by_pid: Index<u64>,
    /// By pid, if one is asked for, and by their numbers.
    by_identity: Index<(Option<u64>, Numbers)>,
    by_folder: Index<PathBuf>,
}

#[derive(Debug)]
struct Index<K>(FxHashMap<K, Vec<usize>>);

impl<K: Hash + Eq> Index<K> {
    fn new(entries: impl Iterator<Item = (K, usize)>) -> Self {
        let mut lists = FxHashMap::<K, Vec<usize>>::default();
        entries.for_each(|(key, index)| lists.entry(key).or_default().push(index));
        lists.values_mut().for_each(Vec::dedup);
        Self(lists)
    }

    fn get(&self, key: &K) -> &[usize] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }
}

impl HostLog {
    /// Reads the logs that the user `chose`, or if there are none those that were `found`.
    pub(super) fn read(found: &LogFiles, chosen: &[PathBuf]) -> Result<Self, ReadError> {
        let mut spans = Spans::default();
        for path in sorted(chosen) {
            if spans.read_log(path)? == 0 && spans.all.is_empty() && chosen.len() == 1 {
                let remedy = "Pass a host log or a captured stderr of a run at log level TIMING";
                return Err(ReadError::new(path, "it holds no [STRACE] spans", remedy));
            }
        }
        let mut unread = Vec::new();
        for paths in [&found.own, &found.spare] {
            if chosen.is_empty() && !spans.all.iter().any(|it| spans.below_root(it).is_some()) {
                unread.extend(sorted(paths).filter_map(|path| spans.read_log(path).err()));
            }
        }
        unread.extend(sorted(&found.phases).filter_map(|path| spans.read_phases(path).err()));
        spans.notes.extend(unread.into_iter().map(|ReadError { path, cause, .. }| {
            Note::warning("lost_host_spans", format!("{} was skipped: {cause}", path.display()))
        }));
        Ok(Self::index(spans))
    }

    fn index(mut spans: Spans) -> Self {
        let parents = Parents::new(&spans);
        let mut chip = std::mem::take(&mut spans.all);
        chip.retain(|it| spans.below_root(it).is_some());
        chip.sort_by_key(|it| (it.pid, it.inv));
        spans.phases.sort_by_key(|it| (it.pid, it.inv));
        let groups = chip.chunk_by(|a, b| (a.pid, a.inv) == (b.pid, b.inv));
        let mut invocations: Vec<_> = groups.flat_map(|it| Invocation::split(it, &spans)).collect();
        invocations.sort_by_key(|it| it.window.span.start);

        let each = || invocations.iter().zip(0..);
        let identities = each().flat_map(|(it, index)| {
            let identity = it.identity.map(|it| (it.run_id, it.dispatch_id));
            [((None, identity), index), ((Some(it.pid()), identity), index)]
        });
        let folders = each().flat_map(|(it, index)| {
            let spans = &spans;
            let files = it.files.iter().map(move |&file| spans.file(&Logged { file, ..it.window }));
            files.filter_map(Path::parent).map(move |dir| (dir.to_owned(), index))
        });
        Self {
            all: (0..invocations.len()).collect(),
            by_pid: Index::new(each().map(|(it, index)| (it.pid(), index))),
            by_identity: Index::new(identities),
            by_folder: Index::new(folders),
            invocations,
            parents,
            spans,
        }
    }

    /// Warnings about the logs themselves.
    pub(super) fn notes(&self) -> &[Note] {
        &self.spans.notes
    }

    pub(super) fn invocation(&self, index: usize) -> &Invocation {
        &self.invocations[index]
    }

    /// The invocations of `pid`, or of every process.
    pub(super) fn of(&self, pid: Option<u64>) -> &[usize] {
        pid.map_or(&self.all, |pid| self.by_pid.get(&pid))
    }

    /// Those of them with these numbers, or with none.
    pub(super) fn identified(&self, pid: Option<u64>, identity: Numbers) -> &[usize] {
        self.by_identity.get(&(pid, identity))
    }

    /// The invocations in the logs that lie directly in `dir`.
    pub(super) fn in_folder(&self, dir: &PathBuf) -> &[usize] {
        self.by_folder.get(dir)
    }

    /// The part of `list` whose windows start inside `span`.
    pub(super) fn starting_in<'a>(&self, list: &'a [usize], span: Span) -> &'a [usize] {
        let start = |&index: &usize| self.invocations[index].window.span.start;
        let list = &list[list.partition_point(|index| start(index) < span.start)..];
        &list[..list.partition_point(|index| start(index) <= span.end)]
    }

    /// The host orchestrator's phases in `invocation`.
    pub(super) fn host_phases(&self, invocation: &Invocation) -> Vec<Logged> {
        let (key, all) = ((invocation.pid(), invocation.window.inv), &self.spans.phases);
        let from = &all[all.partition_point(|it| (it.pid, it.inv) < key)..];
        let mut phases = from[..from.partition_point(|it| (it.pid, it.inv) == key)].to_vec();
        phases.retain(|it| invocation.root.is_none_or(|root| root.span.contains(it.span)));
        spans::tidy(&mut phases);
        phases
    }
}

/// `paths` in an order that does not depend on how they were found.
fn sorted(paths: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    paths.iter().collect::<std::collections::BTreeSet<_>>().into_iter()
}
