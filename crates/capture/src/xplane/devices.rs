//! The ways in which a file knows a device.

use std::collections::BTreeMap;

use prost::Message;

use super::wire::{Plane, Space, StatValue};

/// A device of one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Device {
    /// The one with the plane at this position in the file.
    Plane(usize),
    /// A device of the CPU backend, by its ordinal.
    Cpu(u64),
}

/// The part of a device that ran an op.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Engine {
    /// A GPU stream, by the id of its line. An HLO op can be several kernels.
    Stream(i64),
    /// A TPU core, which runs one HLO op at a time.
    Core,
    /// The threads of the CPU backend, which may run a device's ops side by side.
    Threads,
}

/// The share of a program that one device runs. Replica groups list these, and not devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LogicalDevice {
    pub(super) replica: u64,
    /// A TPU's events do not give it.
    pub(super) partition: Option<u64>,
}

/// The fields in use of XProf's `CoreDetails`, a stat of each TPU's plane.
#[derive(Clone, PartialEq, Message)]
pub(super) struct CoreDetails {
    #[prost(uint64, tag = "5")]
    pub(super) global_chip_id: u64,
    #[prost(uint64, tag = "6")]
    pub(super) global_core_id: u64,
    #[prost(bool, tag = "7")]
    pub(super) is_sparse_core: bool,
}

/// The ids by which the whole job, and so a program's device assignment, knows a file's devices.
pub(super) struct GlobalIds {
    of_planes: BTreeMap<usize, u64>,
}

impl GlobalIds {
    pub(super) fn of(space: &Space) -> Self {
        let details = |plane: &Plane| match plane.stat("core_details")? {
            StatValue::Blob(bytes) | StatValue::Text(bytes) => {
                CoreDetails::decode(bytes.clone()).ok()
            }
            _ => None,
        };
        let cores = space.planes.iter().enumerate().filter_map(|(at, it)| Some((at, details(it)?)));
        // Where a chip has two cores, nothing says whether the chip or the core is the device.
        let ids = cores.filter(|(_, it)| !it.is_sparse_core).map(|(at, it)| {
            (it.global_chip_id == it.global_core_id).then_some((at, it.global_core_id))
        });
        Self { of_planes: ids.collect::<Option<_>>().unwrap_or_default() }
    }

    /// A GPU's plane gives none.
    pub(super) fn get(&self, device: Device) -> Option<u64> {
        match device {
            Device::Cpu(ordinal) => Some(ordinal),
            Device::Plane(position) => self.of_planes.get(&position).copied(),
        }
    }
}
