//! The formats, and the search for the runs of each.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::discover::group;
use crate::discover::identity::{Identity, Probe};
use crate::discover::leftovers;
use crate::discover::order::natural_order;
use crate::discover::walk::Search;
use crate::format::Format;
use crate::run::{Inventory, Location, Unused};
use crate::{
    ReadError, ReadOptions, ascend_db, digest, flight_recorder, kineto, nsys, simpler, xplane,
};

/// A file belongs to the first format that knows it. From Kineto on a capture can have any name,
/// so each of those formats opens every file that is left.
const FORMATS: [Finder; 7] = [
    Finder::Simpler,
    Finder::Digests,
    Finder::ByFile(&xplane::Xplane),
    Finder::ByFile(&ascend_db::AscendDatabase),
    Finder::ByFile(&nsys::Nsys),
    Finder::ByFile(&kineto::Kineto),
    Finder::ByFile(&flight_recorder::FlightRecorder),
];

/// A format as discovery sees it.
pub(crate) enum Finder {
    /// Each rank is read from one file, with no other in sight.
    ByFile(&'static dyn Format),
    /// It records which captures belong together, and its ranks share files.
    Simpler,
    /// What was stored of the captures of any other format.
    Digests,
}

impl Finder {
    fn probe(&self, path: &Path, search: &Search<'_>) -> Probe {
        match self {
            Self::ByFile(format) => format.probe(path, search),
            Self::Simpler => simpler::probe(path, search),
            Self::Digests => digest::probe(path),
        }
    }

    fn locate(&self, file: &Identity) -> Location {
        match self {
            Self::ByFile(_) => Location { run: file.run_folder.clone(), needs_folder: false },
            Self::Simpler => simpler::locate(&file.path),
            Self::Digests => Location { run: file.run_folder.clone(), needs_folder: true },
        }
    }
}

/// Finds the captures at or below `paths`, without parsing their records.
pub fn discover(paths: &[PathBuf], options: &ReadOptions) -> Result<Inventory, ReadError> {
    let (mut runs, mut unused) = (Vec::new(), Vec::new());
    let search = Search::walk(paths, options, &mut unused)?;
    for (format, files) in claim(&search, &mut unused) {
        runs.extend(match format {
            Finder::ByFile(format) => group::into_runs(format, files, &search, &mut unused)?,
            Finder::Simpler => simpler::runs(files, &search, &mut unused),
            Finder::Digests => digest::runs(files, &search, &mut unused)?,
        });
    }
    digest::leave_out_beside_traces(&mut runs, &mut unused);
    runs.sort_by_cached_key(|run| natural_order(&run.root));
    unused.sort();
    Ok(Inventory { runs, unused })
}

/// Each format, with those of the files found that are its captures.
pub(crate) fn claim(search: &Search<'_>, unused: &mut Vec<Unused>) -> Vec<(Finder, Vec<Identity>)> {
    let (mut claimed, mut unclaimed) = (Vec::new(), Vec::from_iter(&search.files));
    for format in FORMATS {
        let probes: Vec<_> = unclaimed.par_iter().map(|path| format.probe(path, search)).collect();
        let mut files = Vec::new();
        for (path, probe) in std::mem::take(&mut unclaimed).into_iter().zip(probes) {
            match probe {
                Probe::Captures(captures) => files.extend(captures),
                Probe::Unusable(reason) => unused.push(Unused::new(path, reason)),
                Probe::Other => unclaimed.push(path),
            }
        }
        claimed.push((format, files));
    }
    let leftover =
        |path: &PathBuf| Some(Unused::new(path, leftovers::reason(path, search.is_given(path))?));
    unused.extend(unclaimed.into_iter().filter_map(leftover));
    claimed
}

/// Says for each of `files` where its run lies, or that it is no part of a capture. Only names and
/// first bytes are read, so the files may be large, half written or already gone.
pub fn locate(files: &[PathBuf]) -> Vec<Option<Location>> {
    let options = ReadOptions::default();
    let search = Search::glance(files, &options);
    let locate = |path: &PathBuf| {
        FORMATS.iter().find_map(|format| match format.probe(path, &search) {
            Probe::Captures(captures) => Some(captures.first().map(|it| format.locate(it))),
            Probe::Unusable(_) => Some(None),
            Probe::Other => None,
        })?
    };
    files.par_iter().map(locate).collect()
}
