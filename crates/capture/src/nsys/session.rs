//! What a file says of the whole recording: its host, its time, and which processes are ranks.
//!
//! The file holds the job's whole environment, secrets included. Only a few numbers leave this
//! module.

use std::collections::BTreeMap;

use itertools::Itertools;
use swimlane_clock::{Span, Ticks};

use crate::ReadError;
use crate::collective_kernels::is_collective_kernel;
use crate::discover::identity::{Identity, MAX_WORLD_SIZE, Process};
use crate::sqlite::{Database, text};

pub(super) const KERNELS: &str = "CUPTI_ACTIVITY_KIND_KERNEL";
pub(super) const GRAPHS: &str = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
pub(super) const RUNTIME: &str = "CUPTI_ACTIVITY_KIND_RUNTIME";
pub(super) const NVTX: &str = "NVTX_EVENTS";
const START: &str = "TARGET_INFO_SESSION_START_TIME";

/// The variables in which launchers give a process its number, and the count of processes.
const LAUNCHERS: [(&str, &str); 4] = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];
/// The same for a host, where the profiler wraps a launcher such as `torchrun`.
const NODES: [(&str, &str); 2] = [("NODE_RANK", "NNODES"), ("GROUP_RANK", "GROUP_WORLD_SIZE")];

pub(super) struct Session {
    /// The Unix time from which all others count.
    pub(super) start_ns: i64,
    length_ns: Option<i64>,
    pub(super) host: Option<String>,
    /// The ids of the processes that are ranks, in the order of their GPUs.
    pub(super) ranks: Vec<i64>,
    /// Whether no GPU was traced, so that NVTX ranges are all the work there is.
    pub(super) has_only_ranges: bool,
    /// Which of the job's profiled commands this was, and how many there were.
    launch: Option<(u32, Option<u32>)>,
}

impl Session {
    pub(super) fn read(database: &Database<'_>) -> Result<Self, ReadError> {
        database.require_schema(("META_DATA_EXPORT", "EXPORT_SCHEMA_VERSION"), 3)?;
        database.require("StringIds")?;
        database.require(START)?;
        if database.has(RUNTIME) && !database.has(GRAPHS) {
            database.require(KERNELS)?;
        }
        let first = |table, column| database.first::<i64>(table, column, |row| row.get(0));
        let on_gpus = processes_on_gpus(database)?;
        let has_only_ranges = on_gpus.is_empty();
        let ranks = if has_only_ranges { processes_with_ranges(database)? } else { on_gpus };
        let variables = numbers_in_environment(database)?;
        let of_nodes = NODES.iter().filter(|_| ranks.len() > 1);
        let launch = of_nodes.chain(&LAUNCHERS).find_map(|(number, count)| {
            Some((*variables.get(*number)?, variables.get(*count).copied()))
        });
        Ok(Self {
            start_ns: first(START, "utcEpochNs")?.unwrap_or(0),
            length_ns: first("ANALYSIS_DETAILS", "duration")?,
            host: database.setting("TARGET_INFO_SYSTEM_ENV", "Hostname")?,
            ranks,
            has_only_ranges,
            launch,
        })
    }

    /// One identity for each rank, given what the path says of the `file`. Where a file has several,
    /// every other file of the job is taken to have as many.
    pub(super) fn describe(&self, file: &Identity) -> Vec<Identity> {
        let count = u32::try_from(self.ranks.len()).unwrap_or(u32::MAX);
        let (nth, files) = self.launch.or(file.rank().map(|rank| (rank, None))).unzip();
        let ticks = |ns: i64| Ticks::checked(ns.try_into().ok()?);
        let end = self.start_ns.saturating_add(self.length_ns.unwrap_or(0).max(0));
        let of_process = |(&pid, position): (&i64, u32)| Identity {
            part: pid.try_into().ok(),
            process: match nth {
                None if count == 1 => Process::Unknown,
                _ => Process::Rank(nth.unwrap_or(0).saturating_mul(count).saturating_add(position)),
            },
            world_size: files
                .flatten()
                .map(|files| files.saturating_mul(count).min(MAX_WORLD_SIZE)),
            host: self.host.clone(),
            times: ticks(self.start_ns).zip(ticks(end)).map(|(start, end)| Span::new(start, end)),
            has_device_work: !self.has_only_ranges,
            ..file.clone()
        };
        self.ranks.iter().zip(0..).map(of_process).collect()
    }
}

/// The process id within the global id in `column`.
pub(super) fn pid_in(column: &str) -> String {
    format!("ifnull(({column} >> 24) & 0xffffff, 0)")
}

/// Those that ran kernels. If some communicate, any others are helpers, such as a data loader.
fn processes_on_gpus(database: &Database<'_>) -> Result<Vec<i64>, ReadError> {
    let (names, pid) = (database.strings("StringIds", "value")?, pid_in("globalPid"));
    // For each process and GPU: how many kinds of kernel ran there, and whether any communicates.
    let mut uses = BTreeMap::<(i64, i64), (usize, bool)>::new();
    for (table, name) in [(KERNELS, "demangledName"), (GRAPHS, "NULL")] {
        database.each_row(table, &format!("DISTINCT {pid}, deviceId, {name}"), |row| {
            let (kinds, communicates) = uses.entry((row.get(0)?, row.get(1)?)).or_default();
            *kinds += 1;
            *communicates |= names.of(row, 2)?.is_some_and(is_collective_kernel);
            Ok(())
        })?;
    }
    let mut processes = BTreeMap::new();
    for (&(pid, device), &(kinds, communicates)) in &uses {
        let main = processes.entry(pid).or_insert((communicates, kinds, device));
        *main = (communicates, kinds, device).max(*main);
    }
    // A rank that hung may have run no collective, but it has a GPU to itself.
    let taken = Vec::from_iter(processes.values().filter(|it| it.0).map(|it| it.2));
    processes.retain(|_, (communicates, _, device)| *communicates || !taken.contains(device));
    let by_device = processes.into_iter().sorted_by_key(|&(pid, (.., device))| (device, pid));
    Ok(by_device.map(|(pid, _)| pid).collect())
}

fn processes_with_ranges(database: &Database<'_>) -> Result<Vec<i64>, ReadError> {
    let columns = format!("DISTINCT {}, end IS NOT NULL", pid_in("globalTid"));
    let mut pids = database.collect::<i64, Vec<_>>(NVTX, &columns, |row| {
        Ok(row.get::<_, bool>(1)?.then_some(row.get(0)?))
    })?;
    pids.sort_unstable();
    Ok(pids)
}

/// The variables whose values are small numbers. The profiled command's own come last, and so count.
fn numbers_in_environment(database: &Database<'_>) -> Result<BTreeMap<String, u32>, ReadError> {
    let device =
        database.setting("TARGET_INFO_SYSTEM_ENV", "DeviceEnvironment")?.unwrap_or_default();
    let of_command: Vec<_> = database.collect("META_DATA_CAPTURE", "name, value", |row| {
        let is_variable = text(row, 0)?.is_some_and(|it| it.ends_with(":ENVIRONMENT_VARIABLE"));
        Ok(text(row, 1)?.filter(|_| is_variable))
    })?;
    let number = |variable: &str| {
        let (name, value) = variable.split_once('=')?;
        let value = value.trim_matches('"').parse().ok().filter(|&it| it < MAX_WORLD_SIZE)?;
        Some((name.to_owned(), value))
    };
    Ok(device.split(';').chain(of_command.iter().map(String::as_str)).filter_map(number).collect())
}
