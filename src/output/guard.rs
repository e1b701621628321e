//! Never writing over an input.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use swimlane_capture::text_head;

use super::ends_in;
use crate::failure::Failure;
use crate::plan::Plan;

/// The files that a trace must not replace. Paths are resolved, so that a link changes nothing.
pub(crate) struct OverwriteGuard {
    /// The captures, and the files that were named on the command line.
    inputs: HashSet<PathBuf>,
    /// The runs' folders, in which only a trace may be replaced: anything else may be a graph, a
    /// name map or a log.
    folders: HashSet<PathBuf>,
}

impl OverwriteGuard {
    pub(crate) fn new(plan: &Plan) -> Self {
        let (request, read) = (&plan.request, &plan.request.read);
        let named = [&read.func_names, &read.kernel_config, &read.deps_json, &request.rules_file];
        let named = named.into_iter().flatten().chain(&read.host_logs).chain(&request.paths);
        let sources =
            plan.runs.iter().flat_map(|run| &run.input.sources).map(|source| &source.path);
        let roots = plan.runs.iter().map(|run| &run.input.root);
        let resolve = |path: &PathBuf| path.canonicalize().ok();
        Self {
            inputs: named.chain(sources).filter_map(resolve).collect(),
            folders: roots.filter_map(resolve).collect(),
        }
    }

    pub(crate) fn allow(&self, path: &Path) -> Result<(), Failure> {
        let refuse = |cause: &str, remedy| {
            Err(Failure::Write { path: path.to_owned(), cause: cause.to_owned(), remedy })
        };
        if is_standard_output(path) {
            let cause = "it is the standard output, where the summary goes";
            return refuse(cause, "Name a file of its own with `-o FILE`");
        }
        let Some(real) = path.canonicalize().ok().filter(|real| real.is_file()) else {
            return Ok(());
        };
        let is_empty = real.metadata().is_ok_and(|file| file.len() == 0);
        let in_a_run = real.ancestors().any(|folder| self.folders.contains(folder));
        let cause = match ExistingFile::of(&real) {
            _ if self.inputs.contains(&real) => "it is one of the inputs",
            ExistingFile::Converted => return Ok(()),
            ExistingFile::Unknown if is_empty || !in_a_run => return Ok(()),
            ExistingFile::Data | ExistingFile::Unknown => {
                "it is a file of a run, and not a converted trace"
            }
        };
        refuse(cause, "Inputs are never changed; name another file with `-o FILE`")
    }
}

/// Whether `path` is the file or pipe that results are printed to. Sharing `/dev/null` does no harm.
#[cfg(unix)]
fn is_standard_output(path: &Path) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    let identity = |path: &Path| {
        let found = path.metadata().ok().filter(|found| !found.file_type().is_char_device())?;
        Some((found.dev(), found.ino()))
    };
    identity(path).is_some_and(|own| Some(own) == identity(Path::new("/dev/stdout")))
}

#[cfg(not(unix))]
fn is_standard_output(_: &Path) -> bool {
    false
}

/// What an existing file seems to be.
enum ExistingFile {
    /// A trace of ours or of simpler's converter.
    Converted,
    /// A log, a program or JSON, such as a capture given alone reads from the folders around it.
    Data,
    Unknown,
}

impl ExistingFile {
    fn of(path: &Path) -> Self {
        let text = text_head(path);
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
