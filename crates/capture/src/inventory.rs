//! The formats, and the search for the runs of each.

use std::path::PathBuf;

use rayon::prelude::*;

use crate::discover::identity::Probe;
use crate::discover::leftovers;
use crate::discover::order::natural_order;
use crate::discover::walk::Search;
use crate::format::Finder;
use crate::run::{Inventory, Unused};
use crate::{ReadError, ReadOptions, kineto, simpler, xplane};

/// A file belongs to the first format that knows it. Kineto's traces can have any name, so that
/// format opens every file that is left, and comes last.
const FORMATS: [Finder; 3] = [
    Finder { probe: simpler::probe, runs: simpler::runs },
    Finder::of::<xplane::Xplane>(),
    Finder::of::<kineto::Kineto>(),
];

/// Finds the captures at or below `paths`, without parsing their records.
pub fn discover(paths: &[PathBuf], options: &ReadOptions) -> Result<Inventory, ReadError> {
    let (mut runs, mut unused) = (Vec::new(), Vec::new());
    let search = Search::walk(paths, options, &mut unused)?;
    let mut unclaimed = Vec::from_iter(&search.files);
    for format in FORMATS {
        let probes: Vec<_> =
            unclaimed.par_iter().map(|path| (format.probe)(path, &search)).collect();
        let mut files = Vec::new();
        for (path, probe) in std::mem::take(&mut unclaimed).into_iter().zip(probes) {
            match probe {
                Probe::Capture(identity) => files.push(*identity),
                Probe::Unusable(reason) => unused.push(Unused::new(path, reason)),
                Probe::Other => unclaimed.push(path),
            }
        }
        runs.extend((format.runs)(files, &search, &mut unused)?);
    }
    let leftover =
        |path: &PathBuf| Some(Unused::new(path, leftovers::reason(path, search.is_given(path))?));
    unused.extend(unclaimed.into_iter().filter_map(leftover));
    runs.sort_by_cached_key(|run| natural_order(&run.root));
    unused.sort();
    Ok(Inventory { runs, unused })
}
