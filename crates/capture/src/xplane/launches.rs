//! Which share of a program each device ran, by the calls that launched it.
//!
//! The host's call for one device states a replica and a partition, but not the device. What ties
//! the two is the work that the call hands on. Say that a launch of partition 3 encloses a call with
//! `correlation_id` 7, and a kernel on `GPU:1` has that id too: then `GPU:1` is partition 3 of that
//! kernel's program. On the CPU backend the thread pool's arrows do the same.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use swimlane_clock::Span;

use super::devices::{Device, LogicalDevice};
use super::flows::FlowKey;
use super::metadata::KnownStats;

/// A device, and the id of a program that it ran.
type DeviceProgram = (Device, Option<u64>);

/// The call that starts one device's share of a run.
#[derive(Clone, Copy)]
struct Launch {
    /// The run's id, which the CPU backend gives up to JAX 0.9.0.
    run: Option<u64>,
    logical: LogicalDevice,
    span: Span,
}

#[derive(Default)]
pub(super) struct Launches {
    /// `None` where the evidence disagrees.
    known: BTreeMap<DeviceProgram, Option<LogicalDevice>>,
    /// The work that each launch handed to the driver or to the thread pool.
    handed_over: FxHashMap<FlowKey, Launch>,
    /// The ops that took up such work, each with its run.
    taken_up: Vec<(FlowKey, Option<u64>, DeviceProgram)>,
    /// The latest launch of the thread being read, and the work that it has just taken up.
    thread: (Option<Launch>, Option<FlowKey>),
}

impl Launches {
    pub(super) fn next_thread(&mut self) {
        self.thread = (None, None);
    }

    /// Any event of a host thread but an XLA op.
    pub(super) fn host_event(&mut self, stats: &KnownStats, span: Span) {
        let (launch, taken) = &mut self.thread;
        if let (Some(replica), Some(_)) = (stats.replica, stats.partition) {
            let logical = LogicalDevice { replica, partition: stats.partition };
            *launch = Some(Launch { run: stats.run, logical, span });
        }
        let key = stats.correlation.map(FlowKey::Correlation).or(stats.produces());
        self.handed_over.extend(key.zip(launch.filter(|launch| launch.span.contains(span))));
        *taken = stats.consumes().or(*taken);
    }

    /// A GPU kernel that communicates.
    pub(super) fn kernel(&mut self, device: Device, stats: &KnownStats) {
        let key = stats.correlation.map(FlowKey::Correlation);
        self.taken_up.extend(key.map(|key| (key, None, (device, stats.program))));
    }

    /// An op of the CPU backend. A thread may take up other work in between, so the runs must agree.
    pub(super) fn cpu_op(&mut self, device: Device, stats: &KnownStats, span: Span) {
        let (launch, taken) = (self.thread.0, self.thread.1.take());
        let (run @ Some(_), device_program) = (stats.run, (device, stats.program)) else { return };
        match launch.filter(|launch| launch.run == run && launch.span.contains(span)) {
            Some(launch) => self.record(device_program, launch.logical),
            None => self.taken_up.extend(taken.map(|key| (key, run, device_program))),
        }
    }

    pub(super) fn record(&mut self, device_program: DeviceProgram, logical: LogicalDevice) {
        let known = self.known.entry(device_program).or_insert(Some(logical));
        *known = known.filter(|&known| known == logical);
    }

    /// Joins what different threads recorded, once all are read. `None` is a device whose launches
    /// disagree.
    pub(super) fn finish(mut self) -> BTreeMap<DeviceProgram, Option<LogicalDevice>> {
        for (key, run, device_program) in std::mem::take(&mut self.taken_up) {
            if let Some(launch) =
                self.handed_over.get(&key).filter(|it| run.is_none() || it.run == run)
            {
                self.record(device_program, launch.logical);
            }
        }
        self.known
    }
}
