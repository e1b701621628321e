//! Never writing over an input.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use swimlane_capture::text_head;

use super::ends_in;
use crate::failure::Failure;
use crate::plan::{Plan, Request};

/// The files that a trace must not replace. Paths are resolved, so that a link changes nothing.
pub(crate) struct Guard {
    /// The captures, and the files that were named on the command line.
    inputs: HashSet<PathBuf>,
    /// The runs' folders, in which only a trace may be replaced: anything else may be a graph, a
    /// name map or a log.
    folders: HashSet<PathBuf>,
}

impl Guard {
    pub(crate) fn new(plan: &Plan, request: &Request) -> Self {
        let read = &request.read;
        let named = [&read.func_names, &read.kernel_config, &read.deps_json, &request.rules_file];
        let named = named.into_iter().flatten().chain(&read.host_logs).chain(&request.paths);
        let sources = plan.runs.iter().flat_map(|run| &run.job.sources).map(|source| &source.path);
        let roots = plan.runs.iter().map(|run| &run.job.root);
        let resolve = |path: &PathBuf| path.canonicalize().ok();
        Self {
            inputs: named.chain(sources).filter_map(resolve).collect(),
            folders: roots.filter_map(resolve).collect(),
        }
    }

    pub(crate) fn allow(&self, path: &Path) -> Result<(), Failure> {
        let has_content = path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
        let Some(real) = path.canonicalize().ok().filter(|_| has_content) else { return Ok(()) };
        let in_a_run = real.ancestors().any(|folder| self.folders.contains(folder));
        let cause = match Content::of(&real) {
            _ if self.inputs.contains(&real) => "it is one of the inputs",
            Content::Converted => return Ok(()),
            Content::Unknown if !in_a_run => return Ok(()),
            Content::Data | Content::Unknown => "it is a file of a run, and not a converted trace",
        };
        let remedy = "Inputs are never changed; name another file with `-o FILE`";
        Err(Failure::Write { path: path.to_owned(), cause: cause.to_owned(), remedy })
    }
}

/// What an existing file seems to be.
enum Content {
    /// A trace of ours or of simpler's converter.
    Converted,
    /// A log, a program or JSON, such as a capture given alone reads from the folders around it.
    Data,
    Unknown,
}

impl Content {
    fn of(path: &Path) -> Self {
        let text = text_head(path).unwrap_or_default();
        let name = path.file_name().unwrap_or_default().to_string_lossy();

        let is_events = text.contains("\"traceEvents\"");
        let is_packets = text.starts_with('\n') && text.contains(|c| c < '\t');
        // Both converters name their JSON's processes in this category; no profiler does.
        if (is_events && text.contains("\"__metadata\""))
            || (is_packets && !name.contains(".xplane."))
            || name.contains(".pftrace")
        {
            Self::Converted
        } else if ["log", "py", "toml"].iter().any(|ending| ends_in(path, ending))
            || text.contains("[STRACE]")
            || (!is_events
                && ["\"tasks\"", "\"run_id\"", "\"level\""].iter().any(|key| text.contains(key)))
        {
            Self::Data
        } else {
            Self::Unknown
        }
    }
}
