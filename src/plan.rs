//! Turns what the user asked for into a list of dispatches, and each dispatch into a timeline.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use swimlane_capture::{
    DispatchCaptures, Inventory, ReadError, ReadOptions, Run, Unused, discover,
};
use swimlane_report::{self as report, Report};
use swimlane_timeline::{
    Advice, Dispatch, RankSet, Refusal, Replayed, Rules, Selector, Timeline, dispatches, wording,
};

use crate::failure::{Failure, blame_memory_on};
use crate::newest::newest_run;

/// What to read, and how to merge it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    /// The paths that the user gave. If there are none, the newest run is taken.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) selector: Option<Selector>,
    pub(crate) ranks: Option<RankSet>,
    pub(crate) replayed: Replayed,
    pub(crate) read: ReadOptions,
    pub(crate) merge: swimlane_timeline::Options,
    /// The rules file, if it is not to be looked for.
    pub(crate) rules_file: Option<PathBuf>,
    /// The arguments of the command that asked for this, for advice on how to change it.
    pub(crate) arguments: Vec<String>,
}

/// The dispatches that a request means. No records have been parsed yet.
pub(crate) struct Plan {
    pub(crate) request: Request,
    pub(crate) runs: Vec<PlannedRun>,
    pub(crate) unused: Vec<Unused>,
}

/// One run's chosen dispatches.
pub(crate) struct PlannedRun {
    pub(crate) input: Run,
    pub(crate) dispatches: Vec<Dispatch>,
    options: swimlane_timeline::Options,
}

/// One dispatch that is to be merged, with the run that it belongs to.
#[derive(Clone, Copy)]
pub(crate) struct DispatchWork<'a> {
    pub(crate) request: &'a Request,
    pub(crate) run: &'a PlannedRun,
    pub(crate) dispatch: &'a Dispatch,
}

impl Plan {
    pub(crate) fn new(request: &Request) -> Result<Self, Failure> {
        request.paths.iter().take(1).for_each(|path| blame_memory_on(path, 0));
        let Inventory { runs: found_runs, mut unused } = match request.paths.as_slice() {
            [] => newest_run(&request.read)?,
            paths => discover(paths, &request.read)?,
        };
        if found_runs.is_empty() {
            return Err(no_captures(&request.paths, &unused));
        }
        let mut runs = Vec::new();
        let mut available = Vec::new();
        for input in found_runs {
            let mut found = dispatches(&input, request.ranks.as_ref());
            if let Some(selector) = &request.selector {
                available.extend(found.iter().map(|dispatch| dispatch.name.clone()));
                found = selector.pick(found).into_iter().collect();
            }
            if found.is_empty() {
                let reason = "it has none of the chosen dispatches or ranks".to_owned();
                unused.push(Unused { path: input.root, reason });
            } else {
                let options = options_for(&input, request)?;
                runs.push(PlannedRun { input, dispatches: found, options });
            }
        }
        match (&request.selector, &request.ranks) {
            _ if !runs.is_empty() => Ok(Self { request: request.clone(), runs, unused }),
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

    pub(crate) fn work(&self) -> impl Iterator<Item = DispatchWork<'_>> {
        let request = &self.request;
        self.runs.iter().flat_map(move |run| {
            run.dispatches.iter().map(move |dispatch| DispatchWork { request, run, dispatch })
        })
    }

    /// The report on `dispatches`, which says what was not used.
    pub(crate) fn report(&self, dispatches: Vec<report::Dispatch>) -> Report {
        let unused = self.unused.iter().map(|Unused { path, reason }| report::Unused {
            path: path.display().to_string(),
            reason: reason.clone(),
        });
        Report::new(dispatches, unused.collect())
    }
}

impl DispatchWork<'_> {
    /// Reads and merges the dispatch. The error is its part of the report, which says why it was
    /// refused or could not be read.
    pub(crate) fn merge(self) -> Result<Timeline, Box<report::Dispatch>> {
        let Self { request, run, dispatch } = self;
        let files = BTreeSet::from_iter(dispatch.members.iter().map(|&it| run.input.file(it)));
        if let Some(largest) = files.iter().max_by_key(|it| it.metadata().map_or(0, |it| it.len()))
        {
            blame_memory_on(largest, files.len() - 1);
        }
        let unreadable = |error| self.failed(&self.with_way_on(error).into());
        let sample = dispatch.sample(&run.input, request.replayed).map_err(unreadable)?;
        let dispatch = sample.as_ref().unwrap_or(dispatch);
        let captures = match dispatch.members.as_slice() {
            [] => DispatchCaptures::default(),
            members => run.input.read(members).map_err(unreadable)?,
        };
        swimlane_timeline::merge(dispatch, captures, &run.options).map_err(|refused| {
            let report = self.refused(&refused.refusal, &refused.alone);
            Box::new(self.advised(report, refused.advice.as_deref()))
        })
    }

