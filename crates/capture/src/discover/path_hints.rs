//! What the names of files and folders say, in the same words for every format.

use std::path::{Path, PathBuf};

use crate::compression;

/// How far above a trace its rank's folder can be.
const MAX_DEPTH: usize = 3;
/// What a rank follows, anywhere in a name. `worker-3` is missing, since that is usually a host.
const RANK_WORDS: [&str; 5] = ["rank", "rank-", "rank_", "rank=", "worker"];
/// What the number of a process or its host follows, at the end of a name. TPU hosts are `...-w-3`.
const PROCESS_WORDS: [&str; 8] = ["rank", "proc", "process", "worker", "w", "task", "host", "node"];
/// What a rank's coordinates follow, as in SGLang's `-TP-1-DP-0` and vLLM's `dp0_pp0_tp1_rank1`.
const COORDINATE_WORDS: [&str; 9] = ["rank", "worker", "tp", "dp", "pp", "ep", "cp", "dcp", "pcp"];
/// The stages of serving that can be profiled apart. SGLang calls the prefill `EXTEND`.
const STAGE_WORDS: [&str; 3] = ["prefill", "extend", "decode"];

/// The last part of `path`; empty if it has none, or that is not text.
pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The last part of `path` as it was before it was compressed.
pub(crate) fn name(path: &Path) -> &str {
    let name = file_name(path);
    compression::ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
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

/// The folder that the file at `path` shares with those of the other ranks. It is the one above the
/// rank's own folder, if the name of any near one says that it `is_own`.
pub(crate) fn run_folder(path: &Path, is_own: impl Fn(&str) -> bool) -> &Path {
    let own = near_folders(path).find(|folder| is_own(file_name(folder))).unwrap_or(path);
    own.parent().unwrap_or(own)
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

/// The runs of letters in `name`, as written.
pub(crate) fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic())
}

/// The stage of serving in a file's name, as written: the `DECODE` of `17-TP-0-DECODE.trace.json`.
pub(crate) fn stage(path: &Path) -> Option<&str> {
    words(name(path)).rfind(|word| STAGE_WORDS.iter().any(|stage| word.eq_ignore_ascii_case(stage)))
}

/// The data-parallel coordinate in a file's name, as written, such as `DP-1` or `dp1`.
pub(crate) fn replica(path: &Path) -> Option<&str> {
    coordinates(name(path)).find(|it| words(it).any(|word| word.eq_ignore_ascii_case("dp")))
}

/// What a file's name has in common with those of the other ranks: all but its coordinates, and
/// the time that PyTorch puts before `.pt.trace.json`.
pub(crate) fn shared_name(path: &Path) -> String {
    let stamped = name(path).strip_suffix(".pt.trace.json").and_then(|stem| stem.rsplit_once('.'));
    let name = stamped.map_or(name(path), |(stem, _time)| stem);
    coordinates(name).fold(name.to_owned(), |name, coordinate| name.replacen(coordinate, "", 1))
}

/// Each of the [`COORDINATE_WORDS`] in `name` that has a number, with that number.
fn coordinates(name: &str) -> impl Iterator<Item = &str> {
    let is_word_start =
        move |&at: &usize| !name[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    name.char_indices().map(|(at, _)| at).filter(is_word_start).filter_map(|at| {
        let word = words(&name[at..]).next()?;
        COORDINATE_WORDS.iter().find(|known| word.eq_ignore_ascii_case(known))?;
        let digits = name[at + word.len()..].trim_start_matches(['-', '_', '=']);
        let after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        (after.len() < digits.len()).then(|| &name[at..name.len() - after.len()])
    })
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
    fn a_server_s_name_has_a_replica_a_stage_and_a_part_that_all_ranks_share() {
        for (name, expected) in [
            (
                "decode-17.5-TP-1-DP-12-EXTEND.trace.json.gz",
                (Some("DP-12"), Some("EXTEND"), "decode-17.5---EXTEND.trace.json"),
            ),
            ("dp1_pp0_tp1_rank1.169.pt.trace.json.zst", (Some("dp1"), None, "___")),
            ("fsdp2_decoder_4711.169.pt.trace.json", (None, None, "fsdp2_decoder_4711")),
        ] {
            let path = Path::new(name);
            assert_eq!((replica(path), stage(path), &*shared_name(path)), expected);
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
