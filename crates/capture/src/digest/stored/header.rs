//! The first block of a digest: what it was made from, and all that sorts it into a dispatch.

use std::path::{Path, PathBuf};

use swimlane_model::{Coverage, DispatchCaptures, Note, Rank, RankCensus, Source, Submission};

use super::notes::{StoredNote, phrase};
use super::{Checked, OUT_OF_RANGE, StoredSpan, UNKNOWN_KIND, numbered};
use crate::Run;
use crate::discover::identity::{Identity, MAX_WORLD_SIZE, Process};

/// One of `trace` and `host` is set.
#[derive(Clone, PartialEq, prost::Message)]
pub(in crate::digest) struct Header {
    /// The folder of the run that was digested.
    #[prost(string, tag = "1")]
    pub(in crate::digest) root: String,
    #[prost(message, required, tag = "2")]
    pub(in crate::digest) membership: Membership,
    /// A hash of the inputs' sizes and of the flags, by which a rerun sees that they have changed.
    #[prost(fixed64, tag = "3")]
    pub(in crate::digest) stamp: u64,
    /// How many blocks follow. Each is a capture.
    #[prost(uint64, tag = "4")]
    pub(in crate::digest) captures: u64,
    #[prost(message, optional, tag = "5")]
    pub(in crate::digest) trace: Option<TraceFile>,
    #[prost(message, optional, tag = "6")]
    pub(in crate::digest) host: Option<Host>,
}

/// A digest's place in its *set*: all the digests that one command writes of a run, in all shards.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub(in crate::digest) struct Membership {
    #[prost(fixed64, tag = "1")]
    pub(in crate::digest) set: u64,
    #[prost(uint32, tag = "2")]
    pub(in crate::digest) count: u32,
    #[prost(uint32, tag = "3")]
    pub(in crate::digest) position: u32,
    /// The `N` of `--shard I/N`. `I` is the position modulo this.
    #[prost(uint32, tag = "4")]
    pub(in crate::digest) shards: u32,
}

/// What one rank's file says of itself. Windows are worked out only when all digests are at hand.
#[derive(Clone, PartialEq, prost::Message)]
pub(in crate::digest) struct TraceFile {
    #[prost(string, tag = "1")]
    path: String,
    #[prost(string, tag = "2")]
    run_folder: String,
    #[prost(string, optional, tag = "3")]
    session: Option<String>,
    #[prost(uint32, tag = "4")]
    process_kind: u32,
    #[prost(uint32, tag = "5")]
    rank: u32,
    #[prost(string, tag = "6")]
    process_name: String,
    #[prost(uint32, optional, tag = "7")]
    world_size: Option<u32>,
    #[prost(string, optional, tag = "8")]
    backend: Option<String>,
    #[prost(string, optional, tag = "9")]
    host: Option<String>,
    #[prost(message, optional, tag = "10")]
    times: Option<StoredSpan>,
    #[prost(bool, tag = "11")]
    has_exact_times: bool,
    #[prost(sint64, optional, tag = "12")]
    first_step: Option<i64>,
    #[prost(sint64, optional, tag = "13")]
    last_step: Option<i64>,
    #[prost(bool, tag = "14")]
    has_device_work: bool,
    #[prost(uint32, optional, tag = "15")]
    rank_from_records: Option<u32>,
    /// Whether the user named it among other files, and so said that they belong together.
    #[prost(bool, tag = "16")]
    pub(in crate::digest) was_named: bool,
    #[prost(uint32, optional, tag = "17")]
    least_world_size: Option<u32>,
    #[prost(uint64, optional, tag = "18")]
    part: Option<u64>,
}

