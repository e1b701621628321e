//! From what the user asked for to the dispatches that it means, and from each to its timeline.

use std::path::{Path, PathBuf};

use swimlane_capture::{
    DispatchCaptures, Inventory, ReadError, ReadOptions, Run, Unused, discover,
};
use swimlane_report::{self as report, Report};
use swimlane_timeline::{
    Dispatch, RankSet, Refusal, Rules, Selector, Timeline, dispatches, wording,
};

use crate::failure::Failure;
use crate::newest::newest_run;

/// What to read, and how to place it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    /// None means the newest run.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) selector: Option<Selector>,
    pub(crate) ranks: Option<RankSet>,
    pub(crate) read: ReadOptions,
    pub(crate) merge: swimlane_timeline::Options,
    /// The rules file, if it is not to be looked for.
    pub(crate) rules_file: Option<PathBuf>,
}

/// The dispatches that a request means. No records have been parsed yet.
pub(crate) struct Plan {
    pub(crate) runs: Vec<PlannedRun>,
    pub(crate) unused: Vec<Unused>,
}

/// One run's chosen dispatches.
pub(crate) struct PlannedRun {
    pub(crate) job: Run,
    pub(crate) dispatches: Vec<Dispatch>,
    options: swimlane_timeline::Options,
}

/// One dispatch to work on.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) run: &'a PlannedRun,
    pub(crate) dispatch: &'a Dispatch,
}

impl Plan {
    pub(crate) fn new(request: &Request) -> Result<Self, Failure> {
        let Inventory { runs: found_runs, mut unused } = match request.paths.as_slice() {
            [] => newest_run(&request.read)?,
            paths => require_captures(paths, discover(paths, &request.read)?)?,
        };
        let mut runs = Vec::new();
        let mut available = Vec::new();
        for job in found_runs {
            let mut found = dispatches(&job, request.ranks.as_ref());
            if let Some(selector) = &request.selector {
                available.extend(found.iter().map(|dispatch| dispatch.name.clone()));
                found = selector.pick(found).into_iter().collect();
            }
            if found.is_empty() {
                let reason = "it has none of the chosen dispatches or ranks".to_owned();
                unused.push(Unused { path: job.root, reason });
            } else {
                runs.push(PlannedRun {
                    options: options_for(&job, request)?,
                    job,
                    dispatches: found,
                });
            }
        }
        match (&request.selector, &request.ranks) {
            _ if !runs.is_empty() => Ok(Self { runs, unused }),
            (Some(selector), _) if !available.is_empty() => Err(Failure::Usage(format!(
                "there is no dispatch {selector}; there are {}. `swimlane-merge list` shows them all.",
                wording::list(available, ", ")
            ))),
            (_, Some(ranks)) => Err(Failure::Usage(format!(
                "no capture is of `--ranks {ranks}`. `swimlane-merge list` shows the ranks."
            ))),
            (_, None) => Err(no_captures(&request.paths, &unused)),
        }
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = Step<'_>> {
        self.runs
            .iter()
            .flat_map(|run| run.dispatches.iter().map(move |dispatch| Step { run, dispatch }))
    }

    /// The report on `dispatches`, which says what was not used.
    pub(crate) fn report(&self, dispatches: Vec<report::Dispatch>) -> Report {
        let unused = self.unused.iter().map(|unused| (unused.path.clone(), unused.reason.clone()));
        Report::new(dispatches, unused.collect())
    }
}

impl Step<'_> {
    /// Reads and places the dispatch, or gives the account of why it could not be.
    pub(crate) fn place(self) -> Result<Timeline, Box<report::Dispatch>> {
        let Self { run, dispatch } = self;
        let loaded = match dispatch.members.as_slice() {
            [] => DispatchCaptures::default(),
            members => run.job.read(members).map_err(|error| self.failed(&error.into()))?,
        };
        swimlane_timeline::merge(dispatch, loaded, &run.options)
            .map_err(|refused| Box::new(self.refused(&refused.refusal, &refused.alone)))
    }

    /// The dispatch's part of a report, with no trace written.
    pub(crate) fn account(self) -> report::Dispatch {
        self.place().map_or_else(|stopped| *stopped, |timeline| self.merged(&timeline))
    }

    pub(crate) fn merged(self, timeline: &Timeline) -> report::Dispatch {
        self.in_run(report::Dispatch::merged(timeline))
    }

    pub(crate) fn refused(self, refusal: &Refusal, alone: &[Timeline]) -> report::Dispatch {
        self.in_run(report::Dispatch::refused(&self.dispatch.name, refusal, alone))
    }

    pub(crate) fn failed(self, failure: &Failure) -> report::Dispatch {
        self.in_run(report::Dispatch::failed(&self.dispatch.name, &failure.to_string()))
    }

    /// The size of its records files.
    pub(crate) fn bytes(self) -> u64 {
        let paths = self.dispatch.members.iter().map(|&member| &self.run.job.sources[member].path);
        paths.filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum()
    }

    fn in_run(self, mut account: report::Dispatch) -> report::Dispatch {
        account.run = Some(self.run.job.root.display().to_string());
        account
    }
}

fn require_captures(paths: &[PathBuf], found: Inventory) -> Result<Inventory, Failure> {
    if found.runs.is_empty() { Err(no_captures(paths, &found.unused)) } else { Ok(found) }
}

fn no_captures(paths: &[PathBuf], unused: &[Unused]) -> Failure {
    let path = paths.first().map_or(Path::new("."), PathBuf::as_path);
    let mut cause = if path.is_file() { "not a capture" } else { "no captures found" }.to_owned();
    if !unused.is_empty() {
        let passed_over = unused.iter().map(|u| format!("{}: {}", u.path.display(), u.reason));
        cause = format!("{cause} ({})", wording::list(passed_over, "; "));
    }
    let remedy = "Pass a run with chip_swimlane_records.json files, PyTorch profiler traces or \
                  *.xplane.pb files. A converted trace is not an input";
    Failure::NoCaptures(ReadError::new(path, cause, remedy))
}

/// The request's options with the rules file that applies to `job`: the one that was named, else
/// the nearest at or above the run's folder, else the one in the current folder.
fn options_for(job: &Run, request: &Request) -> Result<swimlane_timeline::Options, ReadError> {
    let nearest = || {
        let root = job.root.canonicalize().unwrap_or_else(|_| job.root.clone());
        let folders =
            [job.root.as_path()].into_iter().chain(root.ancestors()).chain([Path::new("")]);
        folders.map(|folder| folder.join(Rules::FILE_NAME)).find(|file| file.is_file())
    };
    let mut options = request.merge.clone();
    if let Some(file) = request.rules_file.clone().or_else(nearest) {
        let Rules { declared, no_infer } = Rules::read(&file)?;
        options.rules.declared.extend(declared);
        options.rules.no_infer |= no_infer;
    }
    Ok(options)
}
