//! One host's logs, parsed once and indexed for every way in which a capture asks for them.

mod grammar;
mod invocation;
mod parent;
mod pool;
mod spans;

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use swimlane_clock::Span;
use swimlane_model::{Code, Note};

pub(super) use grammar::attributes;
pub(super) use invocation::Invocation;
pub(super) use parent::{ParentDispatch, Parents};
pub(super) use pool::{FEW, InvocationPool, SearchKey};
pub(super) use spans::{LoggedSpan, LoggedSpans};

use crate::ReadError;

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
    pub(super) spans: LoggedSpans,
    pub(super) parents: Parents,
    /// In the order of their windows' starts.
    pub(super) invocations: Vec<Invocation>,
    /// Whether they come from outside the run's folder, unasked, and so may be another run's.
    pub(super) is_outside_run: bool,
    /// A pool for each process, by pid.
    all: Vec<Arc<InvocationPool>>,
    by_identity: Index<Numbers>,
    by_folder: Index<PathBuf>,
}

type Index<K> = FxHashMap<K, Vec<Arc<InvocationPool>>>;

fn index_by<K: Hash + Eq>(
    entries: impl Iterator<Item = (K, usize)>,
    all: &[Invocation],
) -> Index<K> {
    let mut lists = FxHashMap::<K, Vec<usize>>::default();
    entries.for_each(|(key, index)| lists.entry(key).or_default().push(index));
    lists.into_iter().map(|(key, list)| (key, InvocationPool::split(list, all))).collect()
}

impl HostLog {
    /// Reads the logs that the user `chose`, or if there are none those that were `found`.
    pub(super) fn read(found: &LogFiles, chosen: &[PathBuf]) -> Result<Self, ReadError> {
        let mut spans = LoggedSpans::default();
        for path in sorted(chosen) {
            if spans.read_log(path)? == 0 && spans.all.is_empty() && chosen.len() == 1 {
                let remedy = "Pass a host log or a captured stderr of a run at log level TIMING";
                return Err(ReadError::new(path, "it holds no [STRACE] spans", remedy));
            }
        }
        let mut unread = Vec::new();
        let mut is_outside_run = false;
        if chosen.is_empty() {
            unread.extend(sorted(&found.own).filter_map(|path| spans.read_log(path).err()));
            is_outside_run = !spans.all.iter().any(|it| spans.below_root(it).is_some());
        }
        if is_outside_run {
            unread.extend(sorted(&found.spare).filter_map(|path| spans.read_log(path).err()));
        }
        unread.extend(sorted(&found.phases).filter_map(|path| spans.read_phases(path).err()));
        spans.notes.extend(unread.into_iter().map(|ReadError { path, cause, .. }| {
            Note::warning(Code::LostHostSpans, format!("{} was skipped: {cause}", path.display()))
        }));
        Ok(Self::index(spans, is_outside_run))
    }

    fn index(mut spans: LoggedSpans, is_outside_run: bool) -> Self {
        let parents = Parents::new(&spans);
        let mut chip = std::mem::take(&mut spans.all);
        chip.retain(|it| spans.below_root(it).is_some());
        chip.sort_by_key(|it| (it.pid, it.inv));
        spans.phases.sort_by_key(|it| (it.pid, it.inv));
        let groups = chip.chunk_by(|a, b| (a.pid, a.inv) == (b.pid, b.inv));
        let mut invocations: Vec<_> = groups.flat_map(|it| Invocation::split(it, &spans)).collect();
        invocations.sort_by_key(|it| it.window.span.start);

        let each = || invocations.iter().zip(0..);
        let numbers = |it: &Invocation| it.identity.map(|it| (it.run_id, it.dispatch_id));
        let identities = each().map(|(it, index)| (numbers(it), index));
        let folders = each().flat_map(|(it, index)| {
            let folders = it.files.iter().filter_map(|&file| spans.files[file].parent());
            folders.map(move |dir| (dir.to_owned(), index))
        });
        Self {
            all: InvocationPool::split(0..invocations.len(), &invocations),
            by_identity: index_by(identities, &invocations),
            by_folder: index_by(folders, &invocations),
            invocations,
            is_outside_run,
            parents,
            spans,
        }
    }

    /// The invocations of `pid`, or of every process.
    pub(super) fn of(&self, pid: Option<u64>) -> &[Arc<InvocationPool>] {
        of_process(&self.all, pid)
    }

    /// Those of them with these numbers, or with none.
    pub(super) fn identified(&self, pid: Option<u64>, identity: Numbers) -> &[Arc<InvocationPool>] {
        self.by_identity.get(&identity).map_or(&[], |pools| of_process(pools, pid))
    }

    /// The invocations in the logs that lie directly in `dir`.
    pub(super) fn in_folder(&self, dir: &Path) -> &[Arc<InvocationPool>] {
        self.by_folder.get(dir).map_or(&[], Vec::as_slice)
    }

    /// How many processes were in an invocation at some time in `span`.
    pub(super) fn busy_processes(&self, span: Span) -> usize {
        let window = |&index: &usize| self.invocations[index].window.span;
        let is_busy = |pool: &&Arc<InvocationPool>| {
            let begun = pool.members.partition_point(|it| window(it).start <= span.end);
            pool.members[..begun].last().is_some_and(|it| window(it).end >= span.start)
        };
        self.all.iter().filter(is_busy).count()
    }

    /// The host orchestrator's phases in `invocation`.
    pub(super) fn host_phases(&self, invocation: &Invocation) -> Vec<LoggedSpan> {
        let (key, all) = ((invocation.pid(), invocation.window.inv), &self.spans.phases);
        let from = &all[all.partition_point(|it| (it.pid, it.inv) < key)..];
        let mut phases = from[..from.partition_point(|it| (it.pid, it.inv) == key)].to_vec();
        phases.retain(|it| invocation.root.is_none_or(|root| root.span.contains(it.span)));
        spans::tidy(&mut phases);
        phases
    }
}

fn of_process(pools: &[Arc<InvocationPool>], pid: Option<u64>) -> &[Arc<InvocationPool>] {
    let Some(pid) = pid else { return pools };
    pools.binary_search_by_key(&pid, |pool| pool.pid).map_or(&[], |at| &pools[at..=at])
}

/// `paths` in an order that does not depend on how they were found.
fn sorted(paths: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    paths.iter().collect::<std::collections::BTreeSet<_>>().into_iter()
}