/// One host's part of a run whose ranks share files, and so are read together.
#[derive(Clone, PartialEq, prost::Message)]
pub(in crate::digest) struct Host {
    #[prost(message, repeated, tag = "1")]
    pub(in crate::digest) sources: Vec<StoredSource>,
    #[prost(message, repeated, tag = "2")]
    empty_ranks: Vec<EmptyRank>,
    #[prost(uint32, tag = "3")]
    coverage: u32,
    /// The flag's value, by which the captures were paired with the logs.
    #[prost(uint32, tag = "4")]
    pub(in crate::digest) max_drift_ppm: u32,
    #[prost(message, repeated, tag = "5")]
    pub(in crate::digest) dispatches: Vec<HostDispatch>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(in crate::digest) struct StoredSource {
    #[prost(string, tag = "1")]
    path: String,
    #[prost(string, optional, tag = "2")]
    missing: Option<String>,
    #[prost(message, optional, tag = "3")]
    rank: Option<StoredRank>,
    #[prost(uint32, optional, tag = "4")]
    index: Option<u32>,
    #[prost(string, optional, tag = "5")]
    window_name: Option<String>,
    #[prost(message, optional, tag = "6")]
    submission: Option<StoredSubmission>,
    #[prost(string, optional, tag = "7")]
    program: Option<String>,
    #[prost(uint32, optional, tag = "8")]
    world_size: Option<u32>,
    #[prost(string, optional, tag = "9")]
    host: Option<String>,
    #[prost(message, repeated, tag = "10")]
    notes: Vec<StoredNote>,
    /// Which of the blocks after the header holds its capture, counted from 0.
    #[prost(uint64, optional, tag = "11")]
    pub(in crate::digest) block: Option<u64>,
    /// Which of the host's `dispatches` it was read in.
    #[prost(uint32, optional, tag = "12")]
    pub(in crate::digest) dispatch: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, prost::Message)]
struct StoredRank {
    #[prost(uint32, optional, tag = "1")]
    node: Option<u32>,
    #[prost(uint32, tag = "2")]
    number: u32,
}

#[derive(Clone, PartialEq, prost::Message)]
struct EmptyRank {
    #[prost(message, required, tag = "1")]
    rank: StoredRank,
    #[prost(string, tag = "2")]
    folder: String,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredSubmission {
    #[prost(string, optional, tag = "1")]
    owner: Option<String>,
    #[prost(uint64, tag = "2")]
    run_id: u64,
    #[prost(uint64, tag = "3")]
    task_slot: u64,
    #[prost(uint64, tag = "4")]
    group_index: u64,
    #[prost(uint64, tag = "5")]
    group_size: u64,
    #[prost(uint64, tag = "6")]
    capture_index: u64,
}

/// What the reader found of one dispatch on this host, beside the captures.
#[derive(Clone, PartialEq, prost::Message)]
pub(in crate::digest) struct HostDispatch {
    #[prost(message, repeated, tag = "1")]
    notes: Vec<StoredNote>,
    #[prost(message, optional, tag = "2")]
    census: Option<StoredCensus>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredCensus {
    #[prost(uint64, tag = "1")]
    ranks: u64,
    #[prost(message, repeated, tag = "2")]
    absent: Vec<StoredRank>,
    #[prost(bool, tag = "3")]
    some_lost: bool,
    #[prost(string, repeated, tag = "4")]
    evidence: Vec<String>,
}

numbered!(coverage_number, coverage, Coverage { EveryRank = 0, AnySubset = 1, Chosen = 2 });

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn world_size(stored: Option<u32>) -> Checked<Option<u32>> {
    if stored.is_some_and(|size| size > MAX_WORLD_SIZE) { Err(OUT_OF_RANGE) } else { Ok(stored) }
}

impl TraceFile {
    /// `file` must have been scanned whole.
    pub(in crate::digest) fn of(file: &Identity, was_named: bool) -> Self {
        Self {
            path: text(&file.path),
            run_folder: text(&file.run_folder),
            session: file.session.as_deref().map(text),
            process_kind: match file.process {
                Process::Unknown => 0,
                Process::Rank(_) => 1,
                Process::Named(_) => 2,
                Process::Alone => 3,
            },
            rank: file.rank().unwrap_or(0),
            process_name: file.process_name().map(text).unwrap_or_default(),
            world_size: file.world_size,
            backend: file.backend.clone(),
            host: file.host.clone(),
            times: file.times.map(StoredSpan::of),
            has_exact_times: file.has_exact_times,
            first_step: file.steps.as_ref().map(|steps| *steps.start()),
            last_step: file.steps.as_ref().map(|steps| *steps.end()),
            has_device_work: file.has_device_work,
            rank_from_records: file.rank_from_records,
            was_named,
            least_world_size: file.least_world_size,
            part: file.part,
        }
    }

