//! The profiler's marks of events that it dropped, as it does when a capture nears 2 GB.

use std::collections::BTreeMap;

use swimlane_clock::{Span, Ticks};
use swimlane_model::text::first_few;
use swimlane_model::{Capture, Code, Note};

use super::devices::Device;
use super::wire::{Space, StatValue, text};
use crate::device_check::join;

/// The name of an event that covers the time in which a device's events were dropped.
pub(super) const MARKER: &str = "Trace Buffers Dropped";
/// The stat of a plane that counts them.
const COUNT: &str = "dropped_traces";
const PLANES_NAMED: usize = 4;

#[derive(Default)]
pub(super) struct Dropped {
    markers: Vec<Span>,
    /// When each device's first marker begins.
    first: BTreeMap<Device, Ticks>,
}

impl Dropped {
    pub(super) fn mark(&mut self, device: Device, span: Span) {
        self.markers.push(span);
        let first = self.first.entry(device).or_insert(span.start);
        *first = span.start.min(*first);
    }

    /// Whether `device` may have lost events before `time`.
    pub(super) fn is_before(&self, device: Device, time: Ticks) -> bool {
        self.first.get(&device).is_some_and(|&first| first <= time)
    }

    /// Tells `capture` which of its times are not known, and adds the warning.
    pub(super) fn report(self, space: &Space, capture: &mut Capture) {
        capture.unrecorded.extend(self.markers);
        join(&mut capture.unrecorded);
        let planes = space.planes.iter().enumerate().filter(|(at, plane)| {
            plane.stat(COUNT).and_then(StatValue::id).is_some_and(|count| count > 0)
                || self.first.contains_key(&Device::Plane(*at))
        });
        let names = Vec::from_iter(planes.map(|(_, plane)| text(&plane.name)));
        if names.is_empty() {
            return;
        }
        let message = format!(
            "the profiler dropped events of {}, so the work in that time is not \
             known. Profile fewer steps or fewer chips",
            first_few(&names, PLANES_NAMED, ", ")
        );
        capture.notes.push(Note::warning(Code::LostRecords, message));
    }
}
