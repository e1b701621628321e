//! Each device's place in the programs that it runs.
//!
//! Replica groups list places, not devices, and the mesh that assigns them is not in the file. A
//! TPU records its replica. The CPU backend records replica and partition on the call that starts a
//! run, from which the thread pool's arrows lead to the device's first op.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use swimlane_clock::Span;

use super::catalog::Tags;
use super::flows::FlowKey;

/// A device of one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Device {
    /// The one with the plane at this position in the file.
    Plane(usize),
    /// A device of the CPU backend, by its ordinal.
    Cpu(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) replica: u64,
    pub(super) partition: Option<u64>,
}

/// A device, and the id of a program that it ran.
type DeviceProgram = (Device, Option<u64>);

/// The call that starts one device's share of a run.
#[derive(Clone, Copy)]
struct Launch {
    run: u64,
    place: Place,
    span: Span,
}

#[derive(Default)]
pub(super) struct Places {
    /// `None` where the evidence disagrees.
    known: BTreeMap<DeviceProgram, Option<Place>>,
    launched: BTreeSet<Place>,
    cpu_devices: BTreeSet<Device>,
    /// The work that each launch handed to the thread pool.
    handed_over: FxHashMap<FlowKey, Launch>,
    /// The first op of each piece of work that a thread took up, with its run.
    taken_up: Vec<(FlowKey, u64, DeviceProgram)>,
    /// The latest launch of the thread being read, and the work that it has just taken up.
    thread: (Option<Launch>, Option<FlowKey>),
}

impl Places {
    pub(super) fn next_thread(&mut self) {
        self.thread = (None, None);
    }

    /// Any event of a host thread but an XLA op.
    pub(super) fn host_event(&mut self, tags: &Tags, span: Span) {
        let (launch, taken) = &mut self.thread;
        if let (Some(run), Some(replica), Some(_)) = (tags.run, tags.replica, tags.partition) {
            let place = Place { replica, partition: tags.partition };
            *launch = Some(Launch { run, place, span });
            self.launched.insert(place);
        }
        if let (Some(key), Some(launch)) = (tags.produces(), *launch)
            && launch.span.contains(span)
        {
            self.handed_over.insert(key, launch);
        }
        *taken = tags.consumes().or(*taken);
    }

    pub(super) fn cpu_op(&mut self, device: Device, tags: &Tags, span: Span) {
        self.cpu_devices.insert(device);
        let (launch, taken) = (self.thread.0, self.thread.1.take());
        let Some(run) = tags.run else { return };
        match launch.filter(|launch| launch.run == run && launch.span.contains(span)) {
            Some(launch) => self.record((device, tags.program), launch.place),
            None => self.taken_up.extend(taken.map(|key| (key, run, (device, tags.program)))),
        }
    }

    pub(super) fn record(&mut self, device_program: DeviceProgram, place: Place) {
        let known = self.known.entry(device_program).or_insert(Some(place));
        *known = known.filter(|&known| known == place);
    }

    /// Joins what different threads recorded. Call it once all are read.
    pub(super) fn settle(&mut self) {
        for (key, run, device_program) in std::mem::take(&mut self.taken_up) {
            if let Some(launch) = self.handed_over.get(&key).filter(|launch| launch.run == run) {
                self.record(device_program, launch.place);
            }
        }
    }

    pub(super) fn of(&self, device_program: DeviceProgram) -> Option<Place> {
        let no_choice = self.cpu_devices.len() == 1 && self.launched.len() == 1;
        match self.known.get(&device_program) {
            Some(&place) => place,
            None => self.launched.first().copied().filter(|_| no_choice),
        }
    }
}
