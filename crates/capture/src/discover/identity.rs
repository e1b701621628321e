//! What a format's probe can tell about a file without parsing its events.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use swimlane_clock::Span;

use super::path_hints::process_number;

/// The most ranks that any input may state. It is far above any real job.
pub(crate) const MAX_WORLD_SIZE: u32 = 1 << 20;
/// Events further apart than this are taken to be of different runs, not of clocks that are off.
pub(super) const MAX_GAP_NS: i64 = 60_000_000_000;

/// What a file is to one format.
pub(crate) enum Probe {
    /// Its captures: one, or several that are each a part of the file. A damaged one counts, so that
    /// it is reported and not passed over.
    Captures(Vec<Identity>),
    /// It looks like a capture, but cannot be used for this reason.
    Unusable(&'static str),
    /// None of its files.
    Other,
}

/// Hints on where one file belongs. Any of them may be missing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    pub(crate) path: PathBuf,
    /// Which of the file's captures it is, in a format that keeps several in one.
    pub(crate) part: Option<u64>,
    /// The folder that the file shares with those of the other ranks.
    pub(crate) run_folder: PathBuf,
    /// The folder that the profiler made for one profiling window, if it makes such folders.
    pub(crate) session: Option<PathBuf>,
    pub(crate) process: Process,
    pub(crate) world_size: Option<u32>,
    /// How many ranks the job had at least, in a format that states no world size. The files of one
    /// job may differ in this.
    pub(crate) least_world_size: Option<u32>,
    /// The communication library that it names, such as `nccl`.
    pub(crate) backend: Option<String>,
    pub(crate) host: Option<String>,
    /// What it covers of its host's wall clock, in Unix nanoseconds.
    pub(crate) times: Option<Span>,
    /// Whether `times` is when the profiler was on, and not just the range of some events' starts.
    pub(crate) has_exact_times: bool,
    /// The least and the greatest number of a step in it.
    pub(crate) steps: Option<RangeInclusive<i64>>,
    /// Whether `times` and `steps` cover only the start of the file.
    pub(crate) is_partial: bool,
    /// Whether it shows work on a device.
    pub(crate) has_device_work: bool,
    /// Whether it seems to hold the events of several ranks, put together by another tool.
    pub(crate) is_merged: bool,
    /// Whether only its host's name tells it from the files of another job.
    pub(crate) is_grouped_by_host: bool,
    /// The rank that its records imply. Only a digest knows this without reading them.
    pub(crate) rank_from_records: Option<u32>,
}

/// Which process wrote a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Process {
    /// The one with this rank, as the file or its path says.
    Rank(u32),
    /// The format records no ranks. All files of one process have this path in common: the folder
    /// that it was told to write to, and the name that it gives its files.
    Named(PathBuf),
    /// A rank is expected, and nothing gives it.
    #[default]
    Unknown,
    /// It does not matter, since the file cannot be merged with any other.
    Alone,
}

impl Identity {
    /// A file of which nothing is known but where it lies.
    pub(crate) fn new(path: &Path, run_folder: &Path) -> Self {
        Self { path: path.to_owned(), run_folder: run_folder.to_owned(), ..Self::default() }
    }

    /// The rank, if it is known for certain.
    pub(crate) fn rank(&self) -> Option<u32> {
        if let Process::Rank(rank) = self.process { Some(rank) } else { None }
    }

    /// The name of its process, in a format that records no ranks.
    pub(crate) fn process_name(&self) -> Option<&Path> {
        if let Process::Named(name) = &self.process { Some(name) } else { None }
    }

    /// The rank, or else the number of its process's folder, such as `proc1`.
    pub(crate) fn likely_rank(&self) -> Option<u32> {
        self.rank().or_else(|| process_number(self.process_name()?.parent()?))
    }

    pub(crate) fn start(&self) -> Option<i64> {
        self.times.map(|times| times.start.0)
    }

    /// The nanoseconds between the times of two files. It is negative if they overlap.
    pub(crate) fn gap_to(&self, other: &Self) -> Option<i64> {
        let (own, other) = self.times.zip(other.times)?;
        Some(own.start.max(other.start) - own.end.min(other.end))
    }

    /// Whether the two could be of one run, on clocks that are somewhat off.
    pub(crate) fn is_near(&self, other: &Self) -> bool {
        self.gap_to(other).is_none_or(|gap| gap <= MAX_GAP_NS)
    }

    /// Whether both profilers were on at once. Where only the events' times are known, consecutive
    /// windows can touch, so the two must share half of the shorter one.
    pub(crate) fn coincides_with(&self, other: &Self) -> bool {
        self.times.zip(other.times).is_some_and(|(own, others)| {
            let least =
                if self.has_exact_times { 1 } else { own.length().min(others.length()) / 2 };
            self.gap_to(other).is_some_and(|gap| -gap >= least)
        })
    }
}