    pub(in crate::digest) fn restore(&self) -> Checked<Identity> {
        Ok(Identity {
            path: PathBuf::from(&self.path),
            run_folder: PathBuf::from(&self.run_folder),
            session: self.session.as_ref().map(PathBuf::from),
            process: match self.process_kind {
                0 => Process::Unknown,
                1 => Process::Rank(self.rank),
                2 => Process::Named(PathBuf::from(&self.process_name)),
                3 => Process::Alone,
                _ => return Err(UNKNOWN_KIND),
            },
            world_size: world_size(self.world_size)?,
            backend: self.backend.clone(),
            host: self.host.clone(),
            times: self.times.map(StoredSpan::restore).transpose()?,
            has_exact_times: self.has_exact_times,
            steps: self.first_step.zip(self.last_step).map(|(first, last)| first..=last),
            has_device_work: self.has_device_work,
            rank_from_records: self.rank_from_records,
            least_world_size: world_size(self.least_world_size)?,
            part: self.part,
            is_partial: false,
            is_merged: false,
            is_grouped_by_host: false,
        })
    }
}

impl Host {
    /// The part of `run` that is the same on every host. Its sources and dispatches are to come.
    pub(in crate::digest) fn of(run: &Run, max_drift_ppm: u32) -> Self {
        let empty = |(rank, folder): &(Rank, PathBuf)| EmptyRank {
            rank: StoredRank::of(*rank),
            folder: text(folder),
        };
        Self {
            empty_ranks: run.empty_ranks.iter().map(empty).collect(),
            coverage: coverage_number(run.coverage).into(),
            max_drift_ppm,
            ..Self::default()
        }
    }

    pub(in crate::digest) fn restore_coverage(&self) -> Checked<Coverage> {
        coverage(self.coverage)
    }

    pub(in crate::digest) fn restore_empty_ranks(&self) -> impl Iterator<Item = (Rank, PathBuf)> {
        self.empty_ranks.iter().map(|it| (it.rank.restore(), PathBuf::from(&it.folder)))
    }
}

impl StoredRank {
    fn of(Rank { node, number }: Rank) -> Self {
        Self { node, number }
    }

    fn restore(self) -> Rank {
        Rank { node: self.node, number: self.number }
    }
}

impl StoredSource {
    pub(in crate::digest) fn of(source: &Source) -> Self {
        let submission = |it: Submission| StoredSubmission {
            owner: it.owner,
            run_id: it.run_id,
            task_slot: it.task_slot,
            group_index: it.group_index,
            group_size: it.group_size,
            capture_index: it.capture_index,
        };
        Self {
            path: text(&source.path),
            missing: source.missing.clone(),
            rank: source.rank.map(StoredRank::of),
            index: source.index,
            window_name: source.window_name.clone(),
            submission: source.submission.clone().map(submission),
            program: source.program.clone(),
            world_size: source.world_size,
            host: source.host.clone(),
            notes: StoredNote::all_of(&source.notes),
            block: None,
            dispatch: None,
        }
    }

    pub(in crate::digest) fn restore(&self) -> Checked<Source> {
        let submission = |it: StoredSubmission| Submission {
            owner: it.owner,
            run_id: it.run_id,
            task_slot: it.task_slot,
            group_index: it.group_index,
            group_size: it.group_size,
            capture_index: it.capture_index,
        };
        // The name becomes part of a trace's file name.
        let window_name = self.window_name.as_ref().map(|name| name.replace('/', ""));
        Ok(Source {
            part: None,
            path: PathBuf::from(&self.path),
            missing: self.missing.clone(),
            rank: self.rank.map(StoredRank::restore),
            index: self.index,
            window_name,
            submission: self.submission.clone().map(submission),
            program: self.program.clone(),
            world_size: world_size(self.world_size)?,
            host: self.host.clone(),
            rank_from: None,
            notes: StoredNote::restore_all(&self.notes)?,
        })
    }
}

impl HostDispatch {
    pub(in crate::digest) fn of(read: &DispatchCaptures) -> Self {
        let census =
            |RankCensus { ranks, absent, some_lost, evidence }: &RankCensus| StoredCensus {
                ranks: *ranks as u64,
                absent: absent.iter().copied().map(StoredRank::of).collect(),
                some_lost: *some_lost,
                evidence: evidence.iter().map(|&clause| clause.to_owned()).collect(),
            };
        Self { notes: StoredNote::all_of(&read.notes), census: read.census.as_ref().map(census) }
    }

    pub(in crate::digest) fn restore(&self) -> Checked<(Vec<Note>, Option<RankCensus>)> {
        let census = |it: &StoredCensus| RankCensus {
            ranks: it.ranks.try_into().unwrap_or(usize::MAX),
            absent: it.absent.iter().map(|rank| rank.restore()).collect(),
            some_lost: it.some_lost,
            evidence: it.evidence.iter().map(|clause| phrase(clause)).collect(),
        };
        Ok((StoredNote::restore_all(&self.notes)?, self.census.as_ref().map(census)))
    }
}
