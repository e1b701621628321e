//! Builds XSpace files. Times are in ns from the start of the capture.

use std::path::Path;

use prost::Message;
use prost::bytes::Bytes;

use crate::xplane::hlo::proto::{Computation, DeviceAssignment, Hlo, Module, ReplicaGroup};
use crate::xplane::wire::{Entry, Event, Line, Metadata, Plane, Space, Stat, StatValue};

pub(super) const START: i64 = 1_790_000_000_000_000_000;
/// Past 63 bits, as a TPU's are.
pub(super) const PROGRAM: u64 = u64::MAX - 5;

pub(super) type Stats<'a> = &'a [(&'a str, StatValue)];

pub(super) fn id(value: u64) -> StatValue {
    StatValue::Uint(value)
}

pub(super) fn text(value: &str) -> StatValue {
    StatValue::Text(bytes(value))
}

fn bytes(text: &str) -> Bytes {
    text.to_owned().into()
}

/// Each call adds to the latest plane and line.
#[derive(Clone, Default)]
pub(super) struct SpaceBuilder(pub(super) Space);

impl SpaceBuilder {
    /// A capture of one second.
    pub(super) fn new() -> Self {
        Self::recorded(0, 1)
    }

    /// A capture between two times, in seconds after [`START`].
    pub(super) fn recorded(start: i64, stop: i64) -> Self {
        let at = |seconds| StatValue::Int(START + seconds * 1_000_000_000);
        let mut space = Self::default().plane("Task Environment");
        let stats = [("profile_start_time", at(start)), ("profile_stop_time", at(stop))];
        space.last_plane().stats = space.stats(&stats);
        space
    }

    pub(super) fn host(mut self, name: &str) -> Self {
        self.0.hostnames.push(bytes(name));
        self
    }

    pub(super) fn plane(mut self, name: &str) -> Self {
        self.0.planes.push(Plane { name: bytes(name), ..Plane::default() });
        self
    }

    pub(super) fn plane_stat(mut self, name: &str, value: StatValue) -> Self {
        let stats = self.stats(&[(name, value)]);
        self.last_plane().stats.extend(stats);
        self
    }

    pub(super) fn line(self, name: &str) -> Self {
        self.line_from(name, 0)
    }

    pub(super) fn line_from(mut self, name: &str, timestamp_ns: i64) -> Self {
        let lines = &mut self.last_plane().lines;
        let id = i64::MIN + i64::try_from(lines.len()).unwrap();
        lines.push(Line { id, name: bytes(name), timestamp_ns, ..Line::default() });
        self
    }

    pub(super) fn event(self, name: &str, start: i64, end: i64, stats: Stats<'_>) -> Self {
        let (offset_ps, duration_ps) = (start * 1000, (end - start) * 1000);
        self.raw_event(name, Event { offset_ps, duration_ps, ..Event::default() }, stats)
    }

    pub(super) fn raw_event(mut self, name: &str, event: Event, stats: Stats<'_>) -> Self {
        let stats = self.stats(stats);
        let plane = self.last_plane();
        let event = Event { metadata_id: key(&mut plane.event_metadata, name), stats, ..event };
        plane.lines.last_mut().unwrap().events.push(event.encode_to_vec().into());
        self
    }

    /// Adds the `Hlo Proto` of the program `step`.
    pub(super) fn program(self, computations: Vec<Computation>) -> Self {
        self.assigned_program(computations, &[])
    }

    /// The same, with the global id of each partition's device.
    pub(super) fn assigned_program(self, computations: Vec<Computation>, devices: &[u64]) -> Self {
        let partitions = devices.iter().map(|&id| ReplicaGroup { ids: vec![id] }).collect();
        let device_assignment = DeviceAssignment { partitions };
        let encoded = Hlo { module: Module { computations, device_assignment } }.encode_to_vec();
        let mut space = self.plane("/host:metadata");
        let stats = space.stats(&[("Hlo Proto", StatValue::Blob(encoded.into()))]);
        let value =
            Metadata { name: bytes(&format!("step({PROGRAM})")), stats, ..Metadata::default() };
        space.last_plane().event_metadata.push(Entry { key: PROGRAM, value });
        space
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        self.0.encode_to_vec()
    }

    pub(super) fn write(&self, path: &Path) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, self.encode()).unwrap();
    }

    fn stats(&mut self, stats: Stats<'_>) -> Vec<Stat> {
        let names = &mut self.last_plane().stat_metadata;
        let stat = |(name, value): &(&str, StatValue)| Stat {
            metadata_id: key(names, name),
            value: Some(value.clone()),
        };
        stats.iter().map(stat).collect()
    }

    fn last_plane(&mut self) -> &mut Plane {
        self.0.planes.last_mut().unwrap()
    }
}

/// Keys differ only in their upper half, so that a reader which cuts them short fails.
fn key(entries: &mut Vec<Entry>, name: &str) -> u64 {
    if let Some(entry) = entries.iter().find(|entry| entry.value.name == name) {
        return entry.key;
    }
    let key = u64::MAX - ((entries.len() as u64) << 32);
    entries.push(Entry { key, value: Metadata { name: bytes(name), ..Metadata::default() } });
    key
}
