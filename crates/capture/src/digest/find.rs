//! Reading a folder of digests as the run that they were made from.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use swimlane_model::{Capture, Coverage, DispatchCaptures, Note, RankCensus, Source};

use super::file::{self, Blocks};
use super::set::{self, Claims, Owner};
use super::stored::{Header, Invalid, StoredCapture};
use crate::discover::group;
use crate::discover::identity::{Identity, Probe};
use crate::discover::runs::by_folder;
use crate::discover::walk::Search;
use crate::run::{Digested, Run, Unused};
use crate::{ReadError, ReadOptions, parallel, simpler};

/// A set's missing positions are listed, so its stated size must have a limit.
const MOST_IN_SET: u32 = 1 << 24;

pub(crate) fn probe(path: &Path) -> Probe {
    if !file::is_digest(path) {
        return Probe::Other;
    }
    Probe::Captures(vec![Identity::new(path, path.parent().unwrap_or(path))])
}

/// A digest whose header has been read.
struct Opened {
    path: PathBuf,
    header: Header,
    /// What it was made from, if that was one rank's file.
    trace: Option<Identity>,
    /// What it was made from, if that was a host's files.
    sources: Vec<Source>,
}

impl Opened {
    fn read(path: &Path) -> Result<Self, ReadError> {
        let header: Header = Blocks::open(path)?.message()?;
        let restore = || {
            let place = header.membership;
            if header.trace.is_some() == header.host.is_some()
                || place.position >= place.count
                || place.count > MOST_IN_SET
            {
                return Err(Invalid("its header does not say what it holds"));
            }
            let sources = header.host.iter().flat_map(|host| &host.sources);
            let sources = sources.map(|source| source.restore()).collect::<Result<_, _>>()?;
            Ok((header.trace.as_ref().map(|trace| trace.restore()).transpose()?, sources))
        };
        let (trace, sources) = restore().map_err(|invalid| invalid.of(path))?;
        Ok(Self { path: path.to_owned(), header, trace, sources })
    }

    fn claims(&self) -> Claims<'_> {
        let of_trace = self.trace.iter().map(|it| (Owner::OfTrace(it.process.clone()), &*it.path));
        let on_host = self.sources.iter().map(|it| (Owner::OnHost(it.rank), &*it.path));
        let owners = of_trace.chain(on_host).collect();
        Claims { path: &self.path, membership: self.header.membership, owners }
    }
}

/// Digests are sorted into runs by where they lie, as traces are.
pub(crate) fn runs(
    mut files: Vec<Identity>,
    search: &Search<'_>,
    unused: &mut Vec<Unused>,
) -> Result<Vec<Run>, ReadError> {
    let read: Vec<_> = files.par_iter().map(|file| Opened::read(&file.path)).collect();
    let mut opened = HashMap::new();
    for (file, digest) in files.iter_mut().zip(read) {
        let digest = digest?;
        if let Some(trace) = digest.trace.as_ref().filter(|trace| trace.rank().is_some()) {
            (file.process, file.world_size) = (trace.process.clone(), trace.world_size);
        }
        opened.insert(file.path.clone(), digest);
    }
    let mut runs = Vec::new();
    for (root, files) in by_folder(files, search) {
        let digests = Vec::from_iter(files.iter().filter_map(|file| opened.remove(&file.path)));
        let claims = Vec::from_iter(digests.iter().map(Opened::claims));
        set::require_unmixed(&claims)?;
        // Whoever names the files has chosen them.
        let are_named = digests.iter().all(|digest| search.is_given(&digest.path));
        let digested = Digested {
            original_root: PathBuf::from(&digests[0].header.root),
            files: Vec::new(),
            lacking: set::lacking(&claims).filter(|_| !are_named),
        };
        runs.push(if digests[0].trace.is_some() {
            of_traces(root, digested, &digests, (search, are_named), unused)?
        } else {
            of_hosts(root, digested, &digests, search.options)?
        });
    }
    Ok(runs)
}

/// Passes over the digests that lie with the traces that they were made from, so that digesting a
/// run into its own folder changes nothing that is said of that folder.
pub(crate) fn leave_out_beside_traces(runs: &mut Vec<Run>, unused: &mut Vec<Unused>) {
    let traces = runs.iter().filter(|run| run.digested.is_none());
    let roots: BTreeSet<_> = traces.map(|run| run.root.clone()).collect();
    let is_beside = |run: &mut Run| {
        run.digested.is_some() && run.root.ancestors().any(|folder| roots.contains(folder))
    };
    let reason = "its digests lie with a run's traces, which are read instead";
    unused.extend(runs.extract_if(.., is_beside).map(|run| Unused::new(&run.root, reason)));
}

