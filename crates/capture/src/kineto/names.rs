//! The names that PyTorch's and Ascend's profilers give their files and folders.

use std::path::Path;

use crate::discover::path_hints::{
    self, file_name, name, near_folders, number, rank_in, shared_name, words,
};
use crate::discover::walk::Search;

const TRACE_ENDING: &str = ".pt.trace.json";
/// Ascend's profiler makes a folder with this ending for each process.
const ASCEND_FOLDER_ENDING: &str = "_ascend_pt";
/// It writes `profiler_info_<rank>.json` into that folder.
const ASCEND_INFO: &str = "profiler_info_";

/// Whether the file has a name that the profilers give their traces.
pub(super) fn is_named_as_trace(path: &Path) -> bool {
    let is_sglang = name(path).ends_with(".trace.json") && name(path).contains("-TP-");
    name(path).ends_with(TRACE_ENDING) || name(path) == "trace_view.json" || is_sglang
}

/// Whether the name says that the file is a merge, and gives no sign of a single process.
pub(super) fn is_named_as_merged(path: &Path) -> bool {
    let is_merged =
        |word: &str| ["merged", "combined"].iter().any(|it| word.eq_ignore_ascii_case(it));
    words(name(path)).any(is_merged) && shared_name(path) == name(path)
}

/// The rank that Ascend's file beside the trace gives, or else the path.
pub(super) fn rank(path: &Path, search: &Search<'_>) -> Option<u32> {
    let mut infos = near_folders(path).take(2).flat_map(|dir| search.files_in(dir, ASCEND_INFO));
    let from_info =
        infos.find_map(|info| number(file_name(info)[ASCEND_INFO.len()..].strip_suffix(".json")?));
    from_info.or_else(|| path_hints::rank(path))
}

/// Whether the folder called `name` holds only the output of `rank`.
pub(super) fn is_rank_folder(name: &str, rank: Option<u32>) -> bool {
    name.ends_with(ASCEND_FOLDER_ENDING) || (rank.is_some() && rank_in(name) == rank)
}

/// The host of `<host>_<pid>.<time>.pt.trace.json` or `<host>_<pid>_<time>_ascend_pt`, the default
/// names. Users can choose others of the same shape, so the pid must be one that the trace holds.
pub(super) fn host(path: &Path, has_pid: impl Fn(i64) -> bool) -> Option<String> {
    let (worker, _time) = match name(path).strip_suffix(TRACE_ENDING) {
        Some(stem) => stem.rsplit_once('.')?,
        None => {
            let mut folders = near_folders(path).map(file_name);
            folders.find_map(|name| name.strip_suffix(ASCEND_FOLDER_ENDING))?.rsplit_once('_')?
        }
    };
    let (host, pid) = worker.split_once('_')?;
    let chosen = host.is_empty() || host.starts_with("rank") || rank_in(host).is_some();
    (!chosen && has_pid(pid.parse().ok()?)).then(|| host.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_default_name_gives_the_host() {
        for (path, expected) in [
            ("gpu-1.lab_4711.1694128201545.pt.trace.json.gz", Some("gpu-1.lab")),
            ("npu2_4711_20250109_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json", Some("npu2")),
            ("worker0_step_4711.1694128201545.pt.trace.json", None),
            ("rank0_4711.1694128201545.pt.trace.json", None),
            ("step_12.1694128201545.pt.trace.json", None),
        ] {
            assert_eq!(host(Path::new(path), |pid| pid == 4711).as_deref(), expected, "{path}");
        }
    }
}
