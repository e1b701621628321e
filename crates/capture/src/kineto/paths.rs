//! What the names of a trace and of its folders say.

use std::path::Path;

const ASCEND_RANK_FOLDER: &str = "_ascend_pt";
/// How far above a trace its rank's folder can be.
const MAX_DEPTH: usize = 3;

pub(super) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The name without `.gz`.
pub(super) fn unzipped_name(path: &Path) -> &str {
    name(path).strip_suffix(".gz").unwrap_or(name(path))
}

/// Whether the file has a name that the profilers give their traces.
pub(super) fn is_named_as_trace(path: &Path) -> bool {
    let name = unzipped_name(path);
    name.ends_with(".pt.trace.json") || name == "trace_view.json"
}

/// The rank in the name of the file or of a folder just above it.
pub(super) fn rank(path: &Path) -> Option<u32> {
    path.ancestors().take(1 + MAX_DEPTH).find_map(|part| rank_in(name(part)))
}

/// The folder above the file that holds only its rank's output, if there is one.
pub(super) fn rank_folder(path: &Path, rank: Option<u32>) -> Option<&Path> {
    path.ancestors().skip(1).take(MAX_DEPTH).find(|folder| {
        let name = name(folder);
        name.ends_with(ASCEND_RANK_FOLDER) || (rank.is_some() && rank_in(name) == rank)
    })
}

/// The rank of the `profiler_info_<rank>.json` that Ascend's profiler writes for each process.
pub(super) fn rank_of_info_file(path: &Path) -> Option<u32> {
    name(path).strip_prefix("profiler_info_")?.strip_suffix(".json")?.parse().ok()
}

/// The host of `<host>_<pid>.<time>.pt.trace.json` or `<host>_<pid>_<time>_ascend_pt`, the default
/// names. Users can choose others of the same shape, so the pid must be one that the trace holds.
pub(super) fn host(path: &Path, has_pid: impl Fn(i64) -> bool) -> Option<String> {
    let (worker, _time) = match unzipped_name(path).strip_suffix(".pt.trace.json") {
        Some(stem) => stem.rsplit_once('.')?,
        None => {
            name(rank_folder(path, None)?).strip_suffix(ASCEND_RANK_FOLDER)?.rsplit_once('_')?
        }
    };
    let (host, pid) = worker.split_once('_')?;
    let chosen = host.is_empty() || host.starts_with("rank") || rank_in(host).is_some();
    (!chosen && has_pid(pid.parse().ok()?)).then(|| host.to_owned())
}

/// `rank3`, `rank-3`, `rank_3` or `worker3`, at the start of a word. `worker-3` is usually a host.
fn rank_in(name: &str) -> Option<u32> {
    let name = name.to_ascii_lowercase();
    ["rank", "rank-", "rank_", "rank=", "worker"].into_iter().find_map(|prefix| {
        name.match_indices(prefix).find_map(|(at, _)| {
            let starts_word = !name[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
            let digits = name[at + prefix.len()..].split(|c: char| !c.is_ascii_digit()).next()?;
            digits.parse().ok().filter(|_| starts_word)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_name_gives_the_rank() {
        for (path, expected) in [
            ("run/sampled_rank-1.json.gz", Some(1)),
            ("rank7/worker3_step_12.169.pt.trace.json", Some(3)),
            ("Rank_12_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json", Some(12)),
            ("8rank_2024/rank_unavailable.json", None),
            ("worker-3_4711.169.pt.trace.json", None),
        ] {
            assert_eq!(rank(Path::new(path)), expected, "{path}");
        }
    }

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