fn of_traces(
    root: PathBuf,
    mut digested: Digested,
    digests: &[Opened],
    (search, are_named): (&Search<'_>, bool),
    unused: &mut Vec<Unused>,
) -> Result<Run, ReadError> {
    let mut traces = Vec::from_iter(digests.iter().filter_map(|it| Some((it.trace.clone()?, it))));
    traces.sort_by(|(a, _), (b, _)| a.path.cmp(&b.path));
    // Hosts may give their files the same path. Discovery tells files by their paths, so each
    // later one goes by its digest's.
    let mut by_trace = HashMap::new();
    for (trace, digest) in &mut traces {
        if by_trace.contains_key(&(trace.path.clone(), trace.part)) {
            trace.path.clone_from(&digest.path);
        }
        by_trace.insert((trace.path.clone(), trace.part), *digest);
    }
    let was_named = |digest: &Opened| {
        let Header { trace, membership, .. } = &digest.header;
        trace.as_ref().is_some_and(|it| it.was_named)
            && membership.set == digests[0].header.membership.set
    };
    let mut then = Search::glance(&[], search.options);
    then.given.extend(
        by_trace.iter().filter(|(_, it)| are_named || was_named(it)).map(|((path, _), _)| &**path),
    );
    let files = traces.into_iter().map(|(trace, _)| trace).collect();
    let sources = group::sources(files, &then, None, unused)?;
    digested.files = sources
        .iter()
        .map(|source| by_trace[&(source.path.clone(), source.part)].path.clone())
        .collect();
    Ok(Run::by_file(root, sources, Some(digested), |file, source| read_capture(file, 0, source)))
}

/// Where a source's capture is stored: its block, and its entry in the list of hosts' dispatches.
type Place = Option<(u64, usize)>;

fn of_hosts(
    root: PathBuf,
    mut digested: Digested,
    digests: &[Opened],
    options: &ReadOptions,
) -> Result<Run, ReadError> {
    let (mut sources, mut places, mut parts) = (Vec::new(), Vec::<Place>::new(), Vec::new());
    let (mut empty_ranks, mut coverage) = (BTreeMap::new(), Coverage::EveryRank);
    for (digest, host) in digests.iter().filter_map(|it| Some((it, it.header.host.as_ref()?))) {
        require_no_reading_flags(&digest.path, host.max_drift_ppm, options)?;
        let damaged = |invalid: Invalid| invalid.of(&digest.path);
        for (source, stored) in digest.sources.iter().zip(&host.sources) {
            let part =
                stored.dispatch.map(|it| it as usize).filter(|&it| it < host.dispatches.len());
            places.push(stored.block.zip(part.map(|part| parts.len() + part)));
            sources.push(source.clone());
            digested.files.push(digest.path.clone());
        }
        for dispatch in &host.dispatches {
            parts.push(dispatch.restore().map_err(damaged)?);
        }
        empty_ranks.extend(host.restore_empty_ranks());
        coverage = host.restore_coverage().map_err(damaged)?;
    }
    let reader = move |run: &Run, members: &[usize]| {
        let read = |&member: &usize| match places[member] {
            Some((block, _)) => read_capture(run.file(member), block, &run.sources[member]),
            None => Err(Invalid("it lacks a capture that it lists").of(run.file(member))),
        };
        let captures = parallel::read_all(members, |&member| run.file(member), read)?;
        let node = |member: usize| run.sources[member].rank.and_then(|rank| rank.node);
        let used = members.iter().filter_map(|&it| Some((places[it]?.1, node(it))));
        let used = BTreeMap::from_iter(used).into_iter().map(|(at, node)| (node, &parts[at]));
        Ok(join_hosts(captures, used))
    };
    let (empty_ranks, digested) = (Vec::from_iter(empty_ranks), Some(digested));
    Ok(Run { root, sources, empty_ranks, coverage, digested, reader: Box::new(reader) })
}

/// The dispatch of `captures`, given what each host found of it.
fn join_hosts<'a>(
    captures: Vec<Capture>,
    hosts: impl Iterator<Item = (Option<u32>, &'a (Vec<Note>, Option<RankCensus>))>,
) -> DispatchCaptures {
    let (mut notes, mut counts) = (Vec::new(), BTreeMap::new());
    for (node, (own_notes, census)) in hosts {
        notes.extend(Vec::from_iter(own_notes.iter().filter(|it| !notes.contains(*it)).cloned()));
        counts.extend(census.as_ref().map(|census| (node, census)));
    }
    let census = simpler::join_censuses(&counts);
    DispatchCaptures { captures, notes, census, ..DispatchCaptures::default() }
}

/// These flags act while the records are read, so it would be wrong to take them and do nothing.
fn require_no_reading_flags(path: &Path, ppm: u32, options: &ReadOptions) -> Result<(), ReadError> {
    let flags = [
        (options.max_drift_ppm != ppm, format!("a `--max-drift-ppm` other than {ppm}")),
        (options.func_names.is_some(), "`--func-names`".to_owned()),
        (options.kernel_config.is_some(), "`--kernel-config`".to_owned()),
        (options.deps_json.is_some(), "`--deps-json`".to_owned()),
        (!options.host_logs.is_empty(), "`--host-log`".to_owned()),
        (!options.pins.is_empty(), "`--rank-pid`".to_owned()),
        (options.form.is_some(), "`:fixed` or `:retained`".to_owned()),
    ];
    match flags.into_iter().find(|(is_given, _)| *is_given) {
        None => Ok(()),
        Some((_, flag)) => Err(ReadError::new(
            path,
            format!("{flag} changes how records are read, and this is a digest of them"),
            "Give it to `swimlane-merge digest` instead, or pass the run itself",
        )),
    }
}

fn read_capture(path: &Path, block: u64, source: &Source) -> Result<Capture, ReadError> {
    let mut blocks = Blocks::open(path)?;
    blocks.skip(block.saturating_add(1))?;
    blocks.message::<StoredCapture>()?.restore(source).map_err(|invalid| invalid.of(path))
}
