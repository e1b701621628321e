//! Which files belong together, and the rank of each. A file records neither.
//!
//! A process writes `<logdir>/plugins/profile/<time>/<host>.xplane.pb` for each profiling window.
//! Processes that share a host need a logdir each, such as `run/proc0`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::clock::Window;
use super::peek::{Outline, cpu_process};

/// The words that a process's number follows in a name. TPU hosts are called `...-w-3`.
const RANK_WORDS: [&str; 8] = ["rank", "proc", "process", "worker", "w", "task", "host", "node"];

/// One XSpace file.
#[derive(Debug)]
pub(super) struct File {
    pub(super) path: PathBuf,
    pub(super) outline: Outline,
}

/// A file's rank, by what it rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RankFrom {
    Path(u32),
    Devices(u32),
    /// A guess.
    Order(u32),
}

/// What is the same for all the files that one process wrote: its logdir and its file name.
type Process<'a> = (&'a Path, &'a str);

impl File {
    pub(super) fn stem(&self) -> &str {
        let name = self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        name.split_once(".xplane").map_or(name, |(stem, _)| stem)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The folder that the profiler made for one window, if the file is still in it.
    pub(super) fn session(&self) -> Option<&Path> {
        let folder = self.folder();
        folder.parent()?.ends_with("plugins/profile").then_some(folder)
    }

    /// The folder that the process was told to write to.
    pub(super) fn logdir(&self) -> &Path {
        self.session().and_then(|session| session.ancestors().nth(3)).unwrap_or(self.folder())
    }

    /// The folder that all the processes of its run are under.
    pub(super) fn run_folder(&self) -> &Path {
        self.folder_rank().and(self.logdir().parent()).unwrap_or(self.logdir())
    }

    pub(super) fn host(&self) -> Option<&str> {
        self.outline.host.as_deref().or_else(|| self.session().map(|_| self.stem()))
    }

    fn process(&self) -> Process<'_> {
        (self.logdir(), self.stem())
    }

    fn folder_rank(&self) -> Option<u32> {
        rank_in(self.logdir().file_name()?.to_str()?)
    }
}

/// The number at the end of a name such as `proc0`, `rank_1` or `t1v-n-5e1f-w-3`.
fn rank_in(name: &str) -> Option<u32> {
    let before = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let words = before.trim_end_matches(['_', '-', '=']);
    let word = words.rsplit(|c: char| !c.is_ascii_alphabetic()).next()?;
    RANK_WORDS.iter().find(|known| word.eq_ignore_ascii_case(known))?;
    name[before.len()..].parse().ok()
}

/// Sorts one run's files into profiling windows, earliest first. Each is a list of indexes.
pub(super) fn windows(files: &[File]) -> Vec<Vec<usize>> {
    let overlapping = by_overlap(files);
    if overlapping.len() < files.len() {
        return overlapping;
    }
    by_turn(files).unwrap_or(overlapping)
}

/// Files go together if they are in one session folder or were recorded at the same time. The
/// folders' names are no guide: they differ when the processes stop in different seconds.
fn by_overlap(files: &[File]) -> Vec<Vec<usize>> {
    let mut sessions = BTreeMap::<&Path, Vec<usize>>::new();
    for (index, file) in files.iter().enumerate() {
        sessions.entry(file.session().unwrap_or(&file.path)).or_default().push(index);
    }
    let hull =
        |a: Window, b: Window| Window { start: a.start.min(b.start), stop: a.stop.max(b.stop) };
    let timed = sessions.into_values().map(|members| {
        (members.iter().filter_map(|&member| files[member].outline.window).reduce(hull), members)
    });
    let mut sessions: Vec<_> = timed.collect();
    sessions.sort();

    let mut windows: Vec<Vec<usize>> = Vec::new();
    let (mut open_until, mut present) = (0, BTreeSet::new());
    for (window, members) in sessions {
        let processes = members.iter().map(|&member| files[member].process());
        let joins = window.is_some_and(|window| window.start < open_until)
            && processes.clone().all(|process| !present.contains(&process));
        match windows.last_mut().filter(|_| joins) {
            Some(last) => last.extend(&members),
            None => {
                windows.push(members.clone());
                (open_until, present) = (0, BTreeSet::new());
            }
        }
        open_until = open_until.max(window.map_or(0, |window| window.stop));
        present.extend(processes);
    }
    windows
}

