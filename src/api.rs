//! The library's own types. They are released, so they expose nothing of the internal crates.

use std::path::{Path, PathBuf};

use swimlane_report::{self as report, Printable};

use crate::cli::parse_dispatch;
use crate::convert::{OutputOptions, convert};
use crate::failure::Failure;
use crate::plan::Request;

/// What [`merge`] should do. The default merges every dispatch into its run's folder.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The one dispatch to merge, as for `--dispatch`: `d3`, or a name that `list` prints.
    pub dispatch: Option<String>,
    /// The file or folder to write to, as for `-o`.
    pub output: Option<PathBuf>,
    /// Whether to refuse a dispatch that has an assumption or a warning, as for `--strict`.
    pub strict: bool,
}

/// What [`merge`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Merged {
    /// Each dispatch, merged or not.
    pub dispatches: Vec<Dispatch>,
    /// The whole report, as `--json` prints it.
    pub json: String,
}

/// What became of one dispatch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dispatch {
    /// Its name, such as `d3`.
    pub name: String,
    /// Whether it was merged.
    pub status: Status,
    /// Its trace, if it was merged.
    pub output: Option<PathBuf>,
    /// Why it was not: the file, the cause and the remedy.
    pub problem: Option<String>,
    /// The most by which two ranks can be misplaced against each other, by recorded evidence.
    pub proven_ns: Option<u64>,
    /// The same, if the declared and inferred links are true.
    pub with_links_ns: Option<u64>,
    /// The rank that held the others up, unless that is undecided.
    pub late_rank: Option<u32>,
}

/// Whether a dispatch was merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Its trace was written.
    Merged,
    /// Its ranks cannot be placed truthfully, so no trace was written.
    Refused,
    /// One of its files could not be read or written.
    Failed,
}

/// Why [`merge`] came to no dispatch at all, such as a path that holds no captures.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
#[non_exhaustive]
pub struct Error(Failure);

/// Merges the captures at or below `path`, and writes a trace for each dispatch that can be placed.
///
/// A dispatch that is refused or unreadable is no error: see [`Dispatch::status`].
pub fn merge(path: impl AsRef<Path>, options: &Options) -> Result<Merged, Error> {
    let mut request = Request { paths: vec![path.as_ref().to_owned()], ..Request::default() };
    request.arguments.push(path.as_ref().display().to_string());
    if let Some(name) = &options.dispatch {
        request.arguments.extend(["--dispatch".to_owned(), name.clone()]);
        let choice = parse_dispatch(name).map_err(|cause| Error(Failure::Usage(cause)))?;
        (request.selector, request.read.form) = (Some(choice.selector), choice.form);
    }
    request.merge.strict = options.strict.then(Default::default);
    let mut target = OutputOptions { output: options.output.clone(), ..OutputOptions::default() };
    request.read.flows = target.default_flows();
    let plan = target.plan(request).map_err(Error)?;
    let report = convert(&plan, &target, |_| {}).map_err(Error)?.report;
    Ok(Merged {
        json: report.to_json(),
        dispatches: report.dispatches.into_iter().map(released).collect(),
    })
}

fn released(dispatch_report: report::Dispatch) -> Dispatch {
    Dispatch {
        status: match dispatch_report.status {
            report::Status::Merged => Status::Merged,
            report::Status::Refused => Status::Refused,
            report::Status::Failed => Status::Failed,
        },
        output: dispatch_report.output.map(PathBuf::from),
        problem: dispatch_report.refusal.map(|refusal| refusal.message).or(dispatch_report.error),
        proven_ns: dispatch_report.uncertainty_ns.proven,
        with_links_ns: dispatch_report.uncertainty_ns.with_links,
        late_rank: dispatch_report.late_rank,
        name: dispatch_report.name,
    }
}