    /// The dispatch's part of a report, with no trace written.
    pub(crate) fn report(self) -> report::Dispatch {
        self.merge().map_or_else(|stopped| *stopped, |timeline| self.merged(&timeline))
    }

    pub(crate) fn merged(self, timeline: &Timeline) -> report::Dispatch {
        self.advised(self.in_run(report::Dispatch::merged(timeline)), timeline.advice.as_ref())
    }

    fn advised(self, mut report: report::Dispatch, advice: Option<&Advice>) -> report::Dispatch {
        if let Some(advice) = advice {
            // Whatever follows `--` is a path.
            let given = &self.request.arguments;
            let (flags, paths) = given.split_at(given.iter().take_while(|it| *it != "--").count());
            let arguments = [flags, &advice.flags, paths].concat();
            report.advise(advice, format!("swimlane-merge {}", shell_words::join(arguments)));
        }
        report
    }

    pub(crate) fn refused(self, refusal: &Refusal, alone: &[Timeline]) -> report::Dispatch {
        self.in_run(report::Dispatch::refused(&self.dispatch.name, refusal, alone))
    }

    pub(crate) fn failed(self, failure: &Failure) -> report::Dispatch {
        self.in_run(report::Dispatch::failed(&self.dispatch.name, &failure.to_string()))
    }

    /// The size of its records files.
    pub(crate) fn bytes(self) -> u64 {
        let paths = self.dispatch.members.iter().map(|&member| self.run.input.file(member));
        paths.filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum()
    }

    /// Adds to `error` how to merge the ranks that could be read, if it is about some ranks' own
    /// files.
    fn with_way_on(self, mut error: ReadError) -> ReadError {
        let unreadable = error.also_unreadable.iter().chain([&error.path]);
        let unreadable: HashSet<_> = unreadable.map(PathBuf::as_path).collect();
        let (run, members) = (&self.run.input, self.dispatch.members.iter().copied());
        let (failed, readable): (Vec<_>, Vec<_>) =
            members.partition(|&member| unreadable.contains(run.file(member)));
        let [failed, readable] =
            [failed, readable].map(|it| Vec::from_iter(it.into_iter().map(|at| &run.sources[at])));
        if !failed.is_empty() && !readable.is_empty() {
            let without = wording::ranks(&Vec::from_iter(failed.iter().filter_map(|it| it.rank)));
            let rest =
                wording::choosing(readable.iter().filter_map(|it| Some((it.rank?, &*it.path))));
            error.remedy = format!("{}. To go on without {without}, give {rest}", error.remedy);
        }
        error
    }

    fn in_run(self, mut dispatch_report: report::Dispatch) -> report::Dispatch {
        dispatch_report.run = Some(self.run.input.root.display().to_string());
        let sources = self.dispatch.members.iter().map(|&member| &self.run.input.sources[member]);
        let programs: BTreeSet<_> = sources.filter_map(|source| source.program.as_ref()).collect();
        dispatch_report.program =
            programs.first().filter(|_| programs.len() == 1).copied().cloned();
        dispatch_report
    }
}

pub(crate) fn no_captures(paths: &[PathBuf], unused: &[Unused]) -> Failure {
    let path = paths.first().map_or(Path::new("."), PathBuf::as_path);
    let mut cause = if path.is_file() { "not a capture" } else { "no captures found" }.to_owned();
    if !unused.is_empty() {
        let passed_over = unused.iter().map(|u| format!("{}: {}", u.path.display(), u.reason));
        cause = format!("{cause} ({})", wording::list(passed_over, "; "));
    }
    let remedy = "Pass a run with chip_swimlane_records.json files, PyTorch profiler traces, \
                  *.xplane.pb files, Flight Recorder dumps, Nsight Systems or Ascend databases, or \
                  digests. A converted trace is not an input";
    Failure::NoCaptures(ReadError::new(path, cause, remedy))
}

/// The request's options with the rules file that applies to `input`: the one that was named, else
/// the nearest at or above the run's folder, else the one in the current folder.
fn options_for(input: &Run, request: &Request) -> Result<swimlane_timeline::Options, ReadError> {
    let nearest = || {
        let root = input.root.canonicalize().unwrap_or_else(|_| input.root.clone());
        let folders =
            [input.root.as_path()].into_iter().chain(root.ancestors()).chain([Path::new("")]);
        folders.map(|folder| folder.join(Rules::FILE_NAME)).find(|file| file.is_file())
    };
    let mut options = request.merge.clone();
    if let Some(file) = request.rules_file.clone().or_else(nearest) {
        let Rules { declared, no_infer, align } = Rules::read(&file)?;
        options.rules.declared.extend(declared);
        options.rules.no_infer |= no_infer;
        options.rules.align = options.rules.align.or(align);
    }
    Ok(options)
}
