//! What a format has to provide. Everything else about finding and reading is shared.

use std::path::Path;

use swimlane_model::{Capture, Coverage, DispatchCaptures, Source};

use crate::discover::group::{self, Lookups};
use crate::discover::identity::{Identity, Probe};
use crate::discover::runs;
use crate::discover::walk::Search;
use crate::run::{Location, Run, Unused};
use crate::{ReadError, ReadOptions, parallel};

/// A profiler that writes one file for each rank and profiling window, as most do.
pub(crate) trait Format: 'static {
    /// Says what the file at `path` is, from its name and its first bytes.
    fn probe(path: &Path, search: &Search<'_>) -> Probe;

    /// Reads one rank's capture, with no other rank in sight.
    fn read(source: &Source, options: &ReadOptions) -> Result<Capture, ReadError>;

    /// Completes the times and steps of `file` from the whole of it. This is asked only when the
    /// probes leave open which files were recorded together.
    fn scan(_file: &mut Identity) {}

    /// The rank that the records of `file` imply. This is asked only when no path gives the ranks.
    fn rank_from_records(_file: &Identity) -> Option<u32> {
        None
    }
}

/// A format as discovery sees it. [`Finder::of`] makes one of any [`Format`]. A producer that
/// records which captures belong together, and whose ranks share files, brings its own `runs`.
pub(crate) struct Finder {
    pub(crate) probe: fn(&Path, &Search<'_>) -> Probe,
    pub(crate) locate: fn(&Identity) -> Location,
    /// Sorts the probed files into runs. Those that it passes over go to the list of unused files.
    pub(crate) runs: fn(Vec<Identity>, &Search<'_>, &mut Vec<Unused>) -> Found,
    pub(crate) digesting: Digesting,
}

/// What one digest is made from.
#[derive(Clone, Copy)]
pub(crate) enum Digesting {
    /// One file, with no other in sight.
    ByFile(OneFile),
    /// All the captures of one host.
    ByHost,
    /// Nothing, since the files are digests already.
    Never,
}

/// What a [`Format`] does with one file.
#[derive(Clone, Copy)]
pub(crate) struct OneFile {
    pub(crate) read: fn(&Source, &ReadOptions) -> Result<Capture, ReadError>,
    pub(crate) lookups: Lookups,
}

pub(crate) type Found = Result<Vec<Run>, ReadError>;

impl Finder {
    pub(crate) const fn of<F: Format>() -> Self {
        let locate =
            |file: &Identity| Location { run: file.run_folder.clone(), needs_folder: false };
        let digesting = Digesting::ByFile(OneFile { read: F::read, lookups: lookups::<F>() });
        Self { probe: F::probe, locate, runs: runs_of::<F>, digesting }
    }
}

const fn lookups<F: Format>() -> Lookups {
    Lookups { scan: F::scan, rank_from_records: F::rank_from_records }
}

/// Sorts `files` into runs and profiling windows, by their folders, steps and times.
fn runs_of<F: Format>(
    mut files: Vec<Identity>,
    search: &Search<'_>,
    unused: &mut Vec<Unused>,
) -> Found {
    group::leave_out_merged(&mut files, unused);
    let run = |(root, mut files)| {
        group::leave_out_copies(&mut files, unused);
        let options = search.options.clone();
        Ok(Run {
            root,
            sources: group::sources(files, search, &lookups::<F>(), unused)?,
            empty_ranks: Vec::new(),
            coverage: Coverage::AnySubset,
            digested: None,
            reader: Box::new(move |all, members| read::<F>(all, members, &options)),
        })
    };
    runs::by_folder(files, search).into_iter().map(run).collect()
}

fn read<F: Format>(
    all: &[Source],
    members: &[usize],
    options: &ReadOptions,
) -> Result<DispatchCaptures, ReadError> {
    let sources: Vec<_> = members.iter().map(|&member| &all[member]).collect();
    let captures = parallel::read_all(&sources, |it| &it.path, |it| F::read(it, options))?;
    let notes = group::dispatch_notes(&sources, &captures);
    Ok(DispatchCaptures { captures, notes, ..DispatchCaptures::default() })
}