/// Pairs the n-th files of rank folders, where the recorded times cannot be compared: they are
/// missing, or come from different hosts. On one host, windows that do not overlap are other runs.
fn by_turn(files: &[File]) -> Option<Vec<Vec<usize>>> {
    let mut ranks = BTreeMap::<u32, Vec<usize>>::new();
    for (index, file) in files.iter().enumerate() {
        ranks.entry(file.folder_rank()?).or_default().push(index);
    }
    let turns = files.len().checked_div(ranks.len())?;
    let hosts: BTreeSet<_> = files.iter().map(File::host).collect();
    let untimed = files.iter().any(|file| file.outline.window.is_none());
    let even = ranks.values().all(|own| own.len() == turns);
    let turn = |turn: usize| ranks.values().map(|own| own[turn]).collect();
    (even && (untimed || hosts.len() > 1)).then(|| (0..turns).map(turn).collect())
}

/// The rank of each file. One that is alone in its window has a rank only if its folder says so.
pub(super) fn ranks(files: &[File], windows: &[Vec<usize>]) -> Vec<Option<RankFrom>> {
    let mut ranks: Vec<_> = files.iter().map(|f| f.folder_rank().map(RankFrom::Path)).collect();
    let shared = || windows.iter().filter(|window| window.len() > 1);
    let rules: [fn(&File) -> Option<RankFrom>; 3] = [
        |file| file.folder_rank().map(RankFrom::Path),
        |file| rank_in(file.stem()).map(RankFrom::Path),
        |file| {
            let on_cpu = (!file.outline.has_devices).then_some(&file.path)?;
            cpu_process(on_cpu).map(RankFrom::Devices)
        },
    ];
    // One rule for all windows, so that a process keeps its number.
    let by_rule = rules.iter().find_map(|rule| {
        let mut numbered = Vec::new();
        for window in shared() {
            let mut taken = BTreeSet::new();
            for &index in window {
                let rank = rule(&files[index]).filter(|rank| taken.insert(rank.number()))?;
                numbered.push((index, rank));
            }
        }
        Some(numbered)
    });
    let numbered = by_rule.unwrap_or_else(|| in_order(files, shared().flatten().copied()));
    for (index, rank) in numbered {
        ranks[index] = Some(rank);
    }
    ranks
}

fn in_order(files: &[File], members: impl Iterator<Item = usize>) -> Vec<(usize, RankFrom)> {
    let mut processes = BTreeMap::<_, Vec<usize>>::new();
    for index in members {
        let file = &files[index];
        let host = file.host().unwrap_or_default();
        // Shorter names first puts `gpu9` before `gpu10`.
        processes.entry((host.len(), host, file.process())).or_default().push(index);
    }
    let numbered = processes.into_values().zip(0..).flat_map(|(own, number)| {
        own.into_iter().map(move |index| (index, RankFrom::Order(number)))
    });
    numbered.collect()
}

impl RankFrom {
    pub(super) fn number(self) -> u32 {
        let (Self::Path(number) | Self::Devices(number) | Self::Order(number)) = self;
        number
    }

    pub(super) fn basis(self) -> &'static str {
        match self {
            Self::Path(_) => "the path",
            Self::Devices(_) => "the device ordinals",
            Self::Order(_) => "the order of the host names and paths (a guess)",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_follows_a_whole_word() {
        for (name, rank) in [
            ("proc0", Some(0)),
            ("train_Rank-12", Some(12)),
            ("t1v-n-5e1f-w-3", Some(3)),
            ("jax08_cpu2", None),
            ("preprocess2", None),
            ("gpu_multi_worker_6003x", None),
            ("worker", None),
        ] {
            assert_eq!(rank_in(name), rank, "{name}");
        }
    }
}
