//! With no path: the newest run where the runtime leaves them.

use std::path::{Path, PathBuf};

use swimlane_capture::{Inventory, ReadError, ReadOptions, Run, Unused, discover};

/// Where simpler's tests and pypto write, relative to where they were started.
const USUAL_FOLDERS: [&str; 2] = ["outputs", "build_output"];

/// The run whose captures were written last. The other runs are listed as unused.
pub(crate) fn newest_run(options: &ReadOptions) -> Result<Inventory, ReadError> {
    let folders: Vec<_> = USUAL_FOLDERS.iter().map(PathBuf::from).filter(|f| f.is_dir()).collect();
    let Inventory { mut runs, mut unused } = discover(&folders, options)?;
    runs.sort_by_cached_key(last_written);
    let Some(newest) = runs.pop() else {
        return Err(ReadError::new(
            Path::new("."),
            "no path was given, and there is no capture under outputs/ or build_output/",
            "Name the run's folder, as in `swimlane-merge dfx_outputs`; `--help` says more",
        ));
    };
    unused.retain(|unused| unused.path.starts_with(&newest.root));
    let older = |run: Run| Unused { path: run.root, reason: "a newer run was taken".to_owned() };
    unused.extend(runs.into_iter().rev().map(older));
    Ok(Inventory { runs: vec![newest], unused })
}

/// A run that failed before it wrote records is still the newest, so its folders count too.
fn last_written(run: &Run) -> Option<std::time::SystemTime> {
    let written = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    run.sources.iter().filter_map(|source| source.path.ancestors().find_map(written)).max()
}
