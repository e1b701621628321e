//! Picks out the traces, and sorts them into jobs and profiling windows.

mod folders;
mod header;
mod windows;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use header::{Header, Kind};
use rayon::prelude::*;
use swimlane_model::Rank;

use super::{Dialect, Input, TraceReader, paths};
use crate::discover::Search;
use crate::file::{read_head, to_utf8};
use crate::{Coverage, Inventory, ReadError, Run, Source, Unused, read_text};

/// Enough for the top-level keys and the first events of all but the largest jobs.
const HEAD_BYTES: u64 = 64 << 10;

/// A trace that has not been put in a window yet.
#[derive(Debug)]
struct Candidate {
    input: Input,
    header: Header,
    /// Whether the header comes from the whole file, not just from its start.
    scanned: bool,
    /// Whether the user named the file itself.
    named: bool,
}

impl Candidate {
    /// A file that cannot be read keeps what is known of it, and fails when its window is read.
    fn scan(&mut self) {
        if !self.scanned
            && let Ok(text) = read_text(&self.input.path)
        {
            self.header = Header::of(&self.input.path, &text);
        }
        self.scanned = true;
    }

    fn world_size(&self) -> Option<u32> {
        self.header.distributed.as_ref()?.world_size
    }
}

pub(crate) fn find(search: &Search<'_>) -> Result<Inventory, ReadError> {
    let surroundings = Surroundings::new(search);
    let mut inventory = Inventory::default();
    let mut candidates = Vec::new();
    let examined: Vec<_> = search.files.par_iter().map(|path| surroundings.examine(path)).collect();
    for outcome in examined.into_iter().flatten() {
        match outcome {
            Ok(candidate) => candidates.push(candidate),
            Err(unused) => inventory.unused.push(unused),
        }
    }
    for (root, candidates) in folders::jobs(candidates, search.paths) {
        let windows = windows::split(candidates, &mut inventory.unused)?;
        inventory.runs.push(job(root, windows, search));
    }
    Ok(inventory)
}

fn job(root: PathBuf, windows: Vec<Vec<Candidate>>, search: &Search<'_>) -> Run {
    let several = windows.len() > 1;
    let (mut sources, mut inputs) = (Vec::new(), Vec::new());
    for (window, index) in windows.into_iter().zip(0..) {
        for candidate in window {
            sources.push(Source {
                path: candidate.input.path.clone(),
                rank: candidate.input.rank.map(Rank::new),
                index: several.then_some(index),
                world_size: candidate.world_size(),
                ..Source::default()
            });
            inputs.push(candidate.input);
        }
    }
    let reader = Box::new(TraceReader { inputs, options: search.options.clone() });
    Run { root, sources, empty_ranks: Vec::new(), coverage: Coverage::AnySubset, reader }
}

/// What other files and the command line say about a file.
struct Surroundings<'a> {
    named: HashSet<&'a Path>,
    /// The stems of the xplane files in each folder.
    xplanes: HashMap<&'a Path, HashSet<&'a str>>,
    /// The rank of each of Ascend's per-process folders.
    info_ranks: HashMap<&'a Path, u32>,
}

impl<'a> Surroundings<'a> {
    fn new(search: &'a Search<'_>) -> Self {
        let files = || search.files.iter();
        let mut xplanes: HashMap<_, HashSet<_>> = HashMap::new();
        for path in files() {
            let stem = paths::unzipped_name(path).strip_suffix(".xplane.pb");
            if let Some((folder, stem)) = path.parent().zip(stem) {
                xplanes.entry(folder).or_default().insert(stem);
            }
        }
        let info_rank = |path: &'a PathBuf| path.parent().zip(paths::rank_of_info_file(path));
        Self {
            named: search.paths.iter().map(PathBuf::as_path).collect(),
            xplanes,
            info_ranks: files().filter_map(info_rank).collect(),
        }
    }

    /// `None` for a file that is no concern of this format.
    fn examine(&self, path: &Path) -> Option<Result<Candidate, Unused>> {
        let (named, trace_name) = (self.named.contains(path), paths::is_named_as_trace(path));
        let head = read_head(path, HEAD_BYTES).map(to_utf8).unwrap_or_default();
        let xplanes = path.parent().and_then(|folder| self.xplanes.get(folder));
        let stem = paths::unzipped_name(path).strip_suffix(".trace.json");
        let unused =
            |reason: &str| Some(Err(Unused { path: path.to_owned(), reason: reason.into() }));
        let dialect = match header::kind(&head) {
            // JAX writes each capture a second time as JSON, with less in it.
            _ if xplanes.zip(stem).is_some_and(|(all, own)| all.contains(own)) => return None,
            Kind::Trace(Dialect::Jax) if xplanes.is_some() => {
                return unused("it cannot be merged with the xplane files beside it, and has none");
            }
            Kind::Trace(dialect) => dialect,
            Kind::MaybeAscend if named || trace_name => Dialect::Ascend,
            // To pass over a damaged trace would silently leave out its rank.
            Kind::Other if trace_name => Dialect::Kineto,
            Kind::Converted if named => return unused("it is a converted trace, not a capture"),
            _ => return None,
        };
        let input = Input { path: path.to_owned(), dialect, rank: None, note: None };
        let mut candidate =
            Candidate { input, header: Header::of(path, &head), scanned: false, named };
        // On-demand captures write it after the events.
        if dialect == Dialect::Kineto && candidate.header.distributed.is_none() {
            candidate.scan();
        }
        let recorded = candidate.header.distributed.as_ref().and_then(|info| info.rank);
        let from_info = || path.ancestors().take(3).find_map(|at| self.info_ranks.get(at).copied());
        if dialect != Dialect::Jax {
            candidate.input.rank = recorded.or_else(from_info).or_else(|| paths::rank(path));
        }
        Some(Ok(candidate))
    }
}
