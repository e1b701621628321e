//! The profiler's marks of events that it dropped, as it does when a capture nears 2 GB.

use std::collections::BTreeMap;

use swimlane_clock::{Span, Ticks};
use swimlane_model::text::first_few;
use swimlane_model::{Code, Note};

use super::devices::Device;
use super::wire::{Space, StatValue, text};

/// The name of an event that covers the time in which a device's events were dropped.
pub(super) const MARKER: &str = "Trace Buffers Dropped";
/// The stat of a plane that counts them.
const COUNT: &str = "dropped_traces";
const PLANES_NAMED: usize = 4;

/// For each device, the time from the first of its markers to the last.
#[derive(Default)]
pub(super) struct Dropped(BTreeMap<Device, Span>);

impl Dropped {
    pub(super) fn mark(&mut self, device: Device, span: Span) {
        self.0.entry(device).and_modify(|all| *all = all.hull(span)).or_insert(span);
    }

    /// Whether `device` may have lost events before `time`.
    pub(super) fn is_before(&self, device: Device, time: Ticks) -> bool {
        self.0.get(&device).is_some_and(|span| span.start <= time)
    }

    pub(super) fn warning(&self, space: &Space) -> Option<Note> {
        let planes = space.planes.iter().enumerate().filter(|(at, plane)| {
            plane.stat(COUNT).and_then(StatValue::id).is_some_and(|count| count > 0)
                || self.0.contains_key(&Device::Plane(*at))
        });
        let names = Vec::from_iter(planes.map(|(_, plane)| text(&plane.name)));
        let message = format!(
            "the profiler dropped events of {}, so the work in that time is missing and shows as \
             idle; profile fewer steps or fewer chips",
            first_few(&names, PLANES_NAMED, ", ")
        );
        (!names.is_empty()).then(|| Note::warning(Code::LostRecords, message))
    }
}
