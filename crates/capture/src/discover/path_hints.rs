//! What the names of files and folders say, in the same words for every format.

use std::path::{Path, PathBuf};

/// How far above a trace its rank's folder can be.
const MAX_DEPTH: usize = 3;
/// What a rank follows, anywhere in a name. `worker-3` is missing, since that is usually a host.
const RANK_WORDS: [&str; 5] = ["rank", "rank-", "rank_", "rank=", "worker"];
/// What the number of a process or its host follows, at the end of a name. TPU hosts are `...-w-3`.
const PROCESS_WORDS: [&str; 8] = ["rank", "proc", "process", "worker", "w", "task", "host", "node"];

/// The last part of `path`; empty if it has none, or that is not text.
pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The last part of `path` as it was before it was compressed.
pub(crate) fn name(path: &Path) -> &str {
    file_name(path).strip_suffix(".gz").unwrap_or(file_name(path))
}

/// The `N` of a file or folder that is called exactly `<prefix>N`.
pub(crate) fn numbered(path: &Path, prefix: &str) -> Option<u32> {
    number(file_name(path).strip_prefix(prefix)?)
}

/// The value of `digits`, which may have no sign.
pub(crate) fn number<T: std::str::FromStr>(digits: &str) -> Option<T> {
    digits.bytes().all(|digit| digit.is_ascii_digit()).then(|| digits.parse().ok())?
}

/// The rank in the name of the file at `path`, or else of the nearest folder above it.
pub(crate) fn rank(path: &Path) -> Option<u32> {
    path.ancestors().take(1 + MAX_DEPTH).find_map(|part| rank_in(file_name(part)))
}

/// The folders above the file at `path` that may be its rank's own, the nearest first.
pub(crate) fn near_folders(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).take(MAX_DEPTH)
}

/// The rank in a name such as `rank3`, `sampled_rank-3.json` or `worker3_step_12`.
pub(crate) fn rank_in(name: &str) -> Option<u32> {
    let name = name.to_ascii_lowercase();
    RANK_WORDS.into_iter().find_map(|word| {
        name.match_indices(word).find_map(|(at, _)| {
            let starts_word = !name[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
            let digits = name[at + word.len()..].split(|c: char| !c.is_ascii_digit()).next()?;
            digits.parse().ok().filter(|_| starts_word)
        })
    })
}

/// The number at the end of a name such as `proc0`, `node_1` or `t1v-n-5e1f-w-3`. It may be a
/// host's, so it serves as a rank only where one process drives all the devices of a host.
pub(crate) fn process_number(path: &Path) -> Option<u32> {
    let name = file_name(path);
    let before = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let words = before.trim_end_matches(['_', '-', '=']);
    let word = words.rsplit(|c: char| !c.is_ascii_alphabetic()).next()?;
    PROCESS_WORDS.iter().find(|known| word.eq_ignore_ascii_case(known))?;
    name[before.len()..].parse().ok()
}

/// The folder that holds `path`. Unlike [`Path::parent`], it can always be opened.
pub(crate) fn parent(path: &Path) -> PathBuf {
    match (path.file_name(), path.parent()) {
        (Some(_), Some(parent)) if parent.as_os_str().is_empty() => PathBuf::from("."),
        (Some(_), Some(parent)) => parent.to_owned(),
        _ => path.join(".."),
    }
}

/// `path` with links resolved, for telling whether two paths are one.
pub(crate) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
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
    fn a_process_s_number_follows_a_whole_word() {
        for (name, number) in [
            ("proc0", Some(0)),
            ("train_Rank-12", Some(12)),
            ("t1v-n-5e1f-w-3", Some(3)),
            ("jax08_cpu2", None),
            ("preprocess2", None),
            ("gpu_multi_worker_6003x", None),
            ("worker", None),
        ] {
            assert_eq!(process_number(Path::new(name)), number, "{name}");
        }
    }
}
