//! The names of traces.

use std::collections::HashMap;
use std::path::{Path, PathBuf, is_separator};

use crate::failure::Failure;
use crate::plan::{Plan, PlannedRun};

/// The path of each dispatch's trace. `given` is the user's `-o`: a file, or a folder to write into.
///
/// No name begins with `merged_swimlane`, which other tools would pick up as their input.
pub(crate) fn paths(plan: &Plan, given: Option<&Path>) -> Result<Vec<PathBuf>, Failure> {
    let count = plan.work().count();
    if let Some(file) = given.filter(|path| !is_folder(path)) {
        return if count == 1 {
            Ok(vec![file.to_owned()])
        } else {
            Err(Failure::Usage(format!(
                "`-o` names one file, but there are {count} dispatches. Choose one with \
                 `--dispatch`, put them on one timeline with `--combine`, or name a folder: `-o DIR/`."
            )))
        };
    }
    let mut runs_in = HashMap::<_, usize>::new();
    for run in &plan.runs {
        *runs_in.entry(given.unwrap_or(&run.input.root)).or_default() += 1;
    }
    let mut taken = HashMap::<_, usize>::new();
    let paths = plan.work().map(|work| {
        let folder = given.unwrap_or(&work.run.input.root);
        let shared = runs_in[folder] > 1;
        let lone = !shared && work.run.input.sources.len() == 1;
        let run = (shared && given.is_some()).then(|| run_name(work.run));
        let parts = ["swimlane".to_owned()].into_iter().chain(run);
        let stem =
            Vec::from_iter(parts.chain((!lone).then(|| work.dispatch.name.clone()))).join("_");
        let uses = taken.entry((folder, stem.clone())).or_default();
        *uses += 1;
        folder.join(if *uses == 1 {
            format!("{stem}.pftrace")
        } else {
            format!("{stem}.{uses}.pftrace")
        })
    });
    Ok(paths.collect())
}

/// The path of the one trace that holds all of `run`'s dispatches.
pub(crate) fn combined_path(run: &PlannedRun, given: Option<&Path>) -> PathBuf {
    match given {
        Some(file) if !is_folder(file) => file.to_owned(),
        folder => folder.unwrap_or(&run.input.root).join("swimlane_combined.pftrace"),
    }
}

fn is_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(is_separator)
}

/// Every pypto run's folder is called `dfx_outputs`, so that one goes by the folder above it.
fn run_name(run: &PlannedRun) -> String {
    let mut names = run.input.root.iter().rev().map(|name| name.to_string_lossy());
    let name = names.find(|name| !matches!(name.as_ref(), "dfx_outputs" | "." | ".." | "/"));
    name.map_or_else(|| "run".to_owned(), Into::into)
}
